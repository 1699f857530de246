//! Pieces that several views use.

mod canvas;
mod plot;

pub use canvas::{Canvas, canvas};
pub use plot::plot;

use crate::theme::{self, GAP, RADIUS, colour};
use chipfit_model::internal::chart::Ink;
use eframe::egui::{
    Align, FontId, Label, Layout, Rect, Response, RichText, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo,
    pos2, vec2,
};

pub fn inked(ui: &Ui, text: impl Into<String>, ink: Ink) -> RichText {
    RichText::new(text).color(colour(ui, ink))
}

pub fn strong(ui: &Ui, text: impl Into<String>, ink: Ink) -> RichText {
    inked(ui, text, ink).font(theme::bold(theme::BODY))
}

pub fn note(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).small().weak()).wrap())
}

/// A quiet aside on one line: as many of its sentences or items as fit, and all of it on hovering.
pub fn remark(ui: &mut Ui, text: &str) {
    let width = |part: &str| {
        ui.painter().layout_no_wrap(part.into(), FontId::proportional(theme::SMALL), colour(ui, Ink::Muted)).size().x
    };
    let ends = text
        .char_indices()
        .rev()
        .map(|(at, _)| at)
        .filter(|&at| text[at..].starts_with(" · ") || text[..at].ends_with(". "));
    let mut parts = std::iter::once(text.len()).chain(ends).map(|end| &text[..end]);
    match parts.find(|part| width(part) <= ui.available_width()) {
        Some(part) if part == text => _ = ui.label(RichText::new(text).small().weak()),
        part => _ = ui.label(RichText::new(part.unwrap_or("…")).small().weak()).on_hover_text(text),
    }
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(GAP);
    ui.label(inked(ui, text.to_uppercase(), Ink::Muted).font(theme::bold(10.5)).extra_letter_spacing(0.6));
}

/// A row of choices, one of them on. Returns the one that was clicked.
pub fn choice<T: Copy + PartialEq>(
    ui: &mut Ui,
    current: T,
    choices: impl IntoIterator<Item = (T, &'static str, &'static str)>,
) -> Option<T> {
    let mut clicked = None;
    let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 2.0);
    for (value, label, meaning) in choices {
        let response = ui.selectable_label(value == current, label);
        clicked = clicked
            .or(if meaning.is_empty() { response } else { response.on_hover_text(meaning) }.clicked().then_some(value));
    }
    ui.spacing_mut().item_spacing.x = spacing;
    clicked
}

/// Divides a rectangle in the given proportions, side by side or one under the other, with gaps.
pub fn split<const N: usize>(rect: Rect, shares: [f32; N], is_across: bool) -> [Rect; N] {
    let (room, total) =
        (if is_across { rect.width() } else { rect.height() } - GAP * (N - 1) as f32, shares.iter().sum::<f32>());
    let mut start = 0.0;
    shares.map(|share| {
        let (from, length) = (start, (room * share / total).floor().max(0.0));
        start += length + GAP;
        match is_across {
            true => Rect::from_min_size(pos2(rect.left() + from, rect.top()), vec2(length, rect.height())),
            false => Rect::from_min_size(pos2(rect.left(), rect.top() + from), vec2(rect.width(), length)),
        }
    })
}

/// A panel at a fixed place.
pub fn card(ui: &mut Ui, rect: Rect, title: &str, aside: &str, body: impl FnOnce(&mut Ui)) {
    ui.painter().rect(rect, RADIUS, colour(ui, Ink::Card), Stroke::new(1.0, colour(ui, Ink::Grid)), StrokeKind::Inside);
    let inner = rect.shrink2(vec2(1.5 * GAP, GAP));
    let mut ui = ui.new_child(UiBuilder::new().id_salt(title).max_rect(inner).layout(Layout::top_down(Align::Min)));
    ui.shrink_clip_rect(rect.shrink(2.0));
    if !title.is_empty() {
        ui.allocate_ui_with_layout(vec2(inner.width(), 17.0), Layout::left_to_right(Align::Center), |ui| {
            ui.add(Label::new(strong(ui, title, Ink::Text)).truncate());
            if !aside.is_empty() {
                remark(ui, aside);
            }
        });
    }
    body(&mut ui);
}

/// An item of a list that is clicked as a whole.
pub fn entry(ui: &mut Ui, label: &str, is_selected: bool, body: impl FnOnce(&mut Ui)) -> Response {
    let background = ui.painter().add(eframe::egui::Shape::Noop);
    let inner = ui.scope_builder(UiBuilder::new().sense(Sense::click()), |ui| {
        eframe::egui::Frame::new().inner_margin(vec2(6.0, 4.0)).show(ui, |ui| {
            ui.set_width(ui.available_width());
            (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (1.0, 16.0);
            body(ui);
        });
    });
    let response = inner.response;
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, label));
    let opacity = if response.hovered() || response.has_focus() { 0.16 } else { f32::from(is_selected) * 0.1 };
    ui.painter().set(
        background,
        eframe::egui::Shape::rect_filled(response.rect, 5, colour(ui, Ink::Accent).gamma_multiply(opacity)),
    );
    response
}
