//! Tells files apart by their first bytes, and names the wrong ones for what they are.

use crate::error::{Result, bail};
use crate::log::looks_like_text;

pub enum Format {
    Onnx,
    Gzip,
    Tar,
    Text,
}

pub const HEAD_BYTES: u64 = 4096;

pub fn format(head: &[u8], name: &str) -> Result<Format> {
    let holds = |needle: &[u8]| memchr::memmem::find(head, needle).is_some();
    let at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    let starts_as = |text: &str| {
        head.trim_ascii_start().get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text.as_bytes()))
    };
    let is_zip = at(0, b"PK\x03\x04");
    let wrong = match () {
        () if head.trim_ascii().is_empty() && head.len() < HEAD_BYTES as usize => {
            "the file is empty. Download, export or copy it again."
        }
        () if starts_as("version https://git-lfs") => {
            "this is a Git LFS pointer, not the file itself. Run `git lfs pull` to fetch it."
        }
        () if (is_zip && holds(b".pkl")) || matches!(head, [0x80, 2..=5, ..]) => {
            "this is a PyTorch checkpoint or another pickle. Export the model to ONNX, for example with `yolo export format=onnx` or torch.onnx.export."
        }
        () if is_zip => "this is a ZIP archive. Unpack it, and open the model and the logs in it.",
        () if at(4, b"TFL3") => "this is a TFLite model. Convert it to ONNX, for example with tf2onnx.",
        () if at(0, b"\x01HEF") => {
            "this is a compiled Hailo HEF file. Open the ONNX model and hailo_sdk.core.log instead."
        }
        () if at(0, b"\x89HDF") => "this is a Keras or HDF5 file. Convert it to ONNX, for example with tf2onnx.",
        () if at(8, b"{\"") && at(4, &[0; 4]) => {
            "this is a safetensors file, which holds weights but no graph. Export the model to ONNX."
        }
        () if at(0, b"\x89PNG") || at(0, b"\xff\xd8\xff") || at(0, b"%PDF") => {
            "this is a picture or a PDF. chipfit needs the log as text: copy it from the terminal."
        }
        () if starts_as("<!doctype html") || starts_as("<html") => {
            "this is a web page, often saved in place of a download. Fetch the raw file."
        }
        () if at(0, b"\x1f\x8b") => return Ok(Format::Gzip),
        () if at(257, b"ustar") => return Ok(Format::Tar),
        // A DFP has no published signature, so its ending is all there is to go by.
        () if name.to_lowercase().ends_with(".dfp") => {
            "this is a compiled MemryX DFP file. Open the ONNX model and memryx.neural_compiler.log instead."
        }
        () if matches!(head, [1..=16, 0, 0, 0, 0, 0, 0, 0, ..]) => {
            "this is no ONNX model; it may be a compiled file such as a MemryX DFP. Open the ONNX model and the compile log instead."
        }
        () if looks_like_text(head) => return Ok(Format::Text),
        () => return Ok(Format::Onnx),
    };
    bail!("{wrong}")
}
