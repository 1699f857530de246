//! One analysis beside others: the baseline, and the same question on every device.

use super::metric::Metric;
use super::{Analysis, analyse};
use crate::base::error::Result;
use crate::base::figure::Figure;
use crate::base::ids::LayerId;
use crate::project::Project;
use crate::project::settings::Question;
use crate::project::workspace::Workspace;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

/// What the user pinned to compare with, and how its layers match those in view.
#[derive(Clone)]
pub struct Baseline {
    /// The answer to the pinned question.
    pub analysis: Arc<Analysis>,
    /// For each layer in view, the baseline's layer of the same name.
    counterparts: Vec<Option<LayerId>>,
}

impl Baseline {
    /// Matches the layers of `pinned` to those of `in_view`.
    pub fn new(pinned: Arc<Analysis>, in_view: &Analysis) -> Baseline {
        let mut counterparts = Vec::new();
        if let Some((own, theirs)) = in_view.network().zip(pinned.network()) {
            let by_name: HashMap<&str, LayerId> = theirs.ids().map(|id| (theirs.layer(id).name.as_str(), id)).collect();
            counterparts.extend(own.layers.iter().map(|layer| by_name.get(layer.name.as_str()).copied()));
        }
        Baseline { analysis: pinned, counterparts }
    }

    /// The baseline's figure for a layer in view.
    pub fn metric(&self, id: LayerId, metric: Metric) -> Option<Figure> {
        self.analysis.metric((*self.counterparts.get(id.0)?)?, metric)
    }
}

/// Answers the pinned question, of the second model if there is one.
pub fn analyse_pinned(workspace: &Workspace, question: &Question) -> Result<Analysis> {
    let project = &workspace.project;
    let Some(file) = &project.baseline_file else { return analyse(workspace, question) };
    let second = Project { catalog: project.catalog.clone(), model_file: Some(file.clone()), ..Project::default() };
    analyse(&Workspace::new(second)?, question)
}

/// The same model and size on every device, and on every chip count that is sold.
pub fn on_every_device(workspace: &Workspace, analysis: &Analysis) -> Vec<Analysis> {
    if analysis.sized.is_none() {
        return vec![];
    }

    let here = analysis.question_at_size();
    let mut questions = Vec::new();
    for device in workspace.project.catalog.devices() {
        let there = if analysis.device_id() == Some(&device.id) {
            here.clone()
        } else {
            here.moved_to(device, &workspace.project.catalog)
        };
        questions.extend(device.chips.sold.iter().map(|&chips| Question { chips: Some(chips), ..there.clone() }));
    }

    questions.par_iter().filter_map(|question| analyse(workspace, question).ok()).collect()
}
