//! Operator rules, which are data in assets/operators, applied to the nodes inside the cut.

mod condition;

use crate::base::ids::{DeviceId, LayerId, NodeId};
use crate::graph::Graph;
use crate::layers::sized::SizedLayers;
use crate::layers::{LayerGraph, LayerKind};
use crate::shape::plan::feeds_learned;
use condition::Condition;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// The views that belong to an attention block lie within this many layers of it.
const NEAR_ATTENTION: usize = 8;

/// What breaking a rule leads to, from least to most serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It breaks a published rule, or failed on another compiler.
    Risk,
    /// It compiles to something else.
    WrongResults,
    /// It is reported to stop the compile.
    Fails,
}

/// One rule of one vendor.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorRule {
    /// Its name within the vendor's table.
    pub id: String,
    /// If there are none, it is about every operator.
    operators: Vec<String>,
    when: Condition,
    severity: Severity,
    /// The host takes such a node over at either end of the graph.
    #[serde(default)]
    mid_graph_only: bool,
    /// Such a node works in an attention block.
    #[serde(default)]
    outside_attention: bool,
    /// It is about the model as a whole, so only the first node is named.
    #[serde(default)]
    pub once: bool,
    /// What the compiler takes, as a sentence without its full stop.
    pub limit: String,
    /// A change to the model that avoids it.
    pub rewrite: Option<String>,
    /// Where this knowledge comes from.
    pub source: String,
}

/// One vendor's rules. The first that a node breaks is the one that counts.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleTable {
    /// If set, a failure is certain on these devices only, and a risk on others.
    tested_on: Option<Vec<DeviceId>>,
    /// In order of precedence.
    pub rules: Vec<OperatorRule>,
}

impl RuleTable {
    /// Reads a table that is embedded in the program.
    pub fn embedded(json: &str) -> RuleTable {
        serde_json::from_str(json).expect("embedded rule tables are valid")
    }
}

/// A node that breaks a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// The node.
    pub node: NodeId,
    /// The layer that holds it.
    pub layer: LayerId,
    /// The rule.
    pub rule: &'static OperatorRule,
    /// On this device.
    pub severity: Severity,
    /// The attribute or figure that breaks the rule, such as `mode=cubic`. Empty if the operator itself does.
    pub found: String,
}

/// Where a node lies among the layers that have learned weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Before them all.
    Start,
    /// Between two.
    Middle,
    /// After them all.
    End,
}

/// Each node's position.
pub fn positions(graph: &Graph) -> Vec<Position> {
    let feeds = feeds_learned(graph);
    let mut follows = vec![false; graph.nodes.len()];
    for id in graph.node_ids() {
        follows[id.0] =
            graph.predecessors(id).any(|before| follows[before.0] || graph.node(before).family().has_weights());
    }

    let position = |id: NodeId| {
        if !feeds[id.0] {
            Position::End
        } else if follows[id.0] {
            Position::Middle
        } else {
            Position::Start
        }
    };

    graph.node_ids().map(position).collect()
}

/// A model's standing against one device's rules, made once and then asked at many sizes.
#[derive(Default)]
pub struct Preflight {
    /// What holds at every size.
    fixed: Vec<Diagnostic>,
    /// What holds only at the sizes where its rule's condition does.
    watched: Vec<Diagnostic>,
}

impl Preflight {
    /// Applies the rules to the nodes on the device.
    pub fn new(table: &'static RuleTable, device: &DeviceId, sized: &SizedLayers) -> Preflight {
        let network = &*sized.network;
        let graph = &network.model.graph;
        let positions = positions(graph);
        let in_attention = near_attention(network);
        let is_tested = table.tested_on.as_ref().is_none_or(|devices| devices.contains(device));

        let mut preflight = Preflight::default();
        let mut spent: Vec<&str> = Vec::new();
        for node in graph.node_ids().filter(|&node| network.model.works_on_data(node)) {
            let Some(layer) = network.layer_of(node) else { continue };
            for rule in &table.rules {
                let is_about_it = rule.operators.is_empty() || rule.operators.contains(&graph.node(node).op);
                let is_exempt = (rule.mid_graph_only && positions[node.0] != Position::Middle)
                    || (rule.outside_attention && in_attention[layer.0]);
                if !is_about_it || is_exempt || spent.contains(&rule.id.as_str()) {
                    continue;
                }

                let follows_size = rule.when.follows_size();
                let Some(found) = (if follows_size { Some(String::new()) } else { rule.when.breach(sized, node) })
                else {
                    continue;
                };

                if rule.once {
                    spent.push(&rule.id);
                }

                let severity =
                    if rule.severity == Severity::Fails && !is_tested { Severity::Risk } else { rule.severity };
                let diagnostic = Diagnostic { node, layer, rule, severity, found };
                if follows_size {
                    preflight.watched.push(diagnostic);
                } else {
                    preflight.fixed.push(diagnostic);
                    break;
                }
            }
        }

        preflight
    }

    /// A model that has compiled has disproved every doubt about its graph, except that of wrong results.
    pub fn forget_disproved(&mut self) {
        self.fixed.retain(|diagnostic| diagnostic.severity == Severity::WrongResults);
    }

    /// The diagnostics at the size of `sized`, in graph order.
    pub fn diagnostics(&self, sized: &SizedLayers) -> Vec<Diagnostic> {
        let mut all: Vec<Diagnostic> = self.fixed.iter().cloned().chain(self.at_size(sized)).collect();
        all.sort_by_key(|diagnostic| diagnostic.node);
        all
    }

    /// The most serious of those.
    pub fn worst(&self, sized: &SizedLayers) -> Option<Severity> {
        let fixed = self.fixed.iter().map(|diagnostic| diagnostic.severity);
        fixed.chain(self.at_size(sized).map(|diagnostic| diagnostic.severity)).max()
    }

    fn at_size(&self, sized: &SizedLayers) -> impl Iterator<Item = Diagnostic> {
        self.watched.iter().filter_map(|watched| {
            Some(Diagnostic { found: watched.rule.when.breach(sized, watched.node)?, ..watched.clone() })
        })
    }
}

/// For each layer, whether it is part of an attention block or of the views around one.
fn near_attention(network: &LayerGraph) -> Vec<bool> {
    let mut is_near = vec![false; network.layers.len()];
    for member in network.attention.iter().flat_map(|block| &block.layers) {
        for index in member.0.saturating_sub(NEAR_ATTENTION)..(member.0 + NEAR_ATTENTION + 1).min(is_near.len()) {
            is_near[index] |= index == member.0
                || matches!(network.layers[index].kind, LayerKind::Reshape | LayerKind::Split | LayerKind::Multiply);
        }
    }
    is_near
}

/// The diagnostics of each rule together, the most serious rules first.
pub fn by_rule(diagnostics: &[Diagnostic]) -> Vec<Vec<&Diagnostic>> {
    let mut groups: Vec<Vec<&Diagnostic>> = Vec::new();
    for diagnostic in diagnostics {
        match groups.iter_mut().find(|group| group[0].rule.id == diagnostic.rule.id) {
            Some(group) => group.push(diagnostic),
            None => groups.push(vec![diagnostic]),
        }
    }

    groups.sort_by_key(|group| Reverse(group[0].severity));
    groups
}
