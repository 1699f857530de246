//! Everything at once, all of it moving with the slider.

use super::{Scope, charts, devices};
use crate::widgets::{card, note, split};
use chipfit_model::internal::Chart;
use eframe::egui::{Align, Layout, Rect, Ui};

/// A chart above a remark, where there is room for one.
fn remarked(ui: &mut Ui, remark: &str, chart: impl FnOnce(&mut Ui)) {
    ui.with_layout(Layout::bottom_up(Align::Min), |ui| {
        if ui.available_height() > 210.0 {
            note(ui, remark);
        }
        ui.with_layout(Layout::top_down(Align::Min), chart);
    });
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let (analysis, all) = (scope.analysis, ui.available_rect_before_wrap());
    let picture = &analysis.picture;
    // With no model, the cards that have something to show get the room.
    let lacks_device = analysis.device.is_none() && picture.schedule.stages.is_empty() && analysis.resources.is_empty();
    let shares = match (analysis.measured.is_some(), lacks_device && scope.answer.run().is_some()) {
        (true, true) => [5.0, 1.0],
        (true, false) => [1.0, 1.0],
        (false, _) => [1.0, 4.0],
    };
    let [top, bottom]: [Rect; 2] = split(all, shares, false);
    card(ui, top, Chart::Layers.title(), &analysis.totals().unwrap_or_default(), |ui| {
        charts::show(ui, scope, ui.available_size(), Chart::Layers, |scope, width, height| {
            charts::layer_chart(scope).bars(width, height)
        });
    });
    if lacks_device {
        return devices::question(ui, scope, bottom);
    }
    let [limits, stages, floor] = split(bottom, [0.85, 1.0, 1.2], true);
    card(ui, limits, Chart::Limits.title(), "", |ui| charts::limits(ui, scope));
    let (title, remark) = if picture.schedule.takes_turns {
        ("Contexts", "They take turns, so times add")
    } else {
        ("Pipeline", "The slowest sets the pace")
    };
    let has_times = picture.schedule.slowest().is_some();
    card(ui, stages, title, if has_times { remark } else { "" }, |ui| {
        remarked(ui, if has_times { &picture.schedule.note } else { "" }, |ui| {
            charts::timeline(ui, scope, scope.state.view.stage)
        })
    });
    let note = if picture.floor.rows.is_empty() { "" } else { &picture.floor.note };
    card(ui, floor, "Occupancy", if floor.height() > 250.0 { "" } else { note }, |ui| {
        remarked(ui, note, |ui| charts::floor(ui, scope, None))
    });
}
