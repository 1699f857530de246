//! Rebuilds a detector's anchor and stride tables, by a rule that first reproduces the file's own values.
//!
//! A table has a value for each cell of each level's grid. Within one level and one lane, such as the x of the
//! anchors, the rule is a start plus a step for each column and each row.

use super::refusals::unsure;
use crate::base::error::Result;
use crate::base::ids::{NodeId, TensorId};
use crate::base::size::Size;
use crate::graph::onnx::original::Original;
use crate::graph::onnx::patch::Patch;
use crate::graph::{Constant, Graph, Values, element_count};
use crate::layers::sized::SizedLayers;
use crate::shape::caveats::Baked;
use crate::shape::dim::{Dim, Dims, Follows};
use std::collections::{BTreeMap, HashMap};

/// The tables of one model may hold this many values in all, so that a huge size cannot exhaust the memory.
const MOST_VALUES: i64 = 64 << 20;

/// One value of a table, by what it is for.
#[derive(Clone, Default)]
struct Cell {
    /// Its level, and its indices on the axes that are neither rows nor columns.
    lane: Vec<i64>,
    /// Its column and its row.
    place: [i64; 2],
    /// The columns and the rows of its level.
    grid: [i64; 2],
}

/// The rule of one lane.
#[derive(Clone, Copy, Default)]
struct Rule {
    start: f32,
    steps: [f32; 2],
}

impl Rule {
    fn value(self, cell: &Cell) -> f32 {
        self.start + self.steps[0] * cell.place[0] as f32 + self.steps[1] * cell.place[1] as f32
    }
}

/// Adds the rebuilt tables of the `kept` nodes to the patch, and returns how many there are.
pub fn rebuild(sized: &SizedLayers, kept: &[bool], original: &mut Original, patch: &mut Patch) -> Result<usize> {
    let model = &sized.network.model;
    let tables: BTreeMap<TensorId, NodeId> = model
        .plan
        .resized
        .iter()
        .filter(|resized| resized.kind == Baked::Generated && kept[resized.node.0])
        .map(|resized| (resized.tensor, resized.node))
        .collect();

    for (&tensor, &node) in &tables {
        let name = &model.graph.tensor(tensor).name;
        let Some(constant) = rebuilt(sized, tensor, original) else {
            return Err(unsure(
                sized,
                node,
                &format!("reads '{name}', a table that follows the size by no rule that gives the file's own values"),
            ));
        };

        patch.constants.insert(name.clone(), constant);
    }

    Ok(tables.len())
}

fn rebuilt(sized: &SizedLayers, tensor: TensorId, original: &mut Original) -> Option<Constant> {
    let model = &sized.network.model;
    let dims = &model.plan.dims;
    let shape = model.known_shape(tensor, &sized.shapes)?;
    let lengths = model
        .dimensions(tensor, &sized.shapes)
        .filter(|lengths| element_count(lengths.iter().copied()) <= MOST_VALUES)?;

    let source = literal_behind(&model.graph, tensor);
    let values = original.floats(&model.graph.tensor(source).name)?;
    let rules = fit(&cells(dims, shape, &|dim| dims.base(dim)).collect::<Vec<_>>(), &values, model.size()?)?;

    let values = cells(dims, shape, &|dim| sized.shapes.of(dim))
        .map(|cell| Some(rules.get(&cell.lane)?.value(&cell)))
        .collect::<Option<_>>()?;
    Some(Constant {
        dims: lengths,
        element: super::element_of(&model.graph, source),
        values: Some(Values::Floats(values)),
    })
}

/// The constant that the tensor is a view of, with its values in the same order.
fn literal_behind(graph: &Graph, mut tensor: TensorId) -> TensorId {
    while let Some(view) = graph.producer(tensor)
        && matches!(view.op.as_str(), "Identity" | "Reshape" | "Squeeze" | "Unsqueeze")
        && let Some(source) = view.input(0)
    {
        tensor = source;
    }

    tensor
}

/// What each value of a tensor of this shape is for, in memory order.
fn cells<'a>(dims: &'a Dims, shape: &'a [Dim], length: &'a dyn Fn(Dim) -> i64) -> impl Iterator<Item = Cell> + 'a {
    let levels_of =
        |&axis: &Dim| dims.parts(axis).into_iter().map(|part| dims.rejoined(&dims.factors(&[part]))).collect();
    let axes: Vec<Vec<Vec<Dim>>> = shape.iter().map(levels_of).collect();

    (0..shape.iter().map(|&dim| length(dim)).product()).map(move |mut index: i64| {
        let mut cell = Cell::default();
        for (&axis, levels) in shape.iter().zip(&axes).rev() {
            cell.locate(index % length(axis), levels, dims, length);
            index /= length(axis);
        }

        cell
    })
}

impl Cell {
    /// Takes in its position on an axis that holds these levels, each a product of factors.
    fn locate(&mut self, mut position: i64, levels: &[Vec<Dim>], dims: &Dims, length: &dyn Fn(Dim) -> i64) {
        for (level, factors) in levels.iter().enumerate() {
            let count: i64 = factors.iter().map(|&factor| length(factor)).product();
            if position >= count {
                position -= count;
                continue;
            }

            self.lane.push(level as i64);
            for &factor in factors.iter().rev() {
                let index = position % length(factor);
                position /= length(factor);
                match dims.follows(factor) {
                    side @ (Follows::Width | Follows::Height) => {
                        let side = usize::from(side == Follows::Height);
                        self.place[side] = index;
                        self.grid[side] = length(factor);
                    }
                    _ => self.lane.push(index),
                }
            }

            return;
        }
    }
}

/// The rule of each lane, if they give every one of `values` and would hold at any other size.
fn fit(cells: &[Cell], values: &[f32], size: Size) -> Option<HashMap<Vec<i64>, Rule>> {
    let mut rules: HashMap<Vec<i64>, Rule> = HashMap::new();
    for (cell, &value) in cells.iter().zip(values) {
        let rule = rules.entry(cell.lane.clone()).or_default();
        match cell.place {
            [0, 0] => rule.start = value,
            [1, 0] => rule.steps[0] = value - rule.start,
            [0, 1] => rule.steps[1] = value - rule.start,
            _ => {}
        }
    }

    // A table that is normalised by the input size has such a rule too, but another one at every size.
    let is_size_free = |cell: &Cell, rule: Rule| {
        let counts_cells_or_pixels = |side: usize| {
            let stride = [size.width, size.height][side] as f32 / cell.grid[side] as f32;
            cell.grid[side] > 1 && [0.0, 1.0, stride].contains(&rule.steps[side])
        };

        (0..2).all(counts_cells_or_pixels) && (rule.steps != [0.0; 2] || rule.start >= 1.0)
    };

    let holds = |(cell, &value): (&Cell, &f32)| {
        let rule = rules[&cell.lane];
        rule.value(cell) == value && is_size_free(cell, rule)
    };

    (cells.len() == values.len() && cells.iter().zip(values).all(holds)).then_some(rules)
}
