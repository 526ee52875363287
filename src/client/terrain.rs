//! A map's tiles as a client has them: from the server piece by piece, or from a file.

use rustc_hash::FxHashMap;

use super::update::MapInfo;
use super::violation::Rule;
use crate::base::error::{Error, Result};
use crate::base::geom::Tile;
use crate::base::tile_class::TileClass;
use crate::map::chart::{self, PIECE_SIDE};

/// The terrains of other maps that are kept, besides whole ones.
const KEPT_TERRAINS: usize = 16;

/// What is known of a map's tiles, as they are before the game sets any.
#[derive(Clone, Default)]
pub struct Terrain {
    hash: u64,
    /// A piece that it lacks is all ground.
    is_whole: bool,
    /// By number. An empty one is all ground.
    pieces: FxHashMap<u32, Box<[TileClass]>>,
    /// The same, as they came.
    packed: Vec<u8>,
}

impl Terrain {
    /// Reads what `nearcast map export`, [`Map::export_terrain`](crate::Map::export_terrain) or
    /// [`Terrain::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Terrain> {
        let bad = |why: &str| Error::Invalid(format!("cannot read the terrain: {why}"));
        let (hash, is_whole, mut rest) =
            chart::split_file(bytes).ok_or_else(|| bad("it does not start as one"))?;
        let mut terrain = Terrain { hash, is_whole, ..Terrain::default() };
        while !rest.is_empty() {
            let (number, runs) =
                chart::next_piece(&mut rest).ok_or_else(|| bad("it is cut short"))?;
            terrain.insert(number, runs).ok_or_else(|| bad("a piece is damaged"))?;
        }
        Ok(terrain)
    }

    /// All that is known of it, for the game to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&chart::file_head(self.hash, self.is_whole)[..], &self.packed].concat()
    }

    /// Names its tiles and sizes. It is 0 where the server has not said.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    fn insert(&mut self, number: u32, runs: &[u8]) -> Option<()> {
        if self.pieces.insert(number, chart::unpack(runs)?).is_none() {
            self.packed.extend(chart::head(number, runs).iter().chain(runs));
        }
        Some(())
    }

    #[cfg(feature = "net")]
    pub(super) fn has_piece(&self, number: u32) -> bool {
        self.is_whole || self.pieces.contains_key(&number)
    }

    /// For a tile of the map.
    pub(super) fn class_of(&self, tile: Tile) -> Option<TileClass> {
        let (x, y) = (tile.x as usize, tile.y as usize);
        let number = chart::piece_number(((x / PIECE_SIDE) as u32, (y / PIECE_SIDE) as u32));
        let Some(tiles) = self.pieces.get(&number) else {
            return self.is_whole.then_some(TileClass::Ground);
        };
        let class = tiles.get(y % PIECE_SIDE * PIECE_SIDE + x % PIECE_SIDE);
        Some(class.copied().unwrap_or(TileClass::Ground))
    }
}

impl std::fmt::Debug for Terrain {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Terrain").field("hash", &self.hash).finish_non_exhaustive()
    }
}

/// The columns and rows of pieces that a map has.
pub(super) fn pieces_across(map: &MapInfo) -> (u32, u32) {
    let count = |size: u32, tile: u32| size.div_ceil(tile).div_ceil(PIECE_SIDE as u32);
    (count(map.size.0, map.tile.0), count(map.size.1, map.tile.1))
}

#[derive(Clone, Debug, Default)]
pub(super) struct Terrains {
    pub(super) current: Terrain,
    /// The one that was used last comes last.
    others: Vec<Terrain>,
    /// The start of a piece whose rest a later frame brings.
    begun: Vec<u8>,
}

impl Terrains {
    pub(super) fn add(&mut self, terrain: Terrain) {
        if terrain.hash == self.current.hash {
            self.current = terrain;
        } else {
            self.others.retain(|other| other.hash != terrain.hash);
            self.others.push(terrain);
        }
    }

    pub(super) fn enter(&mut self, hash: u64) {
        self.begun.clear();
        if hash == self.current.hash {
            return;
        }
        let kept = self.others.iter().position(|other| other.hash == hash);
        let next = kept.map_or(Terrain { hash, ..Terrain::default() }, |at| self.others.remove(at));
        self.others.push(std::mem::replace(&mut self.current, next));
        let mut fetched = self.others.iter().enumerate().filter(|(_, other)| !other.is_whole);
        if let Some((oldest, _)) = fetched.nth_back(KEPT_TERRAINS) {
            self.others.remove(oldest);
        }
    }

    /// Takes a frame's bytes, and adds the pieces that they complete to `came`.
    pub(super) fn take(
        &mut self,
        bytes: &[u8],
        map: &MapInfo,
        came: &mut Vec<(u32, u32)>,
    ) -> Result<(), (Rule, &'static str)> {
        let all = [&std::mem::take(&mut self.begun), bytes].concat();
        let (mut rest, (columns, rows)) = (&all[..], pieces_across(map));
        while let Some((number, runs)) = chart::next_piece(&mut rest) {
            let (column, row) = (number & 0xffff, number >> 16);
            if column >= columns || row >= rows {
                return Err((Rule::OffMap, "a piece of terrain is given"));
            }
            let inserted = self.current.insert(number, runs);
            inserted.ok_or((Rule::Malformed, "a piece of terrain is damaged"))?;
            came.push((column, row));
        }
        self.begun = rest.to_vec();
        Ok(())
    }
}
