//! The published speeds, and how a set of device profiles scores against them.

use super::Reference;
use chipfit_model::analysis::analyse;
use chipfit_model::base::error::Result;
use chipfit_model::base::figure::Figure;
use chipfit_model::base::ids::DeviceId;
use chipfit_model::base::units::{Fps, Percent, greatest_by};
use chipfit_model::layers::sized::SizedLayers;
use chipfit_model::log::run::Options;
use chipfit_model::npu::catalog::Catalog;
use chipfit_model::npu::device::VendorData;
use chipfit_model::npu::vendor::EstimateInput;
use chipfit_model::project::settings::Question;
use std::collections::BTreeSet;

/// A model of the reference folder.
pub struct Model {
    pub name: String,
    pub family: String,
    sized: SizedLayers,
}

/// One published speed.
pub struct Published<'a> {
    pub model: &'a Model,
    pub device: DeviceId,
    pub setting: String,
    pub fps: Fps,
    options: VendorData,
}

/// Architectures that share their blocks, by the start of their names.
fn family_of(name: &str) -> String {
    let families = [
        ("yolo", "yolo"),
        ("regnet", "regnet"),
        ("resne", "resnet"),
        ("deit", "vit"),
        ("swin", "vit"),
        ("levit", "vit"),
        ("poolformer", "metaformer"),
        ("efficientformer", "metaformer"),
    ];
    match families.into_iter().find(|(start, _)| name.starts_with(start)) {
        Some((_, family)) => family.into(),
        None => name.chars().take_while(char::is_ascii_alphabetic).collect(),
    }
}

/// The cells of each row of speeds.tsv.
fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

pub fn models(reference: &Reference, table: &str) -> Result<Vec<Model>> {
    let names: BTreeSet<&str> = rows(table).map(|cells| cells[0]).collect();
    let model = |name: &str| {
        let workspace = reference.workspace(&[&format!("models/{name}.onnx")])?;
        let sized = analyse(&workspace, &Question::default())?.sized.expect("it is a model");
        Ok(Model { name: name.into(), family: family_of(name), sized })
    };

    names.into_iter().map(model).collect()
}

pub fn published<'a>(models: &'a [Model], table: &str) -> Vec<Published<'a>> {
    let catalog = Catalog::default();
    let row = |cells: Vec<&str>| {
        let device = catalog.device(&cells[1].into()).ok()?;
        let vendor = catalog.vendor(&device.vendor)?;
        let mut options: Options =
            cells[2].split_once('=').map(|(name, value)| (name.into(), value.into())).into_iter().collect();
        vendor.assume_options(&mut options);

        Some(Published {
            model: models.iter().find(|model| model.name == cells[0])?,
            device: device.id.clone(),
            setting: cells[2].into(),
            fps: Fps(cells[3].parse().ok()?),
            options: vendor.parse_options(&options),
        })
    };

    rows(table).filter_map(row).collect()
}

impl Published<'_> {
    /// The estimate of the catalog's device of this id.
    pub fn estimate(&self, catalog: &Catalog) -> Figure<Fps> {
        let device = catalog.device(&self.device).expect("it is built in");
        let sized = &self.model.sized;
        let input = EstimateInput {
            device,
            is_device_known: true,
            chips: 1,
            size: sized.size,
            options: &self.options,
            sized: Some(sized),
            anchor: None,
        };

        catalog
            .vendor(&device.vendor)
            .and_then(|vendor| vendor.fps(&input, &[]))
            .expect("every published model has an estimate")
    }

    /// By how many times the estimate is off, whichever way.
    pub fn miss(&self, estimate: Fps) -> f64 {
        (estimate / self.fps).max(self.fps / estimate)
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    if values.is_empty() {
        return f64::NAN;
    }

    values[values.len() / 2].midpoint(values[(values.len() - 1) / 2])
}

/// Prints a Markdown row for each device and setting.
pub fn print_scores(scored: &[(&Published, Figure<Fps>)]) {
    println!(
        "| Device | Speeds | Median error | YOLO | Others | Inside the range | Median range | Worst |\n|---|---|---|---|---|---|---|---|"
    );

    let groups: BTreeSet<(&DeviceId, &str)> = scored.iter().map(|(row, _)| (&row.device, &*row.setting)).collect();
    for (device, setting) in groups {
        let own: Vec<_> = scored.iter().filter(|(row, _)| row.device == *device && row.setting == setting).collect();
        let error = |counts: &dyn Fn(&str) -> bool| {
            let misses = own.iter().filter(|(row, _)| counts(&row.model.family)).map(|(row, fps)| row.miss(fps.value));
            Percent(100.0 * (median(misses.collect()) - 1.0))
        };

        let inside = own.iter().filter(|(row, fps)| (fps.low..=fps.high).contains(&row.fps)).count();
        let width = median(own.iter().map(|(_, fps)| fps.high / fps.low).collect());
        let Some((worst, fps)) = greatest_by(&own, |(row, fps)| row.miss(fps.value)) else { continue };

        let way = if fps.value > worst.fps { "fast" } else { "slow" };
        println!(
            "| {device} {setting} | {} | {} | {} | {} | {} | {width:.1}x | {}, {:.1}x too {way} |",
            own.len(),
            error(&|_| true),
            error(&|family| family == "yolo"),
            error(&|family| family != "yolo"),
            Percent(100.0 * inside as f64 / own.len() as f64),
            worst.model.name,
            worst.miss(fps.value)
        );
    }
}
