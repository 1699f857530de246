//! Operators without a rule of ours. tract is asked at two sizes, and an output axis is trusted at other sizes
//! only if it stays fixed or moves with an input axis.

use super::Outputs;
use crate::graph::{Constant, Values};
use crate::onnx::{self, element};
use crate::shape::dim::{Dim, Dims};
use crate::shape::fact::{Fact, Value};
use crate::shape::resolve::{Resolver, Stuck};

/// Past this many nodes that nobody could answer for, asking again only costs time.
const MAX_UNANSWERED: usize = 200;

pub fn ask_tract(r: &mut Resolver) -> Outputs {
    let node = r.node();
    let shapes = node.reads().map(|tensor| r.facts[tensor.0].shape.clone().ok_or(Stuck::Upstream));
    let input_axes: Vec<Dim> = shapes.collect::<Result<Vec<_>, _>>()?.concat();
    if !matches!(node.domain.as_str(), "" | "ai.onnx" | "ai.onnx.ml" | "com.microsoft")
        || r.stuck.len() > MAX_UNANSWERED
    {
        return Err(Stuck::NoRule);
    }
    let ask = |at: fn(&Dims, Dim) -> i64| {
        let given = |fact: &Fact| {
            let int = |value: &Value| if let Value::Int(dim) = value { Some(at(&r.dims, *dim)) } else { None };
            let values = fact.values.as_ref().and_then(|values| values.iter().map(int).collect()).map(Values::Ints);
            let dims = fact.shape.iter().flatten().map(|&dim| at(&r.dims, dim)).collect();
            Constant { dims, element: if values.is_some() { element::INT64 } else { element::FLOAT }, values }
        };
        let inputs: Vec<_> = node.inputs.iter().map(|slot| slot.map(|tensor| given(&r.facts[tensor.0]))).collect();
        onnx::node_shapes(node, r.graph.opset, &inputs)
    };
    let (at_base, at_probe) = (ask(Dims::base).ok_or(Stuck::NoRule)?, ask(Dims::probe).unwrap_or_default());
    let output = |(index, base): (usize, &Vec<i64>)| {
        let probe = at_probe.get(index).filter(|probe| probe.len() == base.len());
        let followed = probe.and_then(|probe| {
            let axis = |(&base, &probe): (&i64, &i64)| match base == probe {
                true => Some(r.dims.constant(base)),
                false => input_axes.iter().copied().find(|&dim| (r.dims.base(dim), r.dims.probe(dim)) == (base, probe)),
            };
            base.iter().zip(probe).map(axis).collect()
        });
        followed.map_or_else(
            || Fact { base_only: true, ..Fact::of(base.iter().map(|&dim| r.dims.constant(dim)).collect()) },
            Fact::of,
        )
    };
    Ok(at_base.iter().enumerate().map(output).collect())
}
