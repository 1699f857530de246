//! From a [`Graph`] back to ONNX, with the weights marked as external. Projects store graphs this way.

use super::element;
use crate::graph::{Attribute, Constant, Graph, Values};
use crate::units::TensorId;
use prost::Message;
use std::collections::BTreeSet;
use tract_onnx::pb::{self, attribute_proto::AttributeType, tensor_shape_proto::dimension::Value};

pub fn encode(graph: &Graph) -> Vec<u8> {
    to_proto(graph).encode_to_vec()
}

fn entry(key: &str, value: String) -> pb::StringStringEntryProto {
    pb::StringStringEntryProto { key: key.into(), value }
}

pub(super) fn to_proto(graph: &Graph) -> pb::ModelProto {
    let name = |id: &Option<TensorId>| id.map_or(String::new(), |id| graph.tensor(id).name.clone());
    let node = graph.nodes.iter().map(|node| pb::NodeProto {
        name: node.name.clone(),
        op_type: node.op.clone(),
        domain: node.domain.clone(),
        input: node.inputs.iter().map(name).collect(),
        output: node.outputs.iter().map(name).collect(),
        attribute: node.attributes.iter().map(|(name, value)| attribute(name, value)).collect(),
        ..Default::default()
    });
    let initializer = graph.tensors.iter().filter_map(|known| Some(tensor(&known.name, known.constant.as_ref()?)));
    let input = graph.inputs.iter().map(|input| {
        let dim = |dim: &Option<i64>| pb::tensor_shape_proto::Dimension {
            value: dim.map(Value::DimValue),
            ..Default::default()
        };
        let shape = input.dims.as_ref().map(|dims| pb::TensorShapeProto { dim: dims.iter().map(dim).collect() });
        let value = Some(pb::type_proto::Value::TensorType(pb::type_proto::Tensor { elem_type: input.element, shape }));
        let r#type = Some(pb::TypeProto { value, ..Default::default() });
        pb::ValueInfoProto { name: name(&Some(input.tensor)), r#type, ..Default::default() }
    });
    let output = graph.outputs.iter().map(|&id| pb::ValueInfoProto { name: name(&Some(id)), ..Default::default() });
    let domains: BTreeSet<&str> = graph.nodes.iter().map(|node| node.domain.as_str()).chain([""]).collect();
    let version = |domain| if matches!(domain, "" | "ai.onnx") { graph.opset } else { 1 };
    pb::ModelProto {
        ir_version: 8,
        opset_import: domains
            .iter()
            .map(|&domain| pb::OperatorSetIdProto { domain: domain.into(), version: version(domain) })
            .collect(),
        graph: Some(pb::GraphProto {
            node: node.collect(),
            initializer: initializer.collect(),
            input: input.collect(),
            output: output.collect(),
            ..Default::default()
        }),
        metadata_props: graph
            .size_hint
            .iter()
            .map(|size| entry("imgsz", format!("[{}, {}]", size.height, size.width)))
            .collect(),
        ..Default::default()
    }
}

fn tensor(name: &str, constant: &Constant) -> pb::TensorProto {
    let mut tensor = pb::TensorProto {
        name: name.into(),
        dims: constant.dims.clone(),
        data_type: constant.element,
        ..Default::default()
    };
    match (&constant.values, constant.element) {
        (Some(Values::Ints(values)), element::INT64) => tensor.int64_data.clone_from(values),
        (Some(Values::Ints(values)), _) => tensor.int32_data = values.iter().map(|&value| value as i32).collect(),
        (Some(Values::Floats(values)), element::DOUBLE) => {
            tensor.double_data = values.iter().map(|&value| value.into()).collect()
        }
        (Some(Values::Floats(values)), element::FLOAT16) => {
            tensor.raw_data =
                values.iter().flat_map(|&value| tract_onnx::prelude::f16::from_f32(value).to_le_bytes()).collect();
        }
        (Some(Values::Floats(values)), _) => tensor.float_data.clone_from(values),
        (None, _) => {
            tensor.data_location = Some(pb::tensor_proto::DataLocation::External as i32);
            tensor.external_data = vec![entry("location", "weights.absent".into())];
        }
    }
    tensor
}

fn attribute(name: &str, value: &Attribute) -> pb::AttributeProto {
    let of = |kind: AttributeType| pb::AttributeProto { name: name.into(), r#type: kind as i32, ..Default::default() };
    match value {
        Attribute::Int(value) => pb::AttributeProto { i: *value, ..of(AttributeType::Int) },
        Attribute::Ints(values) => pb::AttributeProto { ints: values.clone(), ..of(AttributeType::Ints) },
        Attribute::Float(value) => pb::AttributeProto { f: *value, ..of(AttributeType::Float) },
        Attribute::Floats(values) => pb::AttributeProto { floats: values.clone(), ..of(AttributeType::Floats) },
        Attribute::Text(text) => pb::AttributeProto { s: text.clone().into_bytes(), ..of(AttributeType::String) },
        Attribute::Tensor(constant) => {
            pb::AttributeProto { t: Some(tensor("", constant)), ..of(AttributeType::Tensor) }
        }
    }
}
