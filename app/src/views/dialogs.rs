//! Dialogs: a typed path, a pasted log, a remembered result, a run's details, and help.

use crate::command::{Command, Task};
use crate::keys;
use crate::state::{Dialog, Purpose, State};
use crate::widgets::{heading, inked, note};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Description, Remembered, Result, RunKey, StudiedRun, error};
use eframe::egui::{Button, ComboBox, DragValue, Grid, Id, Key, Modal, Role, ScrollArea, TextEdit, Ui, WidgetInfo};
use std::path::PathBuf;

/// What confirming would do, or why it cannot be done yet.
type Outcome = Result<Option<Command>>;

pub fn for_run(state: &State, studied: &StudiedRun) -> Dialog {
    let run = &studied.run;
    let options: Vec<String> = run.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let texts = [
        run.size().map_or(String::new(), String::from),
        options.join(" "),
        state.project.settings.run_notes.get(&studied.key).cloned().unwrap_or_default(),
    ];
    Dialog::Run(
        studied.key.clone(),
        Description {
            size: run.size(),
            device: run.device().cloned(),
            chips: run.chips(),
            options: run.options.clone(),
            version: run.version.clone(),
        },
        texts,
    )
}

fn field(ui: &mut Ui, label: &str, edit: TextEdit) {
    let response = ui.add(edit.desired_width(f32::INFINITY));
    response.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, label));
    if ui.memory(|memory| memory.focused().is_none()) && !response.lost_focus() {
        response.request_focus();
    }
}

/// A path as people paste it: in quotes, as a file address, or starting from the home folder.
fn typed_path(text: &str) -> PathBuf {
    let text = text.trim().trim_matches(['"', '\'']);
    let in_home =
        text.strip_prefix("~/").or(text.strip_prefix("~\\")).and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| {
        text.strip_prefix("file://").map_or(text.into(), |address| address.replace("%20", " ").into())
    })
}

fn path(ui: &mut Ui, purpose: Purpose, text: &mut String) -> Outcome {
    let is_write = matches!(purpose, Purpose::Write(..));
    ui.heading(if is_write { "Write to a file" } else { "Open a file or a folder" });
    field(ui, "Path", TextEdit::singleline(text).hint_text("Path"));
    if is_write {
        note(ui, "A file of this name is replaced.");
    }
    Ok(purpose.task(vec![typed_path(text)]).filter(|_| !text.trim().is_empty()).map(Command::Do))
}

fn paste(ui: &mut Ui, text: &mut String) -> Outcome {
    ui.heading("Paste a compile log");
    note(ui, "A whole log, or an excerpt from a terminal or a forum. Pasting straight onto the window works too.");
    ScrollArea::vertical().min_scrolled_height(260.0).max_height(260.0).show(ui, |ui| {
        field(ui, "Log text", TextEdit::multiline(text).code_editor().lock_focus(false).desired_rows(12))
    });
    Ok((!text.trim().is_empty()).then(|| Command::Do(Task::Paste(text.clone()))))
}

fn result(ui: &mut Ui, state: &State, text: &mut String) -> Outcome {
    ui.heading("Enter a result");
    note(
        ui,
        "A compile that you remember, on the device in view. Passes and failures bracket the limit, and outrank the estimate.",
    );
    field(ui, "Result", TextEdit::singleline(text).hint_text("1504x1088 compiled, or 4064x3040 failed level=0"));
    if text.trim().is_empty() {
        return Ok(None);
    }
    let (mut remembered, analysis): (Remembered, _) =
        (text.parse()?, state.answer.as_ref().map(|answer| &answer.analysis));
    let given = &mut remembered.description;
    given.device = Some(
        given
            .device
            .take()
            .or_else(|| Some(analysis?.device.as_ref()?.id.clone()))
            .ok_or_else(|| error("Choose a device first."))?,
    );
    given.chips = given.chips.or(analysis.map(|analysis| analysis.chips));
    Ok(Some(Command::edit(|settings| settings.remembered.push(remembered))))
}

fn run(
    ui: &mut Ui,
    state: &State,
    key: &RunKey,
    described: &mut Description,
    [size, options, remark]: &mut [String; 3],
) -> Outcome {
    ui.heading("About this run");
    let catalog = &state.project.catalog;
    let studied = state
        .answer
        .iter()
        .flat_map(|answer| &answer.study.runs)
        .find(|studied| studied.key == *key)
        .ok_or_else(|| error("This run is no longer loaded."))?;
    let (device, mut version) = (
        described.device.as_ref().and_then(|id| catalog.device(id).ok()),
        described.version.clone().unwrap_or_default(),
    );
    Grid::new("run").num_columns(2).show(ui, |ui| {
        for (label, text, hint) in [
            ("Size", &mut *size, "1280x720"),
            ("Options", &mut *options, "level=max input_format=nv12"),
            ("Compiler version", &mut version, ""),
            ("Your note", &mut *remark, ""),
        ] {
            ui.weak(label);
            field(ui, label, TextEdit::singleline(text).hint_text(hint));
            ui.end_row();
        }
        let label = ui.weak("Device").id;
        ui.horizontal(|ui| {
            let combo = ComboBox::from_id_salt("run device")
                .selected_text(device.map_or("Not stated", |device| &device.name))
                .show_ui(ui, |ui| {
                    for device in catalog.devices().iter().filter(|device| device.vendor == studied.run.vendor) {
                        ui.selectable_value(&mut described.device, Some(device.id.clone()), &device.name);
                    }
                });
            combo.response.labelled_by(label);
            if let Some(chips) = device.map(|device| &device.chips).filter(|chips| chips.most > 1) {
                ui.add(
                    DragValue::new(described.chips.get_or_insert(chips.default)).range(1..=chips.most).suffix(" chips"),
                )
                .labelled_by(label);
            }
        });
    });
    described.version = Some(version).filter(|version| !version.is_empty());
    let pair = |word: &str| {
        word.split_once('=')
            .map(|(name, value)| (name.into(), value.into()))
            .ok_or_else(|| error(format!("Write '{word}' as name=value.")))
    };
    let size = Some(size.trim()).filter(|size| !size.is_empty()).map(str::parse).transpose()?;
    let description = Description {
        size,
        options: options.split([' ', ',']).filter(|word| !word.is_empty()).map(pair).collect::<Result<_>>()?,
        ..described.clone()
    };
    let (key, remark) = (key.clone(), remark.trim().to_owned());
    Ok(Some(Command::edit(move |settings| settings.describe_run(key, description, remark))))
}

fn help(ui: &mut Ui, state: &State) -> Outcome {
    ui.heading(format!("chipfit {}", env!("CARGO_PKG_VERSION")));
    let height = ui.ctx().content_rect().height() - 180.0;
    ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
        heading(ui, "Shortcuts");
        Grid::new("shortcuts").spacing([20.0, 2.0]).min_row_height(16.0).show(ui, |ui| {
            for (index, action) in keys::all().enumerate() {
                ui.label(action.label);
                ui.weak(ui.ctx().format_shortcut(&action.shortcut));
                if index % 2 == 1 {
                    ui.end_row();
                }
            }
        });
        heading(ui, "Terms");
        let catalog = &state.project.catalog;
        let mut vendors: Vec<_> = catalog.devices().iter().map(|device| &device.vendor).collect();
        vendors.dedup();
        for kind in vendors.into_iter().filter_map(|id| catalog.vendor(id)).flat_map(|vendor| vendor.resource_kinds()) {
            ui.label(kind.label);
            note(ui, kind.meaning);
        }
    });
    Ok(None)
}

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let Some(mut dialog) = state.view.dialog.clone() else { return };
    let modal = Modal::new(Id::unique("dialog")).frame(eframe::egui::Frame::popup(ui.style()).inner_margin(16)).show(
        ui.ctx(),
        |ui| {
            ui.set_width(540.0);
            ui.spacing_mut().item_spacing.y = 8.0;
            let (takes_enter, removable) = (
                !matches!(dialog, Dialog::Paste(_)),
                if let Dialog::Run(key, ..) = &dialog { key.entered() } else { None },
            );
            let (outcome, verb) = match &mut dialog {
                Dialog::Path(purpose, text) => {
                    (path(ui, *purpose, text), if matches!(purpose, Purpose::Write(..)) { "Write" } else { "Open" })
                }
                Dialog::Paste(text) => (paste(ui, text), "Read it"),
                Dialog::Result(text) => (result(ui, state, text), "Add"),
                Dialog::Run(key, described, texts) => (run(ui, state, key, described, texts), "Apply"),
                Dialog::Shortcuts => (help(ui, state), ""),
            };
            let command = outcome.unwrap_or_else(|cause| {
                ui.label(inked(ui, cause.to_string(), Ink::Near));
                None
            });
            ui.horizontal(|ui| {
                let is_confirmed =
                    !verb.is_empty() && ui.add_enabled(command.is_some(), Button::new(verb).selected(true)).clicked();
                let is_closed = ui.button(if verb.is_empty() { "Done" } else { "Cancel" }).clicked();
                let removal = removable
                    .filter(|_| ui.button("Remove this result").clicked())
                    .map(|index| Command::edit(move |settings| settings.forget(index)));
                let is_entered = takes_enter && !is_closed && ui.input(|input| input.key_pressed(Key::Enter));
                let command = removal.or(command.filter(|_| is_confirmed || is_entered));
                let ends = is_closed || command.is_some();
                commands.extend(command);
                ends
            })
            .inner
        },
    );
    let next = (!modal.inner && !modal.should_close()).then_some(dialog);
    if next != state.view.dialog {
        commands.push(Command::look(|view| view.dialog = next));
    }
}
