//! A network at one input size: each layer's map, weights and work, and the rows that wait on each edge.

use super::forms::Amounts;
use super::{Kind, Network};
use crate::error::Result;
use crate::shape::{Dim, Shapes};
use crate::units::{LayerId, Size, TensorId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A feature map as a streaming device sees it. Counts are floats because estimates multiply them freely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Map {
    pub rows: f64,
    pub width: f64,
    pub channels: f64,
    pub value_bytes: f64,
}

impl Map {
    pub fn values(self) -> f64 {
        self.rows * self.width * self.channels
    }

    pub fn bytes(self) -> f64 {
        self.values() * self.value_bytes
    }
}

/// `None` is unknown.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayerSize {
    /// All outputs together.
    pub output: Option<Map>,
    pub weight_bytes: Option<f64>,
    pub macs: Option<f64>,
    /// How many frames behind the input the layer's first row is ready.
    delay: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct EdgeSize {
    pub map: Map,
    /// Rows under the consumer's window.
    pub window_rows: f64,
    /// Those, and the rows that wait while a longer branch catches up.
    pub rows: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Precision {
    /// Bits a value, for every layer.
    pub bits: u8,
    /// Layers that run at 16 bits or more whatever `bits` is.
    pub wide_layers: BTreeSet<String>,
}

impl Default for Precision {
    fn default() -> Self {
        Self { bits: 8, wide_layers: BTreeSet::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Growth {
    Fixed,
    Width,
    Height,
    Pixels,
    PixelsSquared,
}

impl Growth {
    /// From the factor by which something grows at twice the width and three times the height.
    pub fn from_factor(factor: f64) -> Growth {
        [(1.3, Growth::Fixed), (2.5, Growth::Width), (4.0, Growth::Height), (15.0, Growth::Pixels)]
            .into_iter()
            .find(|(below, _)| factor < *below)
            .map_or(Growth::PixelsSquared, |(_, growth)| growth)
    }

    pub fn words(self) -> &'static str {
        match self {
            Growth::Fixed => "fixed",
            Growth::Width => "with width",
            Growth::Height => "with height",
            Growth::Pixels => "with pixels",
            Growth::PixelsSquared => "with pixels squared",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Measured {
    pub network: Arc<Network>,
    pub size: Option<Size>,
    pub shapes: Shapes,
    pub layers: Vec<LayerSize>,
    /// Parallel to [`Network::edges`]; `None` where the shape is unknown.
    pub edges: Vec<Option<EdgeSize>>,
    pub precision: Precision,
    amounts: Amounts,
    value_bytes: Vec<f64>,
}

impl Measured {
    pub fn new(network: &Arc<Network>, size: Option<Size>, precision: &Precision) -> Result<Measured> {
        if ![8, 16, 32].contains(&precision.bits) {
            crate::error::bail!("a precision of {} bits is not one of 8, 16 and 32.", precision.bits);
        }
        let bits = |name| if precision.wide_layers.contains(name) { precision.bits.max(16) } else { precision.bits };
        let mut measured = Measured {
            network: network.clone(),
            size: size.filter(|_| network.model.size().is_some()).or(network.model.size()),
            shapes: network.model.shapes(size)?,
            layers: Vec::with_capacity(network.layers.len()),
            edges: Vec::with_capacity(network.edges.len()),
            precision: precision.clone(),
            amounts: Amounts::default(),
            value_bytes: network.layers.iter().map(|layer| f64::from(bits(&layer.name)) / 8.0).collect(),
        };
        measured.fill();
        Ok(measured)
    }

    /// Moves to another size without allocating. If the graph cannot take it, returns false, and the figures
    /// mean nothing until the next success.
    pub fn resize(&mut self, size: Size) -> bool {
        self.size = Some(size);
        let is_legal = self.network.model.reshape(self.size, &mut self.shapes);
        if is_legal {
            self.fill();
        }
        is_legal
    }

    fn fill(&mut self) {
        self.layers.clear();
        self.edges.clear();
        let network = self.network.clone();
        network.forms.evaluate(&network.model, &self.shapes, &mut self.amounts);
        for (index, layer) in network.layers.iter().enumerate() {
            let inputs = &network.edges[layer.edges.clone()];
            let start = inputs.iter().map(|edge| self.layers[edge.from.0].delay).fold(0.0, f64::max);
            let mut own_delay = if layer.needs_whole_frame { 1.0 } else { 0.0 };
            for edge in inputs {
                let size = self.map(edge.tensor, edge.from).map(|map| {
                    let holds_all =
                        layer.needs_whole_frame && matches!(layer.kind, Kind::MatMul | Kind::Norm | Kind::Other);
                    let window_rows = if holds_all { map.rows } else { layer.window_rows.min(map.rows) };
                    let lag = ((start - self.layers[edge.from.0].delay) * map.rows - 1e-6).ceil().max(0.0);
                    own_delay = f64::max(own_delay, (layer.window_rows - 1.0) / 2.0 / map.rows.max(1.0));
                    EdgeSize { map, window_rows, rows: (window_rows + lag).min(map.rows) }
                });
                self.edges.push(size);
            }
            let (amount, value_bytes) = (network.forms.amount(LayerId(index), &self.amounts), self.value_bytes[index]);
            self.layers.push(LayerSize {
                output: amount.output.map(|map| Map { value_bytes, ..map }),
                weight_bytes: amount.weights.map(|count| count * value_bytes),
                macs: amount.macs,
                delay: start + own_delay,
            });
        }
    }

    pub fn length(&self, dim: Dim) -> f64 {
        self.shapes.of(dim) as f64
    }

    pub fn map(&self, tensor: TensorId, producer: LayerId) -> Option<Map> {
        Some(Map { value_bytes: self.value_bytes[producer.0], ..self.network.forms.map(tensor, &self.amounts)? })
    }

    pub fn layer(&self, id: LayerId) -> &LayerSize {
        &self.layers[id.0]
    }

    /// The inputs whose shapes are known.
    pub fn inputs(&self, id: LayerId) -> impl Iterator<Item = &EdgeSize> {
        self.edges[self.network.layer(id).edges.clone()].iter().flatten()
    }

    /// Whether some shape is unknown, so that totals are lower bounds.
    pub fn is_partial(&self) -> bool {
        self.layers.iter().any(|layer| layer.output.is_none() || layer.macs.is_none() || layer.weight_bytes.is_none())
    }

    pub fn weight_bytes(&self) -> f64 {
        self.layers.iter().filter_map(|layer| layer.weight_bytes).sum()
    }

    pub fn macs(&self) -> f64 {
        self.layers.iter().filter_map(|layer| layer.macs).sum()
    }

    /// The maps that enter the device.
    pub fn sources(&self) -> impl Iterator<Item = Map> {
        self.network
            .ids()
            .filter(|&id| self.network.layer(id).kind == Kind::Input)
            .filter_map(|id| self.layer(id).output)
    }

    /// The maps that leave it.
    pub fn results(&self) -> impl Iterator<Item = Map> {
        self.network
            .ids()
            .filter(|&id| self.network.layer(id).consumers.is_empty())
            .filter_map(|id| self.layer(id).output)
    }

    pub fn shape_text(&self, id: LayerId) -> String {
        let shapes =
            self.network.layer(id).outputs.iter().map(|&tensor| self.network.model.shape_text(tensor, &self.shapes));
        shapes.collect::<Vec<_>>().join(", ")
    }

    /// How the layer's whole output grows with the input size.
    pub fn growth(&self, id: LayerId) -> Option<Growth> {
        let plan = &self.network.model.plan;
        let shape = plan.shape(*self.network.layer(id).outputs.first()?)?;
        Some(Growth::from_factor(
            shape.iter().map(|&dim| plan.dims.probe(dim) as f64 / plan.dims.base(dim).max(1) as f64).product(),
        ))
    }
}
