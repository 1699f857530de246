//! Operators that move, add, drop or join axes.

use super::{BAD_ATTRIBUTE, BAD_RANK, MAX_VALUES, Outputs, axis_index, one};
use crate::graph::MAX_RANK;
use crate::shape::dim::Dim;
use crate::shape::fact::{Fact, Role};
use crate::shape::resolve::{Condition, Resolver};

pub fn flatten(r: &mut Resolver) -> Outputs {
    let shape = r.shape(0)?;
    let axis = r.node().int("axis").unwrap_or(1);
    let axis = if axis == shape.len() as i64 { shape.len() } else { axis_index(axis, shape.len())? };
    Ok(vec![Fact::with(vec![r.dims.product(&shape[..axis]), r.dims.product(&shape[axis..])], r.known_values(0))])
}

pub fn squeeze(r: &mut Resolver) -> Outputs {
    let shape = r.shape(0)?;
    let axes = r.axes(1, shape.len())?;
    let mut kept = Vec::new();
    for (axis, &dim) in shape.iter().enumerate() {
        if !axes.as_ref().map_or(r.dims.base(dim) == 1, |axes| axes.contains(&axis)) {
            kept.push(dim);
        } else if r.dims.base(dim) != 1 {
            return Err(BAD_ATTRIBUTE);
        } else if dim != Dim::ONE {
            r.require(Condition::Equal(dim, Dim::ONE));
        }
    }
    Ok(vec![Fact::with(kept, r.known_values(0))])
}

pub fn unsqueeze(r: &mut Resolver) -> Outputs {
    let shape = r.shape(0)?;
    let added = r.list("axes", 1)?.filter(|axes| axes.len() <= MAX_RANK).ok_or(BAD_ATTRIBUTE)?.len();
    let axes = r.axes(1, shape.len() + added)?.unwrap_or_default();
    let mut rest = shape.iter().copied();
    let dim = |axis| if axes.contains(&axis) { Some(Dim::ONE) } else { rest.next() };
    let shape = (0..shape.len() + added).map(dim).collect::<Option<_>>().ok_or(BAD_ATTRIBUTE)?;
    Ok(vec![Fact::with(shape, r.known_values(0))])
}

pub fn transpose(r: &mut Resolver) -> Outputs {
    let shape = r.shape(0)?;
    let order: Vec<usize> = match r.node().ints("perm") {
        Some(order) => order.iter().map(|&axis| axis_index(axis, shape.len())).collect::<Result<_, _>>()?,
        None => (0..shape.len()).rev().collect(),
    };
    if order.len() != shape.len() || !(0..shape.len()).all(|axis| order.contains(&axis)) {
        return Err(BAD_ATTRIBUTE);
    }
    let values = r.known_values(0).filter(|_| order == [1, 0]).map(|values| {
        let columns = r.dims.base(shape[1]).min(MAX_VALUES) as usize;
        (0..columns).flat_map(|column| values.iter().skip(column).step_by(columns).copied()).collect()
    });
    Ok(vec![Fact::with(order.iter().map(|&axis| shape[axis]).collect(), values)])
}

pub fn concat(r: &mut Resolver) -> Outputs {
    let node = r.node();
    let (first, step) = if node.op == "Concat" { (0, 1) } else { (2, 3) };
    let inputs: Vec<usize> = (first..node.inputs.len()).step_by(step).collect();
    let shapes = inputs.iter().map(|&input| r.shape(input)).collect::<Result<Vec<_>, _>>()?;
    let mut shape = shapes.first().ok_or(BAD_RANK)?.clone();
    let joined = r.axis(0, shape.len())?;
    if shapes.iter().any(|other| other.len() != shape.len()) {
        return Err(BAD_RANK);
    }
    for (axis, result) in shape.iter_mut().enumerate() {
        let lengths: Vec<Dim> = shapes.iter().map(|shape| shape[axis]).collect();
        if axis == joined {
            *result = r.dims.join(&lengths);
            continue;
        }
        let lead = lengths.iter().position(|&dim| r.dims.fixed(dim).is_none()).unwrap_or(0);
        *result = lengths[lead];
        for &input in &inputs {
            *result = r.unify((inputs[lead], axis), (input, axis), None)?.min(*result);
        }
    }
    // A baked list joined to one that follows the size is fixed if short, like a class token, and unknown if long.
    let is_long_constant = |(&input, own): (&usize, &Vec<Dim>)| {
        r.fact(input).is_ok_and(|fact| fact.role == Role::Constant)
            && r.dims.fixed(own[joined]).is_some_and(|length| length > MAX_VALUES)
    };
    let base_only =
        !r.is_dynamic && r.dims.fixed(shape[joined]).is_none() && inputs.iter().zip(&shapes).any(is_long_constant);
    let is_small = r.count(&shape[..joined]) == 1 && r.count(&shape) <= MAX_VALUES;
    let values = inputs.iter().map(|&input| r.known_values(input).filter(|_| is_small)).collect::<Option<Vec<_>>>();
    Ok(vec![Fact { base_only, ..Fact::with(shape, values.map(|values| values.concat())) }])
}

pub fn shuffle_pixels(r: &mut Resolver) -> Outputs {
    let [batch, channels, height, width] = r.shape(0)?[..] else { return Err(BAD_RANK) };
    let block = r.node().int("blocksize").filter(|block| (1..=1024).contains(block)).ok_or(BAD_ATTRIBUTE)?;
    let to_space = r.node().op == "DepthToSpace";
    let mut scale = |dim, by, grows| {
        if grows {
            return r.dims.affine(dim, by, 0);
        }
        r.require(Condition::Multiple(dim, by));
        r.dims.floor_div(dim, by)
    };
    one(vec![
        batch,
        scale(channels, block * block, !to_space),
        scale(height, block, to_space),
        scale(width, block, to_space),
    ])
}
