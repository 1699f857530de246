//! An estimated split into contexts: for each common speed, fill contexts in order, and keep the quickest whole.

use super::cost::{LayerWork, edge_cuts, window_cuts};
use crate::base::ids::LayerId;
use crate::base::units::{Bytes, Quantity, Seconds, least_by};
use crate::layers::LayerKind;
use crate::layers::sized::{EdgeSize, FeatureMap, SizedLayers};
use crate::npu::hailo::detail::HailoDetail;
use crate::npu::hailo::options::{HailoOptions, OptimisationLevel};
use crate::npu::hailo::profile::HailoProfile;
use crate::npu::vendor::EstimateInput;
use std::collections::BTreeMap;
use std::ops::Range;

/// How full the compiler makes a lone context.
const SINGLE_FILL: f64 = 0.75;
/// How full it makes each of several.
pub const SEVERAL_FILL: f64 = 0.6;
/// Level max fills everything but memory to the brim.
const MAX_MEMORY_FILL: f64 = 0.9;
const SPEEDS_TRIED: i32 = 40;
/// Each speed that is tried takes this share of the time of the one before.
const SPEED_STEP: f64 = 0.85;

/// An amount of each of the chip's resources.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub lcus: f64,
    pub subclusters: f64,
    pub cuts: f64,
}

impl Load {
    fn plus(self, other: Load) -> Load {
        Load {
            lcus: self.lcus + other.lcus,
            subclusters: self.subclusters + other.subclusters,
            cuts: self.cuts + other.cuts,
        }
    }

    fn fits(self, budget: Load) -> bool {
        self.lcus <= budget.lcus && self.subclusters <= budget.subclusters && self.cuts <= budget.cuts
    }
}

pub struct EstimatedContext {
    pub layers: Range<usize>,
    /// The time within which its layers finish a frame.
    pub target: Seconds,
    /// That, or the time of its largest stream in or out.
    pub time: Seconds,
    pub load: Load,
    /// What it takes over from earlier contexts, a frame.
    pub traffic: Bytes,
}

pub struct Partition {
    pub contexts: Vec<EstimatedContext>,
    /// For each layer.
    pub works: Vec<LayerWork>,
    pub overhead: Seconds,
    /// It is one context only if the compiler is told to fill the chip.
    pub needs_tuning: bool,
}

struct EdgeCost {
    cuts_within_context: f64,
    cuts_across_contexts: f64,
    bytes: Bytes,
}

/// What flows into and out of a context.
struct Streams {
    /// The time of the largest stream, which the context cannot beat.
    least_time: Seconds,
    traffic: Bytes,
}

/// The layers of each context, for one common speed.
struct Split {
    ranges: Vec<Range<usize>>,
    target: Seconds,
}

struct Planner<'a> {
    sized: &'a SizedLayers,
    profile: &'a HailoProfile,
    options: &'a HailoOptions,
    works: Vec<LayerWork>,
    edges: Vec<EdgeCost>,
}

/// `None` if a shape is unknown, or the model has no work.
pub fn estimate_partition(input: &EstimateInput, sized: &SizedLayers) -> Option<Partition> {
    let profile = HailoProfile::of(input.device);
    let planner = Planner::new(sized, profile, input.options.get())?;
    let slowest = planner.works.iter().map(|work| work.time).reduce(Quantity::max).filter(|time| time.0 > 0.0)?;

    let all = 0..planner.works.len();
    let least = planner.load(all.clone(), slowest);
    let whole_chip = Load { lcus: profile.lcus, subclusters: profile.subclusters, cuts: profile.cuts };
    let single = planner.budget(SINGLE_FILL);

    // The vendor's own builds are tuned to stay in one context wherever the chip can hold it.
    let may_be_tuned = input.anchor.is_none() && planner.options.is_open;
    let needs_tuning = may_be_tuned && !least.fits(single) && least.fits(whole_chip);
    let contexts = if needs_tuning || least.fits(single) {
        vec![planner.tighten(all, slowest, if may_be_tuned { whole_chip } else { single })]
    } else {
        let same_level =
            input.anchor.filter(|anchor| anchor.options.get::<HailoOptions>().level == planner.options.level);
        planner.several_contexts(slowest, same_level.map_or(0, |anchor| HailoDetail::of(anchor.run).contexts.len()))?
    };

    Some(Partition { overhead: planner.overhead(&contexts), contexts, works: planner.works, needs_tuning })
}

impl<'a> Planner<'a> {
    fn new(sized: &'a SizedLayers, profile: &'a HailoProfile, options: &'a HailoOptions) -> Option<Self> {
        let cost = |edge: &EdgeSize| EdgeCost {
            cuts_within_context: edge_cuts(edge, profile),
            cuts_across_contexts: window_cuts(edge, profile),
            bytes: edge.map.bytes(),
        };

        let works = sized.network.ids().map(|id| LayerWork::of(sized, id, profile)).collect::<Option<_>>()?;
        let edges = sized.edges.iter().map(|edge| edge.as_ref().map(cost)).collect::<Option<_>>()?;
        Some(Planner { sized, profile, options, works, edges })
    }

    fn budget(&self, default_fill: f64) -> Load {
        let is_max = self.options.level == Some(OptimisationLevel::Max);
        let fill = if is_max { 1.0 } else { self.options.fill.unwrap_or(default_fill) };
        Load {
            lcus: self.profile.lcus * fill,
            subclusters: self.profile.subclusters * fill,
            cuts: self.profile.cuts * fill.min(MAX_MEMORY_FILL),
        }
    }

    /// Where a log gives the number of contexts and no more, a split with that many stands in for its own.
    fn several_contexts(&self, slowest: Seconds, logged_count: usize) -> Option<Vec<EstimatedContext>> {
        // Level 0 takes the first partition that fits; the others go on looking for a quicker one.
        let tries = if self.options.level == Some(OptimisationLevel::Quickest) { 1 } else { SPEEDS_TRIED };
        let budget = self.budget(SEVERAL_FILL);
        let splits = (0..tries).map_while(|step| self.fill(slowest * SPEED_STEP.powi(step), budget));

        let distance = |split: &Split| if logged_count > 1 { split.ranges.len().abs_diff(logged_count) } else { 0 };
        let scored = splits.map(|split| ((distance(&split), self.frame_time(&split)), split));
        let (_, best) = least_by(scored, |(score, _)| *score)?;
        Some(best.ranges.into_iter().map(|range| self.tighten(range, best.target, budget)).collect())
    }

    fn frame_time(&self, split: &Split) -> Seconds {
        let streams = split.ranges.iter().map(|range| self.streams(range));
        streams.map(|streams| streams.least_time.max(split.target) + self.switch_time(streams.traffic)).sum()
    }

    /// The load of one layer in a context that begins at `first`.
    fn layer_load(&self, index: usize, first: usize, target: Seconds) -> Load {
        let network = &self.sized.network;
        let demand = self.works[index].demand(target);
        if demand.lcus == 0.0 {
            return Load::default();
        }

        let cuts_of = |edge: usize| {
            if network.edges[edge].from.0 >= first {
                self.edges[edge].cuts_within_context
            } else {
                self.edges[edge].cuts_across_contexts
            }
        };

        let buffers = network.layers[index].edges.clone().map(cuts_of).sum::<f64>() + demand.pieces - 1.0;
        Load { lcus: demand.lcus, subclusters: demand.subclusters, cuts: demand.weight_cuts + buffers }
    }

    fn load(&self, layers: Range<usize>, target: Seconds) -> Load {
        layers.clone().map(|index| self.layer_load(index, layers.start, target)).fold(Load::default(), Load::plus)
    }

    /// Fills one context after another. `None` if some layer cannot reach this speed even in a context of its own.
    fn fill(&self, target: Seconds, budget: Load) -> Option<Split> {
        let mut ranges = Vec::new();
        let mut first = 0;
        let mut load = Load::default();
        for (index, work) in self.works.iter().enumerate() {
            load = load.plus(self.layer_load(index, first, target));
            if !load.fits(budget) && index > first {
                ranges.push(first..index);
                first = index;
                load = self.layer_load(index, index, target);
            }

            if (load.subclusters > budget.subclusters || load.lcus > budget.lcus) && work.time > target {
                return None;
            }
        }

        ranges.push(first..self.works.len());
        Some(Split { ranges, target })
    }

    fn streams(&self, layers: &Range<usize>) -> Streams {
        let network = &self.sized.network;
        let mut entering = BTreeMap::new();
        let mut largest = Bytes(0.0);
        for id in layers.clone().map(LayerId) {
            let layer = network.layer(id);
            for edge in layer.edges.clone().filter(|&edge| network.edges[edge].from.0 < layers.start) {
                entering.insert(network.edges[edge].tensor, self.edges[edge].bytes);
            }

            let output = self.sized.layer(id).output.map(FeatureMap::bytes).unwrap_or_default();
            if layer.kind == LayerKind::Input {
                largest = largest.max(output * self.options.input_share());
            } else if layer.consumers.last().is_none_or(|last| last.0 >= layers.end) {
                largest = largest.max(output);
            }
        }

        let largest = entering.values().copied().fold(largest, Quantity::max);
        Streams {
            least_time: Seconds(largest.0 / self.profile.stream_bytes_per_second),
            traffic: entering.into_values().sum(),
        }
    }

    /// Gives a context's spare resources to its slowest layers, starting from a time that is `known` to fit.
    fn tighten(&self, layers: Range<usize>, known: Seconds, budget: Load) -> EstimatedContext {
        let Streams { least_time, traffic } = self.streams(&layers);
        let mut too_fast = least_time.max(known / 1000.0).min(known);
        let mut target = known;
        for _ in 0..10 {
            let middle = Seconds((too_fast.0 * target.0).sqrt());
            if self.load(layers.clone(), middle).fits(budget) {
                target = middle;
            } else {
                too_fast = middle;
            }
        }

        let time =
            self.works[layers.clone()].iter().map(|work| work.time_within(target)).fold(least_time, Quantity::max);
        EstimatedContext { load: self.load(layers.clone(), target), layers, target, time, traffic }
    }

    /// A switch has a fixed cost, and on a device without DRAM the maps that are handed over go by the host.
    fn switch_time(&self, traffic: Bytes) -> Seconds {
        let handing_over = traffic.0 * self.profile.traffic_crossings / self.profile.load_bytes_per_second;
        Seconds(self.profile.switch.0 / 1000.0 + handing_over)
    }

    /// With several contexts, all weights are loaded anew for every frame.
    fn overhead(&self, contexts: &[EstimatedContext]) -> Seconds {
        if contexts.len() == 1 {
            return Seconds(0.0);
        }

        let switches: Seconds = contexts.iter().map(|context| self.switch_time(context.traffic)).sum();
        switches + Seconds(self.sized.weights().0 / self.profile.load_bytes_per_second)
    }
}
