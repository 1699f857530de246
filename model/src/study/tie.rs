//! Ties one run to the model: the size that it was compiled at, its names, and whether the two belong together.

use super::{StudiedRun, Study};
use crate::layers::{Cut, Measured, Precision};
use crate::links::{Link, LinkBasis, Links, words};
use crate::notice::Notice;
use crate::project::RunKey;
use crate::run::{Basis, Known, Run, is_subsampled};
use crate::units::{Size, grouped};

/// Logs print the input's bytes to six digits.
const PRINTED_DIGITS: f64 = 2e-5;
/// Compilers count parameters a little differently, by folding and padding.
const SAME_WEIGHTS: std::ops::Range<f64> = 0.8..1.25;

pub fn tie(study: &Study, mut run: Run, key: RunKey) -> StudiedRun {
    let mut notices = Vec::new();
    if let Some(device) =
        study.device_of(&run).filter(|_| run.device.as_ref().is_some_and(|known| known.basis == Basis::Assumed))
    {
        notices.push(Notice::new(
            "assumed_device",
            format!("The log does not name its device. It reads as a {}, but another may look the same.", device.name),
        ));
    }
    let has_choice = !run.spans.is_empty() && study.device_of(&run).is_some_and(|device| device.chips.most > 1);
    if let Some(chips) = run.chips.as_ref().filter(|known| has_choice && known.basis == Basis::Assumed) {
        let text = format!("The log does not state the number of chips, so {} are assumed (--chips).", chips.value);
        notices.push(Notice::new("assumed_chips", text));
    }
    let (links, measured) = match link(study, &mut run, &mut notices) {
        Ok((links, measured)) => (links, measured),
        Err(mismatch) => (Links { mismatch: Some(mismatch), ..Links::default() }, None),
    };
    notices.extend(
        links
            .mismatch
            .iter()
            .map(|why| Notice::new("model_mismatch", format!("The log and the model do not belong together: {why}."))),
    );
    notices.extend(links.size_doubt.iter().map(|why| Notice::new("size_mismatch", why)));
    StudiedRun { run, key, links, measured, notices }
}

/// An error is the reason why the log cannot be of this model.
fn link(study: &Study, run: &mut Run, notices: &mut Vec<Notice>) -> Result<(Links, Option<Measured>), String> {
    let (Ok(Some(automatic)), Some(device)) = (study.network(&Cut::default()), study.device_of(run)) else {
        return Ok((Links::default(), None));
    };
    let own = Measured::new(&automatic, None, &Precision::default()).map_err(|cause| cause.to_string())?;
    let has_log = !run.spans.is_empty();
    if let Some(exported) = own.size {
        let inferred = size_from_bytes(run, &own, exported).and_then(|size| Known::by(Basis::Inferred, size));
        Known::improve(&mut run.size, inferred.or(Known::by(Basis::Assumed, exported)));
        notices.extend(run.size.as_ref().filter(|_| has_log).and_then(|known| match known.basis {
            Basis::Assumed if run.input_bytes.is_some() => Some(Notice::new("size_mismatch", format!("The log's input bytes fit no size at the model's aspect ratio, so {exported} is assumed. Give the real one (--log-size)."))),
            Basis::Assumed => Some(Notice::new("assumed_size", format!("The log does not state its input size, so the model's {exported} is assumed."))),
            _ if known.value != exported => Some(Notice::new("size_differs", format!("The log is of {} and the model was exported at {exported}; shapes were worked out for the log's size.", known.value))),
            _ => None,
        }));
    }
    let lacks_cut = |_| {
        format!(
            "the model lacks the nodes at which the log cuts it ({})",
            run.cut.end.first().or(run.cut.start.first()).map_or("", String::as_str)
        )
    };
    let network = study.network(&run.cut).map_err(lacks_cut)?.unwrap_or(automatic);
    let plain = Measured::new(&network, run.size(), &Precision::default())
        .map_err(|cause| cause.to_string().trim_end_matches('.').to_owned())?;
    if let Some(logged) = run
        .weight_count
        .map(|count| count as f64)
        .filter(|logged| !plain.is_partial() && !SAME_WEIGHTS.contains(&(plain.weight_bytes() / logged)))
    {
        return Err(format!(
            "the log counts {} parameters, and the model has {}",
            grouped(logged),
            grouped(plain.weight_bytes())
        ));
    }
    let mut links =
        study.project.catalog.vendor(&run.vendor).map(|vendor| vendor.link(run, &plain, device)).unwrap_or_default();
    if links.mismatch.is_some() {
        return Ok((links, None));
    }
    for (_, name) in run.error.iter().flat_map(|error| words(&error.text)).take(1000) {
        let layer =
            network.model.graph.nodes.iter().any(|node| node.name == name).then(|| network.find(name)).flatten();
        links.by_name.extend(layer.map(|layer| {
            (
                name.to_owned(),
                Link { layer, nodes: vec![name.to_owned()], basis: LinkBasis::Stated, is_inserted: false },
            )
        }));
    }
    notices.extend(class_difference(run, &plain).map(|text| Notice::new("model_mismatch", text)));
    let wide_layers = run
        .wide_layers
        .iter()
        .filter_map(|name| links.get(name))
        .map(|link| network.layer(link.layer).name.clone())
        .collect();
    let measured = Measured::new(&network, run.size(), &Precision { wide_layers, ..Precision::default() }).ok();
    Ok((links, measured))
}

/// The legal size, at the model's aspect ratio, whose frame has the logged number of bytes.
fn size_from_bytes(run: &Run, own: &Measured, exported: Size) -> Option<Size> {
    let per_pixel = own.sources().map(|map| map.values()).sum::<f64>() / exported.pixels();
    // RGB at 8 bits is the default; 4:2:0 takes half of that, and 16 bits twice.
    let shares: &[f64] = if is_subsampled(&run.options) { &[0.5] } else { &[1.0, 0.5, 2.0] };
    shares.iter().find_map(|share| {
        let pixels = run.input_bytes?.amount() / (per_pixel * share);
        let width = (pixels * exported.aspect()).sqrt();
        own.network
            .model
            .snap(width, pixels / width)
            .filter(|size| (size.pixels() / pixels - 1.0).abs() < PRINTED_DIGITS)
    })
}

/// Outputs that differ by a whole number of channels are those of the same model with other classes.
fn class_difference(run: &Run, measured: &Measured) -> Option<String> {
    let mut areas: Vec<u64> = measured.results().map(|map| (map.rows * map.width) as u64).collect();
    let by_channels = (run.output_channels.len() == areas.len()).then(|| {
        run.output_channels.iter().map(|&channels| channels as f64).sum::<f64>()
            - measured.results().map(|map| map.channels).sum::<f64>()
    });
    areas.sort_unstable();
    areas.dedup();
    let values: f64 = measured.results().map(|map| map.values()).sum();
    let by_bytes = run
        .output_bytes
        .map(|bytes| bytes.amount())
        .filter(|bytes| (bytes / values - 2.0).abs() > 0.001)
        .map(|bytes| (bytes - values) / areas.iter().map(|&area| area as f64).sum::<f64>());
    let difference = by_channels
        .map(|channels| channels / areas.len() as f64)
        .or(by_bytes)
        .filter(|classes| classes.abs() > 0.5 && (classes - classes.round()).abs() < 0.05)?;
    let word = if difference > 0.0 { "more" } else { "fewer" };
    Some(format!(
        "The log and the model differ in class count: the log's outputs have {:.0} {word} channels. Figures for the last layers differ with it.",
        difference.abs()
    ))
}
