//! Something that the reader should know about a result: an assumption, an unknown, a mismatch.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Notice {
    /// Stable, for scripts. docs/command-line.md lists them.
    pub id: &'static str,
    pub text: String,
}

impl Notice {
    pub fn new(id: &'static str, text: impl Into<String>) -> Self {
        Self { id, text: text.into() }
    }
}
