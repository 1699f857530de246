//! Which nodes run on the device. Compilers leave a detector's decoding to the host.

use crate::error::{Result, bail, error};
use crate::shape::{Model, feeds_learned};
use crate::units::NodeId;
use serde::{Deserialize, Serialize};

/// Start and end nodes by name. No start nodes means the model's inputs; no end nodes, the automatic cut.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cut {
    pub start: Vec<String>,
    pub end: Vec<String>,
}

impl Cut {
    /// The nodes that are kept, and this cut with its end nodes spelled out.
    pub(super) fn apply(&self, model: &Model) -> Result<(Vec<bool>, Cut)> {
        let graph = &model.graph;
        let find = |name: &String| {
            graph
                .find_node(name)
                .ok_or_else(|| error(format!("the model has no node '{name}'. `chipfit tensors` lists its tensors.")))
        };
        let mut kept = match self.end.is_empty() {
            true => before_decoding(model),
            false => ancestors(model, &self.end.iter().map(find).collect::<Result<Vec<_>>>()?),
        };
        let is_input = |name: &&String| graph.inputs.iter().any(|input| graph.tensor(input.tensor).name == **name);
        if !self.start.is_empty() && !self.start.iter().any(|name| is_input(&name)) {
            let mut reached = vec![false; kept.len()];
            self.start.iter().try_for_each(|name| find(name).map(|node| reached[node.0] = true))?;
            for id in graph.node_ids() {
                reached[id.0] |= producers(model, id).any(|producer| reached[producer.0]);
                kept[id.0] &= reached[id.0];
            }
        }
        let works_on_data = |id: NodeId| kept[id.0] && model.works_on_data(id);
        if !graph.node_ids().any(works_on_data) && *self != Cut::default() {
            bail!("no layer lies between the start and end nodes. Choose end nodes that come after the start nodes.");
        }
        let ends = graph.node_ids().filter(|&id| works_on_data(id) && !consumers(model, id).any(works_on_data));
        let end =
            if self.end.is_empty() { ends.map(|id| graph.node(id).name.clone()).collect() } else { self.end.clone() };
        Ok((kept, Cut { start: self.start.clone(), end }))
    }

    /// The cut that keeps the whole graph.
    pub fn whole(model: &Model) -> Cut {
        let outputs = model.graph.outputs.iter().filter_map(|&tensor| model.graph.tensor(tensor).producer);
        Cut { start: vec![], end: outputs.map(|node| model.graph.node(node).name.clone()).collect() }
    }
}

fn producers(model: &Model, id: NodeId) -> impl Iterator<Item = NodeId> {
    model.graph.node(id).reads().filter_map(|tensor| model.graph.tensor(tensor).producer)
}

/// The nodes that read this one's data, as opposed to its shape.
fn consumers(model: &Model, id: NodeId) -> impl Iterator<Item = NodeId> {
    let all = model.graph.node(id).writes().flat_map(|tensor| &model.graph.tensor(tensor).consumers).copied();
    all.filter(|&next| !matches!(model.graph.node(next).op.as_str(), "Shape" | "Size"))
}

fn ancestors(model: &Model, ends: &[NodeId]) -> Vec<bool> {
    let mut kept = vec![false; model.graph.nodes.len()];
    ends.iter().for_each(|end| kept[end.0] = true);
    for id in model.graph.node_ids().rev() {
        if kept[id.0] {
            producers(model, id).for_each(|producer| kept[producer.0] = true);
        }
    }
    kept
}

/// Decoding starts where a feature map is flattened for good with nothing learned left to come.
fn before_decoding(model: &Model) -> Vec<bool> {
    let (graph, plan) = (&model.graph, &model.plan);
    let feeds_learned = feeds_learned(graph);
    let follows_size =
        |tensor| plan.shape(tensor).is_some_and(|shape| shape.iter().any(|&dim| plan.dims.fixed(dim).is_none()));
    // A pixel shuffle passes through other shapes too, but comes back to a map.
    let mut returns_to_map = vec![false; graph.nodes.len()];
    for id in graph.node_ids().rev() {
        returns_to_map[id.0] = graph.node(id).writes().any(|tensor| plan.is_map(tensor) && plan.is_data(tensor))
            || consumers(model, id).any(|next| returns_to_map[next.0]);
    }
    let mut is_tail = vec![false; graph.nodes.len()];
    for id in graph.node_ids() {
        let node = graph.node(id);
        let flattens = matches!(node.op.as_str(), "Reshape" | "Flatten")
            && node.input(0).is_some_and(|tensor| plan.is_map(tensor) && plan.is_data(tensor))
            && node.writes().all(follows_size);
        is_tail[id.0] = (flattens && !feeds_learned[id.0] && !returns_to_map[id.0])
            || producers(model, id).any(|producer| is_tail[producer.0] && !feeds_learned[id.0]);
    }
    for id in graph.node_ids().rev() {
        let only_rearranges = matches!(graph.node(id).op.as_str(), "Concat" | "Split" | "Slice" | "Transpose");
        let is_requantising = matches!(graph.node(id).op.as_str(), "QuantizeLinear" | "DequantizeLinear");
        let only_feeds_tail = consumers(model, id).next().is_some() && consumers(model, id).all(|next| is_tail[next.0]);
        is_tail[id.0] |= (only_rearranges || is_requantising) && only_feeds_tail;
    }
    is_tail.into_iter().map(|is_tail| !is_tail).collect()
}
