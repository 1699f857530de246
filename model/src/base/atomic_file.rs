//! Writing a file in one step.

use super::error::{ErrorKind, Result};
use std::io::{self, Write};
use std::path::Path;

/// The folder that holds `path`, which is the current one for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Writes beside the target and renames, so that a full disk or a crash leaves the previous file whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|cause| {
        let path = path.display();
        ErrorKind::System
            .error(format!("cannot write {path}: {cause}. Nothing was changed; check the folder and the free space."))
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());

    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(folder_of(&target))?;

    if let Ok(previous) = target.metadata() {
        if !previous.is_file() {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        file.as_file().set_permissions(previous.permissions())?;
    }

    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
