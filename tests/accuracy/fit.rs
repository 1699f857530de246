//! Fits a device's speed constants on a grid, leaving out one model at a time.

use crate::Reference;
use chipfit_model::analysis::sweep::sweep_sizes;
use chipfit_model::base::error::{ErrorKind, Result};
use chipfit_model::base::size::Size;
use chipfit_model::base::units::{Fps, least_by};
use chipfit_model::npu::catalog::built_in_profiles;
use chipfit_model::npu::device::DeviceProfile;
use chipfit_model::project::settings::Question;
use rayon::prelude::*;

const GRID_STEPS: usize = 13;

/// A fitted constant with the range in which it is physically plausible.
struct Constant {
    name: &'static str,
    low: f64,
    high: f64,
}

const HAILO: [Constant; 3] = [
    Constant { name: "array_use", low: 0.55, high: 1.0 },
    Constant { name: "switch_milliseconds", low: 0.1, high: 2.2 },
    Constant { name: "load_bytes_per_second", low: 1e9, high: 6.4e10 },
];

const METIS: [Constant; 3] = [
    Constant { name: "array_use", low: 0.04, high: 0.4 },
    Constant { name: "map_bytes_per_second", low: 5e9, high: 1e11 },
    Constant { name: "layer_microseconds", low: 0.5, high: 30.0 },
];

/// A model with its published speed.
pub struct Published {
    pub model: String,
    pub fps: Fps,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Each device's id with its published speeds.
pub fn published_speeds(reference: &Reference) -> Vec<(&str, Vec<Published>)> {
    let mut tables = Vec::new();
    for case in &reference.cases {
        let Some(device) = case["device"].as_str() else { continue };
        let Some(table) = case["published"].as_object() else { continue };
        let rows =
            table.iter().filter_map(|(model, fps)| Some(Published { model: model.clone(), fps: Fps(fps.as_f64()?) }));
        tables.push((device, rows.collect()));
    }

    tables
}

/// The profile that chipfit ships for a device.
pub fn shipped_profile(id: &str) -> Result<DeviceProfile> {
    let found = built_in_profiles().find(|profile| profile.id == id.into());
    found.ok_or_else(|| ErrorKind::Request.error(format!("there is no device {id}")))
}

/// The shipped profile at every point of the grid.
fn candidates(shipped: &DeviceProfile, constants: &[Constant; 3]) -> Vec<DeviceProfile> {
    let candidate = |mut index: usize| {
        let mut profile = shipped.clone();
        for Constant { name, low, high } in constants {
            let value = low * (high / low).powf((index % GRID_STEPS) as f64 / (GRID_STEPS - 1) as f64);
            profile.fitted.entry((*name).into()).and_modify(|constant| constant.value = value);
            index /= GRID_STEPS;
        }
        profile
    };

    (0..GRID_STEPS.pow(3)).map(candidate).collect()
}

/// The estimate over the published speed, for each candidate.
fn ratios(reference: &Reference, published: &Published, candidates: &[DeviceProfile]) -> Result<Vec<f64>> {
    let model = &published.model;
    let mut workspace = reference.workspace(&[&format!("models/{model}.onnx")])?;
    let size: Vec<Size> = workspace.project.model().and_then(|model| model.size()).into_iter().collect();

    let mut ratios = Vec::new();
    for profile in candidates {
        workspace.project.catalog.add_device(profile)?;
        let rows = sweep_sizes(&workspace, &Question::default().on(profile.id.clone()), &size)?;
        let fps = rows.first().and_then(|row| row.fps);
        let fps = fps.ok_or_else(|| ErrorKind::Request.error(format!("{model} has no estimate")))?;
        ratios.push(fps.value.0 / published.fps.0);
    }

    Ok(ratios)
}

/// The candidate with the least sum of absolute log errors, which a single model that is far off does not drag.
fn best_candidate(table: &[Vec<f64>], left_out: Option<usize>) -> usize {
    let loss = |&candidate: &usize| {
        let kept = table.iter().enumerate().filter(|(model, _)| Some(*model) != left_out);
        kept.map(|(_, ratios)| ratios[candidate].ln().abs()).sum::<f64>()
    };
    least_by(0..table[0].len(), loss).unwrap_or(0)
}

pub fn leave_one_out(reference: &Reference, id: &str, published: &[Published]) -> Result<()> {
    let shipped = shipped_profile(id)?;
    let constants = if shipped.fitted.contains_key("switch_milliseconds") { HAILO } else { METIS };
    let candidates = candidates(&shipped, &constants);
    let table: Vec<Vec<f64>> =
        published.par_iter().map(|row| ratios(reference, row, &candidates)).collect::<Result<_>>()?;

    println!("\n## FPS on {}, each model left out of the fit", shipped.name);
    let spread = shipped.fitted["fps_spread"].value;
    let mut errors = Vec::new();
    let mut inside = 0;

    for (index, Published { model, fps: Fps(fps) }) in published.iter().enumerate() {
        let ratio = table[index][best_candidate(&table, Some(index))];
        let is_inside = (1.0 / spread..=spread).contains(&ratio);
        inside += usize::from(is_inside);
        errors.push((ratio - 1.0).abs());

        let remark = if is_inside { "" } else { ", outside the range" };
        println!("  {model}: estimated {:.0}, published {fps} ({:+.0}%){remark}", ratio * fps, 100.0 * (ratio - 1.0));
    }

    let error = 100.0 * median(errors);
    println!("median error {error:.0}%, {inside} of {} within a factor of {spread} either way", published.len());

    let best = &candidates[best_candidate(&table, None)];
    let fitted = constants.map(|Constant { name, .. }| {
        format!("{name} {:.3e} (shipped {:.3e})", best.fitted[name].value, shipped.fitted[name].value)
    });

    println!("fitted on all: {}", fitted.join(", "));
    Ok(())
}
