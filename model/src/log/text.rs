//! Text as it really arrives, made clean once before any vendor sees a line.

use super::{clean, notebook};
use crate::base::error::{Result, bail};
use crate::base::ids::LineId;
use regex::Regex;
use serde_json::Value;

/// Of a log, and of all that one archive unpacks to.
pub const MAX_TEXT_BYTES: u64 = 512 << 20;
const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_JSON_BYTES: usize = 128 << 20;

/// Clean lines, numbered as in the file that they came from.
#[derive(Debug, Default)]
pub struct Text {
    /// Every line ends in a newline.
    body: String,
    starts: Vec<u32>,
    /// The whole text as JSON, if it is an object.
    pub json: Option<Value>,
}

impl Text {
    /// Reads UTF-8, or UTF-16 with its mark. Of a notebook, the cells' output is the text.
    pub fn decode(bytes: &[u8]) -> Result<Text> {
        let (characters, _, _) = encoding_rs::UTF_8.decode(bytes);
        let text = Text::from_clean(clean::clean(&characters))?;
        match text.json.as_ref().and_then(notebook::outputs) {
            Some(outputs) => Text::from_clean(clean::clean(&outputs)),
            None => Ok(text),
        }
    }

    /// Takes text that was cleaned before, as a project stores it.
    pub fn from_clean(mut body: String) -> Result<Text> {
        if body.len() as u64 > 2 * MAX_TEXT_BYTES {
            bail!(TooLarge, "the text is larger than the limit of {} MiB.", MAX_TEXT_BYTES >> 20);
        }

        if !body.ends_with('\n') {
            body.push('\n');
        }

        let ends = memchr::memchr_iter(b'\n', body.as_bytes()).map(|at| at as u32 + 1);
        let starts: Vec<u32> = std::iter::once(0).chain(ends).collect();
        if let Some(line) = starts.windows(2).position(|pair| (pair[1] - pair[0]) as usize > MAX_LINE_BYTES) {
            bail!(
                TooLarge,
                "{} is longer than the limit of {} MiB, so this is no compile log.",
                LineId(line),
                MAX_LINE_BYTES >> 20
            );
        }

        let mut text = Text { body, starts, json: None };
        text.json = text.json_source().and_then(|source| serde_json::from_str(&source).ok());
        Ok(text)
    }

    /// The text as a JSON parser wants it, if it is meant as an object: a code fence around it and lines of
    /// comment are blanked, so that an error's line number still holds.
    pub fn json_source(&self) -> Option<String> {
        let is_wrapping = |line: &str| line.starts_with("```") || line.starts_with("//");
        let (_, first) = self.lines().find(|(_, line)| !is_wrapping(line))?;
        if !first.starts_with('{') || self.body.len() > MAX_JSON_BYTES {
            return None;
        }

        let lines = self.body.split_inclusive('\n');
        Some(lines.map(|line| if is_wrapping(line.trim_start()) { "\n" } else { line }).collect())
    }

    /// All of it.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The number of lines, blank ones included.
    pub fn line_count(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// The line, or nothing past the end.
    pub fn line(&self, id: LineId) -> &str {
        match self.starts.get(id.0..id.0.saturating_add(2)) {
            Some(&[start, next]) => &self.body[start as usize..next as usize - 1],
            _ => "",
        }
    }

    /// The lines that are not blank, trimmed, from `first` on.
    pub fn lines_from(&self, first: LineId) -> impl Iterator<Item = (LineId, &str)> {
        (first.0..self.line_count())
            .map(|index| (LineId(index), self.line(LineId(index)).trim_start()))
            .filter(|(_, line)| !line.is_empty())
    }

    /// The lines that are not blank, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = (LineId, &str)> {
        self.lines_from(LineId(0))
    }

    /// The line that holds this byte of the body.
    pub fn line_at(&self, offset: usize) -> LineId {
        LineId(self.starts.partition_point(|&start| start as usize <= offset) - 1)
    }

    /// The lines that hold `needle`, whatever the case.
    pub fn search(&self, needle: &str) -> Vec<LineId> {
        let Ok(pattern) = Regex::new(&format!("(?i){}", regex::escape(needle))) else { return vec![] };
        let mut lines: Vec<LineId> = pattern.find_iter(&self.body).map(|found| self.line_at(found.start())).collect();
        lines.dedup();
        lines
    }
}
