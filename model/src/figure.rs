//! A number that knows where it came from.

use crate::units::Unit;
use serde::Serialize;

/// Ordered by trust: the origin of a combination is the greatest of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Logged,
    Computed,
    Estimated,
}

impl Origin {
    pub fn word(self) -> &'static str {
        match self {
            Origin::Logged => "logged",
            Origin::Computed => "computed",
            Origin::Estimated => "estimated",
        }
    }

    /// The sign that leads an estimate wherever it is written.
    pub fn mark(self) -> &'static str {
        if self == Origin::Estimated { "≈" } else { "" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figure {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub origin: Origin,
}

impl Figure {
    pub fn logged(value: f64) -> Self {
        Self { value, low: value, high: value, origin: Origin::Logged }
    }

    pub fn computed(value: f64) -> Self {
        Self { origin: Origin::Computed, ..Self::logged(value) }
    }

    pub fn estimated(value: f64, low: f64, high: f64) -> Self {
        Self { value, low: low.min(value), high: high.max(value), origin: Origin::Estimated }
    }

    /// An estimate that may be off by `factor` either way.
    pub fn within_factor(value: f64, factor: f64) -> Self {
        Self::estimated(value, value / factor, value * factor)
    }

    /// The same figure in another unit, or a fixed share of it.
    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, low: self.low * factor, high: self.high * factor, ..self }
    }

    pub fn show(&self, unit: Unit) -> String {
        format!("{}{}", self.origin.mark(), unit.show(self.value))
    }

    /// The value with its origin in words, and its range where it has one.
    pub fn explain(&self, unit: Unit) -> String {
        let (low, high) = (unit.show(self.low), unit.show(self.high));
        let range = if low == high { String::new() } else { format!(", {low} to {high}") };
        format!("{} ({}{range})", self.show(unit), self.origin.word())
    }
}
