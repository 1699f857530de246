//! Groups nodes into layers: a main operator with the padding before it and the activation after it.

use super::{Edge, Kind, Layer};
use crate::graph::Node;
use crate::shape::{Dim, Follows, Model, is_elementwise, weight_input};
use crate::units::{LayerId, NodeId, TensorId};

/// The longest activation in exports, a tanh GELU with quantisation around each step, stays below this.
const MAX_FUSED: usize = 32;

pub struct Fused {
    pub layers: Vec<Layer>,
    pub edges: Vec<Edge>,
    pub layer_of: Vec<Option<LayerId>>,
}

struct Fuser<'a> {
    model: &'a Model,
    /// Kept by the cut, and working on data.
    active: Vec<bool>,
    source_of: Vec<Option<LayerId>>,
    fused: Fused,
}

pub fn fuse(model: &Model, kept: &[bool]) -> Fused {
    let graph = &model.graph;
    let active = graph.node_ids().map(|id| kept[id.0] && model.works_on_data(id)).collect();
    let fused = Fused { layers: vec![], edges: vec![], layer_of: vec![None; graph.nodes.len()] };
    let mut fuser = Fuser { model, active, source_of: vec![None; graph.tensors.len()], fused };
    for id in graph.node_ids() {
        if fuser.active[id.0] && fuser.fused.layer_of[id.0].is_none() && !fuser.pads_next(id) {
            fuser.add_layer(id);
        }
    }
    fuser.fused
}

fn is_view(op: &str) -> bool {
    matches!(op, "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" | "Transpose")
}

fn is_bookkeeping(op: &str) -> bool {
    matches!(op, "QuantizeLinear" | "DequantizeLinear" | "Cast" | "Identity" | "Dropout")
}

impl Fuser<'_> {
    fn data_inputs(&self, id: NodeId) -> impl Iterator<Item = TensorId> {
        self.model.graph.node(id).reads().filter(|&tensor| self.model.plan.is_data(tensor))
    }

    fn readers(&self, tensor: TensorId) -> impl Iterator<Item = NodeId> {
        self.model.graph.tensor(tensor).consumers.iter().copied().filter(|id| self.active[id.0])
    }

    fn pads_next(&self, id: NodeId) -> bool {
        let node = self.model.graph.node(id);
        let mut readers = node.writes().flat_map(|tensor| self.readers(tensor));
        let slides =
            |next: NodeId| ["Conv", "Pool"].iter().any(|family| self.model.graph.node(next).op.ends_with(family));
        node.op == "Pad" && readers.next().is_some_and(slides) && readers.next().is_none()
    }

    /// The longest run of nodes after `start` that reads nothing from outside and lets one tensor out.
    fn followers(&self, start: TensorId, takes_views: bool) -> (Vec<NodeId>, TensorId) {
        let (mut nodes, mut inside, mut best) = (Vec::<NodeId>::new(), vec![start], (0, start));
        while nodes.len() < MAX_FUSED {
            let can_follow = |id: &NodeId| {
                let op = &self.model.graph.node(*id).op;
                let fits = if takes_views { is_view(op) || is_bookkeeping(op) } else { is_elementwise(op) };
                fits && !nodes.contains(id) && self.data_inputs(*id).all(|tensor| inside.contains(&tensor))
            };
            let Some(next) =
                inside.iter().flat_map(|&tensor| self.readers(tensor).take(MAX_FUSED)).filter(can_follow).min()
            else {
                break;
            };
            let Some(output) = self.model.graph.node(next).writes().next() else { break };
            nodes.push(next);
            let stays_inside = |&tensor: &TensorId| {
                !self.model.graph.outputs.contains(&tensor) && self.readers(tensor).all(|id| nodes.contains(&id))
            };
            if inside.iter().all(stays_inside) {
                best = (nodes.len(), output);
            }
            inside.push(output);
        }
        nodes.truncate(best.0);
        (nodes, best.1)
    }

    fn push(&mut self, layer: Layer) {
        let id = LayerId(self.fused.layers.len());
        layer.nodes.iter().for_each(|node| self.fused.layer_of[node.0] = Some(id));
        layer.outputs.iter().for_each(|tensor| self.source_of[tensor.0] = Some(id));
        self.fused.layers.push(layer);
    }

    fn add_input(&mut self, tensor: TensorId) {
        let at = self.fused.edges.len();
        self.push(Layer {
            name: self.model.graph.tensor(tensor).name.clone(),
            operators: "Input".into(),
            kind: Kind::Input,
            nodes: vec![],
            edges: at..at,
            outputs: vec![tensor],
            consumers: vec![],
            window_rows: 1.0,
            taps: 1.0,
            has_smooth_activation: false,
            attention: None,
            needs_whole_frame: false,
            module_length: 0,
            weights: vec![],
            macs: Some(vec![]),
        });
    }

    fn add_layer(&mut self, main: NodeId) {
        let (graph, plan) = (&self.model.graph, &self.model.plan);
        let node = graph.node(main);
        let kind = kind_of(self.model, node);
        let producers = self.data_inputs(main).filter_map(|tensor| graph.tensor(tensor).producer);
        let mut nodes: Vec<NodeId> =
            producers.filter(|&id| self.active[id.0] && self.pads_next(id)).chain([main]).collect();
        let is_inner = |tensor: &TensorId| graph.tensor(*tensor).producer.is_some_and(|id| nodes.contains(&id));
        let inputs: Vec<TensorId> =
            nodes.iter().flat_map(|&id| self.data_inputs(id)).filter(|tensor| !is_inner(tensor)).collect();
        let is_used = |(index, tensor): &(usize, TensorId)| {
            *index == 0 || kind == Kind::Split || self.readers(*tensor).next().is_some()
        };
        let mut outputs: Vec<TensorId> = node.writes().enumerate().filter(is_used).map(|(_, tensor)| tensor).collect();
        for output in &mut outputs {
            let (followers, last) = self.followers(*output, kind == Kind::Reshape);
            if kind != Kind::Split || followers.iter().all(|&id| is_bookkeeping(&graph.node(id).op)) {
                nodes.extend(followers);
                *output = last;
            }
        }
        for &tensor in &inputs {
            if self.source_of[tensor.0].is_none() {
                self.add_input(tensor);
            }
        }
        let (to, first_edge) = (LayerId(self.fused.layers.len()), self.fused.edges.len());
        for (tensor, from) in inputs.iter().filter_map(|&tensor| Some((tensor, self.source_of[tensor.0]?))) {
            self.fused.edges.push(Edge { from, to, tensor });
            let consumers = &mut self.fused.layers[from.0].consumers;
            if consumers.last() != Some(&to) {
                consumers.push(to);
            }
        }
        let members = || nodes.iter().map(|&id| graph.node(id));
        let mut operators: Vec<&str> =
            members().map(|node| node.op.as_str()).filter(|op| *op == node.op || !is_bookkeeping(op)).collect();
        operators.dedup();
        let learns = |member: &&Node| {
            !is_bookkeeping(&member.op)
                && (is_elementwise(&member.op) || (member.op == node.op && (kind.multiplies() || kind == Kind::Norm)))
        };
        let is_weight =
            |&tensor: &TensorId| !plan.is_data(tensor) && plan.shape(tensor).is_none_or(|shape| !shape.is_empty());
        let is_smooth = |op: &&str| {
            ["Sigmoid", "Swish", "Gelu", "Erf", "Tanh", "Mish", "Softplus"].iter().any(|name| op.contains(name))
        };
        let kernel = kernel(self.model, node, kind);
        let dilation = node.ints("dilations").and_then(|dilations| dilations.first()).map_or(1.0, |&rows| rows as f64);
        self.push(Layer {
            name: node.name.clone(),
            has_smooth_activation: operators.iter().any(is_smooth),
            operators: operators.join(" + "),
            kind,
            edges: first_edge..self.fused.edges.len(),
            consumers: vec![],
            window_rows: if kernel.len() >= 2 { (kernel[0] - 1.0) * dilation + 1.0 } else { 1.0 }.max(1.0),
            taps: kernel.iter().product(),
            attention: None,
            needs_whole_frame: needs_whole_frame(self.model, node, kind),
            module_length: 0,
            weights: members().filter(learns).flat_map(Node::reads).filter(is_weight).collect(),
            macs: macs(self.model, node, kind),
            nodes,
            outputs,
        });
    }
}

fn input_shape<'a>(model: &'a Model, node: &Node, input: usize) -> Option<&'a [Dim]> {
    model.plan.shape(node.input(input)?)
}

fn kind_of(model: &Model, node: &Node) -> Kind {
    let mut data = node.reads().filter(|&tensor| model.plan.is_data(tensor));
    let joins_maps = data.next().is_some_and(|first| data.any(|other| other != first));
    let per_group = input_shape(model, node, weight_input(&node.op)).and_then(|weights| weights.get(1));
    match node.op.trim_start_matches("QLinear") {
        "ConvTranspose" => Kind::Deconv,
        op if op.contains("Conv")
            && node.int("group").is_some_and(|groups| groups > 1)
            && per_group == Some(&Dim::ONE) =>
        {
            Kind::Depthwise
        }
        op if op.contains("Conv") => Kind::Conv,
        op if ["MatMul", "Gemm", "Einsum", "Attention"].iter().any(|family| op.contains(family)) => {
            if joins_maps {
                Kind::MatMul
            } else {
                Kind::Dense
            }
        }
        "Softmax" | "LogSoftmax" => Kind::Softmax,
        "MaxPool" | "GlobalMaxPool" => Kind::MaxPool,
        op if op.ends_with("Pool") => Kind::AvgPool,
        op if op.starts_with("Reduce") || op.starts_with("Arg") => Kind::Reduce,
        op if op.ends_with("Normalization") || op == "LRN" => Kind::Norm,
        "Add" | "Sub" | "Sum" if joins_maps => Kind::Add,
        _ if is_elementwise(&node.op) && joins_maps => Kind::Multiply,
        op if is_view(op) || is_bookkeeping(op) => Kind::Reshape,
        _ if is_elementwise(&node.op) => Kind::Activation,
        "Concat" => Kind::Concat,
        "Split" | "Slice" => Kind::Split,
        "Gather" if !joins_maps => Kind::Split,
        "Resize" | "Upsample" | "DepthToSpace" | "SpaceToDepth" | "Expand" | "Tile" | "Pad" => Kind::Resize,
        _ => Kind::Other,
    }
}

fn kernel(model: &Model, node: &Node, kind: Kind) -> Vec<f64> {
    let from_weights = input_shape(model, node, weight_input(&node.op))
        .filter(|_| matches!(kind, Kind::Conv | Kind::Depthwise | Kind::Deconv));
    match from_weights {
        Some(weights) => weights.iter().skip(2).map(|&dim| model.plan.dims.base(dim) as f64).collect(),
        None if pools_everything(model, node) => vec![],
        None => node.ints("kernel_shape").unwrap_or(&[]).iter().map(|&side| side as f64).collect(),
    }
}

/// Whether the node's input follows the height and its output no longer does.
fn pools_everything(model: &Model, node: &Node) -> bool {
    let has_rows = |shape: Option<&[Dim]>| {
        shape.is_some_and(|shape| {
            shape.iter().any(|&dim| matches!(model.plan.dims.follows(dim), Follows::Height | Follows::Both))
        })
    };
    has_rows(input_shape(model, node, 0)) && !has_rows(node.writes().next().and_then(|tensor| model.plan.shape(tensor)))
}

fn needs_whole_frame(model: &Model, node: &Node, kind: Kind) -> bool {
    kind == Kind::MatMul
        || matches!(node.op.as_str(), "InstanceNormalization" | "GroupNormalization" | "GridSample")
        || pools_everything(model, node)
}

fn macs(model: &Model, node: &Node, kind: Kind) -> Option<Vec<Dim>> {
    let output = model.plan.shape(node.writes().next()?)?;
    let (first, second) = (input_shape(model, node, 0), input_shape(model, node, weight_input(&node.op)));
    Some(match kind {
        Kind::Conv | Kind::Depthwise => [output, second?.get(1..)?].concat(),
        Kind::Deconv => [first?, second?.get(1..)?].concat(),
        _ if node.op == "Einsum" => {
            let equation = node.text("equation")?.replace(' ', "");
            let (operands, result) = equation.split_once("->")?;
            let letters = operands.split(',').next()?.chars().rev().zip(first?.iter().rev());
            output
                .iter()
                .chain(letters.filter(|(letter, _)| !result.contains(*letter)).map(|(_, dim)| dim))
                .copied()
                .collect()
        }
        _ if node.op == "Attention" => return None,
        Kind::Dense | Kind::MatMul => {
            [output, &[*if node.flag("transA") { first?.first() } else { first?.last() }?]].concat()
        }
        _ => vec![],
    })
}
