//! A project made ready for questions: runs merged, described, and tied to the model.

mod merge;
mod tie;

use crate::device::Device;
use crate::error::{Result, bail};
use crate::layers::{Cut, Measured, Network};
use crate::links::Links;
use crate::notice::Notice;
use crate::project::{Description, Project, RunKey};
use crate::run::{Basis, Known, Outcome, Run};
use crate::units::{DeviceId, RunId};
use std::sync::{Arc, Mutex};

/// Networks for this many cuts are kept; each holds a copy of the layer list.
const CACHED_CUTS: usize = 8;

pub struct StudiedRun {
    pub run: Run,
    pub key: RunKey,
    pub links: Links,
    /// The model at the run's size and cut, unless it is another model.
    pub measured: Option<Measured>,
    pub notices: Vec<Notice>,
}

impl StudiedRun {
    /// Whether it records a compile, and does not only describe one.
    pub fn has_result(&self) -> bool {
        !self.run.is_companion || self.run.outcome == Outcome::Compiled
    }
}

pub struct Study {
    pub project: Project,
    pub runs: Vec<StudiedRun>,
    networks: Mutex<Vec<(Cut, Arc<Network>)>>,
}

impl Study {
    pub fn new(project: Project) -> Result<Study> {
        let mut study = Study { project, runs: vec![], networks: Mutex::default() };
        let (project, settings) = (&study.project, &study.project.settings);
        let mut runs = merge::merge(project.sources.iter().flat_map(|source| source.runs.iter()));
        let mut keys: Vec<RunKey> = (runs.iter().map(|run| run.spans.first().map(|span| span.0).unwrap_or_default()))
            .map(|place| {
                RunKey(format!("{}@{}:{}", project.source(place.source).file.name, place.source.0, place.line.0 + 1))
            })
            .collect();
        for (run, key) in runs.iter_mut().zip(&keys) {
            study.describe(run, &settings.described, false)?;
            settings
                .corrections
                .get(key)
                .into_iter()
                .try_for_each(|correction| study.describe(run, correction, true))?;
        }
        for (index, remembered) in settings.remembered.iter().enumerate() {
            let (given, like) = (&remembered.description, runs.iter().rev().find(|run| run.device.is_some()));
            let Some(device) = given
                .device
                .as_ref()
                .or(settings.described.device.as_ref())
                .or(like.and_then(Run::device))
                .or(settings.question.device.as_ref())
            else {
                bail!("a remembered result needs a device. Name one, or load a log that does.");
            };
            let device = project.catalog.device(device)?;
            let mut run = Run { outcome: remembered.outcome, ..Run::new(device.vendor.clone(), "entered by hand") };
            if let Some(like) = like.filter(|like| like.device() == Some(&device.id)) {
                (run.options, run.chips, run.cut) = (like.options.clone(), like.chips.clone(), like.cut.clone());
            }
            study.describe(
                &mut run,
                &Description {
                    device: Some(device.id.clone()),
                    chips: given.chips.or(settings.described.chips),
                    ..given.clone()
                },
                true,
            )?;
            runs.push(run);
            keys.push(RunKey::of_entered(index));
        }
        let studied = runs.into_iter().zip(keys).map(|(run, key)| tie::tie(&study, run, key)).collect();
        study.runs = studied;
        Ok(study)
    }

    /// A description fills what a run does not state; a correction also replaces what it does.
    fn describe(&self, run: &mut Run, description: &Description, corrects: bool) -> Result<()> {
        let catalog = &self.project.catalog;
        let is_open = |basis: Option<Basis>| corrects || basis.is_none_or(|basis| basis == Basis::Assumed);
        if let Some(device) = description
            .device
            .as_ref()
            .map(|id| catalog.device(id))
            .transpose()?
            .filter(|device| device.vendor == run.vendor)
        {
            // A device that was only assumed gives way to one that looks the same in a log, not to any other.
            let looks_alike =
                run.device().and_then(|id| catalog.device(id).ok()).is_none_or(|assumed| assumed.units == device.units);
            if corrects || (is_open(run.device.as_ref().map(|known| known.basis)) && looks_alike) {
                run.device = Known::by(Basis::Given, device.id.clone());
            }
        }
        let chips = self.device_of(run).map(|device| device.chips.clone()).unwrap_or_default();
        if is_open(run.chips.as_ref().map(|known| known.basis)) {
            let given = description.chips.filter(|count| (1..=chips.most).contains(count));
            run.chips = given
                .and_then(|count| Known::by(Basis::Given, count))
                .or(run.chips.take())
                .or(Known::by(Basis::Assumed, chips.default));
        }
        run.size = description.size.and_then(|size| Known::by(Basis::Given, size)).or(run.size.take());
        run.version = description.version.clone().or(run.version.take());
        for (name, value) in &description.options {
            if corrects || !run.options.contains_key(name) {
                run.set_option(name, value);
            }
        }
        Ok(())
    }

    /// The run's device or, if the log does not name one, its vendor's first.
    pub fn device_of(&self, run: &Run) -> Option<&Device> {
        let devices = self.project.catalog.devices();
        devices.iter().find(|device| run.device().map_or(device.vendor == run.vendor, |id: &DeviceId| device.id == *id))
    }

    pub fn run(&self, id: RunId) -> &StudiedRun {
        &self.runs[id.0]
    }

    pub fn run_ids(&self) -> impl DoubleEndedIterator<Item = RunId> + use<> {
        (0..self.runs.len()).map(RunId)
    }

    /// The runs that are worth listing: a companion file by itself is one only if it shows a result or a partition.
    pub fn listed_runs(&self) -> impl Iterator<Item = (RunId, &StudiedRun)> {
        self.run_ids()
            .map(|id| (id, self.run(id)))
            .filter(|(_, studied)| studied.has_result() || !studied.run.contexts.is_empty())
    }

    pub fn network(&self, cut: &Cut) -> Result<Option<Arc<Network>>> {
        let Some(model) = self.project.model() else { return Ok(None) };
        let mut cache = self.networks.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some((_, network)) = cache.iter().find(|(known, _)| known == cut) {
            return Ok(Some(network.clone()));
        }
        let network = Arc::new(Network::new(model.clone(), cut)?);
        cache.truncate(CACHED_CUTS);
        cache.insert(0, (cut.clone(), network.clone()));
        Ok(Some(network))
    }

    /// "1504x1504 on Axelera Metis".
    pub fn run_label(&self, run: &Run) -> String {
        let size = run.size().map(String::from).or(run.name.clone()).unwrap_or("Size not stated".into());
        match self.device_of(run).filter(|_| run.device.is_some()) {
            Some(device) => format!("{size} on {}", device.label(run.chips().unwrap_or(device.chips.default))),
            None => format!("{size}, device not stated"),
        }
    }
}
