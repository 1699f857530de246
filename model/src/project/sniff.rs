//! Tells files apart by their first bytes, and names the wrong ones for what they are.

use crate::base::error::{Result, bail};
use crate::npu::catalog::compiled_file;

/// What a file holds.
#[derive(PartialEq)]
pub enum FileKind {
    Onnx,
    Gzip,
    Tar,
    Zip,
    Text,
}

/// How much of a file is looked at.
pub const HEAD_BYTES: u64 = 4096;

fn has_at(head: &[u8], offset: usize, magic: &[u8]) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(magic))
}

/// The kind of the file that starts with `head`, or why it is of no use.
pub fn file_kind(head: &[u8], name: &str) -> Result<FileKind> {
    if head.trim_ascii().is_empty() && head.len() < HEAD_BYTES as usize {
        bail!(Damaged, "the file is empty. Download, export or copy it again.");
    }

    if let Some(what) = foreign_format(head) {
        bail!(Unrecognised, "{what}");
    }

    if has_at(head, 0, b"\x1f\x8b") {
        return Ok(FileKind::Gzip);
    }

    if has_at(head, 0, b"PK\x03\x04") {
        return Ok(FileKind::Zip);
    }

    if has_at(head, 257, b"ustar") {
        return Ok(FileKind::Tar);
    }

    if let Some(what) = compiled_file(head, name) {
        bail!(Unrecognised, "{what}");
    }
    Ok(if looks_like_text(head) { FileKind::Text } else { FileKind::Onnx })
}

fn foreign_format(head: &[u8]) -> Option<&'static str> {
    let starts = |magic: &[u8]| head.starts_with(magic);
    let starts_as = |text: &str| {
        head.trim_ascii_start().get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text.as_bytes()))
    };

    let is_zip = starts(b"PK\x03\x04");
    let is_pickle = matches!(head, [0x80, 2..=5, ..]) || (is_zip && memchr::memmem::find(head, b".pkl").is_some());

    let what = if starts_as("version https://git-lfs") {
        "this is a Git LFS pointer, not the file itself. Run `git lfs pull` to fetch it."
    } else if is_pickle {
        "this is a PyTorch checkpoint or another pickle. Export the model to ONNX, for example with \
         `yolo export format=onnx` or torch.onnx.export."
    } else if has_at(head, 4, b"TFL3") {
        "this is a TFLite model. Convert it to ONNX, for example with tf2onnx."
    } else if starts(b"\x89HDF") {
        "this is a Keras or HDF5 file. Convert it to ONNX, for example with tf2onnx."
    } else if has_at(head, 4, b"\0\0\0\0{\"") {
        "this is a safetensors file, which holds weights but no graph. Export the model to ONNX."
    } else if starts(b"\x89PNG") || starts(b"\xff\xd8\xff") || starts(b"%PDF") {
        "this is a picture or a PDF. chipfit needs the log as text: copy it from the terminal."
    } else if starts_as("<!doctype html") || starts_as("<html") {
        "this is a web page, often saved in place of a download. Fetch the raw file."
    } else {
        return None;
    };

    Some(what)
}

fn looks_like_text(head: &[u8]) -> bool {
    // An ONNX file opens with its IR version as field 1, and is mostly names after that.
    if head.first() == Some(&0x08) {
        return false;
    }

    let (text, _, _) = encoding_rs::UTF_8.decode(head);
    let is_binary = |c: &char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\x0c' | '\x1b' | '\x07' | '\x08');

    // After a crash, a log often ends in zeros.
    let text = text.trim_end_matches('\0');
    !text.is_empty() && text.chars().filter(is_binary).count() * 50 <= text.chars().count()
}
