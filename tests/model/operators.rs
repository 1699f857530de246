//! Operator rules, before any compile.

use crate::common::*;
use chipfit_model::analysis::analyse;
use chipfit_model::analysis::status::Status;
use chipfit_model::analysis::sweep::sweep_sizes;
use chipfit_model::base::ids::TensorId;
use chipfit_model::graph::Attribute;
use chipfit_model::graph::builder::{Attributes, Builder, ConvShape};
use chipfit_model::graph::onnx::write::encode;
use chipfit_model::layers::cut::Cut;
use chipfit_model::npu::catalog::Catalog;
use chipfit_model::project::settings::Question;
use chipfit_model::project::workspace::Workspace;
use chipfit_model::samples::yolo::Yolo;
use serde_json::{Value, json};

/// Two convolutions, with whatever `middle` adds between them.
fn sandwich(middle: impl FnOnce(&mut Builder, TensorId) -> TensorId) -> Workspace {
    let mut builder = Builder::default();
    let image = builder.input("image", &[1, 3, 64, 64]);
    let first = builder.conv("first", image, ConvShape::new(3, 16, 3));
    let between = middle(&mut builder, first);
    builder.conv("last", between, ConvShape::new(16, 8, 1));
    workspace(&[&encode(&builder.finish().unwrap())])
}

fn with_node(op: &str, attributes: Attributes) -> Workspace {
    sandwich(|builder, map| builder.node(op, "odd", &[map], attributes))
}

fn ask(workspace: &Workspace, device: &str) -> Value {
    answer(workspace, &on(device, "64"))
}

#[test]
fn the_severity_decides_the_status_and_an_untested_compiler_lowers_it() {
    for (op, device, status, severity) in [
        ("Sin", "hailo8", "over", "fails"),
        ("Sin", "hailo10h", "at_risk", "risk"),
        ("Floor", "hailo8l", "at_risk", "wrong_results"),
        ("Log", "metis", "over", "fails"),
        ("Erf", "metis", "at_risk", "risk"),
    ] {
        let answer = ask(&with_node(op, vec![]), device);
        assert_holds(&answer, json!({"/verdict/status": status, "/verdict/resource": "operators"}));
        assert_holds(&answer, json!({"/diagnostics/0/node": "odd", "/diagnostics/0/severity": severity}));
        assert_eq!(answer["advice"][0]["kind"], "model");
    }
}

#[test]
fn a_diagnostic_names_the_attribute_the_limit_and_the_rewrite() {
    let window = |side| {
        with_node(
            "MaxPool",
            vec![("kernel_shape", Attribute::Ints(vec![1, side])), ("pads", Attribute::Ints(vec![0, 128, 0, 128]))],
        )
    };

    assert_says(
        ask(&window(256), "metis")["diagnostics"][0]["text"].as_str().unwrap(),
        &["odd", "kernel_shape=[1, 256]", "255 compiles", "two steps"],
    );
    assert_eq!(ask(&window(255), "metis")["diagnostics"], json!([]));

    let default_alpha = ask(&with_node("HardSigmoid", vec![]), "metis");
    assert_says(default_alpha["diagnostics"][0]["text"].as_str().unwrap(), &["alpha=0.2", "1/6"]);
}

#[test]
fn patterns_that_work_raise_no_alarm() {
    let gelu = sandwich(|builder, map| {
        let [root, one] = [1.414, 1.0].map(|value| builder.float(value));
        let scaled = builder.node("Div", "scaled", &[map, root], vec![]);
        let erf = builder.node("Erf", "erf", &[scaled], vec![]);
        let shifted = builder.node("Add", "shifted", &[erf, one], vec![]);
        builder.node("Mul", "gelu", &[map, shifted], vec![])
    });

    assert_eq!(ask(&gelu, "hailo8")["diagnostics"], json!([]));
    assert_eq!(ask(&with_node("Erf", vec![]), "hailo8")["verdict"]["status"], "over");

    let mean = |axes: &[i64]| ask(&with_node("ReduceMean", vec![("axes", Attribute::Ints(axes.into()))]), "metis");
    assert_eq!((&mean(&[2, 3])["diagnostics"], &mean(&[2])["verdict"]["status"]), (&json!([]), &json!("over")));

    let detector = workspace(&[&yolo(Yolo::V11n, "64")]);
    for device in ["hailo8", "mx3", "metis"] {
        assert_eq!(ask(&detector, device)["diagnostics"], json!([]), "{device}");
    }
}

#[test]
fn a_node_at_either_end_is_cut_off_and_the_cut_holds() {
    let mut builder = Builder::default();
    let image = builder.input("image", &[1, 3, 64, 64]);
    let early = builder.node("Round", "early", &[image], vec![]);
    let map = builder.conv("conv", early, ConvShape::new(3, 16, 3));
    builder.node("Sign", "late", &[map], vec![]);

    let workspace = workspace(&[&encode(&builder.finish().unwrap())]);
    let expected =
        json!({"/advice/0/paste": "end_node_names=[\"conv\"]", "/advice/1/paste": "start_node_names=[\"conv\"]"});
    assert_holds(&ask(&workspace, "hailo8"), expected);
    assert_eq!(ask(&workspace, "metis")["diagnostics"], json!([]));

    let cut = Some(Cut { start: vec!["conv".into()], end: vec!["conv".into()] });
    assert_eq!(answer(&workspace, &Question { cut, ..on("hailo8", "64") })["verdict"]["status"], "within_limits");
}

#[test]
fn sweeps_agree_with_single_answers_on_operators() {
    let sizes = ["32", "64", "256"].map(size);
    for (workspace, expected) in [
        (with_node("Erf", vec![]), [Status::Over, Status::AtRisk, Status::AtRisk]),
        (with_node("GlobalAveragePool", vec![]), [Status::Over, Status::WithinLimits, Status::Over]),
    ] {
        let question = on("metis", "64");
        let rows = sweep_sizes(&workspace, &question, &sizes).unwrap();
        assert_eq!(rows.iter().map(|row| row.status).collect::<Vec<_>>(), expected);
        assert_eq!(sizes.map(|size| analyse(&workspace, &question.at(size)).unwrap().verdict.status), expected);
    }
}

#[test]
fn a_cut_that_the_compiler_was_not_given_is_said_first() {
    let detector = workspace(&[&yolo(Yolo::V8s, "64")]);
    let answer = ask(&detector, "mx3");
    assert_holds(&answer, json!({"/notices/0/id": "assumed_cut", "/advice/0/paste": "mx_nc --autocrop"}));
    assert!(answer["verdict"]["summary"].as_str().unwrap().starts_with("If cut before its decoding"));
    assert_eq!(ask(&detector, "metis")["notices"], json!([]));
}

#[test]
fn every_rule_has_a_source_and_every_rule_that_a_message_names_exists() {
    for vendor in Catalog::default().vendors() {
        let rules = &vendor.operator_rules().rules;
        assert!(!rules.is_empty() && rules.iter().all(|rule| !rule.source.is_empty()));

        for id in vendor.messages().messages.iter().flat_map(|message| &message.rules) {
            assert!(rules.iter().any(|rule| rule.id == *id), "{id}");
        }
    }
}
