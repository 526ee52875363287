//! Tiled maps, in TMX and JSON.
//!
//! The `tiled` crate reads no JSON and panics on some broken layers, so only the general formats
//! (XML, JSON, base64, compression) are left to crates.

mod attributes;
mod classes;
mod exits;
mod gids;
mod hints;
mod json;
mod layers;
mod marks;
mod model;
mod objects;
mod projection;
mod reader;
mod shapes;
mod tilesets;
mod walls;
mod xml;

pub(super) use self::reader::parse;
