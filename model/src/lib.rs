//! Reads ONNX models and NPU compile logs, and says where a model crosses which limit of a device.
//!
//! The stable interface is small: a [`Check`] takes files and a question, and gives an [`Answer`].
//!
//! ```
//! use chipfit_model::Check;
//!
//! let log = "Total A-Cores: 444 / 384\nResourceError: Resource Mapping failed";
//! let answer = Check::new().bytes("mx_nc.txt", log.as_bytes())?.run()?;
//!
//! assert_eq!(answer.exit_code(), 1);
//! assert!(answer.summary().contains("444 A-cores"));
//! assert!(answer.json().contains(r#""min_chips": 5"#));
//! # Ok::<(), chipfit_model::Error>(())
//! ```

mod analysis;
mod builder;
mod catalog;
mod chart;
mod check;
mod device;
mod error;
mod figure;
mod graph;
mod input;
mod layers;
mod links;
mod log;
mod notice;
mod onnx;
mod picture;
mod project;
mod report;
mod run;
mod samples;
mod shape;
mod study;
mod units;
mod vendor;

pub use check::{Answer, Check};
pub use error::Error;

/// What the chipfit app and its tests use. This is no part of the interface: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::analysis::*;
    pub use crate::builder::{Builder, Wired, square_window};
    pub use crate::catalog::{Catalog, is_noise};
    pub use crate::device::Device;
    pub use crate::error::{Error, Result, error};
    pub use crate::figure::{Figure, Origin};
    pub use crate::graph::{Attribute, Graph};
    pub use crate::input::{FileInfo, Item, Loaded, ModelFile, open_model};
    pub use crate::layers::{Cut, Growth, Kind, Measured, Network, Precision};
    pub use crate::links::{LinkBasis, words};
    pub use crate::log::Text;
    pub use crate::onnx::{encode, tract_shapes};
    pub use crate::picture::*;
    pub use crate::project::{Description, Project, Question, Remembered, RunKey, Settings, write_atomically};
    pub use crate::report::{Chart, Format, MAP_STEPS, Raster, Report, Table, json, text};
    pub use crate::run::{Basis, Finding, Known, Outcome, Place, Run};
    pub use crate::samples::{SAMPLES, Sample, Yolo};
    pub use crate::shape::Model;
    pub use crate::study::{StudiedRun, Study};
    pub use crate::units::*;
    pub use crate::vendor::{Case, Reading, Vendor, subcluster_seconds};

    pub mod chart {
        pub use crate::chart::*;
    }
}
