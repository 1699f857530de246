//! Scores the estimates against observed outcomes. docs/accuracy.md holds the method and the latest output.
//!
//!     cargo run --release --example accuracy -- ../shared

mod fit;

use chipfit_model::internal::*;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub struct Reference {
    folder: PathBuf,
    cases: Vec<Value>,
}

impl Reference {
    pub fn study(&self, files: &[&str]) -> Result<Study> {
        let mut project = Project::default();
        files.iter().try_for_each(|file| project.add(Loaded::open(&self.folder.join(file))?))?;
        Study::new(project)
    }

    fn ask(
        &self,
        model: &str,
        device: &str,
        size: Option<&str>,
        chips: Option<u32>,
        level: Option<&str>,
    ) -> Result<Analysis> {
        let options = level.map(|level| ("level".to_owned(), level.to_owned())).into_iter().collect();
        let question = Question {
            device: Some(device.into()),
            size: size.map(str::parse).transpose()?,
            chips,
            options,
            ..Question::default()
        };
        self.study(&[&format!("models/{model}.onnx")])?.analyse(&question)
    }
}

/// Model, size, chips, and whether it compiled: the MemryX forum thread "Cannot compile YOLO11" and public logs.
const MX3: [(&str, &str, u32, bool); 9] = [
    ("yolov8n", "640x640", 2, true),
    ("yolov8m", "640x640", 4, true),
    ("yolov9s", "640x640", 4, true),
    ("yolo11s", "640x640", 4, true),
    ("yolo26n", "640x640", 4, true),
    ("yolo11m", "320x320", 4, true),
    ("yolo11m", "480x480", 4, true),
    ("yolo11m", "640x640", 4, false),
    ("yolo11l", "640x640", 4, false),
];
/// Model, device, size, and whether it compiled, from the vendors' forums and LibreYOLO's docs/axelera.md.
const OTHERS: [(&str, &str, &str, bool); 7] = [
    ("yolo11n", "metis", "1504x1088", true),
    ("yolo11n", "metis", "1504x1504", false),
    ("deeplabv3_resnet50", "metis", "512x512", false),
    ("yolov8s-2cls", "hailo10h", "1280x960", true),
    ("yolov8s-2cls", "hailo10h", "2560x1920", true),
    ("yolov8s-2cls", "hailo10h", "3008x2240", true),
    ("yolov8s-2cls", "hailo10h", "4064x3040", true),
];
/// Model, device, size, optimisation level, and the contexts that a log or the forum thread shows.
const CONTEXTS: [(&str, &str, &str, &str, usize); 9] = [
    ("yolo11n-1cls", "hailo8l", "640x640", "1", 5),
    ("mobilenet_v2-nhwc", "hailo8l", "224x224", "1", 2),
    ("yolov8n-1cls", "hailo8l", "640x640", "1", 3),
    ("yolov8s-2cls", "hailo10h", "1280x960", "1", 5),
    ("yolov8s-2cls", "hailo10h", "4064x3040", "1", 6),
    ("yolov8n-1cls", "hailo8l", "640x640", "max", 2),
    ("yolov8s-2cls", "hailo10h", "4064x3040", "max", 6),
    ("yolov8s-2cls", "hailo10h", "3008x2240", "0", 3),
    ("yolov8s-2cls", "hailo10h", "4064x3040", "0", 6),
];
/// Model, size and FPS on four chips: Frigate's hardware docs, and the compiler's own estimate for YOLO11s.
const MX3_FPS: [(&str, &str, f64); 3] =
    [("yolov9s", "320x320", 382.0), ("yolov9s", "640x640", 110.0), ("yolo11s", "640x640", 200.0)];
const LAYER_LOGS: [(&str, &str); 3] = [
    ("models/yolo11n-1cls.onnx", "logs/hailo/h8l_yolo11n_640_5ctx.core.log"),
    ("models/yolov8n-1cls.onnx", "logs/hailo/h8l_yolov8n_640_max_2ctx.core.log"),
    ("models/mobilenet_v2-nhwc.onnx", "logs/hailo/h8l_mobilenetv2_224_2ctx_dfc328.core.log"),
];

fn outcomes(reference: &Reference) -> Result<()> {
    let mut observed: Vec<(String, _, _, _, _)> =
        MX3.iter().map(|&(model, size, chips, fits)| (model.into(), "mx3", Some(size), Some(chips), fits)).collect();
    observed.extend(OTHERS.iter().map(|&(model, device, size, fits)| (model.into(), device, Some(size), None, fits)));
    // A model with a published speed has compiled.
    for (device, published) in fit::published(reference) {
        observed.extend(published.into_iter().map(|(model, _)| (model, device, None, None, true)));
    }
    let (mut tally, mut remarks) = (std::collections::BTreeMap::new(), Vec::new());
    for (model, device, size, chips, fits) in observed {
        let analysis = reference.ask(&model, device, size, chips, None)?;
        let status = analysis.verdict.status;
        *tally.entry((if fits { "compiled" } else { "failed" }, status.words())).or_insert(0) += 1;
        remarks.extend(
            (status != if fits { Status::WithinLimits } else { Status::Over })
                .then(|| format!("  {model}, {}: {}", analysis.label(), status.words())),
        );
        if let Some(maps) =
            analysis.resources.iter().find(|resource| resource.kind.id.0 == "fmem").filter(|_| size.is_some())
        {
            let share = maps.needed.map_or(0.0, |needed| needed.low)
                * analysis.device.as_ref().map_or(0.0, |device| device.get("fmem_fails_above"))
                / maps.available;
            println!(
                "  {model}, {}: buffers fill {:.1}% of feature-map memory; {}",
                analysis.label(),
                100.0 * share,
                if fits { "compiled" } else { "failed" }
            );
        }
    }
    tally.iter().for_each(|((observed, status), count)| println!("{observed}, read as {status}: {count}"));
    println!("Not clear-cut:\n{}", remarks.join("\n"));
    Ok(())
}

/// Compares the work that the estimate gives a layer with what the log's subclusters and speed imply.
fn layer_times(reference: &Reference) -> Result<()> {
    for (model, log) in LAYER_LOGS {
        let study = reference.study(&[model, log])?;
        let (studied, Some(device)) = (&study.runs[0], study.device_of(&study.runs[0].run)) else { continue };
        let Some(measured) = &studied.measured else { continue };
        let errors = studied
            .run
            .pieces
            .iter()
            .filter(|piece| piece.name.starts_with("conv") && !piece.name.contains('_'))
            .filter_map(|piece| {
                let estimated = subcluster_seconds(measured, studied.links.get(&piece.name)?.layer, device)?;
                Some((estimated * piece.fps?.0 / piece.subclusters? - 1.0).abs())
            });
        let errors: Vec<f64> = errors.collect();
        println!("  {log}: {} convolutions, median error {:.0}%", errors.len(), 100.0 * fit::median(errors));
    }
    Ok(())
}

fn score(folder: &Path) -> Result<()> {
    let cases = std::fs::read(folder.join("cases.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let reference = Reference {
        folder: folder.into(),
        cases: cases.ok_or_else(|| error("give the reference folder, which holds cases.json and models/."))?,
    };
    println!("## Outcomes");
    outcomes(&reference)?;
    println!("\n## Hailo contexts");
    for (model, device, size, level, logged) in CONTEXTS {
        let analysis = reference.ask(model, device, Some(size), None, Some(level))?;
        println!(
            "  {model}, {}, level {level}: estimated {}, logged {logged}",
            analysis.label(),
            analysis.picture.schedule.stages.len()
        );
    }
    println!("\n## Hailo time of single layers");
    layer_times(&reference)?;
    println!("\n## MX3 FPS, on the figures that its one constant is fitted on");
    for (model, size, observed) in MX3_FPS {
        let fps = reference.ask(model, "mx3", Some(size), None, None)?.picture.fps;
        println!("  {model} at {size}: estimated {:.0}, observed {observed}", fps.map_or(f64::NAN, |fps| fps.value));
    }
    fit::published(&reference)
        .into_iter()
        .try_for_each(|(device, published)| fit::leave_one_out(&reference, device, &published))
}

fn main() -> Result<()> {
    score(Path::new(&std::env::args().nth(1).unwrap_or_default()))
}
