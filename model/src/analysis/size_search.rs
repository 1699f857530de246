//! Finds the size at which something stops holding.

use super::query::ResolvedQuery;
use super::status::{Status, estimate_status};
use crate::base::size::Size;
use crate::layers::sized::SizedLayers;
use crate::log::messages::Cause;
use crate::log::run::{Outcome, Run};
use crate::npu::resource::Resource;

/// The answer at one size, whether or not a run is of that size.
pub struct Probe {
    pub status: Status,
    /// The status if no operator broke a rule.
    pub by_limits: Status,
    pub resources: Vec<Resource>,
}

/// `None` if the graph cannot take the size. `scratch` is moved to it.
pub fn probe(query: &ResolvedQuery, size: Size, scratch: &mut SizedLayers) -> Option<Probe> {
    if !scratch.resize(size) {
        return None;
    }

    let resources = query.resources(Some(size), Some(scratch));
    let status_with = |operators| estimate_status(query, Some(size), Some(scratch), &resources, operators).status;

    let by_limits = status_with(None);
    let status = query.preflight.worst(scratch).map_or(by_limits, |worst| status_with(Some(worst)));
    Some(Probe { status, by_limits, resources })
}

/// The last of `sizes` before the first that `fails`; `None` if the first fails or none does. Needs only grow with
/// the size, so the search can halve.
pub fn last_before(
    query: &ResolvedQuery,
    sizes: &[Size],
    fails: impl Fn(&Probe, &SizedLayers) -> bool,
) -> Option<Size> {
    let mut scratch = query.sized.clone()?;
    let passing =
        sizes.partition_point(|&size| probe(query, size, &mut scratch).is_some_and(|probe| !fails(&probe, &scratch)));
    if passing == sizes.len() {
        return None;
    }
    sizes[..passing].last().copied()
}

/// The legal sizes at the question's aspect ratio.
pub fn sizes_of_this_shape(query: &ResolvedQuery) -> Vec<Size> {
    match (&query.sized, query.size) {
        (Some(sized), Some(size)) => sized.network.model.sizes_at_aspect(size),
        _ => vec![],
    }
}

/// The last of `sizes` that is within limits, if a later one is not.
pub fn largest_good(query: &ResolvedQuery, sizes: &[Size]) -> Option<Size> {
    last_before(query, sizes, |probe, _| !probe.by_limits.is_good())
}

/// The largest legal size at this aspect ratio before any limit is over.
pub fn largest_size(query: &ResolvedQuery) -> Option<Size> {
    // A layer of unknown shape may be the first to exceed a limit.
    if query.sized.as_ref()?.is_partial() {
        return None;
    }

    let sizes = sizes_of_this_shape(query);
    let largest = last_before(query, &sizes, |probe, _| probe.status == Status::Over)?;
    let next = sizes.iter().find(|size| **size > largest)?;

    // Below a failure that no limit explains, nobody knows where the edge is.
    let hides_the_edge = |run: &Run| {
        let is_unexplained = run.cause() != Cause::Setup && !run.is_explained() && run.error.is_some();
        is_unexplained && run.size().is_none_or(|failed| next.covers(failed))
    };
    query.comparable(Outcome::Failed, hides_the_edge).is_none().then_some(largest)
}
