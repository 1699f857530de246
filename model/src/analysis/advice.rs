//! What to try next. Every change that is offered was put to the analysis, and comes with the answer that it gave.

use super::query::ResolvedQuery;
use super::size_search::{Probe, largest_good, last_before, probe, sizes_of_this_shape};
use super::status::Status;
use super::{Analysis, analyse};
use crate::base::figure::Figure;
use crate::base::size::Size;
use crate::base::units::{Fps, greatest_by, least_by};
use crate::graph::onnx::ultralytics::export_argument;
use crate::layers::cut::Cut;
use crate::layers::sized::SizedLayers;
use crate::log::messages::{Cause, KnownMessage};
use crate::log::run::{Outcome, Run};
use crate::npu::resource::{Resource, ResourceKind};
use crate::npu::vendor::{Change, Choice, OptionKind};
use crate::project::settings::Question;
use crate::project::workspace::Workspace;
use crate::shape::ResolvedGraph;

/// Neighbouring tiles share this many pixels, so that an object on a seam is whole in one of them.
pub const TILE_OVERLAP: u32 = 64;
const MAX_TILES_A_SIDE: u32 = 6;
const MAX_OTHER_DEVICES: usize = 2;
/// Only an option's first few values are tried for speed.
const CHOICES_TRIED: usize = 3;
/// An option is worth a longer compile if even the low end of its estimate is this much faster.
const WORTHWHILE_GAIN: f64 = 1.1;

/// One thing to try, or to know.
#[derive(Clone, Debug)]
pub struct Advice {
    /// What it is.
    pub action: Action,
    /// A line for the exporter or the compiler.
    pub paste: Option<String>,
    /// What came of applying it. A plain remark has none.
    pub trial: Option<Trial>,
}

/// A what-if with its answer.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The question that applies the advice.
    pub question: Question,
    /// Its status, which is never a bad one.
    pub status: Status,
    /// Its speed, for whole frames.
    pub fps: Option<Figure<Fps>>,
}

/// What a piece of advice says.
#[derive(Clone, Debug)]
pub enum Action {
    /// The need for this resource is the same at every size.
    NeedIgnoresSize(&'static ResourceKind),
    /// This message is about the graph or the set-up.
    MessageIgnoresSize(&'static KnownMessage),
    /// All that can be said is what is known of this message.
    AboutMessage(&'static KnownMessage),
    /// An option that has cured this message for others.
    ProvenOption(OptionValue),
    /// An option that is faster by estimate.
    FasterOption(OptionValue),
    /// End the model before its decoding.
    CutDecoding,
    /// Use another size.
    Resize(Size, SizeReason),
    /// Cut the frame into tiles.
    Tile(Tiling),
    /// Use this many chips.
    AddChips(u32),
    /// Use the device with this label.
    ChangeDevice(String),
    /// No size holds this speed.
    TargetOutOfReach(Fps),
}

/// An option with a new value.
#[derive(Clone, Debug)]
pub struct OptionValue {
    /// The option's label.
    pub label: &'static str,
    /// The value.
    pub value: String,
}

/// Why a size is offered.
#[derive(Clone, Copy, Debug)]
pub enum SizeReason {
    /// It is the largest of this shape within limits.
    Largest,
    /// The same, and larger than the size in question.
    RoomToGrow,
    /// It has the largest height at this width.
    KeepsWidth,
    /// It has the largest width at this height.
    KeepsHeight,
    /// It is no larger than a run that compiled.
    WithinPass,
    /// It has half the pixels of a failure that no limit explains.
    HalfOfFailure,
    /// It lies halfway between two runs.
    Halfway {
        /// The largest that compiled.
        pass: Size,
        /// The smallest that failed.
        failure: Size,
    },
    /// It is the largest of this shape that holds this speed.
    HoldsTarget(Fps),
}

/// A frame as a grid of overlapping tiles.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// The whole frame.
    pub frame: Size,
    /// One tile.
    pub tile: Size,
    /// Tiles in a row.
    pub across: u32,
    /// Rows of tiles.
    pub down: u32,
}

struct Adviser<'a> {
    query: ResolvedQuery<'a>,
    analysis: &'a Analysis,
    question: Question,
    list: Vec<Advice>,
}

/// What to try, best first. `devices` is the same question's answer on every device.
pub fn advise(workspace: &Workspace, analysis: &Analysis, devices: &[Analysis]) -> Vec<Advice> {
    let Ok(query) = ResolvedQuery::new(workspace, &analysis.question) else { return vec![] };
    let mut adviser = Adviser { query, analysis, question: analysis.question_at_size(), list: vec![] };

    let status = analysis.verdict.status;
    if status.is_bad() || status == Status::AtRisk {
        adviser.known_remedies();
        adviser.bisect();
        adviser.smaller();
        adviser.more_chips(devices);
        adviser.other_devices(devices);
    } else if status.is_good() {
        adviser.room_to_grow();
        adviser.bisect();
        adviser.faster_options();
    }

    adviser.target_speed();

    let rank = |trial: &Trial| {
        let leaves_device = trial.question.device.is_some() && trial.question.device.as_ref() != analysis.device_id();
        (leaves_device, trial.status.max(Status::WithinLimits))
    };

    adviser.list.sort_by_key(|advice| advice.trial.as_ref().map(rank));
    adviser.list
}

impl Adviser<'_> {
    /// Lists the action, unless it fails when tried or is listed already.
    fn offer(&mut self, action: Action, paste: Option<String>, question: Question) {
        if self.list.iter().flat_map(|advice| &advice.trial).any(|trial| trial.question == question) {
            return;
        }

        let Ok(answer) = analyse(self.query.workspace, &question) else { return };
        if answer.verdict.status.is_bad() {
            return;
        }

        let mut fps = answer.mapping.fps;
        if let Action::Tile(tiling) = &action {
            let tiles = f64::from(tiling.across * tiling.down);
            fps = fps.map(|fps| Figure::within_factor(fps.value / tiles, fps.high / fps.value));
        }
        self.list.push(Advice { action, paste, trial: Some(Trial { question, status: answer.verdict.status, fps }) });
    }

    fn offer_size(&mut self, size: Size, reason: SizeReason) {
        self.offer(Action::Resize(size, reason), Some(export_argument(size)), self.question.at(size));
    }

    fn offer_other_size(&mut self, size: Option<Size>, reason: SizeReason) {
        if let Some(size) = size
            && Some(size) != self.analysis.size
        {
            self.offer_size(size, reason);
        }
    }

    fn offer_option(&mut self, action: fn(OptionValue) -> Action, kind: &OptionKind, value: &str) {
        let paste = self.line_for(Change::Option(kind.name, value));
        self.offer(
            action(OptionValue { label: kind.label, value: value.into() }),
            paste,
            self.with_option(kind, value),
        );
    }

    fn remark(&mut self, action: Action) {
        self.list.push(Advice { action, paste: None, trial: None });
    }

    fn line_for(&self, change: Change) -> Option<String> {
        self.query.target?.vendor.line_for(change)
    }

    fn option_kinds(&self) -> &'static [OptionKind] {
        self.query.target.map_or(&[], |target| target.vendor.option_kinds())
    }

    fn with_option(&self, kind: &OptionKind, value: &str) -> Question {
        let mut question = Question { run: None, ..self.question.clone() };
        question.options.insert(kind.name.into(), value.into());
        question
    }

    /// What has worked for others who met the same message.
    fn known_remedies(&mut self) {
        let failed = self.query.runs.deciding.or(self.query.comparable(Outcome::Failed, |_| true));
        let message = failed.and_then(|id| self.query.workspace.run(id).fatal_message());
        let is_blamed = |resource: &&Resource| Some(&resource.kind.id) == self.analysis.verdict.blame.resource.as_ref();

        if let Some(blamed) = self.analysis.resources.iter().find(is_blamed)
            && !blamed.kind.follows_size
        {
            self.remark(Action::NeedIgnoresSize(blamed.kind));
        } else if let Some(message) = message {
            match message.cause {
                Cause::Graph | Cause::Setup => self.remark(Action::MessageIgnoresSize(message)),
                Cause::Other if message.options.is_empty() => self.remark(Action::AboutMessage(message)),
                _ => {}
            }
        }

        for (name, value) in message.iter().flat_map(|message| &message.options) {
            if let Some(kind) = self.option_kinds().iter().find(|kind| kind.name == name)
                && kind.value_in(&self.query.options) != value
            {
                self.offer_option(Action::ProvenOption, kind, value);
            }
        }

        self.cut_decoding(message.is_some_and(|message| message.suggests_cut));
    }

    fn cut_decoding(&mut self, is_suggested: bool) {
        let Ok(Some(automatic)) = self.query.workspace.network(&Cut::default()) else { return };
        let keeps_decoding = self.analysis.network().is_some_and(|network| network.host_nodes < automatic.host_nodes);
        if automatic.host_nodes > 0 && (keeps_decoding || is_suggested) {
            let question = Question { cut: Some(automatic.cut.clone()), ..self.question.clone() };
            self.offer(Action::CutDecoding, self.line_for(Change::EndNodes(&automatic.cut.end)), question);
        }
    }

    /// Between a known pass and a known failure, the middle tells the most.
    fn bisect(&mut self) {
        let sizes = |outcome| {
            let runs = self.query.runs.comparable.iter().map(|&id| self.query.workspace.run(id));
            runs.filter(move |run| run.outcome == outcome).filter_map(Run::size)
        };

        let Some(pass) = greatest_by(sizes(Outcome::Compiled), |size| size.pixels()) else { return };
        let Some(failure) = least_by(sizes(Outcome::Failed), |size| size.pixels()) else { return };
        let Some(network) = self.analysis.network() else { return };

        let middle = |a: u32, b: u32| (f64::from(a) * f64::from(b)).sqrt();
        if let Some(size) = network.model.snap(middle(pass.width, failure.width), middle(pass.height, failure.height))
            && size.pixels() > pass.pixels()
            && size.pixels() < failure.pixels()
        {
            self.offer_size(size, SizeReason::Halfway { pass, failure });
        }
    }

    fn smaller(&mut self) {
        let Some((size, sized)) = self.analysis.size.zip(self.analysis.sized.as_ref()) else { return };
        let Some(largest) = largest_good(&self.query, &sizes_of_this_shape(&self.query)) else { return };

        if self.query.comparable(Outcome::Failed, |run| !run.is_explained() && run.error.is_some()).is_some() {
            let has_pass = self.query.comparable(Outcome::Compiled, |_| true).is_some();
            self.offer_other_size(
                Some(largest),
                if has_pass { SizeReason::WithinPass } else { SizeReason::HalfOfFailure },
            );
        } else {
            let model = &sized.network.model;
            let shorter = model.legal_sizes().heights.iter().map(|&height| Size { height, ..size });
            let narrower = model.legal_sizes().widths.iter().map(|&width| Size { width, ..size });
            self.offer_other_size(Some(largest), SizeReason::Largest);
            self.offer_other_size(self.largest_useful(shorter, model, largest), SizeReason::KeepsWidth);
            self.offer_other_size(self.largest_useful(narrower, model, largest), SizeReason::KeepsHeight);
        }

        if let Some(tiling) = self.fewest_tiles(size, sized) {
            self.offer(Action::Tile(tiling), Some(export_argument(tiling.tile)), self.question.at(tiling.tile));
        }
    }

    /// The largest of these sizes within limits, unless it has far fewer pixels than `rival`.
    fn largest_useful(&self, sizes: impl Iterator<Item = Size>, model: &ResolvedGraph, rival: Size) -> Option<Size> {
        let legal: Vec<Size> = sizes.filter(|&size| model.takes(size)).collect();
        largest_good(&self.query, &legal).filter(|size| 3.0 * size.pixels() > rival.pixels())
    }

    /// The fewest overlapping tiles that cover the frame and are within limits.
    fn fewest_tiles(&self, frame: Size, sized: &SizedLayers) -> Option<Tiling> {
        let legal = sized.network.model.legal_sizes();
        let side = |legal: &[u32], whole: u32, count: u32| {
            let least = (whole + (count - 1) * TILE_OVERLAP).div_ceil(count);
            legal.iter().copied().find(|&side| side >= least)
        };

        let mut scratch = sized.clone();
        let mut fitting = Vec::new();
        for across in 1..=MAX_TILES_A_SIDE {
            for down in 1..=MAX_TILES_A_SIDE {
                let Some((width, height)) =
                    side(&legal.widths, frame.width, across).zip(side(&legal.heights, frame.height, down))
                else {
                    continue;
                };

                let tile = Size::new(width, height);
                if across * down > 1
                    && probe(&self.query, tile, &mut scratch).is_some_and(|probe| probe.status.is_good())
                {
                    fitting.push(Tiling { frame, tile, across, down });
                }
            }
        }

        fitting.into_iter().min_by_key(|tiling| (tiling.across * tiling.down, tiling.tile.width + tiling.tile.height))
    }

    fn more_chips(&mut self, devices: &[Analysis]) {
        let helps = |other: &&Analysis| {
            other.device_id() == self.analysis.device_id()
                && other.chips > self.analysis.chips
                && !other.verdict.status.is_bad()
        };

        if let Some(more) = devices.iter().find(helps) {
            self.offer(Action::AddChips(more.chips), self.line_for(Change::Chips(more.chips)), more.question.clone());
        }
    }

    fn other_devices(&mut self, devices: &[Analysis]) {
        let vendor = |analysis: &Analysis| analysis.device.as_ref().map(|device| device.vendor.clone());
        let speed = |analysis: &Analysis| analysis.mapping.fps.map_or(0.0, |fps| fps.value.0);
        let mut others: Vec<&Analysis> = devices
            .iter()
            .filter(|other| other.device_id() != self.analysis.device_id() && other.verdict.status.is_good())
            .collect();
        others.sort_by(|a, b| speed(b).total_cmp(&speed(a)));

        // Unless a limit is to blame, the same compiler would most likely stop at the same place.
        others.retain(|other| self.analysis.verdict.blame.resource.is_some() || vendor(other) != vendor(self.analysis));
        others.dedup_by_key(|other| vendor(other));
        for other in others.into_iter().take(MAX_OTHER_DEVICES) {
            if let Some(device) = &other.device {
                self.offer(Action::ChangeDevice(device.label(other.chips)), None, other.question.clone());
            }
        }
    }

    fn room_to_grow(&mut self) {
        let Some(size) = self.analysis.size else { return };
        let largest = largest_good(&self.query, &sizes_of_this_shape(&self.query));
        let modest = largest.filter(|largest| largest.width > size.width && largest.width <= 4 * size.width);
        self.offer_other_size(modest, SizeReason::RoomToGrow);
    }

    fn faster_options(&mut self) {
        let Some(fps) = self.analysis.mapping.fps else { return };
        for kind in self.option_kinds() {
            let least_speed = |choice: &Choice| {
                let answer = analyse(self.query.workspace, &self.with_option(kind, choice.value)).ok()?;
                Some((choice.value, answer.mapping.fps?.low))
            };

            let speeds = kind.choices.iter().take(CHOICES_TRIED).rev().filter_map(least_speed);
            if let Some((value, speed)) = greatest_by(speeds, |(_, speed)| *speed)
                && speed > fps.value * WORTHWHILE_GAIN
            {
                self.offer_option(Action::FasterOption, kind, value);
            }
        }
    }

    fn target_speed(&mut self) {
        let Some(wanted) = self.question.target_fps else { return };
        if self.analysis.sized.is_none() {
            return;
        }

        let fails = |probe: &Probe, sized: &SizedLayers| {
            probe.status.is_bad()
                || self
                    .query
                    .mapping(sized.size, Some(sized), &probe.resources)
                    .fps
                    .is_none_or(|fps| fps.value < wanted)
        };

        let Some(size) = last_before(&self.query, &sizes_of_this_shape(&self.query), fails) else {
            return self.remark(Action::TargetOutOfReach(wanted));
        };

        let question = self.question.at(size);
        self.list.retain(|advice| advice.trial.as_ref().is_none_or(|trial| trial.question != question));
        self.offer_size(size, SizeReason::HoldsTarget(wanted));
    }
}
