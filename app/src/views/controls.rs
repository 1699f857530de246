//! The what-if: device, chips, options and size.

use super::Scope;
use crate::command::Command;
use crate::theme::GAP;
use chipfit_model::internal::chart::CAMERAS;
use chipfit_model::internal::{Cut, Device, Precision, Size};
use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{
    Align, Button, ComboBox, DragValue, Layout, PopupCloseBehavior, Response, Role, ScrollArea, Slider, Ui, WidgetInfo,
};

const SQUARES: [(&str, Size); 3] =
    [("320 square", Size::new(320, 320)), ("640 square", Size::new(640, 640)), ("1280 square", Size::new(1280, 1280))];

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    ui.horizontal(|ui| {
        devices(ui, scope);
        ui.separator();
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            history(ui, scope);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| size(ui, scope));
        });
    });
}

fn devices(ui: &mut Ui, scope: &mut Scope) {
    let (analysis, catalog) = (scope.analysis, &scope.state.project.catalog);
    let combo = ComboBox::from_id_salt("device")
        .width(128.0)
        .height(400.0)
        .selected_text(analysis.device.as_ref().map_or("Choose a device", |device| &device.name));
    let shown = combo.show_ui(ui, |ui| {
        for device in catalog.devices() {
            if ui
                .selectable_label(analysis.device.as_ref().is_some_and(|own| own.id == device.id), &device.name)
                .clicked()
            {
                super::devices::choose(scope, device);
            }
        }
    });
    shown.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, "Device"));
    if let Some(device) = analysis.device.as_ref().filter(|device| device.chips.most > 1) {
        let label = |chips: u32| chipfit_model::internal::counted(chips as usize, "chip");
        let shown = ComboBox::from_id_salt("chips")
            .width(70.0)
            .height(460.0)
            .selected_text(label(analysis.chips))
            .show_ui(ui, |ui| {
                for chips in 1..=device.chips.most {
                    if ui
                        .selectable_label(
                            chips == analysis.chips,
                            label(chips) + if device.chips.sold.contains(&chips) { ", sold" } else { "" },
                        )
                        .clicked()
                    {
                        scope.ask(|question| question.chips = Some(chips));
                    }
                }
            });
        shown.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, "Chip count"));
    }
    let question = scope.state.question();
    let changed = question.options.len()
        + [question.cut.is_some(), question.precision.is_some(), question.target_fps.is_some()]
            .into_iter()
            .filter(|&set| set)
            .count();
    let label = if changed > 0 { format!("Options ({changed})") } else { "Options".into() };
    MenuButton::new(label).config(MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside)).ui(
        ui,
        |ui| {
            ScrollArea::vertical()
                .min_scrolled_height(420.0)
                .show(ui, |ui| options(ui, scope, analysis.device.as_ref()))
        },
    );
}

fn options(ui: &mut Ui, scope: &mut Scope, device: Option<&Device>) {
    let (question, analysis) = (scope.state.question(), scope.analysis);
    ui.set_width(440.0);
    ui.spacing_mut().button_padding.x = GAP;
    for knob in device
        .and_then(|device| scope.state.project.catalog.vendor(&device.vendor))
        .map_or(&[][..], |vendor| vendor.knobs())
    {
        ui.weak(knob.label);
        ui.horizontal_wrapped(|ui| {
            for &(value, label) in knob.choices {
                if ui.selectable_label(knob.value_in(&analysis.options) == value, label).clicked() {
                    scope.ask(|question| _ = question.options.insert(knob.name.into(), value.into()));
                }
            }
        });
    }
    if let Some(measured) = &analysis.measured {
        ui.weak("Precision of all layers");
        ui.horizontal(|ui| {
            for bits in [8, 16, 32] {
                if ui.selectable_label(measured.precision.bits == bits, format!("{bits} bits")).clicked() {
                    scope.ask(|question| {
                        question.precision = Some(Precision { bits, ..measured.precision.clone() })
                            .filter(|precision| *precision != Precision::default())
                    });
                }
            }
        });
        ui.weak(format!("End nodes: {} (set your own from the Layers tab)", measured.network.cut.end.len()))
            .on_hover_text(measured.network.cut.end.join("\n"));
        ui.horizontal(|ui| {
            let whole = Cut::whole(&measured.network.model);
            for (label, cut) in [("As logged, or automatic", None), ("The whole graph", Some(whole))] {
                if ui.selectable_label(question.cut == cut, label).clicked() {
                    scope.ask(|question| question.cut = cut);
                }
            }
        });
        ui.horizontal(|ui| {
            let (mut has_target, mut target) = (question.target_fps.is_some(), question.target_fps.unwrap_or(30.0));
            let toggled = ui.checkbox(&mut has_target, "Find the largest size that holds");
            let field = ui
                .add_enabled(
                    has_target,
                    DragValue::new(&mut target).range(0.1..=100_000.0).max_decimals(1).suffix(" FPS"),
                )
                .labelled_by(toggled.id);
            track_drag(scope, &field);
            if toggled.changed() || field.changed() {
                scope.ask(|question| question.target_fps = has_target.then_some(target));
            }
        });
    }
    ui.separator();
    if ui.button("Reset the options").clicked() {
        scope.ask(|question| {
            (question.options, question.cut, question.precision, question.target_fps) = Default::default()
        });
    }
}

pub fn track_drag(scope: &mut Scope, response: &Response) {
    let is_down = response.is_pointer_button_down_on();
    let was_down =
        response.ctx.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default::<bool>(response.id), is_down));
    if is_down != was_down {
        scope.send(Command::Dragging(is_down));
    }
}

/// A typed or nudged value that would snap back to where it was goes on to the next legal one instead.
fn side(ui: &mut Ui, scope: &mut Scope, (short, name): (&str, &str), now: u32, legal: &[u32]) -> Option<f64> {
    ui.weak(short);
    let mut value = now;
    let field = ui.add(DragValue::new(&mut value).range(1..=Size::MAX_SIDE).speed(4.0).update_while_editing(false));
    field.widget_info(|| WidgetInfo { label: Some(name.into()), ..WidgetInfo::drag_value(true, now.into()) });
    track_drag(scope, &field);
    let next = if value > now {
        legal.iter().find(|&&side| side > now).map(|&next| next.max(value))
    } else {
        legal.iter().rfind(|&&side| side < now).map(|&next| next.min(value))
    };
    (value != now).then(|| if field.dragged() { value } else { next.unwrap_or(now) }.into())
}

fn size(ui: &mut Ui, scope: &mut Scope) {
    let state = scope.state;
    let (Some(model), Some(size)) =
        (scope.answer.network().map(|network| &network.model).filter(|model| model.size().is_some()), state.size())
    else {
        ui.weak(if scope.analysis.measured.is_some() {
            "This model has one size only."
        } else {
            "Add the ONNX model to change the size."
        });
        return;
    };
    let width = side(ui, scope, ("W", "Width"), size.width, &model.legal_sizes().widths);
    let height = side(ui, scope, ("H", "Height"), size.height, &model.legal_sizes().heights);
    if width.or(height).is_some() {
        scope.send(Command::Resize { width, height });
    }
    let mut is_locked = !state.view.is_aspect_free;
    if ui
        .checkbox(&mut is_locked, "Lock")
        .on_hover_text("Keep the aspect ratio when the width or the height changes.")
        .changed()
    {
        scope.look(move |view| view.is_aspect_free = !is_locked);
    }
    ui.menu_button("Presets", |ui| {
        for (name, size) in model.size().map(|size| ("As exported", size)).into_iter().chain(SQUARES).chain(CAMERAS) {
            if ui.add(Button::new(name).shortcut_text(size.to_string())).clicked() {
                scope.send(Command::Resize { width: Some(size.width.into()), height: Some(size.height.into()) });
            }
        }
    });
    let ladder = &state.strip.ladder;
    if ladder.len() > 1 && ui.available_width() > 50.0 {
        let now = ladder.partition_point(|other| *other < size).min(ladder.len() - 1);
        let mut index = now;
        ui.spacing_mut().slider_width = ui.available_width() - GAP;
        let slider = ui.add(Slider::new(&mut index, 0..=ladder.len() - 1).show_value(false).smart_aim(false));
        slider.widget_info(|| WidgetInfo::slider(true, size.width.into(), "Input size"));
        track_drag(scope, &slider);
        if index != now {
            scope.send(Command::Slide(ladder[index]));
        }
    }
}

fn history(ui: &mut Ui, scope: &mut Scope) {
    let (state, is_roomy) = (scope.state, ui.available_width() > 760.0);
    let mut button = |label: &str, hint: &str, is_enabled: bool, command: Command| {
        if ui.add_enabled(is_enabled, Button::new(label)).on_hover_text(hint).clicked() {
            scope.send(command);
        }
    };
    match state.project.settings.baseline {
        Some(_) => button("Unpin", "Stop comparing with the baseline.", true, Command::Pin(None)),
        None => button(
            "Pin",
            "Keep this as the baseline, shown as outlines and differences.",
            true,
            Command::Pin(Some(state.question().clone())),
        ),
    }
    if is_roomy {
        button("Redo", "Redo a change to the what-if.", !state.redo.is_empty(), Command::Redo);
        button("Undo", "Undo a change to the what-if.", !state.undo.is_empty(), Command::Undo);
    }
    let label = if state.project.sources.is_empty() { "As exported" } else { "As logged" };
    button(
        label,
        "Go back to the size, device and options of the files.",
        *state.question() != Default::default(),
        Command::BackToLog,
    );
}
