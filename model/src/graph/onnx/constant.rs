//! Reads the values of tensors that are small enough to describe a shape.

use super::{element, external};
use crate::graph::{Constant, Values, element_count};
use std::path::Path;
use tract_onnx::pb::TensorProto;
use tract_onnx::prelude::f16;

const MAX_KEPT_INTS: i64 = 256;
const MAX_KEPT_FLOATS: i64 = 8;

/// The tensor's shape and, if it is small, its values. `folder` is where external data may be.
pub fn to_constant(tensor: &TensorProto, folder: Option<&Path>) -> Constant {
    Constant { dims: tensor.dims.clone(), element: tensor.data_type, values: values(tensor, folder) }
}

fn values(tensor: &TensorProto, folder: Option<&Path>) -> Option<Values> {
    let value_bytes = match tensor.data_type {
        element::INT64 | element::DOUBLE => 8,
        element::INT32 | element::FLOAT => 4,
        element::FLOAT16 => 2,
        element::BOOL => 1,
        _ => return None,
    };

    let is_float = matches!(tensor.data_type, element::FLOAT16 | element::FLOAT | element::DOUBLE);
    let most = if is_float { MAX_KEPT_FLOATS } else { MAX_KEPT_INTS };
    let count = element_count(tensor.dims.iter().copied());
    if !(0..=most).contains(&count) || (is_float && tensor.dims.len() > 1) {
        return None;
    }

    let fetched = folder.and_then(|folder| external::read(tensor, count as usize * value_bytes, folder));
    let raw = fetched.as_deref().unwrap_or(&tensor.raw_data);
    let values = decode(tensor, raw.chunks_exact(value_bytes).map(little_endian));

    let length = match &values {
        Values::Ints(values) => values.len(),
        Values::Floats(values) => values.len(),
    };

    (length == count as usize).then_some(values)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A tensor holds its values as raw words or in the field of its type, so one of the two is empty.
fn decode(tensor: &TensorProto, words: impl Iterator<Item = u64>) -> Values {
    let narrow = tensor.int32_data.iter().copied();
    match tensor.data_type {
        element::INT64 => {
            Values::Ints(words.map(|word| word as i64).chain(tensor.int64_data.iter().copied()).collect())
        }
        element::FLOAT => {
            let raw = words.map(|word| f32::from_bits(word as u32));
            Values::Floats(raw.chain(tensor.float_data.iter().copied()).collect())
        }
        element::FLOAT16 => {
            let bits = words.map(|word| word as u16).chain(narrow.map(|word| word as u16));
            Values::Floats(bits.map(|bits| f16::from_bits(bits).to_f32()).collect())
        }
        element::DOUBLE => {
            let doubles = words.map(f64::from_bits).chain(tensor.double_data.iter().copied());
            Values::Floats(doubles.map(|value| value as f32).collect())
        }
        _ => Values::Ints(words.map(|word| word as i32).chain(narrow).map(i64::from).collect()),
    }
}

/// All values of a tensor of 16- or 32-bit floats, however many.
pub fn floats(tensor: &TensorProto, folder: &Path) -> Option<Vec<f32>> {
    let value_bytes = match tensor.data_type {
        element::FLOAT => 4,
        element::FLOAT16 => 2,
        _ => return None,
    };

    let count = element_count(tensor.dims.iter().copied()) as usize;

    let fetched = external::read(tensor, count * value_bytes, folder);
    let raw = fetched.as_deref().unwrap_or(&tensor.raw_data);
    match decode(tensor, raw.chunks_exact(value_bytes).map(little_endian)) {
        Values::Floats(values) if values.len() == count => Some(values),
        _ => None,
    }
}
