//! The answer to one question. The window, the reports and the command line all print this.

mod advice;
mod inspect;
mod judge;
mod setup;
mod sweep;
mod verdict;

pub use advice::Advice;
pub use inspect::{Inspection, Metric};
pub use judge::Status;
pub(crate) use judge::tightest;
pub use sweep::{Cell, Curve, Progress, Row, SizeMap, Strip};
pub use verdict::Verdict;

use crate::device::Device;
use crate::error::Result;
use crate::layers::Measured;
use crate::links::LinkBasis;
use crate::notice::Notice;
use crate::picture::{LayerView, Picture, Resource, fewest_chips};
use crate::project::{Project, Question};
use crate::run::{Options, Outcome};
use crate::study::Study;
use crate::units::{NodeId, RunId, Size, Unit, counted};
use setup::{Setup, Target};

#[derive(Clone, Debug)]
pub struct Analysis {
    pub question: Question,
    pub size: Option<Size>,
    /// `None` until the user or a log names one.
    pub device: Option<Device>,
    pub chips: u32,
    pub options: Options,
    pub measured: Option<Measured>,
    /// The run that the figures start from.
    pub anchor: Option<RunId>,
    pub resources: Vec<Resource>,
    pub picture: Picture,
    pub verdict: Verdict,
    pub largest_size: Option<Size>,
    pub min_chips: Option<u32>,
    pub notices: Vec<Notice>,
    /// For each layer: the compiler's name, and the bytes of all maps that are live while it runs.
    pub compiler_names: Vec<Option<(String, LinkBasis)>>,
    pub live_bytes: Vec<Option<f64>>,
}

impl Analysis {
    /// "1504x1504 on Axelera Metis".
    pub fn label(&self) -> String {
        let size = self.size.map_or("Own shape".into(), |size| size.to_string());
        self.device.as_ref().map_or(size.clone(), |device| format!("{size} on {}", device.label(self.chips)))
    }

    /// "126 layers, 2.62 MB of weights, 3.27 GMAC".
    pub fn totals(&self) -> Option<String> {
        let measured = self.measured.as_ref()?;
        let floor = if measured.is_partial() { "at least " } else { "" };
        let (weights, macs) = (Unit::Bytes.show(measured.weight_bytes()), Unit::Macs.show(measured.macs()));
        Some(format!("{}, {floor}{weights} of weights, {floor}{macs}", counted(measured.layers.len(), "layer")))
    }
}

impl Study {
    pub fn analyse(&self, question: &Question) -> Result<Analysis> {
        let setup = Setup::new(self, question)?;
        let measured = setup.measured.as_ref();
        let resources = setup.resources(setup.size, measured);
        let draw = |target: Target| target.vendor.picture(&setup.case(target, setup.size, measured), &resources);
        // A thread of its own: on rayon's pool the slider's answer would wait behind a sweep.
        let (mut picture, largest_size) = std::thread::scope(|scope| {
            let search = scope.spawn(|| setup.largest_size());
            (
                setup.target.map(draw).unwrap_or_default(),
                search.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause)),
            )
        });
        if let Some(measured) = measured.filter(|measured| picture.layers.len() != measured.layers.len()) {
            picture.layers = measured
                .layers
                .iter()
                .map(|layer| LayerView { whole_bytes: layer.output.map(|map| map.bytes()), ..LayerView::default() })
                .collect();
        }
        let unsupported =
            setup.target.zip(measured).map_or(vec![], |(target, measured)| target.vendor.unsupported(measured));
        let min_chips = min_chips(&setup, &resources);
        let verdict = verdict::Facts {
            setup: &setup,
            resources: &resources,
            picture: &picture,
            unsupported: &unsupported,
            largest_size,
            min_chips,
        }
        .verdict();

        let concerned = setup.decider.or(setup.anchor).or(self.run_ids().next_back());
        let mut notices: Vec<Notice> = concerned.iter().flat_map(|&id| &self.run(id).notices).cloned().collect();
        for notice in
            self.runs.iter().flat_map(|studied| &studied.notices).filter(|notice| notice.id == "model_mismatch")
        {
            if !notices.contains(notice) {
                notices.push(notice.clone());
            }
        }
        if let Some(network) = measured.map(|measured| &measured.network) {
            let is_on_device = |node: NodeId| network.layer_of(node).is_some() || !network.model.works_on_data(node);
            notices.extend(network.model.notices(question.size.or(setup.size), is_on_device));
            let listed = unsupported.first().map(|(id, reason)| {
                format!("{reason}: {} and {} more.", network.layer(*id).name, unsupported.len() - 1)
            });
            notices.extend(listed.map(|text| Notice::new("unsupported_operators", text)));
        }
        let layer_count = picture.layers.len();
        let links = setup.anchor.filter(|_| question.cut.is_none()).map(|id| &self.run(id).links);
        Ok(Analysis {
            question: question.clone(),
            size: setup.size,
            device: setup.target.filter(|target| target.is_known).map(|target| target.device.clone()),
            chips: setup.chips,
            anchor: setup.anchor,
            compiler_names: links.map_or_else(|| vec![None; layer_count], |links| links.compiler_names(layer_count)),
            live_bytes: measured.map_or(vec![], |measured| live_bytes(measured, &picture.layers)),
            options: setup.options,
            measured: setup.measured,
            resources,
            picture,
            verdict,
            largest_size,
            min_chips,
            notices,
        })
    }

    /// What the user pinned to compare with.
    pub fn baseline(&self, question: &Question) -> Result<Analysis> {
        let Some(file) = &self.project.baseline_file else { return self.analyse(question) };
        let second =
            Project { catalog: self.project.catalog.clone(), model_file: Some(file.clone()), ..Project::default() };
        Study::new(second)?.analyse(question)
    }
}

/// The fewest chips on which no need is known to be over.
fn min_chips(setup: &Setup, resources: &[Resource]) -> Option<u32> {
    let (_, fewest) = fewest_chips(resources, setup.chips)?;
    let runs_out = |run: &crate::run::Run| run.size() == setup.size && run.cause() == crate::catalog::Cause::Resources;
    let too_few = setup.peer(Outcome::Failed, runs_out).and_then(|id| setup.study.run(id).run.chips());
    Some(fewest.max(too_few.map_or(1, |chips| chips + 1)))
}

/// Unknown wherever a map of unknown size is live.
fn live_bytes(measured: &Measured, views: &[LayerView]) -> Vec<Option<f64>> {
    let mut changes = vec![(0.0, 0); views.len() + 1];
    for id in measured.network.ids() {
        let (bytes, unknown) = views[id.0].whole_bytes.map_or((0.0, 1), |bytes| (bytes, 0));
        for (at, sign) in [(id.0, 1), (measured.network.last_use(id).0 + 1, -1)] {
            changes[at] = (changes[at].0 + f64::from(sign) * bytes, changes[at].1 + sign * unknown);
        }
    }
    let running = changes.iter().scan((0.0, 0), |live, change| {
        *live = (live.0 + change.0, live.1 + change.1);
        Some((live.1 == 0).then_some(live.0))
    });
    running.take(views.len()).collect()
}
