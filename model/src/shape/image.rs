//! Which inputs are images, and where their height and width are.

use crate::base::size::Size;
use crate::graph::operators::Family;
use crate::graph::{Graph, Input, STATED_SHAPE};

/// The index of the height axis, which the width follows, if the input is an image.
pub fn height_axis(graph: &Graph, input: &Input) -> Option<usize> {
    let dims = input.dims.as_ref()?;
    let first = dims.len().checked_sub(3).filter(|&batch_axes| batch_axes <= 1)?;
    let is_side = |axis: usize| dims[axis].is_none_or(|side| side > 4 && side <= Size::MAX_SIDE.into());
    let is_colour =
        |axis: usize| dims[axis].is_some_and(|channels| matches!(channels, 3 | 4) || (channels <= 2 && first == 1));
    let feeds_conv = graph.tensor(input.tensor).consumers.iter().any(|&node| graph.node(node).family() == Family::Conv);

    // Three axes into a convolution are a batch of sequences.
    let starts_with_channels = if first == 1 { is_colour(1) || feeds_conv } else { is_colour(0) && !feeds_conv };
    if starts_with_channels && is_side(first + 1) && is_side(first + 2) {
        Some(first + 1)
    } else {
        (is_side(first) && is_side(first + 1) && is_colour(first + 2)).then_some(first)
    }
}

/// The declared height and width, each `None` if dynamic.
pub fn declared_sides(graph: &Graph, input: &Input) -> Option<[Option<i64>; 2]> {
    let axis = height_axis(graph, input)?;
    let dims = input.dims.as_ref()?;
    Some([dims[axis], dims[axis + 1]])
}

/// The sides of the largest image input. Inputs with the same sides resize with it; all others stay.
pub fn main_sides(graph: &Graph) -> Option<[Option<i64>; 2]> {
    // A graph that states its shapes has them at one size only.
    graph.nodes.first().filter(|node| node.attribute(STATED_SHAPE).is_none())?;
    let area = |sides: &[Option<i64>; 2]| sides.iter().map(|side| side.unwrap_or(1 << 20)).product::<i64>();
    graph.inputs.iter().rev().filter_map(|input| declared_sides(graph, input)).max_by_key(area)
}
