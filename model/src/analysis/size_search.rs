//! Finds the size at which something stops holding.

use super::query::ResolvedQuery;
use super::status::{Ground, Status, estimate_status};
use crate::base::figure::Figure;
use crate::base::size::Size;
use crate::base::units::Fps;
use crate::layers::sized::SizedLayers;
use crate::log::messages::Cause;
use crate::log::run::{Outcome, Run};
use crate::npu::resource::Resource;

/// The answer at one size, whether or not a run is of that size.
pub(super) struct Probe {
    pub status: Status,
    pub ground: Ground,
    /// The status if no operator broke a rule.
    pub by_limits: Status,
    pub resources: Vec<Resource>,
}

/// `None` if the graph cannot take the size. `scratch` is moved to it.
pub(super) fn probe(query: &ResolvedQuery, size: Size, scratch: &mut SizedLayers) -> Option<Probe> {
    if !scratch.resize(size) {
        return None;
    }

    let resources = query.resources(Some(size), Some(scratch));
    let estimate_with = |operators| estimate_status(query, Some(size), Some(scratch), &resources, operators);

    let mut estimate = estimate_with(None);
    let by_limits = estimate.status;
    if let Some(worst) = query.preflight.worst(scratch) {
        estimate = estimate_with(Some(worst));
    }

    Some(Probe { status: estimate.status, ground: estimate.evidence.ground(), by_limits, resources })
}

/// How far along the sizes of one shape something holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    /// Too little is known.
    #[default]
    Unknown,
    /// Not even at the smallest size.
    NoSize,
    /// Up to this size, and not at the next.
    UpTo(Size),
    /// At every size that can be asked about.
    EverySize,
}

impl Reach {
    /// The last size at which it holds, if it ends at all.
    pub fn edge(self) -> Option<Size> {
        match self {
            Reach::UpTo(size) => Some(size),
            _ => None,
        }
    }
}

/// The two sizes that every view gives as the largest. Between them the model is at risk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SizeLimits {
    /// How far it is within limits.
    pub safe: Reach,
    /// How far no limit is known to be exceeded.
    pub largest: Reach,
}

impl SizeLimits {
    /// The limits at the question's aspect ratio.
    pub(super) fn of(query: &ResolvedQuery) -> SizeLimits {
        // A layer of unknown shape may be the first to exceed a limit.
        if query.known_device().is_none() || query.sized.as_ref().is_none_or(SizedLayers::is_partial) {
            return SizeLimits::default();
        }

        let sizes = sizes_of_this_shape(query);
        SizeLimits {
            safe: reach(query, &sizes, |probe, _| !probe.by_limits.is_good()),
            largest: before_over(query, &sizes),
        }
    }
}

/// How far `sizes` go before the first that `fails`. Needs only grow with the size, so the search can halve.
pub(super) fn reach(query: &ResolvedQuery, sizes: &[Size], fails: impl Fn(&Probe, &SizedLayers) -> bool) -> Reach {
    if sizes.is_empty() {
        return Reach::Unknown;
    }
    let Some(mut scratch) = query.sized.clone() else { return Reach::Unknown };
    let holds = |&size: &Size| probe(query, size, &mut scratch).is_some_and(|probe| !fails(&probe, &scratch));

    match sizes.partition_point(holds) {
        0 => Reach::NoSize,
        passing if passing == sizes.len() => Reach::EverySize,
        passing => Reach::UpTo(sizes[passing - 1]),
    }
}

/// The legal sizes at the question's aspect ratio.
pub(super) fn sizes_of_this_shape(query: &ResolvedQuery) -> Vec<Size> {
    match (&query.sized, query.size) {
        (Some(sized), Some(size)) => sized.network.model.sizes_at_aspect(size),
        _ => vec![],
    }
}

/// The last of `sizes` that is within limits, if a later one is not.
pub(super) fn largest_good(query: &ResolvedQuery, sizes: &[Size]) -> Option<Size> {
    reach(query, sizes, |probe, _| !probe.by_limits.is_good()).edge()
}

fn before_over(query: &ResolvedQuery, sizes: &[Size]) -> Reach {
    let found = reach(query, sizes, |probe, _| probe.status == Status::Over);
    let Some(next) = found.edge().and_then(|largest| sizes.iter().find(|size| **size > largest)) else { return found };

    // Below a failure that no limit explains, nobody knows where the edge is.
    let hides_the_edge = |run: &Run| {
        let is_unexplained = run.cause() != Cause::Setup && !run.is_explained() && run.error.is_some();
        is_unexplained && run.size().is_none_or(|failed| next.covers(failed))
    };

    if query.comparable(Outcome::Failed, hides_the_edge).is_some() { Reach::Unknown } else { found }
}

/// How far `sizes` go with a speed that `is_enough`: within limits if any size is, and otherwise short of being over.
pub(super) fn holding(query: &ResolvedQuery, sizes: &[Size], is_enough: impl Fn(Figure<Fps>) -> bool) -> Reach {
    let is_slow = |probe: &Probe, sized: &SizedLayers| {
        !query.fps(sized.size, Some(sized), &probe.resources).is_some_and(&is_enough)
    };

    match reach(query, sizes, |probe, sized| {
        probe.status.is_bad() || !probe.by_limits.is_good() || is_slow(probe, sized)
    }) {
        Reach::NoSize => reach(query, sizes, |probe, sized| probe.status.is_bad() || is_slow(probe, sized)),
        found => found,
    }
}
