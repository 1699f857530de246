//! Each part of the vendor trait reaches the user, with no change outside the vendor's own code.

use crate::common::*;
use chipfit_model::analysis::analyse;
use chipfit_model::analysis::inspect::inspect;
use chipfit_model::analysis::metric::Metric;
use chipfit_model::analysis::status::Status;
use chipfit_model::base::ids::LayerId;
use chipfit_model::layers::cut::Cut;
use chipfit_model::npu::vendor::Change;
use chipfit_model::present::chart::Chart;
use chipfit_model::present::report::{Report, ReportFormat};
use chipfit_model::project::Project;
use chipfit_model::project::open::Loaded;
use chipfit_model::project::settings::Question;
use chipfit_model::project::workspace::Workspace;
use chipfit_model::samples::yolo::Yolo;
use serde_json::json;

fn with_acme(files: &[&[u8]]) -> Workspace {
    let mut project = Project { catalog: acme::catalog(), ..Project::default() };
    for bytes in files {
        project.add(Loaded::from_bytes("file", bytes).unwrap()).unwrap();
    }
    Workspace::new(project).unwrap()
}

#[test]
fn its_log_is_read_explained_and_linked() {
    let workspace = with_acme(&[&tiny(), acme::LOG.as_bytes()]);
    let expected = json!({
        "/device": "acme1", "/verdict/status": "failed", "/runs/0/error": "out of scratch in unit1",
        "/runs/0/links/unit1": ["/stem/Conv", "/stem/Relu"],
    });

    assert_holds(&answer(&workspace, &Question::default()), expected);
    assert!(workspace.project.catalog.is_noise("acmec: spinning"));

    let page =
        Report::new(&workspace, &Question::default()).unwrap().bytes(ReportFormat::Html, Chart::Overview).unwrap();
    assert_says(
        &String::from_utf8(page).unwrap(),
        &["Acme One", "Scratch pad", "Acme core", "The scratch pad is full"],
    );
}

#[test]
fn its_options_padding_and_workings_shape_the_answer() {
    let workspace = with_acme(&[&tiny()]);
    let mut question = on("acme1", "60");
    let plain = analyse(&workspace, &question).unwrap();
    assert_eq!(plain.verdict.status, Status::Over);
    assert_eq!(plain.metric(LayerId(1), Metric::Whole).unwrap().value.number, 57.0 * 256.0);
    assert_eq!(inspect(&workspace, &plain, LayerId(1)).unwrap().workings[0].text, "14.4 kB in pages of 256 bytes");

    question.options.insert("packing".into(), "on".into());
    assert_holds(
        &answer(&workspace, &question),
        json!({"/verdict/status": "within_limits", "/resources/0/needed": 7200}),
    );
}

#[test]
fn its_operator_rules_and_its_lines_to_paste_are_shown() {
    let workspace = with_acme(&[&yolo(Yolo::V11n, "32")]);
    let whole = Cut::whole(workspace.project.model().unwrap());
    let report = Report::new(&workspace, &Question { cut: Some(whole), ..on("acme1", "32") }).unwrap();
    assert_eq!(report.analysis.diagnostics.len(), 2);
    assert_eq!(report.advice[0].paste.as_ref().unwrap().matches("/Conv").count(), 6);

    let catalog = acme::catalog();
    let vendor = catalog.vendors().last().unwrap();
    assert_eq!(vendor.line_for(Change::CutDecoding(&["a b".into()])).unwrap(), "acmec --stop 'a b'");
    assert_eq!(vendor.compiled_file(b"\0ACME", "net.bin"), Some("a compiled Acme program"));
}

#[test]
fn a_reader_that_is_sure_outranks_one_that_finds_the_text_plausible() {
    let vendors = |line: &str| {
        let workspace =
            with_acme(&[format!("[info] Builder fail with status 1: No valid partition found\n{line}\n").as_bytes()]);
        workspace.runs.iter().map(|linked| linked.run.vendor.to_string()).collect::<Vec<_>>()
    };

    assert_eq!(vendors("Could it be out of scratch?"), ["hailo"]);
    assert_eq!(vendors("acmec: out of scratch"), ["hailo", "acme"]);
}
