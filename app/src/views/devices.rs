//! Choosing a device, and all devices side by side.

use super::Scope;
use crate::command::Command;
use crate::widgets::{card, inked};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Device, Table};
use eframe::egui::{Grid, Rect, ScrollArea, Ui};

/// The first device chosen for a log that names none says what the log is of.
pub fn choose(scope: &mut Scope, device: &Device) {
    let id = device.id.clone();
    scope.send(Command::Ask(scope.state.question().on(id.clone())));
    if scope.analysis.device.is_none() {
        scope.send(Command::edit(|settings| settings.described.device = Some(id)));
    }
}

/// Stands in for the views that need a device.
pub fn question(ui: &mut Ui, scope: &mut Scope, rect: Rect) {
    let Some(studied) = scope.answer.run() else {
        return card(ui, rect, "On each device", "Choose one to see its limits, partitions and chips.", |ui| {
            table(ui, scope)
        });
    };
    card(ui, rect, "Which device are these files for?", "They do not say, and its limits depend on it.", |ui| {
        ui.horizontal_wrapped(|ui| {
            for device in
                scope.state.project.catalog.devices().iter().filter(|device| device.vendor == studied.run.vendor)
            {
                if ui.button(&device.name).clicked() {
                    choose(scope, device);
                }
            }
        });
    });
}

pub fn table(ui: &mut Ui, scope: &mut Scope) {
    let answers = &scope.state.outlook.devices;
    let table = Table::devices(answers);
    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
        Grid::new("devices").striped(true).spacing([24.0, 2.0]).show(ui, |ui| {
            table.header.iter().for_each(|title| _ = ui.weak(title));
            ui.end_row();
            for (row, answer) in table.rows.iter().zip(answers) {
                if ui.link(&row[0]).on_hover_text("Look at this device.").clicked() {
                    scope.send(Command::Ask(answer.question.clone()));
                }
                let status = answer.verdict.status;
                ui.label(inked(ui, format!("{} {}", status.symbol(), row[1]), Ink::of_status(status)))
                    .on_hover_text(answer.verdict.summary());
                row[2..].iter().for_each(|cell| _ = ui.label(cell));
                ui.end_row();
            }
        });
    });
}
