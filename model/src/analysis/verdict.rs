//! The verdict in plain words, and what it blames.

use super::judge::{Ground, Status, tightest};
use super::setup::Setup;
use crate::catalog::Cause;
use crate::figure::Origin;
use crate::links::LinkBasis;
use crate::picture::{Level, Picture, Resource};
use crate::run::{Outcome, Place, Run};
use crate::study::StudiedRun;
use crate::units::{LayerId, ResourceId, RunId, Size, Unit, counted};

#[derive(Clone, Debug)]
pub struct Verdict {
    pub status: Status,
    /// What happened or would happen.
    pub headline: String,
    /// What follows from it.
    pub detail: String,
    pub resource: Option<ResourceId>,
    /// Of the attribution to that resource, or else to those nodes.
    pub origin: Option<Origin>,
    pub layers: Vec<LayerId>,
    pub nodes: Vec<String>,
    pub place: Option<Place>,
}

impl Verdict {
    pub fn summary(&self) -> String {
        format!("{} {}", self.headline, self.detail).trim().to_owned()
    }
}

pub struct Facts<'a> {
    pub setup: &'a Setup<'a>,
    pub resources: &'a [Resource],
    pub picture: &'a Picture,
    pub unsupported: &'a [(LayerId, &'static str)],
    pub largest_size: Option<Size>,
    pub min_chips: Option<u32>,
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The error on one line, short enough for a headline.
fn quoted(error: &str) -> String {
    let line = error.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = line.trim_end_matches(['.', ':']);
    let short: String = line.chars().take(170).collect();
    format!("“{short}{}”", if short.len() < line.len() { "…" } else { "" })
}

impl Facts<'_> {
    pub fn verdict(&self) -> Verdict {
        let mut verdict = Verdict {
            status: Status::Unknown,
            headline: String::new(),
            detail: String::new(),
            resource: None,
            origin: None,
            layers: vec![],
            nodes: vec![],
            place: None,
        };
        match self.setup.decider {
            Some(id) => self.of_run(self.setup.study.run(id), &mut verdict),
            None => self.of_estimate(&mut verdict),
        }
        verdict
    }

    fn at(&self) -> String {
        let device = self
            .setup
            .target
            .filter(|target| target.is_known)
            .map(|target| format!(" on {}", target.device.label(self.setup.chips)));
        format!("{}{}", self.setup.size.map_or(String::new(), |size| format!(" at {size}")), device.unwrap_or_default())
    }

    fn speed(&self) -> Option<String> {
        let schedule = &self.picture.schedule;
        let contexts = (schedule.takes_turns && !schedule.stages.is_empty())
            .then(|| format!(" in {}", counted(schedule.stages.len(), "context")));
        match (self.picture.fps, contexts) {
            (Some(fps), contexts) => Some(format!("{}{}", fps.show(Unit::Fps), contexts.unwrap_or_default())),
            (None, contexts) => contexts.map(|contexts| format!("It runs{contexts}")),
        }
    }

    fn blame(&self, verdict: &mut Verdict, layer: LayerId) {
        let Some(network) = self.setup.measured.as_ref().map(|measured| &measured.network) else { return };
        verdict.layers =
            network.layer(layer).attention.map_or(vec![layer], |block| network.attention[block].layers.clone());
        verdict.nodes = verdict.layers.iter().flat_map(|&id| network.node_names(id)).map(str::to_owned).collect();
    }

    /// "Attention in /model.10 needs 5.30 MB of L1 memory; the limit is 4.01 MB."
    fn need(&self, resource: &Resource, layer: Option<LayerId>) -> String {
        let (kind, network) = (resource.kind, self.setup.measured.as_ref().map(|measured| &measured.network));
        let (needed, limit) = (
            resource.needed.map_or("more".into(), |needed| needed.show(kind.unit)),
            kind.unit.show(resource.available),
        );
        let label = if kind.label.chars().nth(1).is_some_and(char::is_lowercase) {
            kind.label.to_lowercase()
        } else {
            kind.label.into()
        };
        let owner = layer.zip(network).map(|(id, network)| network.describe(id));
        match (kind.is_per_chip, kind.unit) {
            (true, Unit::Count) => format!("The model needs {needed} {label}, and there are {limit}."),
            (true, _) => format!("The model needs {needed} of {label}, and there is {limit}."),
            (false, Unit::Count) => {
                format!("{} needs {needed} {label}; the limit is {limit}.", owner.as_deref().unwrap_or("The model"))
            }
            (false, _) => {
                format!("{} needs {needed} of {label}; the limit is {limit}.", owner.as_deref().unwrap_or("One layer"))
            }
        }
    }

    fn way_out(&self, resource: &Resource) -> String {
        let chips = self
            .min_chips
            .filter(|&chips| chips > self.setup.chips && resource.kind.is_per_chip)
            .zip(self.setup.target)
            .map(|(chips, target)| match target.device.chips.sold.iter().find(|&&sold| sold >= chips) {
                Some(&sold) if sold > chips => {
                    format!("It takes at least {chips} chips; the next size sold is {sold}.")
                }
                _ => format!("It takes at least {chips} chips."),
            });
        let size = match self.largest_size {
            _ if !resource.kind.follows_size => Some("A smaller input will not help.".to_owned()),
            Some(size) => Some(match self.setup.largest_good(&self.setup.ladder()).filter(|&safe| safe < size) {
                Some(safe) => format!("Up to {safe} is within limits, and from there to {size} at risk."),
                None if size.width == size.height => {
                    format!("{size} is the largest square before a limit is exceeded.")
                }
                None => format!("{size} is the largest size of this shape before a limit is exceeded."),
            }),
            None => self
                .setup
                .measured
                .is_none()
                .then(|| "Add the ONNX model to find the layer and a size that fits.".into()),
        };
        let also = self
            .resources
            .iter()
            .find(|other| other.kind.id != resource.kind.id && other.is_hard() && other.level() == Level::Over);
        let also = also.map(|other| {
            format!("Also over{}: {}.", if other.is_logged() { "" } else { ", by estimate" }, other.kind.label)
        });
        sentences([size, chips, also])
    }

    fn other_options(&self) -> Option<String> {
        let runs = || self.setup.here.iter().map(|&id| &self.setup.study.run(id).run);
        let list = |outcome| {
            Some(runs().filter(|run| run.outcome == outcome).map(Run::options_text).collect::<Vec<_>>().join("; "))
                .filter(|list| !list.is_empty())
        };
        Some(format!("It compiled with {} and failed with {}.", list(Outcome::Compiled)?, list(Outcome::Failed)?))
    }

    fn of_run(&self, studied: &StudiedRun, verdict: &mut Verdict) {
        let run = &studied.run;
        verdict.status = Status::of(run.outcome);
        let best = self.speed().filter(|_| run.fps.is_some());
        match run.outcome {
            Outcome::Compiled => {
                verdict.headline = format!("It compiled{}.", self.at());
                let schedule = &self.picture.schedule;
                let slowest =
                    schedule.slowest().map(|index| &schedule.stages[index]).filter(|stage| stage.place.is_some());
                let slowest = slowest.and_then(|stage| {
                    Some(format!(
                        "The slowest layer is {}, at {}.",
                        stage.bottleneck.as_ref()?,
                        stage.fps?.show(Unit::Fps)
                    ))
                });
                let timed = run.measured.last().map(|(label, fps)| format!("{label} measured {fps}."));
                verdict.detail =
                    sentences([self.speed().map(|speed| speed + "."), slowest, timed, self.other_options()]);
            }
            Outcome::Unfinished => {
                verdict.headline =
                    "The log has no ending: the compile was cut off or interrupted, or is still going.".into();
                verdict.detail = best.map_or("It shows no valid partition yet.".into(), |best| {
                    format!("The best partition so far gives {best}.")
                });
                verdict.detail.retain(|_| self.picture.schedule.takes_turns);
                verdict.place = run.spans.first().map(|&(first, line)| Place { line, ..first });
            }
            Outcome::Failed => self.of_failure(studied, best, verdict),
        }
    }

    fn of_failure(&self, studied: &StudiedRun, best: Option<String>, verdict: &mut Verdict) {
        let (run, links) = (&studied.run, &studied.links);
        let message = run.fatal_message();
        verdict.place = run.error.as_ref().map(|error| error.place);
        let logged_over = self
            .resources
            .iter()
            .find(|resource| resource.is_logged() && resource.is_hard() && resource.level() == Level::Over);
        let named = message.and_then(|message| message.resource.as_ref());
        let guessed = tightest(self.resources).map(|index| &self.resources[index]).filter(|resource| {
            studied.links.mismatch.is_none()
                && !resource.is_logged()
                && (run.cause() == Cause::Resources || (run.error.is_none() && resource.level() >= Level::Near))
        });
        let logged = logged_over.or(self.resources.iter().find(|resource| Some(&resource.kind.id) == named));
        verdict.resource = logged.or(guessed).map(|resource| resource.kind.id.clone()).or(named.cloned());
        verdict.origin = verdict
            .resource
            .as_ref()
            .map(|_| if logged.is_some() || named.is_some() { Origin::Logged } else { Origin::Estimated });

        let mentions: Vec<_> = run
            .error
            .iter()
            .flat_map(|error| crate::links::words(&error.text))
            .filter_map(|(_, word)| links.get(word))
            .collect();
        if let Some(&suspect) = links.suspects.first() {
            self.blame(verdict, suspect);
        } else if !mentions.is_empty() {
            for link in &mentions {
                if !verdict.layers.contains(&link.layer) {
                    verdict.layers.push(link.layer);
                    verdict.nodes.extend(link.nodes.iter().cloned());
                }
            }
            let is_stated = mentions.iter().all(|link| link.basis == LinkBasis::Stated);
            verdict.origin = verdict.origin.or(Some(if is_stated { Origin::Logged } else { Origin::Estimated }));
        } else if let (None, Some(layer)) = (logged, guessed.and_then(|resource| resource.layer)) {
            self.blame(verdict, layer);
        }

        let culprit = verdict.layers.first().copied();
        let is_logged_need = |resource: &&Resource| resource.is_logged() && resource.is_hard();
        if let Some(resource) = logged.filter(is_logged_need) {
            (verdict.headline, verdict.detail) = (self.need(resource, culprit), self.way_out(resource));
        } else if let Some(resource) = guessed {
            verdict.headline = format!(
                "The log does not say what ran out; by estimate it is {}: {}.",
                resource.kind.label.to_lowercase(),
                resource.text()
            );
            verdict.detail = self.way_out(resource);
        } else if let Some(error) = &run.error {
            verdict.headline = format!(
                "{}: {}.",
                message.map_or("The compiler stopped", |message| &message.title),
                quoted(message.map_or(&error.text, |message| message.clause_in(&error.text)))
            );
            let layer = match (verdict.nodes.first(), run.cause()) {
                (Some(node), _) => Some(format!("The layer is {node}.")),
                (None, Cause::Setup | Cause::Graph | Cause::Resources) => None,
                (None, _) => self.setup.measured.as_ref().map(|_| "The log does not say which layer.".into()),
            };
            let meaning =
                message.map_or("chipfit does not know this message.".into(), |message| message.meaning.clone());
            let size =
                matches!(run.cause(), Cause::Graph | Cause::Setup).then(|| "Resolution is not the problem.".into());
            verdict.detail = sentences([
                Some(meaning),
                layer,
                size,
                best.map(|best| format!("The best valid partition gave {best}.")),
            ]);
        } else {
            verdict.headline = format!("It failed{}, as you entered.", self.at());
        }
    }

    fn of_estimate(&self, verdict: &mut Verdict) {
        let setup = self.setup;
        let (status, ground) =
            setup.judge(setup.size, setup.measured.as_ref(), self.resources, !self.unsupported.is_empty());
        verdict.status = status;
        let label = |id: RunId| setup.study.run_label(&setup.study.run(id).run);
        let error = |id: RunId| setup.study.run(id).run.error.as_ref();
        let speed = self.speed().map(|speed| speed + ".");
        match ground {
            Ground::Resource(index) if status == Status::WithinLimits => {
                let resource = &self.resources[index];
                verdict.headline = format!("No known limit is reached{}.", self.at());
                let nearest = format!("Nearest: {}, {}.", resource.kind.label, resource.text());
                verdict.detail = sentences([
                    Some(nearest),
                    speed,
                    Some("This is an estimate, not a promise that it compiles.".into()),
                ]);
            }
            Ground::Resource(index) => {
                let (resource, needed) = (&self.resources[index], self.resources[index].needed);
                (verdict.resource, verdict.origin, verdict.place) =
                    (Some(resource.kind.id.clone()), needed.map(|needed| needed.origin), resource.place);
                resource.layer.into_iter().for_each(|layer| self.blame(verdict, layer));
                verdict.headline = self.need(resource, resource.layer);
                let range = needed.filter(|_| status == Status::AtRisk).map(|needed| {
                    format!(
                        "The limit lies inside the estimate's range, {} to {}.",
                        resource.kind.unit.show(needed.low),
                        resource.kind.unit.show(needed.high)
                    )
                });
                verdict.detail = range.unwrap_or_else(|| self.way_out(resource));
            }
            Ground::LargerPass(id) => {
                verdict.headline = format!("No limit is expected{}: a run at least this large compiled.", self.at());
                verdict.detail = sentences([Some(format!("That run was {}.", label(id))), speed]);
            }
            Ground::SmallerFailure(id) | Ground::BelowFailure(id) | Ground::GraphFailure(id) => {
                verdict.headline = match ground {
                    Ground::SmallerFailure(_) => format!("A run no larger than this failed: {}.", label(id)),
                    Ground::BelowFailure(_) => format!(
                        "No known limit is reached, but {} failed for a reason that no limit explains.",
                        label(id)
                    ),
                    _ => "The compiler rejected the graph itself, and another size does not change that.".into(),
                };
                verdict.detail = sentences([error(id).map(|error| format!("It said {}.", quoted(&error.text))), speed]);
                verdict.place = error(id).map(|error| error.place);
                if let Some(resource) = tightest(self.resources)
                    .map(|index| &self.resources[index])
                    .filter(|resource| status == Status::Over && resource.level() == Level::Near)
                {
                    (verdict.resource, verdict.origin) = (Some(resource.kind.id.clone()), Some(Origin::Estimated));
                }
            }
            Ground::Unsupported => {
                let (layer, reason) = self.unsupported[0];
                self.blame(verdict, layer);
                verdict.origin = Some(Origin::Estimated);
                verdict.headline = format!("{reason}.");
                verdict.detail = format!(
                    "That concerns {}, first {}. Resolution is not the problem.",
                    counted(self.unsupported.len(), "layer"),
                    verdict.nodes.first().map_or("the input", String::as_str)
                );
            }
            Ground::TooLittleKnown => {
                let (headline, detail) = match (&setup.measured, setup.target.filter(|target| target.is_known)) {
                    (None, _) if setup.study.runs.iter().any(StudiedRun::has_result) => {
                        ("No loaded run is of this size, device and chip count.", "Add the ONNX model for a what-if.")
                    }
                    (None, _) => (
                        "These files describe a build, but not how it ended.",
                        "Add the compile log, or the ONNX model.",
                    ),
                    (Some(_), None) => (
                        "No device is chosen.",
                        "Choose one (--device on the command line), or add a log that names it.",
                    ),
                    (Some(_), Some(_)) => (
                        "No known limit is reached by the layers whose shapes are known.",
                        "Some shapes are unknown; the notices name the node. End nodes before it give a full answer.",
                    ),
                };
                (verdict.headline, verdict.detail) = (headline.into(), detail.into());
            }
        }
    }
}
