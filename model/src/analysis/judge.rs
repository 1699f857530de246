//! The status at a size where no run decides: real passes and failures first, then the estimates.

use super::setup::Setup;
use crate::catalog::Cause;
use crate::layers::Measured;
use crate::picture::{Level, Resource};
use crate::run::{Outcome, Run};
use crate::units::{RunId, Size};
use serde::Serialize;

/// Ordered from best to worst, as advice is ranked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Compiled,
    WithinLimits,
    AtRisk,
    Unknown,
    Unfinished,
    Over,
    Failed,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Status::Compiled | Status::WithinLimits => 0,
            Status::Failed | Status::Over => 1,
            Status::Unfinished | Status::AtRisk | Status::Unknown => 3,
        }
    }

    pub fn is_good(self) -> bool {
        self.exit_code() == 0
    }

    pub fn is_bad(self) -> bool {
        self.exit_code() == 1
    }

    pub fn words(self) -> &'static str {
        match self {
            Status::Compiled => "compiled",
            Status::WithinLimits => "within limits",
            Status::AtRisk => "at risk",
            Status::Unknown => "unknown",
            Status::Unfinished => "unfinished",
            Status::Over => "over",
            Status::Failed => "failed",
        }
    }

    pub fn of(outcome: Outcome) -> Status {
        match outcome {
            Outcome::Compiled => Status::Compiled,
            Outcome::Failed => Status::Failed,
            Outcome::Unfinished => Status::Unfinished,
        }
    }
}

/// What the status rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    /// An index into the resources.
    Resource(usize),
    LargerPass(RunId),
    SmallerFailure(RunId),
    /// Smaller than a failure that no known limit explains, and not known to pass.
    BelowFailure(RunId),
    GraphFailure(RunId),
    Unsupported,
    TooLittleKnown,
}

impl Run {
    /// A failure with no message was entered by hand, to mark a limit.
    pub fn cause(&self) -> Cause {
        let is_over = self.resources.iter().any(|logged| {
            !logged.survived
                && logged.needed.zip(logged.available).is_some_and(|(needed, available)| needed > available)
        });
        self.fatal_message().map_or(
            if is_over {
                Cause::Resources
            } else if self.error.is_none() {
                Cause::Size
            } else {
                Cause::Other
            },
            |message| message.cause,
        )
    }
}

/// The hard limit that decides: the worst off, then one that was logged or that no size can mend, then the fullest.
pub fn tightest(resources: &[Resource]) -> Option<usize> {
    let rank = |resource: &Resource| {
        let is_over = resource.level() == Level::Over;
        (resource.level(), is_over && resource.is_logged(), is_over && !resource.kind.follows_size, resource.percent())
    };
    let hard = resources.iter().enumerate().filter(|(_, resource)| resource.is_hard() && resource.needed.is_some());
    hard.max_by(|a, b| rank(a.1).partial_cmp(&rank(b.1)).unwrap_or(std::cmp::Ordering::Equal)).map(|(index, _)| index)
}

impl Setup<'_> {
    pub fn peer(&self, outcome: Outcome, test: impl Fn(&Run) -> bool) -> Option<RunId> {
        self.peers
            .iter()
            .rev()
            .copied()
            .find(|&id| self.study.run(id).run.outcome == outcome && test(&self.study.run(id).run))
    }

    /// Whether a limit that we model accounts for a failure, so that the estimate can be trusted below it.
    pub fn is_explained(&self, run: &Run) -> bool {
        run.cause() == Cause::Resources || run.fatal_message().is_some_and(|message| message.resource.is_some())
    }

    pub fn judge(
        &self,
        size: Option<Size>,
        measured: Option<&Measured>,
        resources: &[Resource],
        has_unsupported: bool,
    ) -> (Status, Ground) {
        let covers = |large: Option<Size>, small: Option<Size>| {
            large == small || large.zip(small).is_some_and(|(large, small)| large.covers(small))
        };
        let tightest = tightest(resources);
        let (level, by_resource) = tightest.map_or((Level::Unknown, Ground::TooLittleKnown), |index| {
            (resources[index].level(), Ground::Resource(index))
        });
        let pass = self.peer(Outcome::Compiled, |run| run.chips() <= Some(self.chips) && covers(run.size(), size));
        let any_pass = self.peer(Outcome::Compiled, |_| true);
        let failure = |causes: &[Cause]| {
            self.peer(Outcome::Failed, |run| {
                causes.contains(&run.cause()) && run.chips() >= Some(self.chips) && covers(size, run.size())
            })
        };
        let limit_failure = failure(&[Cause::Size, Cause::Resources]);
        // Nothing says where such a failure begins. The doubt reaches down to a known pass or, without one, to half its pixels.
        let larger_failure = self.peer(Outcome::Failed, |run| {
            let is_near = any_pass.is_some()
                || run.size().zip(size).is_some_and(|(failed, size)| 2.0 * size.pixels() >= failed.pixels());
            matches!(run.cause(), Cause::Size | Cause::Other)
                && !self.is_explained(run)
                && is_near
                && run.chips() >= Some(self.chips)
        });
        let graph_failure = self.peer(Outcome::Failed, |run| run.cause() == Cause::Graph && any_pass.is_none());
        if let Some(id) = pass {
            return limit_failure.map_or((Status::WithinLimits, Ground::LargerPass(id)), |failed| {
                (Status::AtRisk, Ground::SmallerFailure(failed))
            });
        }
        let doubt = (failure(&[Cause::Other]).map(Ground::SmallerFailure)).or(graph_failure.map(Ground::GraphFailure));
        match (level, limit_failure, doubt) {
            (Level::Over, ..) => (Status::Over, by_resource),
            (_, Some(id), _) => (Status::Over, Ground::SmallerFailure(id)),
            (_, _, Some(doubt)) => (Status::AtRisk, doubt),
            (Level::Near, ..) => (Status::AtRisk, by_resource),
            _ if has_unsupported && any_pass.is_none() => (Status::AtRisk, Ground::Unsupported),
            _ if measured.is_none_or(Measured::is_partial) || level == Level::Unknown => {
                (Status::Unknown, Ground::TooLittleKnown)
            }
            _ => larger_failure
                .map_or((Status::WithinLimits, by_resource), |id| (Status::AtRisk, Ground::BelowFailure(id))),
        }
    }

    /// The status at another size, by the limits and brackets alone. `scratch` is moved to that size.
    pub fn status_at(&self, size: Size, scratch: &mut Measured) -> Option<(Status, Vec<Resource>)> {
        let resources = scratch.resize(size).then(|| self.resources(Some(size), Some(scratch)))?;
        Some((self.judge(Some(size), Some(scratch), &resources, false).0, resources))
    }

    /// The last of `sizes` before the first that `fails`; `None` if the first fails or none does. Needs only grow
    /// with the size, so the search can halve.
    pub fn last_before(&self, sizes: &[Size], fails: impl Fn(Status, &Measured, &[Resource]) -> bool) -> Option<Size> {
        let mut scratch = self.measured.clone()?;
        // Some limits are exceeded at tiny sizes and at all others alike; those never let anything pass.
        let passing = sizes.partition_point(|&size| {
            self.status_at(size, &mut scratch).is_some_and(|(status, resources)| !fails(status, &scratch, &resources))
        });
        sizes.get(passing.checked_sub(1)?).copied().filter(|_| passing < sizes.len())
    }

    /// The legal sizes at this aspect ratio.
    pub fn ladder(&self) -> Vec<Size> {
        self.measured.as_ref().zip(self.size).map_or(vec![], |(measured, size)| measured.network.model.ladder(size))
    }

    pub fn largest_good(&self, sizes: &[Size]) -> Option<Size> {
        self.last_before(sizes, |status, _, _| !status.is_good())
    }

    /// The largest legal size at this aspect ratio before any limit is over.
    pub fn largest_size(&self) -> Option<Size> {
        let ladder = self.ladder();
        let largest = self.last_before(&ladder, |status, _, _| status == Status::Over)?;
        // Below a failure that no limit explains, nobody knows where the edge is.
        let is_unexplained = |run: &Run| run.cause() != Cause::Setup && !self.is_explained(run) && run.error.is_some();
        let next = ladder.iter().find(|size| **size > largest)?;
        let in_doubt = self
            .peer(Outcome::Failed, |run| is_unexplained(run) && run.size().is_none_or(|failed| next.covers(failed)));
        Some(largest).filter(|_| in_doubt.is_none())
    }
}
