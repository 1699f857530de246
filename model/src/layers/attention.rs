//! Finds attention: a product of two maps, a softmax, and a product with the result.

use super::{Edge, Kind, Layer};
use crate::shape::{Dim, Model};
use crate::units::LayerId;

/// Scaling, masks and transposes between the three steps take at most this many layers.
const MAX_STEPS: usize = 8;

#[derive(Clone, Debug)]
pub struct Attention {
    /// From the product that gives the scores to the one that mixes the values.
    pub layers: Vec<LayerId>,
    /// Leading axes of the scores: heads, and windows or areas.
    pub heads: Vec<Dim>,
    pub queries: Dim,
    pub keys: Dim,
    pub key_width: Dim,
    pub value_width: Dim,
}

pub fn find(model: &Model, layers: &mut [Layer], edges: &[Edge]) -> Vec<Attention> {
    let mut blocks = Vec::new();
    for index in 0..layers.len() {
        let is_free = layers[index].kind == Kind::MatMul && layers[index].attention.is_none();
        let Some(block) = is_free.then(|| block_from(model, layers, edges, LayerId(index))).flatten() else { continue };
        for (step, id) in block.layers.iter().enumerate() {
            layers[id.0].attention = Some(blocks.len());
            // Once the keys are all there, each row of scores goes straight through.
            layers[id.0].needs_whole_frame = step == 0;
        }
        blocks.push(block);
    }
    blocks
}

fn block_from(model: &Model, layers: &[Layer], edges: &[Edge], first: LayerId) -> Option<Attention> {
    let operand =
        |layer: LayerId, index: usize| model.plan.shape(edges[layers[layer.0].edges.clone()].get(index)?.tensor);
    let node = model.graph.node(*layers[first.0].nodes.first()?);
    if node.op == "Attention" {
        let ([heads @ .., queries, key_width], [.., keys, value_width]) = (operand(first, 0)?, operand(first, 2)?)
        else {
            return None;
        };
        return Some(Attention {
            layers: vec![first],
            heads: heads.to_vec(),
            queries: *queries,
            keys: *keys,
            key_width: *key_width,
            value_width: *value_width,
        });
    }
    let mut chain = vec![first];
    while chain.len() == 1 || layers[chain[chain.len() - 1].0].kind != Kind::MatMul {
        // A softmax that is written out reads its input twice; the last reader carries on.
        chain.push(*layers[chain[chain.len() - 1].0].consumers.last().filter(|_| chain.len() < MAX_STEPS)?);
    }
    let has_softmax =
        chain.iter().any(|id| layers[id.0].kind == Kind::Softmax || layers[id.0].operators.contains("Exp"));
    let [heads @ .., queries, keys] = model.plan.shape(node.writes().next().filter(|_| has_softmax)?)? else {
        return None;
    };
    let mix = model.graph.node(*layers[chain[chain.len() - 1].0].nodes.first()?);
    let [.., rows, columns] = model.plan.shape(mix.writes().next()?)? else { return None };
    let value_width = if rows == queries { *columns } else { *rows };
    Some(Attention {
        heads: heads.to_vec(),
        queries: *queries,
        keys: *keys,
        key_width: *operand(first, 0)?.last()?,
        value_width,
        layers: chain,
    })
}
