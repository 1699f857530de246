//! Rewrites the parameters in which an export has its size baked, from the shapes at the new one.

use super::refusals::{refusal, unsure};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::ids::{NodeId, TensorId};
use crate::graph::onnx::element;
use crate::graph::onnx::original::Original;
use crate::graph::onnx::patch::{NodeChange, Patch};
use crate::graph::operators::Family;
use crate::graph::{Attribute, Constant, Node, Values};
use crate::layers::sized::SizedLayers;
use crate::shape::ResolvedGraph;
use crate::shape::caveats::Assumption;
use crate::shape::fact::Role;
use crate::shape::fact::Value;
use std::collections::BTreeMap;

/// A parameter that old opsets give as an attribute and new ones as an input. Some are only ever one of the two.
#[derive(Clone, Copy)]
struct Parameter {
    name: &'static str,
    input: Option<usize>,
}

const fn input(name: &'static str, position: usize) -> Parameter {
    Parameter { name, input: Some(position) }
}

const fn attribute(name: &'static str) -> Parameter {
    Parameter { name, input: None }
}

/// The error for a change that would have to be made inside a local function.
pub fn inside_function(name: &str) -> Error {
    ErrorKind::Request.error(format!("'{name}' would have to change, and lies inside a local function. Inline the functions first, with onnx.inliner."))
}

/// Adds to the patch what each of the `kept` nodes needs.
pub fn rewrite(sized: &SizedLayers, kept: &[bool], original: &Original, patch: &mut Patch) -> Result<()> {
    let model = &sized.network.model;
    let written = original.written_by_operators();

    for id in model.graph.node_ids().filter(|id| kept[id.0]) {
        let node = model.graph.node(id);
        let Some(output) = node.output() else { continue };
        let dims = |tensor: Option<TensorId>| model.dimensions(tensor?, &sized.shapes);
        let Some((before, after)) = dims(node.input(0)).zip(dims(Some(output))) else { continue };

        let name = &model.graph.tensor(output).name;
        let mut rewriter = Rewriter {
            sized,
            id,
            node,
            name,
            before,
            after,
            change: NodeChange::default(),
            constants: BTreeMap::new(),
        };

        rewriter.rewrite()?;

        let Rewriter { change, constants, .. } = rewriter;
        if change == NodeChange::default() && constants.is_empty() {
            continue;
        }

        if written.get(name.as_str()).is_none_or(|op| *op != node.op) {
            // A dynamic export needs no change to be right.
            if model.plan.is_dynamic {
                continue;
            }

            return Err(inside_function(&node.name));
        }

        patch.constants.extend(constants);
        if change != NodeChange::default() {
            patch.nodes.insert(name.clone(), change);
        }
    }

    Ok(())
}

/// Works on one node.
struct Rewriter<'a> {
    sized: &'a SizedLayers,
    id: NodeId,
    node: &'a Node,
    /// Of its first output.
    name: &'a str,
    /// The shape of its first input.
    before: Vec<i64>,
    /// The shape of its first output.
    after: Vec<i64>,
    change: NodeChange,
    constants: BTreeMap<String, Constant>,
}

fn list_of(values: Vec<i64>) -> Constant {
    Constant { dims: vec![values.len() as i64], element: element::INT64, values: Some(Values::Ints(values)) }
}

impl Rewriter<'_> {
    fn model(&self) -> &ResolvedGraph {
        &self.sized.network.model
    }

    fn rewrite(&mut self) -> Result<()> {
        let node = self.node;
        if node.family() == Family::ShapeQuery {
            self.fold_shape();
            return Ok(());
        }

        // What works only on constants and shapes is the same at every size, or follows from the folded shapes.
        if !node.output().is_some_and(|tensor| self.model().plan.is_data(tensor)) {
            return Ok(());
        }

        match node.op.as_str() {
            "Reshape" => self.reshape(),
            "Resize" | "Upsample" => self.resize()?,
            "Expand" => self.expand(),
            "Tile" => self.set(
                input("repeats", 1),
                self.after.iter().zip(&self.before).map(|(after, before)| after / before.max(&1)).collect(),
            ),
            "Slice" => self.slice()?,
            "Split" => self.split(),
            "Pad" => self.pad(),
            "TopK" => self.top_k(),
            "ConvTranspose" => self.set_ends(attribute("output_shape")),
            "AffineGrid" | "Col2Im" | "MaxUnpool" | "SplitToSequence" if !self.model().plan.is_dynamic => {
                return Err(unsure(self.sized, self.id, "has a size baked in that chipfit cannot rewrite"));
            }
            _ if node.family().slides() => self.window(),
            _ => {}
        }

        Ok(())
    }

    /// The values of an input at the new size, if they are known.
    fn values(&self, position: usize) -> Option<Vec<f64>> {
        let shapes = &self.sized.shapes;
        let number = |value: &Value| match *value {
            Value::Int(dim) => shapes.of(dim) as f64,
            Value::Float(number) => number,
            Value::Ratio(above, below) => shapes.of(above) as f64 / shapes.of(below) as f64,
        };

        Some(self.model().plan.facts[self.node.input(position)?.0].values.as_ref()?.iter().map(number).collect())
    }

    /// What the parameter would be if it were left alone.
    fn stated(&self, parameter: Parameter) -> Option<Vec<i64>> {
        match self.node.ints(parameter.name) {
            Some(values) => Some(values.to_vec()),
            None => Some(self.values(parameter.input?)?.into_iter().map(|value| value as i64).collect()),
        }
    }

    /// Whether the graph works the parameter out from shapes, which a compiler cannot follow.
    fn is_computed(&self, parameter: Parameter) -> bool {
        parameter
            .input
            .and_then(|position| self.node.input(position))
            .is_some_and(|tensor| self.model().plan.role(tensor) == Role::Shape)
    }

    /// Gives the parameter these values, if the node has it.
    fn set(&mut self, parameter: Parameter, values: Vec<i64>) {
        if self.stated(parameter).as_ref() == Some(&values) && !self.is_computed(parameter) {
            return;
        }

        if self.node.ints(parameter.name).is_some() {
            self.change.attributes.insert(parameter.name, Attribute::Ints(values));
        } else if let Some(position) = parameter.input
            && self.node.input(position).is_some()
        {
            self.set_input(position, parameter.name, list_of(values));
        }
    }

    /// Other nodes may read the old constant too, so the new one gets a name of its own.
    fn set_input(&mut self, position: usize, what: &str, constant: Constant) {
        let name = format!("{}/chipfit_{what}", self.name);
        self.change.inputs.insert(position, name.clone());
        self.constants.insert(name, constant);
    }

    /// Gives the parameter the output's last lengths, as many as it has.
    fn set_ends(&mut self, parameter: Parameter) {
        if let Some(stated) = self.stated(parameter) {
            self.set(parameter, self.after[self.after.len().saturating_sub(stated.len())..].to_vec());
        }
    }

    fn axis(&self, stated: i64) -> usize {
        stated.rem_euclid(self.after.len().max(1) as i64) as usize
    }

    /// The axes that a list of values is for.
    fn axes(&self, parameter: Parameter) -> Vec<usize> {
        match self.stated(parameter) {
            Some(axes) => axes.into_iter().map(|axis| self.axis(axis)).collect(),
            None => (0..self.after.len()).collect(),
        }
    }

    fn fold_shape(&mut self) {
        let facts = &self.model().plan.facts;
        let length = |value: &Value| if let Value::Int(dim) = value { Some(self.sized.shapes.of(*dim)) } else { None };
        let values =
            self.node.output().and_then(|tensor| facts[tensor.0].values.as_ref()?.iter().map(length).collect());

        if let Some(values) = values {
            self.constants.insert(self.name.into(), Constant { dims: self.after.clone(), ..list_of(values) });
        }
    }

    fn reshape(&mut self) {
        let target = input("shape", 1);
        let holds = |(axis, (&stated, after)): (usize, (&i64, &i64))| {
            stated == *after || stated == -1 || (stated == 0 && self.before.get(axis) == Some(after))
        };

        if self.is_computed(target)
            || !self.stated(target).is_some_and(|stated| stated.iter().zip(&self.after).enumerate().all(holds))
        {
            self.set(target, self.after.clone());
        }
    }

    fn expand(&mut self) {
        let target = input("shape", 1);
        let from_end = |lengths: &[i64], axis: usize| lengths.iter().rev().nth(axis).copied().unwrap_or(1);
        let is_stretched_as_stated = |stated: Vec<i64>| {
            (0..self.after.len()).all(|axis| {
                let [stated, before, after] =
                    [&stated, &self.before, &self.after].map(|lengths| from_end(lengths, axis));
                stated == after || (stated == 1 && before == after)
            })
        };

        if self.is_computed(target) || !self.stated(target).is_some_and(is_stretched_as_stated) {
            self.set(target, self.after.clone());
        }
    }

    fn resize(&mut self) -> Result<()> {
        let axes = self.axes(attribute("axes"));
        if self.values(3).is_some_and(|sizes| !sizes.is_empty()) {
            self.set(input("sizes", 3), axes.iter().map(|&axis| self.after[axis]).collect());
            return Ok(());
        }

        let position = if self.node.inputs.len() == 2 { 1 } else { 2 };
        let stated = match self.node.attribute("scales") {
            Some(Attribute::Floats(scales)) => Some(scales.iter().map(|&scale| scale.into()).collect()),
            _ => self.values(position),
        };

        let Some(stated): Option<Vec<f64>> = stated else { return Ok(()) };

        // Only a pooled map that is stretched back to another map's size has a scale that follows the size.
        let mut scales: Vec<f32> = stated.iter().map(|&scale| scale as f32).collect();
        let mut is_changed = false;
        for (scale, &axis) in scales.iter_mut().zip(&axes) {
            if (self.before[axis] as f32 * *scale).floor() as i64 != self.after[axis] {
                if self.before[axis] != 1 {
                    return Err(unsure(self.sized, self.id, "has a scale that rounds differently there"));
                }
                *scale = self.after[axis] as f32;
                is_changed = true;
            }
        }

        if is_changed && self.node.attribute("scales").is_some() {
            self.change.attributes.insert("scales", Attribute::Floats(scales));
        } else if is_changed {
            self.set_input(
                position,
                "scales",
                Constant {
                    dims: vec![scales.len() as i64],
                    element: element::FLOAT,
                    values: Some(Values::Floats(scales)),
                },
            );
        }

        Ok(())
    }

    fn slice(&mut self) -> Result<()> {
        let [starts, ends] = [input("starts", 1), input("ends", 2)];
        let (Some(bounds), Some(mut from), Some(mut to)) =
            (self.sized.network.model.plan.slices.get(&self.id), self.stated(starts), self.stated(ends))
        else {
            return Ok(());
        };

        for (index, bound) in bounds.iter().enumerate().filter(|(_, bound)| bound.follows_size) {
            let length = self.before[bound.axis];
            let position = |stated: i64| if stated < 0 { stated.saturating_add(length) } else { stated };
            let wanted = [bound.from, bound.to].map(|dim| self.sized.shapes.of(dim));

            if bound.step < 0 {
                let covered =
                    [position(to[index]).clamp(-1, length - 1) + 1, position(from[index]).clamp(0, length - 1) + 1];
                if covered != wanted {
                    return Err(unsure(self.sized, self.id, "runs backwards between baked bounds"));
                }

                continue;
            }

            for (stated, wanted) in [&mut from[index], &mut to[index]].into_iter().zip(wanted) {
                if position(*stated).clamp(0, length) != wanted {
                    *stated = wanted;
                }
            }
        }

        // ONNX wants one integer type for all of a Slice's lists.

        self.set(starts, from);
        self.set(ends, to);
        if !self.change.inputs.is_empty()
            && (1..5)
                .filter_map(|position| self.node.input(position))
                .any(|tensor| super::element_of(&self.model().graph, tensor) == element::INT32)
        {
            return Err(refusal(
                self.sized,
                self.id,
                "has 32-bit bounds, which chipfit does not rewrite. Export the model again.",
            ));
        }

        Ok(())
    }

    fn split(&mut self) {
        let axis = self.axis(self.node.int("axis").unwrap_or(0));
        let length = |tensor: &Option<TensorId>| Some(self.model().dimensions((*tensor)?, &self.sized.shapes)?[axis]);
        if let Some(lengths) = self.node.outputs.iter().map(length).collect() {
            self.set(input("split", 1), lengths);
        }
    }

    fn top_k(&mut self) {
        let count = self.after[self.axis(self.node.int("axis").unwrap_or(-1))];
        if self.node.int("k").is_some_and(|stated| stated != count) {
            self.change.attributes.insert("k", Attribute::Int(count));
        } else {
            self.set(input("k", 1), vec![count]);
        }
    }

    /// SAME padding puts the odd pixel at the end.
    fn pad(&mut self) {
        let pads = input("pads", 1);
        let Some(mut values) = self.stated(pads) else { return };

        let axes = self.axes(input("axes", 3));
        for (index, &axis) in axes.iter().enumerate() {
            let total = self.after[axis] - self.before[axis];
            if values[index] + values[index + axes.len()] != total {
                values[index] = total / 2;
                values[index + axes.len()] = total - total / 2;
            }
        }

        self.set(pads, values);
    }

    fn window(&mut self) {
        let first = if self.node.flag("channels_last") { 1 } else { 2 };
        let Some(sides) = self.before.len().checked_sub(2) else { return };
        if self.model().plan.assumptions.get(&self.id) == Some(&Assumption::AdaptivePooling) {
            return self.set(attribute("kernel_shape"), self.before[first..][..sides].to_vec());
        }

        let weights = self
            .node
            .input(self.node.operator.second_operand)
            .and_then(|tensor| self.model().dimensions(tensor, &self.sized.shapes));
        let kernel = self.stated(attribute("kernel_shape")).or(weights.map(|dims| dims[2..].to_vec()));
        let (Some(kernel), Some(mut pads)) = (kernel, self.stated(attribute("pads"))) else { return };

        for side in 0..sides.min(pads.len() / 2) {
            let setting = |name| self.node.ints(name).map_or(1, |values| values[side]);
            let needed =
                (self.after[first + side] - 1) * setting("strides") + (kernel[side] - 1) * setting("dilations") + 1
                    - self.before[first + side];

            // Only uneven padding is taken as SAME, and it falls short only where the side has become odd.
            if pads[side + sides] == pads[side] + 1
                && needed > pads[side] + pads[side + sides]
                && !self.node.flag("ceil_mode")
            {
                pads[side] = needed / 2;
                pads[side + sides] = needed - needed / 2;
            }
        }

        self.set(attribute("pads"), pads);
    }
}
