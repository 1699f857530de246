//! The options of a Hailo compile and of its deployment.

use crate::log::run::Options;
use crate::npu::vendor::{Choice, OptionKind};

pub const LEVEL: &str = "level";
pub const FILL: &str = "max_utilization";
pub const INPUT_FORMAT: &str = "input_format";
const BATCH: &str = "batch";
const LINK: &str = "link";

pub static OPTION_KINDS: [OptionKind; 5] = [
    OptionKind {
        name: LEVEL,
        label: "Optimisation level",
        choices: &[Choice::new("1", "1 (default)"), Choice::new("0", "0 (quickest)"), Choice::new("max", "max")],
        is_compiled_in: true,
    },
    OptionKind {
        name: FILL,
        label: "Fill of a context",
        choices: &[Choice::new("auto", "Default"), Choice::new("0.8", "80%"), Choice::new("0.95", "95%")],
        is_compiled_in: true,
    },
    OptionKind {
        name: INPUT_FORMAT,
        label: "Input format",
        choices: &[Choice::new("rgb", "RGB"), Choice::new("nv12", "NV12"), Choice::new("i420", "I420")],
        is_compiled_in: true,
    },
    OptionKind {
        name: BATCH,
        label: "Batch size",
        choices: &[
            Choice::new("1", "1"),
            Choice::new("2", "2"),
            Choice::new("4", "4"),
            Choice::new("8", "8"),
            Choice::new("16", "16"),
        ],
        is_compiled_in: false,
    },
    OptionKind {
        name: LINK,
        label: "Host link",
        choices: &[
            Choice::new("none", "Not counted"),
            Choice::new("pcie2x1", "PCIe 2 x1 (Raspberry Pi 5)"),
            Choice::new("pcie3x1", "PCIe 3 x1 (Pi 5, Gen 3 set)"),
            Choice::new("pcie3x2", "PCIe 3 x2"),
            Choice::new("pcie3x4", "PCIe 3 x4"),
        ],
        is_compiled_in: false,
    },
];

/// How hard the compiler searches for a partition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OptimisationLevel {
    Quickest,
    #[default]
    Normal,
    Max,
}

pub struct HailoOptions {
    /// `None` if it was not given.
    pub level: Option<OptimisationLevel>,
    /// The share of the chip that a context may fill, if not the compiler's default.
    pub fill: Option<f64>,
    /// Neither a level nor a fill was given, so the build may be tuned as the vendor's own are.
    pub is_open: bool,
    /// Frames arrive as 4:2:0, which takes half the bytes of RGB.
    pub is_subsampled: bool,
    pub batch: f64,
    /// Each way. `None` if the link is not counted.
    pub link_bytes_per_second: Option<f64>,
}

impl HailoOptions {
    pub fn parse(options: &Options) -> Self {
        let get = |name| options.get(name).map(String::as_str);
        let number = |name| get(name).and_then(|text| text.parse::<f64>().ok());
        let level = get(LEVEL).map(|level| match level {
            "0" => OptimisationLevel::Quickest,
            "max" => OptimisationLevel::Max,
            _ => OptimisationLevel::Normal,
        });

        // After line coding and before packet overhead, from the PCI Express specifications.
        let link_bytes_per_second = match get(LINK) {
            Some("pcie2x1") => Some(500e6),
            Some("pcie3x1") => Some(985e6),
            Some("pcie3x2") => Some(1969e6),
            Some("pcie3x4") => Some(3938e6),
            _ => None,
        };

        Self {
            level,
            fill: number(FILL).filter(|fill| (0.1..=1.2).contains(fill)),
            is_open: level.is_none() && get(FILL).is_none(),
            is_subsampled: matches!(get(INPUT_FORMAT), Some("nv12" | "nv21" | "i420")),
            batch: number(BATCH).unwrap_or(1.0),
            link_bytes_per_second,
        }
    }

    /// The bytes of a frame as the host sends it, for each byte of RGB.
    pub fn input_share(&self) -> f64 {
        if self.is_subsampled { 0.5 } else { 1.0 }
    }
}
