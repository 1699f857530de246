//! Contexts, clusters and layers as the neutral mapping, from the log where there is one and by estimate otherwise.

mod contexts;
pub mod cost;
pub mod explain;
mod logged;
pub mod needs;
mod partition;

use super::limits::NODE_MEMORY;
use super::options::HailoOptions;
use super::profile::HailoProfile;
use crate::base::figure::Figure;
use crate::base::units::{Bytes, Fps, Millis, Quantity, Seconds};
use crate::layers::sized::FeatureMap;
use crate::log::run::Options;
use crate::npu::mapping::{Mapping, Occupancy, Schedule, StageTerms, Timing};
use crate::npu::vendor::EstimateInput;
use contexts::ContextPlan;

static CONTEXTS: StageTerms = StageTerms {
    noun: "context",
    heading: "Contexts",
    meaning: "A context is the part of a model that is on the chip at one time. Contexts take turns for every frame.",
    overhead_meaning: "Time between contexts, while the next one's weights and inputs are loaded.",
    speeds_hint: "This output does not give their speeds; the compiler's core log does.",
};

/// A figure for the deployed model is never surer than this.
const DEPLOYMENT_DOUBT: f64 = 1.2;

/// How the model sits on the device.
pub fn mapping(input: &EstimateInput) -> Mapping {
    let known = logged::rescaled_plan(input).or_else(|| ContextPlan::estimated(input));
    let mut plan = known.unwrap_or_else(|| ContextPlan::empty(input));
    if plan.is_logged && plan.fps.is_none() {
        plan.fps = ContextPlan::estimated(input).and_then(|estimate| estimate.fps);
    }

    if let Some(sized) = input.sized {
        plan.complete(sized, HailoProfile::of(input.device));
    }

    let is_exact = input.anchor.is_some_and(|anchor| anchor.is_exact);
    let mut note = schedule_note(&plan, is_exact).to_owned();
    if let Some(traffic) = plan.traffic.filter(|traffic| traffic.value.0 > 0.0) {
        note += &format!(" {traffic} pass between them.");
    }

    let options: &HailoOptions = input.options.get();
    if share_switches(&mut plan, options.batch) {
        note += &format!(" A batch of {} shares each switch.", options.batch);
    }

    if let Some(time) = wait_for_link(&mut plan, input) {
        note += &format!(" The host link takes ≈{time} a frame, which the whole-model FPS counts.");
    }

    let is_tuned = input.anchor.is_none() && options.is_open && plan.stages.len() == 1;
    Mapping {
        layers: std::mem::take(&mut plan.layers),
        held_label: Some("Largest piece on chip"),
        held_limit: Some(NODE_MEMORY.id.clone()),
        fps: plan.fps,
        untuned: is_tuned.then(|| Options::from([(super::options::LEVEL.into(), "1".into())])),
        schedule: Schedule {
            timing: Timing::Sequential(&CONTEXTS),
            stages: std::mem::take(&mut plan.stages),
            overhead: plan.overhead,
            note,
        },
        occupancy: occupancy(plan, input, is_exact),
    }
}

fn schedule_note(plan: &ContextPlan, is_exact: bool) -> &'static str {
    match plan.stages.len() {
        0 => "The log shows no partition. Add the model and name the device for an estimate.",
        1 if plan.needs_tuning => {
            "One context, if the chip is filled as at level max. Level 1 splits it and is much slower."
        }
        1 => "One context holds the whole model, and its slowest layer sets the pace.",
        _ if !plan.is_logged => "Contexts take turns. This split is an estimate.",
        _ if is_exact => "Contexts take turns, so their times add.",
        _ => "Contexts take turns. The logged split is kept and rescaled.",
    }
}

fn occupancy(plan: ContextPlan, input: &EstimateInput, is_exact: bool) -> Occupancy {
    let is_logged = plan.is_logged;
    let mut rows = plan.into_rows();
    let note = if rows.is_empty() && is_logged {
        rows = ContextPlan::estimated(input).map(ContextPlan::into_rows).unwrap_or_default();
        "Our own split: the log has no cluster tables."
    } else if rows.is_empty() {
        "Cluster tables are printed when a compile succeeds: add hailo_sdk.core.log, or the model."
    } else if !is_logged {
        "Totals only: a placement needs a log."
    } else if is_exact {
        "Each context uses the whole chip in its turn."
    } else {
        "The logged placement, with its buffers rescaled."
    };

    Occupancy { rows, note: note.into() }
}

fn retimed(fps: Figure<Fps>, frame: Millis) -> Figure<Fps> {
    Figure::within_factor(frame.fps(), (fps.high / fps.value).max(DEPLOYMENT_DOUBT))
}

/// A batch shares each switch among its frames. Says whether that changed anything.
fn share_switches(plan: &mut ContextPlan, batch: f64) -> bool {
    let Some((fps, overhead)) = plan.fps.zip(plan.overhead) else { return false };
    if batch <= 1.0 {
        return false;
    }

    let saved = overhead.value * (1.0 - 1.0 / batch);
    plan.fps = Some(retimed(fps, fps.value.frame_time() - saved));
    plan.overhead = Some(Figure::within_factor(overhead.value / batch, DEPLOYMENT_DOUBT));
    true
}

/// A slow host link can set the pace instead of the device. Returns the link's time for a frame, if it is counted.
fn wait_for_link(plan: &mut ContextPlan, input: &EstimateInput) -> Option<Millis> {
    let options: &HailoOptions = input.options.get();
    let rate = options.link_bytes_per_second?;
    let sized = input.sized?;
    let fps = plan.fps?;

    let sent = sized.sources().map(FeatureMap::bytes).sum::<Bytes>() * options.input_share();
    let received: Bytes = sized.results().map(FeatureMap::bytes).sum();
    let between =
        plan.traffic.map_or(Bytes(0.0), |traffic| traffic.value) * HailoProfile::of(input.device).traffic_crossings;
    let link = Seconds((sent + received + between).0 / rate).millis();

    // One context streams while it computes; several wait for the link in turn.
    let device = fps.value.frame_time();
    plan.fps = Some(retimed(fps, if plan.stages.len() > 1 { device + link } else { device.max(link) }));
    Some(link)
}
