//! Runs, findings, what to try, and notices.

use super::Scope;
use crate::command::Command;
use crate::keys;
use crate::state::Dialog;
use crate::widgets::{entry, heading, inked, note, strong};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Advice, Finding, Question, Status, StudiedRun};
use eframe::egui::{Label, RichText, ScrollArea, Ui};

/// More runs than this get a scroll area of their own, so that the findings stay in sight.
const RUNS_IN_SIGHT: f32 = 4.5;

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let (answer, notices) = (scope.answer, &scope.analysis.notices);
        for notice in notices.iter().filter(|notice| notice.id.ends_with("mismatch")) {
            ui.add_space(6.0);
            ui.add(Label::new(inked(ui, format!("▲ {}", notice.text), Ink::Near)).wrap());
        }
        if let Some(baseline) = &answer.baseline {
            heading(ui, "Baseline");
            let second = answer
                .study
                .project
                .baseline_file
                .as_ref()
                .map_or(String::new(), |model| format!("{}, ", model.file.name));
            note(ui, format!("{second}{}: {}. Shown as outlines.", baseline.label(), baseline.verdict.status.words()));
        }
        heading(ui, "Runs");
        ScrollArea::vertical().id_salt("runs").max_height(RUNS_IN_SIGHT * 42.0).show(ui, |ui| {
            let runs: Vec<_> = answer.study.listed_runs().collect();
            for (index, &(id, studied)) in runs.iter().enumerate().rev() {
                let number = if runs.len() > 1 { format!("{}. ", index + 1) } else { String::new() };
                ui.push_id(id, |ui| run(ui, scope, studied, &number, scope.analysis.anchor == Some(id)));
            }
        });
        if ui.link(RichText::new("Enter a result that you remember").small()).clicked() {
            scope.send(keys::dialog(Dialog::Result(String::new())));
        }
        for (index, finding) in answer.run().iter().flat_map(|studied| &studied.run.findings).enumerate() {
            if index == 0 {
                heading(ui, "Findings");
            }
            ui.push_id(("finding", index), |ui| self::finding(ui, scope, finding));
        }
        for (index, advice) in scope.state.outlook.advice.iter().enumerate() {
            if index == 0 {
                heading(ui, "What to try");
            }
            ui.push_id(("advice", index), |ui| self::advice(ui, scope, advice));
        }
        for (index, notice) in notices.iter().filter(|notice| !notice.id.ends_with("mismatch")).enumerate() {
            if index == 0 {
                heading(ui, "Assumed or unknown");
            }
            note(ui, &notice.text);
        }
        ui.add_space(8.0);
    });
}

fn run(ui: &mut Ui, scope: &mut Scope, studied: &StudiedRun, number: &str, is_anchor: bool) {
    let (run, status) = (&studied.run, Status::of(studied.run.outcome));
    let label = scope.answer.study.run_label(run);
    let its_point = Question { run: Some(studied.key.clone()), ..Question::default() };
    let response = entry(ui, &format!("Run {label}"), is_anchor, |ui| {
        ui.horizontal(|ui| {
            ui.label(strong(ui, status.symbol(), Ink::of_status(status)));
            ui.add(Label::new(format!("{number}{label}")).wrap());
        });
        ui.horizontal(|ui| {
            ui.with_layout(eframe::egui::Layout::right_to_left(eframe::egui::Align::Center), |ui| {
                if ui.link(RichText::new("Pin").small()).on_hover_text("Compare with this run.").clicked() {
                    scope.send(Command::Pin(Some(its_point.clone())));
                }
                if ui
                    .link(RichText::new("Edit").small())
                    .on_hover_text("Fill in what the log omits, or write a note.")
                    .clicked()
                {
                    scope.send(keys::dialog(super::dialogs::for_run(scope.state, studied)));
                }
                let facts = format!(
                    "{}, {}{}",
                    if studied.has_result() { status.words() } else { run.forms[0] },
                    run.options_text(),
                    if run.spans.is_empty() { ", entered by hand" } else { "" }
                );
                ui.with_layout(eframe::egui::Layout::left_to_right(eframe::egui::Align::Center), |ui| {
                    ui.add(Label::new(RichText::new(facts).small().weak()).truncate())
                });
            });
        });
        scope.state.project.settings.run_notes.get(&studied.key).into_iter().for_each(|text| _ = note(ui, text));
    });
    if response.clicked() {
        scope.send(Command::Ask(if scope.state.question().run == its_point.run {
            Question::default()
        } else {
            its_point
        }));
    }
}

fn finding(ui: &mut Ui, scope: &mut Scope, finding: &Finding) {
    let (ink, kind) = if finding.is_fatal { (Ink::Over, "✗ Fatal") } else { (Ink::Muted, "Survived") };
    let response = entry(ui, &format!("Finding: {}", finding.title()), false, |ui| {
        ui.add(
            Label::new(if finding.is_fatal { strong(ui, finding.title(), Ink::Text) } else { finding.title().into() })
                .wrap(),
        );
        ui.label(inked(ui, format!("{kind}, {}", finding.whereabouts()), ink).small());
    });
    if response.on_hover_text(finding.known().map_or(finding.text.as_str(), |message| &message.meaning)).clicked() {
        scope.send(Command::ShowLine(finding.places[0]));
    }
}

fn advice(ui: &mut Ui, scope: &mut Scope, advice: &Advice) {
    let response = entry(ui, &format!("Try: {}", advice.title), false, |ui| {
        ui.add(
            Label::new(strong(ui, &advice.title, if advice.tried.is_some() { Ink::Accent } else { Ink::Text })).wrap(),
        );
        if let Some(((_, status, _), result)) = advice.tried.as_ref().zip(advice.result()) {
            ui.label(inked(ui, format!("{} {result}", status.symbol()), Ink::of_status(*status)).small());
        }
        note(ui, &advice.detail);
        if let Some(line) = &advice.paste {
            let button = eframe::egui::Button::new(RichText::new(line).monospace()).small().wrap();
            if ui.add(button).on_hover_text("Click to copy this line.").clicked() {
                ui.ctx().copy_text(line.clone());
            }
        }
    });
    if let Some((question, ..)) = advice.tried.as_ref().filter(|_| response.clicked()) {
        scope.send(Command::Ask(question.clone()));
    }
}
