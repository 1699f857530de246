//! The verdict in plain words, with the speed beside it.

use super::Scope;
use crate::command::Command;
use crate::theme::{self, GAP, colour};
use crate::widgets::inked;
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Figure, Unit};
use eframe::egui::text::LayoutJob;
use eframe::egui::{Align, FontId, Frame, Label, Layout, Margin, Panel, RichText, Ui, vec2};

/// Two lines always, so that nothing below moves while the words change with the slider.
const HEIGHT: f32 = 61.0;
const STATUS_WIDTH: f32 = 128.0;

fn speed(ui: &mut Ui, scope: &Scope, fps: Figure) {
    ui.allocate_ui_with_layout(vec2(150.0, ui.available_height()), Layout::top_down(Align::Max), |ui| {
        ui.set_width(150.0);
        ui.label(RichText::new(fps.show(Unit::Fps)).font(theme::bold(19.0)))
            .on_hover_text(format!("The whole model: {}", fps.explain(Unit::Fps)));
        let baseline = scope
            .answer
            .baseline
            .as_ref()
            .and_then(|baseline| baseline.picture.fps)
            .map(|before| format!("baseline {}", before.show(Unit::Fps)));
        let plain = |value| Unit::Fps.show(value).replace(" FPS", "");
        let range = if fps.low < fps.high && scope.analysis.verdict.status.is_bad() {
            "estimated, if it compiled".into()
        } else if fps.low < fps.high {
            format!("estimated, {} to {}", plain(fps.low), plain(fps.high))
        } else {
            fps.origin.word().into()
        };
        ui.add(Label::new(RichText::new(baseline.unwrap_or(range)).small().weak()).truncate());
    });
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let verdict = &scope.analysis.verdict;
    let ink = Ink::of_status(verdict.status);
    let frame = Frame::new()
        .fill(colour(ui, Ink::Card).lerp_to_gamma(colour(ui, ink), 0.1))
        .inner_margin(Margin::symmetric(12, 7));
    Panel::top("verdict").frame(frame).resizable(false).exact_size(HEIGHT).show(ui, |ui| {
        ui.spacing_mut().item_spacing = vec2(1.5 * GAP, 2.0);
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            let (badge, response) = ui.allocate_exact_size(vec2(STATUS_WIDTH, 34.0), eframe::egui::Sense::hover());
            let words = format!("{} {}", verdict.status.symbol(), verdict.status.words().to_uppercase());
            response.widget_info(|| eframe::egui::WidgetInfo::labeled(eframe::egui::Role::Label, true, &words));
            ui.painter().rect_filled(badge, theme::RADIUS, colour(ui, ink));
            ui.painter().text(
                badge.center(),
                eframe::egui::Align2::CENTER_CENTER,
                words,
                theme::bold(13.0),
                colour(ui, Ink::Card),
            );
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                scope.analysis.picture.fps.into_iter().for_each(|fps| speed(ui, scope, fps));
                if let Some(place) = verdict
                    .place
                    .filter(|place| ui.link(inked(ui, format!("Log {}", place.line), Ink::Accent)).clicked())
                {
                    scope.send(Command::ShowLine(place));
                }
                ui.with_layout(Layout::top_down(Align::Min), |ui| {
                    // A long explanation takes two smaller lines rather than being cut.
                    let is_long = verdict.detail.len() as f32 * 6.3 > ui.available_width();
                    ui.spacing_mut().item_spacing.y = if is_long { 0.0 } else { 3.0 };
                    ui.add_space(if is_long { -2.0 } else { 2.0 });
                    let size = if verdict.headline.len() as f32 * 8.2 > ui.available_width() { 13.5 } else { 16.0 };
                    ui.add(
                        Label::new(RichText::new(&verdict.headline).font(theme::bold(size)))
                            .truncate()
                            .selectable(true),
                    );
                    let mut detail = LayoutJob::simple(
                        verdict.detail.clone(),
                        FontId::proportional(if is_long { theme::SMALL } else { theme::BODY }),
                        colour(ui, Ink::Text),
                        ui.available_width(),
                    );
                    detail.wrap.max_rows = 1 + usize::from(is_long);
                    ui.add(Label::new(ui.fonts_mut(|fonts| fonts.layout_job(detail))).selectable(true));
                });
            });
        });
    });
}
