//! From bytes to characters, whatever saved them.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::borrow::Cow;

/// UTF-16 is known by its mark, or by the zero in every other byte of plain letters.
fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(512) & !1];
    let zeros = |first: usize| head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    match bytes {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if zeros(1) * 4 > head.len() && zeros(0) * 16 < head.len() => Some(UTF_16LE),
        _ if zeros(0) * 4 > head.len() && zeros(1) * 16 < head.len() => Some(UTF_16BE),
        _ => None,
    }
}

pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Some(encoding) = utf16(bytes) {
        return encoding.decode_with_bom_removal(bytes).0;
    }
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    // Stray Latin-1 sits among valid UTF-8, so only the bytes that are not UTF-8 are read as that.
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text.into()
}

/// Whether a file that starts with `head` is text.
pub fn looks_like_text(head: &[u8]) -> bool {
    let text = decode(head);
    let is_binary = |c: &char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\x0c' | '\x1b' | '\x07' | '\x08');
    // An ONNX file opens with its IR version as field 1, and is mostly names after that.
    head.first() != Some(&0x08) && text.chars().filter(is_binary).count() * 50 <= text.chars().count()
}
