//! A file's bytes, and their text however an editor saved it.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::error::{Fault, Parsed};
use crate::base::error::within_limit;
use crate::base::limits;

fn check_size(bytes: u64) -> Parsed<()> {
    let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
    Ok(within_limit("the file's size in bytes", bytes, limits::MAP_FILE_BYTES)?)
}

/// Opening a pipe or a device could wait for ever.
pub(super) fn check_ordinary(path: &Path) -> Parsed<()> {
    if path.exists() && !path.is_file() {
        return Err(Fault::new("it is not an ordinary file"));
    }
    Ok(())
}

pub(super) fn read(path: &Path) -> Parsed<Vec<u8>> {
    let unreadable = |error| Fault::new(format!("cannot be read: {error}"));
    check_size(fs::metadata(path).map_err(unreadable)?.len())?;
    let mut bytes = Vec::new();
    // A pipe has no size to ask for. One byte too many is enough for `decode` to refuse it.
    let mut file = File::open(path).map_err(unreadable)?.take(limits::MAP_FILE_BYTES as u64 + 1);
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// Reads UTF-8, and UTF-16 with a byte order mark. Anything else is taken as Latin-1.
pub(super) fn decode(bytes: &[u8]) -> Parsed<Cow<'_, str>> {
    check_size(bytes.len() as u64)?;
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map(Cow::Owned).map_err(Fault::new)
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Ok(str::from_utf8(rest)
            .map_or_else(|_| rest.iter().copied().map(char::from).collect(), Cow::Borrowed)),
    }
}

/// The number of the line that holds the byte at `offset`.
#[cfg(feature = "tiled")]
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
