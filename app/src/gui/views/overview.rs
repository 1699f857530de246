//! Everything at once, all of it moving with the slider.

use super::scope::Scope;
use super::{charts, devices};
use crate::gui::widgets::{card, note, side_by_side, stacked};
use chipfit_model::npu::mapping::Timing;
use chipfit_model::present::chart::Chart;
use chipfit_model::present::wording::labels::totals_text;
use eframe::egui::{Align, Layout, Rect, Ui};

/// Draws the tab.
pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let analysis = scope.analysis;
    let lacks_device =
        analysis.device.is_none() && analysis.mapping.schedule.stages.is_empty() && analysis.resources.is_empty();

    // The cards that have something to show get the room.
    let shares = if analysis.sized.is_none() {
        [1.0, 4.0]
    } else if lacks_device && scope.snapshot.run().is_some() {
        [5.0, 1.0]
    } else {
        [1.0, 1.0]
    };

    let [top, bottom] = stacked(ui.available_rect_before_wrap(), shares);

    let totals = analysis.sized.as_ref().map(totals_text).unwrap_or_default();
    card(ui, top, Chart::Layers.title(), &totals, |ui| {
        charts::show(ui, scope, ui.available_size(), Chart::Layers, |scope, width, height| {
            charts::layer_chart(scope).bars(width, height)
        });
    });

    if lacks_device {
        return devices::prompt(ui, scope, bottom);
    }

    let [left, middle, right] = side_by_side(bottom, [0.85, 1.0, 1.2]);
    card(ui, left, Chart::Limits.title(), "", |ui| charts::limits(ui, scope));
    stages_card(ui, scope, middle);
    occupancy_card(ui, scope, right);
}

fn stages_card(ui: &mut Ui, scope: &mut Scope, rect: Rect) {
    let schedule = &scope.analysis.mapping.schedule;
    let (title, mut aside) = match schedule.timing {
        Timing::Sequential(terms) => (terms.heading, "They take turns, so times add"),
        Timing::Pipelined => ("Pipeline", "The slowest sets the pace"),
    };

    let mut footnote = schedule.note.as_str();
    if schedule.slowest().is_none() {
        aside = "";
        footnote = "";
    }

    let selected = scope.state.selected_stage();
    card(ui, rect, title, aside, |ui| with_footnote(ui, footnote, |ui| charts::timeline(ui, scope, selected)));
}

fn occupancy_card(ui: &mut Ui, scope: &mut Scope, rect: Rect) {
    let occupancy = &scope.analysis.mapping.occupancy;
    let footnote = if occupancy.rows.is_empty() { "" } else { &occupancy.note };
    let aside = if rect.height() > 250.0 { "" } else { footnote };

    card(ui, rect, "Occupancy", aside, |ui| with_footnote(ui, footnote, |ui| charts::occupancy(ui, scope, None)));
}

/// A chart above a note, where there is room for one.
fn with_footnote(ui: &mut Ui, footnote: &str, chart: impl FnOnce(&mut Ui)) {
    ui.with_layout(Layout::bottom_up(Align::Min), |ui| {
        if ui.available_height() > 210.0 {
            note(ui, footnote);
        }
        ui.with_layout(Layout::top_down(Align::Min), chart);
    });
}
