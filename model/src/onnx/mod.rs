//! The only code that sees tract. It turns ONNX files into a [`Graph`] without ever holding the weights.

mod convert;
mod encode;
mod external;
mod reference;
mod strip;

pub use encode::encode;
pub use reference::{node_shapes, tract_shapes};

use crate::error::{Result, bail};
use crate::graph::Graph;
use prost::Message;
use std::io::{Read, Seek};
use std::path::Path;
use tract_onnx::pb::ModelProto;

/// ONNX's `TensorProto.DataType` values that chipfit tells apart.
pub mod element {
    pub const FLOAT: i32 = 1;
    pub const INT32: i32 = 6;
    pub const INT64: i32 = 7;
    pub const BOOL: i32 = 9;
    pub const FLOAT16: i32 = 10;
    pub const DOUBLE: i32 = 11;
    pub const BFLOAT16: i32 = 16;
}

/// Reads a model of `length` bytes. `folder` is the only place in which external data is looked for.
pub fn read(source: impl Read + Seek, length: u64, folder: Option<&Path>) -> Result<Graph> {
    let strip::Outline { model: outline, nodes } = strip::without_weights(source, length)?;
    let (Ok(model), Ok(defaults)) = (ModelProto::decode(&*outline), convert::Defaults::decode(&*outline)) else {
        bail!("{}", strip::DAMAGED);
    };
    drop(outline);
    // Writers put the opset after the graph, so a file that is cut between the two still parses.
    if model.graph.is_none() || model.opset_import.is_empty() {
        bail!("{}", strip::TRUNCATED);
    }
    convert::to_graph(&model, nodes, &defaults, folder)
}
