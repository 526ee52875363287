//! The engine's fixed limits. Past one, a call is refused with [`Error::Limit`](crate::Error::Limit).

/// A map's longest side in pixels: a coordinate fits 20 bits.
pub const MAP_SIDE: u32 = 1 << 20;
/// Entities in a world at once: a handle fits the 24 bits that a move gives it, and 0 is none.
pub const ENTITIES: usize = (1 << 24) - 1;
/// The bytes in the name of a map, region or hazard.
pub const NAME_BYTES: usize = 255;
/// The game's own bytes about one entity.
pub const STATE_BYTES: usize = 4096;
/// The bytes in one game message, either way.
pub const MESSAGE_BYTES: usize = 16 * 1024;
/// The points of one polygon.
pub const POLYGON_POINTS: usize = 4096;
/// The regions on one map; likewise its portals, and its spawn areas.
pub const MAP_PLACES: usize = 65_535;
/// The bytes in a map's file; likewise in the tilesets and templates that it refers to, together.
pub const MAP_FILE_BYTES: usize = 128 << 20;
/// The tiles in a map that is read from a file: 8,192 × 8,192.
pub const MAP_FILE_TILES: usize = 1 << 26;
/// The tiles in all of a Tiled map's layers and collision shapes together.
#[cfg(feature = "tiled")]
pub const MAP_LAYER_TILES: usize = 1 << 28;
/// The XML nodes, or JSON objects, in one Tiled file.
#[cfg(feature = "tiled")]
pub const MAP_FILE_NODES: usize = 1 << 22;
/// How deep a Tiled map's groups may nest.
#[cfg(feature = "tiled")]
pub const MAP_GROUP_DEPTH: usize = 32;
