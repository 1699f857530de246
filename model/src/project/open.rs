//! Opens whatever the user hands over, told apart by content: models, logs, archives, folders, profiles, projects.

use super::archive::{Member, read_limited, tar_members, zip_members};
use super::files::{FileInfo, ModelFile, ProfileFile, TextFile};
use super::sniff::{FileKind, HEAD_BYTES, file_kind};
use super::stored::{MEMBER_PREFIX, StoredProject};
use crate::base::atomic_file::folder_of;
use crate::base::error::{Error, ErrorKind, Result, bail};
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

/// In a folder or an archive, only files with these endings, or with none, are looked into.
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
    /// Why files of a collection that should have been read were not.
    pub damaged: Vec<Error>,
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

    /// The same for work that shows no checksum, which would take as long as reading all of a model's weights.
    pub fn open_unhashed(path: &Path) -> Result<Loaded> {
        let Some(model) = open_plain_model(path) else { return Loaded::open(path) };

        let opening = Opening { name: &file_name(path), path: Some(path), length: 0, was_compressed: false };
        Ok(opening.single(Item::Model(ModelFile { file: opening.info(String::new()), model: Arc::new(model?) })))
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

    fn empty_collection(name: String) -> Loaded {
        Loaded { name, items: vec![], is_collection: true, damaged: vec![] }
    }

    /// Adds one file of a collection. One without an ending may be anything, so its errors mean nothing.
    fn gather(&mut self, name: &str, file: Result<Loaded>) {
        match file {
            Ok(file) => {
                self.items.extend(file.items);
                self.damaged.extend(file.damaged);
            }
            Err(error) if has_ending(name, &["onnx"]) => self.damaged.push(error),
            Err(error) if has_ending(name, &["log", "gz", "har"]) && error.kind() != ErrorKind::Unrecognised => {
                self.damaged.push(error);
            }
            Err(_) => {}
        }
    }

    fn text_bytes(&self) -> u64 {
        let length = |item: &Item| if let Item::Text(file) = item { file.text.body().len() as u64 } else { 0 };
        self.items.iter().map(length).sum()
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
fn open_plain_model(path: &Path) -> Option<Result<ResolvedGraph>> {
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

fn is_worth_a_look(path: &str) -> bool {
    let name = file_name(Path::new(path));
    !name.starts_with('.')
        && (!name.contains('.') || has_ending(&name, &TEXT_ENDINGS) || has_ending(&name, &OTHER_ENDINGS))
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
        return in_folder(path, name);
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
        FileInfo {
            name: self.name.to_owned(),
            sha256,
            within: None,
            serial: None,
            path: self.path.map(Path::to_owned),
            sample: None,
        }
    }

    fn single(&self, item: Item) -> Loaded {
        Loaded { name: self.name.to_owned(), items: vec![item], is_collection: false, damaged: vec![] }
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
            FileKind::Tar => self.read_members(&tar_members(source, is_wanted_member)?),
            FileKind::Zip => self.read_members(&zip_members(source, is_wanted_member)?),
        }
    }

    fn read_members(self, members: &[Member]) -> Result<Loaded> {
        if let Some(stored) = StoredProject::from_members(members)? {
            return Ok(self.single(Item::Project(Box::new(stored))));
        }

        let mut all = Loaded::empty_collection(self.name.to_owned());
        for member in members {
            let name = file_name(Path::new(&member.path));
            all.gather(&name, self.read_member(&name, &member.bytes).map_err(|error| error.about(&name)));
        }

        Ok(all)
    }

    /// An archive within an archive is not opened, so that the limits hold.
    fn read_member(self, name: &str, bytes: &[u8]) -> Result<Loaded> {
        let info = |sha256| FileInfo { name: name.to_owned(), within: Some(self.name.to_owned()), ..self.info(sha256) };
        let mut source = Cursor::new(bytes);

        match file_kind(&head(&mut source)?, name)? {
            FileKind::Text => Ok(self.single(text_item(bytes, info)?)),
            FileKind::Onnx => {
                let model = Arc::new(ResolvedGraph::new(read_onnx(&mut source, bytes.len() as u64, None)?)?);
                Ok(self.single(Item::Model(ModelFile { file: info(sha256(&mut source)?), model })))
            }
            FileKind::Gzip | FileKind::Tar | FileKind::Zip => {
                bail!(TooLarge, "it is an archive within an archive. Unpack the outer one, and open that folder.")
            }
        }
    }
}

fn is_wanted_member(path: &str) -> bool {
    is_worth_a_look(path) || path.starts_with(MEMBER_PREFIX)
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

        if is_worth_a_look(&entry.file_name().to_string_lossy()) && entry.path().is_file() {
            paths.push(entry.into_path());
        }
    }

    Ok(paths)
}

fn in_folder(folder: &Path, name: String) -> Result<Loaded> {
    let mut all = Loaded::empty_collection(name);
    for path in paths_in(folder)? {
        let name = file_name(&path);
        all.gather(&name, open_path(&path).map_err(|error| error.about(&name)));

        if all.text_bytes() > MAX_TEXT_BYTES {
            bail!(TooLarge, "its logs hold more than the limit of {} MiB. Open them one by one.", MAX_TEXT_BYTES >> 20);
        }
    }

    Ok(all)
}
