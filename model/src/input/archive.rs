//! Gzip and tar, read within limits and never unpacked to disk.

use crate::error::{Result, about, bail};
use crate::log::MAX_TEXT_BYTES;
use std::io::{Read, Seek};

const MAX_MEMBERS: usize = 10_000;

/// Reads at most what a text may be. A gzip stream that is cut short gives what it has, like any cut log.
pub fn read_limited(source: impl Read, expected: u64, is_gzip: bool) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(MAX_TEXT_BYTES) as usize);
    let result = match is_gzip {
        true => flate2::read::MultiGzDecoder::new(source).take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes),
        false => source.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes),
    };
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        bail!(
            "it holds more than the limit of {} MiB. Keep the last run of the log and open that.",
            MAX_TEXT_BYTES >> 20
        );
    }
    match result {
        Err(cause) if bytes.is_empty() || cause.kind() != std::io::ErrorKind::UnexpectedEof => {
            Err(about("it is damaged or cannot be read; copy it again")(cause))
        }
        _ => Ok(bytes),
    }
}

/// The members whose names `wanted` accepts. The others, weights above all, are seeked past.
pub fn members(source: impl Read + Seek, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Vec<u8>)>> {
    let damaged = || about("the archive is damaged or truncated; copy it again");
    let (mut archive, mut members, mut total) = (tar::Archive::new(source), Vec::new(), 0u64);
    for (index, entry) in archive.entries_with_seek().map_err(damaged())?.enumerate() {
        let entry = entry.map_err(damaged())?;
        let (name, length) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        let is_wanted = entry.header().entry_type().is_file() && wanted(&name);
        total = total.saturating_add(if is_wanted { length } else { 0 });
        if index >= MAX_MEMBERS || total > MAX_TEXT_BYTES {
            bail!(
                "the archive unpacks to more than the limit of {} MiB or {MAX_MEMBERS} files. Open the files in it one by one.",
                MAX_TEXT_BYTES >> 20
            );
        }
        if is_wanted {
            let bytes = read_limited(entry, length, false)?;
            if (bytes.len() as u64) < length {
                bail!("the archive is truncated inside '{name}'. Copy it again.");
            }
            members.push((name, bytes));
        }
    }
    Ok(members)
}
