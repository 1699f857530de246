//! Fits a device's speed constants on a grid, leaving out one model at a time.

use crate::Reference;
use chipfit_model::internal::*;
use rayon::prelude::*;

const GRID_STEPS: usize = 13;

/// Each fitted constant with the range in which it is physically plausible.
fn ranges(device: &Device) -> [(&'static str, f64, f64); 3] {
    match device.fitted.contains_key("switch_milliseconds") {
        true => [("array_use", 0.55, 1.0), ("switch_milliseconds", 0.1, 2.2), ("load_bytes_per_second", 1e9, 6.4e10)],
        false => [("array_use", 0.04, 0.4), ("map_bytes_per_second", 5e9, 1e11), ("layer_microseconds", 0.5, 30.0)],
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Each device with its models and their published FPS.
pub fn published(reference: &Reference) -> Vec<(&str, Vec<(String, f64)>)> {
    let table = |case: &serde_json::Value| {
        Some(
            case["published"]
                .as_object()?
                .iter()
                .filter_map(|(model, fps)| Some((model.clone(), fps.as_f64()?)))
                .collect(),
        )
    };
    reference.cases.iter().filter_map(|case| Some((case["device"].as_str()?, table(case)?))).collect()
}

fn estimates(reference: &Reference, model: &str, candidates: &[Device]) -> Result<Vec<f64>> {
    let mut study = reference.study(&[&format!("models/{model}.onnx")])?;
    let size: Vec<Size> = study.project.model().and_then(|model| model.size()).into_iter().collect();
    let estimate = |device: &Device| {
        study.project.catalog.add_device(device.clone())?;
        let rows = study.rows(&Question::default().on(device.id.clone()), &size, &Progress::default())?;
        rows.first().and_then(|row| Some(row.fps?.value)).ok_or_else(|| error(format!("{model} has no estimate")))
    };
    candidates.iter().map(estimate).collect()
}

pub fn leave_one_out(reference: &Reference, id: &str, published: &[(String, f64)]) -> Result<()> {
    let shipped = Catalog::default().device(&id.into())?.clone();
    let (ranges, spread) = (ranges(&shipped), shipped.get("fps_spread"));
    let candidate = |mut index: usize| {
        let mut device = shipped.clone();
        for (name, low, high) in ranges {
            let value = low * (high / low).powf((index % GRID_STEPS) as f64 / (GRID_STEPS - 1) as f64);
            device.fitted.entry(name.into()).and_modify(|constant| constant.value = value);
            index /= GRID_STEPS;
        }
        device
    };
    let candidates: Vec<Device> = (0..GRID_STEPS.pow(3)).map(candidate).collect();
    let table: Vec<Vec<f64>> =
        published.par_iter().map(|(model, _)| estimates(reference, model, &candidates)).collect::<Result<_>>()?;
    // The sum of absolute log errors, which a single model that is far off does not drag.
    let best = |without: Option<usize>| {
        let loss = |at: usize| {
            (0..published.len())
                .filter(|&model| Some(model) != without)
                .map(|model| (table[model][at] / published[model].1).ln().abs())
                .sum::<f64>()
        };
        (0..candidates.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0)
    };
    println!("\n## FPS on {}, each model left out of the fit", shipped.name);
    let ratios: Vec<f64> =
        published.iter().enumerate().map(|(model, (_, fps))| table[model][best(Some(model))] / fps).collect();
    let is_inside = |ratio: &f64| (1.0 / spread..=spread).contains(ratio);
    for ((model, fps), ratio) in published.iter().zip(&ratios) {
        println!(
            "  {model}: estimated {:.0}, published {fps} ({:+.0}%){}",
            ratio * fps,
            100.0 * (ratio - 1.0),
            if is_inside(ratio) { "" } else { ", outside the range" }
        );
    }
    let error = median(ratios.iter().map(|ratio| (ratio - 1.0).abs()).collect());
    println!(
        "median error {:.0}%, {} of {} within a factor of {spread} either way",
        100.0 * error,
        ratios.iter().filter(|ratio| is_inside(ratio)).count(),
        ratios.len()
    );
    let constants = ranges.map(|(name, ..)| {
        format!("{name} {:.3e} (shipped {:.3e})", candidates[best(None)].get(name), shipped.get(name))
    });
    println!("fitted on all: {}", constants.join(", "));
    Ok(())
}
