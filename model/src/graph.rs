//! A model's graph without its weights: validated, and in execution order.

use crate::error::{Result, bail};
use crate::units::{NodeId, Size, TensorId};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

pub const MAX_NODES: usize = 500_000;
pub const MAX_RANK: usize = 16;
/// No tensor may have more values than this, which keeps all byte counts far from overflow.
pub const MAX_ELEMENTS: i64 = 1 << 50;
/// An attribute that states a node's output shape, for graphs that come from a compiler's own description.
pub const STATED_SHAPE: &str = "chipfit.shape";

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Ints(Vec<i64>),
    Floats(Vec<f32>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub dims: Vec<i64>,
    /// ONNX's `TensorProto.DataType`.
    pub element: i32,
    /// Kept only for tensors small enough to describe a shape.
    pub values: Option<Values>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Floats(Vec<f32>),
    Text(String),
    Tensor(Constant),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: String,
    pub op: String,
    pub domain: String,
    /// `None` is an optional input or output that was left out.
    pub inputs: Vec<Option<TensorId>>,
    pub outputs: Vec<Option<TensorId>>,
    pub attributes: Vec<(String, Attribute)>,
}

impl Node {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        if let Attribute::Int(value) = self.attribute(name)? { Some(*value) } else { None }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|value| value != 0)
    }

    pub fn ints(&self, name: &str) -> Option<&[i64]> {
        if let Attribute::Ints(values) = self.attribute(name)? { Some(values) } else { None }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        if let Attribute::Text(text) = self.attribute(name)? { Some(text) } else { None }
    }

    pub fn input(&self, index: usize) -> Option<TensorId> {
        *self.inputs.get(index)?
    }

    pub fn reads(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.inputs.iter().flatten().copied()
    }

    pub fn writes(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.outputs.iter().flatten().copied()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tensor {
    pub name: String,
    pub constant: Option<Constant>,
    pub producer: Option<NodeId>,
    pub consumers: Vec<NodeId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub tensor: TensorId,
    pub element: i32,
    /// `None` inside is a dynamic dimension; `None` outside, no declared shape at all.
    pub dims: Option<Vec<Option<i64>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub tensors: Vec<Tensor>,
    pub nodes: Vec<Node>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<TensorId>,
    pub opset: i64,
    /// The size in the exporter's metadata, which is all that a dynamic export says about its size.
    pub size_hint: Option<Size>,
}

impl Graph {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    pub fn tensor(&self, id: TensorId) -> &Tensor {
        &self.tensors[id.0]
    }

    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    /// The node with this name, or the one that writes a tensor of this name: compilers use both.
    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        let by_name = self.nodes.iter().position(|node| node.name == name).map(NodeId);
        by_name.or_else(|| self.tensors.iter().find(|tensor| tensor.name == name)?.producer)
    }
}

/// A graph under construction, in which tensors are found by name and nodes come in any order.
#[derive(Default)]
pub struct Draft {
    pub graph: Graph,
    ids: HashMap<String, TensorId>,
}

impl Draft {
    pub fn tensor(&mut self, name: &str) -> TensorId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = TensorId(self.graph.tensors.len());
        self.graph.tensors.push(Tensor { name: name.to_owned(), ..Tensor::default() });
        self.ids.insert(name.to_owned(), id);
        id
    }

    pub fn constant(&mut self, name: &str, constant: Constant) -> TensorId {
        let id = self.tensor(name);
        self.graph.tensors[id.0].constant = Some(constant);
        id
    }

    pub fn finish(self) -> Result<Graph> {
        let mut graph = self.graph;
        if graph.nodes.is_empty() {
            bail!("the model's graph is empty: it has no nodes. Export it again.");
        }
        check_dimensions(&graph)?;
        connect(&mut graph)?;
        let in_order = |(index, node): (usize, &Node)| {
            node.reads().all(|tensor| graph.tensor(tensor).producer.is_none_or(|producer| producer.0 < index))
        };
        if !graph.nodes.iter().enumerate().all(in_order) {
            graph.nodes = execution_order(&graph)?.into_iter().map(|id| graph.node(id).clone()).collect();
            connect(&mut graph)?;
        }
        Ok(graph)
    }
}

pub fn element_count(dims: impl IntoIterator<Item = i64>) -> i64 {
    dims.into_iter().fold(1, i64::saturating_mul)
}

fn check_dimensions(graph: &Graph) -> Result<()> {
    let constants = graph.tensors.iter().filter_map(|tensor| Some((tensor, tensor.constant.as_ref()?.dims.clone())));
    let inputs = graph.inputs.iter().filter_map(|input| {
        Some((graph.tensor(input.tensor), input.dims.as_ref()?.iter().map(|dim| dim.unwrap_or(1)).collect()))
    });
    for (tensor, dims) in constants.chain(inputs) {
        if dims.len() > MAX_RANK || dims.iter().any(|&dim| dim < 0) || element_count(dims) > MAX_ELEMENTS {
            bail!(
                "tensor '{}' has impossible dimensions (negative, overflowing, or more than {MAX_RANK}). \
                 The file is damaged: export the model again.",
                tensor.name
            );
        }
    }
    Ok(())
}

fn connect(graph: &mut Graph) -> Result<()> {
    let mut given: Vec<bool> = graph.tensors.iter().map(|tensor| tensor.constant.is_some()).collect();
    graph.inputs.iter().for_each(|input| given[input.tensor.0] = true);
    for tensor in &mut graph.tensors {
        tensor.producer = None;
        tensor.consumers.clear();
    }
    for (index, node) in graph.nodes.iter().enumerate() {
        for id in node.writes() {
            let tensor = &mut graph.tensors[id.0];
            if given[id.0] || tensor.producer.replace(NodeId(index)).is_some() {
                bail!("tensor '{}' is written twice, again by '{}'. Export the model again.", tensor.name, node.name);
            }
        }
        for id in node.reads() {
            let consumers = &mut graph.tensors[id.0].consumers;
            if consumers.last() != Some(&NodeId(index)) {
                consumers.push(NodeId(index));
            }
        }
    }
    match graph.tensors.iter().zip(given).find(|(tensor, given)| !given && tensor.producer.is_none()) {
        Some((tensor, _)) => {
            bail!("tensor '{}' is dangling: it is used, but no node produces it. Export the model again.", tensor.name)
        }
        None => Ok(()),
    }
}

/// Keeps the file's order wherever dependencies allow.
fn execution_order(graph: &Graph) -> Result<Vec<NodeId>> {
    let mut waiting = vec![0usize; graph.nodes.len()];
    for tensor in graph.tensors.iter().filter(|tensor| tensor.producer.is_some()) {
        tensor.consumers.iter().for_each(|consumer| waiting[consumer.0] += 1);
    }
    let mut ready: BinaryHeap<_> = graph.node_ids().filter(|id| waiting[id.0] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(waiting.len());
    while let Some(Reverse(id)) = ready.pop() {
        order.push(id);
        for &consumer in graph.node(id).writes().flat_map(|tensor| &graph.tensor(tensor).consumers) {
            waiting[consumer.0] -= 1;
            if waiting[consumer.0] == 0 {
                ready.push(Reverse(consumer));
            }
        }
    }
    match waiting.iter().position(|&count| count > 0) {
        Some(stuck) => {
            bail!("the graph has a cycle at or before node '{}'. Export the model again.", graph.nodes[stuck].name)
        }
        None => Ok(order),
    }
}
