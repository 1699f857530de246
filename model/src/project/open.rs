//! Opens whatever the user hands over, told apart by content: models, logs, archives, folders, profiles, projects.

use super::archive::{read_limited, tar_members};
use super::files::{FileInfo, ModelFile, ProfileFile, TextFile};
use super::sniff::{FileKind, HEAD_BYTES, file_kind};
use super::stored::{MEMBER_PREFIX, StoredProject};
use crate::base::atomic_file::folder_of;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::units::greatest_by;
use crate::graph::onnx::read_onnx;
use crate::log::text::{MAX_TEXT_BYTES, Text};
use crate::npu::device::DeviceProfile;
use crate::shape::ResolvedGraph;
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use walkdir::{DirEntry, WalkDir};

/// In a folder or an archive, only files with these endings are looked into.
const TEXT_ENDINGS: [&str; 10] = ["log", "txt", "out", "ipynb", "hn", "alls", "json", "yaml", "yml", "err"];
const OTHER_ENDINGS: [&str; 3] = ["onnx", "har", "gz"];
const MAX_FOLDER_DEPTH: usize = 7;
const MAX_FOLDER_ENTRIES: usize = 200_000;

/// One thing that was opened.
pub enum Item {
    /// An ONNX model.
    Model(ModelFile),
    /// Text that no vendor has read yet.
    Text(TextFile),
    /// A device profile.
    Profile(ProfileFile),
    /// A .chipfit file.
    Project(Box<StoredProject>),
}

/// What one path held.
pub struct Loaded {
    /// For messages.
    pub name: String,
    /// One, unless it is a collection.
    pub items: Vec<Item>,
    /// From a folder or an archive, where files that mean nothing to chipfit are normal.
    pub is_collection: bool,
}

/// A file that is about to be read.
#[derive(Clone, Copy)]
struct Opening<'a> {
    name: &'a str,
    path: Option<&'a Path>,
    length: u64,
    was_compressed: bool,
}

impl Loaded {
    /// Opens a file, a folder or a pipe.
    pub fn open(path: &Path) -> Result<Loaded> {
        open_path(path).map_err(|error| error.about(path.display()))
    }

    /// From a pipe, which can be read only once.
    pub fn from_stream(name: &str, stream: impl Read) -> Result<Loaded> {
        let bytes = read_limited(stream, 0).map_err(|error| error.about(name))?;
        Loaded::from_bytes(name, &bytes)
    }

    /// From memory.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Loaded> {
        let opening = Opening { name, path: None, length: bytes.len() as u64, was_compressed: false };
        opening.read(Cursor::new(bytes)).map_err(|error| error.about(name))
    }

    /// Whether it is a .chipfit file.
    pub fn is_project(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Project(_)))
    }

    /// Whether it is a model that the user named, and not one found in a folder.
    pub fn is_named_model(&self) -> bool {
        !self.is_collection && matches!(self.items[..], [Item::Model(_)])
    }
}

/// Opens an ONNX file without reading its weights, even to hash them. `None` if the path is anything else.
pub fn open_plain_model(path: &Path) -> Option<Result<ResolvedGraph>> {
    let length = path.metadata().ok().filter(std::fs::Metadata::is_file)?.len();
    let mut file = File::open(path).ok()?;
    if file_kind(&head(&mut file).ok()?, &file_name(path)) != Ok(FileKind::Onnx) {
        return None;
    }

    let model = read_onnx(file, length, Some(folder_of(path))).and_then(ResolvedGraph::new);
    Some(model.map_err(|error| error.about(path.display())))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

fn has_ending(name: &str, endings: &[&str]) -> bool {
    // Rotated logs end in a number.
    let ending = name.rsplit('.').find(|part| part.parse::<u32>().is_err());
    ending.is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn unreadable(cause: std::io::Error) -> Error {
    ErrorKind::System.wrap("cannot read it")(cause)
}

fn sha256(source: &mut (impl Read + Seek)) -> Result<String> {
    let mut hasher = Sha256::new();
    source.rewind().map_err(unreadable)?;
    std::io::copy(source, &mut hasher).map_err(unreadable)?;
    Ok(format!("{:x}", hasher.finalize()))
}

fn head(source: &mut (impl Read + Seek)) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    source.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    source.rewind().map_err(unreadable)?;
    Ok(head)
}

fn open_path(path: &Path) -> Result<Loaded> {
    let name = file_name(path);
    if path.is_dir() {
        return Ok(Loaded { items: in_folder(path)?, name, is_collection: true });
    }

    let file = match File::open(path) {
        Ok(file) => file,
        Err(cause) => bail!(System, "cannot open it ({cause}). Check the path."),
    };

    match file.metadata() {
        Ok(about) if about.is_file() => {
            Opening { name: &name, path: Some(path), length: about.len(), was_compressed: false }.read(file)
        }
        _ => Loaded::from_stream(&name, file),
    }
}

impl Opening<'_> {
    fn info(&self, sha256: String) -> FileInfo {
        FileInfo { name: self.name.to_owned(), sha256, within: None, path: self.path.map(Path::to_owned), sample: None }
    }

    fn single(&self, item: Item) -> Loaded {
        Loaded { name: self.name.to_owned(), items: vec![item], is_collection: false }
    }

    fn read(self, mut source: impl Read + Seek) -> Result<Loaded> {
        match file_kind(&head(&mut source)?, self.name)? {
            FileKind::Onnx => {
                let graph = read_onnx(&mut source, self.length, self.path.map(folder_of))?;
                let model = Arc::new(ResolvedGraph::new(graph)?);
                Ok(self.single(Item::Model(ModelFile { file: self.info(sha256(&mut source)?), model })))
            }
            FileKind::Gzip if self.was_compressed => {
                bail!(Unrecognised, "it is compressed twice. Unpack it once and open that.")
            }
            FileKind::Gzip => {
                let bytes = read_limited(flate2::read::MultiGzDecoder::new(source), self.length)?;
                Opening { length: bytes.len() as u64, was_compressed: true, ..self }.read(Cursor::new(&bytes[..]))
            }
            FileKind::Text if self.length > MAX_TEXT_BYTES => {
                let limit = MAX_TEXT_BYTES >> 20;
                bail!(
                    TooLarge,
                    "it is larger than the limit of {limit} MiB for a log. Keep its last run and open that."
                )
            }
            FileKind::Text => {
                let bytes = read_limited(source, self.length)?;
                Ok(self.single(text_item(&bytes, |sha256| self.info(sha256))?))
            }
            FileKind::Tar => self.read_tar(source),
        }
    }

    fn read_tar(self, source: impl Read + Seek) -> Result<Loaded> {
        let members = tar_members(source, |path| has_ending(path, &TEXT_ENDINGS) || path.starts_with(MEMBER_PREFIX))?;
        if let Some(stored) = StoredProject::from_members(&members)? {
            return Ok(self.single(Item::Project(Box::new(stored))));
        }

        let mut items = Vec::new();
        for member in &members {
            let info = |sha256| FileInfo {
                name: file_name(Path::new(&member.path)),
                within: Some(self.name.to_owned()),
                ..self.info(sha256)
            };
            items.extend(text_item(&member.bytes, info).ok());
        }

        Ok(Loaded { name: self.name.to_owned(), items, is_collection: true })
    }
}

fn text_item(bytes: &[u8], info: impl FnOnce(String) -> FileInfo) -> Result<Item> {
    let (text, hash) = rayon::join(|| Text::decode(bytes), || format!("{:x}", Sha256::digest(bytes)));
    let text = text?;
    let file = info(hash);

    if let Some(json) = text.json_source()
        && (json.contains("\"chipfit_device\"") || json.contains("\"facts\""))
    {
        return Ok(Item::Profile(ProfileFile { file, profile: DeviceProfile::parse(&json)? }));
    }
    Ok(Item::Text(TextFile { file, text: Arc::new(text) }))
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_skipped = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with('.') || name == "site-packages"
    };

    let walk = WalkDir::new(folder).min_depth(1).max_depth(MAX_FOLDER_DEPTH).sort_by_file_name();

    let mut paths = Vec::new();
    for (index, entry) in walk.into_iter().filter_entry(|entry| !is_skipped(entry)).flatten().enumerate() {
        if index >= MAX_FOLDER_ENTRIES {
            bail!(
                TooLarge,
                "the folder holds more than the limit of {MAX_FOLDER_ENTRIES} files. Open the build folder itself."
            );
        }

        let name = entry.file_name().to_string_lossy();
        if (has_ending(&name, &TEXT_ENDINGS) || has_ending(&name, &OTHER_ENDINGS)) && entry.path().is_file() {
            paths.push(entry.into_path());
        }
    }

    Ok(paths)
}

/// Of several models the one with the most nodes is kept: builds also hold small pre- and post-processing graphs.
fn in_folder(folder: &Path) -> Result<Vec<Item>> {
    let mut models = Vec::new();
    let mut items = Vec::new();
    for item in paths_in(folder)?.iter().filter_map(|path| Loaded::open(path).ok()).flat_map(|loaded| loaded.items) {
        match item {
            Item::Model(model) => models.push(model),
            Item::Project(_) => {}
            other => items.push(other),
        }
    }

    if let Some(largest) = greatest_by(models, |file| file.model.graph.nodes.len()) {
        items.insert(0, Item::Model(largest));
    }
    Ok(items)
}
