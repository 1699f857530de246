//! The three cases, anchoring, brackets, advice and device profiles.

use crate::common::*;
use chipfit_model::internal::*;
use serde_json::{Value, json};

fn ask(id: &str, question: Question) -> Value {
    answer(&Study::new(sample(id)).unwrap(), &question)
}

fn at(text: &str) -> Question {
    Question::default().at(size(text))
}

fn with(mut question: Question, name: &str, value: &str) -> Question {
    question.options.insert(name.into(), value.into());
    question
}

fn advice(study: &Study, question: &Question) -> String {
    let line = |advice: &Advice| format!("{} [{}]\n", advice.title, advice.paste.as_deref().unwrap_or(""));
    Report::new(study, question).unwrap().advice.iter().map(line).collect()
}

#[test]
fn metis_blames_the_attention_block_to_the_byte() {
    assert_holds(
        &ask("metis", Question::default()),
        json!({
            "/verdict/status": "failed", "/verdict/nodes/0": "/model.10/m/m.0/attn/MatMul", "/largest_size": "1376x1376",
        }),
    );
    assert_holds(
        &ask("metis", at("1504x1088")),
        json!({
            "/verdict/status": "within_limits", "/resources/0/needed": 2_764_672, "/resources/0/origin": "estimated",
            "/runs/0/resources/0/needed": 5_302_336,
        }),
    );
    assert_holds(&ask("metis", at("1408")), json!({"/verdict/status": "over", "/verdict/resource": "l1"}));
}

#[test]
fn mx3_short_of_cores_is_not_helped_by_a_smaller_input() {
    let small = ask("mx3", at("320"));
    assert_holds(
        &small,
        json!({
            "/verdict/status": "over", "/verdict/resource": "a_cores", "/resources/1/needed": 444, "/min_chips": 5, "/largest_size": null,
        }),
    );
    assert_says(
        small["verdict"]["summary"].as_str().unwrap(),
        &["A smaller input will not help", "the next size sold is 8"],
    );
    let chips =
        Study::new(sample("mx3")).unwrap().analyse(&Question::default()).unwrap().picture.floor.rows.remove(0).1;
    assert_eq!(chips.iter().map(|chip| chip.is_missing).collect::<Vec<_>>(), [false, false, false, false, true]);
}

#[test]
fn at_the_logged_size_the_picture_is_the_log_and_elsewhere_an_estimate() {
    let study = study(&[&tiny(), CORE_LOG.as_bytes()]);
    let [logged, larger] = [Question::default(), at("128")].map(|question| study.analyse(&question).unwrap().picture);
    assert_eq!(logged.fps, Some(Figure::logged(250.0)));
    assert!((logged.schedule.overhead.unwrap().value - (4.0 - 1000.0 / 1250.5 - 2.0)).abs() < 1e-9);
    let slowest = larger.schedule.stages[1].fps.unwrap();
    assert_eq!((larger.schedule.stages.len(), slowest.value, slowest.origin), (2, 125.0, Origin::Estimated));
    assert!(slowest.low < slowest.value && slowest.value < slowest.high);
}

#[test]
fn real_results_bracket_the_limit_and_outrank_the_estimate() {
    let mut project = project(&[&tiny()]);
    project.settings.remembered =
        ["256x256 compiled device=hailo8", "1024x1024 failed device=hailo8"].map(|text| text.parse().unwrap()).into();
    let study = Study::new(project).unwrap();
    let status = |question| study.analyse(&question).unwrap().verdict.status;
    let expected = [Status::WithinLimits, Status::Compiled, Status::AtRisk, Status::Failed, Status::Over];
    assert_eq!(["128", "256", "600", "1024", "1200"].map(|side| status(on("hailo8", side))), expected);
    assert_eq!(status(with(on("hailo8", "1200"), "level", "0")), Status::WithinLimits);
    assert_says(&advice(&study, &on("hailo8", "1024")), &["Compile 512x512 next [imgsz=512]"]);
}

#[test]
fn advice_comes_with_the_line_to_paste_and_holds_when_applied() {
    let cases: [(&str, &[&str]); 3] = [
        ("metis", &["Use 1376x1376 [imgsz=1376]", "Use 1504x1280 [imgsz=1280,1504]", "Cut the frame into"]),
        ("mx3", &["Resolution is not the problem", "Use 8 chips [mx_nc -c 8]"]),
        ("hailo", &["[performance_param(compiler_optimization_level=0)]"]),
    ];
    for (id, expected) in cases {
        let study = Study::new(sample(id)).unwrap();
        assert_says(&advice(&study, &Question::default()), expected);
        for (question, status, _) in
            Report::new(&study, &Question::default()).unwrap().advice.into_iter().filter_map(|advice| advice.tried)
        {
            assert!(!status.is_bad());
            assert_eq!(study.analyse(&question).unwrap().verdict.status, status);
        }
    }
}

#[test]
fn the_size_for_a_target_speed_is_the_last_that_holds_it() {
    let study = study(&[&yolo(Yolo::V8s, "640")]);
    let report = Report::new(&study, &Question { target_fps: Some(100.0), ..on("metis", "640") }).unwrap();
    let (question, _, fps) =
        report.advice.iter().find(|advice| advice.title.contains("for 100")).unwrap().tried.clone().unwrap();
    let next = question.size.unwrap().width + 32;
    assert!(fps.unwrap().value >= 100.0);
    assert!(study.analyse(&question.at(Size::new(next, next))).unwrap().picture.fps.unwrap().value < 100.0);
}

#[test]
fn hailo_what_ifs_move_the_speed_the_right_way() {
    let (study, plain) = (study(&[&yolo(Yolo::V8s, "640")]), with(on("hailo8l", "1280"), "level", "1"));
    let fps = |question: Question| study.analyse(&question).unwrap().picture.fps.unwrap().value;
    let (usual, on_one_lane) = (fps(plain.clone()), with(plain.clone(), "link", "pcie2x1"));
    assert!(fps(with(plain.clone(), "batch", "8")) > usual);
    assert!(fps(on_one_lane.clone()) < usual);
    assert!(fps(with(on_one_lane.clone(), "input_format", "nv12")) > fps(on_one_lane));
    assert!(fps(Question { precision: Some(Precision { bits: 16, ..Precision::default() }), ..plain.clone() }) < usual);
    assert!(fps(plain.at(size("640"))) > usual);
    assert_refused(study.analyse(&with(plain, "level", "9")), &["1, 0, max"]);
}

#[test]
fn a_dilated_convolution_needs_every_row_that_it_spans() {
    let mut b = Builder::default();
    let image = b.input("image", &[1, 3, 64, 64]);
    let inputs = [b.conv("wide", image, (3, 2048), 1, 1, 1), b.weights("weight", &[64, 2048, 3, 3])];
    b.node(
        "Conv",
        "dilated",
        &inputs,
        vec![("dilations", Attribute::Ints(vec![24; 2])), ("pads", Attribute::Ints(vec![24; 4]))],
    );
    assert_holds(
        &answer(&study(&[&encode(&b.finish().unwrap())]), &on("metis", "64")),
        json!({
            "/verdict/status": "over", "/verdict/nodes": ["dilated"], "/resources/0/needed": 49 * 64 * 2048 + 64 * 64,
        }),
    );
}

#[test]
fn a_sweep_agrees_with_single_answers() {
    let study = study(&[&yolo(Yolo::V11n, "640")]);
    for device in ["metis", "mx3", "hailo8l"] {
        let question = on(device, "640");
        let map = study.size_map(&question, size("2048"), 4, true, &Progress::default()).unwrap();
        assert_eq!(map.cells.len(), 16);
        for (index, cell) in map.cells.iter().enumerate() {
            let alone = study.analyse(&question.at(Size::new(map.widths[index % 4], map.heights[index / 4]))).unwrap();
            assert_eq!(
                cell.map(|cell| (cell.status, cell.fps)),
                Some((alone.verdict.status, alone.picture.fps.map(|fps| fps.value)))
            );
        }
    }
}

#[test]
fn a_profile_of_ones_own_is_used_and_a_wrong_one_explained() {
    let profile = |pointer: &str, value: Value| {
        let mut profile: Value = serde_json::from_str(include_str!("../../assets/devices/metis.json")).unwrap();
        profile["id"] = json!("mine");
        *profile.pointer_mut(pointer).unwrap() = value;
        profile.to_string().into_bytes()
    };
    let cramped = profile("/facts/l1_bytes/value", json!(1000));
    assert_holds(
        &answer(&study(&[&cramped, &tiny()]), &on("mine", "64")),
        json!({"/verdict/status": "over", "/resources/0/available": 1000}),
    );
    for (pointer, value, says) in [
        ("/facts/l1_bytes/value", json!(-1), "positive number"),
        ("/facts/l1_bytes/source", json!(""), "has no source"),
        ("/facts", json!({}), "lacks 'cores'"),
        ("/vendor", json!("nobody"), "Known vendors: hailo"),
        ("/chipfit_device", json!(2), "newer chipfit"),
        ("/name", json!(5), "line 1"),
    ] {
        assert_refused(try_project(&[&profile(pointer, value)]), &[says]);
    }
}
