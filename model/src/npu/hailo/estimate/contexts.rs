//! A model's contexts with their figures, whether logged or estimated.

use super::cost::{LayerWork, node_memory};
use super::partition::{EstimatedContext, estimate_partition};
use crate::base::figure::Figure;
use crate::base::ids::{LayerId, StageId};
use crate::base::units::{Bytes, Fps, Millis, Percent, Seconds};
use crate::layers::sized::SizedLayers;
use crate::npu::hailo::profile::HailoProfile;
use crate::npu::mapping::{Gauge, HardwareUnit, LayerSpeed, MappedLayer, OccupancyRow, Stage, slowest_of};
use crate::npu::resource::Level;
use crate::npu::vendor::EstimateInput;
use std::collections::BTreeMap;

/// What an estimated partition and a logged one both become.
#[derive(Default)]
pub struct ContextPlan {
    pub stages: Vec<Stage>,
    /// The clusters of each stage; none where they are not known.
    pub clusters: Vec<Vec<HardwareUnit>>,
    pub layers: Vec<MappedLayer>,
    pub overhead: Option<Figure<Millis>>,
    pub traffic: Option<Figure<Bytes>>,
    pub fps: Option<Figure<Fps>>,
    pub is_logged: bool,
    pub needs_tuning: bool,
}

/// A cluster with its control, compute and memory in use.
pub fn cluster(label: String, percents: [Option<Figure<Percent>>; 3]) -> HardwareUnit {
    let [control, compute, memory] = percents;
    let gauge = |label, percent, meaning| Gauge { label, meaning, percent, level: Level::Unknown };
    let gauges = vec![
        gauge("Control", control, "Layer controllers (LCUs) in use. Each layer or piece of one takes one."),
        gauge(
            "Compute",
            compute,
            "Subclusters in use. They do the arithmetic, and a layer with more of them runs faster.",
        ),
        gauge("Memory", memory, "L3 memory cuts in use, for weights and buffered rows."),
    ];
    HardwareUnit { label, gauges, ..HardwareUnit::default() }
}

pub fn context_name(index: usize) -> String {
    format!("Context {index}")
}

impl ContextPlan {
    /// No contexts yet, and nothing known of any layer.
    pub fn empty(input: &EstimateInput) -> ContextPlan {
        let layer_count = input.sized.map_or(0, |sized| sized.layers.len());
        ContextPlan { layers: vec![MappedLayer::default(); layer_count], ..ContextPlan::default() }
    }

    /// Our own partition. `None` without a model and a device.
    pub fn estimated(input: &EstimateInput) -> Option<ContextPlan> {
        if !input.is_device_known {
            return None;
        }

        let sized = input.sized?;
        let profile = HailoProfile::of(input.device);
        let partition = estimate_partition(input, sized)?;

        let mut plan = ContextPlan { needs_tuning: partition.needs_tuning, ..ContextPlan::empty(input) };
        for context in &partition.contexts {
            plan.add_estimated(context, &partition.works, sized, profile);
        }

        let spread = profile.fps_spread;
        let busy: Seconds = partition.contexts.iter().map(|context| context.time).sum();
        if plan.stages.len() > 1 {
            plan.overhead = Some(Figure::within_factor(partition.overhead.millis(), spread));
        }

        plan.traffic =
            Some(Figure::within_factor(partition.contexts.iter().map(|context| context.traffic).sum(), spread));
        plan.fps = Some(Figure::within_factor((busy + partition.overhead).fps(), spread));
        Some(plan)
    }

    fn add_estimated(
        &mut self,
        context: &EstimatedContext,
        works: &[LayerWork],
        sized: &SizedLayers,
        profile: &HailoProfile,
    ) {
        let index = self.stages.len();
        let speed = |time: Seconds| Figure::within_factor(time.fps(), profile.fps_spread);
        let layers: Vec<LayerId> = context.layers.clone().map(LayerId).collect();

        let mut speeds = Vec::new();
        for &id in &layers {
            let time = works[id.0].time_within(context.target);
            self.layers[id.0].stage = Some(StageId(index));
            if time.0 > 0.0 {
                self.layers[id.0].fps = Some(speed(time));
                speeds.push(LayerSpeed {
                    name: sized.network.layer(id).name.clone(),
                    fps: speed(time),
                    layer: Some(id),
                });
            }
        }

        let pace_setter = slowest_of(&speeds).filter(|slowest| slowest.fps.value / context.time.fps() < 1.01);
        self.stages.push(Stage {
            name: context_name(index),
            fps: Some(speed(context.time)),
            bottleneck: Some(pace_setter.map_or("its input or output".into(), |slowest| slowest.name.clone())),
            speeds,
            traffic: (index > 0).then(|| Figure::within_factor(context.traffic, profile.fps_spread)),
            place: None,
        });

        let load = context.load;
        let shares = [load.lcus / profile.lcus, load.subclusters / profile.subclusters, load.cuts / profile.cuts];
        let total = cluster(
            "All clusters".into(),
            shares.map(|share| Some(Figure::within_factor(Percent(100.0 * share), 1.3))),
        );
        self.clusters.push(vec![HardwareUnit { is_total: true, layers: Some(layers), ..total }]);
    }

    /// Layers that the compiler folded away run with their neighbour, and what enters a context follows from that.
    pub fn complete(&mut self, sized: &SizedLayers, profile: &HailoProfile) {
        let mut entering = vec![BTreeMap::new(); self.stages.len()];
        for id in sized.network.ids() {
            let edges = sized.network.inputs(id);
            let stage = self.layers[id.0]
                .stage
                .or_else(|| edges.iter().filter_map(|edge| self.layers[edge.from.0].stage).max());
            for edge in edges.iter().filter(|edge| self.layers[edge.from.0].stage != stage) {
                if let Some(tensors) = stage.and_then(|stage| entering.get_mut(stage.0))
                    && let Some(map) = sized.map(edge.tensor, edge.from)
                {
                    tensors.insert(edge.tensor, map.bytes());
                }
            }

            let layer = &mut self.layers[id.0];
            layer.stage = stage;
            if layer.held.is_none() {
                layer.held = LayerWork::of(sized, id, profile)
                    .map(|work| node_memory(work.node_cuts(sized, id, profile), profile));
            }
        }

        for (stage, tensors) in self.stages.iter_mut().zip(entering) {
            if stage.traffic.is_none() && !tensors.is_empty() {
                stage.traffic = Some(Figure::within_factor(tensors.into_values().sum(), 1.1));
            }
        }
    }

    /// A row for each context whose clusters are known.
    pub fn into_rows(self) -> Vec<OccupancyRow> {
        let known = self.clusters.into_iter().enumerate().filter(|(_, units)| !units.is_empty());
        known
            .map(|(index, units)| OccupancyRow { stage: Some(StageId(index)), name: context_name(index), units })
            .collect()
    }
}
