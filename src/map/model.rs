//! A map as a plain value.

use std::sync::Arc;

use super::path::TilePath;
use super::places::{Region, SpawnArea};
use super::terrain::chart::Chart;
use super::terrain::{Planes, Terrain};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::base::portal::{Entries, Portal, check_name};
use crate::base::tile_class::TileClass;

pub(super) const DEFAULT_TILE: (u32, u32) = (32, 32);

/// A map's walls, regions, portals and spawn areas.
///
/// A clone is cheap, and shares with the original whatever neither of them changes.
///
/// ```
/// use nearcast::{Map, Tile};
///
/// let mut map = Map::new("yard", 320, 320)?;
/// map.set_blocked(Tile::new(1, 0), true)?;
/// let around = map.path(Tile::new(0, 0), Tile::new(2, 0)).unwrap();
/// assert_eq!(around.length(), 4.0);
/// # Ok::<(), nearcast::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Map {
    name: Arc<str>,
    pub(super) terrain: Terrain,
    regions: Arc<Vec<Region>>,
    portals: Arc<Vec<Portal>>,
    pub(super) spawn_areas: Arc<Vec<SpawnArea>>,
    entries: Entries,
    pub(super) notes: Arc<Notes>,
    /// A linked game made or altered it, so a map of the settings is no newer version of it, whatever
    /// its name.
    pub(crate) is_games: bool,
}

/// What reading a map's file has to tell its author.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub(super) warnings: Vec<String>,
    pub(super) wall_sources: Vec<String>,
    pub(super) left_out: Vec<String>,
}

impl Map {
    /// Open ground of `width` × `height` pixels, in tiles of 32.
    pub fn new(name: impl AsRef<str>, width: u32, height: u32) -> Result<Map> {
        Map::with_tiles(name, width, height, DEFAULT_TILE)
    }

    /// Open ground with tiles of another width and height. The last column and row may be cut off.
    pub fn with_tiles(
        name: impl AsRef<str>,
        width: u32,
        height: u32,
        tile_size: (u32, u32),
    ) -> Result<Map> {
        check_name(name.as_ref())?;
        Ok(Map {
            name: name.as_ref().into(),
            terrain: Terrain::open((width, height), tile_size)?,
            regions: Arc::default(),
            portals: Arc::default(),
            spawn_areas: Arc::default(),
            entries: Entries::default(),
            notes: Arc::default(),
            is_games: false,
        })
    }

    /// The name by which portals find it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.terrain.width()
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.terrain.height()
    }

    /// A tile's width and height in pixels.
    pub fn tile_size(&self) -> (u32, u32) {
        self.terrain.tile_size()
    }

    /// The number of columns and of rows.
    pub fn tiles(&self) -> (u32, u32) {
        self.terrain.tiles()
    }

    /// The tile that holds `pos`.
    pub fn tile_of(&self, pos: Pos) -> Tile {
        self.terrain.tile_of(pos)
    }

    /// A tile's centre, or the nearest position to it that is on the map.
    pub fn centre(&self, tile: Tile) -> Pos {
        self.terrain.centre(tile)
    }

    /// Whether the tile stops a walker, or is off the map.
    pub fn is_blocked(&self, tile: Tile) -> bool {
        self.terrain.is_blocked(tile)
    }

    /// Puts up or takes down a wall. Clones, and worlds that opened the map, are not affected.
    pub fn set_blocked(&mut self, tile: Tile, blocked: bool) -> Result<()> {
        self.check_tile(tile)?;
        self.terrain.set_blocked(tile, blocked);
        Ok(())
    }

    /// What the tile is. Off the map it is a wall.
    pub fn tile_class(&self, tile: Tile) -> TileClass {
        self.terrain.class_of(tile)
    }

    /// Gives a tile a class. Clones, and worlds that opened the map, are not affected.
    pub fn set_tile_class(&mut self, tile: Tile, class: TileClass) -> Result<()> {
        self.check_tile(tile)?;
        match class {
            TileClass::Ground => self.terrain.set_blocked(tile, false),
            _ => self.terrain.set_tile(tile, true, class),
        }
        Ok(())
    }

    /// How many tiles stop a walker.
    pub fn blocked_count(&self) -> u64 {
        self.terrain.blocked_count()
    }

    /// Whether the straight line stays on the map, enters no wall and cuts no corner.
    pub fn can_walk(&self, from: Pos, to: Pos) -> bool {
        self.terrain.is_clear(from, to, false)
    }

    /// A shortest path that cuts no corner; none if either tile is blocked or nothing joins them.
    pub fn path(&self, from: Tile, to: Tile) -> Option<TilePath> {
        TilePath::find(&self.terrain, from, to)
    }

    /// Its tiles, as a file for games to ship with their clients, which then need not ask a server for
    /// them. [`client::Terrain`](crate::client::Terrain) reads it.
    pub fn export_terrain(&self) -> Vec<u8> {
        Chart::new(&self.terrain).file()
    }

    /// The regions and safe zones.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The portals.
    pub fn portals(&self) -> &[Portal] {
        &self.portals
    }

    /// The areas in which monsters spawn.
    pub fn spawn_areas(&self) -> &[SpawnArea] {
        &self.spawn_areas
    }

    /// The tile on which players arrive through portals that name this entry.
    pub fn entry(&self, name: &str) -> Option<Tile> {
        self.entries.get(name).copied()
    }

    /// What was doubtful in the map's file but did not stop it from loading.
    pub fn warnings(&self) -> &[String] {
        &self.notes.warnings
    }

    /// The parts of the map's file that its walls came from, in words for people.
    #[doc(hidden)]
    pub fn wall_sources(&self) -> &[String] {
        &self.notes.wall_sources
    }

    /// The parts of the map's file that mean nothing to a server, in words for people.
    pub fn left_out(&self) -> &[String] {
        &self.notes.left_out
    }

    /// Adds a region or safe zone.
    pub fn add_region(&mut self, region: Region) -> Result<()> {
        region.check()?;
        add_place(&mut self.regions, region, "a map's number of regions")
    }

    /// Adds a portal.
    pub fn add_portal(&mut self, portal: Portal) -> Result<()> {
        portal.check()?;
        add_place(&mut self.portals, portal, "a map's number of portals")
    }

    /// Adds a spawn area.
    pub fn add_spawn_area(&mut self, area: SpawnArea) -> Result<()> {
        area.check()?;
        add_place(&mut self.spawn_areas, area, "a map's number of spawn areas")
    }

    /// Names a tile, so that portals can lead to it by [`Portal::to_entry`].
    pub fn set_entry(&mut self, name: impl AsRef<str>, tile: Tile) -> Result<()> {
        let name = name.as_ref();
        check_name(name)?;
        self.check_tile(tile)?;
        let count = self.entries.len() + usize::from(!self.entries.contains_key(name));
        within_limit("a map's number of entries", count, limits::MAP_PLACES)?;
        Arc::make_mut(&mut self.entries).insert(name.into(), tile);
        Ok(())
    }

    /// Replaces its walls with these [`Terrain::squares`].
    pub(crate) fn set_squares(&mut self, squares: impl Iterator<Item = ((u32, u32), [u64; 64])>) {
        self.terrain = self.terrain.with_squares(squares);
    }

    /// Blocks each tile given, and more to its right up to the count.
    #[cfg(feature = "cli")]
    pub(crate) fn block_runs(&mut self, runs: &[(i32, i32, u32)]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        let squares = self.terrain.squares().map(|(at, free)| (at, *free));
        let mut squares = std::collections::BTreeMap::from_iter(squares);
        for &(first, y, count) in runs {
            within_limit("the tiles in one run", count as usize, 64)?;
            for x in first..first.saturating_add(count as i32) {
                self.check_tile(Tile::new(x, y))?;
                let square =
                    squares.entry((x as u32 / 64, y as u32 / 64)).or_insert([u64::MAX; 64]);
                square[y as usize % 64] &= !(1 << (x % 64));
            }
        }
        let marks = Vec::from_iter(self.terrain.marks().map(|(at, planes)| (at, *planes)));
        self.set_squares(squares.into_iter());
        self.set_marks(marks.into_iter());
        Ok(())
    }

    /// Gives its walls these [`Terrain::marks`].
    pub(crate) fn set_marks(&mut self, squares: impl Iterator<Item = ((u32, u32), Planes)>) {
        self.terrain = self.terrain.with_marks(squares);
    }

    /// All that a save keeps beside its name, its terrain and whose it is.
    pub(crate) fn places(&self) -> (&[Region], &[Portal], &[SpawnArea], &Entries) {
        let Map {
            regions,
            portals,
            spawn_areas,
            entries,
            name: _,
            terrain: _,
            notes: _,
            is_games: _,
        } = self;
        (regions, portals, spawn_areas, entries)
    }

    pub(crate) fn entries(&self) -> &Entries {
        &self.entries
    }

    pub(crate) fn check_tile(&self, tile: Tile) -> Result<()> {
        if !self.terrain.has_tile(tile) {
            let (Tile { x, y }, (columns, rows)) = (tile, self.tiles());
            return Err(Error::Invalid(format!(
                "tile ({x}, {y}) is off the map, which has {columns} x {rows} tiles"
            )));
        }
        Ok(())
    }

    pub(crate) fn terrain(&self) -> &Terrain {
        &self.terrain
    }
}

fn add_place<T: Clone>(places: &mut Arc<Vec<T>>, place: T, what: &'static str) -> Result<()> {
    within_limit(what, places.len() + 1, limits::MAP_PLACES)?;
    Arc::make_mut(places).push(place);
    Ok(())
}
