//! Which runs bear on a question: the one that decides it, the one that it starts from, and those that bracket it.

use crate::base::ids::RunId;
use crate::base::size::Size;
use crate::log::form::SourceKind;
use crate::log::run::{Options, Outcome, Run, Timed};
use crate::npu::device::Device;
use crate::npu::vendor::{OptionRole, Vendor};
use crate::project::link::LinkedRun;
use crate::project::settings::Question;
use crate::project::workspace::Workspace;
use std::cmp::Reverse;

/// The device that a question is about, with its vendor.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub device: &'a Device,
    pub vendor: &'a dyn Vendor,
    /// False if nothing names the device, and `device` is only one of the log's vendor's.
    pub is_known: bool,
}

impl Target<'_> {
    /// Whether the two give the same compile: they differ only in defaults, and in what is chosen at run time.
    pub fn compiles_alike(&self, a: &Options, b: &Options) -> bool {
        let matters = |(name, value): &(&String, &String)| {
            let kind = self.vendor.option_kinds().iter().find(|kind| kind.name == *name);
            kind.is_none_or(|kind| kind.role == OptionRole::Compile && kind.choices[0].value != *value)
        };

        a.iter().filter(matters).eq(b.iter().filter(matters))
    }

    /// Whether the run is on this device.
    pub fn has(&self, run: &Run) -> bool {
        run.vendor == self.device.vendor && run.device() == self.is_known.then_some(&self.device.id)
    }
}

/// The runs that bear on a question.
#[derive(Default)]
pub struct RunSelection {
    /// The runs at this very point, the latest under each set of options.
    pub exact: Vec<RunId>,
    /// The one of those whose result is the verdict.
    pub deciding: Option<RunId>,
    /// The run whose figures the estimates are calibrated on.
    pub anchor: Option<RunId>,
    /// The run whose speed on real hardware the estimated one is scaled from.
    pub measured: Option<RunId>,
    /// The runs on this device under these options, the latest at each point. They bracket the limit.
    pub comparable: Vec<RunId>,
}

/// The point that runs are selected for.
pub struct Selector<'a> {
    pub workspace: &'a Workspace,
    pub question: &'a Question,
    pub target: Target<'a>,
    pub size: Option<Size>,
    pub chips: u32,
    /// The one run that the user asked to look at.
    pub picked: Option<RunId>,
}

impl Selector<'_> {
    /// The runs, and the options in force: the deciding run's or else `default_options`, under the question's.
    pub fn select(&self, default_options: &Options) -> (RunSelection, Options) {
        let exact = self.exact();
        let latest_with = |outcome| exact.iter().rev().copied().find(|&id| self.workspace.run(id).outcome == outcome);
        let deciding = [Outcome::Compiled, Outcome::Failed, Outcome::Unfinished].into_iter().find_map(latest_with);
        let options = self.asked_over(deciding.map_or(default_options, |id| &self.workspace.run(id).options));

        // An entered result has no figures, so a log beside it still anchors the estimates.
        let anchor = deciding.filter(|&id| !self.workspace.run(id).is_entered()).or_else(|| self.nearest());
        (
            RunSelection { comparable: self.comparable(&options), measured: self.measured(), exact, deciding, anchor },
            options,
        )
    }

    fn asked_over(&self, options: &Options) -> Options {
        let mut all = options.clone();
        all.extend(self.question.options.clone());
        all
    }

    /// A benchmark is a measurement and no compile, so it counts only where no compile log does.
    fn on_device(&self) -> impl Iterator<Item = RunId> {
        let is_of = |kind: SourceKind, run: &Run| self.target.has(run) && run.source_kind() == kind;
        let has_log = self.workspace.runs.iter().any(|linked| is_of(SourceKind::CompileLog, &linked.run));

        self.workspace.run_ids().filter(move |&id| {
            let run = self.workspace.run(id);
            self.target.has(run) && !(has_log && run.source_kind() == SourceKind::Benchmark)
        })
    }

    /// A run that was picked stands alone at its own size. At another, a run with its options takes over.
    fn is_allowed(&self, id: RunId) -> bool {
        let Some(picked) = self.picked.filter(|&picked| picked != id) else { return true };
        let [picked, run] = [picked, id].map(|id| self.workspace.run(id));

        picked.size() != self.size
            && run.size() == self.size
            && self.target.compiles_alike(&picked.options, &run.options)
    }

    /// No run is of another cut or precision than its own.
    fn changes_graph(&self) -> bool {
        self.question.cut.is_some() || self.question.precision.is_some()
    }

    fn has_asked_options(&self, run: &Run) -> bool {
        self.target.compiles_alike(&self.asked_over(&run.options), &run.options)
    }

    fn exact(&self) -> Vec<RunId> {
        if self.changes_graph() {
            return vec![];
        }

        let is_here = |&id: &RunId| {
            let LinkedRun { run, links, .. } = self.workspace.linked(id);
            if run.outcome == Outcome::Compiled && links.mismatch.is_some() {
                return false;
            }

            let is_same_point = run.size() == self.size && run.chips() == Some(self.chips);
            run.has_result() && is_same_point && self.has_asked_options(run) && self.is_allowed(id)
        };

        self.latest(self.on_device().filter(is_here).collect(), |a, b| {
            self.target.compiles_alike(&a.options, &b.options)
        })
    }

    fn comparable(&self, options: &Options) -> Vec<RunId> {
        if self.changes_graph() {
            return vec![];
        }

        let is_comparable = |&id: &RunId| {
            let LinkedRun { run, links, .. } = self.workspace.linked(id);
            run.outcome != Outcome::Unfinished
                && links.mismatch.is_none()
                && self.target.compiles_alike(&run.options, options)
        };

        self.latest(self.on_device().filter(is_comparable).collect(), |a, b| {
            a.size() == b.size() && a.chips() == b.chips()
        })
    }

    /// Orders runs by having the asked options, then by the nearest size, then by being the latest.
    fn nearness(&self, id: RunId) -> impl Ord + use<> {
        let run = self.workspace.run(id);
        let distance = run.size().zip(self.size).map_or(0.0, |(a, b)| (a.pixels() / b.pixels()).ln().abs());
        (self.has_asked_options(run), Reverse((distance * 1000.0) as i64), id)
    }

    fn measured(&self) -> Option<RunId> {
        let is_measured = |&id: &RunId| {
            let LinkedRun { run, links, .. } = self.workspace.linked(id);
            self.target.has(run)
                && links.mismatch.is_none()
                && run.measured(Timed::Device).is_some()
                && self.is_allowed(id)
        };

        self.workspace.run_ids().filter(is_measured).max_by_key(|&id| self.nearness(id))
    }

    /// The nearest run of this model, of those that have figures if any has.
    fn nearest(&self) -> Option<RunId> {
        let worth = |&id: &RunId| {
            let run = self.workspace.run(id);
            let has_figures = run.shows_stages() || !run.resources.is_empty() || run.fps.is_some();
            (has_figures, self.nearness(id))
        };

        self.on_device()
            .filter(|&id| self.workspace.linked(id).links.mismatch.is_none() && self.is_allowed(id))
            .max_by_key(worth)
    }

    /// Only the latest among runs that `is_same` cannot tell apart.
    fn latest(&self, mut ids: Vec<RunId>, is_same: impl Fn(&Run, &Run) -> bool) -> Vec<RunId> {
        let run = |id| self.workspace.run(id);
        if ids.iter().all(|&id| run(id).period.is_some()) {
            ids.sort_by_key(|&id| run(id).period.map(|period| period.end.0 as i64));
        }

        let mut kept: Vec<RunId> = Vec::new();
        for id in ids {
            kept.retain(|&earlier| !is_same(run(earlier), run(id)));
            kept.push(id);
        }

        kept
    }
}
