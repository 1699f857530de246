//! Figures for single layers: the metrics that charts and tables show, and everything about one layer.

use super::Analysis;
use super::setup::Setup;
use crate::figure::Figure;
use crate::links::words;
use crate::run::Place;
use crate::study::Study;
use crate::units::{LayerId, Unit};

const MAX_LISTED: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    #[default]
    Held,
    Whole,
    Live,
    Weights,
    Macs,
    Fps,
}

impl Metric {
    pub const ALL: [Metric; 6] =
        [Metric::Held, Metric::Whole, Metric::Live, Metric::Weights, Metric::Macs, Metric::Fps];

    pub fn label(self) -> &'static str {
        ["On device", "Whole map", "Live total", "Weights", "MACs", "FPS"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Metric::Held => "What the device must hold at once for this layer.",
            Metric::Whole => {
                "The layer's whole output in the device's own format. Devices hold only a part of it at a time."
            }
            Metric::Live => "All whole maps that are still needed while this layer runs.",
            Metric::Weights => "The layer's weights at the chosen precision.",
            Metric::Macs => "Multiply-accumulates for one frame.",
            Metric::Fps => "How fast this layer alone runs: logged where a log has it, and otherwise estimated.",
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Metric::Macs => Unit::Macs,
            Metric::Fps => Unit::Fps,
            _ => Unit::Bytes,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Inspection {
    pub layer: LayerId,
    pub arithmetic: Vec<(&'static str, String)>,
    /// The layers whose outputs are live, largest first.
    pub live: Vec<(LayerId, f64)>,
    pub lines: Vec<(Place, String)>,
}

impl Analysis {
    pub fn metric(&self, id: LayerId, metric: Metric) -> Option<Figure> {
        let (view, size) = (self.picture.layers.get(id.0)?, self.measured.as_ref()?.layer(id));
        match metric {
            Metric::Held => view.held_bytes,
            Metric::Whole => view.whole_bytes.map(Figure::computed),
            Metric::Live => self.live_bytes[id.0].map(Figure::computed),
            Metric::Weights => size.weight_bytes.map(Figure::computed),
            Metric::Macs => size.macs.map(Figure::computed),
            Metric::Fps => view.fps,
        }
    }

    /// For each of this analysis' layers, the one of the same name in `other`.
    pub fn counterparts(&self, other: &Analysis) -> Vec<Option<LayerId>> {
        let (Some(own), Some(theirs)) = (&self.measured, &other.measured) else { return vec![] };
        let by_name: std::collections::HashMap<&str, LayerId> =
            theirs.network.ids().map(|id| (theirs.network.layer(id).name.as_str(), id)).collect();
        own.network.layers.iter().map(|layer| by_name.get(layer.name.as_str()).copied()).collect()
    }
}

impl Study {
    pub fn inspect(&self, analysis: &Analysis, layer: LayerId) -> Option<Inspection> {
        let measured = analysis.measured.as_ref().filter(|measured| layer.0 < measured.layers.len())?;
        let setup = Setup::new(self, &analysis.question).ok()?;
        let network = &measured.network;
        let whole =
            measured.layer(layer).output.zip(analysis.picture.layers[layer.0].whole_bytes).map(|(map, bytes)| {
                let padded = if bytes == map.bytes() {
                    String::new()
                } else {
                    format!(", or {} in the device's format", Unit::Bytes.show(bytes))
                };
                (
                    "Whole map",
                    format!(
                        "{} × {} × {} values of {} bits = {}{padded}.",
                        map.rows,
                        map.width,
                        map.channels.round(),
                        map.value_bytes * 8.0,
                        Unit::Bytes.show(map.bytes())
                    ),
                )
            });
        let own = setup
            .target
            .into_iter()
            .flat_map(|target| target.vendor.explain(&setup.case(target, setup.size, Some(measured)), layer));
        let is_live = |id: &LayerId| *id <= layer && network.last_use(*id) >= layer;
        let mut live: Vec<_> = network
            .ids()
            .filter(is_live)
            .filter_map(|id| Some((id, analysis.picture.layers[id.0].whole_bytes?)))
            .collect();
        live.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(Inspection {
            layer,
            arithmetic: whole.into_iter().chain(own).collect(),
            live,
            lines: self.lines_about(analysis, layer),
        })
    }

    fn lines_about(&self, analysis: &Analysis, layer: LayerId) -> Vec<(Place, String)> {
        let Some(studied) = analysis.anchor.filter(|_| analysis.question.cut.is_none()).map(|id| self.run(id)) else {
            return vec![];
        };
        let (run, text) = (&studied.run, |place: Place| self.project.source(place.source).text.line(place.line));
        let names_it =
            |name: &str| studied.links.get(name).is_some_and(|link| link.layer == layer && !link.is_inserted);
        let findings = run
            .findings
            .iter()
            .flat_map(|finding| finding.places.iter().take(1000))
            .copied()
            .filter(|&place| words(text(place)).any(|(_, word)| names_it(word)));
        let bottlenecks = run
            .contexts
            .iter()
            .filter(|context| context.bottleneck.as_deref().is_some_and(names_it))
            .filter_map(|context| context.place);
        let pieces = run.pieces.iter().filter(|piece| names_it(&piece.name)).map(|piece| piece.place);
        let blamed = analysis.verdict.place.filter(|_| analysis.verdict.layers.contains(&layer));
        let mut places: Vec<Place> =
            blamed.into_iter().chain(findings).chain(bottlenecks).chain(pieces).take(MAX_LISTED).collect();
        places.dedup();
        let message = |line: &str| {
            line.rsplit_once("[info] ")
                .map_or(line, |(_, message)| message)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        places.into_iter().map(|place| (place, message(text(place)))).collect()
    }
}
