//! How long each tensor is needed. The parts of a Split die at different times, so this is by tensor, not by layer.

use super::{Edge, Layer};
use crate::base::ids::{LayerId, TensorId};
use std::collections::HashMap;
use std::ops::Range;

/// One output of a layer, from where it is written to where it is last read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lifetime {
    /// The output.
    pub tensor: TensorId,
    /// The layer that writes it.
    pub producer: LayerId,
    /// The last layer that reads it. An output of the model leaves at once.
    pub last_reader: LayerId,
}

impl Lifetime {
    /// The indices of the layers during which it must be kept.
    pub fn span(&self) -> Range<usize> {
        self.producer.0..self.last_reader.0 + 1
    }
}

pub(super) fn of_outputs(layers: &[Layer], edges: &[Edge]) -> Vec<Lifetime> {
    let last_readers: HashMap<TensorId, LayerId> = edges.iter().map(|edge| (edge.tensor, edge.to)).collect();

    let mut lifetimes = Vec::with_capacity(layers.len());
    for (index, layer) in layers.iter().enumerate() {
        let producer = LayerId(index);
        for &tensor in &layer.outputs {
            let last_reader = last_readers.get(&tensor).copied().unwrap_or(producer);
            lifetimes.push(Lifetime { tensor, producer, last_reader });
        }
    }

    lifetimes
}
