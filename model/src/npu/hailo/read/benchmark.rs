//! What `hailortcli run` and `hailortcli benchmark` measure.

use crate::base::ids::SourceId;
use crate::base::units::Fps;
use crate::log::form::{OutputForm, SourceKind};
use crate::log::run::{Measurement, Place, Run, Timed};
use crate::log::scan::pattern;
use crate::log::text::Text;
use crate::npu::hailo::profile::ID;
use regex::Regex;
use std::sync::LazyLock;

const BENCHMARK: OutputForm = OutputForm::new(u8::MAX - 2, SourceKind::Benchmark, "hailortcli");

/// `benchmark` prints the first of these, and `run` the second after its frame count.
static SPEED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\(streaming\) *=|Frames count: *\d+\s+FPS:) *([0-9]+(?:[.,][0-9]+)?)"));

/// The last speed in the text, as a run of its own.
pub fn read(text: &Text, source: SourceId) -> Option<Run> {
    let found = SPEED.captures_iter(text.body()).last()?.get(1)?;
    let fps = found.as_str().replace(',', ".").parse().ok().filter(|&fps: &f64| fps > 0.0)?;

    let mut run = Run::new(ID, BENCHMARK);
    run.cover(Place { source, line: text.line_at(found.start()) }, None);
    run.measurements.push(Measurement { label: "hailortcli".into(), timed: Timed::Device, fps: Fps(fps) });
    run.succeed();
    Some(run)
}
