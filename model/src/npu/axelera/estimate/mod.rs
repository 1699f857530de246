//! Metis as a physical model: every core runs the whole network, one layer after another.

pub mod needs;
pub mod tile;

use super::limits::L1;
use super::options::MetisOptions;
use super::profile::MetisProfile;
use crate::base::figure::Figure;
use crate::base::ids::{LayerId, StageId};
use crate::base::numerals::counted;
use crate::base::units::{Fps, Seconds};
use crate::layers::LayerKind;
use crate::layers::sized::SizedLayers;
use crate::log::run::Timed;
use crate::npu::device::MAX_UNITS;
use crate::npu::mapping::{
    Gauge, HardwareUnit, LayerSpeed, MappedLayer, Mapping, Occupancy, Schedule, Stage, Timing, slowest_of,
};
use crate::npu::resource::Resource;
use crate::npu::vendor::{EstimateInput, round_up};
use tile::{output_bytes, smallest_tile};

const GAUGE_LABELS: [&str; 3] = ["L1", "L2 share", "DDR share"];
/// No log times single layers, so their figures are only a guide.
const LAYER_DOUBT: f64 = 3.0;

/// A layer's time on one core: products with channels padded to the lanes, maps moved, and a fixed cost to start.
fn layer_time(sized: &SizedLayers, id: LayerId, profile: &MetisProfile) -> Option<Seconds> {
    let output = sized.layer(id).output?;
    if matches!(sized.network.layer(id).kind, LayerKind::Input | LayerKind::Reshape) {
        return Some(Seconds(0.0));
    }

    let depth = sized.layer(id).macs?.0 / output.values().max(1.0);
    let padded_values = output.rows * output.width * round_up(output.channels, profile.lanes);
    let products = padded_values * round_up(depth, profile.lanes) * output.value_bytes.powi(2);
    let computing = products / (profile.core_macs_per_second * profile.array_use);
    let moving = output_bytes(sized, id, profile.lanes)?.0 / profile.map_bytes_per_second;
    Some(Seconds(computing + moving) + profile.layer_start)
}

fn frame_time(sized: &SizedLayers, profile: &MetisProfile) -> Option<Seconds> {
    let time: Option<Seconds> = sized.network.ids().map(|id| layer_time(sized, id, profile)).sum();
    time.filter(|time| time.0 > 0.0)
}

fn whole_speed(input: &EstimateInput, profile: &MetisProfile, cores: f64) -> Option<Figure<Fps>> {
    let now = input.sized.and_then(|sized| frame_time(sized, profile));
    if let Some(anchor) = input.anchor
        && let Some(measured) = anchor.run.measured(Timed::Device)
    {
        if anchor.is_exact {
            return Some(Figure::logged(measured));
        }

        if let Some(then) = anchor.sized.and_then(|sized| frame_time(sized, profile)) {
            return Some(Figure::within_factor(measured * (then / now?), profile.fps_spread.sqrt()));
        }
    }

    Some(Figure::within_factor(Fps(cores / now?.0), profile.fps_spread))
}

/// How the model sits on the cores.
pub fn mapping(input: &EstimateInput, resources: &[Resource]) -> Mapping {
    let profile = MetisProfile::of(input.device);
    let cores = input.options.get::<MetisOptions>().cores(profile);
    let fps = whole_speed(input, profile, cores);

    let mut layers = Vec::new();
    let mut speeds = Vec::new();
    if let Some(sized) = input.sized {
        for id in sized.network.ids() {
            let time = layer_time(sized, id, profile).filter(|time| time.0 > 0.0);
            let fps = time.map(|time| Figure::within_factor(time.fps() * cores, LAYER_DOUBT));
            layers.push(MappedLayer { held: smallest_tile(sized, id, profile.lanes), fps, stage: Some(StageId(1)) });
            if let Some(fps) = fps {
                speeds.push(LayerSpeed { name: sized.network.layer(id).name.clone(), fps, layer: Some(id) });
            }
        }
    }

    let host_fps = input.anchor.filter(|anchor| anchor.is_exact).and_then(|anchor| anchor.run.measured(Timed::Host));
    let host = |name: &str| Stage { name: name.into(), fps: host_fps.map(Figure::logged), ..Stage::default() };
    let bottleneck = slowest_of(&speeds).map(|speed| speed.name.clone());
    let on_cores = Stage { name: counted(cores as usize, "core"), fps, bottleneck, speeds, ..Stage::default() };
    let schedule = Schedule {
        timing: Timing::Pipelined,
        stages: vec![host("Host, before"), on_cores, host("Host, after")],
        overhead: None,
        note: "No partitions: each core runs the whole model. Only a run can time the host.".into(),
    };

    Mapping {
        untuned: None,
        layers,
        held_label: Some("Smallest tile"),
        held_limit: Some(L1.id.clone()),
        fps,
        schedule,
        occupancy: occupancy(input, resources, cores as usize),
    }
}

fn occupancy(input: &EstimateInput, resources: &[Resource], cores: usize) -> Occupancy {
    let core = |index| HardwareUnit {
        label: format!("Core {index}"),
        gauges: GAUGE_LABELS.into_iter().zip(resources).map(|(label, resource)| Gauge::of(label, resource)).collect(),
        layers: input.sized.map(|sized| sized.network.ids().collect()),
        ..HardwareUnit::default()
    };
    Occupancy::fixed((0..cores.clamp(1, MAX_UNITS)).map(core).collect(), "Every core holds the whole model.")
}
