//! The sample graphs against real exports, which are other people's and not in this repository.

use crate::common::*;
use chipfit_model::internal::*;

fn layers(project: Project) -> Vec<(String, String, Option<f64>, Option<f64>)> {
    let measured =
        Study::new(project).unwrap().analyse(&Question::default().at(size("1280x736"))).unwrap().measured.unwrap();
    let describe = |id| {
        let size = measured.layer(id);
        (measured.network.layer(id).operators.clone(), measured.shape_text(id), size.weight_bytes, size.macs)
    };
    let mut layers: Vec<_> = measured.network.ids().map(describe).collect();
    layers.sort_by(|a, b| a.partial_cmp(b).unwrap());
    layers
}

#[test]
#[ignore = "needs ../shared/models"]
fn samples_have_the_layers_of_the_real_architectures() {
    for (id, file) in [("metis", "yolo11n-1504"), ("mx3", "yolo11l"), ("hailo", "yolov8s-2cls")] {
        let real = std::fs::read(root().join(format!("../shared/models/{file}.onnx"))).unwrap();
        assert_eq!(layers(Project { sources: vec![], ..sample(id) }), layers(project(&[&real])), "{id}");
    }
}
