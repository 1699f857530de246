//! The charts that several tabs show, each with its tooltips and clicks.

use super::controls::track_drag;
use super::{Scope, menus};
use crate::command::Command;
use crate::state::Tab;
use crate::widgets::{Canvas, canvas, note, strong};
use chipfit_model::internal::chart::{self, Ink, LayerChart, Scene, Subject};
use chipfit_model::internal::{Chart, LayerId, Metric, Size, Unit};
use eframe::egui::{Grid, Ui, Vec2};

pub fn layer_chart<'a>(scope: &'a Scope) -> LayerChart<'a> {
    let baseline = scope.answer.baseline.as_deref().map(|baseline| (baseline, &scope.answer.counterparts[..]));
    LayerChart {
        baseline,
        selected: &scope.selection,
        hovered: scope.state.view.hovered,
        ceiling: scope.state.held.bytes,
        ..LayerChart::of(scope.analysis)
    }
}

/// Paints the scene, and handles whatever the pointer is on.
pub fn show(
    ui: &mut Ui,
    scope: &mut Scope,
    size: Vec2,
    which: Chart,
    scene: impl FnOnce(&Scope, f32, f32) -> Scene,
) -> Canvas {
    let shown = canvas(ui, size, &format!("Chart: {}", which.title()), |width, height| scene(scope, width, height));
    let (response, picture) = (&shown.response, &scope.analysis.picture);
    response.context_menu(|ui| menus::chart_items(ui, which, scope.commands));
    let Some(subject) = shown.subject.clone() else { return shown };
    if !response.dragged() {
        response.clone().on_hover_ui_at_pointer(|ui| tooltip(ui, scope, &subject));
    }
    match subject {
        Subject::Layer(layer) => scope.link_layer(response, layer),
        _ if !response.clicked() => {}
        Subject::Stage(index) => scope.look(move |view| {
            (view.tab, view.stage, view.block, view.selected) = (Tab::Partitions, Some(index), None, None)
        }),
        Subject::Block(row, block) => scope.look(move |view| {
            (view.tab, view.block, view.stage, view.selected) = (Tab::Chips, Some((row, block)), None, None)
        }),
        Subject::Resource(index) => scope.analysis.resources[index]
            .layer
            .filter(|layer| layer.0 < picture.layers.len())
            .into_iter()
            .for_each(|layer| scope.send(Command::Select(Some(layer)))),
        Subject::Size(size) => {
            scope.send(Command::Resize { width: Some(size.width.into()), height: Some(size.height.into()) })
        }
        Subject::Words(_) => {}
    }
    shown
}

pub fn figures(ui: &mut Ui, scope: &Scope, layer: LayerId) {
    Grid::new("figures").min_row_height(16.0).spacing([12.0, 1.0]).show(ui, |ui| {
        for metric in Metric::ALL {
            let (figure, unit) = (scope.analysis.metric(layer, metric), metric.unit());
            ui.weak(metric.label()).on_hover_text(metric.meaning());
            ui.label(figure.map_or("unknown".into(), |figure| figure.show(unit)))
                .on_hover_text(figure.map_or(String::new(), |figure| figure.explain(unit)));
            let before = scope
                .answer
                .in_baseline(layer, metric)
                .filter(|before| Some(before.value) != figure.map(|figure| figure.value));
            ui.label(
                eframe::egui::RichText::new(
                    before.map_or(figure.map_or("", |figure| figure.origin.word()).into(), |before| {
                        format!("was {}", before.show(unit))
                    }),
                )
                .small()
                .weak(),
            );
            ui.end_row();
        }
    });
}

fn size_tooltip(ui: &mut Ui, scope: &Scope, size: Size) -> Option<()> {
    ui.label(strong(ui, size.to_string(), Ink::Text));
    let map = scope.state.map.as_ref()?;
    let at = |sides: &[u32], side| sides.iter().position(|&own| own == side);
    let cell = map.cells[at(&map.heights, size.height)? * map.widths.len() + at(&map.widths, size.width)?]?;
    ui.label(strong(ui, format!("{} {}", cell.status.symbol(), cell.status.words()), Ink::of_status(cell.status)));
    cell.fps.into_iter().for_each(|fps| _ = ui.label(format!("≈{}", Unit::Fps.show(fps))));
    ui.label(format!("{}: ≈{}", cell.limit?.label, Unit::Percent.show(cell.percent?)));
    Some(())
}

fn tooltip(ui: &mut Ui, scope: &Scope, subject: &Subject) {
    let (analysis, title) = (scope.analysis, |ui: &mut Ui, text: &str| _ = ui.label(strong(ui, text, Ink::Text)));
    ui.set_max_width(340.0);
    match *subject {
        Subject::Layer(id) => {
            let Some(measured) = &analysis.measured else { return };
            title(ui, &measured.network.layer(id).name);
            let known_as =
                analysis.compiler_names[id.0].as_ref().map_or(String::new(), |name| format!("{} · ", name.0));
            note(ui, format!("{known_as}{} · {}", measured.network.layer(id).operators, measured.shape_text(id)));
            figures(ui, scope, id);
        }
        Subject::Stage(index) => {
            let (schedule, stage) = (&analysis.picture.schedule, &analysis.picture.schedule.stages[index]);
            title(ui, &stage.name);
            stage.fps.zip(stage.millis()).into_iter().for_each(|(fps, millis)| {
                _ = ui.label(format!("{}, {} a frame", fps.explain(Unit::Fps), Unit::Millis.show(millis)))
            });
            stage.bottleneck.iter().for_each(|name| _ = ui.label(format!("Slowest: {name}")));
            note(
                ui,
                if schedule.takes_turns {
                    "A context is the part of a model that is on the chip at one time. Contexts take turns for every frame."
                } else {
                    "Stages work at the same time, on different frames."
                },
            );
        }
        Subject::Block(row, index) => {
            let (stage, blocks) = &analysis.picture.floor.rows[row];
            title(ui, format!("{stage} {}", blocks[index].label).trim());
            for gauge in &blocks[index].gauges {
                ui.label(format!(
                    "{}: {}",
                    gauge.label,
                    gauge.percent.map_or("unknown".into(), |percent| percent.explain(Unit::Percent))
                ));
                note(ui, gauge.meaning);
            }
        }
        Subject::Resource(index) => {
            let (resource, kind) = (&analysis.resources[index], analysis.resources[index].kind);
            title(ui, kind.label);
            ui.label(kind.meaning);
            resource.needed.into_iter().for_each(|needed| {
                _ = ui.label(format!("Needs {} of {}.", needed.explain(kind.unit), kind.unit.show(resource.available)))
            });
            if !resource.is_logged() {
                note(ui, format!("Method: {}.", kind.method));
            }
        }
        Subject::Size(size) => _ = size_tooltip(ui, scope, size),
        Subject::Words(text) => _ = ui.label(text),
    }
}

pub fn limits(ui: &mut Ui, scope: &mut Scope) {
    show(ui, scope, ui.available_size(), Chart::Limits, |scope, width, height| {
        chart::limits(scope.analysis, scope.answer.baseline.as_deref(), width, height)
    });
}

pub fn timeline(ui: &mut Ui, scope: &mut Scope, selected: Option<usize>) {
    show(ui, scope, ui.available_size(), Chart::Stages, |scope, width, height| {
        chart::timeline(
            scope.analysis,
            scope.answer.baseline.as_deref(),
            selected,
            scope.state.held.millis,
            width,
            height,
        )
    });
}

pub fn floor(ui: &mut Ui, scope: &mut Scope, gauge: Option<usize>) {
    show(ui, scope, ui.available_size(), Chart::Chips, |scope, width, height| {
        chart::floor(scope.analysis, gauge, scope.state.view.block, width, height)
    });
}

pub fn strip(ui: &mut Ui, scope: &mut Scope) {
    let baseline = scope.answer.baseline.as_ref().and_then(|baseline| baseline.size);
    let shown = show(ui, scope, ui.available_size(), Chart::Strip, |scope, width, height| {
        chart::strip(&scope.state.strip, scope.analysis, baseline, width, height)
    });
    let response = shown.response.on_hover_cursor(eframe::egui::CursorIcon::ResizeHorizontal);
    track_drag(scope, &response);
    let is_pressed =
        (response.is_pointer_button_down_on() && ui.input(|input| input.pointer.primary_down())) || response.clicked();
    let size =
        shown.pointer.filter(|_| is_pressed).and_then(|[x, _]| chart::strip_size_at(&scope.state.strip, shown.plot, x));
    size.filter(|&size| Some(size) != scope.state.size()).into_iter().for_each(|size| scope.send(Command::Slide(size)));
}
