//! The layer table's rows: searched, sorted, and folded by module.

use crate::state::{Answer, TableView};
use chipfit_model::internal::{LayerId, Metric};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Column {
    #[default]
    Order,
    Name,
    CompilerName,
    Operators,
    Shape,
    Figure(Metric),
    /// The charted metric, against the baseline.
    Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableRow {
    Layer(LayerId),
    Module { name: String, layers: Vec<LayerId>, is_open: bool },
}

pub fn change(answer: &Answer, id: LayerId, metric: Metric) -> Option<f64> {
    Some(answer.analysis.metric(id, metric)?.value - answer.in_baseline(id, metric)?.value)
}

pub fn rows(answer: &Answer, view: &TableView, metric: Metric) -> Vec<TableRow> {
    let (analysis, Some(measured)) = (&answer.analysis, &answer.analysis.measured) else { return vec![] };
    let network = &measured.network;
    let compiler_name = |id: LayerId| analysis.compiler_names[id.0].as_ref().map_or("", |name| name.0.as_str());
    let search = view.search.to_lowercase().replace('×', "x");
    let linked = answer.run().and_then(|studied| studied.links.get(search.trim())).map(|link| link.layer);
    let is_found = |id: &LayerId| {
        let text = || {
            network
                .node_names(*id)
                .chain([
                    &*network.layer(*id).name,
                    compiler_name(*id),
                    &network.layer(*id).operators,
                    &measured.shape_text(*id),
                ])
                .collect::<Vec<_>>()
                .join(" ")
                .to_lowercase()
        };
        search.trim().is_empty()
            || linked == Some(*id)
            || Some(text()).is_some_and(|text| search.split_whitespace().all(|word| text.contains(word)))
    };
    let mut ids: Vec<LayerId> = network.ids().filter(is_found).collect();
    let number = |id: LayerId| match view.sort {
        Column::Figure(metric) => analysis.metric(id, metric).map(|figure| figure.value),
        Column::Shape => measured.layer(id).output.map(|map| map.values()),
        Column::Change => change(answer, id, metric),
        _ => Some(id.0 as f64),
    };
    ids.sort_by(|&a, &b| {
        let order = match view.sort {
            Column::Name => network.layer(a).name.cmp(&network.layer(b).name),
            Column::CompilerName => compiler_name(a).cmp(compiler_name(b)),
            Column::Operators => network.layer(a).operators.cmp(&network.layer(b).operators),
            _ => number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)),
        };
        // Unknown is neither small nor large, so it goes last either way.
        number(a).is_none().cmp(&number(b).is_none()).then(if view.is_descending { order.reverse() } else { order })
    });
    if !view.by_module {
        return ids.into_iter().map(TableRow::Layer).collect();
    }
    let mut modules: Vec<(&str, Vec<LayerId>)> = Vec::new();
    let mut index_of = std::collections::HashMap::new();
    for id in ids {
        let name = network.layer(id).module();
        let index = *index_of.entry(name).or_insert(modules.len());
        modules.resize(modules.len().max(index + 1), (name, vec![]));
        modules[index].1.push(id);
    }
    let unfold = |(name, layers): (&str, Vec<LayerId>)| {
        let is_open = name.is_empty() || view.unfolded.contains(name) || !search.is_empty();
        let shown: Vec<TableRow> = layers.iter().filter(|_| is_open).copied().map(TableRow::Layer).collect();
        (!name.is_empty()).then(|| TableRow::Module { name: name.into(), layers, is_open }).into_iter().chain(shown)
    };
    modules.into_iter().flat_map(unfold).collect()
}
