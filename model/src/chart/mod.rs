//! Every chart, laid out once for the window and the reports alike.

mod floor;
mod layers;
mod limits;
mod map;
mod palette;
mod plot;
mod scene;
mod stages;
mod strip;

pub use floor::floor;
pub use layers::{LayerChart, ceiling};
pub use limits::limits;
pub use map::{CAMERAS, MapColour, map, map_extent};
pub use palette::Ink;
pub use plot::{Plot, Series, Style};
pub use scene::{Align, Area, Mark, Scene, Subject, Type, ticks};
pub use stages::{speeds, timeline};
pub use strip::{strip, strip_size_at};

/// The bundled font, whose widths the charts are laid out for.
pub const REGULAR_FONT: &[u8] = include_bytes!("../../../assets/fonts/Inter-Regular.otf");
pub const BOLD_FONT: &[u8] = include_bytes!("../../../assets/fonts/Inter-SemiBold.otf");

const NEEDS_MODEL: &str = "Add the ONNX model to see this.";
const NEEDS_DEVICE: &str = "Choose a device, or add a log that names one.";
