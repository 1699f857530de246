//! The speed that the user needs, against the one that the model has.

use super::status::Status;
use crate::base::figure::Figure;
use crate::base::units::Fps;
use serde::Serialize;

/// Whether a target is met. The JSON has these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Met {
    /// By all of the range.
    Yes,
    /// The range straddles it, or no speed is known.
    Maybe,
    /// By none of the range.
    No,
}

/// A target with its answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SpeedTarget {
    /// What is needed.
    pub fps: Fps,
    /// Whether the model has it.
    pub met: Met,
}

impl SpeedTarget {
    /// Holds a speed against the one that is `wanted`.
    pub fn of(wanted: Fps, speed: Option<Figure<Fps>>) -> SpeedTarget {
        let met = match speed {
            Some(speed) if speed.low >= wanted => Met::Yes,
            Some(speed) if speed.high < wanted => Met::No,
            _ => Met::Maybe,
        };

        SpeedTarget { fps: wanted, met }
    }

    /// The status whose exit code a gate on this target has, where the model's own is `status`.
    pub fn gate(self, status: Status) -> Status {
        status.max(match self.met {
            Met::Yes => Status::Compiled,
            Met::Maybe => Status::AtRisk,
            Met::No => Status::Over,
        })
    }
}
