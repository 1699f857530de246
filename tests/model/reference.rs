//! The sample graphs against real exports, which are other people's and not in this repository.

use crate::common::*;
use chipfit_model::analysis::analyse;
use chipfit_model::layers::sized::LayerSize;
use chipfit_model::project::Project;
use chipfit_model::project::settings::Question;
use chipfit_model::project::workspace::Workspace;

/// A line for each layer, in an order that does not depend on the exporter.
fn layers(project: Project) -> Vec<String> {
    let workspace = Workspace::new(project).unwrap();
    let sized = analyse(&workspace, &Question::default().at(size("1280x736"))).unwrap().sized.unwrap();

    let mut lines = Vec::new();
    for id in sized.network.ids() {
        let LayerSize { weights, macs, .. } = sized.layer(id);
        lines.push(format!("{} {} {weights:?} {macs:?}", sized.network.operators_text(id), sized.shape_text(id)));
    }

    lines.sort();
    lines
}

#[test]
#[ignore = "needs ../shared/models"]
fn samples_have_the_layers_of_the_real_architectures() {
    for (id, file) in [("metis", "yolo11n-1504"), ("mx3", "yolo11l"), ("hailo", "yolov8s-2cls")] {
        let real = std::fs::read(root().join(format!("../shared/models/{file}.onnx"))).unwrap();
        assert_eq!(layers(Project { sources: vec![], ..sample(id) }), layers(project(&[&real])), "{id}");
    }
}
