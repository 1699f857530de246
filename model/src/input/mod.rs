//! Opens whatever the user hands over, told apart by content: models, logs, archives, folders, profiles, projects.

pub mod archive;
mod sniff;

use crate::device::Device;
use crate::error::{Result, about, bail};
use crate::log::{MAX_TEXT_BYTES, Text};
use crate::project::{self, Stored};
use crate::shape::Model;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sniff::Format;
use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// In a folder or an archive, only files with these endings are looked into.
const TEXT_ENDINGS: [&str; 10] = ["log", "txt", "out", "ipynb", "hn", "alls", "json", "yaml", "yml", "err"];
const OTHER_ENDINGS: [&str; 3] = ["onnx", "har", "gz"];
const MAX_FOLDER_DEPTH: usize = 6;
const MAX_FOLDER_ENTRIES: usize = 200_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub name: String,
    pub sha256: String,
    /// The archive's name, for one of its members.
    pub within: Option<String>,
    /// Where it is on this machine, which projects do not keep.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The embedded sample that it is part of.
    #[serde(skip)]
    pub sample: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct ModelFile {
    pub file: FileInfo,
    pub model: Arc<Model>,
}

#[derive(Clone, Debug)]
pub struct TextFile {
    pub file: FileInfo,
    pub text: Arc<Text>,
}

pub enum Item {
    Model(ModelFile),
    Text(TextFile),
    Profile(FileInfo, Device),
    Project(Box<Stored>),
}

/// What one path held.
pub struct Loaded {
    pub name: String,
    pub items: Vec<Item>,
    /// From a folder or an archive, where files that mean nothing to chipfit are normal.
    pub is_collection: bool,
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

fn has_ending(name: &str, endings: &[&str]) -> bool {
    // Rotated logs end in a number.
    let ending = name.rsplit('.').find(|part| part.parse::<u32>().is_err());
    ending.is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn sha256(source: &mut (impl Read + Seek)) -> Result<String> {
    let mut hasher = Sha256::new();
    source.rewind().and_then(|()| std::io::copy(source, &mut hasher)).map_err(about("cannot read it"))?;
    Ok(format!("{:x}", hasher.finalize()))
}

fn head(source: &mut (impl Read + Seek)) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    source
        .by_ref()
        .take(sniff::HEAD_BYTES)
        .read_to_end(&mut head)
        .and_then(|_| source.rewind())
        .map_err(about("cannot read it"))?;
    Ok(head)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Opens a model and nothing else, without reading its weights even to hash them.
pub fn open_model(path: &Path) -> Result<Arc<Model>> {
    let quick = || {
        let mut file = File::open(path).ok().filter(|_| path.is_file())?;
        let is_onnx = matches!(sniff::format(&head(&mut file).ok()?, &file_name(path)), Ok(Format::Onnx));
        let length = file.metadata().ok().filter(|_| is_onnx)?.len();
        Some(
            crate::onnx::read(file, length, Some(folder_of(path)))
                .and_then(Model::new)
                .map(Arc::new)
                .map_err(about(path.display())),
        )
    };
    quick().unwrap_or_else(|| {
        let mut project = project::Project::default();
        project.add(Loaded::open(path)?)?;
        project.model().cloned().ok_or_else(|| about(path.display())("this holds no model. Give the ONNX file."))
    })
}

impl Loaded {
    pub fn open(path: &Path) -> Result<Loaded> {
        let name = file_name(path);
        let open = || {
            if path.is_dir() {
                return Ok(Loaded { items: in_folder(path)?, name, is_collection: true });
            }
            let file = File::open(path)
                .map_err(|cause| crate::error::error(format!("cannot open it ({cause}). Check the path.")))?;
            match file.metadata().ok().filter(|about| about.is_file()) {
                Some(about) => read(file, about.len(), &name, Some(path), true),
                None => Loaded::from_stream(&name, file),
            }
        };
        open().map_err(about(path.display()))
    }

    /// From a pipe, which can be read only once.
    pub fn from_stream(name: &str, stream: impl Read) -> Result<Loaded> {
        Loaded::from_bytes(name, &archive::read_limited(stream, 0, false).map_err(about(name))?)
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Loaded> {
        read(Cursor::new(bytes), bytes.len() as u64, name, None, true).map_err(about(name))
    }
}

fn read(mut source: impl Read + Seek, length: u64, name: &str, path: Option<&Path>, may_unzip: bool) -> Result<Loaded> {
    let info =
        |sha256| FileInfo { name: name.to_owned(), sha256, within: None, path: path.map(Path::to_owned), sample: None };
    let single = |item| Ok(Loaded { name: name.to_owned(), items: vec![item], is_collection: false });
    match sniff::format(&head(&mut source)?, name)? {
        Format::Onnx => {
            let model = Arc::new(Model::new(crate::onnx::read(&mut source, length, path.map(folder_of))?)?);
            single(Item::Model(ModelFile { file: info(sha256(&mut source)?), model }))
        }
        Format::Gzip if !may_unzip => bail!("it is compressed twice. Unpack it once and open that."),
        Format::Gzip => {
            let bytes = archive::read_limited(source, length, true)?;
            read(Cursor::new(&bytes[..]), bytes.len() as u64, name, path, false)
        }
        Format::Text if length > MAX_TEXT_BYTES => bail!(
            "it is larger than the limit of {} MiB for a log. Keep its last run and open that.",
            MAX_TEXT_BYTES >> 20
        ),
        Format::Text => {
            let bytes = archive::read_limited(source, length, false)?;
            single(text_item(&bytes, info)?)
        }
        Format::Tar => {
            let members = archive::members(source, |member| {
                has_ending(member, &TEXT_ENDINGS) || member.starts_with(project::MEMBER_PREFIX)
            })?;
            if let Some(stored) = Stored::from_members(&members)? {
                return single(Item::Project(Box::new(stored)));
            }
            let member = |(member, bytes): &(String, Vec<u8>)| {
                let own = |sha256| FileInfo {
                    name: file_name(Path::new(member)),
                    within: Some(name.to_owned()),
                    ..info(sha256)
                };
                text_item(bytes, own).ok()
            };
            Ok(Loaded {
                name: name.to_owned(),
                items: members.iter().filter_map(member).collect(),
                is_collection: true,
            })
        }
    }
}

fn text_item(bytes: &[u8], with_hash: impl FnOnce(String) -> FileInfo) -> Result<Item> {
    let (text, hash) = rayon::join(|| Text::decode(bytes), || format!("{:x}", Sha256::digest(bytes)));
    let (text, file) = (text?, with_hash(hash));
    let is_profile = |json: &String| ["\"chipfit_device\"", "\"facts\""].iter().any(|key| json.contains(key));
    Ok(match text.json_source().filter(is_profile) {
        Some(json) => Item::Profile(file, Device::parse(&json)?),
        None => Item::Text(TextFile { file, text: Arc::new(text) }),
    })
}

/// Of several models the one with the most nodes is kept: builds also hold small pre- and post-processing graphs.
fn in_folder(folder: &Path) -> Result<Vec<Item>> {
    let (mut pending, mut paths, mut seen) = (vec![(folder.to_owned(), 0)], Vec::new(), 0);
    while let Some((folder, depth)) = pending.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, kind) = (file_name(&entry.path()), entry.file_type());
            seen += 1;
            if seen > MAX_FOLDER_ENTRIES {
                bail!(
                    "the folder holds more than the limit of {MAX_FOLDER_ENTRIES} files. Open the build folder itself."
                );
            } else if name.starts_with('.') || name == "site-packages" {
                continue;
            } else if kind.is_ok_and(|kind| kind.is_dir()) {
                pending.extend((depth < MAX_FOLDER_DEPTH).then(|| (entry.path(), depth + 1)));
            } else if (has_ending(&name, &TEXT_ENDINGS) || has_ending(&name, &OTHER_ENDINGS)) && entry.path().is_file()
            {
                paths.push(entry.path());
            }
        }
    }
    paths.sort();
    let items = paths.iter().filter_map(|path| Loaded::open(path).ok()).flat_map(|loaded| loaded.items);
    let nodes = |item: &Item| if let Item::Model(file) = item { Some(file.model.graph.nodes.len()) } else { None };
    let (models, others): (Vec<Item>, Vec<Item>) =
        items.filter(|item| !matches!(item, Item::Project(_))).partition(|item| nodes(item).is_some());
    Ok(models.into_iter().rev().max_by_key(nodes).into_iter().chain(others).collect())
}
