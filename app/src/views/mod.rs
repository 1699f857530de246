//! The window, a file for each view. Views read the state and send commands.

mod charts;
mod chips;
mod controls;
mod devices;
mod dialogs;
mod inspector;
mod layer_table;
mod layers;
mod log;
mod menus;
mod overview;
mod partitions;
mod resolution;
mod sidebar;
mod start;
mod verdict;

use crate::command::Command;
use crate::keys;
use crate::state::{Answer, State, Tab, View};
use crate::theme::{GAP, colour};
use crate::widgets::{choice, inked, remark};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Analysis, LayerId, Question};
use eframe::egui::{Align, CentralPanel, Frame, Label, Layout, Margin, Panel, Ui};

/// Below this width the inspector takes the side bar's place while a layer is selected.
const ROOMY: f32 = 1400.0;

/// What a view is given.
pub struct Scope<'a> {
    pub state: &'a State,
    pub answer: &'a Answer,
    pub analysis: &'a Analysis,
    pub selection: Vec<LayerId>,
    commands: &'a mut Vec<Command>,
    hovered: Option<LayerId>,
}

impl Scope<'_> {
    pub fn send(&mut self, command: Command) {
        self.commands.push(command);
    }

    pub fn look(&mut self, change: impl FnOnce(&mut View) + Send + 'static) {
        self.send(Command::look(change));
    }

    pub fn ask(&mut self, change: impl FnOnce(&mut Question)) {
        let mut question = self.state.question().clone();
        change(&mut question);
        self.send(Command::Ask(question));
    }

    /// A click selects the layer, and hovering marks it in every view.
    pub fn link_layer(&mut self, response: &eframe::egui::Response, layer: LayerId) {
        self.hovered = self.hovered.or(response.hovered().then_some(layer));
        self.commands.extend(response.clicked().then_some(Command::Select(Some(layer))));
    }
}

fn bar(ui: &Ui, vertical: i8) -> Frame {
    Frame::new().fill(colour(ui, Ink::Card)).inner_margin(Margin::symmetric(GAP as i8, vertical))
}

pub fn window(ui: &mut Ui, state: &State) -> Vec<Command> {
    let mut commands = Vec::new();
    Panel::top("menus")
        .frame(bar(ui, 3))
        .show_separator_line(state.answer.is_none())
        .show(ui, |ui| menus::show(ui, state, &mut commands));
    message(ui, state, &mut commands);
    let mut hovered = None;
    match &state.answer {
        Some(answer) => {
            let mut scope = Scope {
                state,
                answer,
                analysis: &answer.analysis,
                selection: state.selection(),
                commands: &mut commands,
                hovered,
            };
            workspace(ui, &mut scope);
            hovered = scope.hovered;
        }
        None => {
            _ = CentralPanel::default()
                .frame(Frame::new().fill(colour(ui, Ink::Page)))
                .show(ui, |ui| start::show(ui, state, &mut commands))
        }
    }
    dialogs::show(ui, state, &mut commands);
    // First, so that a request made in this very frame is not cleared with those that it has met.
    if hovered != state.view.hovered || state.view.wants_scroll || state.view.wants_search_focus {
        commands.insert(
            0,
            Command::look(move |view| {
                (view.hovered, view.wants_scroll, view.wants_search_focus) = (hovered, false, false)
            }),
        );
    }
    commands
}

fn message(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let Some(message) = &state.message else { return };
    let (ink, symbol) = if message.is_error { (Ink::Over, "✗") } else { (Ink::Within, "✓") };
    let frame = bar(ui, 6).fill(colour(ui, Ink::Card).lerp_to_gamma(colour(ui, ink), 0.14));
    Panel::bottom("message").frame(frame).show(ui, |ui| {
        ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
            commands.extend(ui.button("Dismiss").clicked().then_some(Command::Dismiss));
            ui.with_layout(Layout::left_to_right(Align::Min), |ui| {
                ui.label(inked(ui, symbol, ink));
                ui.add(Label::new(message.text.chars().take(1200).collect::<String>()).wrap().selectable(true));
            });
        });
    });
}

fn workspace(ui: &mut Ui, scope: &mut Scope) {
    let (width, height) = (ui.available_width(), ui.available_height());
    Panel::top("controls").frame(bar(ui, 4)).show(ui, |ui| controls::show(ui, scope));
    verdict::show(ui, scope);
    let side = (width * 0.2).clamp(220.0, 330.0);
    let is_inspecting = scope.state.inspection.is_some();
    if !is_inspecting || width >= ROOMY {
        Panel::left("sidebar")
            .frame(bar(ui, 0))
            .resizable(false)
            .exact_size(side)
            .show(ui, |ui| sidebar::show(ui, scope));
    }
    if is_inspecting {
        // In the side bar's place, the charts do not move under the pointer that selected the layer.
        let panel = if width >= ROOMY { Panel::right("inspector") } else { Panel::left("inspector") };
        panel.frame(bar(ui, 0)).resizable(false).exact_size(side).show(ui, |ui| inspector::show(ui, scope));
    }
    if scope.analysis.measured.as_ref().is_some_and(|measured| measured.size.is_some())
        && scope.analysis.device.is_some()
        && (height > 600.0 || scope.state.view.tab == Tab::Overview)
    {
        Panel::bottom("strip")
            .frame(bar(ui, 4))
            .resizable(false)
            .exact_size((height * 0.17).clamp(92.0, 170.0))
            .show(ui, |ui| charts::strip(ui, scope));
    }
    let page = Frame::new().fill(colour(ui, Ink::Page)).inner_margin(Margin { top: 4, ..Margin::same(GAP as i8) });
    CentralPanel::default().frame(page).show(ui, |ui| {
        ui.horizontal(|ui| {
            choice(ui, scope.state.view.tab, Tab::ALL.map(|tab| (tab, tab.label(), "")))
                .into_iter()
                .for_each(|tab| scope.send(keys::show(tab)));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                remark(ui, "Hatched, dashed or ≈ is estimated. Solid is logged or computed.")
            });
        });
        let show = [overview::show, layers::show, partitions::show, chips::show, resolution::show, log::show]
            [scope.state.view.tab as usize];
        show(ui, scope);
    });
}
