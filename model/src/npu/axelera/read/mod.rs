//! Everything that the Voyager SDK writes: console output, and the files of a build.

mod build;
pub mod console;
mod forms;

use crate::base::ids::SourceId;
use crate::base::known::Basis;
use crate::log::text::Text;
use crate::npu::device::Device;
use crate::npu::vendor::{Certainty, Reading};

/// Reads the text as whichever of these it is. Every run is for the one device.
pub fn read(text: &Text, source: SourceId, device: &Device) -> Option<Reading> {
    let mut runs = match build::read(text, source) {
        Some(run) => vec![run],
        None => console::read(text, source),
    };

    for run in &mut runs {
        run.device = Some(Basis::Inferred.of(device.id.clone()));
    }
    Reading::of(Certainty::Sure, runs)
}
