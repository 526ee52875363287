//! A map of the game, and what lies on it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::entity::MapId;
use crate::base::error::Result;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::tile_class::TileClass;
use crate::engine::cells::Sight;
use crate::map::{Map, Portal, Region};
use crate::world::{MapOptions, World};

pub(super) const TILE: i32 = 32;
const WALL_COLUMN: i32 = 2;

/// A map, which is named by its number. Pairs are x, then y.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Arena {
    pub(crate) tiles: [u16; 2],
    pub(crate) block: [u16; 2],
    pub(crate) radius: [u16; 2],
    pub(crate) margin: u16,
    pub(crate) shards: usize,
    pub(crate) queue: usize,
    /// Whether a safe zone covers it, so that each player is bound on arrival.
    pub(crate) is_safe: bool,
    /// Whether a wall that hides runs down the whole of one column.
    #[serde(default)]
    pub(crate) has_wall: bool,
    #[serde(default)]
    pub(crate) has_poses: bool,
}

/// What the game has put on a map.
#[derive(Default)]
pub(super) struct Props {
    pub(super) doors: FxHashMap<Tile, TileClass>,
    /// The class that each had when it was last blocked.
    marks: FxHashMap<Tile, TileClass>,
    pub(super) regions: Vec<(String, Rect)>,
    /// The ids, areas and layers of the hazards that outlast the run.
    pub(super) hazards: Vec<(u64, Rect, u32)>,
    /// Oldest first.
    pub(super) portals: Vec<Portal>,
    /// With those that were removed, of which a late shard may still tell.
    pub(super) portals_ever: Vec<Portal>,
}

impl Props {
    pub(super) fn set_tile(&mut self, tile: Tile, blocked: bool) {
        let mark = self.marks.get(&tile).copied().unwrap_or(TileClass::Wall);
        self.set_class(tile, if blocked { mark } else { TileClass::Ground });
    }

    pub(super) fn set_class(&mut self, tile: Tile, class: TileClass) {
        self.doors.insert(tile, class);
        self.marks.extend((class != TileClass::Ground).then_some((tile, class)));
    }
}

impl Arena {
    pub(super) fn open(&self, world: &mut World, number: usize) -> Result<(MapId, Props)> {
        let (whole, mut props) = (self.whole(), Props::default());
        let mut map = Map::new(number.to_string(), whole.width, whole.height)?;
        if self.is_safe {
            let name = format!("safe{number}");
            map.add_region(Region::rect(&name, whole).safe(true))?;
            props.regions.push((name, whole));
        }
        for row in (0..self.tiles[1]).filter(|_| self.has_wall) {
            map.set_blocked(Tile::new(WALL_COLUMN, row.into()), true)?;
        }
        let sight = Sight::new(self.block.map(u32::from).into(), self.radius.map(u32::from).into());
        let options = MapOptions::new()
            .walls_hide(self.has_wall)
            .sight(sight.margin(self.margin.into()))
            .pose(self.has_poses);
        Ok((world.open_map(&map, options.shards(self.shards).queue(self.queue))?, props))
    }

    /// Whether its wall is between the two, or on either.
    pub(super) fn parts(&self, a: Pos, b: Pos) -> bool {
        self.has_wall && (a.x.min(b.x) / TILE..=a.x.max(b.x) / TILE).contains(&WALL_COLUMN)
    }

    pub(super) fn size(&self) -> [i32; 2] {
        self.tiles.map(|tiles| i32::from(tiles) * TILE)
    }

    pub(super) fn whole(&self) -> Rect {
        Rect::new(0, 0, self.size()[0] as u32, self.size()[1] as u32)
    }

    /// Where entities go. The last column of tiles is left to the doors, so that no move's outcome
    /// depends on when a shard hears of one.
    pub(super) fn yard(&self) -> Rect {
        Rect { width: self.whole().width - TILE as u32, ..self.whole() }
    }

    /// The centre of the middle tile, to which its safe zone recalls a player.
    pub(super) fn middle(&self) -> Pos {
        let [x, y] = self.size().map(|size| (size - 1) / 2 / TILE * TILE + TILE / 2);
        Pos::new(x, y)
    }

    /// The column and the row of the block that is nearest to `pos`.
    pub(super) fn block_at(&self, pos: Pos) -> [i32; 2] {
        let along =
            |axis: usize, at: i32| at.clamp(0, self.size()[axis] - 1) / i32::from(self.block[axis]);
        [along(0, pos.x), along(1, pos.y)]
    }
}
