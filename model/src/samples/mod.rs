//! One embedded sample for each vendor. The graphs are built here, and the logs were written by us.

mod yolo;

pub use yolo::Yolo;

use crate::error::Result;
use crate::input::Loaded;
use crate::project::Project;
use crate::units::Size;

pub struct Sample {
    /// For `--sample`.
    pub id: &'static str,
    pub device: &'static str,
    pub title: &'static str,
    pub story: &'static str,
    model: (Yolo, Size, i64, &'static str),
    log: &'static str,
    log_size: Option<Size>,
}

pub static SAMPLES: [Sample; 3] = [
    Sample {
        id: "metis",
        device: "Axelera Metis",
        title: "YOLO11n fails at 1504x1504",
        story: "The error lists three anonymous buffers. They belong to the attention block, which grows with the square of the pixels.",
        model: (Yolo::V11n, Size::new(1504, 1504), 80, "yolo11n"),
        log: include_str!("../../../assets/samples/metis.log"),
        log_size: Some(Size::new(1504, 1504)),
    },
    Sample {
        id: "mx3",
        device: "MemryX MX3",
        title: "YOLO11l asks for more chips",
        story: "It is short of A-cores, so no smaller input will help. It takes at least five chips, and the next size sold is eight.",
        model: (Yolo::V11l, Size::new(640, 640), 80, "yolo11l"),
        log: include_str!("../../../assets/samples/mx3.log"),
        log_size: Some(Size::new(640, 640)),
    },
    Sample {
        id: "hailo",
        device: "Hailo-10H",
        title: "YOLOv8s aborts at 4064x3040",
        story: "Two hours in, with a valid split into six contexts, it stops on a line that names no layer. Two limits before it were survived.",
        model: (Yolo::V8s, Size::new(4064, 3040), 2, "yolov8s"),
        log: include_str!("../../../assets/samples/hailo.log"),
        log_size: Some(Size::new(4064, 3040)),
    },
];

impl Sample {
    pub fn project(&self) -> Result<Project> {
        let (variant, size, classes, name) = self.model;
        let onnx = crate::onnx::encode(&variant.graph(size, classes)?);
        let mut project = Project::default();
        project.add(Loaded::from_bytes(&format!("sample-{name}.onnx"), &onnx)?)?;
        project.add(Loaded::from_bytes(&format!("sample-{}.log", self.id), self.log.as_bytes())?)?;
        let logs = project.sources.iter_mut().map(|source| &mut source.loaded.file);
        logs.chain(project.model_file.iter_mut().map(|model| &mut model.file))
            .for_each(|file| file.sample = Some(self.id));
        project.settings.described.size = self.log_size;
        Ok(project)
    }
}
