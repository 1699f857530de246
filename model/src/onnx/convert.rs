//! From protobuf types to a [`Graph`], with local functions expanded in place.

use super::{element, external};
use crate::error::{Result, bail, error};
use crate::graph::{Attribute, Constant, Draft, Graph, Input, MAX_NODES, Node, Values, element_count};
use crate::units::Size;
use prost::Message;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use tract_onnx::pb::{self, AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto};

const MAX_FUNCTION_NESTING: usize = 32;
const MAX_KEPT_INTS: i64 = 256;
const MAX_KEPT_FLOATS: i64 = 8;

/// Default attribute values of local functions, a field that tract's protobuf types lack.
#[derive(prost::Message)]
pub struct Defaults {
    #[prost(message, repeated, tag = "25")]
    functions: Vec<FunctionDefaults>,
}

#[derive(prost::Message)]
struct FunctionDefaults {
    #[prost(message, repeated, tag = "11")]
    attributes: Vec<AttributeProto>,
}

pub fn check_node_count(count: usize) -> Result<()> {
    if count > MAX_NODES {
        bail!("the model has more nodes than the limit of {MAX_NODES}.");
    }
    Ok(())
}

/// One call of a local function: how its names and attributes map to the caller's.
#[derive(Default)]
struct Scope<'a> {
    prefix: String,
    tensors: HashMap<&'a str, String>,
    attributes: HashMap<&'a str, &'a AttributeProto>,
    depth: usize,
}

impl<'a> Scope<'a> {
    fn tensor(&self, name: &str) -> String {
        let local = || if name.is_empty() { String::new() } else { format!("{}{name}", self.prefix) };
        self.tensors.get(name).cloned().unwrap_or_else(local)
    }

    fn attributes(&self, node: &'a NodeProto) -> impl Iterator<Item = (&'a str, &'a AttributeProto)> {
        node.attribute.iter().filter_map(|attribute| {
            let referred = attribute.ref_attr_name.as_str();
            Some((
                attribute.name.as_str(),
                if referred.is_empty() { attribute } else { self.attributes.get(referred)? },
            ))
        })
    }
}

struct Converter<'a> {
    draft: Draft,
    functions: HashMap<(&'a str, &'a str), (&'a pb::FunctionProto, &'a FunctionDefaults)>,
    folder: Option<&'a Path>,
    visited: usize,
}

pub fn to_graph(model: &ModelProto, nodes: Vec<Vec<u8>>, defaults: &Defaults, folder: Option<&Path>) -> Result<Graph> {
    let empty = GraphProto::default();
    let graph = model.graph.as_ref().unwrap_or(&empty);
    let functions = model.functions.iter().zip(&defaults.functions).map(|(function, defaults)| {
        ((function.domain.as_deref().unwrap_or(""), function.name.as_deref().unwrap_or("")), (function, defaults))
    });
    let mut converter = Converter { draft: Draft::default(), functions: functions.collect(), folder, visited: 0 };
    for tensor in &graph.initializer {
        let constant = converter.constant(tensor);
        converter.draft.constant(&tensor.name, constant);
    }
    for sparse in &graph.sparse_initializer {
        if let Some(values) = &sparse.values {
            let constant = Constant { dims: sparse.dims.clone(), element: values.data_type, values: None };
            converter.draft.constant(&values.name, constant);
        }
    }
    graph.input.iter().for_each(|input| converter.input(input));
    for bytes in nodes {
        let node = NodeProto::decode(&*bytes).map_err(|_| error(super::strip::DAMAGED))?;
        converter.nodes(&[node], &Scope::default())?;
    }
    let mut draft = converter.draft;
    draft.graph.outputs = graph.output.iter().map(|output| draft.tensor(&output.name)).collect();
    let standard = model.opset_import.iter().find(|opset| matches!(opset.domain.as_str(), "" | "ai.onnx"));
    draft.graph.opset = standard.map_or(13, |opset| opset.version);
    draft.graph.size_hint = size_hint(model);
    draft.finish()
}

/// Ultralytics writes `imgsz: [height, width]`.
fn size_hint(model: &ModelProto) -> Option<Size> {
    let text = &model.metadata_props.iter().find(|entry| entry.key == "imgsz")?.value;
    let [height, width]: [i64; 2] = serde_json::from_str(text).ok()?;
    Size::checked(width, height)
}

impl Converter<'_> {
    fn input(&mut self, input: &pb::ValueInfoProto) {
        use pb::tensor_shape_proto::dimension::Value;
        let tensor = self.draft.tensor(&input.name);
        if self.draft.graph.tensor(tensor).constant.is_some() {
            return;
        }
        let declared = input.r#type.as_ref().and_then(|declared| declared.value.as_ref());
        let declared = declared.map(|pb::type_proto::Value::TensorType(tensor)| tensor);
        let dim = |dim: &pb::tensor_shape_proto::Dimension| match dim.value {
            Some(Value::DimValue(value)) if value > 0 => Some(value),
            _ => None,
        };
        let dims = declared.and_then(|tensor| Some(tensor.shape.as_ref()?.dim.iter().map(dim).collect()));
        let element = declared.map_or(element::FLOAT, |tensor| tensor.elem_type);
        self.draft.graph.inputs.push(Input { tensor, element, dims });
    }

    fn nodes(&mut self, nodes: &[NodeProto], scope: &Scope) -> Result<()> {
        if scope.depth > MAX_FUNCTION_NESTING {
            bail!("local functions call themselves, or nest deeper than the limit of {MAX_FUNCTION_NESTING}.");
        }
        for node in nodes {
            self.visited += 1;
            check_node_count(self.visited)?;
            let label = if node.name.is_empty() { node.output.first().unwrap_or(&node.op_type) } else { &node.name };
            let name = format!("{}{label}", scope.prefix);
            let Some(&(function, defaults)) = self.functions.get(&(node.domain.as_str(), node.op_type.as_str())) else {
                self.node(node, name, scope);
                continue;
            };
            let passed = (0..).map(|index| node.input.get(index).map_or(String::new(), |name| scope.tensor(name)));
            let results = function.output.iter().zip(&node.output).filter(|(_, actual)| !actual.is_empty());
            let tensors = (function.input.iter().map(String::as_str).zip(passed))
                .chain(results.map(|(formal, actual)| (formal.as_str(), scope.tensor(actual))))
                .collect();
            let defaults = defaults.attributes.iter().map(|attribute| (attribute.name.as_str(), attribute));
            let attributes = defaults.chain(scope.attributes(node)).collect();
            // Node names need not be unique, so the count keeps two calls' tensors apart.
            let prefix = format!("{name}#{}/", self.visited);
            self.nodes(&function.node, &Scope { prefix, tensors, attributes, depth: scope.depth + 1 })?;
        }
        Ok(())
    }

    fn node(&mut self, node: &NodeProto, name: String, scope: &Scope) {
        let attributes = (scope.attributes(node))
            .filter_map(|(name, value)| Some((name.to_owned(), self.attribute(value)?)))
            .collect();
        let mut id =
            |name: &str| Some(scope.tensor(name)).filter(|name| !name.is_empty()).map(|name| self.draft.tensor(&name));
        let inputs = node.input.iter().map(String::as_str).chain(captured(node)).map(&mut id).collect();
        let outputs = node.output.iter().map(|name| id(name)).collect();
        let (op, domain) = (node.op_type.clone(), node.domain.clone());
        self.draft.graph.nodes.push(Node { name, op, domain, inputs, outputs, attributes });
    }

    fn attribute(&self, attribute: &AttributeProto) -> Option<Attribute> {
        use pb::attribute_proto::AttributeType as Type;
        Some(match Type::try_from(attribute.r#type).ok()? {
            Type::Float => Attribute::Float(attribute.f),
            Type::Int => Attribute::Int(attribute.i),
            Type::String => Attribute::Text(String::from_utf8_lossy(&attribute.s).into_owned()),
            Type::Tensor => Attribute::Tensor(self.constant(attribute.t.as_ref()?)),
            Type::Floats => Attribute::Floats(attribute.floats.clone()),
            Type::Ints => Attribute::Ints(attribute.ints.clone()),
            _ => return None,
        })
    }

    fn constant(&self, tensor: &TensorProto) -> Constant {
        Constant { dims: tensor.dims.clone(), element: tensor.data_type, values: self.values(tensor) }
    }

    fn values(&self, tensor: &TensorProto) -> Option<Values> {
        let (width, most) = match tensor.data_type {
            element::INT64 => (8, MAX_KEPT_INTS),
            element::INT32 => (4, MAX_KEPT_INTS),
            element::BOOL => (1, MAX_KEPT_INTS),
            element::FLOAT16 if tensor.dims.len() <= 1 => (2, MAX_KEPT_FLOATS),
            element::FLOAT if tensor.dims.len() <= 1 => (4, MAX_KEPT_FLOATS),
            element::DOUBLE if tensor.dims.len() <= 1 => (8, MAX_KEPT_FLOATS),
            _ => return None,
        };
        let count =
            Some(element_count(tensor.dims.iter().copied())).filter(|count| (0..=most).contains(count))? as usize;
        let fetched = self.folder.and_then(|folder| external::read_small(tensor, count * width, folder));
        let raw = fetched.as_deref().unwrap_or(&tensor.raw_data);
        let words = raw
            .chunks_exact(width)
            .map(|bytes| bytes.iter().rev().fold(0u64, |word, &byte| word << 8 | u64::from(byte)));
        let narrow = tensor.int32_data.iter().copied();
        let half = |bits: u16| tract_onnx::prelude::f16::from_bits(bits).to_f32();
        let values = match tensor.data_type {
            element::INT64 => {
                Values::Ints(words.map(|word| word as i64).chain(tensor.int64_data.iter().copied()).collect())
            }
            element::FLOAT => Values::Floats(
                words.map(|word| f32::from_bits(word as u32)).chain(tensor.float_data.iter().copied()).collect(),
            ),
            element::FLOAT16 => {
                Values::Floats(words.map(|word| word as u16).chain(narrow.map(|word| word as u16)).map(half).collect())
            }
            element::DOUBLE => Values::Floats(
                words.map(f64::from_bits).chain(tensor.double_data.iter().copied()).map(|value| value as f32).collect(),
            ),
            _ => Values::Ints(words.map(|word| word as i32).chain(narrow).map(i64::from).collect()),
        };
        let length = match &values {
            Values::Ints(values) => values.len(),
            Values::Floats(values) => values.len(),
        };
        (length == count).then_some(values)
    }
}

/// Tensors of the enclosing graph that an If or Loop body reads. They order the node like any other input.
fn captured(node: &NodeProto) -> Vec<&str> {
    let mut names = Vec::new();
    for body in node.attribute.iter().flat_map(|attribute| attribute.g.iter().chain(&attribute.graphs)) {
        let inputs = body.input.iter().map(|input| &input.name);
        let constants = body.initializer.iter().map(|tensor| &tensor.name);
        let written = body.node.iter().flat_map(|node| &node.output);
        let own: HashSet<&str> = inputs.chain(constants).chain(written).map(String::as_str).collect();
        let read = body.node.iter().flat_map(|node| node.input.iter().map(String::as_str).chain(captured(node)));
        names.extend(read.filter(|name| !name.is_empty() && !own.contains(name)));
    }
    names
}
