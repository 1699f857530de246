//! One bar a layer in execution order, and the lifetimes of their outputs.

use super::scene::{Area, Scene, Subject, Type, terse, ticks};
use super::{Ink, NEEDS_MODEL};
use crate::analysis::{Analysis, Metric};
use crate::figure::{Figure, Origin};
use crate::layers::Measured;
use crate::units::{LayerId, Unit};
use std::ops::Range;

const LEFT: f32 = 62.0;
const RIGHT: f32 = 6.0;
/// Layers share a column when bars would be thinner than this, and the tallest of them is drawn.
const THINNEST: f32 = 2.0;
const LOG_DECADES: f64 = 4.0;

pub struct LayerChart<'a> {
    pub analysis: &'a Analysis,
    /// With each layer's counterpart in it.
    pub baseline: Option<(&'a Analysis, &'a [Option<LayerId>])>,
    pub metric: Metric,
    pub is_log: bool,
    /// The top of the axis, where it is to hold still.
    pub ceiling: Option<f64>,
    /// The layers in view; all of them if `None`.
    pub range: Option<Range<usize>>,
    pub selected: &'a [LayerId],
    pub hovered: Option<LayerId>,
}

/// Without a device there is no on-device figure, and the whole map stands in.
fn shown(analysis: &Analysis, metric: Metric) -> Metric {
    if metric == Metric::Held && analysis.picture.held_label.is_empty() { Metric::Whole } else { metric }
}

fn limit(analysis: &Analysis, metric: Metric) -> Option<(f64, &'static str)> {
    let id = analysis.picture.held_limit.as_ref().filter(|_| metric == Metric::Held)?;
    analysis
        .resources
        .iter()
        .find(|resource| resource.kind.id == *id)
        .map(|resource| (resource.available, resource.kind.label))
}

/// A top for the axis that leaves room above the tallest bar and the limit.
pub fn ceiling(analysis: &Analysis, metric: Metric) -> f64 {
    let values =
        (0..analysis.picture.layers.len()).filter_map(|index| analysis.metric(LayerId(index), shown(analysis, metric)));
    let tallest = values.map(|figure| figure.value).fold(1.0, f64::max);
    1.22 * limit(analysis, metric).map_or(tallest, |limit| tallest.max(limit.0))
}

impl<'a> LayerChart<'a> {
    pub fn of(analysis: &'a Analysis) -> Self {
        Self {
            analysis,
            baseline: None,
            metric: Metric::Held,
            is_log: false,
            ceiling: None,
            range: None,
            selected: &[],
            hovered: None,
        }
    }

    fn visible(&self) -> Range<usize> {
        let count = self.analysis.picture.layers.len();
        self.range.clone().filter(|range| range.end <= count && !range.is_empty()).unwrap_or(0..count)
    }

    /// The horizontal extent of some layers.
    fn column(&self, plot: Area, layers: Range<usize>) -> Area {
        let visible = self.visible();
        let x = |index: usize| plot.x_at((index as f64 - visible.start as f64) / visible.len() as f64);
        Area::new(x(layers.start), plot.y, x(layers.end) - x(layers.start), plot.height)
    }

    fn bands(&self, scene: &mut Scene, with_names: bool) {
        let (picture, mut start) = (&self.analysis.picture, self.visible().start);
        let views = &picture.layers[self.visible()];
        if picture.layers.iter().all(|view| view.stage == picture.layers[0].stage) {
            return;
        }
        let mut named = vec![];
        for group in views.chunk_by(|a, b| a.stage == b.stage) {
            let column = self.column(scene.plot, start..start + group.len());
            start += group.len();
            let Some((index, stage)) =
                group[0].stage.and_then(|index| Some((index, picture.schedule.stages.get(index)?)))
            else {
                continue;
            };
            scene.tint(column, Ink::Series(index), 0.08, 0.0);
            scene.bar(Area { y: column.y - 3.0, height: 3.0, ..column }, Ink::Series(index), stage.place.is_none());
            let style = Type::small(Ink::Series(index));
            if with_names && style.width(&stage.name) + 6.0 < column.width && !named.contains(&index) {
                named.push(index);
                scene.label(&[[column.x + 1.0, column.y + 10.0]], &stage.name, style);
            }
        }
    }

    pub fn bars(&self, width: f32, height: f32) -> Scene {
        let Some(measured) = &self.analysis.measured else { return Scene::empty(width, height, NEEDS_MODEL) };
        let (analysis, metric, visible) = (self.analysis, shown(self.analysis, self.metric), self.visible());
        let (unit, top) = (metric.unit(), self.ceiling.unwrap_or_else(|| ceiling(analysis, metric)));
        let whole = |id| analysis.metric(id, Metric::Whole).filter(|_| metric == Metric::Held);
        let largest_whole = measured.network.ids().filter_map(whole).map(|figure| figure.value).reduce(f64::max);
        let top = if self.is_log { 10f64.powf(top.max(largest_whole.unwrap_or(0.0)).log10().ceil()) } else { top };
        let share =
            |value: f64| if self.is_log { 1.0 + (value.max(1e-9) / top).log10() / LOG_DECADES } else { value / top };
        let mut scene = Scene::new(width, height);
        scene.plot = scene.area.inset(LEFT, 28.0, RIGHT, 20.0);
        let plot = scene.plot;
        let marks = if self.is_log {
            (0..=LOG_DECADES as i32).map(|power| top / 10f64.powi(power)).collect()
        } else {
            ticks(top, plot.height / 28.0)
        };
        scene.y_axis(marks.into_iter().map(|tick| (share(tick), terse(unit.show(tick)))));
        self.modules(&mut scene, measured);

        let step = (THINNEST * visible.len() as f32 / plot.width.max(1.0)).ceil().max(1.0) as usize;
        let standing = |column: Area, value: f64| {
            let (gap, y) = (
                if column.width > 3.5 { 0.5 } else { 0.0 },
                plot.y_at(share(value)).min(plot.bottom() - f32::from(value > 0.0)),
            );
            Area::new(column.x + gap, y, column.width - 2.0 * gap, plot.bottom() - y)
        };
        let mut solid = Vec::new();
        for start in visible.clone().step_by(step) {
            let layers = start..(start + step).min(visible.end);
            let tallest = |figure: &dyn Fn(LayerId) -> Option<Figure>| {
                layers
                    .clone()
                    .filter_map(|index| Some((LayerId(index), figure(LayerId(index))?)))
                    .max_by(|a, b| a.1.value.total_cmp(&b.1.value))
            };
            let (column, own) = (self.column(plot, layers.clone()), tallest(&|id| analysis.metric(id, metric)));
            if let Some((_, whole)) = tallest(&whole) {
                scene.tint(standing(column, whole.value), Ink::Faint, 0.2, 0.0);
            }
            let before =
                self.baseline.and_then(|(baseline, ids)| tallest(&|id| baseline.metric((*ids.get(id.0)?)?, metric)));
            solid.push((column, own, before));
            scene.spots.push((column, Subject::Layer(own.map_or(LayerId(start), |own| own.0))));
        }
        self.bands(&mut scene, true);
        for &(column, own, before) in &solid {
            match own {
                Some((_, figure)) => {
                    scene.bar(standing(column, figure.value), Ink::Bar, figure.origin == Origin::Estimated)
                }
                None if column.width > 6.0 && metric != Metric::Fps => {
                    scene.text([column.middle()[0], plot.bottom() - 7.0], "?", Type::small(Ink::Muted).centre())
                }
                None => {}
            }
            before
                .into_iter()
                .for_each(|(_, figure)| scene.outline(standing(column, figure.value), Ink::Muted, 0.75, false));
        }

        // These are drawn wide enough to see, however many layers there are.
        let single = |id: LayerId| {
            Some(self.column(plot, id.0..id.0 + 1))
                .filter(|_| visible.contains(&id.0))
                .map(|column| Area { width: column.width.max(3.0), ..column })
        };
        let blame = Ink::of_status(analysis.verdict.status);
        let emphasis = self
            .selected
            .iter()
            .map(|&id| (id, Ink::Accent))
            .chain(analysis.verdict.layers.iter().map(|&id| (id, blame)));
        for (id, ink, column) in emphasis.take(600).filter_map(|(id, ink)| Some((id, ink, single(id)?))) {
            scene.tint(column, ink, if self.selected.contains(&id) { 0.18 } else { 0.1 }, 0.0);
            analysis
                .metric(id, metric)
                .into_iter()
                .for_each(|figure| scene.bar(standing(column, figure.value), ink, figure.origin == Origin::Estimated));
        }
        self.hovered.and_then(single).into_iter().for_each(|column| scene.tint(column, Ink::Text, 0.14, 0.0));

        let line = limit(analysis, metric);
        if let Some((value, _)) = line {
            scene.line(
                [[plot.x, plot.y_at(share(value))], [plot.right(), plot.y_at(share(value))]],
                Ink::Over,
                1.5,
                false,
            );
            scene.reserve(Area::new(plot.x, plot.y_at(share(value)) - 1.0, plot.width, 2.0));
        }
        let tallest =
            solid.iter().filter_map(|column| column.1).max_by(|a, b| a.1.value.total_cmp(&b.1.value)).map(|own| own.0);
        let named = analysis
            .verdict
            .layers
            .first()
            .map(|&id| (id, blame))
            .or(tallest.filter(|_| metric != Metric::Fps).map(|id| (id, Ink::Text)));
        if let Some((id, ink, column, figure)) =
            named.and_then(|(id, ink)| Some((id, ink, single(id)?, analysis.metric(id, metric)?)))
        {
            let text = format!(
                "{}{}  {}",
                if figure.value > top { "▲ " } else { "" },
                Type::body(ink).fit(&measured.network.describe(id), 260.0),
                figure.show(unit)
            );
            let style = Type::body(ink).bold().centre();
            let half = style.width(&text) / 2.0 + 3.0;
            let x = column.middle()[0].max(plot.x + half);
            let beneath =
                solid.iter().filter(|other| (other.0.middle()[0] - x).abs() < half).filter_map(|other| other.1);
            let highest = beneath.map(|other| other.1.value).fold(figure.value, f64::max);
            let y = (plot.y_at(share(highest)) - 11.0).max(plot.y + 9.0);
            let places = [0.0, -9.0, -18.0, 9.0, 18.0, 36.0].map(|shift| [x, (y + shift).max(plot.y + 9.0)]);
            scene.label(&places, &text, style);
        }
        if let Some((value, label)) = line {
            let y = plot.y_at(share(value));
            scene.label(
                &[[plot.right(), y + 11.0], [plot.right(), y - 11.0]],
                &format!("{label}: limit {}", unit.show(value)),
                Type::small(Ink::Over).bold().right(),
            );
        }
        self.legend(&mut scene, metric, largest_whole);
        scene
    }

    fn legend(&self, scene: &mut Scene, metric: Metric, largest_whole: Option<f64>) {
        let origins = || {
            (0..self.analysis.picture.layers.len())
                .filter_map(|index| self.analysis.metric(LayerId(index), metric))
                .map(|figure| figure.origin)
        };
        let name = if metric == Metric::Held { self.analysis.picture.held_label } else { metric.label() };
        let present = [Origin::Logged, Origin::Computed, Origin::Estimated]
            .into_iter()
            .filter(|&origin| origins().any(|own| own == origin));
        let mut entries: Vec<(String, Ink, Option<bool>)> = present
            .map(|origin| {
                (format!("{}{name}, {}", origin.mark(), origin.word()), Ink::Bar, Some(origin == Origin::Estimated))
            })
            .collect();
        entries.extend(largest_whole.map(|bytes| {
            (
                format!("Whole map, computed: up to {}, not held at once", Unit::Bytes.show(bytes)),
                Ink::Grid,
                Some(false),
            )
        }));
        entries.extend(self.baseline.map(|_| ("Baseline".into(), Ink::Muted, None)));
        let (mut x, style) = (LEFT, Type::small(Ink::Muted));
        for (text, ink, hatching) in entries {
            let (swatch, room) = (Area::new(x, 4.0, 10.0, 10.0), scene.area.width - x - 15.0);
            match hatching {
                _ if room < 40.0 => return,
                Some(is_hatched) => scene.bar(swatch, ink, is_hatched),
                None => scene.outline(swatch, ink, 1.0, false),
            }
            scene.text([x + 15.0, 9.0], style.fit(&text, room), style);
            x += style.width(&text) + 30.0;
        }
    }

    /// Names the modules along the axis, or numbers the layers where names have no path.
    fn modules(&self, scene: &mut Scene, measured: &Measured) {
        let (visible, layers) = (self.visible(), &measured.network.layers);
        let share = |index: usize| (index - visible.start) as f64 / visible.len() as f64;
        let starts = visible.clone().filter(|&index| {
            !layers[index].module().is_empty() && (index == 0 || layers[index].module() != layers[index - 1].module())
        });
        let named: Vec<_> = starts
            .map(|index| (share(index), Type::small(Ink::Muted).fit(layers[index].module(), 110.0)))
            .take(400)
            .collect();
        let numbered = ticks(visible.end as f64, scene.plot.width / 90.0)
            .into_iter()
            .filter(|tick| tick.fract() == 0.0 && *tick as usize >= visible.start);
        scene.x_axis(if named.len() > 2 {
            named
        } else {
            numbered.map(|tick| (share(tick as usize), format!("layer {tick}"))).collect()
        });
    }

    /// A bar from each layer to the last that reads it, thicker for larger maps. Skip connections are the long ones.
    pub fn lifetimes(&self, width: f32, height: f32) -> Scene {
        let Some(measured) = &self.analysis.measured else { return Scene::empty(width, height, NEEDS_MODEL) };
        let (network, visible, mut scene) = (&measured.network, self.visible(), Scene::new(width, height));
        scene.plot = scene.area.inset(LEFT, 4.0, RIGHT, 2.0);
        let plot = scene.plot;
        self.bands(&mut scene, false);
        scene.text([LEFT - 6.0, plot.middle()[1]], "Lifetimes", Type::small(Ink::Muted).right());
        let bytes = |id: LayerId| self.analysis.picture.layers[id.0].whole_bytes.unwrap_or(0.0);
        let span = |id: LayerId| id.0..network.last_use(id).0 + 1;
        let is_seen = |id: &LayerId| span(*id).end > visible.start && id.0 < visible.end && span(*id).len() > 2;
        let mut costly: Vec<LayerId> = network.ids().filter(is_seen).collect();
        costly.sort_by(|&a, &b| (bytes(b) * span(b).len() as f64).total_cmp(&(bytes(a) * span(a).len() as f64)));
        let largest = costly.iter().map(|&id| bytes(id)).fold(1.0, f64::max);
        let mut lanes: Vec<Vec<Area>> = vec![vec![]; (plot.height / 14.0).max(1.0) as usize];
        for id in costly.into_iter().take(300) {
            let column = self.column(plot, span(id));
            let Some(lane) = lanes.iter().position(|lane| !lane.iter().any(|other| other.overlaps(column))) else {
                continue;
            };
            lanes[lane].push(column);
            let row = Area::new(column.x, plot.y + 1.0 + 14.0 * lane as f32, column.width.max(2.0), 13.0);
            let ink = if self.selected.contains(&id) || self.hovered == Some(id) { Ink::Accent } else { Ink::Bar };
            let thickness = 1.5 + 10.5 * (bytes(id) / largest).sqrt() as f32;
            scene.tint(Area { y: row.middle()[1] - thickness / 2.0, height: thickness, ..row }, ink, 0.8, 1.5);
            let (text, style) =
                (format!("{}  {}", network.layer(id).name, Unit::Bytes.show(bytes(id))), Type::small(Ink::Text));
            if style.width(&text) + 40.0 < row.width {
                scene.tint(Area { x: row.x + 8.0, width: style.width(&text) + 6.0, ..row }, Ink::Card, 0.9, 2.0);
                scene.text([row.x + 11.0, row.middle()[1]], text, style);
            }
            scene.spots.push((row, Subject::Layer(id)));
        }
        scene
    }
}
