//! The start screen: ways to open files, the samples, and recent work.

use crate::command::{Command, Task};
use crate::keys;
use crate::state::State;
use crate::theme::{self, GAP};
use crate::widgets::{card, entry, heading, inked, note, split, strong};
use chipfit_model::internal::SAMPLES;
use chipfit_model::internal::chart::Ink;
use eframe::egui::{Button, Label, Rect, RichText, ScrollArea, Ui, UiBuilder, vec2};

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let all = ui.available_rect_before_wrap();
        let width = (all.width() - 6.0 * GAP).min(920.0);
        let corner = all.left_top() + vec2((all.width() - width) / 2.0, ((all.height() - 480.0) * 0.35).max(2.0 * GAP));
        ui.scope_builder(UiBuilder::new().max_rect(Rect::from_min_size(corner, vec2(width, all.height()))), |ui| {
            page(ui, state, commands)
        });
    });
}

fn page(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    ui.label(RichText::new("chipfit").font(theme::bold(34.0)));
    ui.label(
        inked(ui, "See where a vision model crosses the limits of an edge NPU, and what to try next.", Ink::Muted)
            .size(16.0),
    );
    ui.add_space(2.0 * GAP);
    ui.horizontal(|ui| {
        for (index, action) in keys::FILE[..4].iter().enumerate() {
            let button = Button::new(action.label).min_size(vec2(130.0, 32.0)).selected(index == 0);
            commands.extend(
                ui.add(button)
                    .on_hover_text(ui.ctx().format_shortcut(&action.shortcut))
                    .clicked()
                    .then(|| (action.command)(state)),
            );
        }
    });
    ui.weak(
        "Or drop an ONNX model and its compile log here. Either is useful alone, and nothing leaves this computer.",
    );
    ui.add_space(2.0 * GAP);
    heading(ui, "Try a sample");
    let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), 140.0), eframe::egui::Sense::hover());
    for (index, (sample, rect)) in SAMPLES.iter().zip(split(row, [1.0; 3], true)).enumerate() {
        ui.push_id(index, |ui| {
            card(ui, rect, "", "", |ui| {
                let height = ui.available_height() - GAP;
                let response = entry(ui, sample.title, false, |ui| {
                    ui.set_min_height(height);
                    ui.label(strong(ui, sample.device, Ink::Series(index)));
                    ui.label(RichText::new(sample.title).font(theme::bold(15.0)));
                    ui.add_space(GAP / 2.0);
                    ui.add(Label::new(RichText::new(sample.story).weak()).wrap());
                });
                commands.extend(response.clicked().then_some(Command::Do(Task::Sample(sample))));
            });
        });
    }
    note(ui, "The samples are our own: graphs without weights, and logs that we wrote from the figures of real cases.");
    ui.add_space(GAP);
    if !state.recent.is_empty() {
        heading(ui, "Recent");
    }
    for recent in state.recent.iter().take(5) {
        let paths: Vec<_> = recent.paths.iter().map(|path| path.to_string_lossy()).collect();
        commands.extend(
            ui.link(&recent.label)
                .on_hover_text(paths.join("\n"))
                .clicked()
                .then(|| Command::Do(Task::Open(recent.paths.clone()))),
        );
    }
    heading(ui, "Logs to look for");
    state.project.catalog.files_wanted().into_iter().for_each(|files| _ = ui.weak(files));
}
