//! Matrix products, and normalisation with learned weights.

use super::{BAD_ATTRIBUTE, BAD_RANK, Outputs, arithmetic::broadcast_shape, one, weight_input};
use crate::shape::dim::Dim;
use crate::shape::fact::Fact;
use crate::shape::resolve::{Baked, Resolver, Stuck};
use std::collections::BTreeMap;

const WEIGHTS: Option<Baked> = Some(Baked::DenseWeights);

pub fn gemm(r: &mut Resolver) -> Outputs {
    let (node, second) = (r.node(), weight_input(&r.node().op));
    let (a, b) = (r.shape(0)?, r.shape(second)?);
    if a.len() != 2 || b.len() != 2 {
        return Err(BAD_RANK);
    }
    let (rows, inner) = (usize::from(node.flag("transA")), usize::from(node.flag("transB")));
    r.unify((0, 1 - rows), (second, inner), WEIGHTS)?;
    one(vec![a[rows], b[1 - inner]])
}

pub fn matmul(r: &mut Resolver) -> Outputs {
    let second = weight_input(&r.node().op);
    let (a, b) = (r.shape(0)?, r.shape(second)?);
    if a.is_empty() || b.is_empty() {
        return Err(BAD_RANK);
    }
    r.unify((0, a.len() - 1), (second, b.len().saturating_sub(2)), WEIGHTS)?;
    let mut shape = broadcast_shape(r, &[0, second], 2)?;
    shape.extend(a.len().checked_sub(2).map(|axis| a[axis]));
    shape.extend(b.last().filter(|_| b.len() > 1));
    one(shape)
}

pub fn einsum(r: &mut Resolver) -> Outputs {
    let equation = r.node().text("equation").ok_or(BAD_ATTRIBUTE)?.replace(' ', "").replace("...", ".");
    let (operands, result) = equation.split_once("->").map_or((&*equation, None), |(left, right)| (left, Some(right)));
    // An axis is a letter, or a dot with its distance from the end of the ellipsis, counted downwards.
    let mut axes: BTreeMap<(char, isize), Vec<_>> = BTreeMap::new();
    for (input, letters) in operands.split(',').enumerate() {
        let shape = r.shape(input)?;
        let hidden = shape.len() as isize + 1 - letters.chars().count() as isize;
        let labels: Vec<_> = letters
            .chars()
            .flat_map(|letter| (if letter == '.' { -hidden..0 } else { 0..1 }).map(move |at| (letter, at)))
            .collect();
        if labels.len() != shape.len() {
            return Err(BAD_RANK);
        }
        labels
            .into_iter()
            .enumerate()
            .for_each(|(axis, label)| axes.entry(label).or_default().push((input, axis, shape[axis])));
    }
    let mut lengths = BTreeMap::new();
    for (label, uses) in &axes {
        let mut long = uses.iter().filter(|used| used.2 != Dim::ONE);
        let length = match long.next() {
            Some(first) => {
                long.try_fold(first.2, |_, other| r.unify((first.0, first.1), (other.0, other.1), WEIGHTS))?
            }
            None => Dim::ONE,
        };
        lengths.insert(*label, length);
    }
    let once =
        axes.iter().filter(|((letter, _), uses)| *letter != '.' && uses.len() == 1).map(|((letter, _), _)| *letter);
    let result = result.map_or_else(|| std::iter::once('.').chain(once).collect(), str::to_owned);
    one(result
        .chars()
        .flat_map(|letter| lengths.iter().filter(move |(label, _)| label.0 == letter).map(|(_, &dim)| dim))
        .collect())
}

/// ONNX's own Attention, from opset 23.
pub fn attention(r: &mut Resolver) -> Outputs {
    let (node, mut shape, value) = (r.node(), r.shape(0)?, r.shape(2)?);
    let (Some(last), Some(&width)) = (shape.last_mut(), value.last()) else { return Err(BAD_RANK) };
    *last = width;
    if value.len() == 3 {
        let heads = |name| node.int(name).filter(|&heads| heads > 0).ok_or(BAD_ATTRIBUTE);
        let per_head = r.dims.floor_div(width, heads("kv_num_heads")?);
        *last = r.dims.affine(per_head, heads("q_num_heads")?, 0);
    }
    if node.writes().count() > 1 { Err(Stuck::NoRule) } else { one(shape) }
}

pub fn layer_norm(r: &mut Resolver) -> Outputs {
    let (shape, scale) = (r.shape(0)?, r.shape(1)?);
    let first = r.axis(-1, shape.len())?;
    for (own, axis) in (0..scale.len()).rev().zip((first..shape.len()).rev()).filter(|&(own, _)| scale[own] != Dim::ONE)
    {
        r.unify((0, axis), (1, own), WEIGHTS)?;
    }
    let mut statistics = shape.clone();
    statistics[first..].fill(Dim::ONE);
    Ok(vec![Fact::of(shape), Fact::of(statistics.clone()), Fact::of(statistics)])
}
