//! The neutral types in which a vendor says how a model sits on its device. Vendors fill them and never draw.

use crate::figure::{Figure, Origin};
use crate::run::Place;
use crate::units::{Fps, LayerId, ResourceId, Unit};

/// A limit that a vendor's devices have.
#[derive(Debug)]
pub struct ResourceKind {
    pub id: ResourceId,
    pub label: &'static str,
    pub unit: Unit,
    /// For someone who has never compiled a model.
    pub meaning: &'static str,
    /// How the need is estimated.
    pub method: &'static str,
    /// What happens past the limit, if it is not a failed compile.
    pub overflow: Option<&'static str>,
    pub follows_size: bool,
    /// More chips bring more of it.
    pub is_per_chip: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Unknown,
    Within,
    Near,
    Over,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: &'static ResourceKind,
    pub needed: Option<Figure>,
    pub available: f64,
    /// The layer that needs the most.
    pub layer: Option<LayerId>,
    pub place: Option<Place>,
    /// The log shows the limit exceeded, and the compiler carrying on.
    pub survived: bool,
}

impl Resource {
    pub fn new(kind: &'static ResourceKind, needed: Option<Figure>, available: f64) -> Self {
        Self { kind, needed, available, layer: None, place: None, survived: false }
    }

    pub fn at(self, layer: Option<LayerId>) -> Self {
        Self { layer, ..self }
    }

    /// Whether exceeding it fails a compile.
    pub fn is_hard(&self) -> bool {
        self.kind.overflow.is_none() && !self.survived
    }

    pub fn percent(&self) -> Option<f64> {
        self.needed.map(|needed| 100.0 * needed.value / self.available).filter(|percent| percent.is_finite())
    }

    /// The percentage with its origin and range.
    pub fn share(&self) -> Option<Figure> {
        self.needed.map(|needed| needed.times(100.0 / self.available))
    }

    pub fn level(&self) -> Level {
        match self.needed {
            None => Level::Unknown,
            Some(needed) if needed.low > self.available => Level::Over,
            Some(needed) if needed.high > self.available => Level::Near,
            Some(_) => Level::Within,
        }
    }

    pub fn is_logged(&self) -> bool {
        self.needed.is_some_and(|needed| needed.origin == Origin::Logged)
    }

    /// "444 of 384".
    pub fn text(&self) -> String {
        let available = self.kind.unit.show(self.available);
        let Some(needed) = self.needed.map(|needed| needed.show(self.kind.unit)) else {
            return format!("limit {available}");
        };
        let shared_unit = available.find(' ').map_or("", |at| &available[at..]);
        format!("{} of {available}", needed.strip_suffix(shared_unit).unwrap_or(&needed))
    }

    /// The state in a word or two.
    pub fn state(&self) -> &'static str {
        match self.level() {
            Level::Unknown => "unknown",
            Level::Within => "within",
            _ if self.survived => "survived",
            Level::Near if self.is_hard() => "at risk",
            Level::Near if self.percent() <= Some(100.0) => "within",
            _ => self.kind.overflow.unwrap_or("over"),
        }
    }
}

/// The resource that needs the most chips, and how many at the least. Where the log itself shows what ran out,
/// its figures are the answer, and estimates do not add to them.
pub fn fewest_chips(resources: &[Resource], chips: u32) -> Option<(usize, u32)> {
    let shared = || resources.iter().enumerate().filter(|(_, resource)| resource.kind.is_per_chip);
    let is_logged_over = shared().any(|(_, resource)| resource.is_logged() && resource.level() == Level::Over);
    let deciding = shared().filter(|(_, resource)| resource.is_logged() || !is_logged_over);
    let worth = deciding
        .filter_map(|(index, resource)| Some((index, resource.needed?.low / resource.available * f64::from(chips))));
    worth.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, worth)| (index, worth.ceil() as u32))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LayerView {
    /// The whole output in the device's own format.
    pub whole_bytes: Option<f64>,
    /// What the device must hold at once for this layer.
    pub held_bytes: Option<Figure>,
    pub fps: Option<Figure>,
    pub stage: Option<usize>,
}

/// A layer or a piece of one, by the name that the user would look for, and its FPS.
pub type Speed = (String, Figure, Option<LayerId>);

/// The first among equals.
pub fn slowest_of(speeds: &[Speed]) -> Option<&Speed> {
    speeds.iter().min_by(|a, b| a.1.value.total_cmp(&b.1.value))
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub name: String,
    /// `None` where nothing is known of its speed.
    pub fps: Option<Figure>,
    pub bottleneck: Option<String>,
    pub speeds: Vec<Speed>,
    /// Bytes that enter from earlier stages, a frame.
    pub traffic: Option<Figure>,
    pub place: Option<Place>,
}

impl Stage {
    pub fn millis(&self) -> Option<f64> {
        self.fps.map(|fps| Fps(fps.value).frame_time().0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Stages take turns, so that their times add. Otherwise they overlap, and the slowest sets the pace.
    pub takes_turns: bool,
    pub stages: Vec<Stage>,
    /// Milliseconds a frame between stages.
    pub overhead: Option<Figure>,
    pub note: String,
}

impl Schedule {
    pub fn slowest(&self) -> Option<usize> {
        let timed = self.stages.iter().enumerate().filter_map(|(index, stage)| Some((index, stage.millis()?)));
        timed.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }
}

#[derive(Clone, Debug)]
pub struct Gauge {
    pub label: &'static str,
    pub meaning: &'static str,
    pub percent: Option<Figure>,
    /// Of the resource as a whole; unknown where exceeding it fails nothing.
    pub level: Level,
}

impl Gauge {
    pub fn of(label: &'static str, resource: &Resource) -> Gauge {
        Gauge {
            label,
            meaning: resource.kind.meaning,
            percent: resource.share(),
            level: if resource.is_hard() { resource.level() } else { Level::Unknown },
        }
    }
}

/// A cluster, a chip, a core or a memory.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub label: String,
    pub gauges: Vec<Gauge>,
    /// Needed, but not there.
    pub is_missing: bool,
    /// A sum over the device, and no part of it.
    pub is_total: bool,
    /// `None` where the placement is not known.
    pub layers: Option<Vec<LayerId>>,
}

#[derive(Clone, Debug, Default)]
pub struct Floor {
    /// Each with its label; a labelled row is one stage's use of the whole device.
    pub rows: Vec<(String, Vec<Block>)>,
    pub note: String,
}

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub layers: Vec<LayerView>,
    /// What `held_bytes` is on this device.
    pub held_label: &'static str,
    /// The limit that applies to each layer's `held_bytes` by itself.
    pub held_limit: Option<ResourceId>,
    pub fps: Option<Figure>,
    pub schedule: Schedule,
    pub floor: Floor,
}
