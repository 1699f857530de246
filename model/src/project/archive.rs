//! Gzip, tar and zip, read within limits and never unpacked to disk.

use crate::base::error::{ErrorKind, Result, bail};
use crate::log::text::MAX_TEXT_BYTES;
use std::io::{self, Read, Seek};

const MAX_MEMBERS: usize = 10_000;

/// A file in an archive.
pub struct Member {
    pub path: String,
    pub bytes: Vec<u8>,
}

/// Reads at most what a text may be. A stream that is cut short gives what it has, like any cut log.
pub fn read_limited(source: impl Read, expected: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(MAX_TEXT_BYTES) as usize);
    let result = source.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes);

    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES >> 20;
        bail!(TooLarge, "it holds more than the limit of {limit} MiB. Keep the last run of the log and open that.");
    }

    if let Err(cause) = result
        && (bytes.is_empty() || cause.kind() != io::ErrorKind::UnexpectedEof)
    {
        bail!(Damaged, "it is damaged or cannot be read; copy it again: {cause}");
    }
    Ok(bytes)
}

/// The members of a tar whose paths `wanted` accepts. The others, weights above all, are seeked past.
pub fn tar_members(source: impl Read + Seek, wanted: impl Fn(&str) -> bool) -> Result<Vec<Member>> {
    let damaged = || ErrorKind::Damaged.wrap("the archive is damaged or truncated; copy it again");
    let mut archive = tar::Archive::new(source);
    let mut members = Vec::new();
    let mut total = 0u64;

    for (index, entry) in archive.entries_with_seek().map_err(damaged())?.enumerate() {
        let entry = entry.map_err(damaged())?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let length = entry.size();
        let is_wanted = entry.header().entry_type().is_file() && wanted(&path);

        total = total.saturating_add(if is_wanted { length } else { 0 });
        check_totals(index, total)?;

        if is_wanted {
            let bytes = read_limited(entry, length)?;
            if (bytes.len() as u64) < length {
                bail!(Damaged, "the archive is truncated inside '{path}'. Copy it again.");
            }
            members.push(Member { path, bytes });
        }
    }

    Ok(members)
}

/// The members of a zip whose paths `wanted` accepts.
pub fn zip_members(source: impl Read + Seek, wanted: impl Fn(&str) -> bool) -> Result<Vec<Member>> {
    let damaged = || ErrorKind::Damaged.wrap("the archive is damaged, encrypted or truncated; unpack or copy it again");
    let mut archive = zip::ZipArchive::new(source).map_err(damaged())?;
    let mut members = Vec::new();
    let mut total = 0u64;

    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged())?;
        let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if entry.is_file() && wanted(&path) {
            // The stated length gives a quick refusal, and the real one holds even if that is false.
            check_totals(index, total.saturating_add(entry.size()))?;
            let bytes = read_limited(entry, 0)?;
            total += bytes.len() as u64;
            members.push(Member { path, bytes });
        }

        check_totals(index, total)?;
    }

    Ok(members)
}

fn check_totals(index: usize, bytes: u64) -> Result<()> {
    if index >= MAX_MEMBERS || bytes > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES >> 20;
        bail!(
            TooLarge,
            "the archive unpacks to more than the limit of {limit} MiB or {MAX_MEMBERS} files. Unpack it, and open \
             the folder."
        );
    }

    Ok(())
}
