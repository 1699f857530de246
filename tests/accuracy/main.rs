//! Scores the estimates against observed outcomes. docs/accuracy.md holds the method and the latest output.
//!
//!     cargo run --release --example accuracy -- ../shared [fit | families]

mod fit;
mod outcomes;
mod speeds;

use chipfit_model::analysis::{Analysis, analyse};
use chipfit_model::base::atomic_file::write_atomically;
use chipfit_model::base::error::{ErrorKind, Result};
use chipfit_model::base::ids::DeviceId;
use chipfit_model::npu::catalog::Catalog;
use chipfit_model::project::Project;
use chipfit_model::project::open::Loaded;
use chipfit_model::project::settings::Question;
use chipfit_model::project::workspace::Workspace;
use fit::{FITS, Fit};
use speeds::{Published, median, print_scores};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

struct Reference {
    folder: PathBuf,
}

impl Reference {
    fn workspace(&self, files: &[&str]) -> Result<Workspace> {
        let mut project = Project::default();
        for file in files {
            project.add(Loaded::open(&self.folder.join(file))?)?;
        }

        Workspace::new(project)
    }

    /// `question` is a device, then optionally a size, `chips=` and options.
    fn ask(&self, model: &str, question: &str) -> Result<Analysis> {
        let mut words = question.split(' ');
        let mut asked = Question { device: words.next().map(DeviceId::from), ..Question::default() };
        for word in words {
            match word.split_once('=') {
                Some(("chips", chips)) => asked.chips = chips.parse().ok(),
                Some((name, value)) => asked.options.extend([(name.into(), value.into())]),
                None => asked.size = Some(word.parse()?),
            }
        }

        analyse(&self.workspace(&[&format!("models/{model}.onnx")])?, &asked)
    }
}

/// A build from a log or a forum, whose figures no constant was fitted on unless docs/accuracy.md says so.
struct Build {
    model: &'static str,
    question: &'static str,
    contexts: Option<usize>,
    fps: Option<f64>,
}

const fn build(model: &'static str, question: &'static str, contexts: Option<usize>, fps: Option<f64>) -> Build {
    Build { model, question, contexts, fps }
}

const BUILDS: [Build; 15] = [
    build("yolo11n-1cls", "hailo8l 640 level=1", Some(5), Some(115.9)),
    build("mobilenet_v2-nhwc", "hailo8l 224 level=1", Some(2), Some(241.1)),
    build("yolov8n-1cls", "hailo8l 640 level=max", Some(2), Some(201.3)),
    build("yolov8s", "hailo8l 640 level=1", Some(4), None),
    build("yolov8m", "hailo8 640 level=1", Some(4), None),
    build("yolov8s-2cls", "hailo8 640 level=max", Some(1), Some(397.0)),
    build("yolo11n-seg", "hailo10h 640 level=1", Some(5), None),
    build("yolov8s-2cls", "hailo10h 1280x960 level=1", Some(5), None),
    build("yolov8s-2cls", "hailo10h 4064x3040 level=max", Some(6), Some(9.56)),
    build("yolov8s-2cls", "hailo10h 4064x3040 level=0", Some(6), Some(2.1)),
    build("yolo26n", "hailo8l 640 link=pcie3x1", None, Some(86.5)),
    build("yolov9s", "mx3 320", None, Some(382.0)),
    build("yolov9s", "mx3 640", None, Some(110.0)),
    build("yolo11s", "mx3 640", None, Some(200.0)),
    build("yolov8n", "mx3 640 chips=2 link=pcie2x1", None, Some(114.6)),
];

const LAYER_LOGS: [(&str, &str); 3] = [
    ("models/yolo11n-1cls.onnx", "logs/hailo/h8l_yolo11n_640_5ctx.core.log"),
    ("models/yolov8n-1cls.onnx", "logs/hailo/h8l_yolov8n_640_max_2ctx.core.log"),
    ("models/mobilenet_v2-nhwc.onnx", "logs/hailo/h8l_mobilenetv2_224_2ctx_dfc328.core.log"),
];

fn builds(reference: &Reference) -> Result<()> {
    for Build { model, question, contexts, fps } in BUILDS {
        let mapping = reference.ask(model, question)?.mapping;
        let estimate = mapping.fps.map(|fps| fps.explain()).unwrap_or_default();
        println!(
            "  {model} on {question}: {} stages against {contexts:?}; {estimate} against {fps:?}",
            mapping.schedule.stages.len()
        );
    }

    Ok(())
}

/// Compares the work that the estimate gives a layer with what the log's subclusters and speed imply.
fn layer_times(reference: &Reference) -> Result<()> {
    for (model, log) in LAYER_LOGS {
        let workspace = reference.workspace(&[model, log])?;
        let linked = &workspace.runs[0];
        let Some((device, sized)) = workspace.project.catalog.device_of(&linked.run).zip(linked.sized.as_ref()) else {
            continue;
        };

        let errors = chipfit_model::npu::hailo::conv_time_errors(&linked.run, &linked.links, sized, device);
        println!("  {log}: {} convolutions, median error {:.0}%", errors.len(), 100.0 * median(errors));
    }

    Ok(())
}

/// Fits on all speeds, and writes the profiles in assets/devices anew.
fn refit(published: &[Published]) -> Result<()> {
    for fit in FITS {
        let rows: Vec<&Published> = published.iter().filter(|row| fit.covers(row)).collect();
        let moves = fit.search(&rows);
        for profile in fit.profiles(&moves) {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../assets/devices/{}.json", profile.id));
            write_atomically(
                &path,
                (serde_json::to_string_pretty(&profile).expect("every key is a string") + "\n").as_bytes(),
            )?;
        }

        let catalog = fit.catalog(&moves).expect("the search keeps only valid constants");
        print_scores(&rows.iter().map(|&row| (row, row.estimate(&catalog))).collect::<Vec<_>>());
    }

    Ok(())
}

/// Scores each family with constants that were fitted without it.
fn leave_families_out(fit: &Fit, published: &[Published]) {
    let rows = || published.iter().filter(|row| fit.covers(row));
    let families: BTreeSet<&str> = rows().map(|row| &*row.model.family).collect();

    let mut scored = Vec::new();
    for family in families {
        let (left_out, kept): (Vec<_>, Vec<_>) = rows().partition(|row| row.model.family == family);
        let catalog = fit.catalog(&fit.search(&kept)).expect("the search keeps only valid constants");
        scored.extend(left_out.into_iter().map(|row| (row, row.estimate(&catalog))));
    }

    print_scores(&scored);
}

fn score(reference: &Reference, published: &[Published]) -> Result<()> {
    println!("## Outcomes");
    outcomes::score(reference, published)?;
    println!("\n## Builds from logs and forums");
    builds(reference)?;
    println!("\n## Hailo time of single layers");
    layer_times(reference)?;

    println!("\n## Published speeds, which the constants are fitted on");
    let catalog = Catalog::default();
    print_scores(&published.iter().map(|row| (row, row.estimate(&catalog))).collect::<Vec<_>>());
    Ok(())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let reference = Reference { folder: arguments.next().unwrap_or_default().into() };
    let table = std::fs::read_to_string(reference.folder.join("speeds.tsv"))
        .map_err(ErrorKind::Request.wrap("give the reference folder, which holds speeds.tsv and models/"))?;
    let models = speeds::models(&reference, &table)?;
    let published = speeds::published(&models, &table);

    match arguments.next().as_deref() {
        Some("fit") => refit(&published)?,
        Some("families") => {
            for fit in &FITS {
                leave_families_out(fit, &published);
            }
        }
        _ => score(&reference, &published)?,
    }

    Ok(())
}
