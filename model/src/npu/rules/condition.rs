//! The conditions that an operator rule can test on a node.

use crate::base::ids::NodeId;
use crate::graph::{Attribute, Graph, Node, Values, element_count};
use crate::layers::cut::before_decoding;
use crate::layers::sized::SizedLayers;
use crate::shape::ResolvedGraph;
use serde::Deserialize;

const FLOAT_TOLERANCE: f32 = 1e-3;

/// A float attribute that may have only one value.
#[derive(Debug, PartialEq, Deserialize)]
pub struct FixedFloat {
    attribute: String,
    default: f32,
    allowed: f32,
}

/// When a node breaks a rule. A condition that the file leaves open, such as an unknown shape, does not hold.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Always,
    OperatorNotIn(Vec<String>),
    TextIs {
        attribute: String,
        values: Vec<String>,
    },
    /// The attribute is there, and not all zeros.
    IsSet(String),
    FloatsDiffer(Vec<FixedFloat>),
    /// The second input is a constant other than these.
    OperandNotIn(Vec<f32>),
    BoundsNotIn(Vec<[f32; 2]>),
    OutsideGelu,
    InDecoding,
    OnFirstAxis,
    ReducesSpace,
    ReducesOneAxis,
    Grouped,
    UnequalPads,
    UnevenAverage,
    WindowAtLeast(i64),
    /// With groups, the window is not square or has at least this many points.
    GroupedWindowNotBelow(i64),
    /// Neither two different maps of one shape, nor a map with a scalar or one value a channel.
    OddOperands,
    TwoMaps,
    /// It pads with a value, or the channels by no multiple of this.
    OddPadding(i64),
    OddResize,
    OddJoin,
    /// It cuts several axes, or a map whose channels are no multiple of this across its rows or columns.
    OddSlice(i64),
    MovesAMap,
    BatchAboveOne,
    InputSideAtMost(u32),
    MapPointsAtLeast(i64),
    InputsAtLeast(i64),
}

impl Condition {
    /// Whether it can hold at one input size and not at another.
    pub fn follows_size(&self) -> bool {
        matches!(self, Self::InputSideAtMost(_) | Self::MapPointsAtLeast(_) | Self::InputsAtLeast(_))
    }

    /// If the condition holds for the node, the attribute or figure that makes it so.
    pub fn breach(&self, sized: &SizedLayers, id: NodeId) -> Option<String> {
        let model = &*sized.network.model;
        let node = model.graph.node(id);
        let subject = Probed { sized, model, node };

        match self {
            Self::Always => Some(String::new()),
            Self::OperatorNotIn(known) => (!known.contains(&node.op)).then(String::new),
            Self::TextIs { attribute, values } => {
                let text = node.text(attribute)?;
                values.iter().any(|value| value == text).then(|| format!("{attribute}={text}"))
            }
            Self::IsSet(attribute) => subject.set_attribute(attribute),
            Self::FloatsDiffer(floats) => floats.iter().find_map(|float| subject.differing(float)),
            Self::OperandNotIn(allowed) => {
                let value = subject.scalar(1)?;
                (!allowed.contains(&value)).then(|| format!("operand {value}"))
            }
            Self::BoundsNotIn(allowed) => {
                let bound = |name, index| subject.float(name).or(subject.scalar(index));
                let bounds = [bound("min", 1)?, bound("max", 2)?];
                (!allowed.contains(&bounds)).then(|| format!("bounds {bounds:?}"))
            }
            Self::OutsideGelu => (!is_in_gelu(&model.graph, id)).then(String::new),
            Self::InDecoding => (!before_decoding(model)[id.0]).then(String::new),
            Self::OnFirstAxis => {
                let is_of_data = model.plan.is_data(node.input(0)?);
                (is_of_data && node.int("axis").unwrap_or(0) == 0).then(|| "axis=0".into())
            }
            Self::ReducesSpace => subject.reduced_space(),
            Self::ReducesOneAxis => subject.axes(1).filter(|axes| axes.len() == 1).map(|axes| format!("axes={axes:?}")),
            Self::Grouped => node.int("group").filter(|&groups| groups > 1).map(|groups| format!("group={groups}")),
            Self::UnequalPads => subject.unequal_pads(),
            Self::UnevenAverage => subject.unequal_pads().or_else(|| subject.uncounted_pads()),
            Self::WindowAtLeast(points) => {
                let kernel = node.ints("kernel_shape")?;
                (element_count(kernel.iter().copied()) >= *points).then(|| format!("kernel_shape={kernel:?}"))
            }
            Self::GroupedWindowNotBelow(points) => subject.grouped_window(*points),
            Self::OddOperands => subject.odd_operands(),
            Self::TwoMaps => (subject.is_map(0) && subject.is_map(1)).then(|| "two maps".into()),
            Self::OddPadding(lanes) => subject.odd_padding(*lanes),
            Self::OddResize => subject.odd_resize(),
            Self::OddJoin => subject.odd_join(),
            Self::OddSlice(lanes) => subject.odd_slice(*lanes),
            Self::MovesAMap => subject.is_map(0).then(|| subject.input_text()),
            Self::BatchAboveOne | Self::InputSideAtMost(_) | Self::MapPointsAtLeast(_) | Self::InputsAtLeast(_) => {
                subject.too_large_or_small(self)
            }
        }
    }
}

/// PyTorch spells GELU as x * (1 + Erf(x / √2)) / 2.
fn is_in_gelu(graph: &Graph, erf: NodeId) -> bool {
    let is = |id: NodeId, operators: &[&str]| operators.contains(&graph.node(id).op.as_str());
    let is_scaled = graph.predecessors(erf).any(|before| is(before, &["Div", "Mul"]));
    let multiplies = |sum: NodeId| is(sum, &["Add"]) && graph.successors(sum).any(|next| is(next, &["Mul"]));
    is_scaled && graph.successors(erf).any(multiplies)
}

/// A node with the shapes around it.
struct Probed<'a> {
    sized: &'a SizedLayers,
    model: &'a ResolvedGraph,
    node: &'a Node,
}

impl Probed<'_> {
    fn dims(&self, input: usize) -> Option<Vec<i64>> {
        self.model.dimensions(self.node.input(input)?, &self.sized.shapes)
    }

    fn input_text(&self) -> String {
        let shape = self.node.input(0).map(|tensor| self.model.shape_text(tensor, &self.sized.shapes));
        format!("input {}", shape.unwrap_or_default())
    }

    /// Whether the input is more than a scalar or one value a channel.
    fn is_map(&self, input: usize) -> bool {
        self.dims(input).is_some_and(|dims| dims.iter().filter(|&&length| length > 1).count() > 1)
    }

    fn values(&self, input: usize) -> Option<&Values> {
        let tensor = self.model.graph.tensor(self.node.input(input)?);
        if let Some(constant) = &tensor.constant {
            return constant.values.as_ref();
        }

        match self.model.graph.node(tensor.producer?).attribute("value")? {
            Attribute::Tensor(constant) => constant.values.as_ref(),
            _ => None,
        }
    }

    fn scalar(&self, input: usize) -> Option<f32> {
        match self.values(input)? {
            Values::Floats(values) => values.first().copied(),
            Values::Ints(values) => values.first().map(|&value| value as f32),
        }
    }

    fn float(&self, attribute: &str) -> Option<f32> {
        match self.node.attribute(attribute)? {
            Attribute::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// A list that older operator sets give as an attribute, and newer ones as an input.
    fn list(&self, attribute: &str, input: usize) -> Option<&[i64]> {
        match self.values(input) {
            Some(Values::Ints(values)) => Some(values),
            _ => self.node.ints(attribute),
        }
    }

    /// Counted from the front.
    fn axes(&self, input: usize) -> Option<Vec<i64>> {
        let rank = self.dims(0)?.len().max(1) as i64;
        Some(self.list("axes", input)?.iter().map(|axis| axis.rem_euclid(rank)).collect())
    }

    fn set_attribute(&self, attribute: &str) -> Option<String> {
        match self.node.attribute(attribute)? {
            Attribute::Int(value) if *value != 0 => Some(format!("{attribute}={value}")),
            Attribute::Ints(values) if values.iter().any(|&value| value != 0) => {
                Some(format!("{attribute}={values:?}"))
            }
            _ => None,
        }
    }

    fn differing(&self, float: &FixedFloat) -> Option<String> {
        let value = self.float(&float.attribute).unwrap_or(float.default);
        ((value - float.allowed).abs() > FLOAT_TOLERANCE).then(|| format!("{}={value}", float.attribute))
    }

    fn reduced_space(&self) -> Option<String> {
        let plan = &self.model.plan;
        let tensor = self.node.input(0).filter(|&tensor| plan.is_map(tensor))?;
        let shape = plan.shape(tensor)?;
        let Some(axes) = self.axes(1) else { return self.node.input(1).is_none().then(|| "all axes".into()) };

        let follows_size = |&axis: &i64| shape.get(axis as usize).is_some_and(|&dim| plan.dims.fixed(dim).is_none());
        axes.iter().any(follows_size).then(|| format!("axes={axes:?}"))
    }

    fn unequal_pads(&self) -> Option<String> {
        let pads = self.node.ints("pads")?;
        let (before, after) = pads.split_at(pads.len() / 2);
        (before != after).then(|| format!("pads={pads:?}"))
    }

    fn uncounted_pads(&self) -> Option<String> {
        let pads = self.node.ints("pads")?;
        let is_too_wide = pads.iter().zip(self.node.ints("kernel_shape")?).any(|(pad, side)| *pad > side / 2);
        if is_too_wide {
            return Some(format!("pads={pads:?}"));
        }

        let is_padded = pads.iter().any(|&pad| pad > 0);
        (is_padded && !self.node.flag("count_include_pad")).then(|| "count_include_pad=0".into())
    }

    fn grouped_window(&self, points: i64) -> Option<String> {
        self.node.int("group").filter(|&groups| groups > 1)?;
        let weights = self.dims(1)?;
        let kernel = weights.get(2..)?;
        let dilations = self.node.ints("dilations").unwrap_or(&[1, 1]);
        let strides = self.node.ints("strides").unwrap_or(&[1, 1]);

        for (name, sides) in [("kernel_shape", kernel), ("strides", strides), ("dilations", dilations)] {
            if sides.first() != sides.last() {
                return Some(format!("{name}={sides:?}"));
            }
        }

        let side = (kernel.first()? - 1).saturating_mul(*dilations.first()?).saturating_add(1);
        (side.saturating_mul(side) >= points).then(|| format!("a dilated kernel of {side}x{side}"))
    }

    fn odd_operands(&self) -> Option<String> {
        if !self.is_map(0) || !self.is_map(1) {
            return None;
        }

        if self.node.op == "Mul" && self.node.input(0) == self.node.input(1) {
            return Some("the same map twice".into());
        }

        let [first, second] = [self.dims(0)?, self.dims(1)?];
        (first != second || self.node.op == "PRelu").then(|| format!("operands {first:?} and {second:?}"))
    }

    fn odd_padding(&self, lanes: i64) -> Option<String> {
        if let Some(value) = self.scalar(2).or(self.float("value"))
            && value != 0.0
        {
            return Some(format!("constant_value={value}"));
        }

        let pads @ [_, before, _, _, _, after, _, _] = self.list("pads", 1)? else { return None };
        (before % lanes != 0 || after % lanes != 0).then(|| format!("pads={pads:?}"))
    }

    fn odd_resize(&self) -> Option<String> {
        let coordinates = self.node.text("coordinate_transformation_mode").unwrap_or("half_pixel");
        let is_half_pixel = matches!(coordinates, "half_pixel" | "pytorch_half_pixel");

        if self.node.text("mode") != Some("linear") {
            let rounding = self.node.text("nearest_mode").unwrap_or("round_prefer_floor");
            let is_fine = if is_half_pixel { rounding.starts_with("round_prefer") } else { rounding == "floor" };
            return (!is_fine).then(|| format!("{coordinates} with nearest_mode={rounding}"));
        }

        if !is_half_pixel {
            return Some(format!("coordinate_transformation_mode={coordinates}"));
        }

        let [.., height @ (1..), width @ (1..)] = self.dims(0)?[..] else { return None };
        let [.., new_height, new_width] = self.model.dimensions(self.node.output()?, &self.sized.shapes)?[..] else {
            return None;
        };

        let is_one_whole_factor =
            new_height % height == 0 && new_width % width == 0 && new_height / height == new_width / width;
        (!is_one_whole_factor).then(|| format!("from {width}x{height} to {new_width}x{new_height}"))
    }

    fn odd_join(&self) -> Option<String> {
        if self.dims(0)?.len() != 4 {
            return Some(self.input_text());
        }
        (self.node.int("axis").unwrap_or(0).rem_euclid(4) == 0).then(|| "axis=0".into())
    }

    fn odd_slice(&self, lanes: i64) -> Option<String> {
        let axes = self.axes(3)?;
        let [axis] = axes[..] else { return Some(format!("axes={axes:?}")) };
        if axis == 1 {
            return None;
        }

        if let Some(steps) = self.list("steps", 4)
            && steps != [1]
        {
            return Some(format!("steps={steps:?}"));
        }
        (self.dims(0)?.get(1)? % lanes != 0).then(|| self.input_text())
    }

    fn too_large_or_small(&self, condition: &Condition) -> Option<String> {
        if let Condition::InputSideAtMost(side) = *condition {
            let size = self.sized.size?;
            return (size.width.min(size.height) <= side).then(|| format!("an input of {size}"));
        }

        let holds = match (condition, &self.dims(0)?[..]) {
            (Condition::BatchAboveOne, [batch, _, _, _]) => {
                *batch > 1 && self.model.graph.producer(self.node.input(0)?).is_none()
            }
            (Condition::MapPointsAtLeast(points), [_, _, height, width]) => height.saturating_mul(*width) >= *points,
            (Condition::InputsAtLeast(count), [_, inputs]) => inputs >= count,
            _ => false,
        };

        holds.then(|| self.input_text())
    }
}
