//! The layers that an NPU sees: nodes fused, the decoding tail cut off, and each layer's bytes and work.

mod attention;
mod cut;
mod forms;
mod fuse;
mod measure;

pub use attention::Attention;
pub use cut::Cut;
pub use measure::{EdgeSize, Growth, Map, Measured, Precision};

use crate::error::Result;
use crate::shape::{Dim, Model};
use crate::units::{LayerId, NodeId, TensorId};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Input,
    Conv,
    Depthwise,
    Deconv,
    Dense,
    /// A product of two feature maps.
    MatMul,
    Softmax,
    MaxPool,
    AvgPool,
    Reduce,
    Norm,
    Add,
    Multiply,
    Activation,
    Concat,
    Split,
    Resize,
    Reshape,
    Other,
}

impl Kind {
    pub fn multiplies(self) -> bool {
        matches!(self, Kind::Conv | Kind::Depthwise | Kind::Deconv | Kind::Dense | Kind::MatMul)
    }
}

/// A tensor on its way from one layer into another.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: LayerId,
    pub to: LayerId,
    pub tensor: TensorId,
}

#[derive(Clone, Debug)]
pub struct Layer {
    /// The name of the node that does the layer's main work.
    pub name: String,
    /// The fused operators, as in "Conv + Sigmoid + Mul".
    pub operators: String,
    pub kind: Kind,
    pub nodes: Vec<NodeId>,
    /// Its inputs, within [`Network::edges`].
    pub edges: Range<usize>,
    pub outputs: Vec<TensorId>,
    pub consumers: Vec<LayerId>,
    /// Input rows that one output row needs, dilation included.
    pub window_rows: f64,
    /// Values under the kernel, for one channel.
    pub taps: f64,
    /// A fused activation that is no ReLU or clip: sigmoid, swish, GELU.
    pub has_smooth_activation: bool,
    pub attention: Option<usize>,
    /// No output row is ready before the last input row has arrived.
    needs_whole_frame: bool,
    module_length: usize,
    weights: Vec<TensorId>,
    /// Dimensions whose product is the number of multiply-accumulates; empty for none, `None` for unknown.
    macs: Option<Vec<Dim>>,
}

impl Layer {
    /// The start of the name's path, by which the table folds.
    pub fn module(&self) -> &str {
        &self.name[..self.module_length]
    }
}

/// A module is the first part of the path that not all layers share, since many exports sit inside one wrapper.
fn find_modules(layers: &mut [Layer]) {
    let paths = layers.iter().filter_map(|layer| layer.name.get(..=layer.name.rfind('/').filter(|&end| end > 0)?));
    let shared = paths.reduce(|shared, path| {
        let mut starts = shared.rmatch_indices('/').map(|(end, _)| &shared[..=end]);
        starts.find(|start| path.starts_with(start)).unwrap_or("")
    });
    let shared = shared.unwrap_or("").to_owned();
    for layer in layers {
        let start = if layer.name.starts_with(&shared) { shared.len() } else { 0 };
        layer.module_length = layer.name[start..].find('/').map_or(0, |end| start + end);
    }
}

#[derive(Debug)]
pub struct Network {
    pub model: Arc<Model>,
    pub layers: Vec<Layer>,
    pub edges: Vec<Edge>,
    pub attention: Vec<Attention>,
    /// The cut that was applied, with automatic end nodes filled in.
    pub cut: Cut,
    /// Nodes that work on data but were left to the host.
    pub host_nodes: usize,
    layer_of: Vec<Option<LayerId>>,
    forms: forms::Forms,
}

impl Network {
    pub fn new(model: Arc<Model>, cut: &Cut) -> Result<Network> {
        let (kept, cut) = cut.apply(&model)?;
        let fuse::Fused { mut layers, edges, layer_of } = fuse::fuse(&model, &kept);
        find_modules(&mut layers);
        let attention = attention::find(&model, &mut layers, &edges);
        let host_nodes = model.graph.node_ids().filter(|&id| !kept[id.0] && model.works_on_data(id)).count();
        let forms = forms::Forms::of(&model, &layers);
        Ok(Network { model, layers, edges, attention, cut, host_nodes, layer_of, forms })
    }

    pub fn layer(&self, id: LayerId) -> &Layer {
        &self.layers[id.0]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LayerId> + use<> {
        (0..self.layers.len()).map(LayerId)
    }

    pub fn inputs(&self, id: LayerId) -> &[Edge] {
        &self.edges[self.layer(id).edges.clone()]
    }

    pub fn layer_of(&self, node: NodeId) -> Option<LayerId> {
        self.layer_of[node.0]
    }

    /// The layer that holds the node or tensor of this name.
    pub fn find(&self, name: &str) -> Option<LayerId> {
        let by_node = self.model.graph.find_node(name).and_then(|node| self.layer_of(node));
        by_node.or_else(|| self.ids().find(|&id| self.layer(id).name == name))
    }

    pub fn node_names(&self, id: LayerId) -> impl Iterator<Item = &str> {
        self.layer(id).nodes.iter().map(|&node| self.model.graph.node(node).name.as_str())
    }

    /// The last layer that reads this one's output. Outputs of the model leave at once.
    pub fn last_use(&self, id: LayerId) -> LayerId {
        self.layer(id).consumers.last().copied().unwrap_or(id)
    }

    /// How a layer is named in a sentence: by its block if it is part of attention.
    pub fn describe(&self, id: LayerId) -> String {
        let layer = self.layer(id);
        match (layer.attention, layer.module()) {
            (Some(_), "") => format!("Attention at {}", layer.name),
            (Some(_), module) => format!("Attention in {module}"),
            (None, _) => layer.name.clone(),
        }
    }
}
