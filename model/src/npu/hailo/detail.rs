//! What only Hailo's output says about a run: contexts, pieces, edges and the search.

use crate::base::units::{Bytes, Fps, Percent};
use crate::log::run::{Candidate, Place, Run, RunDetail, StageCount, keep_longer};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

/// No device has this many contexts; a larger index is damage.
pub const MAX_CONTEXTS: usize = 256;

/// How much of a cluster or of the whole device is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub control: Option<Percent>,
    pub compute: Option<Percent>,
    pub memory: Option<Percent>,
}

/// One cluster's row of a utilisation table.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cluster {
    pub id: u32,
    #[serde(flatten)]
    pub usage: Usage,
}

/// The part of a model that is on the chip at one time. It is serialised as the JSON's `contexts`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Context {
    pub fps: Option<Fps>,
    pub bottleneck: Option<String>,
    pub layers: Vec<String>,
    #[serde(flatten)]
    pub usage: Usage,
    pub clusters: Vec<Cluster>,
    /// The layers on each cluster, which only a model script says.
    #[serde(skip)]
    pub placement: BTreeMap<u32, Vec<String>>,
    #[serde(skip)]
    pub place: Option<Place>,
}

/// A layer, or a piece of one, as the compiler mapped it.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    pub name: String,
    pub context: usize,
    pub fps: Option<Fps>,
    pub subclusters: Option<f64>,
    pub weight_cuts: Option<f64>,
    pub buffer_cuts: Option<f64>,
    pub place: Place,
}

/// An edge between two of the compiler's nodes.
#[derive(Clone, Debug)]
pub struct Wire {
    pub from: String,
    pub to: String,
    pub rows: Option<f64>,
}

/// What a run holds that only Hailo has.
#[derive(Clone, Debug, Default)]
pub struct HailoDetail {
    pub contexts: Vec<Context>,
    pub pieces: Vec<Piece>,
    pub wires: Vec<Wire>,
    pub search: Vec<Candidate>,
    /// Between contexts, a frame.
    pub traffic: Option<Bytes>,
    /// The compiler's names, with the ONNX names that a file states for them.
    pub stated_names: BTreeMap<String, Vec<String>>,
    /// The layers that run at 16 bits, by the compiler's names.
    pub wide_layers: Vec<String>,
}

impl HailoDetail {
    /// The run's detail, which is empty for an entered result.
    pub fn of(run: &Run) -> &HailoDetail {
        static EMPTY: LazyLock<HailoDetail> = LazyLock::new(HailoDetail::default);
        run.detail().unwrap_or(&EMPTY)
    }

    /// Each context's use of layer controllers, which tells one partition from another.
    fn control_usage(&self) -> Option<Vec<Percent>> {
        if self.contexts.is_empty() {
            return None;
        }
        self.contexts.iter().map(|context| context.usage.control).collect()
    }

    fn merge_contexts(&mut self, other: &HailoDetail) {
        let other_has_tables = self.pieces.is_empty() && !other.pieces.is_empty();
        if self.contexts.is_empty() || other_has_tables {
            self.contexts.clone_from(&other.contexts);
        } else if self.contexts.len() == other.contexts.len() {
            for (own, other) in self.contexts.iter_mut().zip(&other.contexts) {
                own.placement.extend(other.placement.clone());
                if own.layers.is_empty() {
                    own.layers.clone_from(&other.layers);
                }
            }
        }
    }
}

impl RunDetail for HailoDetail {
    fn merged(&self, other: &Run) -> Arc<dyn RunDetail> {
        let other = HailoDetail::of(other);
        let mut all = self.clone();

        all.merge_contexts(other);
        if all.wires.is_empty() {
            all.wires.clone_from(&other.wires);
        }

        keep_longer(&mut all.pieces, &other.pieces);
        keep_longer(&mut all.search, &other.search);
        keep_longer(&mut all.wide_layers, &other.wide_layers);
        all.traffic = all.traffic.or(other.traffic);
        all.stated_names.extend(other.stated_names.clone());
        Arc::new(all)
    }

    fn contradicts(&self, other: &Run) -> bool {
        self.control_usage().zip(HailoDetail::of(other).control_usage()).is_some_and(|(own, other)| own != other)
    }

    fn shows_stages(&self) -> bool {
        !self.contexts.is_empty()
    }

    fn stage_count(&self) -> Option<StageCount> {
        (!self.contexts.is_empty()).then_some(StageCount { count: self.contexts.len(), noun: "context" })
    }

    fn stages_json(&self) -> Vec<serde_json::Value> {
        self.contexts.iter().map(|context| json!(context)).collect()
    }

    fn search(&self) -> &[Candidate] {
        &self.search
    }

    fn places_naming(&self, is_its_name: &dyn Fn(&str) -> bool) -> Vec<Place> {
        let slowed = self.contexts.iter().filter(|context| context.bottleneck.as_deref().is_some_and(is_its_name));
        let pieces = self.pieces.iter().filter(|piece| is_its_name(&piece.name));
        slowed.filter_map(|context| context.place).chain(pieces.map(|piece| piece.place)).collect()
    }
}
