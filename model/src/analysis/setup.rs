//! A question with everything filled in, and the run that it starts from.

use crate::device::Device;
use crate::error::{Result, bail};
use crate::figure::{Figure, Origin};
use crate::layers::{Cut, Measured};
use crate::picture::Resource;
use crate::project::Question;
use crate::run::{Options, Outcome, Run};
use crate::study::{StudiedRun, Study};
use crate::units::{RunId, Size};
use crate::vendor::{Anchor, Case, Vendor};

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub device: &'a Device,
    pub vendor: &'a dyn Vendor,
    pub is_known: bool,
}

pub struct Setup<'a> {
    pub study: &'a Study,
    pub question: &'a Question,
    pub target: Option<Target<'a>>,
    pub size: Option<Size>,
    pub chips: u32,
    pub options: Options,
    pub measured: Option<Measured>,
    /// The runs at this very point, the latest under each set of options.
    pub here: Vec<RunId>,
    /// The run whose result is the verdict.
    pub decider: Option<RunId>,
    pub anchor: Option<RunId>,
    /// The runs on this device under these options, the latest at each point. They bracket the limit.
    pub peers: Vec<RunId>,
    /// What the estimate says at the anchor's own size.
    estimate_then: Vec<Resource>,
}

/// Only the latest among runs that `same` cannot tell apart.
fn latest(study: &Study, ids: Vec<RunId>, same: impl Fn(&Run, &Run) -> bool) -> Vec<RunId> {
    let mut ids = ids;
    if ids.iter().all(|&id| study.run(id).run.period.is_some()) {
        ids.sort_by_key(|&id| study.run(id).run.period.map(|period| period.1.0 as i64));
    }
    let mut kept: Vec<RunId> = Vec::new();
    for id in ids {
        kept.retain(|&known| !same(&study.run(known).run, &study.run(id).run));
        kept.push(id);
    }
    kept
}

impl Target<'_> {
    /// The options that change what is compiled, without those that are at their default.
    fn compiled_in<'o>(&self, options: &'o Options) -> Vec<(&'o String, &'o String)> {
        let matters = |(name, value): &(&String, &String)| {
            self.vendor
                .knobs()
                .iter()
                .find(|knob| knob.name == *name)
                .is_none_or(|knob| knob.is_compiled_in && knob.choices[0].0 != *value)
        };
        options.iter().filter(matters).collect()
    }

    fn has(&self, run: &Run) -> bool {
        run.vendor == self.device.vendor && run.device() == self.is_known.then_some(&self.device.id)
    }
}

impl<'a> Setup<'a> {
    pub fn new(study: &'a Study, question: &'a Question) -> Result<Setup<'a>> {
        let catalog = &study.project.catalog;
        let picked = question.run.as_ref().and_then(|key| study.run_ids().find(|&id| study.run(id).key == *key));
        let asked = question.device.as_ref().map(|id| catalog.device(id)).transpose()?;
        // The log that the defaults come from: the one picked, or the latest that has a file, on the device asked for.
        let rank = |id: &RunId| {
            let studied = study.run(*id);
            (
                asked.is_some_and(|device| studied.run.device() == Some(&device.id)),
                !studied.run.spans.is_empty(),
                studied.has_result(),
                *id,
            )
        };
        let lead = picked.or_else(|| study.run_ids().max_by_key(rank)).map(|id| &study.run(id).run);
        let device = asked.or_else(|| study.device_of(lead?));
        let is_known = asked.is_some() || lead.is_some_and(|run| run.device.is_some());
        let target =
            device.and_then(|device| Some(Target { device, vendor: &**catalog.vendor(&device.vendor)?, is_known }));
        let own_lead = lead.filter(|run| target.is_some_and(|target| target.has(run)));
        let model = study.project.model();
        let size = question
            .size
            .or(lead.and_then(Run::size).filter(|&size| model.is_none_or(|model| model.takes(size))))
            .or(model.and_then(|model| model.size()));
        let size = if model.is_some_and(|model| model.size().is_none()) { lead.and_then(Run::size) } else { size };
        let chips =
            question.chips.or(own_lead.and_then(Run::chips)).or(device.map(|device| device.chips.default)).unwrap_or(1);
        let mut setup = Setup {
            study,
            question,
            target,
            size,
            chips,
            options: question.options.clone(),
            measured: None,
            here: vec![],
            decider: None,
            anchor: None,
            peers: vec![],
            estimate_then: vec![],
        };
        if let Some(target) = target {
            check_question(question, &target, chips)?;
            setup.find_runs(target, picked, own_lead);
        }
        let like = setup.anchor.map(|id| study.run(id)).and_then(|studied| studied.measured.as_ref());
        let network = match (&question.cut, like) {
            (None, Some(like)) => Some(like.network.clone()),
            (cut, _) => study.network(cut.as_ref().unwrap_or(&Cut::default()))?,
        };
        let precision = question.precision.clone().or(like.map(|like| like.precision.clone())).unwrap_or_default();
        setup.measured = network.map(|network| Measured::new(&network, size, &precision)).transpose()?;
        if let (Some(target), Some(studied)) = (target, setup.anchor.map(|id| study.run(id))) {
            let then = Case {
                size: studied.run.size(),
                chips: studied.run.chips().unwrap_or(chips),
                options: &studied.run.options,
                measured: studied.measured.as_ref(),
                ..setup.case(target, None, None)
            };
            setup.estimate_then = target.vendor.resources(&then);
        }
        Ok(setup)
    }

    fn find_runs(&mut self, target: Target, picked: Option<RunId>, lead: Option<&Run>) {
        let (study, question) = (self.study, self.question);
        let on_device = || study.run_ids().filter(|&id| target.has(&study.run(id).run));
        let is_same_graph = question.cut.is_none() && question.precision.is_none();
        let takes_options = |run: &Run| {
            target.compiled_in(&run.options.clone().into_iter().chain(question.options.clone()).collect())
                == target.compiled_in(&run.options)
        };
        let is_here = |id: &RunId| {
            let StudiedRun { run, .. } = study.run(*id);
            is_same_graph
                && run.size() == self.size
                && run.chips() == Some(self.chips)
                && takes_options(run)
                && picked.is_none_or(|picked| picked == *id)
        };
        let same_options = |a: &Run, b: &Run| target.compiled_in(&a.options) == target.compiled_in(&b.options);
        self.here =
            latest(study, on_device().filter(|&id| study.run(id).has_result()).filter(is_here).collect(), same_options);
        let with = |outcome| self.here.iter().rev().copied().find(|&id| study.run(id).run.outcome == outcome);
        self.decider = with(Outcome::Compiled).or(with(Outcome::Failed)).or(with(Outcome::Unfinished));
        let base =
            self.decider.map(|id| &study.run(id).run).or(lead).map(|run| run.options.clone()).unwrap_or_default();
        self.options = base.into_iter().chain(question.options.clone()).collect();

        let is_peer = |id: &RunId| {
            let studied = study.run(*id);
            is_same_graph
                && studied.run.outcome != Outcome::Unfinished
                && studied.links.mismatch.is_none()
                && target.compiled_in(&studied.run.options) == target.compiled_in(&self.options)
        };
        self.peers =
            latest(study, on_device().filter(is_peer).collect(), |a, b| (a.size(), a.chips()) == (b.size(), b.chips()));
        let worth = |id: &RunId| {
            let run = &study.run(*id).run;
            let distance =
                run.size().zip(self.size).map_or(0, |(a, b)| ((a.pixels() / b.pixels()).ln().abs() * 1000.0) as i64);
            (
                !run.contexts.is_empty() || !run.resources.is_empty() || run.fps.is_some(),
                takes_options(run),
                -distance,
                *id,
            )
        };
        let nearest = on_device()
            .filter(|&id| study.run(id).links.mismatch.is_none() && picked.is_none_or(|picked| picked == id))
            .max_by_key(worth);
        // A result that was entered by hand has no figures, so a log beside it still anchors the picture.
        self.anchor = self.decider.filter(|&id| !study.run(id).run.spans.is_empty()).or(nearest);
    }

    fn anchor_at(&self, size: Option<Size>) -> Option<Anchor<'a>> {
        // Another cut has other layers, which the log's names and totals are not about.
        let studied = self.study.run(self.anchor.filter(|_| self.question.cut.is_none())?);
        let same_options = self.target?.compiled_in(&studied.run.options) == self.target?.compiled_in(&self.options);
        let is_exact = size == studied.run.size()
            && studied.run.chips() == Some(self.chips)
            && self.question.precision.is_none()
            && same_options;
        Some(Anchor { run: &studied.run, links: &studied.links, measured: studied.measured.as_ref(), is_exact })
    }

    pub fn case<'c>(&'c self, target: Target<'a>, size: Option<Size>, measured: Option<&'c Measured>) -> Case<'c> {
        Case {
            device: target.device,
            is_device_known: target.is_known,
            chips: self.chips,
            size,
            options: &self.options,
            measured,
            anchor: self.anchor_at(size),
        }
    }

    /// The vendor's estimates, moved so that they agree with the anchor at its own size.
    pub fn resources(&self, size: Option<Size>, measured: Option<&Measured>) -> Vec<Resource> {
        let Some(target) = self.target else { return vec![] };
        let case = self.case(target, size, measured);
        let mut resources = target.vendor.resources(&case);
        let Some(run) = self.anchor.map(|id| &self.study.run(id).run) else { return resources };
        let then = |resource: &Resource| self.estimate_then.iter().find(|then| then.kind.id == resource.kind.id);
        if run.outcome == Outcome::Compiled && case.anchor.is_some() {
            resources
                .iter_mut()
                .filter(|resource| resource.is_hard())
                .for_each(|resource| trust_pass(resource, then(resource)));
        }
        for logged in &run.resources {
            let Some(kind) = target.vendor.resource_kinds().iter().find(|kind| kind.id == logged.id) else { continue };
            let is_same_need = case.anchor.is_some()
                && self.question.precision.is_none()
                && (!kind.follows_size || size == run.size());
            if !resources.iter().any(|resource| resource.kind.id == kind.id) {
                resources.extend(
                    logged.available.filter(|_| is_same_need).map(|available| Resource::new(kind, None, available)),
                );
            }
            let Some(resource) = resources.iter_mut().find(|resource| resource.kind.id == kind.id) else { continue };
            // The log's budget holds unless the question changes the limit itself, as more chips do.
            if then(resource).is_none_or(|then| then.available == resource.available) {
                resource.available =
                    logged.available.filter(|&available| available > 0.0).unwrap_or(resource.available);
            }
            match (logged.needed, resource.needed, then(resource).and_then(|then| then.needed)) {
                (Some(needed), ..) if is_same_need => {
                    (resource.needed, resource.place, resource.survived) =
                        (Some(Figure::logged(needed)), Some(logged.place), logged.survived && kind.overflow.is_none())
                }
                (Some(needed), Some(now), Some(then))
                    if !(logged.survived && resource.is_hard()) && then.value > 0.0 =>
                {
                    resource.needed = Some(Figure { origin: Origin::Estimated, ..now.times(needed / then.value) });
                }
                _ => {}
            }
        }
        resources
    }
}

/// A compile that succeeded shows that no need was above its limit at that size, whatever the estimate says.
fn trust_pass(resource: &mut Resource, then: Option<&Resource>) {
    if let Some((now, (then, limit))) = resource
        .needed
        .zip(then.and_then(|then| Some((then.needed.filter(|needed| needed.high > then.available)?, then.available))))
    {
        let capped = |now: f64, then: f64| if then > limit { now / then * limit } else { now };
        resource.needed = Some(Figure::estimated(
            capped(now.value, then.value),
            capped(now.low, then.low),
            capped(now.high, then.high),
        ));
    }
}

fn check_question(question: &Question, target: &Target, chips: u32) -> Result<()> {
    let device = target.device;
    if !(1..=device.chips.most).contains(&chips) {
        bail!(
            "{} cannot have {chips} chips: it takes {}.",
            device.name,
            if device.chips.most == 1 { "one only".into() } else { format!("1 to {}", device.chips.most) }
        );
    }
    for (name, value) in &question.options {
        let Some(knob) = target.vendor.knobs().iter().find(|knob| knob.name == name) else {
            let known: Vec<_> = target.vendor.knobs().iter().map(|knob| knob.name).collect();
            bail!(
                "{} has no option '{name}'. It has: {}.",
                device.name,
                if known.is_empty() { "none".into() } else { known.join(", ") }
            );
        };
        if !knob.choices.iter().any(|choice| choice.0 == value) {
            bail!(
                "'{value}' is no value for {name}. Choose one of {}.",
                knob.choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ")
            );
        }
    }
    Ok(())
}
