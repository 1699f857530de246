//! One compile, in the one form that every vendor's reader fills.

use crate::layers::Cut;
use crate::units::{Bytes, DeviceId, Fps, LineId, ResourceId, Seconds, Size, SourceId, VendorId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type Options = BTreeMap<String, String>;

/// Whether frames arrive as 4:2:0, which takes half the bytes of RGB.
pub fn is_subsampled(options: &Options) -> bool {
    options.get("input_format").is_some_and(|format| matches!(format.as_str(), "nv12" | "nv21" | "i420"))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Compiled,
    Failed,
    #[default]
    Unfinished,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Outcome::Compiled => "compiled",
            Outcome::Failed => "failed",
            Outcome::Unfinished => "unfinished",
        }
    }
}

/// How a fact about a run came to be known, from most to least certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Given,
    Stated,
    Inferred,
    Assumed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Known<T> {
    pub value: T,
    pub basis: Basis,
}

impl<T> Known<T> {
    pub fn by(basis: Basis, value: T) -> Option<Self> {
        Some(Self { value, basis })
    }

    /// Keeps the more certain of the two, and the earlier of equals.
    pub fn improve(own: &mut Option<Self>, other: Option<Self>) {
        if other.as_ref().is_some_and(|other| own.as_ref().is_none_or(|own| other.basis < own.basis)) {
            *own = other;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub source: SourceId,
    pub line: LineId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quote {
    pub text: String,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoggedResource {
    pub id: ResourceId,
    pub needed: Option<f64>,
    pub available: Option<f64>,
    pub place: Place,
    /// The compiler met this limit and found a way round it.
    pub survived: bool,
}

/// Percent of a cluster or a whole device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub control: Option<f64>,
    pub compute: Option<f64>,
    pub memory: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    pub fps: Option<Fps>,
    pub bottleneck: Option<String>,
    pub layers: Vec<String>,
    pub usage: Usage,
    pub clusters: Vec<(u32, Usage)>,
    /// The layers on each cluster, which only a model script says.
    pub placement: BTreeMap<u32, Vec<String>>,
    pub place: Option<Place>,
}

/// A layer, or a piece of one, as the compiler mapped it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    pub name: String,
    pub context: usize,
    pub fps: Option<Fps>,
    pub subclusters: Option<f64>,
    pub weight_cuts: Option<f64>,
    pub buffer_cuts: Option<f64>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wire {
    pub from: String,
    pub to: String,
    pub rows: Option<f64>,
}

/// One partition that the search tried.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    /// Since the run began.
    pub at: Option<Seconds>,
    pub fps: Option<Fps>,
    pub contexts: Vec<Option<Fps>>,
    pub rejection: Option<String>,
    pub place: Place,
}

/// A known message, or an unknown fatal one, with every line on which it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// An index into the catalogue.
    pub message: Option<usize>,
    pub is_fatal: bool,
    pub text: String,
    pub places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub vendor: VendorId,
    /// The kinds of output that describe it. Two runs of one kind are never the same compile.
    pub forms: Vec<&'static str>,
    /// From a file that describes a build rather than recording one.
    pub is_companion: bool,
    /// Its first and last line in each source. A result that was entered by hand has none.
    pub spans: Vec<(Place, LineId)>,
    pub period: Option<(Seconds, Seconds)>,
    pub name: Option<String>,
    pub version: Option<String>,
    pub device: Option<Known<DeviceId>>,
    pub chips: Option<Known<u32>>,
    pub size: Option<Known<Size>>,
    pub options: Options,
    pub cut: Cut,
    pub outcome: Outcome,
    pub error: Option<Quote>,
    /// The compiler's own estimate for the chosen partition.
    pub fps: Option<Fps>,
    pub measured: Vec<(String, Fps)>,
    pub resources: Vec<LoggedResource>,
    pub contexts: Vec<Context>,
    pub pieces: Vec<Piece>,
    pub wires: Vec<Wire>,
    pub search: Vec<Candidate>,
    pub stages: Vec<(String, Seconds)>,
    pub findings: Vec<Finding>,
    pub input_bytes: Option<Bytes>,
    pub output_bytes: Option<Bytes>,
    /// Between contexts, a frame.
    pub traffic: Option<Bytes>,
    /// The sizes of buffers that an error lists without naming their owner.
    pub buffers: Vec<Bytes>,
    /// Channels of each output.
    pub output_channels: Vec<u64>,
    pub weight_count: Option<u64>,
    /// Compiler's names with the ONNX names that a file states for them.
    pub stated_names: BTreeMap<String, Vec<String>>,
    pub wide_layers: Vec<String>,
}

impl Run {
    pub fn new(vendor: VendorId, form: &'static str) -> Run {
        Run {
            vendor,
            forms: vec![form],
            is_companion: false,
            spans: vec![],
            period: None,
            name: None,
            version: None,
            device: None,
            chips: None,
            size: None,
            options: Options::new(),
            cut: Cut::default(),
            outcome: Outcome::Unfinished,
            error: None,
            fps: None,
            measured: vec![],
            resources: vec![],
            contexts: vec![],
            pieces: vec![],
            wires: vec![],
            search: vec![],
            stages: vec![],
            findings: vec![],
            input_bytes: None,
            output_bytes: None,
            traffic: None,
            buffers: vec![],
            output_channels: vec![],
            weight_count: None,
            stated_names: BTreeMap::new(),
            wide_layers: vec![],
        }
    }

    pub fn companion(vendor: VendorId, form: &'static str) -> Run {
        Run { is_companion: true, ..Run::new(vendor, form) }
    }

    /// Extends the run to this line, which was written at `time`.
    pub fn cover(&mut self, place: Place, time: Option<Seconds>) {
        match self.spans.last_mut() {
            Some((_, last)) => *last = place.line,
            None => self.spans.push((place, place.line)),
        }
        if let Some(time) = time {
            self.period = Some((self.period.map_or(time, |(start, _)| start), time));
        }
    }

    pub fn fail(&mut self, text: impl Into<String>, place: Place) {
        self.outcome = Outcome::Failed;
        self.error = Some(Quote { text: text.into(), place });
    }

    pub fn log_resource(&mut self, resource: LoggedResource) {
        match self.resources.iter_mut().find(|known| known.id == resource.id) {
            Some(known) => *known = resource,
            None => self.resources.push(resource),
        }
    }

    pub fn set_option(&mut self, name: &str, value: impl Into<String>) {
        self.options.insert(name.into(), value.into());
    }

    pub fn size(&self) -> Option<Size> {
        self.size.as_ref().map(|size| size.value)
    }

    pub fn chips(&self) -> Option<u32> {
        self.chips.as_ref().map(|chips| chips.value)
    }

    pub fn device(&self) -> Option<&DeviceId> {
        self.device.as_ref().map(|device| &device.value)
    }

    pub fn options_text(&self) -> String {
        let options: Vec<String> = self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        if options.is_empty() { "default options".into() } else { options.join(", ") }
    }
}
