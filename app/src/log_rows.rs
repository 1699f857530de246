//! The log view's rows: lines, with runs of noise folded into one.

use crate::state::LogView;
use chipfit_model::internal::{LineId, Study, Text, is_noise};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Fewer noisy lines than this are quicker to read past than to unfold.
const SHORTEST_FOLD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogRow {
    pub line: LineId,
    /// The lines that it hides; 0 for a plain line.
    pub folded: usize,
}

#[derive(Default)]
pub struct LogRows {
    pub text: Arc<Text>,
    pub rows: Vec<LogRow>,
    pub matches: Vec<LineId>,
    /// Lines of findings, each with whether it is fatal.
    pub marks: BTreeMap<LineId, bool>,
    /// The current line when these rows were made; at first, the last fatal one.
    pub current: Option<LineId>,
}

impl LogRows {
    pub fn of(study: &Study, view: &LogView) -> LogRows {
        let Some(text) = study.project.sources.get(view.source.0).map(|source| source.loaded.text.clone()) else {
            return LogRows::default();
        };
        let matches = if view.search.trim().is_empty() { vec![] } else { text.search(view.search.trim()) };
        let (mut marks, mut firsts) = (BTreeMap::new(), vec![]);
        for finding in study.runs.iter().flat_map(|studied| &studied.run.findings) {
            let lines = || finding.places.iter().filter(|place| place.source == view.source).map(|place| place.line);
            firsts.extend(lines().take(if finding.is_fatal { 8 } else { 1 }));
            lines().for_each(|line| *marks.entry(line).or_default() |= finding.is_fatal);
        }
        let current = view.current.or(marks.iter().rfind(|(_, is_fatal)| **is_fatal).map(|(line, _)| *line));
        let is_near_current = |line: LineId| current.is_some_and(|current| line.0.abs_diff(current.0) <= 2);
        let can_fold = |line: LineId| {
            let is_content = view.shows_noise || text.json.is_some() || !is_noise(text.line(line));
            !(is_content || is_near_current(line) || firsts.contains(&line) || matches.binary_search(&line).is_ok())
        };
        let (mut rows, mut start) = (Vec::new(), 0);
        while start < text.line_count() {
            let length = (start..text.line_count()).take_while(|&index| can_fold(LineId(index))).count();
            if length >= SHORTEST_FOLD && !view.unfolded.contains(&LineId(start)) {
                rows.push(LogRow { line: LineId(start), folded: length });
            } else {
                rows.extend((start..start + length.max(1)).map(|index| LogRow { line: LineId(index), folded: 0 }));
            }
            start += length.max(1);
        }
        LogRows { text, rows, matches, marks, current }
    }
}

/// The line after `current`, or before it, going round at the ends.
pub fn neighbour(lines: &[LineId], current: Option<LineId>, step: isize) -> Option<LineId> {
    let found = if step > 0 {
        lines.iter().find(|&&line| Some(line) > current).or(lines.first())
    } else {
        lines.iter().rfind(|&&line| Some(line) < current).or(lines.last())
    };
    found.copied()
}
