//! Reshape. A baked target is rebuilt from which input axes it merges and splits, never from its numbers.

use super::{BAD_ATTRIBUTE, Outputs};
use crate::graph::{MAX_RANK, element_count};
use crate::shape::dim::{Binary, Dim, Follows, Quotient};
use crate::shape::fact::{Fact, Shape};
use crate::shape::resolve::{Condition, Resolver, Rule, Stuck};
use std::collections::VecDeque;

const MISMATCH: Stuck = Stuck::Invalid("its target shape has another number of values than its input");

pub fn reshape(r: &mut Resolver) -> Outputs {
    let input = r.shape(0)?;
    let mut target = r.list("shape", 1)?.filter(|target| target.len() <= MAX_RANK).ok_or(BAD_ATTRIBUTE)?;
    let is_written_out = target.iter().all(|&dim| r.dims.fixed(dim).is_some());
    for (axis, dim) in target.iter_mut().enumerate() {
        if *dim == Dim::ZERO && !r.node().flag("allowzero") {
            *dim = *input.get(axis).ok_or(BAD_ATTRIBUTE)?;
        }
    }
    let open = target.iter().position(|&dim| r.dims.fixed(dim) == Some(-1));
    if let Some(open) = open {
        target[open] = Dim::ONE;
        target[open] = remainder(r, &input, &target);
    }
    let lengths: Vec<i64> = target.iter().map(|&dim| r.dims.base(dim)).collect();
    if r.count(&input) != r.count(&target) || lengths.iter().any(|&length| length < 0) {
        return Err(MISMATCH);
    }
    let at_probe = |shape: &[Dim]| element_count(shape.iter().map(|&dim| r.dims.probe(dim)));
    let holds_as_written = r.is_dynamic || (!is_written_out && at_probe(&input) == at_probe(&target));
    let shape = if input.iter().all(|&dim| r.dims.fixed(dim).is_some()) && is_written_out {
        target
    } else if holds_as_written || lengths.contains(&0) {
        let (before, after) = (r.dims.product(&input), r.dims.product(&target));
        r.require(Condition::Equal(before, after));
        target
    } else {
        rebuild(r, &input, &lengths, open)?
    };
    Ok(vec![Fact::with(shape, r.known_values(0))])
}

/// What a -1 stands for: the input's factors, less those that the other axes take.
fn remainder(r: &mut Resolver, input: &[Dim], others: &[Dim]) -> Dim {
    let mut left = r.dims.factors(input);
    let mut divisors = r.dims.factors(others);
    divisors.retain(|divisor| left.iter().position(|factor| factor == divisor).map(|at| left.remove(at)).is_none());
    let (above, below) = (r.dims.product(&left), r.dims.product(&divisors));
    r.dims.binary(Binary::FloorDiv, above, below)
}

fn rebuild(r: &mut Resolver, input: &[Dim], lengths: &[i64], open: Option<usize>) -> Rule<Shape> {
    let factors = r.dims.factors(input);
    let whole = r.dims.rejoined(&factors);
    let mut shape = (regroup(r, factors, lengths, open, false))
        .or_else(|| regroup(r, whole, lengths, open, true))
        .ok_or(MISMATCH)?;
    single_window(r, input, &mut shape);
    // Tokens that are cut into as many areas as the map has rows look just like the map put back together.
    let follows = |dim: &Dim, side| r.dims.follows(*dim) == side;
    if input.iter().any(|dim| follows(dim, Follows::Both))
        && shape.first().is_some_and(|dim| follows(dim, Follows::Height))
    {
        r.assume("is taken to split its tokens into the rows of their map");
    }
    Ok(shape)
}

/// Deals the factors out to the target axes in memory order. Only if `may_split` is one that follows the size divided.
fn regroup(
    r: &mut Resolver,
    factors: Vec<Dim>,
    lengths: &[i64],
    open: Option<usize>,
    may_split: bool,
) -> Option<Shape> {
    let mut queue = VecDeque::from(factors);
    let mut shape = Vec::with_capacity(lengths.len());
    for (axis, &length) in lengths.iter().enumerate() {
        let mut taken = Vec::new();
        if length == 1 {
            // Factors that are 1 only at the exported size go to the last of a run of such axes.
            let units = queue.iter().take_while(|&&dim| r.dims.base(dim) == 1).count();
            let later = lengths[axis + 1..].iter().take_while(|&&length| length == 1).count();
            // After a count of windows comes the other count, although a window's side follows it too.
            let follows_count = axis > 0 && lengths[axis - 1] == 1 && shape.last() != Some(&Dim::ONE);
            if later > 0 || follows_count || !are_halves(r, queue.front(), queue.get(1)) {
                taken.extend(queue.drain(..units.saturating_sub(later)));
            }
        }
        let mut needed = length;
        while needed > 1 {
            let factor = queue.pop_front()?;
            let value = r.dims.base(factor);
            if needed % value == 0 {
                taken.push(factor);
                needed /= value;
                continue;
            }
            let is_fixed = r.dims.fixed(factor).is_some();
            let next_follows = queue.front().is_some_and(|&next| r.dims.fixed(next).is_none());
            if !may_split && (!is_fixed || (value % needed != 0 && next_follows)) {
                return None;
            }
            let mut running = lengths[axis + 1..].iter().scan(1i64, |product, &length| {
                *product = product.saturating_mul(length);
                Some(*product)
            });
            let rest_stands_alone = running.any(|product| product == value / needed);
            if value % needed != 0 || (!is_fixed && next_follows && !rest_stands_alone) {
                let next = queue.pop_front()?;
                queue.push_front(r.dims.product(&[factor, next]));
                continue;
            }
            let (outer, inner) = split(r, factor, needed, open.and_then(|open| open.checked_sub(axis)));
            taken.push(outer);
            queue.push_front(inner);
            needed = 1;
        }
        let is_unit_half =
            queue.front().is_some_and(|&next| r.dims.base(next) == 1) && are_halves(r, taken.last(), queue.front());
        if is_unit_half && lengths.get(axis + 1) != Some(&1) {
            taken.extend(queue.pop_front());
        }
        if axis + 1 == lengths.len() {
            taken.extend(queue.drain(..));
        }
        shape.push(r.dims.product(&taken));
    }
    Some(shape)
}

/// Whether two neighbours are the parts into which a Reshape split one side.
fn are_halves(r: &Resolver, outer: Option<&Dim>, inner: Option<&Dim>) -> bool {
    outer.zip(inner).is_some_and(|(&outer, &inner)| r.dims.rejoined(&[outer, inner]).len() == 1)
}

/// Divides a factor into an outer part of length `outer` and the rest. `open_in` is how many axes on the -1 is.
fn split(r: &mut Resolver, factor: Dim, outer: i64, open_in: Option<usize>) -> (Dim, Dim) {
    let inner = r.dims.base(factor) / outer;
    if r.dims.fixed(factor).is_some() {
        return (r.dims.constant(outer), r.dims.constant(inner));
    }
    let is_outer = match open_in {
        Some(0) => true,
        Some(1) => false,
        _ => {
            // A side is cut into windows of a fixed size; a list of tokens into a fixed number of areas.
            let is_outer = (r.dims.follows(factor) != Follows::Both) != r.is_flipped();
            r.assume(if is_outer {
                "is taken to split an axis into pieces of a fixed length"
            } else {
                "is taken to split an axis into a fixed number of pieces"
            });
            is_outer
        }
    };
    divide(r, factor, if is_outer { inner } else { outer }, is_outer)
}

fn divide(r: &mut Resolver, whole: Dim, by: i64, is_outer: bool) -> (Dim, Dim) {
    r.require(Condition::Multiple(whole, by));
    let (quotient, fixed) = (r.dims.quotient(Quotient { whole, by, is_outer, site: r.at }), r.dims.constant(by));
    if is_outer { (quotient, fixed) } else { (fixed, quotient) }
}

/// A map that is exactly one window at the exported size, as in the last stage of a windowed transformer, looks
/// like a map with axes of 1 added. Marking it lets the choice be reversed if it turns out to change weights.
fn single_window(r: &mut Resolver, input: &[Dim], shape: &mut [Dim]) {
    let is = |axis: usize, side| shape.get(axis).is_some_and(|&dim| r.dims.follows(dim) == side);
    let is_one = |axis: usize| shape.get(axis) == Some(&Dim::ONE);
    let Some(height) =
        (1..shape.len()).find(|&axis| is(axis, Follows::Height) && is_one(axis + 1) && is(axis + 2, Follows::Width))
    else {
        return;
    };
    let count_is_outer = !is_one(height + 3);
    if input.len() > 4 || (count_is_outer && !is_one(height - 1)) {
        return;
    }
    for axis in [height, height + 2] {
        let (side, first) = (shape[axis], axis - usize::from(count_is_outer));
        (shape[first], shape[first + 1]) = match r.is_flipped() {
            true => divide(r, side, r.dims.base(side), count_is_outer),
            false => divide(r, side, 1, !count_is_outer),
        };
    }
    r.assume(if r.is_flipped() {
        "is taken to split an axis into pieces of a fixed length"
    } else {
        "is taken to keep its map as one window"
    });
}
