//! Knows where everything in an online game is, and who can see it.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod bots;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod client;
mod entity;
mod error;
mod geom;
mod limits;
mod map;
mod wire;

pub use entity::{Entity, Face, Kind, Kinds, MapId, Mode, Reason, Step};
pub use error::{Error, Result};
pub use geom::{Dir, Pos, Rect, Tile};
pub use map::{Map, MapError, MapLoader, Path, Portal, Region, SpawnArea};
