//! The Log tab: only the rows in sight are drawn, so a log of any length scrolls at once.

use super::Scope;
use crate::command::Command;
use crate::log_rows::{LogRow, neighbour};
use crate::theme::colour;
use crate::widgets::{card, inked, note, strong};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{LayerId, LineId, Place, SourceId, StudiedRun, counted, words};
use eframe::egui::{
    self, ComboBox, Key, Label, Rect, RichText, Role, ScrollArea, TextEdit, TextWrapMode, Ui, WidgetInfo, vec2,
};

const ROW_HEIGHT: f32 = 17.0;
/// The rest of a longer line is cut off here; a finding's whole text is shown above the log.
const LONGEST: usize = 2000;

/// The run that a line belongs to.
fn run_at<'a>(scope: &Scope<'a>, place: Place) -> Option<&'a StudiedRun> {
    let holds = |studied: &&StudiedRun| {
        studied
            .run
            .spans
            .iter()
            .any(|(first, last)| first.source == place.source && (first.line..=*last).contains(&place.line))
    };
    scope.answer.study.runs.iter().find(holds).or(scope.answer.run())
}

/// A run's names are layers of its own cut, which need not be the one in view.
fn layer_named(scope: &Scope, studied: &StudiedRun, name: &str) -> Option<LayerId> {
    let (link, own, shown) = (studied.links.get(name)?, &studied.measured.as_ref()?.network, scope.answer.network()?);
    if std::sync::Arc::ptr_eq(own, shown) { Some(link.layer) } else { shown.find(&own.layer(link.layer).name) }
}

fn toolbar(ui: &mut Ui, scope: &mut Scope) {
    let (state, sources) = (scope.state, &scope.answer.study.project.sources);
    let log = &state.view.log;
    let name = |id: SourceId| sources.get(id.0).map_or("", |source| source.loaded.file.name.as_str());
    if sources.len() > 1 {
        let shown = ComboBox::from_id_salt("source").width(150.0).truncate().selected_text(name(log.source)).show_ui(
            ui,
            |ui| {
                for source in (0..sources.len())
                    .map(SourceId)
                    .filter(|&id| ui.selectable_label(id == log.source, name(id)).clicked())
                    .collect::<Vec<_>>()
                {
                    scope.look(move |view| view.log = crate::state::LogView { source, ..Default::default() });
                }
            },
        );
        shown.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, "Log file"));
    }
    let (mut search, mut folds) = (log.search.clone(), !log.shows_noise);
    let field = ui.add(TextEdit::singleline(&mut search).hint_text("Search, then Enter").desired_width(170.0));
    field.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, "Search the log"));
    let step = (field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)))
        .then(|| if ui.input(|input| input.modifiers.shift) { -1 } else { 1 });
    if state.view.wants_search_focus || step.is_some() {
        field.request_focus();
    }
    step.and_then(|step| neighbour(&state.log_rows.matches, log.current, step))
        .into_iter()
        .for_each(|line| scope.send(Command::ShowLine(Place { source: log.source, line })));
    if !log.search.trim().is_empty() {
        ui.weak(counted(state.log_rows.matches.len(), "line"));
    }
    if field.changed() | ui.checkbox(&mut folds, "Fold noise").changed() {
        scope.look(move |view| (view.log.search, view.log.shows_noise) = (search, !folds));
    }
    for (label, step) in [("Previous finding", -1), ("Next finding", 1)] {
        if ui.add_enabled(!state.log_rows.marks.is_empty(), egui::Button::new(label)).clicked() {
            scope.send(Command::NextFinding(step));
        }
    }
}

/// What the finding on the current line means, and the layers that it leads to.
fn explanation(ui: &mut Ui, scope: &mut Scope, place: Place) {
    let Some((studied, finding)) = scope.answer.study.runs.iter().find_map(|studied| {
        Some((studied, studied.run.findings.iter().find(|finding| finding.places.contains(&place))?))
    }) else {
        return;
    };
    let (ink, kind) = if finding.is_fatal { (Ink::Over, "✗ Fatal") } else { (Ink::Near, "▲ Survived") };
    egui::Frame::new().fill(colour(ui, ink).gamma_multiply(0.09)).corner_radius(5).inner_margin(8).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.label(strong(ui, format!("{kind}: {}", finding.title()), ink));
        let text = if finding.is_fatal { &finding.text } else { scope.state.log_rows.text.line(place.line) };
        ui.add(
            Label::new(
                RichText::new(
                    text.lines().take(4).collect::<Vec<_>>().join("\n").chars().take(520).collect::<String>(),
                )
                .monospace(),
            )
            .wrap()
            .selectable(true),
        );
        if let Some(message) = finding.known() {
            ui.add(Label::new(message.explanation()).wrap());
            note(ui, format!("Source: {}", message.source));
        }
        let blamed =
            scope.analysis.verdict.layers.iter().copied().filter(|_| scope.analysis.verdict.place == Some(place));
        let mut layers: Vec<LayerId> =
            blamed.chain(words(text).filter_map(|(_, name)| layer_named(scope, studied, name))).take(6).collect();
        layers.sort_unstable();
        layers.dedup();
        if let Some(network) = scope.answer.network().filter(|_| !layers.is_empty()) {
            ui.horizontal_wrapped(|ui| {
                ui.weak("Layers:");
                layers.into_iter().for_each(|id| scope.link_layer(&ui.link(&network.layer(id).name), id));
            });
        }
    });
}

fn line(ui: &mut Ui, scope: &mut Scope, id: LineId) {
    let (rows, log) = (&scope.state.log_rows, &scope.state.view.log);
    let tint = match rows.marks.get(&id) {
        Some(true) => Some((Ink::Over, "✗")),
        Some(false) => Some((Ink::Near, "▲")),
        None => (log.current == Some(id) || rows.matches.binary_search(&id).is_ok()).then_some((Ink::Accent, "")),
    };
    let row = Rect::from_min_size(
        egui::pos2(ui.clip_rect().left(), ui.cursor().top()),
        vec2(ui.clip_rect().width(), ROW_HEIGHT),
    );
    let gutter = ui.label(inked(ui, format!("{:>6}    ", id.0 + 1), Ink::Muted).monospace()).rect;
    if let Some((ink, symbol)) = tint {
        ui.painter().rect_filled(
            row,
            0,
            colour(ui, ink).gamma_multiply(if log.current == Some(id) { 0.24 } else { 0.09 }),
        );
        ui.painter().text(
            gutter.right_center() - vec2(14.0, 0.0),
            egui::Align2::CENTER_CENTER,
            symbol,
            egui::FontId::proportional(10.0),
            colour(ui, ink),
        );
    }
    let text = rows.text.line(id);
    let (text, studied, mut start) =
        (&text[..text.floor_char_boundary(LONGEST)], run_at(scope, Place { source: log.source, line: id }), 0);
    let plain = |ui: &mut Ui, part: &str| _ = ui.add(Label::new(RichText::new(part).monospace()).selectable(true));
    for (at, name) in words(text) {
        let Some((layer, network)) =
            studied.and_then(|studied| layer_named(scope, studied, name)).zip(scope.answer.network())
        else {
            continue;
        };
        plain(ui, &text[start..at]);
        scope.link_layer(&ui.link(RichText::new(name).monospace()).on_hover_text(&network.layer(layer).name), layer);
        start = at + name.len();
    }
    plain(ui, &text[start..]);
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let (state, rows) = (scope.state, &scope.state.log_rows);
    card(ui, ui.available_rect_before_wrap(), "", "", |ui| {
        if scope.answer.study.project.sources.is_empty() {
            let wanted = state.project.catalog.files_wanted().join("\n");
            ui.centered_and_justified(|ui| {
                ui.weak(format!("No log is open. Drop one here, or paste its text.\n\n{wanted}"))
            });
            return;
        }
        ui.horizontal(|ui| toolbar(ui, scope));
        rows.current.into_iter().for_each(|line| explanation(ui, scope, Place { source: state.view.log.source, line }));
        (ui.spacing_mut().item_spacing, ui.spacing_mut().interact_size.y) = (vec2(0.0, 0.0), ROW_HEIGHT);
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        let mut area = ScrollArea::both().id_salt(state.view.log.source).auto_shrink(false).min_scrolled_height(0.0);
        if let Some(current) = rows.current.filter(|_| state.view.wants_scroll) {
            area = area.vertical_scroll_offset(
                (rows.rows.partition_point(|row| row.line < current) as f32 * ROW_HEIGHT - ui.available_height() / 3.0)
                    .max(0.0),
            );
        }
        area.show_rows(ui, ROW_HEIGHT, rows.rows.len(), |ui, range| {
            for &LogRow { line: id, folded } in &rows.rows[range] {
                ui.horizontal(|ui| match folded {
                    0 => line(ui, scope, id),
                    _ if ui
                        .link(
                            inked(
                                ui,
                                format!("{:>9} {} of tables and progress", "…", counted(folded, "line")),
                                Ink::Muted,
                            )
                            .monospace(),
                        )
                        .clicked() =>
                    {
                        scope.look(move |view| _ = view.log.unfolded.insert(id));
                    }
                    _ => {}
                });
            }
        });
    });
}
