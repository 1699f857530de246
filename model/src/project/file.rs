//! The .chipfit file: a gzipped tar of a JSON index, weight-free ONNX graphs and clean logs. See docs/formats.md.

use super::{Project, Settings};
use crate::device::Device;
use crate::error::{Result, about, bail, error};
use crate::input::{FileInfo, Item, ModelFile, TextFile};
use crate::log::Text;
use crate::shape::Model;
use serde::{Deserialize, Serialize};
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::Arc;

const FORMAT: u64 = 1;
pub const MEMBER_PREFIX: &str = "chipfit/";
const INDEX: &str = "project.json";
const MODEL: &str = "model.onnx";
const BASELINE: &str = "baseline.onnx";
/// Written last, so that a file that was cut short is never taken for a smaller project.
const END: &str = "end";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u64,
    model: Option<FileInfo>,
    baseline: Option<FileInfo>,
    logs: Vec<FileInfo>,
    profiles: Vec<(FileInfo, Device)>,
    settings: Settings,
}

/// A project as it was read from its file.
pub struct Stored {
    items: Vec<Item>,
    baseline: Option<ModelFile>,
    settings: Settings,
}

fn log_name(index: usize) -> String {
    format!("log{index}.txt")
}

impl Stored {
    /// `None` if the archive is not a project.
    pub fn from_members(members: &[(String, Vec<u8>)]) -> Result<Option<Stored>> {
        let member = |name: &str| {
            let found = members.iter().find(|(path, _)| path.strip_prefix(MEMBER_PREFIX) == Some(name));
            found
                .map(|(_, bytes)| &bytes[..])
                .ok_or_else(|| error(format!("the project is incomplete: it lacks {name}. Copy it again.")))
        };
        let Ok(index) = member(INDEX) else { return Ok(None) };
        let damaged = || about("the project is damaged; ask for it again");
        let loose: serde_json::Value = serde_json::from_slice(index).map_err(damaged())?;
        if let Some(format) = loose["format"].as_u64().filter(|&format| format > FORMAT) {
            bail!(
                "this project has format {format}, from a newer chipfit; this one reads up to format {FORMAT}. Update chipfit to open it."
            );
        }
        member(END)?;
        let index: Index = serde_json::from_value(loose).map_err(damaged())?;
        let model = |file: FileInfo, name| {
            let bytes = member(name)?;
            Ok(ModelFile {
                file,
                model: Arc::new(Model::new(crate::onnx::read(Cursor::new(bytes), bytes.len() as u64, None)?)?),
            })
        };
        let mut items: Vec<Item> =
            index.profiles.into_iter().map(|(file, device)| Item::Profile(file, device)).collect();
        items.extend(index.model.map(|file| model(file, MODEL)).transpose()?.map(Item::Model));
        for (at, file) in index.logs.into_iter().enumerate() {
            let text = Text::from_clean(String::from_utf8_lossy(member(&log_name(at))?).into_owned())?;
            items.push(Item::Text(TextFile { file, text: Arc::new(text) }));
        }
        Ok(Some(Stored {
            items,
            baseline: index.baseline.map(|file| model(file, BASELINE)).transpose()?,
            settings: index.settings,
        }))
    }

    pub fn into_parts(self) -> (Vec<Item>, Option<ModelFile>, Settings) {
        (self.items, self.baseline, self.settings)
    }
}

impl Project {
    /// The same project gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let info = |model: &Option<ModelFile>| model.as_ref().map(|model| model.file.clone());
        let logs = self.sources.iter().map(|source| source.loaded.file.clone()).collect();
        let index = Index {
            format: FORMAT,
            model: info(&self.model_file),
            baseline: info(&self.baseline_file),
            logs,
            profiles: self.profiles.clone(),
            settings: self.settings.clone(),
        };
        let pack = || -> std::io::Result<Vec<u8>> {
            let mut archive =
                tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default()));
            let mut add = |name: &str, bytes: &[u8]| {
                let mut header = tar::Header::new_ustar();
                header.set_size(bytes.len() as u64);
                header.set_mode(0o644);
                archive.append_data(&mut header, format!("{MEMBER_PREFIX}{name}"), bytes)
            };
            add(INDEX, &serde_json::to_vec_pretty(&index)?)?;
            for (name, model) in [(MODEL, &self.model_file), (BASELINE, &self.baseline_file)] {
                model.iter().try_for_each(|file| add(name, &crate::onnx::encode(&file.model.graph)))?;
            }
            for (at, source) in self.sources.iter().enumerate() {
                add(&log_name(at), source.loaded.text.body().as_bytes())?;
            }
            add(END, b"\n")?;
            archive.into_inner()?.finish()
        };
        // What could not be opened again must not be saved as if it could.
        if self.sources.iter().map(|source| source.loaded.text.body().len() as u64).sum::<u64>()
            > crate::log::MAX_TEXT_BYTES / 2
        {
            bail!(
                "the logs are too large for a project, which holds at most {} MiB of them. Remove some first.",
                crate::log::MAX_TEXT_BYTES >> 21
            );
        }
        pack().map_err(about("cannot pack the project"))
    }
}

/// Writes beside the target and renames, so that a full disk or a crash leaves the previous file whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder
            .tempfile_in(target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
        if let Ok(previous) = target.metadata() {
            if !previous.is_file() {
                return Err(std::io::Error::other("it is not an ordinary file"));
            }
            file.as_file().set_permissions(previous.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file.persist(target).map(drop)?)
    };
    write().map_err(|cause| {
        error(format!(
            "cannot write {}: {cause}. Nothing was changed; check the folder and the free space.",
            path.display()
        ))
    })
}
