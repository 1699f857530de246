//! What Ultralytics' exporter takes and writes. It puts the height first.

use crate::base::size::Size;

/// The key of the size in a model's metadata.
pub(super) const SIZE_KEY: &str = "imgsz";

/// Reads `[height, width]`.
pub(super) fn parse_size(text: &str) -> Option<Size> {
    let [height, width]: [i64; 2] = serde_json::from_str(text).ok()?;
    Size::checked(width, height)
}

/// Writes `[height, width]`.
pub(super) fn size_text(size: Size) -> String {
    format!("[{}, {}]", size.height, size.width)
}

/// The argument that makes `yolo export` write a model of this size.
pub fn export_argument(size: Size) -> String {
    if size.width == size.height {
        format!("imgsz={}", size.width)
    } else {
        format!("imgsz={},{}", size.height, size.width)
    }
}
