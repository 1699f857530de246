//! Changes to the what-if, with undo.

use crate::state::{Held, State};
use chipfit_model::internal::{Question, Size};

const UNDO_STEPS: usize = 200;

impl State {
    fn set(&mut self, question: Question) {
        if question == *self.question() {
            return;
        }
        let before = std::mem::replace(&mut self.project.settings.question, question);
        if !self.is_dragging {
            self.remember(before);
        }
        self.redo.clear();
        self.message = None;
    }

    fn remember(&mut self, question: Question) {
        self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS));
        self.undo.push(question);
    }

    /// A size on the slider leaves the strip as it is; any other gives it a new aspect ratio.
    fn follow(&mut self, question: &Question) {
        if question.size.is_none_or(|size| !self.strip.ladder.contains(&size)) && question.size != self.question().size
            || question.run != self.question().run
        {
            self.through = question.size;
        }
        if question.device != self.question().device {
            (self.held, self.view.stage, self.view.block, self.view.gauge) = (Held::default(), None, None, None);
        }
    }

    pub(super) fn ask(&mut self, question: Question) {
        self.follow(&question);
        self.set(question);
    }

    pub(super) fn slide(&mut self, size: Size) {
        self.set(self.question().at(size));
    }

    pub(super) fn step(&mut self, steps: isize) {
        let (ladder, Some(size)) = (&self.strip.ladder, self.size()) else { return };
        let next = if steps > 0 {
            ladder.iter().find(|other| **other > size)
        } else {
            ladder.iter().rfind(|other| **other < size)
        };
        next.copied().into_iter().for_each(|size| self.slide(size));
    }

    pub(super) fn resize(&mut self, width: Option<f64>, height: Option<f64>) {
        let (Some(model), Some(now)) = (self.project.model(), self.size()) else { return };
        let aspect = self.through.unwrap_or(now).aspect();
        let (width, height) = match (width, height, self.view.is_aspect_free) {
            (Some(width), None, false) => (width, width / aspect),
            (None, Some(height), false) => (height * aspect, height),
            _ => (width.unwrap_or(now.width.into()), height.unwrap_or(now.height.into())),
        };
        model.snap(width, height).into_iter().for_each(|size| self.ask(self.question().at(size)));
    }

    pub(super) fn drag(&mut self, is_dragging: bool) {
        match (std::mem::replace(&mut self.is_dragging, is_dragging), is_dragging) {
            (false, true) => self.remember(self.question().clone()),
            (true, false) if self.undo.last() == Some(self.question()) => _ = self.undo.pop(),
            _ => {}
        }
    }

    /// Without a log that names the device, the one that was chosen stays.
    pub(super) fn back_to_log(&mut self) {
        let has_device = self
            .answer
            .as_ref()
            .is_some_and(|answer| answer.study.runs.iter().any(|studied| !studied.run.spans.is_empty()));
        let Question { device, run, target_fps, .. } = self.question().clone();
        self.ask(Question { device: device.filter(|_| !has_device), run, target_fps, ..Question::default() });
    }

    pub(super) fn travel(&mut self, backwards: bool) {
        let Some(question) = if backwards { &mut self.undo } else { &mut self.redo }.pop() else { return };
        self.follow(&question);
        let left = std::mem::replace(&mut self.project.settings.question, question);
        if backwards { &mut self.redo } else { &mut self.undo }.push(left);
    }

    /// The point is spelled out, so that the baseline stays where it is when other logs are loaded.
    pub(super) fn pin(&mut self, question: Option<Question>) {
        let shown = self
            .answer
            .as_ref()
            .map(|answer| &answer.analysis)
            .filter(|analysis| Some(&analysis.question) == question.as_ref());
        let spelled_out = shown.map(|analysis| Question {
            size: analysis.size,
            device: analysis.device.as_ref().map(|device| device.id.clone()),
            ..analysis.question.clone()
        });
        self.project.settings.baseline = spelled_out.or(question);
    }
}
