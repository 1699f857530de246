//! The embedded samples. The graphs are built here, and the logs were written by us.

pub mod yolo;

use crate::base::error::Result;
use crate::base::size::Size;
use crate::graph::onnx::write::encode;
use crate::project::Project;
use crate::project::open::Loaded;
use yolo::Yolo;

/// A model and a log that show one case.
pub struct Sample {
    /// For `--sample`.
    pub id: &'static str,
    /// The name of its device.
    pub device: &'static str,
    /// What happens.
    pub title: &'static str,
    /// Why it is worth a look.
    pub story: &'static str,
    variant: Yolo,
    size: Size,
    classes: i64,
    log: &'static str,
}

/// In the order of the start screen.
pub static SAMPLES: [Sample; 4] = [
    Sample {
        id: "metis",
        device: "Axelera Metis",
        title: "YOLO11n fails at 1504x1504",
        story: "The error lists three anonymous buffers. They belong to the attention block, which grows with the \
                square of the pixels.",
        variant: Yolo::V11n,
        size: Size::new(1504, 1504),
        classes: 80,
        log: include_str!("../../../assets/samples/metis.log"),
    },
    Sample {
        id: "mx3",
        device: "MemryX MX3",
        title: "YOLO11l asks for more chips",
        story: "It is short of A-cores, so no smaller input will help. It takes at least five chips, and the next \
                size sold is eight.",
        variant: Yolo::V11l,
        size: Size::new(640, 640),
        classes: 80,
        log: include_str!("../../../assets/samples/mx3.log"),
    },
    Sample {
        id: "hailo",
        device: "Hailo-10H",
        title: "YOLOv8s aborts at 4064x3040",
        story: "Two hours in, with a valid split into six contexts, it stops on a line that names no layer. Two \
                limits before it were survived.",
        variant: Yolo::V8s,
        size: Size::new(4064, 3040),
        classes: 2,
        log: include_str!("../../../assets/samples/hailo.log"),
    },
    Sample {
        id: "parse",
        device: "Hailo-8L",
        title: "YOLO11n does not parse",
        story: "Its decoding was left in the graph. The parser recommends end nodes that would fail later; the head \
                convolutions are the cure.",
        variant: Yolo::V11n,
        size: Size::new(640, 640),
        classes: 80,
        log: include_str!("../../../assets/samples/parse.log"),
    },
];

impl Sample {
    /// The sample with this id.
    pub fn named(id: &str) -> Option<&'static Sample> {
        SAMPLES.iter().find(|sample| sample.id == id)
    }

    /// Its model and its log, opened.
    pub fn project(&self) -> Result<Project> {
        let onnx = encode(&self.variant.graph(self.size, self.classes)?);
        let mut project = Project::default();
        project.add(Loaded::from_bytes(&format!("sample-{}.onnx", self.variant), &onnx)?)?;
        project.add(Loaded::from_bytes(&format!("sample-{}.log", self.id), self.log.as_bytes())?)?;

        let logs = project.sources.iter_mut().map(|source| &mut source.file);
        for file in logs.chain(project.model_file.iter_mut().map(|model| &mut model.file)) {
            file.sample = Some(self.id);
        }

        project.settings.described.size = Some(self.size);
        Ok(project)
    }
}
