//! The Partitions tab: stages in time, one stage's layers, and the compiler's search.

use super::{Scope, charts};
use crate::command::Command;
use crate::widgets::{card, note, plot, split};
use chipfit_model::internal::Chart;
use chipfit_model::internal::chart::{self, Plot};
use eframe::egui::{ComboBox, Role, Ui, WidgetInfo};

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let schedule = &scope.analysis.picture.schedule;
    let selected = scope.state.view.stage.filter(|&index| index < schedule.stages.len()).or(schedule.slowest());
    let all = ui.available_rect_before_wrap();
    let needed = (schedule.stages.len() as f32 * 28.0 + 96.0).clamp(130.0, all.height().max(260.0) / 2.0);
    let [top, bottom] = split(all, [needed, all.height() - needed], false);
    let remark = if schedule.stages.is_empty() { "" } else { &schedule.note };
    card(ui, top, if schedule.takes_turns { "Contexts in one frame" } else { "Pipeline stages" }, remark, |ui| {
        charts::timeline(ui, scope, selected)
    });

    let run = scope.answer.run().map(|studied| &studied.run).filter(|_| schedule.takes_turns);
    let [left, right] = if run.is_some() { split(bottom, [1.0, 1.3], true) } else { [bottom; 2] };
    card(ui, left, "", "", |ui| {
        let Some((index, stage)) = selected.map(|index| (index, &schedule.stages[index])) else {
            ui.centered_and_justified(|ui| ui.weak("No speeds of single layers are known."));
            return;
        };
        ui.horizontal(|ui| {
            let shown = ComboBox::from_id_salt("stage").selected_text(&stage.name).show_ui(ui, |ui| {
                for (other, stage) in schedule.stages.iter().enumerate() {
                    if ui.selectable_label(other == index, &stage.name).clicked() {
                        scope.look(move |view| (view.stage, view.selected) = (Some(other), None));
                    }
                }
            });
            shown.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, "Stage"));
            ui.weak("Time of each layer");
            stage
                .place
                .filter(|place| ui.link(format!("Log {}", place.line)).clicked())
                .into_iter()
                .for_each(|place| scope.send(Command::ShowLine(place)));
        });
        let selected: Vec<_> = scope.state.view.selected.into_iter().chain(scope.state.view.hovered).collect();
        charts::show(ui, scope, ui.available_size(), Chart::Stages, |_, width, height| {
            chart::speeds(stage, index, &selected, width, height)
        });
    });
    let Some(run) = run else { return };
    let durations: Vec<String> = run.stages.iter().map(|(name, time)| format!("{name} {time}")).collect();
    card(ui, right, Chart::Search.title(), &durations.join(" · "), |ui| match Plot::search(run) {
        Some(search) => {
            if search.extent().0 < 0.0 && ui.available_height() > 260.0 {
                note(ui, "Rejected candidates that were given no speed sit under the axis.");
            }
            plot(ui, Chart::Search.title(), &search, None);
        }
        None => _ = ui.centered_and_justified(|ui| ui.weak("This log shows no search for a partition.")),
    });
}
