//! Writes an export or a kit, and says what was done.

use super::scrub::scrub;
use super::table::Table;
use crate::analysis::notice::Notice;
use crate::analysis::{Analysis, analyse};
use crate::base::error::Result;
use crate::base::ids::TensorId;
use crate::base::numerals::counted;
use crate::base::template::{inert_markdown, render};
use crate::export::Export;
use crate::export::kit::{Kit, NOTE_MARK};
use crate::layers::cut::Cut;
use crate::npu::kit::MODEL_NAME;
use crate::present::wording::labels::{options_text, point_label, status_words};
use crate::present::wording::speed::range_text;
use crate::present::wording::verdict::verdict_text;
use crate::project::settings::Question;
use crate::project::workspace::Workspace;
use serde::Serialize;
use std::path::{Path, PathBuf};

const NOTE: &str = include_str!("../../../../assets/templates/kit.md");

/// What to write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExportRequest {
    /// The model with all else that its compile needs, in a folder, instead of the model alone.
    pub is_kit: bool,
    /// Nothing is cut off.
    pub is_whole: bool,
}

#[derive(Serialize)]
struct FileEntry {
    name: &'static str,
    purpose: &'static str,
}

#[derive(Serialize)]
struct Note<'a> {
    subject: String,
    changes: String,
    verdict: String,
    speed: Option<String>,
    speed_range: Option<String>,
    options: String,
    files: Vec<FileEntry>,
    command: &'static str,
    remarks: &'a [&'static str],
    outputs: Table,
    is_cut: bool,
    decodes: bool,
    is_resized: bool,
    check: String,
    mark: &'static str,
    version: &'static str,
}

/// Writes what was asked for to `path`, and returns a few lines on what was done.
pub fn write_export(workspace: &Workspace, question: &Question, request: ExportRequest, path: &Path) -> Result<String> {
    let mut question = question.clone();
    if let Some(model) = workspace.project.model()
        && request.is_whole
    {
        question.cut = Some(Cut::whole(model));
    }

    let analysis = analyse(workspace, &question)?;
    let listed =
        |paths: Vec<PathBuf>| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
    if !request.is_kit {
        let export = Export::new(workspace, &analysis, request.is_whole, path)?;
        return Ok(format!("Wrote {}. {}", listed(export.write()?), changes_text(&export)));
    }

    let kit = Kit::new(workspace, &analysis, request.is_whole, path)?;
    kit.write(&workspace.project, &note(workspace, analysis, &kit))?;
    Ok(format!("Wrote a kit to {}; its README.md says what to run. {}", path.display(), changes_text(&kit.export)))
}

fn changes_text(export: &Export) -> String {
    let network = &export.sized.network;
    let mut sentences = Vec::new();

    match network.model.size().zip(export.sized.size) {
        Some((_, size)) if network.model.plan.is_dynamic => {
            sentences.push(format!("The dynamic input is fixed at {size}."));
        }
        Some((own, size)) if own != size && export.rewritten_nodes == 0 => {
            sentences.push(format!("The input is {size} instead of {own}."));
        }
        Some((own, size)) if own != size => sentences.push(format!(
            "The input is {size} instead of {own}, with {} rewritten.",
            counted(export.rewritten_nodes, "node")
        )),
        _ => sentences.push("The input is as it was.".into()),
    }

    if export.rebuilt_tables > 0 {
        sentences.push(format!("Anchors and strides were rebuilt ({}).", counted(export.rebuilt_tables, "table")));
    }

    if network.host_nodes > 0 {
        sentences.push(format!(
            "It has {}, and leaves {} to the host.",
            counted(export.outputs.len(), "output"),
            counted(network.host_nodes, "node")
        ));
    }

    sentences.join(" ")
}

fn note(workspace: &Workspace, mut analysis: Analysis, kit: &Kit) -> String {
    let sized = &kit.export.sized;
    let model = &sized.network.model;
    let vendor = &kit.vendor_files;

    // The kit's model is cut already.
    analysis.notices.retain(|notice| *notice != Notice::AssumedCut);

    let shape = |name: &String| {
        model
            .graph
            .tensors
            .iter()
            .position(|tensor| tensor.name == *name)
            .map(|index| model.shape_text(TensorId(index), &sized.shapes))
    };

    let rows = kit.export.outputs.iter().map(|name| vec![name.clone(), shape(name).unwrap_or_default()]).collect();
    let note = Note {
        subject: format!("{}: {}", workspace.project.title(), point_label(&analysis)),
        changes: changes_text(&kit.export),
        verdict: format!(
            "{}. {}",
            status_words(analysis.verdict.status).to_uppercase(),
            scrub(&verdict_text(&analysis).summary(), Some(&model.graph))
        ),
        speed: analysis.mapping.fps.map(|fps| fps.explain()),
        speed_range: range_text(&analysis.mapping),
        options: options_text(&analysis.options),
        files: vendor.files.iter().map(|file| FileEntry { name: file.name, purpose: file.purpose }).collect(),
        command: vendor.command,
        remarks: &vendor.remarks,
        outputs: Table { header: vec!["Output", "Shape"], rows },
        is_cut: sized.network.host_nodes > 0,
        decodes: vendor.decodes,
        is_resized: sized.size != model.size(),
        check: format!(
            "chipfit {MODEL_NAME} {}{}",
            vendor.log,
            analysis.device_id().map(|id| format!(" --device {id}")).unwrap_or_default()
        ),
        mark: NOTE_MARK,
        version: env!("CARGO_PKG_VERSION"),
    };

    render(NOTE, &note, inert_markdown)
}
