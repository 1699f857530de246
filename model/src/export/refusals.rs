//! The reasons why a model at another size might compute something else than a new export would.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::ids::{NodeId, TensorId};
use crate::layers::sized::SizedLayers;
use crate::shape::ResolvedGraph;
use crate::shape::caveats::{Assumption, Baked};
use crate::shape::dim::{Dim, Dims};
use crate::shape::fact::Value;
use crate::shape::plan::feeds_learned;

const EXPORT_AGAIN: &str = "Export the model again at that size, or with dynamic axes.";

/// An error about one node.
pub fn refusal(sized: &SizedLayers, node: NodeId, why: &str) -> Error {
    let node = sized.network.model.graph.node(node);
    let size = sized.size.map(|size| format!(" at {size}")).unwrap_or_default();
    ErrorKind::Request.error(format!("the model cannot be written{size}: {} '{}' {why}", node.op, node.name))
}

/// The same, where only the exporter can tell.
pub fn unsure(sized: &SizedLayers, node: NodeId, what: &str) -> Error {
    refusal(sized, node, &format!("{what}. {EXPORT_AGAIN}"))
}

/// Refuses the first of the `kept` nodes that cannot be resized for sure.
pub fn check(sized: &SizedLayers, kept: &[bool]) -> Result<()> {
    let model = &sized.network.model;
    let plan = &model.plan;

    for resized in plan
        .resized
        .iter()
        .filter(|resized| kept[resized.node.0] && sized.shapes.of(resized.to) != plan.dims.base(resized.to))
    {
        let name = &model.graph.tensor(resized.tensor).name;
        let why = match resized.kind {
            Baked::Generated => continue,
            Baked::Embedding => format!(
                "reads '{name}', a position embedding or a mask that follows the size. {EXPORT_AGAIN} A learned embedding has to be interpolated or trained."
            ),
            Baked::DenseWeights | Baked::ConvWeights => {
                format!("has learned weights, '{name}', that would change shape. Train the model at that size.")
            }
        };

        return Err(refusal(sized, resized.node, &why));
    }

    let confirmed = plan.confirmed_assumptions(&model.graph);
    for (&node, &assumption) in plan.assumptions.iter().filter(|(node, _)| kept[node.0] && !confirmed.contains(node)) {
        if !is_safe(sized, node, assumption) {
            return Err(unsure(sized, node, "has a size baked in, and the file does not say how that changes"));
        }
    }

    // A dynamic export works its shapes out by itself.
    if plan.is_dynamic {
        return Ok(());
    }

    let feeds_learned = feeds_learned(&model.graph);
    for id in model.graph.node_ids().filter(|id| kept[id.0] && model.works_on_data(*id)) {
        if model.graph.node(id).output().is_some_and(|tensor| model.known_shape(tensor, &sized.shapes).is_none()) {
            return Err(unsure(sized, id, "has no known shape there"));
        }

        if scales_by_the_size(model, id, feeds_learned[id.0]) {
            return Err(unsure(sized, id, "has a constant that may be the exported size"));
        }
    }

    Ok(())
}

/// Uneven padding is SAME in every exporter, and a window over the whole map is global pooling.
fn is_safe(sized: &SizedLayers, node: NodeId, assumption: Assumption) -> bool {
    let model = &sized.network.model;
    let output = model.graph.node(node).output().and_then(|tensor| model.dimensions(tensor, &sized.shapes));

    match assumption {
        Assumption::SamePadding => true,
        Assumption::AdaptivePooling => output.is_some_and(|dims| dims.iter().skip(2).all(|&side| side == 1)),
        _ => false,
    }
}

/// Whether the node computes with a number that follows the size: a side of the input in the decoding, which
/// normalises or clips boxes, or the length of what was summed just before.
fn scales_by_the_size(model: &ResolvedGraph, id: NodeId, feeds_learned: bool) -> bool {
    let node = model.graph.node(id);
    let plan = &model.plan;
    if !node.family().is_broadcast() && node.op != "Clip" {
        return false;
    }

    let mut suspects = Vec::new();
    if let Some(size) = model.size()
        && !feeds_learned
        && node.reads().all(|tensor| !plan.is_map(tensor))
    {
        suspects.extend([size.width, size.height].map(f64::from));
    }

    for sum in model.graph.predecessors(id).map(|id| model.graph.node(id)).filter(|before| before.op == "ReduceSum") {
        let count = |tensor: Option<TensorId>, length: fn(&Dims, Dim) -> i64| {
            Some(plan.shape(tensor?)?.iter().map(|&dim| length(&plan.dims, dim) as f64).product::<f64>())
        };

        let summed = |length| Some(count(sum.input(0), length)? / count(sum.output(), length)?);
        if summed(Dims::base) != summed(Dims::probe) {
            suspects.extend(summed(Dims::base));
        }
    }

    let number = |value: &Value| match *value {
        Value::Float(number) => Some(number),
        Value::Int(dim) => plan.dims.fixed(dim).map(|number| number as f64),
        Value::Ratio(..) => None,
    };

    let mut constants = node.reads().flat_map(|tensor| plan.facts[tensor.0].values.iter().flatten()).filter_map(number);
    constants.any(|constant| {
        suspects
            .iter()
            .any(|suspect| [constant / suspect, constant * suspect].iter().any(|ratio| (ratio - 1.0).abs() < 1e-4))
    })
}
