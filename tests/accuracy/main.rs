//! Scores the estimates against observed outcomes. docs/accuracy.md holds the method and the latest output.
//!
//!     cargo run --release --example accuracy -- ../shared

mod fit;

use chipfit_model::analysis::status::Status;
use chipfit_model::analysis::{Analysis, analyse};
use chipfit_model::base::error::{ErrorKind, Result};
use chipfit_model::npu::resource::Resource;
use chipfit_model::present::wording::labels::{point_label, status_words};
use chipfit_model::project::Project;
use chipfit_model::project::open::Loaded;
use chipfit_model::project::settings::Question;
use chipfit_model::project::workspace::Workspace;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

struct Reference {
    folder: PathBuf,
    cases: Vec<Value>,
}

impl Reference {
    fn workspace(&self, files: &[&str]) -> Result<Workspace> {
        let mut project = Project::default();
        for file in files {
            project.add(Loaded::open(&self.folder.join(file))?)?;
        }
        Workspace::new(project)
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
        let size = size.map(str::parse).transpose()?;
        let question = Question { device: Some(device.into()), size, chips, options, ..Question::default() };
        analyse(&self.workspace(&[&format!("models/{model}.onnx")])?, &question)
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

/// A compile whose result is known.
struct Observed<'a> {
    model: String,
    device: &'a str,
    size: Option<&'a str>,
    chips: Option<u32>,
    compiled: bool,
}

fn observations(reference: &Reference) -> Vec<Observed<'_>> {
    let mut all = Vec::new();
    for (model, size, chips, compiled) in MX3 {
        all.push(Observed { model: model.into(), device: "mx3", size: Some(size), chips: Some(chips), compiled });
    }

    for (model, device, size, compiled) in OTHERS {
        all.push(Observed { model: model.into(), device, size: Some(size), chips: None, compiled });
    }

    // A model with a published speed has compiled.
    for (device, table) in fit::published_speeds(reference) {
        all.extend(table.into_iter().map(|row| Observed {
            model: row.model,
            device,
            size: None,
            chips: None,
            compiled: true,
        }));
    }

    all
}

fn outcomes(reference: &Reference) -> Result<()> {
    let fails_above = fit::shipped_profile("mx3")?.fitted["fmem_fails_above"].value;
    let mut tally = BTreeMap::new();
    let mut remarks = Vec::new();

    for Observed { model, device, size, chips, compiled } in observations(reference) {
        let analysis = reference.ask(&model, device, size, chips, None)?;
        let label = format!("  {model}, {}", point_label(&analysis));
        let observed = if compiled { "compiled" } else { "failed" };

        let status = analysis.verdict.status;
        *tally.entry((observed, status_words(status))).or_insert(0) += 1;
        if status != if compiled { Status::WithinLimits } else { Status::Over } {
            remarks.push(format!("{label}: {}", status_words(status)));
        }

        let maps = analysis.resources.iter().find(|resource| resource.kind.id.0 == "fmem");
        if let Some(share) = maps.and_then(Resource::share)
            && size.is_some()
        {
            println!("{label}: buffers fill {:.1}% of feature-map memory; {observed}", share.low.0 * fails_above);
        }
    }

    for ((observed, status), count) in tally {
        println!("{observed}, read as {status}: {count}");
    }

    println!("Not clear-cut:\n{}", remarks.join("\n"));
    Ok(())
}

/// Compares the work that the estimate gives a layer with what the log's subclusters and speed imply.
fn layer_times(reference: &Reference) -> Result<()> {
    for (model, log) in LAYER_LOGS {
        let workspace = reference.workspace(&[model, log])?;
        let linked = &workspace.runs[0];
        let Some(device) = workspace.project.catalog.device_of(&linked.run) else { continue };
        let Some(sized) = &linked.sized else { continue };

        let errors = chipfit_model::npu::hailo::conv_time_errors(&linked.run, &linked.links, sized, device);
        println!("  {log}: {} convolutions, median error {:.0}%", errors.len(), 100.0 * fit::median(errors));
    }

    Ok(())
}

fn score(folder: &Path) -> Result<()> {
    let cases = std::fs::read(folder.join("cases.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let reference = Reference {
        folder: folder.into(),
        cases: cases.ok_or_else(|| {
            ErrorKind::Request.error("give the reference folder, which holds cases.json and models/.")
        })?,
    };

    println!("## Outcomes");
    outcomes(&reference)?;
    println!("\n## Hailo contexts");
    for (model, device, size, level, logged) in CONTEXTS {
        let analysis = reference.ask(model, device, Some(size), None, Some(level))?;
        println!(
            "  {model}, {}, level {level}: estimated {}, logged {logged}",
            point_label(&analysis),
            analysis.mapping.schedule.stages.len()
        );
    }

    println!("\n## Hailo time of single layers");
    layer_times(&reference)?;
    println!("\n## MX3 FPS, on the figures that its one constant is fitted on");
    for (model, size, observed) in MX3_FPS {
        let fps = reference.ask(model, "mx3", Some(size), None, None)?.mapping.fps;
        println!("  {model} at {size}: estimated {:.0}, observed {observed}", fps.map_or(f64::NAN, |fps| fps.value.0));
    }

    for (device, published) in fit::published_speeds(&reference) {
        fit::leave_one_out(&reference, device, &published)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    score(Path::new(&std::env::args().nth(1).unwrap_or_default()))
}
