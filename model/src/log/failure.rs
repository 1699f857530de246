//! Finds the line that says why a run failed, and its stage. This is the same for every vendor's Python tools.

use super::form::SourceKind;
use super::messages::{CompileStage, MessageCatalog, MessageRole, Sighting, matches};
use super::run::{Outcome, Place, Quote, Run};
use super::scan;
use super::text::Text;
use crate::base::ids::{LineId, SourceId};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// A message is a run's last word if no more lines than this follow it.
const LAST_LINES: usize = 12;
/// An exception is looked for this far from the end.
const TRACEBACK_LINES: usize = 200;
const MOST_ERROR_LINES: usize = 400;

static COMPLAINT: LazyLock<Regex> =
    LazyLock::new(|| scan::pattern("(?i-u)error|fail|exceed|denied|assert|fault|killed|abort|cannot|unable|invalid"));

/// One vendor's view of a text.
pub struct FailureReader<'a> {
    /// The whole text.
    pub text: &'a Text,
    /// Its file.
    pub source: SourceId,
    /// The vendor's messages.
    pub catalog: &'static MessageCatalog,
    /// Those of them that the text holds.
    pub sightings: &'a [Sighting],
    /// Takes the logger's prefix off a line.
    pub message_in: &'a dyn Fn(&'a str) -> &'a str,
}

impl<'a> FailureReader<'a> {
    /// Gives the run its true cause and its stage. `lines` are those that are no other run's.
    pub fn settle(&self, run: &mut Run, lines: &Range<usize>) {
        let is_interrupted = self.sightings_in(lines).iter().any(|seen| seen.message.role == MessageRole::Interruption);
        let may_have_failed = run.outcome == Outcome::Failed || (run.outcome == Outcome::Unfinished && !is_interrupted);

        if may_have_failed && !run.is_companion() && self.text.json.is_none() {
            if let Some(cause) = self.better_cause(run, lines) {
                run.fail(cause.text, cause.place);
            }

            if let Some(error) = &mut run.error {
                self.extend(error);
            }
        }

        run.stage = self.stage(run, lines);
    }

    /// The known messages on these lines.
    pub fn sightings_in(&self, lines: &Range<usize>) -> &'a [Sighting] {
        let index = |line: usize| self.sightings.partition_point(|seen| seen.line.0 < line);
        &self.sightings[index(lines.start)..index(lines.end.max(lines.start))]
    }

    fn message(&self, line: usize) -> &'a str {
        (self.message_in)(self.text.line(LineId(line))).trim()
    }

    fn is_harmless(&self, line: usize) -> bool {
        matches(self.catalog.harmless.as_ref(), self.text.line(LineId(line)))
    }

    fn last_with(&self, role: MessageRole, lines: &Range<usize>) -> Option<usize> {
        let with_role = self.sightings_in(lines).iter().rev().filter(|seen| seen.message.role == role);
        with_role.map(|seen| seen.line.0).find(|&line| !self.is_harmless(line))
    }

    fn is_wrapper(&self, words: &str) -> bool {
        self.catalog.explain(words).is_some_and(|message| message.role == MessageRole::Wrapper)
    }

    /// A line that explains the failure better than the run's error does.
    fn better_cause(&self, run: &Run, lines: &Range<usize>) -> Option<Quote> {
        let known = run.error.as_ref().map(|error| self.catalog.explain(&error.text).map(|message| message.role));
        if matches!(known, Some(Some(MessageRole::Fatal | MessageRole::LastWord))) {
            return None;
        }

        if let Some(line) = self.last_with(MessageRole::Fatal, lines) {
            return Some(self.quote(line));
        }

        // An error that is not in the catalogue is still the cause, unless it only wraps another.
        let wrapper = match &run.error {
            Some(error) if self.is_wrapper(&error.text) => Some(error.clone()),
            Some(_) => return None,
            None => self.last_with(MessageRole::Wrapper, lines).map(|line| self.quote(line)),
        };

        let end = wrapper.as_ref().map_or(lines.end, |wrapper| (wrapper.place.line.0 + 1).min(lines.end));
        let last_lines = end.saturating_sub(LAST_LINES).max(lines.start)..lines.end.min(end + LAST_LINES);
        let may_go_on = wrapper.is_none() && (run.period.is_some() || !run.search().is_empty());
        if !may_go_on && let Some(line) = self.last_with(MessageRole::LastWord, &last_lines) {
            return Some(self.quote(line));
        }

        let exception = self.last_exception(lines).map(|line| self.quote(line));
        exception.or_else(|| Some(self.with_complaint(wrapper?, last_lines.start)))
    }

    /// The last exception that is no wrapper, if it follows a traceback or ends the text.
    fn last_exception(&self, lines: &Range<usize>) -> Option<usize> {
        let tail = lines.end.saturating_sub(TRACEBACK_LINES).max(lines.start)..lines.end;
        let is_cause = |&line: &usize| {
            scan::is_exception(self.message(line)) && !self.is_harmless(line) && !self.is_wrapper(self.message(line))
        };

        let line = tail.clone().rfind(is_cause)?;

        let has_traceback = (tail.start..line).any(|above| scan::is_frame(self.message(above)));
        (has_traceback || lines.end - line <= LAST_LINES).then_some(line)
    }

    /// The wrapper under the nearest line above it that complains, so that this line is not lost.
    fn with_complaint(&self, wrapper: Quote, from: usize) -> Quote {
        let complains = |&line: &usize| {
            let words = self.message(line);
            let is_known = self.catalog.explain(words).is_some();
            COMPLAINT.is_match(words)
                && !is_known
                && !scan::is_frame(words)
                && !words.starts_with("raise ")
                && !self.is_harmless(line)
        };

        match (from..wrapper.place.line.0).rfind(complains) {
            Some(line) => Quote { text: format!("{}\n{}", self.message(line), wrapper.text), place: self.place(line) },
            None => wrapper,
        }
    }

    fn place(&self, line: usize) -> Place {
        Place { source: self.source, line: LineId(line) }
    }

    fn continues(&self, line: usize) -> bool {
        matches(self.catalog.continuation.as_ref(), self.message(line))
    }

    /// The error that this line is part of, from its first line.
    fn quote(&self, mut line: usize) -> Quote {
        while line > 0 && self.continues(line) && !self.sightings_in(&(line - 1..line)).is_empty() {
            line -= 1;
        }
        Quote { text: self.message(line).into(), place: self.place(line) }
    }

    /// Adds the lines that belong to the error: the one after a colon, and those of a list.
    fn extend(&self, error: &mut Quote) {
        let next = error.place.line.0 + error.text.lines().count();
        for line in (next..self.text.line_count()).take(MOST_ERROR_LINES) {
            let words = self.message(line);
            let is_bare = words == self.text.line(LineId(line)).trim() && !words.starts_with("```");
            let is_announced = error.text.ends_with(':') && is_bare && !self.is_wrapper(words);
            if !is_announced && !self.continues(line) {
                break;
            }
            error.text += &format!("\n{words}");
        }
    }

    /// The message's own stage, or else that of the nearest frame or progress line above the ending.
    fn stage(&self, run: &Run, lines: &Range<usize>) -> Option<CompileStage> {
        if run.source_kind() == SourceKind::Benchmark {
            return Some(CompileStage::Runtime);
        }

        if run.outcome == Outcome::Compiled {
            return Some(CompileStage::Compile);
        }

        if run.is_companion() {
            return None;
        }

        let Some(error) = &run.error else { return lines.clone().rev().find_map(|line| self.stage_of(line)) };
        let of_message = self.catalog.explain(&error.text).and_then(|message| message.stage);
        let at = error.place.line.0;
        let mut nearest_first = (lines.start..=at).rev().chain(at + 1..lines.end);
        of_message
            .or_else(|| self.catalog.stage_of(&error.text))
            .or_else(|| nearest_first.find_map(|line| self.stage_of(line)))
    }

    fn stage_of(&self, line: usize) -> Option<CompileStage> {
        self.catalog.stage_of(self.text.line(LineId(line)))
    }
}
