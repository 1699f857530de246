//! Reshape. A baked target is rebuilt from which input axes it merges and splits, never from its numbers.

use super::{BAD_ATTRIBUTE, Outputs};
use crate::graph::{MAX_RANK, element_count};
use crate::shape::caveats::{Assumption, Flaw};
use crate::shape::dim::{Binary, Dim, Follows, Quotient};
use crate::shape::fact::{Fact, Shape};
use crate::shape::resolve::{Condition, Resolver, Rule, Stuck};
use std::collections::VecDeque;

const MISMATCH: Stuck = Stuck::Invalid(Flaw::UnequalCounts);

pub fn reshape(resolver: &mut Resolver) -> Outputs {
    let input = resolver.shape(0)?;
    let mut target = resolver.list("shape", 1)?.filter(|target| target.len() <= MAX_RANK).ok_or(BAD_ATTRIBUTE)?;
    let is_written_out = target.iter().all(|&dim| resolver.dims.fixed(dim).is_some());
    for (axis, dim) in target.iter_mut().enumerate() {
        if *dim == Dim::ZERO && !resolver.node().flag("allowzero") {
            *dim = *input.get(axis).ok_or(BAD_ATTRIBUTE)?;
        }
    }

    let open = target.iter().position(|&dim| resolver.dims.fixed(dim) == Some(-1));
    if let Some(open) = open {
        target[open] = Dim::ONE;
        target[open] = remainder(resolver, &input, &target);
    }

    let lengths: Vec<i64> = target.iter().map(|&dim| resolver.dims.base(dim)).collect();
    if resolver.count(&input) != resolver.count(&target) || lengths.iter().any(|&length| length < 0) {
        return Err(MISMATCH);
    }

    let at_probe = |shape: &[Dim]| element_count(shape.iter().map(|&dim| resolver.dims.probe(dim)));
    let holds_as_written = resolver.is_dynamic || (!is_written_out && at_probe(&input) == at_probe(&target));
    let shape = if input.iter().all(|&dim| resolver.dims.fixed(dim).is_some()) && is_written_out {
        target
    } else if holds_as_written || lengths.contains(&0) {
        let before = resolver.dims.product(&input);
        let after = resolver.dims.product(&target);
        resolver.require(Condition::Equal(before, after));
        target
    } else {
        rebuild(resolver, &input, &lengths, open)?
    };

    Ok(vec![Fact::with(shape, resolver.known_values(0))])
}

/// What a -1 stands for: the input's factors, less those that the other axes take.
fn remainder(resolver: &mut Resolver, input: &[Dim], others: &[Dim]) -> Dim {
    let mut left = resolver.dims.factors(input);
    let mut divisors = resolver.dims.factors(others);
    divisors.retain(|divisor| left.iter().position(|factor| factor == divisor).map(|at| left.remove(at)).is_none());
    let above = resolver.dims.product(&left);
    let below = resolver.dims.product(&divisors);
    resolver.dims.binary(Binary::FloorDiv, above, below)
}

fn rebuild(resolver: &mut Resolver, input: &[Dim], lengths: &[i64], open: Option<usize>) -> Rule<Shape> {
    let factors = resolver.dims.factors(input);
    let whole = resolver.dims.rejoined(&factors);
    let mut shape = (regroup(resolver, factors, lengths, open, false))
        .or_else(|| regroup(resolver, whole, lengths, open, true))
        .ok_or(MISMATCH)?;
    single_window(resolver, input, &mut shape);
    // Tokens that are cut into as many areas as the map has rows look just like the map put back together.
    let follows = |dim: &Dim, side| resolver.dims.follows(*dim) == side;
    if input.iter().any(|dim| follows(dim, Follows::Both))
        && shape.first().is_some_and(|dim| follows(dim, Follows::Height))
    {
        resolver.assume(Assumption::TokensAreRows);
    }
    Ok(shape)
}

/// Deals the factors out to the target axes in memory order. Only if `may_split` is one that follows the size divided.
fn regroup(
    resolver: &mut Resolver,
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
            let units = queue.iter().take_while(|&&dim| resolver.dims.base(dim) == 1).count();
            let later = lengths[axis + 1..].iter().take_while(|&&length| length == 1).count();
            // After a count of windows comes the other count, although a window's side follows it too.
            let follows_count = axis > 0 && lengths[axis - 1] == 1 && shape.last() != Some(&Dim::ONE);

            // A leading 1 is the batch. A count of windows may stand there, but not a whole side that happens to be 1.
            let is_whole_side = |&dim: &Dim| resolver.dims.sites(dim).into_iter().next().is_none();
            let is_batch = axis == 0 && later == 0 && lengths.len() > 1 && queue.iter().take(units).all(is_whole_side);
            if !is_batch && (later > 0 || follows_count || !are_halves(resolver, queue.front(), queue.get(1))) {
                taken.extend(queue.drain(..units.saturating_sub(later)));
            }
        }

        let mut needed = length;
        while needed > 1 {
            let factor = queue.pop_front()?;
            let value = resolver.dims.base(factor);
            if needed % value == 0 {
                taken.push(factor);
                needed /= value;
                continue;
            }

            let is_fixed = resolver.dims.fixed(factor).is_some();
            let next_follows = queue.front().is_some_and(|&next| resolver.dims.fixed(next).is_none());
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
                queue.push_front(resolver.dims.product(&[factor, next]));
                continue;
            }

            let (outer, inner) = split(resolver, factor, needed, open.and_then(|open| open.checked_sub(axis)));
            taken.push(outer);
            queue.push_front(inner);
            needed = 1;
        }

        let is_unit_half = queue.front().is_some_and(|&next| resolver.dims.base(next) == 1)
            && are_halves(resolver, taken.last(), queue.front());
        if is_unit_half && lengths.get(axis + 1) != Some(&1) {
            taken.extend(queue.pop_front());
        }

        if axis + 1 == lengths.len() {
            taken.extend(queue.drain(..));
        }
        shape.push(resolver.dims.product(&taken));
    }

    Some(shape)
}

/// Whether two neighbours are the parts into which a Reshape split one side.
fn are_halves(resolver: &Resolver, outer: Option<&Dim>, inner: Option<&Dim>) -> bool {
    outer.zip(inner).is_some_and(|(&outer, &inner)| resolver.dims.rejoined(&[outer, inner]).len() == 1)
}

/// Divides a factor into an outer part of length `outer` and the rest. `open_in` is how many axes on the -1 is.
fn split(resolver: &mut Resolver, factor: Dim, outer: i64, open_in: Option<usize>) -> (Dim, Dim) {
    let inner = resolver.dims.base(factor) / outer;
    if resolver.dims.fixed(factor).is_some() {
        return (resolver.dims.constant(outer), resolver.dims.constant(inner));
    }

    let is_outer = match open_in {
        Some(0) => true,
        Some(1) => false,
        _ => {
            // A side is cut into windows of a fixed size; a list of tokens into a fixed number of areas.
            let is_outer = (resolver.dims.follows(factor) != Follows::Both) != resolver.is_flipped();
            resolver.assume(if is_outer { Assumption::FixedPartLength } else { Assumption::FixedPartCount });
            is_outer
        }
    };

    divide(resolver, factor, if is_outer { inner } else { outer }, is_outer)
}

fn divide(resolver: &mut Resolver, whole: Dim, by: i64, is_outer: bool) -> (Dim, Dim) {
    resolver.require(Condition::Multiple(whole, by));
    let quotient = resolver.dims.quotient(Quotient { whole, by, is_outer, site: resolver.at });
    let fixed = resolver.dims.constant(by);
    if is_outer { (quotient, fixed) } else { (fixed, quotient) }
}

/// A map that is exactly one window at the exported size, as in the last stage of a windowed transformer, looks
/// like a map with axes of 1 added. Marking it lets the choice be reversed if it turns out to change weights.
fn single_window(resolver: &mut Resolver, input: &[Dim], shape: &mut [Dim]) {
    let is = |axis: usize, side| shape.get(axis).is_some_and(|&dim| resolver.dims.follows(dim) == side);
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
        let side = shape[axis];
        let first = axis - usize::from(count_is_outer);
        (shape[first], shape[first + 1]) = if resolver.is_flipped() {
            divide(resolver, side, resolver.dims.base(side), count_is_outer)
        } else {
            divide(resolver, side, 1, !count_is_outer)
        };
    }

    resolver.assume(if resolver.is_flipped() { Assumption::FixedPartLength } else { Assumption::OneWindow });
}
