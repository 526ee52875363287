//! Reading maps from files. The content decides the format, not the extension.

mod error;
mod moving_ai;
mod text;
#[cfg(feature = "tiled")]
mod tiled;

use std::path::Path;

pub use self::error::MapError;
use self::error::{Fault, Parsed};
use super::Map;
use crate::base::limits;

/// Reads maps, with a choice of what counts as a wall in Tiled ones. Made by [`Map::loader`].
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "tiled"), allow(dead_code))]
pub struct MapLoader {
    collision_layer: String,
    collision_property: String,
}

impl Default for MapLoader {
    fn default() -> MapLoader {
        MapLoader { collision_layer: "Collision".into(), collision_property: "collides".into() }
    }
}

impl MapLoader {
    /// Takes walls from the layer or group with this name, in any case, instead of `Collision`.
    #[must_use]
    pub fn collision_layer(self, name: impl Into<String>) -> MapLoader {
        MapLoader { collision_layer: name.into(), ..self }
    }

    /// Takes as walls the tiles for which this property is true, instead of `collides`.
    #[must_use]
    pub fn collision_property(self, name: impl Into<String>) -> MapLoader {
        MapLoader { collision_property: name.into(), ..self }
    }

    /// Reads a map, and names it after the file without its extension.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Map, MapError> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        text::read(path)
            .and_then(|bytes| self.read(&name, &bytes, path.parent()))
            .map_err(|fault| fault.in_file(path))
    }

    /// Reads a map from memory. It cannot refer to other files.
    pub fn parse(&self, name: impl AsRef<str>, bytes: &[u8]) -> Result<Map, MapError> {
        self.read(name.as_ref(), bytes, None).map_err(|fault| fault.in_file(name.as_ref()))
    }

    /// `folder` is where the files that the map refers to are looked for.
    #[cfg_attr(not(feature = "tiled"), allow(unused_variables))]
    fn read(&self, name: &str, bytes: &[u8], folder: Option<&Path>) -> Parsed<Map> {
        let text = text::decode(bytes)?;
        match text.trim_start().chars().next() {
            None => Err(Fault::new("the file is empty")),
            #[cfg(feature = "tiled")]
            Some('<' | '{') => tiled::parse(self, name, &text, folder),
            #[cfg(not(feature = "tiled"))]
            Some('<' | '{') => Err(Fault::new("a Tiled map needs nearcast's `tiled` feature")),
            Some(_) => moving_ai::parse(name, &text),
        }
    }
}

/// A map without walls yet, if one of that many tiles may be loaded.
fn open_ground(name: &str, (columns, rows): (u32, u32), tile_size: (u32, u32)) -> Parsed<Map> {
    let too_large = |limit: String| {
        Fault::new(format!(
            "a map of {columns} x {rows} tiles is over the limit of {limit}; split it into maps joined by portals"
        ))
    };
    let (width, height) = (columns.saturating_mul(tile_size.0), rows.saturating_mul(tile_size.1));
    if width.max(height) > limits::MAP_SIDE {
        return Err(too_large(format!("{} px a side", limits::MAP_SIDE)));
    }
    if u64::from(columns) * u64::from(rows) > limits::MAP_FILE_TILES as u64 {
        return Err(too_large(format!("{} tiles", limits::MAP_FILE_TILES)));
    }
    Ok(Map::with_tiles(name, width, height, tile_size)?)
}
