//! The open ground that every reader starts from.

use super::error::{Fault, Parsed};
use crate::base::limits;
use crate::map::Map;

/// A map without walls yet, if one of that many tiles may be loaded.
pub(super) fn open_ground(name: &str, tiles: (u32, u32), tile_size: (u32, u32)) -> Parsed<Map> {
    let size = (tiles.0.saturating_mul(tile_size.0), tiles.1.saturating_mul(tile_size.1));
    check_size(tiles, size)?;
    Ok(Map::with_tiles(name, size.0, size.1, tile_size)?)
}

pub(super) fn check_size((columns, rows): (u32, u32), pixels: (u32, u32)) -> Parsed<()> {
    let too_large = |limit: String| {
        Err(Fault::new(format!(
            "a map of {columns} x {rows} tiles is over the limit of {limit}; split it into maps joined by portals"
        )))
    };
    if pixels.0.max(pixels.1) > limits::MAP_SIDE {
        return too_large(format!("{} px a side", limits::MAP_SIDE));
    }
    if u64::from(columns) * u64::from(rows) > limits::MAP_FILE_TILES as u64 {
        return too_large(format!("{} tiles", limits::MAP_FILE_TILES));
    }
    Ok(())
}
