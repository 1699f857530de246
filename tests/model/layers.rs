//! Fusing, cutting, and each layer's bytes.

use crate::common::*;
use chipfit_model::internal::*;

fn analyse(model: &[u8], question: Question) -> (Analysis, Measured) {
    let analysis = study(&[model]).analyse(&question).unwrap();
    let measured = analysis.measured.clone().unwrap();
    (analysis, measured)
}

#[test]
fn activations_fuse_and_decoding_is_left_to_the_host() {
    let (_, measured) = analyse(&yolo(Yolo::V11n, "640"), Question::default());
    let network = &measured.network;
    assert_eq!(network.layer(network.find("/model.0/act/Mul").unwrap()).operators, "Conv + Sigmoid + Mul");
    assert_eq!(network.cut.end.len(), 6);
    assert!(network.cut.end.iter().all(|name| name.ends_with(".2/Conv")));
    assert_eq!(network.find("/model.23/dfl/conv/Conv"), None);
}

#[test]
fn bytes_work_lifetimes_and_lag_follow_from_the_shapes() {
    let (analysis, measured) = analyse(&tiny(), Question::default().at(size("128x64")));
    let [stem, second, add] = ["/stem/Conv", "/b/Conv", "/Add"].map(|name| measured.network.find(name).unwrap());
    let figure = |id, metric| analysis.metric(id, metric).unwrap().value;
    let map = 64.0 * 32.0 * 16.0;
    assert_eq!(figure(stem, Metric::Whole), map);
    assert_eq!(figure(stem, Metric::Weights), 16.0 * 27.0 + 16.0);
    assert_eq!(figure(stem, Metric::Macs), map * 27.0);
    // Its input, its output, and the skip around it.
    assert_eq!(figure(second, Metric::Live), 3.0 * map);
    // Two 3x3 convolutions each lag a row.
    assert_eq!(measured.inputs(add).map(|edge| edge.rows).collect::<Vec<_>>(), [3.0, 1.0]);
}

#[test]
fn each_device_pads_in_its_own_way_and_precision_scales() {
    let whole = |question| analyse(&tiny(), question).0.metric(LayerId(1), Metric::Whole).unwrap().value;
    assert_eq!(whole(on("metis", "60")), 30.0 * 30.0 * 64.0);
    assert_eq!(whole(on("hailo8", "60")), 30.0 * 32.0 * 16.0);
    assert_eq!(whole(on("mx3", "60")), 30.0 * 30.0 * 20.0);
    let wide = Some(Precision { bits: 16, ..Precision::default() });
    assert_eq!(whole(Question { precision: wide, ..on("mx3", "60") }), 30.0 * 30.0 * 40.0);
}

#[test]
fn attention_grows_with_the_square_of_the_pixels() {
    let (_, measured) = analyse(&yolo(Yolo::V11n, "640"), Question::default());
    let growth = |name| measured.growth(measured.network.find(name).unwrap());
    assert_eq!(growth("/model.0/conv/Conv"), Some(Growth::Pixels));
    assert_eq!(growth("/model.10/m/m.0/attn/MatMul"), Some(Growth::PixelsSquared));
}

#[test]
fn the_user_can_move_the_cut() {
    let cut = |start: &str, end: &str| Question {
        cut: Some(Cut { start: vec![start.into()], end: vec![end.into()] }),
        ..Question::default()
    };
    let (_, measured) = analyse(&tiny(), cut("/a/Conv", "/b/Relu"));
    let names: Vec<&str> = measured.network.layers.iter().map(|layer| layer.name.as_str()).collect();
    assert_eq!(names, ["/stem/Relu_output_0", "/a/Conv", "/b/Conv"]);
    assert_refused(study(&[&tiny()]).analyse(&cut("/b/Conv", "/a/Conv")), &["no layer lies between"]);
    assert_refused(study(&[&tiny()]).analyse(&cut("/a/Conv", "/z")), &["no node '/z'"]);
}

#[test]
fn modules_begin_below_a_wrapper_that_all_layers_share() {
    for wrapper in ["", "/net/body"] {
        let mut graph = tiny_with("/head/Conv", 8);
        graph.nodes.iter_mut().for_each(|node| node.name.insert_str(0, wrapper));
        let (_, measured) = analyse(&encode(&graph), Question::default());
        let modules: Vec<_> = measured.network.layers.iter().map(|layer| layer.module().replace(wrapper, "")).collect();
        assert_eq!(modules, ["", "/stem", "/a", "/b", "", "/down", "/head"]);
    }
}
