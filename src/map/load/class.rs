//! How a file names a tile's class. Each way has `nearcast` in it, or is an error without classes, so
//! that a layer which is merely called "Water" stays what it is.

use super::error::{Fault, Parsed, quoted};
use crate::base::tile_class::{Crosses, TileClass};

pub(super) fn class_named(name: &str) -> Parsed<TileClass> {
    TileClass::from_name(name.trim()).ok_or_else(|| {
        let known = Vec::from_iter(Crosses::ALL.classes().map(TileClass::name)).join(", ");
        Fault::new(format!("{} is no class of tile; use one of {known}", quoted(name)))
    })
}
