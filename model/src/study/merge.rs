//! Joins what several files say about one compile.

use crate::run::{Known, Outcome, Run};

/// Clocks of two logs of one run differ by no more than this many seconds at their ends.
const CLOCK_SLACK: f64 = 5.0;

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_none() || b.is_none() || a == b
}

fn could_be_one(a: &Run, b: &Run) -> bool {
    a.vendor == b.vendor
        && agree(a.name.as_ref(), b.name.as_ref())
        && agree(a.size(), b.size())
        && agree(a.chips(), b.chips())
}

fn is_same_compile(a: &Run, b: &Run) -> bool {
    let other_kind = !a.forms.iter().any(|form| b.forms.contains(form));
    let other_file = !a.spans.iter().any(|own| b.spans.iter().any(|span| span.0.source == own.0.source));
    let usage = |run: &Run| {
        Some(run.contexts.iter().map(|context| context.usage.control).collect::<Option<Vec<_>>>())
            .flatten()
            .filter(|all| !all.is_empty())
    };
    // A resource block fails a run by itself, in other words than the error that follows it.
    let error =
        |run: &Run| run.error.as_ref().filter(|_| run.fatal_message().is_some()).and_then(|_| run.findings[0].message);
    let same_event = match a.period.zip(b.period) {
        Some((a, b)) => a.0.0 <= b.1.0 + CLOCK_SLACK && b.0.0 <= a.1.0 + CLOCK_SLACK,
        None => a.outcome == b.outcome && agree(usage(a), usage(b)) && agree(error(a), error(b)),
    };
    other_kind && other_file && same_event && could_be_one(a, b) && agree(a.device(), b.device())
}

fn fill<T: Clone>(own: &mut Vec<T>, other: &[T]) {
    if own.len() < other.len() {
        *own = other.to_vec();
    }
}

/// Takes over what `other` knows and `run` does not.
fn absorb(run: &mut Run, other: &Run) {
    run.forms.extend(&other.forms);
    run.spans.extend(&other.spans);
    if run.outcome == Outcome::Unfinished && (run.is_companion || !other.is_companion) {
        run.outcome = other.outcome;
    }
    if run.outcome == Outcome::Failed
        && (run.error.is_none() || (run.fatal_message().is_none() && other.fatal_message().is_some()))
    {
        run.error.clone_from(&other.error);
        run.findings.retain(|finding| !finding.is_fatal);
        run.findings.splice(0..0, other.findings.iter().filter(|finding| finding.is_fatal).cloned());
    }
    for finding in other.findings.iter().filter(|finding| !finding.is_fatal || finding.message.is_some()) {
        match run.findings.iter_mut().find(|own| own.message == finding.message) {
            Some(own) if own.places.contains(&finding.places[0]) => {}
            Some(own) => own.places.extend(&finding.places),
            None => run.findings.push(finding.clone()),
        }
    }
    Known::improve(&mut run.device, other.device.clone());
    Known::improve(&mut run.chips, other.chips.clone());
    Known::improve(&mut run.size, other.size.clone());
    for (own, other) in [(&mut run.name, &other.name), (&mut run.version, &other.version)] {
        *own = own.take().or_else(|| other.clone());
    }
    run.options = other.options.clone().into_iter().chain(std::mem::take(&mut run.options)).collect();
    (run.period, run.fps) = (run.period.or(other.period), run.fps.or(other.fps));
    (run.input_bytes, run.output_bytes) =
        (run.input_bytes.or(other.input_bytes), run.output_bytes.or(other.output_bytes));
    (run.traffic, run.weight_count) = (run.traffic.or(other.traffic), run.weight_count.or(other.weight_count));
    // A finished build's pools say nothing of a run that failed.
    if !other.is_companion || run.outcome == Outcome::Compiled {
        let new: Vec<_> = other
            .resources
            .iter()
            .filter(|resource| !run.resources.iter().any(|own| own.id == resource.id))
            .cloned()
            .collect();
        run.resources.extend(new);
    }
    if run.contexts.is_empty() || (run.pieces.is_empty() && !other.pieces.is_empty()) {
        run.contexts.clone_from(&other.contexts);
    } else if run.contexts.len() == other.contexts.len() {
        for (own, other) in run.contexts.iter_mut().zip(&other.contexts) {
            own.placement.extend(other.placement.clone());
            if own.layers.is_empty() {
                own.layers.clone_from(&other.layers);
            }
        }
    }
    if run.wires.is_empty() {
        run.wires.clone_from(&other.wires);
    }
    fill(&mut run.cut.start, &other.cut.start);
    fill(&mut run.cut.end, &other.cut.end);
    fill(&mut run.measured, &other.measured);
    fill(&mut run.pieces, &other.pieces);
    fill(&mut run.search, &other.search);
    fill(&mut run.stages, &other.stages);
    fill(&mut run.buffers, &other.buffers);
    fill(&mut run.output_channels, &other.output_channels);
    fill(&mut run.wide_layers, &other.wide_layers);
    run.stated_names.extend(other.stated_names.clone());
}

/// One run for each compile. Companion files are folded into every run that they could describe, or else into one
/// another; they stay marked as companions.
pub fn merge<'a>(all: impl Iterator<Item = &'a Run>) -> Vec<Run> {
    let (companions, logs): (Vec<&Run>, Vec<&Run>) = all.partition(|run| run.is_companion);
    let mut runs: Vec<Run> = Vec::new();
    for log in logs {
        match runs.iter_mut().rev().find(|run| is_same_compile(run, log)) {
            Some(run) => absorb(run, log),
            None => runs.push(log.clone()),
        }
    }
    // Files of one build are joined first, so that one's size or result keeps them all from the wrong run.
    let mut builds: Vec<Run> = Vec::new();
    for companion in companions {
        let joins = |build: &&mut Run| {
            could_be_one(build, companion)
                && !build.forms.contains(&companion.forms[0])
                && (build.outcome == companion.outcome || build.name.is_some() || companion.name.is_some())
        };
        match builds.iter_mut().rev().find(joins) {
            Some(build) => absorb(build, companion),
            None => builds.push(companion.clone()),
        }
    }
    for build in builds {
        let fits = |run: &&mut Run| {
            could_be_one(run, &build)
                && !run.forms.contains(&build.forms[0])
                && (build.outcome != Outcome::Compiled || run.outcome == Outcome::Compiled)
        };
        if runs.iter_mut().filter(fits).map(|run| absorb(run, &build)).count() == 0 {
            runs.push(build);
        }
    }
    runs
}
