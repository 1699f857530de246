//! The one place where commands change the state.

mod files;
mod question;
mod refresh;
mod tasks;

pub use refresh::Requested;

use crate::app::App;
use crate::command::{Command, Done};
use crate::jobs::Lane;
use crate::log_rows::neighbour;
use crate::state::{Message, Tab};
use chipfit_model::internal::{LayerId, Place};
use eframe::egui::{ColorImage, ViewportCommand};

impl App {
    pub(crate) fn apply(&mut self, command: Command) {
        match command {
            Command::Do(task) => self.queue(task),
            Command::Choose(purpose) => self.choose(purpose),
            Command::Save => self.save_project(),
            Command::Quit => self.context.send_viewport_cmd(ViewportCommand::Close),
            Command::Cancel => {
                self.tasks.clear();
                [Lane::Files, Lane::Strip, Lane::Map, Lane::Outlook]
                    .into_iter()
                    .for_each(|lane| self.jobs.cancel(lane));
            }
            Command::Dismiss => self.state.message = None,
            Command::Ask(question) => self.state.ask(question),
            Command::Resize { width, height } => self.state.resize(width, height),
            Command::Slide(size) => self.state.slide(size),
            Command::Step(steps) => self.state.step(steps),
            Command::Dragging(is_dragging) => self.state.drag(is_dragging),
            Command::BackToLog => self.state.back_to_log(),
            Command::Undo => self.state.travel(true),
            Command::Redo => self.state.travel(false),
            Command::Pin(question) => {
                self.requested.project_changed(self.state.project.baseline_file.take().is_some());
                self.state.pin(question);
            }
            Command::Edit(change) => change(&mut self.state.project.settings),
            Command::Look(change) => change(&mut self.state.view),
            Command::Select(layer) => self.select(layer),
            Command::SelectNext(step) => {
                let last =
                    self.state.answer.as_ref().and_then(|answer| answer.analysis.picture.layers.len().checked_sub(1));
                self.select(last.map(|last| {
                    LayerId(self.state.view.selected.map_or(0, |id| id.0.saturating_add_signed(step)).min(last))
                }));
            }
            Command::ShowLine(place) => self.show_line(place),
            Command::NextFinding(step) => self.next_finding(step),
            Command::Done(done) => self.finish(*done),
        }
    }

    fn finish(&mut self, done: Done) {
        match done {
            Done::Loaded(loading) => self.loaded(*loading),
            Done::Written { path, settings } => self.written(path, settings.map(|settings| *settings)),
            Done::CopiedText(text) => {
                self.context.copy_text(text);
                self.tell("Copied as Markdown, without folders, user or host names.", false);
            }
            Done::CopiedPicture(picture) => {
                self.context.copy_image(ColorImage::from_rgba_premultiplied(picture.size(), picture.rgba()));
                self.tell("Copied the chart as a picture.", false);
            }
            Done::Answered(generation, answer) => self.answered(generation, answer),
            Done::Outlook(outlook) => self.state.outlook = outlook,
            Done::Strip(strip) => self.state.strip = strip,
            Done::Map(map) => self.state.map = Some(map),
            Done::LogRows(rows) => {
                self.state.view.wants_scroll |= rows.current != self.state.log_rows.current;
                self.state.log_rows = rows;
            }
            Done::Failed(text) => self.tell(text, true),
            Done::Nothing => {}
        }
    }

    fn tell(&mut self, text: impl Into<String>, is_error: bool) {
        self.state.message = Some(Message { text: text.into(), is_error });
    }

    fn select(&mut self, layer: Option<LayerId>) {
        let view = &mut self.state.view;
        (view.selected, view.wants_scroll) = (layer, view.tab == Tab::Layers);
        if layer.is_none() {
            (view.stage, view.block) = (None, None);
        }
    }

    fn show_line(&mut self, place: Place) {
        let view = &mut self.state.view;
        if view.log.source != place.source {
            view.log.unfolded.clear();
        }
        (view.tab, view.log.source, view.log.current, view.wants_scroll) =
            (Tab::Log, place.source, Some(place.line), true);
    }

    /// Each finding is visited once, at its first line in the file that is shown.
    fn next_finding(&mut self, step: isize) {
        let (log, Some(answer)) = (&self.state.view.log, &self.state.answer) else { return };
        let findings = answer.study.runs.iter().flat_map(|studied| &studied.run.findings);
        let mut lines: Vec<_> = findings
            .filter_map(|finding| finding.places.iter().find(|place| place.source == log.source))
            .map(|place| place.line)
            .collect();
        lines.sort_unstable();
        if let Some(line) = neighbour(&lines, log.current, step) {
            self.show_line(Place { source: log.source, line });
        }
    }
}
