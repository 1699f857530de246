//! What the user has said and asked, as a project stores it. Fields may be added, never renamed or removed.

use crate::layers::{Cut, Precision};
use crate::run::{Options, Outcome};
use crate::units::{DeviceId, Size};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Names a run by its file and first line, so that it outlives a reload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunKey(pub String);

impl RunKey {
    pub fn of_entered(index: usize) -> RunKey {
        RunKey(format!("entered:{index}"))
    }

    /// Its index among the remembered results, if it is one.
    pub fn entered(&self) -> Option<usize> {
        self.0.strip_prefix("entered:")?.parse().ok()
    }
}

/// The what-if. Whatever is left out is the log's, or else the model's or the device's default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub size: Option<Size>,
    pub device: Option<DeviceId>,
    pub chips: Option<u32>,
    pub options: Options,
    pub cut: Option<Cut>,
    pub precision: Option<Precision>,
    /// The one run to look at.
    pub run: Option<RunKey>,
    pub target_fps: Option<f64>,
}

impl Question {
    pub fn at(&self, size: Size) -> Question {
        Question { size: Some(size), ..self.clone() }
    }

    /// Options and chips belong to a device, and do not carry over to another.
    pub fn on(&self, device: DeviceId) -> Question {
        Question { device: Some(device), chips: None, options: Options::new(), run: None, ..self.clone() }
    }
}

/// What a log omits, filled in by the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub size: Option<Size>,
    pub device: Option<DeviceId>,
    pub chips: Option<u32>,
    pub options: Options,
    pub version: Option<String>,
}

/// A result that the user remembers, with no log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    pub outcome: Outcome,
    #[serde(flatten)]
    pub description: Description,
}

impl std::fmt::Display for Remembered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Description { size, device, chips, options, .. } = &self.description;
        write!(f, "{} {}", size.map_or(String::new(), String::from), self.outcome.word())?;
        device.iter().try_for_each(|device| write!(f, " device={device}"))?;
        chips.iter().try_for_each(|chips| write!(f, " chips={chips}"))?;
        options.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

impl std::str::FromStr for Remembered {
    type Err = crate::error::Error;

    /// "1504x1088 compiled", optionally with `device=`, `chips=` and options as `name=value`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (mut outcome, mut description) = (None, Description::default());
        let joined = text.replace(" x ", "x").replace(" × ", "x");
        for word in joined.split([' ', ',', ':']).filter(|word| !word.is_empty()) {
            match (word.to_lowercase().as_str(), word.split_once('=')) {
                ("compiled" | "compiles" | "passed" | "ok", _) => outcome = Some(Outcome::Compiled),
                ("failed" | "fails", _) => outcome = Some(Outcome::Failed),
                (_, Some(("device", device))) => description.device = Some(device.into()),
                (_, Some(("chips", chips))) => {
                    description.chips = Some(chips.parse().map_err(crate::error::about(word))?)
                }
                (_, Some((name, value))) => _ = description.options.insert(name.into(), value.into()),
                _ => description.size = Some(word.parse()?),
            }
        }
        match outcome.filter(|_| description.size.is_some()) {
            Some(outcome) => Ok(Remembered { outcome, description }),
            None => Err(crate::error::error(format!(
                "'{text}' needs a size and a result, as in \"1504x1088 compiled\" or \"1504x1504 failed level=0\"."
            ))),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub question: Question,
    /// For every run that does not say.
    pub described: Description,
    /// For single runs, over whatever they say.
    pub corrections: BTreeMap<RunKey, Description>,
    pub remembered: Vec<Remembered>,
    /// Asked of the second model if there is one, and otherwise of the first.
    pub baseline: Option<Question>,
    pub layer_notes: BTreeMap<String, String>,
    pub run_notes: BTreeMap<RunKey, String>,
}

impl Settings {
    pub fn describe_run(&mut self, key: RunKey, description: Description, note: String) {
        self.run_notes.remove(&key);
        self.run_notes.extend((!note.is_empty()).then(|| (key.clone(), note)));
        match key.entered().and_then(|index| self.remembered.get_mut(index)) {
            Some(remembered) => remembered.description = description,
            None => _ = self.corrections.insert(key, description),
        }
    }

    /// Removes a remembered result. Later ones move up, and their notes with them.
    pub fn forget(&mut self, index: usize) {
        self.remembered.drain(index.min(self.remembered.len())..(index + 1).min(self.remembered.len()));
        let moved = |key: RunKey| match key.entered() {
            Some(own) if own >= index => (own > index).then(|| RunKey::of_entered(own - 1)),
            _ => Some(key),
        };
        self.run_notes = std::mem::take(&mut self.run_notes)
            .into_iter()
            .filter_map(|(key, note)| Some((moved(key)?, note)))
            .collect();
        self.question.run = self.question.run.take().and_then(moved);
    }

    /// Asks about a device. It also describes the logs that do not state theirs, unless they were described before.
    pub fn name_device(&mut self, device: Option<DeviceId>, chips: Option<u32>) {
        if let Some(device) = device {
            if self.question.device.as_ref().is_some_and(|before| *before != device) {
                self.question = self.question.on(device.clone());
            }
            self.described.device.get_or_insert(device.clone());
            self.question.device = Some(device);
        }
        self.described.chips = self.described.chips.or(chips);
        self.question.chips = chips.or(self.question.chips);
    }
}
