//! The log view's rows: lines, with runs of noise folded into one.

use super::view::LogView;
use chipfit_model::base::ids::LineId;
use chipfit_model::log::text::Text;
use chipfit_model::project::workspace::Workspace;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Fewer noisy lines than this are quicker to read past than to unfold.
const SHORTEST_FOLD: usize = 4;
/// Lines this near to the current one are never folded.
const CONTEXT_LINES: usize = 2;
/// This many lines of a fatal finding are never folded. Of any other finding, only the first.
const FATAL_LINES_SHOWN: usize = 8;

/// A line, or a fold that starts with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogRow {
    pub line: LineId,
    /// The lines that it hides; 0 for a plain line.
    pub folded: usize,
}

/// One log, ready to be drawn.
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
    /// Searches and folds the log that the view names.
    pub fn of(workspace: &Workspace, view: &LogView) -> LogRows {
        let Some(source) = workspace.project.sources.get(view.source.0) else { return LogRows::default() };
        let text = source.text.clone();
        let search = view.search.trim();
        let matches = if search.is_empty() { vec![] } else { text.search(search) };

        let mut marks = BTreeMap::new();
        let mut kept: BTreeSet<LineId> = matches.iter().copied().collect();
        for finding in workspace.runs.iter().flat_map(|linked| &linked.run.findings) {
            let shown = if finding.is_fatal { FATAL_LINES_SHOWN } else { 1 };
            for (index, place) in finding.places.iter().filter(|place| place.source == view.source).enumerate() {
                *marks.entry(place.line).or_default() |= finding.is_fatal;
                if index < shown {
                    kept.insert(place.line);
                }
            }
        }

        let last_fatal = marks.iter().rfind(|(_, is_fatal)| **is_fatal).map(|(line, _)| *line);
        let current = view.current.or(last_fatal);
        if let Some(line) = current {
            kept.extend((line.0.saturating_sub(CONTEXT_LINES)..=line.0 + CONTEXT_LINES).map(LineId));
        }

        let folds = !view.shows_noise && text.json.is_none();
        let can_fold = |line| folds && workspace.project.catalog.is_noise(text.line(line)) && !kept.contains(&line);
        let rows = fold(text.line_count(), can_fold, &view.unfolded);
        LogRows { text, rows, matches, marks, current }
    }
}

fn fold(line_count: usize, can_fold: impl Fn(LineId) -> bool, unfolded: &BTreeSet<LineId>) -> Vec<LogRow> {
    let mut rows = Vec::new();
    let mut start = 0;

    while start < line_count {
        let length = (start..line_count).take_while(|&index| can_fold(LineId(index))).count();
        let end = start + length.max(1);

        if length >= SHORTEST_FOLD && !unfolded.contains(&LineId(start)) {
            rows.push(LogRow { line: LineId(start), folded: length });
        } else {
            rows.extend((start..end).map(|index| LogRow { line: LineId(index), folded: 0 }));
        }
        start = end;
    }

    rows
}
