//! Links one run to the model: the size that it was compiled at, its names, and whether the two belong together.

use super::settings::RunKey;
use crate::base::error::Result;
use crate::base::known::{Basis, Known};
use crate::base::size::Size;
use crate::base::units::{Bytes, Count};
use crate::layers::cut::Cut;
use crate::layers::sized::{FeatureMap, Precision, SizedLayers};
use crate::layers::{LayerGraph, LayerGraphs};
use crate::log::findings::blamed_names;
use crate::log::links::{Link, LinkBasis, Links, Mismatch, SizeDoubt, name_candidates};
use crate::log::run::{Mentions, ModelClues, Run};
use crate::npu::catalog::Catalog;
use crate::npu::device::{Device, VendorData};
use crate::npu::vendor::Vendor;
use std::collections::BTreeSet;
use std::ops::Range;

/// Logs print the input's bytes to six digits.
const PRINTED_DIGITS: f64 = 2e-5;
/// Compilers count parameters a little differently, by folding and padding.
const SAME_WEIGHTS: Range<f64> = 0.8..1.25;
const MOST_WORDS_LINKED: usize = 1000;

/// What a reader must know about a run.
#[derive(Clone, Debug, PartialEq)]
pub enum RunCaveat {
    /// The log reads as the device of this name, but another may look the same.
    AssumedDevice(String),
    /// The log is of a device of this name, of which there is no profile.
    UnprofiledDevice(String),
    /// The log does not state its chips, so this many are assumed.
    AssumedChips(u32),
    /// The log does not state its size, so the export's is assumed.
    AssumedSize(Size),
    /// The log's input bytes fit no size at the model's aspect ratio, so the export's is assumed.
    UnfittingInput(Size),
    /// The log is of another size than the export.
    OtherSize {
        /// The log's.
        logged: Size,
        /// The export's.
        exported: Size,
    },
    /// The log may be of another size than it is taken for.
    DoubtfulSize(SizeDoubt),
    /// The log's outputs have this many more channels than the model's, or fewer.
    OtherClassCount(i64),
    /// This was taken from the words around the log.
    Mentioned(Mentions),
    /// The log is of another model.
    OtherModel(Mismatch),
}

/// A run with all that ties it to the model.
pub struct LinkedRun {
    /// The run itself.
    pub run: Run,
    /// Its name in the settings.
    pub key: RunKey,
    /// Its options, in its vendor's own type.
    pub options: VendorData,
    /// Its names.
    pub links: Links,
    /// The model at the run's size and cut, unless it is another model.
    pub sized: Option<SizedLayers>,
    /// What was assumed, and what does not fit.
    pub caveats: Vec<RunCaveat>,
}

/// Links the run to the model, if there is one.
pub(super) fn link_to_model(run: Run, key: RunKey, catalog: &Catalog, graphs: Option<&LayerGraphs>) -> LinkedRun {
    let vendor = catalog.vendor(&run.vendor);
    let options = vendor.map_or(VendorData::new(()), |vendor| vendor.parse_options(&run.options));
    let mut linked = LinkedRun { run, key, options, links: Links::default(), sized: None, caveats: vec![] };
    let Some((vendor, device)) = vendor.zip(catalog.device_of(&linked.run)) else { return linked };

    linked.note_assumptions(device);
    if let Some(graphs) = graphs
        && let Err(mismatch) = linked.link(graphs, vendor, device)
    {
        linked.links.mismatch = Some(mismatch);
    }

    linked.caveats.extend(linked.links.mismatch.clone().map(RunCaveat::OtherModel));
    linked.caveats.extend(linked.links.size_doubt.map(RunCaveat::DoubtfulSize));
    linked
}

impl LinkedRun {
    fn note_assumptions(&mut self, device: &Device) {
        let mut mentions = self.run.mentions.clone();
        if self.run.size.as_ref().is_some_and(|size| size.basis == Basis::Given) {
            mentions.sizes.clear();
        }

        if mentions != Mentions::default() {
            self.caveats.push(RunCaveat::Mentioned(mentions));
        }

        if self.run.device.is_none() {
            self.caveats.extend(self.run.unprofiled_device.clone().map(RunCaveat::UnprofiledDevice));
        }

        if self.run.device.as_ref().is_some_and(|known| known.basis == Basis::Assumed) {
            self.caveats.push(RunCaveat::AssumedDevice(device.name.clone()));
        }

        if let Some(Known { value, basis: Basis::Assumed }) = self.run.chips
            && !self.run.is_entered()
            && device.chips.most > 1
        {
            self.caveats.push(RunCaveat::AssumedChips(value));
        }
    }

    fn link(&mut self, graphs: &LayerGraphs, vendor: &dyn Vendor, device: &Device) -> Result<(), Mismatch> {
        let Ok(automatic) = graphs.at_cut(&Cut::default()) else { return Ok(()) };
        let as_exported = SizedLayers::new(&automatic, None, &Precision::default()).map_err(Mismatch::Unusable)?;
        self.settle_size(&as_exported, vendor.input_bytes_per_value(&self.options));

        // A compiler that stops at a node of the decoding was given the decoding.
        let is_in_decoding = |name: &String| {
            automatic.model.graph.find_node(name).is_some_and(|node| automatic.layer_of(node).is_none())
        };

        if self.run.cut.end.is_empty() && blamed_names(&self.run.findings).nodes.iter().any(is_in_decoding) {
            self.run.cut.end = Cut::whole(&automatic.model).end;
        }

        if self.run.cut.end.is_empty() && self.names_decoding_layer(graphs, &as_exported, vendor, device) {
            self.run.cut.end = Cut::whole(&automatic.model).end;
        }

        let run = &self.run;
        let lacks_cut =
            |_| Mismatch::LacksCut(run.cut.end.first().or(run.cut.start.first()).cloned().unwrap_or_default());
        let network = graphs.at_cut(&run.cut).map_err(lacks_cut)?;

        let outputs = &run.clues.output_tensors;
        if let Some(first) = outputs.first()
            && outputs.iter().all(|name| network.model.graph.find_node(name).is_none())
        {
            return Err(Mismatch::LacksCut(first.clone()));
        }

        let plain = SizedLayers::new(&network, run.size(), &Precision::default()).map_err(Mismatch::Unusable)?;
        let own = Count(plain.weights().0);
        if let Some(logged) = run.clues.weight_count
            && !plain.is_partial()
            && !SAME_WEIGHTS.contains(&(own / logged))
        {
            return Err(Mismatch::WeightCount { logged, own });
        }

        self.links = vendor.link(run, &plain, device);
        if self.links.mismatch.is_some() {
            return Ok(());
        }

        if let Some(error) = &run.error {
            link_named_nodes(&mut self.links, &error.text, &network);
        }

        self.caveats.extend(class_difference(&run.clues, &plain).map(RunCaveat::OtherClassCount));

        let wide_layers = self.links.wide_layers.iter().map(|&id| network.layer(id).name.clone()).collect();
        self.sized = SizedLayers::new(&network, run.size(), &Precision { wide_layers, ..Precision::default() }).ok();
        Ok(())
    }

    /// Whether a failure that points to the decoding blames a layer whose name only the uncut model has.
    fn names_decoding_layer(
        &self,
        graphs: &LayerGraphs,
        cut: &SizedLayers,
        vendor: &dyn Vendor,
        device: &Device,
    ) -> bool {
        let run = &self.run;
        let names = blamed_names(&run.findings);
        let suggests_cut = run.known_cause().is_some_and(|message| message.suggests_cut);
        let Some(name) = names.layers.first() else { return false };
        if !suggests_cut {
            return false;
        }

        let has_it = |sized: &SizedLayers| vendor.link(run, sized, device).get(name).is_some();
        let whole = graphs.at_cut(&Cut::whole(&cut.network.model));
        !has_it(cut)
            && whole.and_then(|whole| SizedLayers::new(&whole, None, &cut.precision)).is_ok_and(|whole| has_it(&whole))
    }

    /// Gives a run without a size the one that its input bytes show, or else the export's.
    fn settle_size(&mut self, as_exported: &SizedLayers, bytes_per_value: &[f64]) {
        let Some(exported) = as_exported.size else { return };
        let input_bytes = self.run.clues.input_bytes;
        let inferred = bytes_per_value.iter().find_map(|&bytes| size_of_frame(input_bytes? / bytes, as_exported));
        let likeliest = inferred.map_or(Basis::Assumed.of(exported), |size| Basis::Inferred.of(size));
        Known::improve(&mut self.run.size, Some(likeliest));
        if self.run.is_entered() || self.run.mentions.sizes.len() > 1 {
            return;
        }

        match self.run.size.as_ref().and_then(Known::firm) {
            None if input_bytes.is_some() => self.caveats.push(RunCaveat::UnfittingInput(exported)),
            None => self.caveats.push(RunCaveat::AssumedSize(exported)),
            Some(&logged) if logged != exported => self.caveats.push(RunCaveat::OtherSize { logged, exported }),
            Some(_) => {}
        }
    }
}

/// Links the ONNX nodes that an error names outright.
fn link_named_nodes(links: &mut Links, error: &str, network: &LayerGraph) {
    for (_, name) in name_candidates(error).take(MOST_WORDS_LINKED) {
        if network.model.graph.nodes.iter().any(|node| node.name == name)
            && let Some(layer) = network.find(name)
        {
            let link = Link { layer, nodes: vec![name.to_owned()], basis: LinkBasis::Stated, is_inserted: false };
            links.by_name.insert(name.to_owned(), link);
        }
    }
}

/// The legal size, at the model's aspect ratio, whose frame has this many bytes at one byte a value.
fn size_of_frame(frame: Bytes, as_exported: &SizedLayers) -> Option<Size> {
    let exported = as_exported.size?;
    let values_per_pixel = as_exported.sources().map(FeatureMap::values).sum::<f64>() / exported.pixels();
    let pixels = frame.0 / values_per_pixel;
    let width = (pixels * exported.aspect()).sqrt();

    let size = as_exported.network.model.snap(width, pixels / width)?;
    ((size.pixels() / pixels - 1.0).abs() < PRINTED_DIGITS).then_some(size)
}

/// Outputs that differ by a whole number of channels are those of the same model with other classes.
fn class_difference(clues: &ModelClues, sized: &SizedLayers) -> Option<i64> {
    // Each scale has one output with the classes.
    let scales: BTreeSet<u64> = sized.results().map(|map| (map.rows * map.width) as u64).collect();
    let difference = if clues.output_channels.len() == sized.results().count() {
        let logged: Count = clues.output_channels.iter().copied().sum();
        (logged.0 - sized.results().map(|map| map.channels).sum::<f64>()) / scales.len() as f64
    } else {
        let logged = clues.output_bytes?.0;
        let values: f64 = sized.results().map(FeatureMap::values).sum();
        let is_16_bit = (logged / values - 2.0).abs() <= 0.001;
        if is_16_bit {
            return None;
        }
        (logged - values) / scales.iter().map(|&area| area as f64).sum::<f64>()
    };

    let is_whole = difference.abs() > 0.5 && (difference - difference.round()).abs() < 0.05;
    is_whole.then_some(difference.round() as i64)
}
