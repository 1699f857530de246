//! Exact shapes at any input size, from a static or a dynamic export. docs/shapes.md describes the method.

mod dim;
mod fact;
mod image;
mod legal;
mod ops;
mod plan;
mod resolve;

pub use dim::{Dim, Follows};
pub use legal::LegalSizes;
pub(crate) use ops::{is_elementwise, weight_input};
pub(crate) use plan::{Plan, feeds_learned};

use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::notice::Notice;
use crate::units::{NodeId, Size, TensorId, counted};
use resolve::{Baked, Condition, Stuck};
use std::sync::OnceLock;

/// A graph that is ready to give its shapes at any size.
#[derive(Debug)]
pub struct Model {
    pub graph: Graph,
    pub(crate) plan: Plan,
    legal: OnceLock<LegalSizes>,
}

/// The value of every dimension at one size. It can be refilled without allocating.
#[derive(Clone, Debug, Default)]
pub struct Shapes {
    values: Vec<i64>,
    at_base: bool,
}

impl Shapes {
    pub fn of(&self, dim: Dim) -> i64 {
        self.values[dim.index()]
    }

    fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Equal(a, b) => self.of(a) == self.of(b),
            Condition::AtLeast(a, b) => self.of(a) >= self.of(b),
            Condition::Multiple(dim, of) => self.of(dim).checked_rem(of) == Some(0),
        }
    }
}

impl Model {
    pub fn new(graph: Graph) -> Result<Model> {
        Ok(Model { plan: Plan::resolve(&graph)?, graph, legal: OnceLock::new() })
    }

    /// The size of the export. `None` if the model has no image input.
    pub fn size(&self) -> Option<Size> {
        self.plan.size
    }

    /// Refills `shapes` and says whether the graph can take that size. `None` is the model's own.
    pub fn reshape(&self, size: Option<Size>, shapes: &mut Shapes) -> bool {
        let size = size.filter(|_| self.size().is_some()).or(self.size());
        self.plan.dims.evaluate(size.unwrap_or(Size::new(1, 1)), &mut shapes.values);
        shapes.at_base = size == self.size();
        shapes.at_base || self.broken(shapes).is_none()
    }

    fn broken(&self, shapes: &Shapes) -> Option<(Condition, NodeId)> {
        self.plan.conditions.iter().copied().find(|&(condition, _)| !shapes.holds(condition))
    }

    pub fn takes(&self, size: Size) -> bool {
        self.reshape(Some(size), &mut Shapes::default())
    }

    /// The shapes at a size, or an error that names the node that breaks and the nearest legal sizes.
    pub fn shapes(&self, size: Option<Size>) -> Result<Shapes> {
        let mut shapes = Shapes::default();
        let is_legal = self.reshape(size, &mut shapes);
        let (false, Some(size), Some((condition, node))) = (is_legal, size, self.broken(&shapes)) else {
            return Ok(shapes);
        };
        let why = match condition {
            Condition::Equal(a, b) => {
                format!("needs two lengths to be equal, and they would be {} and {}", shapes.of(a), shapes.of(b))
            }
            Condition::AtLeast(a, b) => {
                format!("needs a length of at least {}, and it would be {}", shapes.of(b), shapes.of(a))
            }
            Condition::Multiple(dim, of) => format!("needs a multiple of {of}, and it would get {}", shapes.of(dim)),
        };
        let nearest: Vec<String> = self.sizes_around(size).iter().map(Size::to_string).collect();
        let node = self.graph.node(node);
        bail!(
            "the model cannot take {size}: {} '{}' {why}. Nearest legal: {}.",
            node.op,
            node.name,
            nearest.join(" and ")
        )
    }

    /// A tensor's dimensions as expressions, if they are known at the size of `shapes`.
    pub(crate) fn known_shape(&self, tensor: TensorId, shapes: &Shapes) -> Option<&[Dim]> {
        self.plan.shape(tensor).filter(|_| shapes.at_base || !self.plan.facts[tensor.0].base_only)
    }

    pub fn dimensions(&self, tensor: TensorId, shapes: &Shapes) -> Option<Vec<i64>> {
        Some(self.known_shape(tensor, shapes)?.iter().map(|&dim| shapes.of(dim)).collect())
    }

    /// "1x16x320x320", "scalar", or "?".
    pub fn shape_text(&self, tensor: TensorId, shapes: &Shapes) -> String {
        match self.dimensions(tensor, shapes) {
            None => "?".into(),
            Some(dims) if dims.is_empty() => "scalar".into(),
            Some(dims) => dims.iter().map(i64::to_string).collect::<Vec<_>>().join("x"),
        }
    }

    /// Whether the node computes on the input's contents, and not only on constants or shapes.
    pub(crate) fn works_on_data(&self, node: NodeId) -> bool {
        self.graph.node(node).writes().any(|tensor| self.plan.is_data(tensor))
    }

    /// The inputs, then the outputs of every node.
    pub fn listed_tensors(&self) -> impl Iterator<Item = TensorId> {
        self.graph.inputs.iter().map(|input| input.tensor).chain(self.graph.nodes.iter().flat_map(|node| node.writes()))
    }

    /// What a reader must know about the shapes at this size, for the nodes that `counts` accepts.
    pub fn notices(&self, size: Option<Size>, counts: impl Fn(NodeId) -> bool) -> Vec<Notice> {
        let mut notices = Vec::new();
        let name = |node: NodeId| format!("{} '{}'", self.graph.node(node).op, self.graph.node(node).name);
        let mut note = |id, lines: Vec<String>, advice: &str| {
            if !lines.is_empty() {
                let more = if lines.len() > 3 { format!("; and {} more", lines.len() - 3) } else { String::new() };
                notices.push(Notice::new(id, format!("{}{more}. {advice}", lines[..lines.len().min(3)].join("; "))));
            }
        };
        let open_inputs = self.graph.inputs.iter().filter(|input| self.plan.shape(input.tensor).is_none());
        let open_inputs =
            open_inputs.map(|input| format!("Input '{}' has no fixed shape", self.graph.tensor(input.tensor).name));
        let stuck = self.plan.stuck.iter().filter(|(node, _)| counts(*node)).map(|(node, why)| match why {
            Stuck::DataDependent => format!("The output shape of {} depends on the data", name(*node)),
            Stuck::Invalid(reason) => format!("{} has no shape: {reason}", name(*node)),
            _ => format!("Neither chipfit nor tract has a rule for {}", name(*node)),
        });
        note(
            "unknown_shapes",
            open_inputs.chain(stuck).collect(),
            "What depends on it is unknown, and totals read \"at least\".",
        );
        if size.is_none() || size == self.size() {
            return notices;
        }
        if self.size().is_none() {
            note("no_image_input", vec!["The model has no image input".into()], "It is analysed at its own shape.");
            return notices;
        }
        let is_base_only = |tensor: TensorId| self.plan.facts[tensor.0].base_only && self.plan.is_data(tensor);
        let base_only = self.graph.node_ids().filter(|&id| {
            counts(id)
                && self.graph.node(id).writes().any(is_base_only)
                && !self.graph.node(id).reads().any(is_base_only)
        });
        let base_only = base_only.map(|node| format!("{} is known only at the exported size", name(node)));
        note("unknown_shapes", base_only.collect(), "What depends on it is unknown, and totals read \"at least\".");
        let assumed = self.plan.assumptions.iter().filter(|(node, _)| counts(**node));
        let assumed = assumed.map(|(node, what)| format!("{} {what}", name(*node)));
        note("assumed_shapes", assumed.collect(), "A static export does not settle this; a dynamic export does.");
        for (id, kinds, advice) in [
            (
                "resized_constants",
                Baked::Generated..=Baked::Generated,
                "These follow the input size and come back with a new export.",
            ),
            (
                "resized_embeddings",
                Baked::Embedding..=Baked::Embedding,
                "These follow the input size. A learned one, such as a position embedding, needs retraining or interpolating; a mask comes back with a new export.",
            ),
            (
                "learned_weights",
                Baked::DenseWeights..=Baked::ConvWeights,
                "These learned weights change shape at this size, so the model needs retraining.",
            ),
        ] {
            let resized =
                self.plan.resized.iter().filter(|resized| kinds.contains(&resized.kind) && counts(resized.node));
            let mut lines: Vec<_> = resized.map(|resized| (resized.tensor, resized.node)).collect();
            lines.dedup();
            let line = |(tensor, node): &(TensorId, NodeId)| {
                format!("'{}' of {}", self.graph.tensor(*tensor).name, name(*node))
            };
            let advice = format!("{advice} ({} in all.)", counted(lines.len(), "constant"));
            note(id, lines.iter().map(line).collect(), &advice);
        }
        notices
    }
}
