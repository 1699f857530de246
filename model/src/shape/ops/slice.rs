//! Slice and Split, whose bounds a static export bakes in.

use super::{BAD_ATTRIBUTE, MAX_VALUES, Outputs, axis_index, one};
use crate::shape::dim::{Binary, Dim};
use crate::shape::fact::{Fact, Shape};
use crate::shape::resolve::{Condition, Resolver, Rule, Stuck};

/// Exporters write "to the end" as a number beyond any real length.
const ENDLESS: i64 = 1 << 30;
/// A baked bound this near an end is a border or a class token, and stays that near at every size.
const BORDER: i64 = 8;

/// Where a baked position along `length` lies at other sizes.
fn unbake(r: &mut Resolver, length: Dim, position: i64) -> Dim {
    let total = r.dims.base(length);
    let parts = r.dims.parts(length);
    let mut before = 0;
    for (index, &part) in parts.iter().enumerate() {
        if before == position {
            return r.dims.join(&parts[..index]);
        }
        before += r.dims.base(part);
    }
    if position >= total {
        return length;
    }
    if position * 2 == total && position > 1 {
        r.assume("is taken to cut an axis in half");
        return r.dims.floor_div(length, 2);
    }
    if position.min(total - position) > BORDER {
        r.assume("is taken to cut at a fixed distance from the nearer end of the axis");
    }
    if position * 2 <= total { r.dims.constant(position) } else { r.dims.affine(length, 1, position - total) }
}

/// A Slice bound as a position from the start, within `0..=length`.
fn position(r: &mut Resolver, length: Dim, bound: Dim) -> Dim {
    let (value, total) = (r.dims.base(bound), r.dims.base(length));
    let is_baked = r.dims.fixed(bound).is_some() && r.dims.fixed(length).is_none();
    if value >= ENDLESS {
        return length;
    } else if value <= -ENDLESS || bound == Dim::ZERO {
        return Dim::ZERO;
    } else if is_baked && !r.is_dynamic && (value > 0 || -value > BORDER) {
        return unbake(r, length, if value < 0 { (total + value).max(0) } else { value });
    }
    let at = if value < 0 { r.dims.add(length, bound) } else { bound };
    if r.dims.fixed(bound).is_some() && r.dims.fixed(length).is_none() && value.abs() <= total.min(BORDER) {
        // Kept free of min and max, so that the pieces of a roll add up to the axis again.
        return at;
    }
    if value < 0 { r.dims.binary(Binary::Max, at, Dim::ZERO) } else { r.dims.binary(Binary::Min, at, length) }
}

/// The length between two positions, as whole parts of a joined axis where it is that.
fn between(r: &mut Resolver, length: Dim, start: Dim, end: Dim) -> Dim {
    let parts = r.dims.parts(length);
    let mut boundary = |at: Dim| {
        (0..=parts.len()).find(|&count| (count == parts.len() && at == length) || r.dims.join(&parts[..count]) == at)
    };
    match (boundary(start), boundary(end)) {
        (Some(first), Some(last)) if first <= last => r.dims.join(&parts[first..last]),
        _ if r.dims.base(end) < r.dims.base(start) => Dim::ZERO,
        _ => r.dims.sub(end, start),
    }
}

pub fn slice(r: &mut Resolver) -> Outputs {
    let mut shape = r.shape(0)?;
    let (starts, ends) = (r.list("starts", 1)?.ok_or(BAD_ATTRIBUTE)?, r.list("ends", 2)?.ok_or(BAD_ATTRIBUTE)?);
    let axes = r.axes(3, shape.len())?.unwrap_or_else(|| (0..starts.len()).collect());
    let steps = r.list("steps", 4)?.unwrap_or_else(|| vec![Dim::ONE; starts.len()]);
    let mut values = r.known_values(0);
    for (((&axis, &start), &end), &step) in axes.iter().zip(&starts).zip(&ends).zip(&steps) {
        let length = *shape.get(axis).ok_or(BAD_ATTRIBUTE)?;
        let step = r
            .dims
            .fixed(step)
            .filter(|step| *step != 0 && step.unsigned_abs() < ENDLESS as u64)
            .ok_or(BAD_ATTRIBUTE)?;
        let (mut from, mut to) = (position(r, length, start), position(r, length, end));
        if step < 0 {
            // Going backwards covers the positions after `end`, up to and including `start`.
            let runs_off_the_front = r.dims.base(end) < -r.dims.base(length);
            let after_start = r.dims.affine(from, 1, 1);
            (from, to) =
                (r.dims.affine(to, 1, i64::from(!runs_off_the_front)), r.dims.binary(Binary::Min, after_start, length));
        }
        let span = between(r, length, from, to);
        if r.dims.fixed(length).is_none() && r.dims.fixed(to).is_some() {
            r.require(Condition::AtLeast(length, to));
        }
        let kept = r.dims.ceil_div(span, step.abs());
        let first = if step < 0 { r.dims.base(to) - 1 } else { r.dims.base(from) };
        values = values.filter(|_| r.dims.fixed(from).is_some()).and_then(|values| {
            let indices: Vec<i64> = (0..r.dims.base(kept).min(MAX_VALUES)).map(|index| first + index * step).collect();
            if indices.is_empty() { Some(vec![]) } else { r.pick(&values, &shape, axis, &indices) }
        });
        shape[axis] = kept;
    }
    Ok(vec![Fact::with(shape, values)])
}

pub fn split(r: &mut Resolver) -> Outputs {
    let (node, shape) = (r.node(), r.shape(0)?);
    let axis = r.axis(0, shape.len())?;
    let lengths = split_lengths(r, shape[axis])?;
    let piece = |length: &Dim| -> Shape { [&shape[..axis], &[*length], &shape[axis + 1..]].concat() };
    if node.op == "SplitToSequence" {
        let mut items: Vec<Shape> = lengths.iter().map(piece).collect();
        if node.input(1).is_none() && node.int("keepdims") == Some(0) {
            items.iter_mut().for_each(|item| _ = item.remove(axis));
        }
        return Ok(vec![Fact { items: Some(items), ..Fact::default() }]);
    }
    let (values, mut start) = (r.known_values(0), 0);
    let output = |length: &Dim| {
        let end = start + r.dims.base(*length);
        let picked = values
            .as_ref()
            .and_then(|values| r.pick(values, &shape, axis, &(start..end.min(MAX_VALUES)).collect::<Vec<_>>()));
        start = end;
        Fact::with(piece(length), picked)
    };
    Ok(lengths.iter().map(output).collect())
}

fn split_lengths(r: &mut Resolver, length: Dim) -> Rule<Vec<Dim>> {
    let (node, total) = (r.node(), r.dims.base(length));
    let mut stated = r.list("split", 1)?;
    if node.op == "SplitToSequence" && (stated.is_none() || r.shape(1)?.is_empty()) {
        let each = stated.and_then(|each| each.first().copied()).map_or(1, |each| r.dims.base(each));
        if each < 1 || total / each > MAX_VALUES || (r.is_dynamic && r.dims.fixed(length).is_none()) {
            return Err(Stuck::NoRule);
        }
        stated =
            Some((0..total).step_by(each as usize).map(|start| r.dims.constant(each.min(total - start))).collect());
    }
    let (parts, count) = (r.dims.parts(length), stated.as_ref().map_or(node.outputs.len(), Vec::len).max(1));
    if let Some(stated) = stated {
        let bases: Vec<i64> = stated.iter().map(|&dim| r.dims.base(dim)).collect();
        if bases.iter().any(|base| !(0..=total).contains(base))
            || bases.iter().map(|&base| i128::from(base)).sum::<i128>() != total.into()
        {
            return Err(Stuck::Invalid("its pieces do not add up to the axis"));
        }
        if r.dims.fixed(length).is_some() {
            return Ok(stated);
        } else if r.is_dynamic || stated.iter().any(|&dim| r.dims.fixed(dim).is_none()) {
            let sum = r.dims.join(&stated);
            r.require(Condition::Equal(sum, length));
            return Ok(stated);
        } else if parts.len() > 1 || bases.iter().any(|&base| base != bases[0]) {
            let (mut start, mut end) = (Dim::ZERO, 0);
            let piece = |&base: &i64| {
                end += base;
                let next = unbake(r, length, end);
                between(r, length, std::mem::replace(&mut start, next), next)
            };
            return Ok(bases.iter().map(piece).collect());
        }
        r.assume("is taken to split an axis into a fixed number of pieces");
    }
    let each = r.dims.ceil_div(length, count as i64);
    let mut lengths = vec![each; count];
    lengths[count - 1] = r.dims.linear(&[(length, 1), (each, 1 - count as i64)], 0);
    Ok(lengths)
}

pub fn sequence_at(r: &mut Resolver) -> Outputs {
    let items = r.fact(0)?.items.clone().ok_or(Stuck::Upstream)?;
    let at = *r.lengths(1)?.first().ok_or(BAD_ATTRIBUTE)?;
    one(items[axis_index(r.dims.base(at), items.len())?].clone())
}
