//! A tile layer's data, in any encoding, as global tile ids.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use flate2::read::{GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use super::model::{Data, Layer};
use crate::map::load::error::{Fault, Parsed, quoted};

/// The top four bits of an id flip or turn the tile.
pub(super) const ID_BITS: u32 = 0x0FFF_FFFF;
pub(super) const FLIPPED_ACROSS: u32 = 1 << 31;
pub(super) const FLIPPED_DOWN: u32 = 1 << 30;
pub(super) const FLIPPED_DIAGONALLY: u32 = 1 << 29;

/// Exactly `count` ids, with their flip flags. The caller has checked `count` against the limit.
pub(super) fn decode<'a>(layer: &Layer, data: &'a Data, count: usize) -> Parsed<Cow<'a, [u32]>> {
    let gids: Cow<[u32]> = match (data, layer.encoding.to_ascii_lowercase().as_str()) {
        (Data::Numbers(gids), _) => gids.into(),
        (Data::Encoded(text), "csv") => csv(text, count)?.into(),
        (Data::Encoded(text), "base64") => binary(text, &layer.compression, count)?.into(),
        (Data::Encoded(_), other) => {
            return Err(Fault::new(format!(
                "the encoding {} is neither csv nor base64",
                quoted(other)
            )));
        }
    };
    match gids.len() {
        len if len < count => {
            Err(Fault::new(format!("its data ends after {len} of {count} tiles")))
        }
        len if len > count => {
            Err(Fault::new(format!("its data holds more than its {count} tiles")))
        }
        _ => Ok(gids),
    }
}

fn csv(text: &str, count: usize) -> Parsed<Vec<u32>> {
    let fields = text.split([',', '\n']).map(str::trim).filter(|field| !field.is_empty());
    let gid = |(index, field): (usize, &str)| {
        let cause = || format!("value {} of its data, {}, is no tile id", index + 1, quoted(field));
        field.parse().map_err(|_| Fault::new(cause()))
    };
    fields.take(count + 1).enumerate().map(gid).collect()
}

fn binary(text: &str, compression: &str, count: usize) -> Parsed<Vec<u32>> {
    let letters: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let packed = base64::engine::general_purpose::STANDARD
        .decode(letters)
        .map_err(|error| Fault::new(format!("its data is not valid base64: {error}")))?;
    let packed = packed.as_slice();
    let damaged = |error: &dyn std::error::Error| {
        Fault::new(format!("its {compression} data is damaged: {error}"))
    };
    let unpacker: Box<dyn Read> = match compression.to_ascii_lowercase().as_str() {
        "" => Box::new(packed),
        "gzip" => Box::new(GzDecoder::new(packed)),
        "zlib" => Box::new(ZlibDecoder::new(packed)),
        "zstd" => {
            check_zstd_window(packed)?;
            Box::new(StreamingDecoder::new(packed).map_err(|error| damaged(&error))?)
        }
        other => {
            return Err(Fault::new(format!(
                "the compression {} is none of gzip, zlib and zstd",
                quoted(other)
            )));
        }
    };
    // Stopping one tile past the layer's size is what bounds a file made to swell.
    let mut bytes = Vec::new();
    unpacker
        .take(4 * (count as u64 + 1))
        .read_to_end(&mut bytes)
        .map_err(|error| damaged(&error))?;
    match bytes.as_chunks() {
        (gids, []) => Ok(gids.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Err(Fault::new("its data ends in the middle of a tile")),
    }
}

/// The decoder fills its whole window before it yields a byte, so `take` alone does not bound it.
/// It checks the window's size only when it is reused, hence the second `init`.
fn check_zstd_window(packed: &[u8]) -> Parsed<()> {
    let mut decoder = ruzstd::decoding::FrameDecoder::new();
    let checked = decoder.init(packed).and_then(|()| decoder.init(packed));
    checked.map_err(|error| Fault::new(format!("its zstd data cannot be read: {error}")))
}
