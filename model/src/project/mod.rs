//! Everything that is loaded, and what the user has said about it.

mod file;
mod settings;

pub use file::{MEMBER_PREFIX, Stored, write_atomically};
pub use settings::{Description, Question, Remembered, RunKey, Settings};

use crate::catalog::Catalog;
use crate::device::Device;
use crate::error::{Result, about, bail};
use crate::input::{FileInfo, Item, Loaded, ModelFile, TextFile};
use crate::run::Run;
use crate::shape::Model;
use crate::units::SourceId;
use std::sync::Arc;

/// A log or companion file with what was read from it.
#[derive(Clone)]
pub struct Source {
    pub loaded: TextFile,
    pub runs: Arc<Vec<Run>>,
    described_model: Option<Arc<Model>>,
}

/// Cheap to clone: files are shared.
#[derive(Clone, Default)]
pub struct Project {
    pub catalog: Catalog,
    pub model_file: Option<ModelFile>,
    /// A second model, to compare with.
    pub baseline_file: Option<ModelFile>,
    pub sources: Vec<Source>,
    pub profiles: Vec<(FileInfo, Device)>,
    pub settings: Settings,
}

impl Project {
    /// The ONNX model, or else the graph that a compiler's description gives.
    pub fn model(&self) -> Option<&Arc<Model>> {
        self.model_file
            .as_ref()
            .map(|file| &file.model)
            .or_else(|| self.sources.iter().rev().find_map(|source| source.described_model.as_ref()))
    }

    pub fn is_empty(&self) -> bool {
        self.model_file.is_none() && self.sources.is_empty()
    }

    pub fn is_sample(&self) -> bool {
        self.files().any(|file| file.sample.is_some())
    }

    pub fn files(&self) -> impl Iterator<Item = &FileInfo> {
        let profiles = self.profiles.iter().map(|(file, _)| file);
        profiles
            .chain(self.model_file.iter().map(|model| &model.file))
            .chain(self.sources.iter().map(|source| &source.loaded.file))
    }

    /// The name by which the whole is known: the model's, or the first log's.
    pub fn title(&self) -> &str {
        let log = self.sources.first().map(|source| &source.loaded.file);
        self.model_file
            .as_ref()
            .map(|model| &model.file)
            .or(log)
            .map_or("", |file| file.within.as_ref().unwrap_or(&file.name))
    }

    /// Adds all of it or, on an error, none.
    pub fn add(&mut self, loaded: Loaded) -> Result<()> {
        let (mut next, mut used) = (self.clone(), 0);
        for item in loaded.items {
            match next.add_item(item) {
                Ok(()) => used += 1,
                Err(_) if loaded.is_collection => {}
                Err(cause) => return Err(about(loaded.name)(cause)),
            }
        }
        if used == 0 {
            bail!(
                "{}: it holds no model and no compile log. Look for these files:\n  {}",
                loaded.name,
                self.catalog.files_wanted().join("\n  ")
            );
        }
        *self = next;
        Ok(())
    }

    fn add_item(&mut self, item: Item) -> Result<()> {
        match item {
            Item::Model(model) => self.model_file = Some(model),
            Item::Text(text) => self.add_text(text)?,
            Item::Profile(file, device) => {
                self.catalog.add_device(device.clone())?;
                self.profiles.retain(|(_, known)| known.id != device.id);
                self.profiles.push((file, device));
                self.read_again(None)?;
            }
            Item::Project(stored) => {
                let (items, baseline_file, settings) = stored.into_parts();
                items.into_iter().try_for_each(|item| self.add_item(item))?;
                (self.baseline_file, self.settings) = (baseline_file, settings);
            }
        }
        Ok(())
    }

    /// A file that is opened again, as when it has grown, takes its own place.
    fn add_text(&mut self, loaded: TextFile) -> Result<()> {
        let file = &loaded.file;
        let is_same = |known: &FileInfo| {
            known.sha256 == file.sha256 || (known.path.is_some() && known.path == file.path && known.name == file.name)
        };
        let index = self.sources.iter().position(|source| is_same(&source.loaded.file)).unwrap_or(self.sources.len());
        let reading = self.catalog.read(&loaded.text, SourceId(index))?;
        let described_model = reading.graph.and_then(|graph| Model::new(graph).ok()).map(Arc::new);
        self.sources.splice(
            index..(index + 1).min(self.sources.len()),
            [Source { loaded, runs: Arc::new(reading.runs), described_model }],
        );
        Ok(())
    }

    fn read_again(&mut self, without: Option<SourceId>) -> Result<()> {
        let kept = std::mem::take(&mut self.sources)
            .into_iter()
            .enumerate()
            .filter(|(index, _)| Some(SourceId(*index)) != without);
        kept.into_iter().try_for_each(|(_, source)| self.add_text(source.loaded))
    }

    pub fn remove_source(&mut self, id: SourceId) -> Result<()> {
        self.read_again(Some(id))
    }

    pub fn source(&self, id: SourceId) -> &TextFile {
        &self.sources[id.0].loaded
    }
}
