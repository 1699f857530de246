//! A small builder for weight-free graphs. The samples, the tests and the benchmarks use it.

use crate::error::Result;
use crate::graph::{Attribute, Constant, Draft, Graph, Input, Node, Values};
use crate::onnx::element;
use crate::units::TensorId;

/// A tensor of the graph that is being built.
pub type Wired = TensorId;
pub type Attributes<'a> = Vec<(&'a str, Attribute)>;

pub struct Builder {
    draft: Draft,
}

impl Default for Builder {
    fn default() -> Self {
        let mut draft = Draft::default();
        draft.graph.opset = 17;
        Self { draft }
    }
}

impl Builder {
    /// The tensor of this name, whether or not it has been written yet.
    pub fn tensor(&mut self, name: &str) -> Wired {
        self.draft.tensor(name)
    }

    /// A negative dimension is a dynamic one.
    pub fn input(&mut self, name: &str, dims: &[i64]) -> Wired {
        let (tensor, dims) =
            (self.draft.tensor(name), Some(dims.iter().map(|&dim| (dim >= 0).then_some(dim)).collect()));
        self.draft.graph.inputs.push(Input { tensor, element: element::FLOAT, dims });
        tensor
    }

    pub fn weights(&mut self, name: &str, dims: &[i64]) -> Wired {
        self.draft.constant(name, Constant { dims: dims.to_vec(), element: element::FLOAT, values: None })
    }

    fn small(&mut self, dims: Vec<i64>, element: i32, values: Values) -> Wired {
        let name = format!("constant{}", self.draft.graph.tensors.len());
        self.draft.constant(&name, Constant { dims, element, values: Some(values) })
    }

    pub fn ints(&mut self, values: &[i64]) -> Wired {
        self.small(vec![values.len() as i64], element::INT64, Values::Ints(values.to_vec()))
    }

    pub fn floats(&mut self, values: &[f32]) -> Wired {
        self.small(vec![values.len() as i64], element::FLOAT, Values::Floats(values.to_vec()))
    }

    pub fn int(&mut self, value: i64) -> Wired {
        self.small(vec![], element::INT64, Values::Ints(vec![value]))
    }

    pub fn float(&mut self, value: f32) -> Wired {
        self.small(vec![], element::FLOAT, Values::Floats(vec![value]))
    }

    /// An optional input that is left out.
    pub fn absent(&mut self) -> Wired {
        TensorId(usize::MAX)
    }

    pub fn named(
        &mut self,
        op: &str,
        name: &str,
        outputs: &[impl AsRef<str>],
        inputs: &[Wired],
        attributes: Attributes,
    ) -> Vec<Wired> {
        let (outputs, absent): (Vec<Wired>, _) =
            (outputs.iter().map(|name| self.draft.tensor(name.as_ref())).collect(), self.absent());
        self.draft.graph.nodes.push(Node {
            name: name.into(),
            op: op.into(),
            domain: String::new(),
            inputs: inputs.iter().map(|&input| (input != absent).then_some(input)).collect(),
            outputs: outputs.iter().copied().map(Some).collect(),
            attributes: attributes.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        });
        outputs
    }

    /// A node with one output, which is named as PyTorch names it.
    pub fn node(&mut self, op: &str, name: &str, inputs: &[Wired], attributes: Attributes) -> Wired {
        self.named(op, name, &[format!("{name}_output_0")], inputs, attributes)[0]
    }

    /// A node whose further inputs are lists of integers, such as Reshape or Slice.
    pub fn with_lists(&mut self, op: &str, name: &str, input: Wired, lists: &[&[i64]]) -> Wired {
        let inputs: Vec<Wired> = std::iter::once(input).chain(lists.iter().map(|list| self.ints(list))).collect();
        self.node(op, name, &inputs, vec![])
    }

    pub fn split(&mut self, name: &str, input: Wired, axis: i64, lengths: &[i64]) -> Vec<Wired> {
        let outputs: Vec<String> = (0..lengths.len()).map(|index| format!("{name}_output_{index}")).collect();
        let lengths = self.ints(lengths);
        self.named("Split", name, &outputs, &[input, lengths], vec![("axis", Attribute::Int(axis))])
    }

    pub fn concat(&mut self, name: &str, inputs: &[Wired], axis: i64) -> Wired {
        self.node("Concat", name, inputs, vec![("axis", Attribute::Int(axis))])
    }

    pub fn transpose(&mut self, name: &str, input: Wired, order: &[i64]) -> Wired {
        self.node("Transpose", name, &[input], vec![("perm", Attribute::Ints(order.to_vec()))])
    }

    /// A square convolution with a bias, padded by half its kernel. `channels` are those in and out.
    pub fn conv(
        &mut self,
        name: &str,
        input: Wired,
        channels: (i64, i64),
        kernel: i64,
        stride: i64,
        groups: i64,
    ) -> Wired {
        let weights = self.weights(&format!("{name}.weight"), &[channels.1, channels.0 / groups, kernel, kernel]);
        let bias = self.weights(&format!("{name}.bias"), &[channels.1]);
        let mut attributes = square_window(kernel, stride);
        attributes.push(("group", Attribute::Int(groups)));
        self.node("Conv", name, &[input, weights, bias], attributes)
    }

    /// Every tensor that no node reads becomes an output.
    pub fn finish(self) -> Result<Graph> {
        let mut graph = self.draft.finish()?;
        graph.outputs = graph
            .nodes
            .iter()
            .flat_map(Node::writes)
            .filter(|&tensor| graph.tensor(tensor).consumers.is_empty())
            .collect();
        Ok(graph)
    }
}

/// The attributes of a square window that is padded by half its size.
pub fn square_window(kernel: i64, stride: i64) -> Attributes<'static> {
    vec![
        ("kernel_shape", Attribute::Ints(vec![kernel; 2])),
        ("strides", Attribute::Ints(vec![stride; 2])),
        ("pads", Attribute::Ints(vec![kernel / 2; 4])),
    ]
}
