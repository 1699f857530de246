//! From an analysis to what people see: words, charts and reports. Nothing here decides anything.

pub mod chart;
pub mod report;
pub mod wording;
