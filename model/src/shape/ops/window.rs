//! Operators that slide a window: convolutions, pooling, and the padding before them.

use super::{BAD_ATTRIBUTE, BAD_RANK, Outputs, one};
use crate::graph::Node;
use crate::graph::operators::Family;
use crate::shape::caveats::{Assumption, Baked};
use crate::shape::dim::{Binary, Dim};
use crate::shape::fact::{Fact, Shape};
use crate::shape::resolve::{InputAxis, Resolver, Rule};

/// The window along one spatial axis.
struct Window {
    span: i64,
    stride: i64,
    before: i64,
    after: i64,
    is_same: bool,
}

/// Attributes past this are damage, and would overflow.
const MAX_EXTENT: i64 = 1 << 24;

fn windows(node: &Node, kernel: &[i64]) -> Rule<Vec<Window>> {
    let window = |(axis, &kernel): (usize, &i64)| {
        let get = |name, index: usize, default| {
            let value = node.ints(name).map_or(Some(default), |values| values.get(index).copied());
            value.filter(|value| (default..MAX_EXTENT).contains(value)).ok_or(BAD_ATTRIBUTE)
        };

        if !(1..MAX_EXTENT).contains(&kernel) {
            return Err(BAD_ATTRIBUTE);
        }

        let half = node.ints("pads").map_or(0, |pads| pads.len() / 2);
        Ok(Window {
            span: (kernel - 1) * get("dilations", axis, 1)? + 1,
            stride: get("strides", axis, 1)?,
            before: get("pads", axis, 0)?,
            after: get("pads", axis + half, 0)?,
            is_same: node.text("auto_pad").is_some_and(|mode| mode.starts_with("SAME")),
        })
    };

    kernel.iter().enumerate().map(window).collect()
}

/// Whether uneven padding is TensorFlow's SAME, worked out for the exported size.
fn is_baked_same(resolver: &Resolver, input: Dim, window: &Window) -> bool {
    let length = resolver.dims.base(input);
    let needed = ((length + window.stride - 1) / window.stride - 1) * window.stride + window.span - length;
    let follows_size = !resolver.is_dynamic && resolver.dims.fixed(input).is_none();
    follows_size && window.stride > 1 && window.after == window.before + 1 && window.before + window.after == needed
}

fn slide(resolver: &mut Resolver, input: Dim, window: &Window, round_up: bool) -> Dim {
    if window.is_same || is_baked_same(resolver, input, window) {
        return resolver.dims.ceil_div(input, window.stride);
    }

    let reach = resolver.dims.affine(input, 1, window.before + window.after - window.span + window.stride);
    if !round_up || window.stride == 1 {
        return resolver.dims.floor_div(reach, window.stride);
    }

    // In ceil mode a window that would start in the padding after the input is dropped.
    let all = resolver.dims.ceil_div(reach, window.stride);
    let starts = resolver.dims.affine(input, 1, window.before);
    let starting_inside = resolver.dims.ceil_div(starts, window.stride);
    resolver.dims.binary(Binary::Min, all, starting_inside)
}

/// The input's shape, the weights' shape, and the windows.
fn convolution(resolver: &mut Resolver) -> Rule<(Shape, Shape, Vec<Window>)> {
    let input = resolver.shape(0)?;
    let weights = resolver.shape(resolver.node().operator.second_operand)?;
    if input.len() < 3 || weights.len() != input.len() {
        return Err(BAD_RANK);
    }

    let kernel: Vec<i64> = weights[2..].iter().map(|&dim| resolver.dims.base(dim)).collect();
    Ok((input, weights, windows(resolver.node(), &kernel)?))
}

pub fn conv(resolver: &mut Resolver) -> Outputs {
    let (input, weights, windows) = convolution(resolver)?;
    let source = resolver.node().operator.second_operand;
    let groups = resolver.node().int("group").unwrap_or(1);
    if groups == 1 {
        resolver.unify(InputAxis::new(0, 1), InputAxis::new(source, 1), Some(Baked::ConvWeights))?;
    } else if resolver.dims.base(weights[1]).checked_mul(groups) != Some(resolver.dims.base(input[1])) {
        return Err(BAD_ATTRIBUTE);
    } else if resolver.dims.fixed(input[1]).is_none() {
        let per_group = resolver.dims.floor_div(input[1], groups);
        resolver.resize_constant(InputAxis::new(source, 1), per_group, Some(Baked::ConvWeights));
    }

    let mut output = vec![input[0], weights[0]];
    output.extend(input[2..].iter().zip(&windows).map(|(&dim, window)| slide(resolver, dim, window, false)));
    one(output)
}

pub fn conv_transpose(resolver: &mut Resolver) -> Outputs {
    let node = resolver.node();
    let (input, weights, windows) = convolution(resolver)?;
    resolver.unify(InputAxis::new(0, 1), InputAxis::new(1, 0), Some(Baked::ConvWeights))?;
    let mut output = vec![input[0], resolver.dims.affine(weights[1], node.int("group").unwrap_or(1), 0)];
    for (axis, (&dim, window)) in input[2..].iter().zip(&windows).enumerate() {
        let from_end =
            |name| node.ints(name).and_then(|values| values.iter().rev().nth(windows.len() - 1 - axis)).copied();
        let offset = match from_end("output_shape") {
            Some(stated) => stated.saturating_sub(resolver.dims.base(dim).saturating_mul(window.stride)),
            None if window.is_same => 0,
            None => (window.span - window.stride - window.before - window.after)
                .saturating_add(from_end("output_padding").unwrap_or(0)),
        };
        output.push(resolver.dims.affine(dim, window.stride, offset));
    }

    one(output)
}

/// Where the spatial axes start: quantised pools may be channels-last.
fn first_spatial_axis(node: &Node) -> usize {
    if node.flag("channels_last") { 1 } else { 2 }
}

pub fn pool(resolver: &mut Resolver) -> Outputs {
    let node = resolver.node();
    let mut shape = resolver.shape(0)?;
    let windows = windows(node, node.ints("kernel_shape").ok_or(BAD_ATTRIBUTE)?)?;
    if shape.len() != windows.len() + 2 {
        return Err(BAD_RANK);
    }

    let spatial = &mut shape[first_spatial_axis(node)..][..windows.len()];
    let is_baked = !resolver.is_dynamic
        && spatial.iter().any(|&dim| resolver.dims.fixed(dim).is_none())
        && windows.iter().all(|window| window.before + window.after == 0 && !window.is_same);
    let sides = || spatial.iter().map(|&dim| resolver.dims.base(dim)).zip(&windows);
    let is_global = sides().all(|(side, window)| window.span == side && (side > 2 || node.op != "MaxPool"));
    // Adaptive pooling is exported as windows that tile the map. Ordinary pooling uses windows of 2 to 4.
    let is_adaptive = node.family() == Family::AveragePool
        && sides()
            .all(|(side, window)| window.span == window.stride && side % window.span == 0 && side / window.span <= 8)
        && windows.iter().all(|window| !(2..=4).contains(&window.span));
    let keeps_output = is_baked && (is_global || is_adaptive);
    if keeps_output {
        resolver.assume(Assumption::AdaptivePooling);
    }

    for (dim, window) in spatial.iter_mut().zip(&windows) {
        *dim = slide(resolver, *dim, window, node.flag("ceil_mode"));
        if keeps_output {
            *dim = resolver.dims.constant(resolver.dims.base(*dim));
        }
    }
    Ok(vec![Fact::of(shape); 2])
}

pub fn global_pool(resolver: &mut Resolver) -> Outputs {
    let mut shape = resolver.shape(0)?;
    let spatial = shape.len().checked_sub(2).ok_or(BAD_RANK)?;
    shape[first_spatial_axis(resolver.node())..][..spatial].fill(Dim::ONE);
    one(shape)
}

pub fn pad(resolver: &mut Resolver) -> Outputs {
    let mut shape = resolver.shape(0)?;
    let pads = resolver.list("pads", 1)?.ok_or(BAD_ATTRIBUTE)?;
    let axes = resolver.axes(3, shape.len())?.unwrap_or_else(|| (0..shape.len()).collect());
    if pads.len() != 2 * axes.len() {
        return Err(BAD_ATTRIBUTE);
    }

    let next = following_windows(resolver);
    for (index, &axis) in axes.iter().enumerate() {
        let before = pads[index];
        let after = pads[index + axes.len()];
        let window = next.as_ref().and_then(|windows| windows.get(axis.checked_sub(2)?)).and_then(|window| {
            let extent = |dim| resolver.dims.fixed(dim).filter(|pad| (0..MAX_EXTENT).contains(pad));
            Some(Window { before: extent(before)?, after: extent(after)?, ..*window })
        });

        shape[axis] = match window.filter(|window| is_baked_same(resolver, shape[axis], window)) {
            Some(window) => {
                let steps = resolver.dims.ceil_div(shape[axis], window.stride);
                resolver.assume(Assumption::SamePadding);
                resolver.dims.affine(steps, window.stride, window.span - window.stride)
            }
            None => resolver.dims.join(&[before, shape[axis], after]),
        };
    }

    one(shape)
}

/// The windows of the unpadded convolution or pool that is this node's only consumer.
fn following_windows(resolver: &Resolver) -> Option<Vec<Window>> {
    let [next] = resolver.graph.tensor(resolver.node().writes().next()?).consumers[..] else { return None };
    let next = resolver.graph.node(next);
    windows(next, next.ints("kernel_shape")?)
        .ok()
        .filter(|windows| windows.iter().all(|window| window.before + window.after == 0))
}
