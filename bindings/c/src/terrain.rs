//! Classes of tile, who may cross them, and bodies.

use std::mem::MaybeUninit;

use nearcast::{Crosses, Tile, TileClass};

use crate::codes::{NcPoint, decode};
use crate::pointers::{Results, needed};
use crate::registry::{NcEntity, NcMap, NcWorld, command, with_game};
use crate::status::{Fault, NcStatus};

/// What a tile is. Walls, doors and thickets stop sight.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcTileClass {
    Ground,
    Wall,
    Door,
    Water,
    Fence,
    Pit,
    Lava,
    Thicket,
}

/// Gives a tile an `NcTileClass`. Clients are told.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_tile_class(
    world: NcWorld,
    map: NcMap,
    tile: NcPoint,
    tile_class: u8,
) -> NcStatus {
    with_game(world, |game| {
        let class = decode("tile class", tile_class, TileClass::from_code)?;
        Ok(game.world.set_tile_class(game.map(map)?, Tile::new(tile.x, tile.y), class)?)
    })
}

/// A tile's `NcTileClass`. Off the map it is a wall.
#[unsafe(no_mangle)]
pub extern "C" fn nc_tile_class(
    world: NcWorld,
    map: NcMap,
    tile: NcPoint,
    tile_class: Option<&mut MaybeUninit<u8>>,
) -> NcStatus {
    with_game(world, |game| {
        let class = game.world.query(game.map(map)?)?.tile_class(Tile::new(tile.x, tile.y));
        needed("tile_class", tile_class)?.write(class as u8);
        Ok(())
    })
}

/// Sets the tiles that an entity may cross. Bit n stands for the `NcTileClass` n; 0 is ground alone.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_crosses(world: NcWorld, entity: NcEntity, crosses: u8) -> NcStatus {
    command(world, entity, |world, entity| world.set_crosses(entity, Crosses::from_bits(crosses)))
}

/// Gives an entity a round body of up to 2,048 px in radius, which queries, hazards and projectiles
/// count.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_body(world: NcWorld, entity: NcEntity, radius: u32) -> NcStatus {
    command(world, entity, |world, entity| world.set_body(entity, radius))
}

/// `nc_path` for one that crosses these tiles, as in `nc_set_crosses`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_path_crossing(
    world: NcWorld,
    map: NcMap,
    from: NcPoint,
    to: NcPoint,
    crosses: u8,
    out: *mut NcPoint,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        let query = game.world.query(game.map(map)?)?.crossing(Crosses::from_bits(crosses));
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, count) }?;
        let none =
            || Fault::new(NcStatus::NoPath, format!("no path leads to ({}, {})", to.x, to.y));
        let path = query.path(from.into(), to.into()).ok_or_else(none)?;
        results.end_with(path.into_iter().map(NcPoint::from))
    })
}
