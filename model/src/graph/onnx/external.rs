//! Small tensors that an exporter moved to the weight file, such as Reshape targets.

use super::scan::MAX_PAYLOAD;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};
use tract_onnx::pb::TensorProto;

/// The tensor's `length` bytes, or `None` if the weight file is absent or lies outside `folder`.
pub fn read_small(tensor: &TensorProto, length: usize, folder: &Path) -> Option<Vec<u8>> {
    let entry = |key| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let location = Path::new(entry("location")?);
    let stays_inside = location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !stays_inside || length as u64 > MAX_PAYLOAD {
        return None;
    }

    // Resolving links first keeps one that points elsewhere from being followed.
    let path = folder.join(location).canonicalize().ok()?;
    if !path.starts_with(folder.canonicalize().ok()?) || !path.is_file() {
        return None;
    }

    let offset = entry("offset").unwrap_or("0").parse().ok()?;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(offset)).ok()?;

    let mut bytes = vec![0; length];
    file.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use tract_onnx::pb::StringStringEntryProto;

    #[test]
    fn data_is_read_only_inside_the_models_folder() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("model");
        std::fs::create_dir(&folder).unwrap();
        let outside = root.path().join("outside.bin");
        std::fs::write(&outside, [9; 8]).unwrap();
        std::fs::write(folder.join("inside.bin"), [7; 8]).unwrap();
        #[cfg(unix)]
        std::os::unix::fs::symlink(&outside, folder.join("link.bin")).unwrap();
        let read = |location: &str| {
            let entry = StringStringEntryProto { key: "location".into(), value: location.into() };
            read_small(&TensorProto { external_data: vec![entry], ..Default::default() }, 8, &folder)
        };

        assert_eq!(read("inside.bin"), Some(vec![7; 8]));
        for location in ["../outside.bin", outside.to_str().unwrap(), "link.bin", "absent.bin"] {
            assert_eq!(read(location), None, "{location}");
        }
    }
}
