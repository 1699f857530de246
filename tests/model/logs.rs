//! What each vendor's reader takes from its files.

use crate::common::*;
use chipfit_model::analysis::analyse;
use chipfit_model::analysis::metric::Metric;
use chipfit_model::base::ids::LayerId;
use chipfit_model::base::units::{Bytes, Seconds};
use chipfit_model::project::settings::Question;
use serde_json::{Value, json};

#[track_caller]
fn reads(files: &[&str], expected: Value) {
    assert_holds(&check(&files.iter().map(|text| text.as_bytes()).collect::<Vec<_>>()), expected);
}

#[test]
fn a_hailo_core_log_gives_contexts_clusters_and_the_search() {
    reads(
        &[CORE_LOG],
        json!({
            "/verdict/status": "compiled", "/device": "hailo8l", "/fps/value": 250.0, "/fps/origin": "logged",
            "/runs/0/contexts/0/fps": 1250.5, "/runs/0/contexts/0/bottleneck": "conv2_sd0",
            "/runs/0/contexts/1/layers": ["conv4", "conv5"], "/runs/0/contexts/1/control": 25.0,
            "/runs/0/contexts/1/clusters/1": {"id": 4, "control": 75.0, "compute": 37.5, "memory": 30.0},
            "/runs/0/error": null, "/runs/0/size": null,
        }),
    );
    let workspace = workspace(&[CORE_LOG.as_bytes()]);
    let run = &workspace.runs[0].run;
    let search: Vec<_> =
        run.search().iter().map(|tried| (tried.fps.map(|fps| fps.0), tried.rejection.is_some())).collect();
    assert_eq!(search, [(Some(180.5), false), (None, true), (Some(150.25), true), (Some(250.0), false)]);

    let steps: Vec<_> = run.steps.iter().map(|step| (step.name.as_str(), step.duration)).collect();
    assert_eq!(steps, [("Mapping", Seconds(245.0)), ("Compilation", Seconds(3.0))]);

    let detail = run.detail::<chipfit_model::npu::hailo::detail::HailoDetail>().unwrap();
    assert_eq!(detail.traffic, Some(Bytes(32.0 * 32.0 * 16.0)));
    assert_eq!(detail.wires.iter().find(|wire| wire.from.starts_with("shortcut")).unwrap().rows, Some(6.0));
    assert!(run.findings.len() == 2 && run.findings.iter().all(|finding| !finding.is_fatal));
}

#[test]
fn at_level_max_the_selected_partition_need_not_be_the_last() {
    let attempt = |fps: u32| {
        format!(
            "[info] Performry Iteration #1\n[info] Applying selected partition to 1 contexts...\n\
         [info] net_context_0 - Bottleneck FPS: {fps} (layer: conv{fps})\n\
         [info] Partition passed at control_util 0.9.\n[info] Resolver passed at control_util 0.9 with {fps} FPS\n"
        )
    };

    let summary = "[info] Performance Flow Summary\n| 1 | 0.9 | 0.85 | 1 | 70.00 | Success - Selected |\n[info] Successful Compilation\n";
    reads(
        &[&([50, 70, 60].map(attempt).concat() + summary)],
        json!({
            "/runs/0/fps": 70.0, "/runs/0/contexts/0/bottleneck": "conv70", "/runs/0/options/level": "max",
        }),
    );
}

#[test]
fn a_failed_hailo_run_keeps_its_best_partition_and_invents_no_cause() {
    reads(
        &[HAILO_SAMPLE],
        json!({
            "/verdict/status": "failed", "/verdict/resource": null, "/verdict/nodes": [], "/largest_size": null,
            "/runs/0/error": "Value doesn't fit in field (119)", "/runs/0/fps": 9.556581, "/runs/0/contexts/1/fps": 38.09,
        }),
    );
    assert_eq!(workspace(&[HAILO_SAMPLE.as_bytes()]).runs.len(), 1);
}

#[test]
fn a_log_that_is_still_being_written_shows_the_best_partition_so_far() {
    let so_far = &CORE_LOG[..CORE_LOG.find("Partition iteration #3").unwrap()];
    reads(&[so_far], json!({"/verdict/status": "unfinished", "/runs/0/fps": 180.5, "/runs/0/contexts/1/fps": 520.25}));
}

#[test]
fn an_unknown_fatal_message_is_shown_word_for_word() {
    let answer =
        check(&[b"[info] Loading network parameters\n[info] Builder fail with status 7: The flux is sideways\n"]);
    assert_holds(&answer, json!({"/runs/0/error": "The flux is sideways", "/verdict/resource": null}));
    assert_says(
        answer["verdict"]["summary"].as_str().unwrap(),
        &["The flux is sideways", "does not know this message"],
    );
}

#[test]
fn memryx_logs_give_the_cut_the_chips_and_the_speed() {
    reads(&[MEMRYX_LOG], json!({"/verdict/status": "compiled", "/size": "128x96", "/chips": 2, "/runs/0/fps": 812.5}));
    let analysis = analyse(&workspace(&[&tiny(), MEMRYX_LOG.as_bytes()]), &Question::default()).unwrap();
    assert_eq!(analysis.sized.unwrap().network.cut.end, ["/down/Relu"]);
    reads(
        &["Total M-Cores: 100 / 384\nTotal A-Cores: 200 / 192\nTotal WMem: 1000.5 / 21504 KByte\n"],
        json!({
            "/verdict/status": "failed", "/verdict/resource": "a_cores", "/chips": 2, "/min_chips": 3,
            "/runs/0/resources/2/needed": 1_024_512,
        }),
    );
    reads(
        &["app | starting\napp | memryx.errors.OperatorError: Matmul ('/m/MatMul') is not supported\napp | bye\n"],
        json!({
            "/runs/0/vendor": "memryx", "/runs/0/outcome": "failed", "/verdict/resource": null,
        }),
    );
    reads(
        &[MEMRYX_LOG, "Ran 100 frames\nAverage FPS: 700.25\nAverage System Latency: 3 ms\n"],
        json!({"/runs/0/measured_fps/mx_bench": 700.25}),
    );
}

#[test]
fn axelera_files_give_the_pools_the_size_and_the_speed() {
    let yaml = "models:\n  net:\n    input_tensor_layout: NHWC\n    input_tensor_shape: [1, 1088, 1504, 3]\n";
    reads(
        &[yaml, METIS_SAMPLE],
        json!({
            "/size": "1504x1088", "/verdict/resource": "l1", "/verdict/origin": "logged",
            "/runs/0/resources/0/needed": 5_302_336, "/runs/0/resources/0/available": 4_011_520, "/runs/0/resources/1/needed": null,
        }),
    );
    let pools = r#"{"memory_pools": [{"memory": "l2", "size": 100, "depth": 2}, {"memory": "l2", "size": 50}]}"#;
    reads(&[pools], json!({"/verdict/status": "compiled", "/runs/0/resources/0/needed": 250}));
    reads(
        &["Metis Core 0 : 50.5fps\nMetis : 202.0fps\n"],
        json!({"/fps/value": 202.0, "/runs/0/measured_fps/Metis Core 0": 50.5}),
    );
    reads(
        &["WARNING : Unsatisfied constraint: pads\nINFO    : Successfully deployed network\n"],
        json!({
            "/verdict/status": "compiled", "/runs/0/findings/0/fatal": false,
        }),
    );
}

const NETWORK_DESCRIPTION: &str = r#"{"name": "tiny", "net_params": {}, "layers": {
  "tiny/input_layer1": {"type": "input_layer", "input": [], "output_shapes": [[-1, 64, 64, 3]], "original_names": ["image"]},
  "tiny/conv9": {"type": "conv", "input": ["tiny/input_layer1"], "output_shapes": [[-1, 32, 32, 16]],
                 "params": {"kernel_shape": [3, 3, 3, 16]}, "original_names": ["/stem/Conv", "/stem/Relu"]}}}"#;

fn tar_of(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_ustar();
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, name, content).unwrap();
    archive.into_inner().unwrap()
}

#[test]
fn a_network_description_states_names_and_stands_in_for_the_model() {
    for file in [NETWORK_DESCRIPTION.as_bytes(), &tar_of("tiny.hn", NETWORK_DESCRIPTION.as_bytes())] {
        let alone = analyse(&workspace(&[file]), &Question::default()).unwrap();
        assert_eq!(alone.metric(LayerId(1), Metric::Whole).unwrap().value.number, 32.0 * 32.0 * 16.0);
        assert_holds(
            &check(&[&tiny(), file, b"[info] Successful Compilation\n"]),
            json!({
                "/runs/0/links/conv9": ["/stem/Conv", "/stem/Relu"], "/runs/0/link_origins/conv9": "stated", "/runs/0/size": "64x64",
            }),
        );
    }
}

#[test]
fn a_model_script_gives_options_precision_and_the_placement() {
    let script = "performance_param(compiler_optimization_level=0)\ninput_conversion(input_layer1, nv12_to_rgb)\n\
                  quantization_param([conv5], precision_mode=a16_w16)\n\
                  first = context([conv1, conv2_sd0])\nsecond = context([conv4])\nsecond.place(4, [conv4])\n";
    let analysis =
        analyse(&workspace(&[&tiny(), CORE_LOG.as_bytes(), script.as_bytes()]), &Question::default()).unwrap();
    assert_eq!(json!(analysis.options), json!({"level": "0", "input_format": "nv12"}));
    let sized = analysis.sized.unwrap();
    assert_eq!(json!(sized.precision.wide_layers), json!(["/head/Conv"]));
    let clusters = &analysis.mapping.occupancy.rows[1].units;
    assert_eq!(
        (&*clusters[2].label, &clusters[2].layers),
        ("Cluster 4", &Some(vec![sized.network.find("/down/Conv").unwrap()]))
    );
    assert_eq!(clusters[0].layers, None);
}
