//! The layers that a Metis is not known to run.

use crate::base::ids::LayerId;
use crate::layers::LayerKind;
use crate::layers::sized::SizedLayers;
use crate::npu::vendor::{BrokenRule, Diagnostic};

/// The views that belong to an attention block lie within this many layers of it.
const NEAR_ATTENTION: usize = 8;

/// The layers that break a rule, in order.
pub fn diagnose(sized: &SizedLayers) -> Vec<Diagnostic> {
    sized.network.ids().filter_map(|layer| Some(Diagnostic { layer, rule: broken_rule(sized, layer)? })).collect()
}

fn broken_rule(sized: &SizedLayers, id: LayerId) -> Option<BrokenRule> {
    let layer = sized.network.layer(id);
    match layer.kind {
        LayerKind::Input => {
            let dims = sized.network.model.dimensions(layer.outputs[0], &sized.shapes)?;
            (dims.len() == 4 && dims[0] > 1).then_some(BrokenRule::BatchAboveOne)
        }
        // A classifier's flatten and softmax work on one vector, and the host takes them over.
        _ if layer.consumers.is_empty() => None,
        LayerKind::MatMul | LayerKind::Softmax if layer.attention.is_none() => {
            Some(BrokenRule::ProductOutsideAttention)
        }
        LayerKind::Reshape if is_stray_view(sized, id) => Some(BrokenRule::ViewOutsideAttention),
        _ => None,
    }
}

fn is_stray_view(sized: &SizedLayers, id: LayerId) -> bool {
    let network = &sized.network;
    let is_view = network.nodes(id).any(|node| matches!(node.op.as_str(), "Reshape" | "Transpose"));
    let moves_a_map = sized.inputs(id).any(|edge| edge.map.rows > 1.0);
    let is_at_input = network.inputs(id).iter().all(|edge| network.is_input(edge.from));
    let mut attention = network.attention.iter().flat_map(|block| &block.layers);
    is_view && moves_a_map && !is_at_input && !attention.any(|member| member.0.abs_diff(id.0) <= NEAR_ATTENTION)
}
