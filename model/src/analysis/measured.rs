//! A speed that was measured on hardware, from which the what-if is scaled.

use super::query::ResolvedQuery;
use crate::base::figure::Figure;
use crate::base::size::Size;
use crate::base::units::Fps;
use crate::log::run::{Options, Timed};
use crate::npu::mapping::Mapping;
use crate::npu::speed::Doubt;
use crate::npu::vendor::OptionRole;
use crate::project::settings::Question;

/// How far a scaled speed may be off, at twice or half the measured one.
const DOUBT_PER_DOUBLING: f64 = 1.2;

/// A measurement, and what the estimate says at its point.
pub struct Measured {
    fps: Fps,
    size: Option<Size>,
    /// The question differs from it in nothing but perhaps its size.
    is_same_setup: bool,
    estimate_then: Option<Fps>,
}

impl Measured {
    /// The measurement of this model on this device that is nearest to the question.
    pub fn nearest(query: &ResolvedQuery) -> Option<Measured> {
        let target = query.target?;
        let run = query.workspace.run(query.runs.measured?);
        let kinds = target.vendor.option_kinds();

        // Unless it says otherwise, it was measured on the hardware in question.
        let mut options = Options::new();
        for kind in kinds {
            let asked = if kind.role == OptionRole::Hardware { query.options.get(kind.name) } else { None };
            if let Some(value) = run.options.get(kind.name).or(asked)
                && kind.takes(value)
            {
                options.insert(kind.name.into(), value.clone());
            }
        }

        let is_same_setup = kinds.iter().all(|kind| kind.value_in(&options) == kind.value_in(&query.options))
            && run.chips() == Some(query.chips)
            && query.question.cut.is_none()
            && query.question.precision.is_none();

        let then = Question {
            device: query.known_device().map(|device| device.id.clone()),
            size: run.size(),
            chips: run.chips(),
            options,
            ..Question::default()
        };

        let estimate = ResolvedQuery::unmeasured(query.workspace, &then).ok().and_then(|then| then.own_fps());
        Some(Measured {
            fps: run.measured(Timed::Device)?,
            size: run.size(),
            is_same_setup,
            estimate_then: estimate.map(|fps| fps.value),
        })
    }

    /// Gives the mapping the measured speed, or one that is scaled from it.
    pub fn apply(&self, size: Option<Size>, mapping: &mut Mapping) {
        if let Some(then) = self.estimate_then {
            mapping.speed_up(self.fps / then);
        }

        if self.is_same_setup && size == self.size {
            mapping.fps = Some(Figure::logged(self.fps));
            mapping.doubts.clear();
        } else if let Some(fps) = mapping.fps
            && fps.is_estimate()
            && self.estimate_then.is_some()
        {
            let doublings = (fps.value / self.fps).log2().abs().clamp(0.5, 3.0);
            mapping.fps = Some(Figure::within_factor(fps.value, DOUBT_PER_DOUBLING.powf(doublings)));
            mapping.doubts = vec![Doubt::Rescaled];
        }
    }
}
