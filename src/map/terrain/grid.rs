//! Which tiles are blocked.
//!
//! Tiles are bits in immutable chunks, and a chunk without walls is not stored. A door replaces
//! one chunk and shares the rest, so shards and snapshots each hold a terrain without a lock.

use std::sync::{Arc, OnceLock};

use super::chunk::{Band, Chunk, SIDE};
use super::islands::Islands;
use super::marks::Marks;
use super::vistas::Vistas;
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;
use crate::base::tile_class::Crosses;
use crate::map::area::tile_of;

#[derive(Clone)]
pub(crate) struct Terrain {
    pub(super) size: (u32, u32),
    pub(super) tile_size: (u32, u32),
    pub(super) tiles: (u32, u32),
    pub(super) blocked_count: u64,
    pub(super) bands: Arc<[Band]>,
    pub(super) islands: Arc<Islands>,
    /// A bit for each class that is free here. Without ground, the chunks that are not stored are solid.
    pub(super) crosses: u8,
    pub(super) marks: Marks,
    /// The terrains for other masks that have been asked for, as a list.
    pub(super) next: Arc<OnceLock<Terrain>>,
    pub(super) vistas: Vistas,
}

/// The bits of word `index` that fall within a line of `len` tiles.
#[inline]
fn within(len: u32, index: usize) -> u64 {
    match (len as usize).saturating_sub(index * SIDE) {
        SIDE.. => u64::MAX,
        rest => (1 << rest) - 1,
    }
}

impl Terrain {
    /// Open ground. Both sizes are in pixels.
    pub(crate) fn open(size: (u32, u32), tile_size: (u32, u32)) -> Result<Terrain> {
        for (what, (width, height)) in
            [("a map's side in pixels", size), ("a tile's side in pixels", tile_size)]
        {
            within_limit(what, width.max(height) as usize, limits::MAP_SIDE as usize)?;
            if width.min(height) == 0 {
                return Err(Error::Invalid(format!("{what} must be at least 1")));
            }
        }
        let tiles = (size.0.div_ceil(tile_size.0), size.1.div_ceil(tile_size.1));
        let bands: Arc<[Band]> = vec![Band::default(); (tiles.1 as usize).div_ceil(SIDE)].into();
        let islands = Arc::new(Islands::new(&bands, u64::MAX));
        let (crosses, marks, next) = (Crosses::GROUND.bits(), Marks::default(), Arc::default());
        Ok(Terrain {
            size,
            tile_size,
            tiles,
            blocked_count: 0,
            bands,
            islands,
            crosses,
            marks,
            next,
            vistas: Vistas::default(),
        })
    }

    /// A row of a chunk that is not stored.
    #[inline]
    pub(super) fn fill(&self) -> u64 {
        u64::from(self.crosses & 1).wrapping_neg()
    }

    /// A terrain of the same size with only plain walls.
    fn with_bands(&self, bands: Arc<[Band]>, blocked_count: u64) -> Terrain {
        let islands = Arc::new(Islands::new(&bands, self.fill()));
        let (marks, next, vistas) = Default::default();
        Terrain { blocked_count, islands, bands, marks, next, vistas, ..*self }
    }

    /// A terrain of the same size whose walls are the tiles that `is_wall` picks.
    pub(in crate::map) fn with_walls(&self, is_wall: impl Fn(Tile) -> bool) -> Terrain {
        let mut blocked_count = 0;
        let mut chunk_at = |column: usize, band: usize| {
            let open = self.open_rows(column, band);
            let mut rows = open;
            for (y, row) in rows.iter_mut().enumerate() {
                for x in 0..row.count_ones() as usize {
                    let wall =
                        is_wall(Tile::new((column * SIDE + x) as i32, (band * SIDE + y) as i32));
                    *row &= !(u64::from(wall) << x);
                    blocked_count += u64::from(wall);
                }
            }
            (rows != open).then(|| Arc::new(Chunk::new(rows)))
        };
        let bands: Arc<[Band]> = (0..self.bands.len())
            .map(|band| Band(Some((0..self.band_len()).map(|at| chunk_at(at, band)).collect())))
            .collect();
        self.with_bands(bands, blocked_count)
    }

    /// The squares of tiles that have walls: each one's column and row, and its rows' free tiles as bits.
    pub(crate) fn squares(&self) -> impl Iterator<Item = ((u32, u32), &[u64; SIDE])> {
        (0..).zip(self.bands.iter()).flat_map(|(row, band)| {
            (0..band.len()).filter_map(move |at| Some(((at as u32, row), &band.chunk(at)?.rows)))
        })
    }

    /// The runs of blocked tiles in each row of [`Terrain::squares`]: the first tile, and how many.
    pub(crate) fn blocked_runs(&self) -> impl Iterator<Item = (Tile, u32)> {
        self.squares().flat_map(move |((column, band), free)| {
            let open = self.open_rows(column as usize, band as usize);
            (0..SIDE).flat_map(move |y| {
                let mut left = open[y] & !free[y];
                std::iter::from_fn(move || {
                    let first = (left != 0).then(|| left.trailing_zeros())?;
                    let count = (left >> first).trailing_ones();
                    left &= !(u64::MAX >> (64 - count) << first);
                    let (x, y) = (column * SIDE as u32 + first, band * SIDE as u32 + y as u32);
                    Some((Tile::new(x as i32, y as i32), count))
                })
            })
        })
    }

    /// A terrain of the same size with these [`Terrain::squares`]. What is off the map is ignored.
    pub(in crate::map) fn with_squares(
        &self,
        squares: impl Iterator<Item = ((u32, u32), [u64; SIDE])>,
    ) -> Terrain {
        let mut bands = vec![Band::default(); self.bands.len()];
        let mut blocked_count = (u64::from(self.tiles.0) * u64::from(self.tiles.1)) & !self.fill();
        let count =
            |rows: &[u64; SIDE]| rows.iter().map(|it| u64::from(it.count_ones())).sum::<u64>();
        for ((column, row), free) in squares {
            let (column, row) = (column as usize, row as usize);
            let Some(band) = bands.get_mut(row).filter(|_| column < self.band_len()) else {
                continue;
            };
            let open = self.open_rows(column, row);
            let rows: [u64; SIDE] = std::array::from_fn(|y| open[y] & free[y]);
            let blank = open.map(|row| row & self.fill());
            if rows != blank && band.chunk(column).is_none() {
                blocked_count = blocked_count + count(&blank) - count(&rows);
                let own = self.bands[row].0.as_ref().and_then(|chunks| chunks[column].clone());
                let same = own.filter(|chunk| chunk.rows == rows);
                let chunks = band.0.get_or_insert_with(|| vec![None; self.band_len()].into());
                Arc::make_mut(chunks)[column] = same.or_else(|| Some(Arc::new(Chunk::new(rows))));
            }
        }
        self.with_bands(bands.into(), blocked_count)
    }

    /// The tiles that are blocked in one of two terrains of one size, and free in the other.
    #[cfg(feature = "cli")]
    pub(super) fn wall_differences<'a>(
        &'a self,
        other: &'a Terrain,
    ) -> impl Iterator<Item = Tile> + 'a {
        let chunks =
            (0..self.bands.len()).flat_map(|band| (0..self.band_len()).map(move |at| (at, band)));
        chunks.flat_map(move |(column, band)| {
            let [mine, its] =
                [self, other].map(|it| it.bands[band].chunk(column).map(|it| it.rows));
            let open = || self.open_rows(column, band);
            let pair = (mine != its).then(|| (mine.unwrap_or_else(open), its.unwrap_or_else(open)));
            pair.into_iter().flat_map(move |(mine, its)| {
                let places = (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| (x, y)));
                let changed = places.filter(move |&(x, y)| (mine[y] ^ its[y]) >> x & 1 != 0);
                changed.map(move |(x, y)| {
                    Tile::new((column * SIDE + x) as i32, (band * SIDE + y) as i32)
                })
            })
        })
    }

    fn band_len(&self) -> usize {
        (self.tiles.0 as usize).div_ceil(SIDE)
    }

    /// The rows of a chunk without walls: only what is off the map is not free.
    fn open_rows(&self, column: usize, band: usize) -> [u64; SIDE] {
        let (row, height) = (within(self.tiles.0, column), self.tiles.1 as usize);
        std::array::from_fn(|y| if band * SIDE + y < height { row } else { 0 })
    }

    pub(crate) fn width(&self) -> u32 {
        self.size.0
    }

    pub(crate) fn height(&self) -> u32 {
        self.size.1
    }

    pub(crate) fn tile_size(&self) -> (u32, u32) {
        self.tile_size
    }

    pub(crate) fn tiles(&self) -> (u32, u32) {
        self.tiles
    }

    pub(crate) fn blocked_count(&self) -> u64 {
        self.blocked_count
    }

    #[inline]
    pub(crate) fn contains(&self, pos: Pos) -> bool {
        (pos.x as u32) < self.size.0 && (pos.y as u32) < self.size.1
    }

    #[inline]
    pub(crate) fn has_tile(&self, tile: Tile) -> bool {
        (tile.x as u32) < self.tiles.0 && (tile.y as u32) < self.tiles.1
    }

    #[inline]
    pub(crate) fn tile_of(&self, pos: Pos) -> Tile {
        tile_of(pos, self.tile_size)
    }

    /// A tile's centre, or the nearest pixel to it that is on the map.
    pub(crate) fn centre(&self, tile: Tile) -> Pos {
        let axis = |index: i32, side: u32, len: u32| {
            (i64::from(index) * i64::from(side) + i64::from(side / 2)).clamp(0, i64::from(len) - 1)
                as i32
        };
        Pos::new(
            axis(tile.x, self.tile_size.0, self.size.0),
            axis(tile.y, self.tile_size.1, self.size.1),
        )
    }

    /// The free tiles of row `y` from column `64 * index` on, as bits. None is free off the map.
    #[inline]
    pub(crate) fn row_word(&self, y: i32, index: i32) -> u64 {
        if y as u32 >= self.tiles.1 || index < 0 {
            return 0;
        }
        let (y, index) = (y as usize, index as usize);
        let chunk = self.bands[y / SIDE].chunk(index);
        chunk
            .map_or_else(|| within(self.tiles.0, index) & self.fill(), |chunk| chunk.rows[y % SIDE])
    }

    /// As [`Terrain::row_word`], down column `x`.
    #[inline]
    pub(in crate::map) fn column_word(&self, x: i32, index: i32) -> u64 {
        if x as u32 >= self.tiles.0 || index < 0 {
            return 0;
        }
        let (x, index) = (x as usize, index as usize);
        let chunk = self.bands.get(index).and_then(|band| band.chunk(x / SIDE));
        chunk.map_or_else(
            || within(self.tiles.1, index) & self.fill(),
            |chunk| chunk.columns[x % SIDE],
        )
    }

    /// True off the map too.
    #[inline]
    pub(crate) fn is_blocked(&self, tile: Tile) -> bool {
        self.row_word(tile.y, tile.x >> 6) >> (tile.x & 63) & 1 == 0
    }

    /// For a tile of the map, in this terrain alone.
    pub(super) fn set_bit(&mut self, tile: Tile, blocked: bool) {
        if self.is_blocked(tile) == blocked {
            return;
        }
        self.vistas.mend(tile);
        self.blocked_count = if blocked { self.blocked_count + 1 } else { self.blocked_count - 1 };
        let (x, y) = (tile.x as usize, tile.y as usize);
        let (column, band, band_len) = (x / SIDE, y / SIDE, self.band_len());
        let open = self.open_rows(column, band).map(|row| row & self.fill());

        let chunks = &mut Arc::make_mut(&mut self.bands)[band].0;
        let slot =
            &mut Arc::make_mut(chunks.get_or_insert_with(|| vec![None; band_len].into()))[column];
        let mut rows = slot.as_ref().map_or(open, |chunk| chunk.rows);
        rows[y % SIDE] ^= 1 << (x % SIDE);
        let old = std::mem::replace(slot, (rows != open).then(|| Arc::new(Chunk::new(rows))));

        if !old.zip(slot.as_ref()).is_some_and(|(old, new)| new.has_outline_of(&old)) {
            self.islands = Arc::new(Islands::new(&self.bands, self.fill()));
        }
    }

    /// A number that two tiles share exactly if a path joins them; none for a blocked tile.
    pub(crate) fn island(&self, tile: Tile) -> Option<u32> {
        (!self.is_blocked(tile))
            .then(|| self.islands.at(&self.bands, tile.x as usize, tile.y as usize))
    }

    /// The centre of a random free tile among those that `area` overlaps, if there is one.
    pub(crate) fn free_spot(&self, rng: &mut fastrand::Rng, area: Option<Rect>) -> Option<Pos> {
        const THROWS: usize = 256;
        let area = area.unwrap_or(Rect::new(0, 0, self.size.0, self.size.1));
        let (first, last) = (Pos::new(area.x.max(0), area.y.max(0)), area.last());
        if !self.contains(first) || last.x < first.x || last.y < first.y {
            return None;
        }
        let last = Pos::new(last.x.min(self.size.0 as i32 - 1), last.y.min(self.size.1 as i32 - 1));
        let (first, last) = (self.tile_of(first), self.tile_of(last));

        let mut throw = || Tile::new(rng.i32(first.x..=last.x), rng.i32(first.y..=last.y));
        let hit = (0..THROWS).map(|_| throw()).find(|&tile| !self.is_blocked(tile));
        // Nearly all walls: sweep from a random row. Only words that are stored can be passed over.
        let tile = hit.or_else(|| {
            let start = throw().y;
            (start..=last.y).chain(first.y..start).find_map(|y| self.first_free(y, first.x, last.x))
        });
        tile.map(|tile| self.centre(tile))
    }

    fn first_free(&self, y: i32, left: i32, right: i32) -> Option<Tile> {
        if self.fill() == 0 && self.bands[y as usize / SIDE].len() == 0 {
            return None;
        }
        (left >> 6..=right >> 6).find_map(|index| {
            let wanted =
                within(right as u32 + 1, index as usize) & !within(left as u32, index as usize);
            let free = self.row_word(y, index) & wanted;
            (free != 0).then(|| Tile::new(index * 64 + free.trailing_zeros() as i32, y))
        })
    }
}

impl std::fmt::Debug for Terrain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Terrain")
            .field("size", &self.size)
            .field("tile_size", &self.tile_size)
            .field("blocked_count", &self.blocked_count)
            .finish_non_exhaustive()
    }
}
