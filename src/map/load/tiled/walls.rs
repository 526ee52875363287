//! The walls found so far, from tile layers and from shapes.

use super::gids;
use super::model::{Data, Layer};
use super::tilesets::{Meaning, Tilesets};
use crate::base::error::within_limit;
use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::map::load::error::{Fault, Parsed};
use crate::map::{Area, Terrain};

/// A rectangle of a layer's tiles: all of them, or one chunk. It is in the file's coordinates.
pub(super) struct Patch<'a> {
    pub(super) corner: Tile,
    pub(super) size: (u32, u32),
    pub(super) data: &'a Data,
}

/// What a layer holds that its author may not have meant.
#[derive(Default)]
pub(super) struct Doubts {
    pub(super) unknown_tile: Option<String>,
    pub(super) erasers: usize,
}

pub(super) struct Walls {
    ground: Terrain,
    /// The file's tile that is the map's top left one.
    origin: Tile,
    blocked: Vec<bool>,
    tiles_handled: usize,
}

impl Walls {
    pub(super) fn new(ground: &Terrain, origin: Tile) -> Walls {
        let (columns, rows) = ground.tiles();
        let blocked = vec![false; columns as usize * rows as usize];
        Walls { ground: ground.clone(), origin, blocked, tiles_handled: 0 }
    }

    /// Counts work before it is done: a few bytes of a file can ask for a great deal.
    pub(super) fn spend(&mut self, tiles: u64) -> Parsed<()> {
        self.tiles_handled =
            self.tiles_handled.saturating_add(tiles.try_into().unwrap_or(usize::MAX));
        Ok(within_limit(
            "the number of tiles in all layers and shapes",
            self.tiles_handled,
            limits::MAP_LAYER_TILES,
        )?)
    }

    fn index(&self, tile: Tile) -> usize {
        tile.y as usize * self.ground.tiles().0 as usize + tile.x as usize
    }

    fn block(&mut self, tile: Tile) {
        if self.ground.has_tile(tile) {
            let index = self.index(tile);
            self.blocked[index] = true;
        }
    }

    pub(super) fn add_patch(
        &mut self,
        layer: &Layer,
        patch: &Patch<'_>,
        is_collision: bool,
        tilesets: &Tilesets,
        doubts: &mut Doubts,
    ) -> Parsed<()> {
        let width = patch.size.0 as usize;
        let count = width.saturating_mul(patch.size.1 as usize);
        within_limit("a layer's number of tiles", count, limits::MAP_FILE_TILES)?;
        self.spend(count as u64)?;

        let mut last = (0, Meaning::Free);
        for (index, &gid) in gids::decode(layer, patch.data, count)?.iter().enumerate() {
            if gid != last.0 {
                last = (gid, tilesets.meaning(gid));
            }
            let place = || {
                (
                    i64::from(patch.corner.x) + (index % width) as i64,
                    i64::from(patch.corner.y) + (index / width) as i64,
                )
            };
            let unknown = || format!("tile {:?} has the id {gid}, which is in no tileset", place());
            match (last.1, is_collision) {
                (Meaning::Wall, _) | (Meaning::Plain, true) => {
                    let (x, y) = place();
                    self.block(Tile::new(
                        (x - i64::from(self.origin.x)) as i32,
                        (y - i64::from(self.origin.y)) as i32,
                    ));
                }
                (Meaning::Unknown, true) => return Err(Fault::new(unknown())),
                (Meaning::Unknown, false) => _ = doubts.unknown_tile.get_or_insert_with(unknown),
                (Meaning::Eraser, true) => doubts.erasers += 1,
                (Meaning::Free, _) | (Meaning::Plain | Meaning::Eraser, false) => {}
            }
        }
        Ok(())
    }

    pub(super) fn add_area(&mut self, area: &Area) -> Parsed<()> {
        let (bounds, (columns, rows)) = (area.bounds(), self.ground.tiles());
        let first = self.ground.tile_of(Pos::new(bounds.x.max(0), bounds.y.max(0)));
        let last = self.ground.tile_of(bounds.last());
        let (xs, ys) =
            (first.x..(last.x + 1).min(columns as i32), first.y..(last.y + 1).min(rows as i32));
        let edges = match area {
            Area::Rect(_) => 1,
            Area::Polygon(points) => points.len() as u64,
        };
        self.spend(xs.len().max(1) as u64 * ys.len() as u64 * edges)?;
        for tile in ys.flat_map(|y| xs.clone().map(move |x| Tile::new(x, y))) {
            if area.covers(tile, self.ground.tile_size()) {
                self.block(tile);
            }
        }
        Ok(())
    }

    pub(super) fn add_line(&mut self, from: Pos, to: Pos) -> Parsed<()> {
        let (first, last) = (self.ground.tile_of(from), self.ground.tile_of(to));
        self.spend(u64::from(first.x.abs_diff(last.x)) + u64::from(first.y.abs_diff(last.y)))?;
        self.ground.tiles_on(from, to).for_each(|tile| self.block(tile));
        Ok(())
    }

    pub(super) fn into_terrain(self) -> Terrain {
        self.ground.with_walls(|tile| self.blocked[self.index(tile)])
    }
}
