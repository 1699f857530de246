//! What to try next. Every entry is a question that was put to the analysis, with the answer that it gave.

use super::judge::Status;
use super::setup::Setup;
use super::{Analysis, Study};
use crate::catalog::Cause;
use crate::figure::Figure;
use crate::layers::Cut;
use crate::project::Question;
use crate::run::Outcome;
use crate::units::{Size, Unit};
use crate::vendor::Change;

/// Neighbouring tiles share this many pixels, so that an object on a seam is whole in one of them.
const TILE_OVERLAP: u32 = 64;
const MAX_TILES_A_SIDE: u32 = 6;
const MAX_OTHER_DEVICES: usize = 2;
/// An option is worth a longer compile if even the low end of its estimate is this much faster.
const WORTHWHILE_GAIN: f64 = 1.1;

#[derive(Clone, Debug)]
pub struct Advice {
    pub title: String,
    pub detail: String,
    /// A line for the exporter or the compiler.
    pub paste: Option<String>,
    /// The what-if that applies it, with its status and speed. A plain remark has none.
    pub tried: Option<(Question, Status, Option<Figure>)>,
}

impl Advice {
    /// "within limits, ≈120 FPS".
    pub fn result(&self) -> Option<String> {
        let (_, status, fps) = self.tried.as_ref()?;
        Some(fps.map_or(status.words().into(), |fps| format!("{}, {}", status.words(), fps.show(Unit::Fps))))
    }
}

/// Ultralytics takes the height first.
fn imgsz(size: Size) -> Option<String> {
    Some(if size.width == size.height {
        format!("imgsz={}", size.width)
    } else {
        format!("imgsz={},{}", size.height, size.width)
    })
}

struct Adviser<'a> {
    setup: Setup<'a>,
    analysis: &'a Analysis,
    /// The question with its size spelled out, so that changing something else does not move it.
    question: Question,
    list: Vec<Advice>,
}

impl Study {
    /// `devices` is the answer of [`Study::on_every_device`].
    pub fn advise(&self, analysis: &Analysis, devices: &[Analysis]) -> Vec<Advice> {
        let Ok(setup) = Setup::new(self, &analysis.question) else { return vec![] };
        let mut adviser = Adviser {
            setup,
            analysis,
            question: Question { size: analysis.size, ..analysis.question.clone() },
            list: vec![],
        };
        let status = analysis.verdict.status;
        if status.is_bad() || status == Status::AtRisk {
            adviser.known_remedies();
            adviser.bisect();
            adviser.smaller();
            adviser.other_hardware(devices);
        } else if status.is_good() {
            adviser.room_to_grow();
        }
        adviser.target_speed();
        let mut list = adviser.list;
        let leaves_device = |question: &Question| {
            question.device.is_some() && question.device.as_ref() != analysis.device.as_ref().map(|device| &device.id)
        };
        list.sort_by_key(|advice| {
            advice.tried.as_ref().map(|tried| (leaves_device(&tried.0), tried.1.max(Status::WithinLimits)))
        });
        list
    }
}

impl Adviser<'_> {
    fn offer(
        &mut self,
        title: String,
        detail: impl Into<String>,
        paste: Option<String>,
        question: Question,
    ) -> Option<&mut Advice> {
        let is_repeat = self.list.iter().any(|advice| advice.tried.as_ref().is_some_and(|tried| tried.0 == question));
        let answer =
            self.setup.study.analyse(&question).ok().filter(|answer| !answer.verdict.status.is_bad() && !is_repeat)?;
        self.list.push(Advice {
            title,
            detail: detail.into(),
            paste,
            tried: Some((question, answer.verdict.status, answer.picture.fps)),
        });
        self.list.last_mut()
    }

    fn offer_size(&mut self, size: Option<Size>, detail: &str) {
        if let Some(size) = size.filter(|&size| Some(size) != self.analysis.size) {
            self.offer(format!("Use {size}"), detail, imgsz(size), self.question.at(size));
        }
    }

    fn remark(&mut self, title: &str, detail: String) {
        self.list.push(Advice { title: title.into(), detail, paste: None, tried: None });
    }

    fn line_for(&self, change: Change) -> Option<String> {
        self.setup.target?.vendor.line_for(change)
    }

    fn with_option(&self, name: &str, value: &str) -> Question {
        let mut question = Question { run: None, ..self.question.clone() };
        question.options.insert(name.into(), value.into());
        question
    }

    /// What has worked for others who met the same message.
    fn known_remedies(&mut self) {
        let study = self.setup.study;
        let failed = self.setup.decider.or(self.setup.peer(Outcome::Failed, |_| true)).map(|id| &study.run(id).run);
        let message = failed.and_then(|run| run.fatal_message());
        let is_size_free = self.analysis.resources.iter().find(|resource| {
            Some(&resource.kind.id) == self.analysis.verdict.resource.as_ref() && !resource.kind.follows_size
        });
        if let Some(resource) = is_size_free {
            self.remark(
                "Resolution is not the problem",
                format!("The need for {} is the same at every input size.", resource.kind.label),
            );
        } else if let Some(message) = message.filter(|message| matches!(message.cause, Cause::Graph | Cause::Setup)) {
            self.remark("Resolution is not the problem", message.explanation());
        } else if let Some(message) =
            message.filter(|message| message.cause == Cause::Other && message.options.is_empty())
        {
            self.remark("What is known of this message", message.explanation());
        }
        for (name, value) in message.iter().flat_map(|message| &message.options) {
            let knob = self.setup.target.and_then(|target| target.vendor.knobs().iter().find(|knob| knob.name == name));
            if let Some(knob) = knob.filter(|knob| knob.value_in(&self.setup.options) != value) {
                let title = format!("Set the {} to {value}", knob.label.to_lowercase());
                self.offer(
                    title,
                    "It has worked for others who met this message.",
                    self.line_for(Change::Option(name, value)),
                    self.with_option(name, value),
                );
            }
        }
        let automatic = study.network(&Cut::default()).ok().flatten().filter(|network| network.host_nodes > 0);
        let keeps_decoding = |host_nodes| {
            self.analysis.measured.as_ref().is_some_and(|measured| measured.network.host_nodes < host_nodes)
        };
        if let Some(network) = automatic
            .filter(|network| keeps_decoding(network.host_nodes) || message.is_some_and(|message| message.suggests_cut))
        {
            let question = Question { cut: Some(network.cut.clone()), ..self.question.clone() };
            self.offer(
                "End the model before its decoding".into(),
                "The host then decodes the outputs, as in the vendors' own builds.",
                self.line_for(Change::EndNodes(&network.cut.end)),
                question,
            );
        }
    }

    /// Between a known pass and a known failure, the middle tells the most.
    fn bisect(&mut self) {
        let sizes = |outcome| {
            self.setup
                .peers
                .iter()
                .map(|&id| &self.setup.study.run(id).run)
                .filter(move |run| run.outcome == outcome)
                .filter_map(|run| run.size())
        };
        let by_pixels = |a: &Size, b: &Size| a.pixels().total_cmp(&b.pixels());
        let (Some(pass), Some(failure)) =
            (sizes(Outcome::Compiled).max_by(by_pixels), sizes(Outcome::Failed).min_by(by_pixels))
        else {
            return;
        };
        let Some(mut scratch) = self.analysis.measured.clone() else { return };
        let model = scratch.network.model.clone();
        let middle = |own: u32, other: u32| (f64::from(own) * f64::from(other)).sqrt();
        let halfway = model.snap(middle(pass.width, failure.width), middle(pass.height, failure.height));
        let is_open = |size: &Size| {
            size.pixels() > pass.pixels()
                && size.pixels() < failure.pixels()
                && self.setup.status_at(*size, &mut scratch).is_some()
        };
        if let Some(size) = halfway.filter(is_open) {
            self.offer(
                format!("Compile {size} next"),
                format!("It lies halfway between {pass}, which compiled, and {failure}, which failed."),
                imgsz(size),
                self.question.at(size),
            );
        }
    }

    fn smaller(&mut self) {
        let (Some(size), Some(model)) =
            (self.analysis.size, self.analysis.measured.as_ref().map(|measured| measured.network.model.clone()))
        else {
            return;
        };
        let Some(largest) = self.setup.largest_good(&self.setup.ladder()) else { return };
        if self.setup.peer(Outcome::Failed, |run| !self.setup.is_explained(run) && run.error.is_some()).is_some() {
            let has_pass = self.setup.peer(Outcome::Compiled, |_| true).is_some();
            self.offer_size(
                Some(largest),
                if has_pass {
                    "No larger than a run that compiled."
                } else {
                    "Half the pixels. No known limit explains the failure, so only a compile can tell."
                },
            );
            self.tiles(size);
            return;
        }
        self.offer_size(Some(largest), "The largest size of this shape that is within limits.");
        let legal = model.legal_sizes();
        let shorter: Vec<Size> =
            legal.heights.iter().map(|&height| Size { height, ..size }).filter(|&size| model.takes(size)).collect();
        let narrower: Vec<Size> =
            legal.widths.iter().map(|&width| Size { width, ..size }).filter(|&size| model.takes(size)).collect();
        let is_useful = |other: &Size| 3.0 * other.pixels() > largest.pixels();
        self.offer_size(
            self.setup.largest_good(&shorter).filter(is_useful),
            "Keeps the width, with the largest height that is within limits.",
        );
        self.offer_size(
            self.setup.largest_good(&narrower).filter(is_useful),
            "Keeps the height, with the largest width that is within limits.",
        );
        self.tiles(size);
    }

    /// The fewest overlapping tiles that cover the frame and are within limits.
    fn tiles(&mut self, frame: Size) -> Option<()> {
        let mut scratch = self.analysis.measured.clone()?;
        let model = scratch.network.model.clone();
        let side = |legal: &[u32], whole: u32, count: u32| {
            legal.iter().copied().find(|&side| side >= (whole + (count - 1) * TILE_OVERLAP).div_ceil(count))
        };
        let grids = (1..=MAX_TILES_A_SIDE)
            .flat_map(|across| (1..=MAX_TILES_A_SIDE).map(move |down| (across, down)))
            .filter(|&grid| grid != (1, 1));
        let tiled = grids.filter_map(|(across, down)| {
            Some((
                across,
                down,
                Size::new(
                    side(&model.legal_sizes().widths, frame.width, across)?,
                    side(&model.legal_sizes().heights, frame.height, down)?,
                ),
            ))
        });
        let fitting = tiled.filter(|(_, _, tile)| {
            self.setup.status_at(*tile, &mut scratch).is_some_and(|(status, _)| status.is_good())
        });
        let (across, down, tile) =
            fitting.min_by_key(|(across, down, tile)| (across * down, tile.width + tile.height))?;
        let detail = format!(
            "Keeps every pixel of {frame}. Tiles overlap by at least {TILE_OVERLAP} pixels, and the speed is for whole frames."
        );
        let advice = self.offer(
            format!("Cut the frame into {across} × {down} tiles of {tile}"),
            detail,
            imgsz(tile),
            self.question.at(tile),
        )?;
        advice.tried.iter_mut().for_each(|tried| {
            tried.2 =
                tried.2.map(|fps| Figure::within_factor(fps.value / f64::from(across * down), fps.high / fps.value))
        });
        Some(())
    }

    fn other_hardware(&mut self, devices: &[Analysis]) {
        let id = |analysis: &Analysis| analysis.device.as_ref().map(|device| device.id.clone());
        let (own, mut others): (Vec<&Analysis>, Vec<&Analysis>) =
            devices.iter().partition(|other| id(other) == id(self.analysis));
        if let Some(more) =
            own.into_iter().find(|other| other.chips > self.analysis.chips && !other.verdict.status.is_bad())
        {
            self.offer(
                format!("Use {} chips", more.chips),
                "The next configuration that is sold and is not over a limit.",
                self.line_for(Change::Chips(more.chips)),
                more.question.clone(),
            );
        }
        others.retain(|other| other.verdict.status.is_good());
        let speed = |analysis: &Analysis| analysis.picture.fps.map_or(0.0, |fps| fps.value);
        others.sort_by(|a, b| speed(b).total_cmp(&speed(a)));
        // The same compiler would most likely stop at the same place.
        let vendor = |analysis: &Analysis| analysis.device.as_ref().map(|device| device.vendor.clone());
        others.retain(|other| self.analysis.verdict.resource.is_some() || vendor(other) != vendor(self.analysis));
        others.dedup_by_key(|other| vendor(other));
        for (other, device) in
            others.into_iter().take(MAX_OTHER_DEVICES).filter_map(|other| Some((other, other.device.as_ref()?)))
        {
            self.offer(
                format!("Move to {}", device.label(other.chips)),
                "The same size on other hardware.",
                None,
                other.question.clone(),
            );
        }
    }

    fn room_to_grow(&mut self) {
        let is_modest = |largest: &Size| {
            self.analysis.size.is_some_and(|size| largest.width > size.width && largest.width <= 4 * size.width)
        };
        self.offer_size(
            self.setup.largest_good(&self.setup.ladder()).filter(is_modest),
            "There is room: this is the largest size of this shape that is within limits.",
        );
        self.bisect();
        let Some((target, fps)) = self.setup.target.zip(self.analysis.picture.fps) else { return };
        for knob in target.vendor.knobs() {
            let speed = |value| {
                Some((value, self.setup.study.analyse(&self.with_option(knob.name, value)).ok()?.picture.fps?.low))
            };
            let best =
                knob.choices.iter().take(3).filter_map(|choice| speed(choice.0)).max_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((value, _)) = best.filter(|best| best.1 > WORTHWHILE_GAIN * fps.value) {
                let title = format!("Set the {} to {value}", knob.label.to_lowercase());
                self.offer(
                    title,
                    "Faster by estimate.",
                    self.line_for(Change::Option(knob.name, value)),
                    self.with_option(knob.name, value),
                );
            }
        }
    }

    fn target_speed(&mut self) {
        let Some(wanted) = self.question.target_fps.filter(|_| self.analysis.measured.is_some()) else { return };
        let too_slow =
            |measured: &_, resources: &_| self.setup.fps_at(measured, resources).is_none_or(|fps| fps.value < wanted);
        match self.setup.last_before(&self.setup.ladder(), |status, measured, resources| {
            status.is_bad() || too_slow(measured, resources)
        }) {
            Some(size) => {
                self.list.retain(|advice| advice.tried.as_ref().is_none_or(|tried| tried.0 != self.question.at(size)));
                self.offer(
                    format!("Use {size} for {}", Unit::Fps.show(wanted)),
                    "The largest size of this shape that holds the target and is not over a limit.",
                    imgsz(size),
                    self.question.at(size),
                );
            }
            None => self.remark(
                "No size was found for the target",
                format!(
                    "No size of this shape is estimated to hold {} on this device within its limits.",
                    Unit::Fps.show(wanted)
                ),
            ),
        }
    }
}
