//! The Layers tab: bars, lifetimes and the table.

use super::{Scope, charts, layer_table};
use crate::widgets::{Canvas, card, choice, split};
use chipfit_model::internal::chart::LayerChart;
use chipfit_model::internal::{Chart, Metric};
use eframe::egui::{Align, Layout, Ui, vec2};

const FEWEST_IN_VIEW: f32 = 8.0;

fn chart<'a>(scope: &'a Scope) -> LayerChart<'a> {
    let view = &scope.state.view;
    LayerChart {
        metric: view.metric,
        is_log: view.is_log_scale,
        range: view.zoom.clone(),
        ceiling: scope.state.held.metric,
        ..charts::layer_chart(scope)
    }
}

/// Scrolling zooms about the pointer, and dragging pans.
fn navigate(ui: &Ui, scope: &mut Scope, shown: &Canvas) {
    let (count, Some([x, _])) = (scope.analysis.picture.layers.len() as f32, shown.pointer) else { return };
    let (scroll, pinch) = ui.input(|input| (input.smooth_scroll_delta.y, input.zoom_delta()));
    let (factor, drag) = ((-scroll / 200.0).exp() / pinch, shown.response.drag_delta().x);
    if factor == 1.0 && drag == 0.0 {
        return;
    }
    // The exact window is kept aside, since steps of less than a layer would otherwise be lost.
    let (id, whole) = (
        shown.response.id.with("window"),
        scope.state.view.zoom.clone().map_or((0.0, count), |range| (range.start as f32, range.len() as f32)),
    );
    let (start, length) = ui
        .data(|data| data.get_temp::<(f32, f32)>(id))
        .filter(|exact| (exact.0 - whole.0).abs() <= 1.0 && (exact.1 - whole.1).abs() <= 1.0)
        .unwrap_or(whole);
    let next = (length * factor).max(FEWEST_IN_VIEW).min(count);
    let start = (start + (length - next) * (x - shown.plot.x) / shown.plot.width.max(1.0)
        - drag * length / shown.plot.width.max(1.0))
    .clamp(0.0, count - next);
    ui.data_mut(|data| data.insert_temp(id, (start, next)));
    scope.look(move |view| view.zoom = (next < count).then_some(start as usize..start as usize + next as usize));
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let view = &scope.state.view;
    let [top, bottom] = split(ui.available_rect_before_wrap(), [1.25, 1.0], false);
    card(ui, top, "", "", |ui| {
        ui.horizontal(|ui| {
            choice(ui, view.metric, Metric::ALL.map(|metric| (metric, metric.label(), metric.meaning())))
                .into_iter()
                .for_each(|metric| scope.look(move |view| view.metric = metric));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                choice(ui, view.is_log_scale, [(true, "Log scale", ""), (false, "Linear", "")])
                    .into_iter()
                    .for_each(|is_log| scope.look(move |view| view.is_log_scale = is_log));
                if view.zoom.is_some() && ui.button("Show all").clicked() {
                    scope.look(|view| view.zoom = None);
                }
            });
        });
        let lifetimes = if scope.analysis.measured.is_some() && ui.available_height() > 150.0 {
            (ui.available_height() * 0.26).min(120.0)
        } else {
            0.0
        };
        let bars = charts::show(
            ui,
            scope,
            ui.available_size() - vec2(0.0, lifetimes),
            Chart::Layers,
            |scope, width, height| chart(scope).bars(width, height),
        );
        navigate(ui, scope, &bars);
        if lifetimes > 0.0 {
            let spans = charts::show(ui, scope, ui.available_size(), Chart::Lifetimes, |scope, width, height| {
                chart(scope).lifetimes(width, height)
            });
            navigate(ui, scope, &spans);
        }
    });
    ui.push_id("table", |ui| card(ui, bottom, "", "", |ui| layer_table::show(ui, scope)));
}
