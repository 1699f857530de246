//! The charts that several tabs show, each with its clicks.

use super::scope::Scope;
use super::{menus, tooltips};
use crate::gui::command::Command;
use crate::gui::view::Selection;
use crate::gui::widgets::canvas::{Canvas, show_canvas};
use chipfit_model::analysis::Analysis;
use chipfit_model::base::ids::StageId;
use chipfit_model::base::units::Millis;
use chipfit_model::present::chart::Chart;
use chipfit_model::present::chart::layers::LayerChart;
use chipfit_model::present::chart::limits::limits_chart;
use chipfit_model::present::chart::occupancy::occupancy_chart;
use chipfit_model::present::chart::scene::{Scene, Subject};
use chipfit_model::present::chart::stages::Timeline;
use chipfit_model::present::chart::strip::{strip_chart, strip_size_at};
use eframe::egui;
use eframe::egui::{Ui, Vec2};

/// The chart of layers, with the selection and the baseline in view.
pub fn layer_chart<'a>(scope: &'a Scope) -> LayerChart<'a> {
    LayerChart {
        baseline: scope.snapshot.baseline.as_ref(),
        selected: &scope.selected_layers,
        hovered: scope.state.view.hovered,
        ceiling: scope.state.axes.bytes,
        ..LayerChart::of(scope.analysis)
    }
}

/// Paints the scene that `draw` makes, and handles whatever the pointer is on.
pub fn show(
    ui: &mut Ui,
    scope: &mut Scope,
    size: Vec2,
    chart: Chart,
    draw: impl FnOnce(&Scope, f32, f32) -> Scene,
) -> Canvas {
    let shown = show_canvas(ui, size, &format!("Chart: {}", chart.title()), |width, height| draw(scope, width, height));
    let response = &shown.response;
    response.context_menu(|ui| menus::chart_items(ui, chart, scope.commands));

    let Some(subject) = &shown.subject else { return shown };
    if !response.dragged() {
        response.clone().on_hover_ui_at_pointer(|ui| tooltips::show(ui, scope, subject));
    }

    if let Subject::Layer(layer) = *subject {
        scope.link_layer(response, layer);
    } else if response.clicked()
        && let Some(command) = click_on(subject, scope.analysis)
    {
        scope.send(command);
    }

    shown
}

fn click_on(subject: &Subject, analysis: &Analysis) -> Option<Command> {
    let selection = match *subject {
        Subject::Layer(id) => Selection::Layer(id),
        Subject::Stage(id) => Selection::Stage(id),
        Subject::Unit(id) => Selection::Unit(id),
        Subject::Resource(index) => Selection::Layer(analysis.resources[index].layer?),
        Subject::Size(size) => return Some(Command::resize_to(size)),
        Subject::Overhead(_) => return None,
    };

    Some(Command::Select(selection))
}

/// How full each limit is.
pub fn limits(ui: &mut Ui, scope: &mut Scope) {
    show(ui, scope, ui.available_size(), Chart::Limits, |scope, width, height| {
        limits_chart(scope.analysis, scope.snapshot.pinned(), width, height)
    });
}

/// The stages of one frame.
pub fn timeline(ui: &mut Ui, scope: &mut Scope, selected: Option<StageId>) {
    let timeline = Timeline {
        baseline: scope.snapshot.pinned().map(|pinned| &pinned.mapping),
        selected,
        span: scope.state.axes.millis.map(Millis),
        ..Timeline::of(&scope.analysis.mapping)
    };

    show(ui, scope, ui.available_size(), Chart::Stages, |_, width, height| timeline.scene(width, height));
}

/// How full each hardware unit is.
pub fn occupancy(ui: &mut Ui, scope: &mut Scope, gauge: Option<usize>) {
    show(ui, scope, ui.available_size(), Chart::Chips, |scope, width, height| {
        occupancy_chart(&scope.analysis.mapping.occupancy, gauge, scope.state.selected_unit(), width, height)
    });
}

/// The limits along the slider. Pressing on it sets the size.
pub fn strip(ui: &mut Ui, scope: &mut Scope) {
    let strip = &scope.state.strip;
    let pinned = scope.snapshot.pinned().and_then(|pinned| pinned.size);
    let shown = show(ui, scope, ui.available_size(), Chart::Strip, |scope, width, height| {
        strip_chart(strip, scope.analysis, pinned, width, height)
    });

    let response = shown.response.on_hover_cursor(egui::CursorIcon::ResizeHorizontal);
    scope.track_drag(&response);

    let is_held = response.is_pointer_button_down_on() && ui.input(|input| input.pointer.primary_down());
    if (is_held || response.clicked())
        && let Some([x, _]) = shown.pointer
        && let Some(size) = strip_size_at(strip, shown.plot, x)
        && Some(size) != scope.state.size()
    {
        scope.send(Command::Slide(size));
    }
}
