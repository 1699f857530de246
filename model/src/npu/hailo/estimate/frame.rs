//! The time of one frame, in one context or in several.
//!
//! Every layer is given what it needs to finish within a common time, the pace. The total, in chips' worth, is the
//! number of contexts. A quicker pace takes more contexts, and each costs a switch, so the best lies between. No step
//! depends on where a context happens to end, which is why a larger input is never faster.

use super::cost::{LayerWork, edge_cuts, row_bytes};
use crate::base::units::{Bytes, Quantity, Seconds};
use crate::layers::lifetimes::Lifetime;
use crate::layers::sized::{FeatureMap, SizedLayers};
use crate::npu::hailo::options::{HailoOptions, OptimisationLevel};
use crate::npu::hailo::profile::HailoProfile;
use crate::npu::host_link::HostLink;
use crate::npu::vendor::EstimateInput;
use std::ops::Range;

/// How full the compiler makes a lone context, unless it is told to use all of the chip.
const SINGLE_FILL: f64 = 0.75;

/// How full it makes each of several.
pub const SEVERAL_FILL: f64 = 0.6;

/// Level 0 takes the first partition that works. In the one public comparison, level 1 found one this much faster.
const QUICKEST_SLOWDOWN: f64 = 1.5;

/// Paces are whole powers of this many seconds, so that every size is tried at the same ones.
const PACE_STEP: f64 = 1.01;

/// For several contexts the best pace is a shallow minimum, so only every so many are tried.
const COARSE_STEPS: i32 = 20;

/// The step of a pace of about a microsecond.
const QUICKEST_STEP: i32 = -1400;

/// An amount of each of the chip's resources.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub lcus: f64,
    pub subclusters: f64,
    pub cuts: f64,
}

impl Load {
    pub fn plus(self, other: Load) -> Load {
        Load {
            lcus: self.lcus + other.lcus,
            subclusters: self.subclusters + other.subclusters,
            cuts: self.cuts + other.cuts,
        }
    }

    /// Control, compute and memory, each in chips' worth.
    pub fn shares(self, profile: &HailoProfile) -> [f64; 3] {
        [self.lcus / profile.lcus, self.subclusters / profile.subclusters, self.cuts / profile.cuts]
    }
}

/// Where the time of a frame goes.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// An estimate may have a fraction of one.
    pub contexts: f64,
    /// The time within which each layer finishes.
    pub pace: Seconds,
    pub compute: Seconds,
    /// One frame's share of the switches.
    pub switching: Seconds,
    /// What passes between contexts.
    pub traffic: Bytes,
}

/// What surrounds the device, and may keep it waiting.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    /// The least time in which the device takes a frame in and gives its results out.
    pub least_time: Seconds,
    link: Option<HostLink>,
    sent: Bytes,
    received: Bytes,
    crossings: f64,
}

impl Surroundings {
    pub fn of(sized: &SizedLayers, profile: &HailoProfile, options: &HailoOptions) -> Surroundings {
        let sent = sized.sources().map(FeatureMap::bytes).sum::<Bytes>() * options.input_share();
        let received: Bytes = sized.results().map(FeatureMap::bytes).sum();
        let rows = sized.sources().chain(sized.results()).map(|map| map.rows).fold(0.0, f64::max);

        let moving = Seconds((sent + received).0 / profile.stream_bytes_per_second);
        let least_time = moving.max(profile.least_row_time * rows).max(profile.least_frame_time);
        Surroundings { least_time, link: options.link, sent, received, crossings: profile.traffic_crossings }
    }

    /// The link's time for a frame, if it is counted. One context streams both ways at once; several take turns.
    pub fn link_time(&self, frame: &Frame) -> Option<Seconds> {
        let bytes = if frame.is_single() {
            self.sent.max(self.received)
        } else {
            self.sent + self.received + frame.traffic * self.crossings
        };

        Some(self.link?.time(bytes))
    }

    /// The time of the frame with its link, before the ceiling of `least_time`.
    pub fn working_time(&self, frame: &Frame) -> Seconds {
        let link = self.link_time(frame).unwrap_or_default();
        if frame.is_single() { frame.compute.max(link) } else { frame.compute + frame.switching + link }
    }

    pub fn frame_time(&self, frame: &Frame) -> Seconds {
        self.working_time(frame).max(self.least_time)
    }
}

impl Frame {
    pub fn is_single(&self) -> bool {
        self.contexts <= 1.0
    }
}

/// A model's work on one device, ready to be given a pace.
pub struct Planner<'a> {
    pub sized: &'a SizedLayers,
    pub profile: &'a HailoProfile,
    pub options: &'a HailoOptions,
    pub surroundings: Surroundings,
    /// For each layer.
    pub works: Vec<LayerWork>,
    /// For each layer, the cuts of the rows that wait for it.
    buffer_cuts: Vec<f64>,
    /// The step of the first pace that gives every layer the least that it can have.
    slowest_step: i32,
    /// No context is quicker than its largest map flows.
    edge_time: Seconds,
    /// What is under way at the average point of the model, and so crosses a boundary there.
    crossing: Bytes,
    stalls: f64,
    weights: Bytes,
}

fn pace_at(step: i32) -> Seconds {
    Seconds(PACE_STEP.powi(step))
}

impl<'a> Planner<'a> {
    /// `None` without a model and a device, or if a shape is unknown.
    pub fn new(input: &EstimateInput<'a>) -> Option<Self> {
        if !input.is_device_known {
            return None;
        }
        let sized = input.sized?;
        let network = &*sized.network;
        let profile = HailoProfile::of(input.device);
        let options = input.options.get();

        let mut works: Vec<LayerWork> =
            network.ids().map(|id| LayerWork::of(sized, id, profile)).collect::<Option<_>>()?;

        // The compiler cannot hand out subclusters as evenly as this does.
        for work in &mut works {
            work.time = work.time / profile.array_use;
        }

        let slowest = works.iter().map(|work| work.time).reduce(Quantity::max).filter(|time| time.0 > 0.0)?;

        let maps = sized.layers.iter().filter_map(|layer| layer.output);
        let largest_map = maps.map(|map| row_bytes(map) * map.rows).fold(Bytes(0.0), Quantity::max);
        let held =
            |life: &Lifetime| Some(sized.map(life.tensor, life.producer)?.bytes() * (life.span().len() - 1) as f64);

        Some(Planner {
            sized,
            profile,
            options,
            surroundings: Surroundings::of(sized, profile, options),
            buffer_cuts: network.ids().map(|id| sized.inputs(id).map(|edge| edge_cuts(edge, profile)).sum()).collect(),
            slowest_step: slowest.0.log(PACE_STEP).ceil() as i32,
            edge_time: Seconds(largest_map.0 / profile.edge_bytes_per_second),
            crossing: network.lifetimes.iter().filter_map(held).sum::<Bytes>() / works.len() as f64,
            stalls: network.layers.iter().filter(|layer| layer.stalls).count() as f64,
            weights: sized.weights(),
            works,
        })
    }

    /// What these layers take of the chip at a pace.
    pub fn load(&self, layers: Range<usize>, pace: Seconds) -> Load {
        let mut all = Load::default();
        for (work, buffers) in self.works[layers.clone()].iter().zip(&self.buffer_cuts[layers]) {
            if work.nodes > 0.0 {
                let demand = work.demand(pace);
                all = all.plus(Load {
                    lcus: demand.lcus,
                    subclusters: demand.subclusters,
                    cuts: demand.weight_cuts + buffers + demand.pieces - 1.0,
                });
            }
        }

        all
    }

    /// The chips' worth that the whole model takes at a pace.
    fn chips(&self, step: i32) -> f64 {
        self.load(0..self.works.len(), pace_at(step)).shares(self.profile).into_iter().fold(0.0, f64::max)
    }

    fn fill(&self, by_default: f64) -> f64 {
        if self.options.fills_chip() { 1.0 } else { self.options.fill.unwrap_or(by_default) }
    }

    /// How full a lone context would be at the least. Above 1 the model takes several.
    pub fn least_fullness(&self) -> f64 {
        self.chips(self.slowest_step) / self.fill(SINGLE_FILL)
    }

    /// The quickest frame in one context, if the compiler may fill `stretch` times what it does.
    pub fn single(&self, stretch: f64) -> Option<Frame> {
        let fits = |step| self.chips(step) <= self.fill(SINGLE_FILL) * stretch;
        if !fits(self.slowest_step) {
            return None;
        }

        let mut too_quick = QUICKEST_STEP;
        let mut step = self.slowest_step;
        while step - too_quick > 1 {
            let middle = too_quick.midpoint(step);
            if fits(middle) {
                step = middle;
            } else {
                too_quick = middle;
            }
        }

        let pace = pace_at(step);
        Some(Frame { contexts: 1.0, pace, compute: pace.max(self.edge_time), ..Frame::default() })
    }

    fn several_at(&self, step: i32) -> Frame {
        let profile = self.profile;
        let pace = pace_at(step);
        let contexts = (self.chips(step) / self.fill(SEVERAL_FILL)).max(2.0) + self.stalls * profile.stall_contexts;
        let traffic = self.crossing * (contexts - 1.0);

        let mut compute =
            pace * (contexts - 1.0) + pace.max(self.edge_time) + Seconds(traffic.0 / profile.handover_bytes_per_second);
        if self.options.level == OptimisationLevel::Quickest {
            compute = compute * QUICKEST_SLOWDOWN;
        }

        // All weights are loaded anew, and each context's pipeline fills, once for every batch.
        let loading = Seconds(self.weights.0 / profile.load_bytes_per_second);
        let filling = pace * (contexts * profile.filling_frames + self.stalls * profile.stall_frames);
        let switching = (profile.switch.seconds() * contexts + loading + filling) / self.options.batch;
        Frame { contexts, pace, compute, switching, traffic }
    }

    /// The quickest frame in several contexts.
    pub fn several(&self) -> Frame {
        let time = |frame: &Frame| self.surroundings.working_time(frame);
        let first = (self.slowest_step.div_euclid(COARSE_STEPS) + 1) * COARSE_STEPS;

        let mut best = self.several_at(first);
        for step in (QUICKEST_STEP..first).rev().skip(COARSE_STEPS as usize - 1).step_by(COARSE_STEPS as usize) {
            let frame = self.several_at(step);

            // From here on, the switches alone take longer.
            if self.profile.switch.seconds() * frame.contexts / self.options.batch > time(&best) {
                break;
            }

            if time(&frame) < time(&best) {
                best = frame;
            }
        }

        best
    }

    /// The quicker of the two.
    pub fn best(&self) -> Frame {
        let several = self.several();
        let time = |frame: &Frame| self.surroundings.working_time(frame);
        self.single(1.0).filter(|single| time(single) <= time(&several)).unwrap_or(several)
    }
}
