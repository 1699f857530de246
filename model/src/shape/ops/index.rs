//! Reductions and look-ups.

use super::{BAD_ATTRIBUTE, BAD_RANK, Outputs, arithmetic::combine, axis_index, one};
use crate::shape::dim::Dim;
use crate::shape::fact::{Fact, Role, Value};
use crate::shape::resolve::{Baked, Condition, Resolver, Rule};

pub fn reduce(r: &mut Resolver) -> Outputs {
    let (node, shape) = (r.node(), r.shape(0)?);
    let axes = if node.op.starts_with("Arg") { Some(vec![r.axis(0, shape.len())?]) } else { r.axes(1, shape.len())? };
    let axes = match axes.filter(|axes| !axes.is_empty()) {
        None if node.flag("noop_with_empty_axes") => vec![],
        axes => axes.unwrap_or_else(|| (0..shape.len()).collect()),
    };
    let keeps = node.int("keepdims") != Some(0);
    let reduced =
        |(axis, &dim): (usize, &Dim)| if axes.contains(&axis) { keeps.then_some(Dim::ONE) } else { Some(dim) };
    let op = node.op.trim_start_matches("Reduce").replace("Prod", "Mul");
    let values = r.known_values(0).filter(|_| axes.len() == shape.len()).and_then(|values| {
        let (first, rest) = values.split_first()?;
        Some(vec![rest.iter().try_fold(*first, |a, &b| combine(&op, a, b, &mut r.dims))?])
            .filter(|_| !node.op.starts_with("Arg"))
    });
    Ok(vec![Fact::with(shape.iter().enumerate().filter_map(reduced).collect(), values)])
}

pub fn top_k(r: &mut Resolver) -> Outputs {
    let mut shape = r.shape(0)?;
    let axis = r.axis(-1, shape.len())?;
    let k = match r.node().int("k") {
        Some(k) => r.dims.constant(k),
        None => *r.lengths(1)?.first().ok_or(BAD_ATTRIBUTE)?,
    };
    if r.dims.fixed(shape[axis]).is_none() {
        r.ranked = Some(shape[axis]);
    }
    // A baked k that equals the whole axis is a sort.
    if r.is_dynamic || r.dims.base(k) != r.dims.base(shape[axis]) {
        r.require(Condition::AtLeast(shape[axis], k));
        shape[axis] = k;
    }
    Ok(vec![Fact::of(shape); 2])
}

/// A table in which a TopK's winners are looked up, such as a query decoder's anchors, has a row for each candidate.
fn follow_ranking(r: &mut Resolver, axis: usize, length: Dim) -> Rule<()> {
    let is_table = r.fact(0)?.role == Role::Constant && r.fact(1)?.role == Role::Data;
    if let Some(ranked) = r.ranked.filter(|&ranked| is_table && r.dims.fixed(length) == Some(r.dims.base(ranked))) {
        r.resize_constant((0, axis), ranked, Some(Baked::Generated));
    }
    Ok(())
}

pub fn gather_elements(r: &mut Resolver) -> Outputs {
    if let Ok(data) = r.shape(0) {
        let axis = r.axis(0, data.len())?;
        follow_ranking(r, axis, data[axis])?;
    }
    one(r.shape(1)?)
}

pub fn gather(r: &mut Resolver) -> Outputs {
    let (data, indices) = (r.shape(0)?, r.shape(1)?);
    let axis = r.axis(0, data.len())?;
    follow_ranking(r, axis, data[axis])?;
    let length = r.dims.base(data[axis]);
    let values = r.known_values(0).zip(r.known_values(1)).and_then(|(values, indices)| {
        let index = |value: &Value| if let Value::Int(dim) = value { r.dims.fixed(*dim) } else { None };
        let indices: Option<Vec<i64>> = indices
            .iter()
            .map(|value| index(value).map(|at| if at < 0 { at.saturating_add(length) } else { at }))
            .collect();
        r.pick(&values, &data, axis, &indices?)
    });
    // A baked list of indices into an axis that follows the size would be another list at another size.
    let is_baked = !r.is_dynamic
        && r.dims.fixed(data[axis]).is_none()
        && r.count(&indices) > 1
        && r.fact(1)?.role == Role::Constant;
    Ok(vec![Fact { base_only: is_baked, ..Fact::with([&data[..axis], &indices, &data[axis + 1..]].concat(), values) }])
}

pub fn gather_nd(r: &mut Resolver) -> Outputs {
    let (data, indices) = (r.shape(0)?, r.shape(1)?);
    let (&depth, outer) = indices.split_last().ok_or(BAD_RANK)?;
    let indexed = r.node().int("batch_dims").unwrap_or(0).saturating_add(r.dims.base(depth));
    one([outer, data.get(indexed as usize..).ok_or(BAD_RANK)?].concat())
}

pub fn one_hot(r: &mut Resolver) -> Outputs {
    let mut shape = r.shape(0)?;
    let axis = axis_index(r.node().int("axis").unwrap_or(-1), shape.len() + 1)?;
    shape.insert(axis, *r.lengths(1)?.first().ok_or(BAD_ATTRIBUTE)?);
    one(shape)
}
