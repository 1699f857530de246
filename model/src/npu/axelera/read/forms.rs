//! The kinds of Axelera output.

use crate::log::form::{OutputForm, SourceKind};

pub const CONSOLE: OutputForm = OutputForm::new(0, SourceKind::CompileLog, "console");
pub const INFERENCE: OutputForm = OutputForm::new(1, SourceKind::Benchmark, "inference");
pub const MODEL_JSON: OutputForm = OutputForm::new(2, SourceKind::BuildFile, "model.json");
pub const MANIFEST: OutputForm = OutputForm::new(3, SourceKind::BuildFile, "manifest.json");
pub const YAML: OutputForm = OutputForm::new(4, SourceKind::BuildFile, "yaml");
pub const REPORT: OutputForm = OutputForm::new(5, SourceKind::CompileLog, "compilation report");
pub const SETTINGS: OutputForm = OutputForm::new(6, SourceKind::BuildFile, "compiler settings");
