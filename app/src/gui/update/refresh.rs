//! Starts the jobs whose results have become stale, and takes in a new snapshot.

use super::Session;
use crate::gui::command::{Done, Revision};
use crate::gui::derived::Derived;
use crate::gui::jobs::{Jobs, Lane};
use crate::gui::log_rows::LogRows;
use crate::gui::snapshot::{Outlook, Snapshot};
use crate::gui::state::State;
use crate::gui::table_rows::table_rows;
use crate::gui::view::{LogView, Selection, Tab, TableView};
use chipfit_model::analysis::advice::advise;
use chipfit_model::analysis::compare::{Baseline, analyse_pinned, on_every_device};
use chipfit_model::analysis::inspect::inspect;
use chipfit_model::analysis::metric::Metric;
use chipfit_model::analysis::sweep::{sweep_map, sweep_strip};
use chipfit_model::analysis::{Analysis, analyse};
use chipfit_model::base::error::{Error, Result};
use chipfit_model::base::ids::LayerId;
use chipfit_model::base::size::Size;
use chipfit_model::layers::LayerGraph;
use chipfit_model::present::chart::layers::axis_ceiling;
use chipfit_model::present::chart::size_map::{map_extent, map_grid};
use chipfit_model::project::Project;
use chipfit_model::project::settings::{Question, Settings};
use chipfit_model::project::workspace::Workspace;
use std::sync::Arc;

/// Counts snapshots.
#[derive(Clone, Copy, Default, PartialEq)]
struct Serial(u64);

#[derive(Clone, PartialEq)]
struct SnapshotKey {
    revision: Revision,
    question: Question,
    pinned: Option<Question>,
}

#[derive(Clone, PartialEq)]
struct SweepKey {
    revision: Revision,
    question: Question,
    /// The size that the strip goes through, or that the map reaches.
    size: Size,
}

#[derive(Clone, PartialEq)]
struct TableKey {
    serial: Serial,
    view: TableView,
    metric: Metric,
}

#[derive(Clone, PartialEq)]
struct InspectionKey {
    serial: Serial,
    layer: LayerId,
}

#[derive(Clone, PartialEq)]
struct LogKey {
    revision: Revision,
    view: LogView,
}

/// What each derived result was last worked out for.
pub struct Freshness {
    revision: Revision,
    /// The revision of the snapshot in view.
    shown: Revision,
    serial: Serial,
    /// The settings when what they say about the runs last changed.
    facts: Settings,
    /// The metric that the held axis is for.
    axis_metric: Option<Metric>,

    snapshot: Derived<SnapshotKey>,
    outlook: Derived<Serial>,
    strip: Derived<SweepKey>,
    map: Derived<SweepKey>,
    table: Derived<TableKey>,
    inspection: Derived<InspectionKey>,
    log: Derived<LogKey>,
}

impl Freshness {
    /// Nothing has been worked out yet.
    pub fn new() -> Freshness {
        Freshness {
            revision: Revision::default(),
            shown: Revision::default(),
            serial: Serial::default(),
            facts: Settings::default(),
            axis_metric: None,
            snapshot: Derived::in_lane(Lane::Snapshot),
            outlook: Derived::in_lane(Lane::Outlook),
            strip: Derived::in_lane(Lane::Strip),
            map: Derived::in_lane(Lane::Map),
            table: Derived::in_lane(Lane::Table),
            inspection: Derived::in_lane(Lane::Inspection),
            log: Derived::in_lane(Lane::Log),
        }
    }

    /// Makes every result stale.
    pub fn project_changed(&mut self) {
        self.revision.0 += 1;
    }

    /// Drops all work under way, which is about a project that is gone.
    pub fn forget_results(&mut self, jobs: &mut Jobs) {
        self.snapshot.forget(jobs);
        self.outlook.forget(jobs);
        self.strip.forget(jobs);
        self.log.forget(jobs);
        self.forget_layers(jobs);
    }

    /// Drops the work whose results hold layer ids.
    fn forget_layers(&mut self, jobs: &mut Jobs) {
        self.map.forget(jobs);
        self.table.forget(jobs);
        self.inspection.forget(jobs);
    }
}

impl Session {
    pub(super) fn refresh(&mut self) {
        self.start_task();
        self.refresh_snapshot();

        let Some(snapshot) = self.state.snapshot.clone() else { return };
        self.refresh_outlook(&snapshot);
        self.refresh_sweeps(&snapshot);
        self.refresh_lists(&snapshot);

        let metric = self.state.view.metric;
        if self.freshness.axis_metric.replace(metric) != Some(metric) {
            self.state.axes.metric = Some(axis_ceiling(&snapshot.analysis, metric));
        }
    }

    fn refresh_snapshot(&mut self) {
        let project = &self.state.project;
        let settings = &project.settings;
        let freshness = &mut self.freshness;

        let known = &freshness.facts;
        if settings.described != known.described
            || settings.corrections != known.corrections
            || settings.remembered != known.remembered
        {
            freshness.facts = settings.clone();
            freshness.project_changed();
        }

        let key = SnapshotKey {
            revision: freshness.revision,
            question: settings.question.clone(),
            pinned: settings.baseline.clone(),
        };

        if project.is_empty() || !freshness.snapshot.is_due(&self.jobs, &key) {
            return;
        }

        let project = project.clone();
        let previous = self.state.snapshot.clone().filter(|_| freshness.shown == freshness.revision);
        freshness.snapshot.refresh(&mut self.jobs, key, move |key, _| {
            Done::Analysed(key.revision, take_snapshot(project, previous.as_deref()))
        });
    }

    fn refresh_outlook(&mut self, snapshot: &Arc<Snapshot>) {
        if self.state.is_dragging {
            return;
        }

        let snapshot = snapshot.clone();
        self.freshness.outlook.refresh(&mut self.jobs, self.freshness.serial, move |_, _| {
            let devices = on_every_device(&snapshot.workspace, &snapshot.analysis);
            let advice = advise(&snapshot.workspace, &snapshot.analysis, &devices);
            Done::Outlook(Outlook { advice, devices })
        });
    }

    fn refresh_sweeps(&mut self, snapshot: &Snapshot) {
        let Some(through) = self.state.through else { return };
        let question = &snapshot.analysis.question;
        if question != self.state.question() {
            return;
        }

        let revision = self.freshness.shown;
        let workspace = snapshot.workspace.clone();
        let key = SweepKey { revision, question: question.at(through), size: through };
        self.freshness.strip.refresh(&mut self.jobs, key, move |key, progress| {
            Done::Strip(sweep_strip(&workspace, &key.question, key.size, progress).unwrap_or_default())
        });

        if self.state.view.tab != Tab::Resolution || !self.jobs.is_free(Lane::Strip) {
            return;
        }

        // The map keeps its extent while sizes on it are clicked.
        let question = Question { size: None, ..question.clone() };
        let size = match self.freshness.map.key() {
            Some(last) if last.revision == revision && last.question == question && last.size.covers(through) => {
                last.size
            }
            _ => map_extent(&self.state.strip),
        };

        let workspace = snapshot.workspace.clone();
        self.freshness.map.refresh(&mut self.jobs, SweepKey { revision, question, size }, move |key, progress| {
            Done::Map(sweep_map(&workspace, &key.question, map_grid(key.size, true), progress).unwrap_or_default())
        });
    }

    fn refresh_lists(&mut self, snapshot: &Arc<Snapshot>) {
        let view = &self.state.view;
        let freshness = &mut self.freshness;
        let serial = freshness.serial;

        if view.tab == Tab::Layers {
            let snapshot = snapshot.clone();
            let key = TableKey { serial, view: view.table.clone(), metric: view.metric };
            freshness.table.refresh(&mut self.jobs, key, move |key, _| {
                Done::TableRows(table_rows(&snapshot, &key.view, key.metric))
            });
        }

        if let Selection::Layer(layer) = view.selection {
            let snapshot = snapshot.clone();
            freshness.inspection.refresh(&mut self.jobs, InspectionKey { serial, layer }, move |key, _| {
                Done::Inspection(inspect(&snapshot.workspace, &snapshot.analysis, key.layer))
            });
        }

        if view.tab == Tab::Log {
            let workspace = snapshot.workspace.clone();
            let key = LogKey { revision: freshness.shown, view: view.log.clone() };
            freshness.log.refresh(&mut self.jobs, key, move |key, _| Done::LogRows(LogRows::of(&workspace, &key.view)));
        }
    }

    pub(super) fn analysed(&mut self, revision: Revision, snapshot: Result<Arc<Snapshot>>) {
        if revision != self.freshness.revision {
            return;
        }

        let snapshot = match snapshot {
            Ok(snapshot) => snapshot,
            Err(cause) => return self.take_back(&cause),
        };

        let before = self.state.analysis().and_then(Analysis::network).cloned();
        let now = snapshot.network();
        if before.as_ref().map(Arc::as_ptr) != now.map(Arc::as_ptr) {
            self.layers_changed(before.as_deref(), now.map(Arc::as_ref));
        }

        let state = &mut self.state;
        if snapshot.analysis.question == *state.question() {
            state.through = state.through.or(snapshot.analysis.size);
        }

        hold_axes(state, &snapshot.analysis);
        state.snapshot = Some(snapshot);

        self.freshness.shown = revision;
        self.freshness.serial.0 += 1;
    }

    /// Layer ids mean nothing in another graph. The selected layer is found again by its name.
    fn layers_changed(&mut self, before: Option<&LayerGraph>, now: Option<&LayerGraph>) {
        let view = &mut self.state.view;
        if let Selection::Layer(id) = view.selection {
            let old = before.and_then(|network| network.layers.get(id.0));
            let found = old.and_then(|layer| now?.find(&layer.name));
            view.selection = found.map_or(Selection::Nothing, Selection::Layer);
        }

        let layer_count = |network: &LayerGraph| network.layers.len();
        if before.map(layer_count) != now.map(layer_count) {
            view.zoom = None;
        }

        view.hovered = None;

        self.state.table_rows.clear();
        self.state.inspection = None;
        self.state.map = None;
        self.freshness.forget_layers(&mut self.jobs);
    }

    /// Undoes whatever led to a question that has no answer.
    fn take_back(&mut self, cause: &Error) {
        let settings = &mut self.state.project.settings;
        let last = self.state.snapshot.as_deref();

        if let Some(known) = last.map(|snapshot| &snapshot.workspace.project.settings)
            && (settings.remembered != known.remembered || settings.corrections != known.corrections)
        {
            settings.remembered = known.remembered.clone();
            settings.corrections = known.corrections.clone();
        } else {
            // The last question that had an answer, else the device alone, else nothing at all.
            let is_same_project = self.freshness.shown == self.freshness.revision;
            let answered = last.filter(|_| is_same_project).map(|snapshot| snapshot.analysis.question.clone());
            let bare = Question { device: settings.question.device.clone(), ..Question::default() };

            let mut fallbacks = answered.into_iter().chain([bare]);
            settings.question = fallbacks.find(|question| *question != settings.question).unwrap_or_default();
        }

        self.state.through = None;
        self.complain(cause.to_string());
    }
}

/// `previous` is a snapshot of the same files, whose workspace and baseline still hold.
fn take_snapshot(project: Project, previous: Option<&Snapshot>) -> Result<Arc<Snapshot>> {
    let question = project.settings.question.clone();
    let pinned = project.settings.baseline.clone();
    let workspace = match previous {
        Some(previous) => previous.workspace.clone(),
        None => Arc::new(Workspace::new(project)?),
    };

    let analysis = analyse(&workspace, &question)?;

    let known = previous.and_then(|previous| previous.baseline.as_ref());
    let pinned = pinned.and_then(|question| match known {
        Some(known) if known.analysis.question == question => Some(known.analysis.clone()),
        _ => analyse_pinned(&workspace, &question).ok().map(Arc::new),
    });

    let baseline = pinned.map(|pinned| Baseline::new(pinned, &analysis));

    // The size fields need these, and must not work them out while drawing.
    if let Some(model) = workspace.project.model() {
        model.legal_sizes();
    }
    Ok(Arc::new(Snapshot { workspace, analysis, baseline }))
}

/// Keeps each axis unless the data has outgrown it or become a sliver of it.
fn hold_axes(state: &mut State, analysis: &Analysis) {
    let hold = |axis: &mut Option<f64>, needed: f64| {
        let is_kept = axis.is_some_and(|top| state.is_dragging || (top / 5.0..=top * 1.15).contains(&needed));
        if !is_kept {
            *axis = Some(needed);
        }
    };

    hold(&mut state.axes.bytes, axis_ceiling(analysis, Metric::Held));
    hold(&mut state.axes.metric, axis_ceiling(analysis, state.view.metric));
    hold(&mut state.axes.millis, analysis.mapping.fps.map_or(0.0, |fps| fps.value.frame_time().0));
}
