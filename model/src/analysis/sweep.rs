//! One question asked at many sizes, or of every device, on all cores.

use super::judge::{Status, tightest};
use super::setup::Setup;
use super::{Analysis, Study};
use crate::error::Result;
use crate::figure::Figure;
use crate::layers::Measured;
use crate::picture::{Level, Resource, ResourceKind};
use crate::project::Question;
use crate::run::Outcome;
use crate::units::{LayerId, Size};
use rayon::prelude::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

const STRIP_POINTS: usize = 120;
/// Where no limit is near, the strip ends at about the width of a 4K or 12 MP camera.
const CAMERA_WIDTH: u32 = 4096;

/// Lets another thread watch long work and end it early.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicUsize,
    total: AtomicUsize,
    is_cancelled: AtomicBool,
}

impl Progress {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    pub fn expect(&self, steps: usize) {
        self.total.fetch_add(steps, Ordering::Relaxed);
    }

    pub fn step(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    pub fn fraction(&self) -> f32 {
        self.done.load(Ordering::Relaxed) as f32 / self.total.load(Ordering::Relaxed).max(1) as f32
    }
}

/// The answer at one size.
#[derive(Clone, Debug)]
pub struct Row {
    pub size: Size,
    pub status: Status,
    pub resources: Vec<Resource>,
    pub fps: Option<Figure>,
}

impl Row {
    pub fn tightest(&self) -> Option<&Resource> {
        tightest(&self.resources).map(|index| &self.resources[index])
    }
}

#[derive(Clone, Debug)]
pub struct Curve {
    pub kind: &'static ResourceKind,
    /// Width, and percent of the limit.
    pub points: Vec<(f64, f64)>,
}

/// Every limit along one aspect ratio.
#[derive(Clone, Debug, Default)]
pub struct Strip {
    /// Every legal size in the range, for the slider.
    pub ladder: Vec<Size>,
    pub rows: Vec<Row>,
    pub curves: Vec<Curve>,
    /// The first size at which a hard limit is exceeded, and which.
    pub crossing: Option<(Size, &'static ResourceKind)>,
    pub runs: Vec<(Size, Outcome)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub status: Status,
    pub percent: Option<f64>,
    pub limit: Option<&'static ResourceKind>,
    /// That limit accounts for the status, which otherwise comes from a real run.
    pub is_limited: bool,
    pub layer: Option<LayerId>,
    pub fps: Option<f64>,
}

/// Width by height, row by row from the smallest height. An illegal size has no cell.
#[derive(Clone, Debug, Default)]
pub struct SizeMap {
    pub widths: Vec<u32>,
    pub heights: Vec<u32>,
    pub cells: Vec<Option<Cell>>,
    pub runs: Vec<(Size, Outcome)>,
}

/// At most `count` of the items, evenly spread, with both ends.
fn thinned<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    if items.len() <= count {
        items.to_vec()
    } else {
        (0..count).map(|step| items[step * (items.len() - 1) / (count - 1).max(1)]).collect()
    }
}

impl Setup<'_> {
    pub(super) fn fps_at(&self, measured: &Measured, resources: &[Resource]) -> Option<Figure> {
        self.target?.vendor.picture(&self.case(self.target?, measured.size, Some(measured)), resources).fps
    }

    fn sweep<T: Send>(
        &self,
        sizes: &[Size],
        with_fps: bool,
        progress: &Progress,
        keep: impl Fn(Row) -> T + Sync,
    ) -> Vec<Option<T>> {
        let Some(measured) = &self.measured else { return vec![] };
        progress.expect(sizes.len());
        let row = |scratch: &mut Measured, &size: &Size| {
            progress.step();
            let (status, resources) = (!progress.is_cancelled()).then(|| self.status_at(size, scratch))??;
            let real = self
                .peers
                .iter()
                .map(|&id| &self.study.run(id).run)
                .find(|run| run.size() == Some(size) && run.chips() == Some(self.chips));
            let fps = with_fps.then(|| self.fps_at(scratch, &resources)).flatten();
            Some(keep(Row { size, status: real.map_or(status, |run| Status::of(run.outcome)), resources, fps }))
        };
        sizes.par_iter().map_init(|| measured.clone(), row).collect()
    }

    fn real_runs(&self) -> Vec<(Size, Outcome)> {
        let on_device = self.study.runs.iter().filter(|studied| {
            studied.has_result() && studied.run.device() == self.target.map(|target| &target.device.id)
        });
        on_device.filter_map(|studied| Some((studied.run.size()?, studied.run.outcome))).collect()
    }

    /// How far a sweep along `ladder` should go to show the runs, the export and the first crossing.
    fn reach(&self, ladder: &[Size], through: Size) -> u32 {
        let exported = self.measured.as_ref().and_then(|measured| measured.network.model.size());
        let widest = self
            .real_runs()
            .iter()
            .map(|run| run.0)
            .chain(exported)
            .chain([through])
            .map(|size| size.width)
            .max()
            .unwrap_or(1);
        let crossing =
            self.last_before(ladder, |status, _, _| status == Status::Over).filter(|size| size.width <= 6 * widest);
        let here = self.measured.clone().and_then(|mut scratch| self.status_at(through, &mut scratch));
        let has_room = here.is_some_and(|(status, _)| !status.is_bad());
        crossing
            .map_or(if has_room { (6 * widest).min(CAMERA_WIDTH) } else { 2 * widest }, |size| size.width * 5 / 4)
            .max(widest * 5 / 4)
    }
}

impl Study {
    /// Illegal sizes are left out.
    pub fn rows(&self, question: &Question, sizes: &[Size], progress: &Progress) -> Result<Vec<Row>> {
        Ok(Setup::new(self, question)?.sweep(sizes, true, progress, |row| row).into_iter().flatten().collect())
    }

    /// The strip at the aspect ratio of `through`. It does not depend on the question's own size, so that it
    /// holds still while that is dragged along it.
    pub fn strip(&self, question: &Question, through: Size, progress: &Progress) -> Result<Strip> {
        let question = question.at(through);
        let setup = Setup::new(self, &question)?;
        let Some(measured) = &setup.measured else { return Ok(Strip::default()) };
        let mut ladder = measured.network.model.ladder(through);
        let reach = setup.reach(&ladder, through);
        ladder.retain(|size| ((reach / 16).min(through.width / 4)..=reach).contains(&size.width) || *size == through);
        let exceeds = |resource: &&Resource| resource.is_hard() && resource.percent() > Some(100.0);
        let before = setup.last_before(&ladder, |_, _, resources| resources.iter().any(|resource| exceeds(&resource)));
        let first_over = ladder.iter().copied().find(|&size| before.is_none_or(|before| size > before));
        let mut sizes = thinned(&ladder, STRIP_POINTS);
        sizes.extend(first_over.into_iter().chain([through]));
        sizes.sort();
        sizes.dedup();
        let rows: Vec<Row> = setup.sweep(&sizes, true, progress, |row| row).into_iter().flatten().collect();
        let crossing = rows.iter().find_map(|row| Some((row.size, row.resources.iter().find(exceeds)?.kind)));
        let curve = |&kind: &&'static ResourceKind| {
            let point = |row: &Row| {
                Some((
                    f64::from(row.size.width),
                    row.resources
                        .iter()
                        .find(|resource| resource.kind.id == kind.id && !resource.survived)?
                        .percent()?,
                ))
            };
            Some(Curve { kind, points: rows.iter().filter_map(point).collect() }).filter(|curve| curve.points.len() > 1)
        };
        let curves = setup.target.iter().flat_map(|target| target.vendor.resource_kinds()).filter_map(curve).collect();
        Ok(Strip { ladder, rows, curves, crossing, runs: setup.real_runs() })
    }

    /// A grid of up to `steps` by `steps` legal sizes that reaches at least to `extent`.
    pub fn size_map(
        &self,
        question: &Question,
        extent: Size,
        steps: usize,
        with_fps: bool,
        progress: &Progress,
    ) -> Result<SizeMap> {
        let setup = Setup::new(self, question)?;
        let Some(model) =
            setup.measured.as_ref().map(|measured| &measured.network.model).filter(|model| model.size().is_some())
        else {
            return Ok(SizeMap::default());
        };
        let sides = |legal: &[u32], most: u32| {
            let last = legal.partition_point(|&side| side < most).min(legal.len() - 1);
            thinned(&legal[legal.partition_point(|&side| side < most / steps.max(1) as u32).min(last)..=last], steps)
        };
        let (widths, heights) =
            (sides(&model.legal_sizes().widths, extent.width), sides(&model.legal_sizes().heights, extent.height));
        let sizes: Vec<Size> =
            heights.iter().flat_map(|&height| widths.iter().map(move |&width| Size::new(width, height))).collect();
        let cell = |row: Row| {
            let tightest = row.tightest();
            Cell {
                status: row.status,
                percent: tightest.and_then(Resource::percent),
                limit: tightest.map(|it| it.kind),
                is_limited: tightest.is_some_and(|it| it.level() >= Level::Near),
                layer: tightest.and_then(|it| it.layer),
                fps: row.fps.map(|fps| fps.value),
            }
        };
        Ok(SizeMap { cells: setup.sweep(&sizes, with_fps, progress, cell), widths, heights, runs: setup.real_runs() })
    }

    /// The same model and size on every device, and on every chip count that is sold.
    pub fn on_every_device(&self, analysis: &Analysis) -> Vec<Analysis> {
        let question = Question { size: analysis.size, ..analysis.question.clone() };
        let questions: Vec<Question> = (self.project.catalog.devices().iter())
            .flat_map(|device| {
                device.chips.sold.iter().map(|&chips| {
                    match analysis.device.as_ref().is_some_and(|own| own.id == device.id) {
                        true => Question { chips: Some(chips), ..question.clone() },
                        false => Question { chips: Some(chips), ..question.on(device.id.clone()) },
                    }
                })
            })
            .collect();
        questions
            .par_iter()
            .filter(|_| analysis.measured.is_some())
            .filter_map(|question| self.analyse(question).ok())
            .collect()
    }
}
