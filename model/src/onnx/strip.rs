//! Copies a protobuf stream while seeking past weights, so that memory does not depend on the file's size.

use crate::error::{Result, about, bail, error};
use prost::encoding::encode_varint;
use std::io::{BufReader, Read, Seek};

pub const TRUNCATED: &str =
    "the ONNX file is truncated: it ends in the middle of the model. Download or copy it again.";
pub const DAMAGED: &str = "this is not an ONNX model, or it is damaged. Export or copy it again.";

/// A payload up to this size may describe a shape; anything longer is weights.
pub const MAX_PAYLOAD: u64 = 2560;
const MAX_FILE: u64 = 64 << 30;
const MAX_OUTLINE: u64 = 128 << 20;
const MAX_GRAPH_NESTING: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Message {
    Model,
    Graph,
    Function,
    Node,
    Attribute,
    Tensor,
    SparseTensor,
}

enum Field {
    Nested(Message),
    Payload,
    Unused,
    Kept,
}

/// Field numbers are those of onnx.proto.
fn field(message: Message, number: u64) -> Field {
    use Message::*;
    match (message, number) {
        (Model, 7) | (Attribute, 6 | 11) => Field::Nested(Graph),
        (Model, 25) => Field::Nested(Function),
        (Graph, 1) | (Function, 7) => Field::Nested(Node),
        (Node, 5) | (Function, 11) => Field::Nested(Attribute),
        (Graph, 5) | (Attribute, 5 | 10) | (SparseTensor, 1 | 2) => Field::Nested(Tensor),
        (Graph, 15) | (Attribute, 22 | 23) => Field::Nested(SparseTensor),
        (Tensor, 4..=7 | 9..=11) => Field::Payload,
        (Model, 6 | 20) | (Graph, 10 | 13 | 14 | 16) | (Node, 6 | 9) | (Function, 8 | 12 | 14) => Field::Unused,
        _ => Field::Kept,
    }
}

struct Scanner<R> {
    reader: BufReader<R>,
    position: u64,
    file_length: u64,
    copied: u64,
    nodes: usize,
    main_nodes: Vec<Vec<u8>>,
}

pub struct Outline {
    /// Without its weights, and without the nodes of its main graph.
    pub model: Vec<u8>,
    /// Decoded, a node takes twenty times the room, so they are decoded one at a time.
    pub nodes: Vec<Vec<u8>>,
}

pub fn without_weights(source: impl Read + Seek, length: u64) -> Result<Outline> {
    if length > MAX_FILE {
        bail!("the model is larger than the limit of {} GiB.", MAX_FILE >> 30);
    }
    let mut scanner = Scanner {
        reader: BufReader::new(source),
        position: 0,
        file_length: length,
        copied: 0,
        nodes: 0,
        main_nodes: vec![],
    };
    Ok(Outline { model: scanner.message(Message::Model, length, 0)?, nodes: scanner.main_nodes })
}

impl<R: Read + Seek> Scanner<R> {
    fn message(&mut self, message: Message, end: u64, graphs: usize) -> Result<Vec<u8>> {
        // A function counts as a level, so that no graph inside it is taken for the main one.
        let graphs = graphs + usize::from(matches!(message, Message::Graph | Message::Function));
        if graphs > MAX_GRAPH_NESTING {
            bail!("the model nests subgraphs deeper than the limit of {MAX_GRAPH_NESTING}.");
        }
        self.nodes += usize::from(message == Message::Node);
        super::convert::check_node_count(self.nodes)?;
        let (mut kept, mut payload, mut payload_length) = (Vec::new(), Vec::new(), 0u64);
        while self.position < end {
            let key = self.varint()?;
            let (length, number) = match key & 7 {
                _ if key >> 3 == 0 => bail!("{DAMAGED}"),
                0 => (0, Some(self.varint()?)),
                1 => (8, None),
                2 => (self.varint()?, None),
                5 => (4, None),
                _ => bail!("{DAMAGED}"),
            };
            let field_end = self.position.saturating_add(length);
            if field_end > end {
                bail!("{}", if end == self.file_length { TRUNCATED } else { DAMAGED });
            }
            match field(message, key >> 3) {
                Field::Nested(Message::Node) if key & 7 == 2 && message == Message::Graph && graphs == 1 => {
                    let bytes = self.message(Message::Node, field_end, graphs)?;
                    self.main_nodes.push(bytes);
                }
                Field::Nested(inner) if key & 7 == 2 => {
                    let bytes = self.message(inner, field_end, graphs)?;
                    encode_varint(key, &mut kept);
                    encode_varint(bytes.len() as u64, &mut kept);
                    kept.extend(bytes);
                    self.count_copied(2)?;
                }
                Field::Payload => {
                    payload_length += length.max(1);
                    if payload_length <= MAX_PAYLOAD {
                        self.copy(key, number, length, &mut payload)?;
                    } else {
                        self.skip(length)?;
                    }
                }
                Field::Unused => self.skip(length)?,
                Field::Nested(_) | Field::Kept => self.copy(key, number, length, &mut kept)?,
            }
        }
        if payload_length <= MAX_PAYLOAD {
            kept.extend(payload);
        }
        Ok(kept)
    }

    fn count_copied(&mut self, length: u64) -> Result<()> {
        self.copied += length;
        if self.copied > MAX_OUTLINE {
            bail!("the graph without its weights is larger than the limit of {} MiB.", MAX_OUTLINE >> 20);
        }
        Ok(())
    }

    fn copy(&mut self, key: u64, number: Option<u64>, length: u64, into: &mut Vec<u8>) -> Result<()> {
        self.count_copied(length + 2)?;
        encode_varint(key, into);
        if let Some(prefix) = number.or((key & 7 == 2).then_some(length)) {
            encode_varint(prefix, into);
        }
        let start = into.len();
        into.resize(start + length as usize, 0);
        self.fill(&mut into[start..])
    }

    fn skip(&mut self, length: u64) -> Result<()> {
        self.position += length;
        self.reader.seek_relative(length as i64).map_err(about("cannot read the model"))
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.position += buffer.len() as u64;
        self.reader.read_exact(buffer).map_err(|_| error(TRUNCATED))
    }

    fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let mut byte = [0];
            self.fill(&mut byte)?;
            value |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                return Ok(value);
            }
        }
        bail!("{DAMAGED}")
    }
}
