//! Maps: terrain, the places marked on it, paths across it, and the files that it comes from.

mod area;
mod demo;
mod jump;
mod load;
mod model;
mod path;
mod places;
mod terrain;
#[cfg(test)]
mod tests;

pub(crate) use self::area::Area;
pub use self::load::{MapError, MapLoader};
pub use self::model::Map;
pub use self::path::TilePath;
pub(crate) use self::path::{Pathfinder, Search};
pub use self::places::{Region, SpawnArea};
pub(crate) use self::terrain::{Cell, Outlook, Terrain, Vista, chart, tiles_on};
pub(crate) use crate::base::portal::Entries;
pub use crate::base::portal::Portal;
