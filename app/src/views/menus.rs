//! The menu bar, with the open files and the progress of long work.

use crate::command::{Command, Task};
use crate::keys::{self, Action};
use crate::state::{Purpose, State};
use chipfit_model::internal::{Chart, Format, SAMPLES, SourceId};
use eframe::egui::{self, Align, Button, Label, Layout, MenuBar, ProgressBar, RichText, ThemePreference, Ui};

fn actions(ui: &mut Ui, actions: &[Action], state: &State, commands: &mut Vec<Command>) {
    for action in actions {
        let button = Button::new(action.label).shortcut_text(ui.ctx().format_shortcut(&action.shortcut));
        commands.extend(ui.add(button).clicked().then(|| (action.command)(state)));
    }
}

fn item(ui: &mut Ui, label: &str, commands: &mut Vec<Command>, command: impl FnOnce() -> Command) {
    commands.extend(ui.button(label).clicked().then(command));
}

fn file_menu(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    actions(ui, &keys::FILE[..4], state, commands);
    ui.add_enabled_ui(!state.recent.is_empty(), |ui| {
        ui.menu_button("Recent", |ui| {
            state
                .recent
                .iter()
                .for_each(|recent| item(ui, &recent.label, commands, || Command::Do(Task::Open(recent.paths.clone()))))
        });
    });
    ui.menu_button("Samples", |ui| {
        SAMPLES.iter().for_each(|sample| item(ui, sample.title, commands, || Command::Do(Task::Sample(sample))))
    });
    ui.add_enabled_ui(!state.project.sources.is_empty(), |ui| {
        ui.menu_button("Remove a log", |ui| {
            for (index, source) in state.project.sources.iter().enumerate() {
                item(ui, &source.loaded.file.name, commands, || Command::Do(Task::Remove(SourceId(index))));
            }
        });
    });
    ui.separator();
    actions(ui, &keys::FILE[4..], state, commands);
}

fn export_menu(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let write = |format, chart| move || Command::Choose(Purpose::Write(format, chart));
    actions(ui, &keys::EXPORT, state, commands);
    item(ui, "Markdown…", commands, write(Format::Markdown, Chart::Overview));
    item(ui, "Layer table as CSV…", commands, write(Format::Csv, Chart::Overview));
    item(ui, "Project for a colleague…", commands, write(Format::Project, Chart::Overview));
    ui.separator();
    for chart in Chart::ALL {
        ui.menu_button(chart.title(), |ui| chart_items(ui, chart, commands));
    }
}

pub fn chart_items(ui: &mut Ui, chart: Chart, commands: &mut Vec<Command>) {
    item(ui, "Copy as a picture", commands, || Command::Do(Task::CopyChart(chart)));
    item(ui, "Save as PNG…", commands, || Command::Choose(Purpose::Write(Format::Png, chart)));
    item(ui, "Save as SVG…", commands, || Command::Choose(Purpose::Write(Format::Svg, chart)));
}

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    MenuBar::new().ui(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 12.0;
        ui.menu_button("File", |ui| file_menu(ui, state, commands));
        ui.add_enabled_ui(state.answer.is_some(), |ui| {
            ui.menu_button("Edit", |ui| {
                actions(ui, &keys::EDIT, state, commands);
                item(ui, "Compare with another model…", commands, || Command::Choose(Purpose::Baseline));
            });
        });
        ui.menu_button("View", |ui| {
            actions(ui, &keys::VIEW, state, commands);
            ui.separator();
            for (theme, label) in [
                (ThemePreference::Light, "Light"),
                (ThemePreference::Dark, "Dark"),
                (ThemePreference::System, "As the system"),
            ] {
                if ui.radio(ui.options(|options| options.theme_preference) == theme, label).clicked() {
                    ui.ctx().set_theme(theme);
                }
            }
            ui.separator();
            egui::gui_zoom::zoom_menu_buttons(ui);
        });
        ui.add_enabled_ui(state.answer.is_some(), |ui| ui.menu_button("Export", |ui| export_menu(ui, state, commands)));
        ui.menu_button("Help", |ui| actions(ui, &keys::HELP, state, commands));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if let Some((label, fraction)) = state.progress {
                item(ui, "Cancel", commands, || Command::Cancel);
                match fraction {
                    Some(fraction) => ui.add(ProgressBar::new(fraction).desired_width(90.0).desired_height(6.0)),
                    None => ui.spinner(),
                };
                ui.weak(label);
            }
            let mut names: Vec<&str> =
                state.project.files().map(|file| file.within.as_ref().unwrap_or(&file.name).as_str()).collect();
            names.dedup();
            let sample = if state.project.is_sample() { "Sample, written by us from public figures:  " } else { "" };
            ui.add(Label::new(RichText::new(format!("{sample}{}", names.join("  ·  "))).weak()).truncate());
        });
    });
}
