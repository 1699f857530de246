//! Starts the jobs whose results have become stale, and takes in a new answer.

use crate::app::App;
use crate::command::Done;
use crate::jobs::Lane;
use crate::log_rows::LogRows;
use crate::state::{Answer, LogView, Outlook, Tab, TableView};
use crate::table_rows;
use chipfit_model::internal::*;
use std::sync::Arc;

/// What each derived thing was last asked for. It is stale when that no longer matches the state.
#[derive(Default)]
pub struct Requested {
    /// Counts changes to the loaded files, and to what is said about the runs.
    generation: u64,
    facts: Settings,
    study: Option<(u64, Arc<Study>)>,
    /// Counts answers.
    serial: u64,
    answer: Option<(u64, Question, Option<Question>)>,
    outlook: Option<u64>,
    strip: Option<(u64, Question)>,
    map: Option<(u64, Question, Size)>,
    log: Option<(u64, LogView)>,
    table: Option<(u64, TableView, Metric)>,
    inspection: Option<(u64, Option<LayerId>)>,
    held_for: Option<Metric>,
}

impl Requested {
    pub fn project_changed(&mut self, has_changed: bool) {
        self.generation += u64::from(has_changed);
    }
}

/// Stores `key`, and says whether it is new.
fn is_new<T: PartialEq>(slot: &mut Option<T>, key: T) -> bool {
    let is_new = slot.as_ref() != Some(&key);
    *slot = Some(key);
    is_new
}

/// Keeps an axis unless the data has outgrown it or become a sliver of it.
fn hold(held: Option<f64>, needed: f64, is_dragging: bool) -> Option<f64> {
    held.filter(|&held| is_dragging || (held / 5.0..=held * 1.15).contains(&needed)).or(Some(needed))
}

impl App {
    pub(crate) fn refresh(&mut self) {
        self.start_task();
        self.refresh_answer();
        let Some(answer) = self.state.answer.clone() else { return };
        self.refresh_sweeps(&answer);
        let (state, requested) = (&mut self.state, &mut self.requested);
        let (view, serial) = (&state.view, requested.serial);
        if view.tab == Tab::Layers && is_new(&mut requested.table, (serial, view.table.clone(), view.metric)) {
            state.table_rows = table_rows::rows(&answer, &view.table, view.metric);
        }
        if is_new(&mut requested.inspection, (serial, view.selected)) {
            state.inspection = view.selected.and_then(|layer| answer.study.inspect(&answer.analysis, layer));
        }
        if is_new(&mut requested.held_for, view.metric) {
            state.held.metric = Some(chart::ceiling(&answer.analysis, view.metric));
        }
        let generation = requested.study.as_ref().map_or(0, |study| study.0);
        if view.tab == Tab::Log
            && self.jobs.is_free(Lane::Log)
            && is_new(&mut requested.log, (generation, view.log.clone()))
        {
            let log = view.log.clone();
            self.jobs.start(Lane::Log, move |_| Done::LogRows(LogRows::of(&answer.study, &log)).into());
        }
    }

    fn refresh_answer(&mut self) {
        let (project, requested) = (&self.state.project, &mut self.requested);
        let (settings, known) = (&project.settings, &requested.facts);
        if (&settings.described, &settings.corrections, &settings.remembered)
            != (&known.described, &known.corrections, &known.remembered)
        {
            requested.facts = settings.clone();
            requested.project_changed(true);
        }
        let generation = requested.generation;
        if project.is_empty()
            || !self.jobs.is_free(Lane::Answer)
            || !is_new(&mut requested.answer, (generation, settings.question.clone(), settings.baseline.clone()))
        {
            return;
        }
        let study = requested.study.clone().filter(|study| study.0 == generation).map(|study| study.1);
        let baseline = self
            .state
            .answer
            .as_ref()
            .and_then(|answer| answer.baseline.clone())
            .filter(|known| study.is_some() && Some(&known.question) == settings.baseline.as_ref());
        let project = project.clone();
        let work = move || {
            let Settings { question, baseline: pinned, .. } = project.settings.clone();
            let study = study.map_or_else(|| Study::new(project).map(Arc::new), Ok)?;
            let analysis = study.analyse(&question)?;
            let baseline = baseline.or_else(|| study.baseline(&pinned?).ok().map(Arc::new));
            let counterparts = baseline.as_ref().map_or(vec![], |baseline| analysis.counterparts(baseline));
            // The size fields need these, and must not work them out while drawing.
            study.project.model().map(|model| model.legal_sizes());
            Ok(Arc::new(Answer { study, analysis, baseline, counterparts }))
        };
        self.jobs.start(Lane::Answer, move |_| Done::Answered(generation, work()).into());
    }

    fn refresh_sweeps(&mut self, answer: &Arc<Answer>) {
        let (state, requested) = (&self.state, &mut self.requested);
        let generation = requested.study.as_ref().map_or(0, |study| study.0);
        if !state.is_dragging && self.jobs.is_free(Lane::Outlook) && is_new(&mut requested.outlook, requested.serial) {
            let answer = answer.clone();
            self.jobs.start(Lane::Outlook, move |_| {
                let devices = answer.study.on_every_device(&answer.analysis);
                Done::Outlook(Outlook { advice: answer.study.advise(&answer.analysis, &devices), devices }).into()
            });
        }
        let Some(through) = state.through.filter(|_| answer.analysis.question == *state.question()) else { return };
        let question = answer.analysis.question.at(through);
        if is_new(&mut requested.strip, (generation, question.clone())) {
            let (study, question) = (answer.study.clone(), question.clone());
            self.jobs.start(Lane::Strip, move |progress| {
                Done::Strip(study.strip(&question, through, progress).unwrap_or_default()).into()
            });
        }
        // The map keeps its extent while sizes on it are clicked.
        let same_map = Question { size: None, ..question };
        let covers =
            |known: &&(u64, Question, Size)| (known.0, &known.1) == (generation, &same_map) && known.2.covers(through);
        let extent =
            requested.map.as_ref().filter(covers).map_or_else(|| chart::map_extent(&state.strip), |known| known.2);
        if state.view.tab == Tab::Resolution
            && self.jobs.is_free(Lane::Strip)
            && is_new(&mut requested.map, (generation, same_map.clone(), extent))
        {
            let study = answer.study.clone();
            self.jobs.start(Lane::Map, move |progress| {
                Done::Map(study.size_map(&same_map, extent, MAP_STEPS, true, progress).unwrap_or_default()).into()
            });
        }
    }

    pub(super) fn answered(&mut self, generation: u64, answer: Result<Arc<Answer>>) {
        if generation != self.requested.generation {
            return;
        }
        let answer = match answer {
            Ok(answer) => answer,
            Err(cause) => return self.take_back(cause),
        };
        let (state, analysis) = (&mut self.state, &answer.analysis);
        let before = state.answer.as_ref().and_then(|before| before.network());
        if !before.zip(answer.network()).is_some_and(|(before, now)| Arc::ptr_eq(before, now)) {
            let name = before
                .zip(state.view.selected)
                .and_then(|(network, id)| network.layers.get(id.0))
                .map(|layer| &layer.name);
            state.view.selected = name.and_then(|name| answer.network()?.find(name));
            state.view.zoom.take_if(|_| {
                before.map(|network| network.layers.len()) != answer.network().map(|network| network.layers.len())
            });
            (state.view.hovered, state.table_rows, state.map) = (None, vec![], None);
            self.requested.map = None;
        }
        if analysis.question == *state.question() {
            state.through = state.through.or(analysis.size);
        }
        let frame = analysis.picture.fps.map_or(0.0, |fps| Fps(fps.value).frame_time().0);
        state.held.bytes = hold(state.held.bytes, chart::ceiling(analysis, Metric::Held), state.is_dragging);
        state.held.metric = hold(state.held.metric, chart::ceiling(analysis, state.view.metric), state.is_dragging);
        state.held.millis = hold(state.held.millis, frame, state.is_dragging);
        self.requested.study = Some((generation, answer.study.clone()));
        self.requested.serial += 1;
        state.answer = Some(answer);
    }

    /// Goes back to the last question that had an answer, and if that was the one, to no question at all.
    fn take_back(&mut self, cause: Error) {
        let settings = &mut self.state.project.settings;
        let last = self.state.answer.as_ref().map(|answer| (&answer.analysis.question, &answer.study.project.settings));
        let facts = last.map_or(Settings::default(), |last| last.1.clone());
        if (&settings.remembered, &settings.corrections) != (&facts.remembered, &facts.corrections) && last.is_some() {
            (settings.remembered, settings.corrections) = (facts.remembered, facts.corrections);
        } else {
            let is_current = self.requested.study.as_ref().is_some_and(|study| study.0 == self.requested.generation);
            let bare = Question { device: settings.question.device.clone(), ..Question::default() };
            let fallbacks = last.filter(|_| is_current).map(|last| last.0.clone()).into_iter().chain([bare]);
            settings.question =
                fallbacks.into_iter().find(|question| *question != settings.question).unwrap_or_default();
        }
        self.state.through = None;
        self.tell(cause.to_string(), true);
    }
}
