//! The options of a Metis compile.

use super::profile::MetisProfile;
use crate::log::run::Options;
use crate::npu::vendor::{Choice, OptionKind};

const MEMORY_SHARE: &str = "resources_used";

pub static OPTION_KINDS: [OptionKind; 1] = [OptionKind {
    name: MEMORY_SHARE,
    label: "Memory share of a core",
    choices: &[
        Choice::new("0.25", "A quarter (four cores)"),
        Choice::new("0.5", "Half (two cores)"),
        Choice::new("1.0", "All (one core)"),
    ],
    is_compiled_in: true,
}];

pub struct MetisOptions {
    /// The share of L2 and DDR that one compiled model may use.
    memory_share: Option<f64>,
}

impl MetisOptions {
    pub fn parse(options: &Options) -> Self {
        Self { memory_share: options.get(MEMORY_SHARE).and_then(|share| share.parse().ok()) }
    }

    /// The cores that are used, each with its share of L2 and DDR.
    pub fn cores(&self, profile: &MetisProfile) -> f64 {
        self.memory_share.map_or(profile.cores, |share| (1.0 / share).floor().max(1.0).min(profile.cores))
    }
}
