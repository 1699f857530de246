//! The model laid along the chain of chips. No public output shows a placement, so all of this is an estimate.

pub mod needs;

use super::profile::MemryxProfile;
use crate::base::figure::Figure;
use crate::base::ids::{LayerId, StageId};
use crate::base::units::{Bytes, Fps, Macs, Percent, Quantity, Seconds};
use crate::layers::sized::{FeatureMap, SizedLayers};
use crate::npu::host_link::hold_to_link;
use crate::npu::mapping::{Gauge, HardwareUnit, LayerSpeed, MappedLayer, Mapping, Occupancy, Stage, slowest_of};
use crate::npu::resource::{ChipNeed, Resource, fewest_chips};
use crate::npu::speed::{Doubt, TimeKind};
use crate::npu::vendor::EstimateInput;
use needs::Needs;

/// Of the resources that every chip has.
const GAUGE_LABELS: [&str; 4] = ["M-cores", "A-cores", "Weights", "Maps"];
/// More missing chips than this are not drawn one by one.
const MAX_MISSING: usize = 4;

/// The times of a pipeline whose spare M-cores have gone to the slowest layers.
struct Pace {
    frame: Seconds,
    layers: Vec<Seconds>,
}

impl Pace {
    /// The least time at which all layers' cores still fit.
    fn of(sized: &SizedLayers, chips: u32, profile: &MemryxProfile) -> Option<Pace> {
        let on_one_core = |macs: Macs| Seconds(macs.0 / profile.core_macs_per_second);
        let alone: Vec<Seconds> =
            sized.layers.iter().map(|layer| layer.macs.map(on_one_core)).collect::<Option<_>>()?;
        let cores = profile.m_cores * f64::from(chips);

        let mut too_fast = Seconds(0.0);
        let mut frame = alone.iter().copied().reduce(Quantity::max).filter(|time| time.0 > 0.0)?;
        for _ in 0..20 {
            let middle = (too_fast + frame) / 2.0;
            if alone.iter().map(|&time| (time / middle).ceil()).sum::<f64>() <= cores {
                frame = middle;
            } else {
                too_fast = middle;
            }
        }

        Some(Pace { frame, layers: alone.iter().map(|&time| time / (time / frame).ceil().max(1.0)).collect() })
    }
}

/// The chips that are there, and those that are needed besides.
struct Chain<'a> {
    input: &'a EstimateInput<'a>,
    profile: &'a MemryxProfile,
    present: usize,
    drawn: usize,
}

/// How the model sits on the chips.
pub fn mapping(input: &EstimateInput, resources: &[Resource]) -> Mapping {
    let need = fewest_chips(resources, input.chips).unwrap_or_default();
    let present = input.chips as usize;
    let drawn = (need.chips as usize).clamp(present, present + MAX_MISSING);
    let chain = Chain { input, profile: MemryxProfile::of(input.device), present, drawn };

    // Chips that only a larger input would need do not count, or that input would read as faster.
    let at_any_size: Vec<Resource> = resources.iter().filter(|resource| !resource.kind.follows_size).cloned().collect();
    let timed_chips = fewest_chips(&at_any_size, input.chips).map_or(0, |need| need.chips).max(input.chips);
    let pace = input.sized.and_then(|sized| Pace::of(sized, timed_chips, chain.profile));
    let fps = chain.fps(pace.as_ref());
    let mut mapping = Mapping { held_label: Some("Input buffers"), fps, ..Mapping::default() };
    if let Some(sized) = input.sized {
        mapping.layers = chain.place_layers(sized, &resources[need.resource], pace.as_ref().zip(fps));
        mapping.schedule.stages = (0..drawn).map(|chip| stage(&mapping, sized, StageId(chip))).collect();
    } else {
        mapping.schedule.stages = vec![Stage { name: "All chips".into(), fps, ..Stage::default() }];
    }

    mapping.schedule.note = if timed_chips > input.chips {
        format!(
            "A pipeline: the slowest stage sets the pace. Speeds are for {timed_chips} chips, since {present} are too few."
        )
    } else {
        "A pipeline: all stages work at once, and the slowest sets the pace.".into()
    };

    let chips = (0..drawn).map(|chip| chain.chip(chip, resources, need, &mapping)).collect();
    mapping.occupancy = Occupancy::fixed(chips, "An estimate. No log shows the placement.");

    if let Some(fps) = fps {
        mapping.budget.add(TimeKind::Compute, fps.frame_time());
    }

    if fps.is_some_and(|fps| fps.is_estimate()) {
        mapping.doubts.push(Doubt::Unvalidated);
    }

    if let Some(sized) = input.sized {
        let on_link = |map: FeatureMap| needs::row_bytes(map) * map.rows;
        let sent: Bytes = sized.sources().map(on_link).sum();
        hold_to_link(&mut mapping, *input.options.get(), sent.max(sized.results().map(on_link).sum()));
    }

    mapping
}

fn stage(mapping: &Mapping, sized: &SizedLayers, chip: StageId) -> Stage {
    let speed = |id: LayerId| {
        Some(LayerSpeed { name: sized.network.layer(id).name.clone(), fps: mapping.layers[id.0].fps?, layer: Some(id) })
    };

    let speeds: Vec<LayerSpeed> = mapping.layers_in(chip).into_iter().filter_map(speed).collect();
    let slowest = slowest_of(&speeds);
    Stage {
        name: format!("Chip {}", chip.0),
        fps: slowest.map(|speed| speed.fps),
        bottleneck: slowest.map(|speed| speed.name.clone()),
        speeds,
        ..Stage::default()
    }
}

impl Chain<'_> {
    /// How many chips' worth of a resource the model needs.
    fn chips_worth(&self, resource: &Resource) -> Option<f64> {
        Some(resource.percent()?.0 / 100.0 * self.present as f64)
    }

    fn fps(&self, pace: Option<&Pace>) -> Option<Figure<Fps>> {
        let spread = self.profile.fps_spread;
        if let Some(anchor) = self.input.anchor
            && let Some(logged) = anchor.run.fps
        {
            if anchor.is_exact {
                return Some(Figure::logged(logged));
            }

            if let Some(then) = anchor.sized.and_then(|sized| Pace::of(sized, anchor.run.chips()?, self.profile)) {
                return Some(Figure::within_factor(logged * (then.frame / pace?.frame), spread.sqrt()));
            }
        }

        Some(Figure::within_factor(pace?.frame.fps(), spread))
    }

    /// A model that fits is spread evenly by its `tightest` resource; one that does not fills each chip in turn.
    fn place_layers(
        &self,
        sized: &SizedLayers,
        tightest: &Resource,
        speed: Option<(&Pace, Figure<Fps>)>,
    ) -> Vec<MappedLayer> {
        let needs: Vec<Needs> = sized.network.ids().map(|id| Needs::of_layer(sized, id, self.profile)).collect();
        let amount = |needs: &Needs| needs.amount(tightest.kind, self.profile);
        let chips = self.chips_worth(tightest).unwrap_or(0.0);
        let chips_per_amount = chips / needs.iter().map(amount).sum::<f64>().max(1e-9);
        let least_fill = if self.drawn > self.present { 1.0 } else { 1e-9 };
        let fill = (chips / self.drawn as f64).max(least_fill);

        let mut layers = Vec::with_capacity(needs.len());
        let mut filled = 0.0;
        for (id, needs) in sized.network.ids().zip(&needs) {
            let timed = speed.filter(|(pace, _)| pace.layers[id.0].0 > 0.0);
            let fps = timed.map(|(pace, whole)| whole.value * (pace.frame / pace.layers[id.0]));
            layers.push(MappedLayer {
                held: sized
                    .layer(id)
                    .output
                    .map(|_| Figure::estimated(needs.buffers, needs.buffers, needs.buffers * 2.0)),
                fps: fps.map(|fps| Figure::within_factor(fps, self.profile.fps_spread)),
                stage: Some(StageId(((filled / fill) as usize).min(self.drawn - 1))),
            });

            filled += amount(needs) * chips_per_amount;
        }

        layers
    }

    /// The share of the model that a chip holds: an even one if it fits, and otherwise each is filled until it spills.
    fn model_share(&self, chip: usize, tightest: Option<&Resource>) -> f64 {
        let chips = tightest.and_then(|resource| self.chips_worth(resource)).unwrap_or(0.0);
        if self.drawn == self.present {
            return 1.0 / self.present as f64;
        }

        let left = (chips - chip as f64).max(0.0);
        let held = if chip + 1 == self.drawn { left } else { left.min(1.0) };
        held / chips
    }

    fn chip(&self, chip: usize, resources: &[Resource], need: ChipNeed, mapping: &Mapping) -> HardwareUnit {
        let model_share = self.model_share(chip, resources.get(need.resource));
        let gauge = |(resource, label)| {
            let share = self.chips_worth(resource).map(|total| total * model_share);
            Gauge {
                percent: share.map(|share| Figure::within_factor(Percent(100.0 * share), 1.0)),
                ..Gauge::of(label, resource)
            }
        };

        HardwareUnit {
            label: if chip < self.present { format!("Chip {chip}") } else { "Extra".into() },
            gauges: resources.iter().zip(GAUGE_LABELS).map(gauge).collect(),
            is_missing: chip >= self.present,
            is_total: false,
            layers: self.input.sized.map(|_| mapping.layers_in(StageId(chip))),
        }
    }
}
