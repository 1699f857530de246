//! Fills in what a pasted log omits from the words that its poster wrote around it.

use super::device::Device;
use crate::base::ids::LineId;
use crate::base::known::{Basis, Known};
use crate::base::size::Size;
use crate::log::failure::FailureReader;
use crate::log::run::Run;
use crate::log::scan::{is_exception, is_frame, pattern};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// A poster's words lie within this many lines of either end.
const MARGIN_LINES: usize = 12;
const FEWEST_WORDS: usize = 4;

static SIZE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[ (=])([0-9]{3,5}) ?[x×] ?([0-9]{3,5})(?:$|[ ,.;:)!?])"));
static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:DFC|SDK|[Cc]ompiler) +v?([0-9]+(?:\.[0-9]+){1,2})"));

/// The sentences near either end of the text that no tool wrote.
pub fn prose(reader: &FailureReader) -> String {
    let count = reader.text.line_count();
    let mut sentences = Vec::new();

    for index in (0..count.min(MARGIN_LINES)).chain(count.saturating_sub(MARGIN_LINES).max(MARGIN_LINES)..count) {
        let line = reader.text.line(LineId(index));
        let words = line.split(' ').filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).count();

        let is_logged = (reader.message_in)(line) != line
            || is_frame(line)
            || is_exception(line)
            || !reader.sightings_in(&(index..index + 1)).is_empty();
        if words >= FEWEST_WORDS && line.starts_with(char::is_alphabetic) && !is_logged {
            sentences.push(line);
        }
    }

    sentences.join(" ")
}

/// Where they name one device or version, that is the run's. Of several sizes, the largest is assumed.
pub fn fill_in(run: &mut Run, prose: &str, devices: &[&Device]) {
    if prose.is_empty() {
        return;
    }

    let size = |found: regex::Captures| Size::checked(found[1].parse().ok()?, found[2].parse().ok()?);
    let mut sizes: Vec<Size> =
        SIZE.captures_iter(prose).filter_map(size).collect::<BTreeSet<_>>().into_iter().collect();
    sizes.sort_by(|a, b| b.pixels().total_cmp(&a.pixels()));
    if let Some(&largest) = sizes.first()
        && run.size.is_none()
        && run.clues.input_bytes.is_none()
    {
        let basis = if sizes.len() == 1 { Basis::Inferred } else { Basis::Assumed };
        run.size = Some(basis.of(largest));
        run.mentions.sizes = sizes;
    }

    let plain = |name: &str| name.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().replace('-', "");
    let words: Vec<String> = prose.split(' ').map(plain).collect();
    let named: Vec<_> = devices.iter().filter(|device| words.contains(&plain(&device.id.0))).collect();
    let is_open = run.device.as_ref().and_then(Known::firm).is_none() && run.unprofiled_device.is_none();
    if let [device] = named[..]
        && is_open
    {
        run.device = Some(Basis::Inferred.of(device.id.clone()));
        run.mentions.device = Some(device.name.clone());
    }

    let versions: BTreeSet<String> = VERSION.captures_iter(prose).map(|found| found[1].to_owned()).collect();
    if versions.len() == 1 && run.version.is_none() {
        run.version = versions.into_iter().next();
        run.mentions.version.clone_from(&run.version);
    }
}
