//! The Partitions tab: stages in time, one stage's layers, and the compiler's search.

use super::charts;
use super::scope::Scope;
use crate::gui::command::Command;
use crate::gui::view::{Selection, ViewChange};
use crate::gui::widgets::plot::show_plot;
use crate::gui::widgets::{announce, card, note, placeholder, side_by_side, stacked};
use chipfit_model::base::ids::{LayerId, StageId};
use chipfit_model::log::run::Run;
use chipfit_model::npu::mapping::Timing;
use chipfit_model::present::chart::Chart;
use chipfit_model::present::chart::plot::Plot;
use chipfit_model::present::chart::stages::layer_times_chart;
use eframe::egui::{ComboBox, Rect, Role, Ui};

/// Draws the tab.
pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let schedule = &scope.analysis.mapping.schedule;
    let selected = scope.state.selected_stage().or(schedule.slowest());

    let all = ui.available_rect_before_wrap();
    let needed = (schedule.stages.len() as f32 * 28.0 + 96.0).clamp(130.0, all.height().max(260.0) / 2.0);
    let [top, bottom] = stacked(all, [needed, all.height() - needed]);

    let title = match schedule.timing {
        Timing::Sequential(terms) => format!("{} in one frame", terms.heading),
        Timing::Pipelined => "Pipeline stages".into(),
    };

    let aside = if schedule.stages.is_empty() { "" } else { &schedule.note };
    card(ui, top, &title, aside, |ui| charts::timeline(ui, scope, selected));

    if let Timing::Sequential(_) = schedule.timing
        && let Some(linked) = scope.snapshot.run()
    {
        let [left, right] = side_by_side(bottom, [1.0, 1.3]);
        card(ui, left, "", "", |ui| layer_times(ui, scope, selected));
        search_card(ui, right, &linked.run);
    } else {
        card(ui, bottom, "", "", |ui| layer_times(ui, scope, selected));
    }
}

fn layer_times(ui: &mut Ui, scope: &mut Scope, selected: Option<StageId>) {
    let Some(id) = selected else {
        return placeholder(ui, "No speeds of single layers are known.");
    };

    let schedule = &scope.analysis.mapping.schedule;
    let stage = &schedule.stages[id.0];

    ui.horizontal(|ui| {
        let shown = ComboBox::from_id_salt("stage").selected_text(&stage.name).show_ui(ui, |ui| {
            for (index, other) in schedule.stages.iter().enumerate() {
                if ui.selectable_label(index == id.0, &other.name).clicked() {
                    scope.send(Command::Select(Selection::Stage(StageId(index))));
                }
            }
        });

        announce(&shown.response, Role::ComboBox, "Stage");

        ui.weak("Time of each layer");
        if let Some(place) = stage.place
            && ui.link(format!("Log {}", place.line)).clicked()
        {
            scope.look(ViewChange::ShowLine(place));
        }
    });

    let view = &scope.state.view;
    let marked: Vec<LayerId> = view.selection.layer().into_iter().chain(view.hovered).collect();
    charts::show(ui, scope, ui.available_size(), Chart::Stages, |_, width, height| {
        layer_times_chart(schedule, id, &marked, width, height)
    });
}

fn search_card(ui: &mut Ui, rect: Rect, run: &Run) {
    let durations: Vec<String> = run.steps.iter().map(|step| format!("{} {}", step.name, step.duration)).collect();

    card(ui, rect, Chart::Search.title(), &durations.join(" · "), |ui| {
        let Some(search) = Plot::search(run) else {
            return placeholder(ui, "This log shows no search for a partition.");
        };

        if search.bottom() < 0.0 && ui.available_height() > 260.0 {
            note(ui, "Rejected candidates that were given no speed sit under the axis.");
        }
        show_plot(ui, Chart::Search.title(), &search, None);
    });
}
