//! What may be seen from a cell of 2 × 2 tiles, as a set of such cells.
//!
//! A cell is in another's set exactly if that is in its own. A staircase of free tiles then joins the
//! two, at most the look-ahead outside the rectangle around them.

use triomphe::ThinArc;

use super::sweep::{SIDE, Square, Sweep};
use crate::base::geom::Tile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) x: i32,
    pub(crate) y: i32,
}

impl Cell {
    #[inline]
    pub(crate) fn of(tile: Tile) -> Cell {
        Cell { x: tile.x >> 1, y: tile.y >> 1 }
    }
}

/// How much of a map's sight is worked out ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Outlook {
    /// In cells, on each axis. A set says nothing of cells that are further off.
    pub(super) reach: (i32, i32),
    /// Two cells pass if tiles within this many of theirs see each other.
    pub(crate) look_ahead: i32,
}

impl Outlook {
    /// With these, all that a set depends on fits in a [`Square`].
    const MOST_REACH: i32 = 28;
    pub(crate) const MOST_LOOK_AHEAD: i32 = 6;

    /// Both are in tiles.
    pub(crate) fn new((across, down): (i32, i32), look_ahead: i32) -> Outlook {
        let cells = |tiles: i32| (tiles.clamp(0, 2 * Outlook::MOST_REACH) + 1) / 2;
        let look_ahead = look_ahead.clamp(0, Outlook::MOST_LOOK_AHEAD);
        Outlook { reach: (cells(across), cells(down)), look_ahead }
    }

    #[inline]
    pub(crate) fn covers(self, from: Cell, to: Cell) -> bool {
        ((to.x - from.x).abs() <= self.reach.0) & ((to.y - from.y).abs() <= self.reach.1)
    }

    /// The first and the last tile that a cell's set depends on.
    pub(super) fn tiles_around(self, Cell { x, y }: Cell) -> (Tile, Tile) {
        let (dx, dy) = (2 * self.reach.0 + self.look_ahead, 2 * self.reach.1 + self.look_ahead);
        (Tile::new(2 * x - dx, 2 * y - dy), Tile::new(2 * x + 1 + dx, 2 * y + 1 + dy))
    }

    /// In cells: how far from a tile the nearest cell of a set can be, if the set depends on that tile.
    pub(super) fn most_slack(self) -> i32 {
        1 + (self.look_ahead + 1) / 2
    }
}

/// The part of a set that a door may alter. On each axis it is 1 or -1 for the cells that are further than
/// the look-ahead to that side, which only lines in that direction reach, or 0 for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sector {
    x: i32,
    y: i32,
}

impl Sector {
    pub(super) const WHOLE: Sector = Sector { x: 0, y: 0 };

    /// A staircase never turns back, so a door alters nothing on its near side but by the look-ahead.
    pub(super) fn behind(door: Tile, cell: Cell, Outlook { look_ahead, .. }: Outlook) -> Sector {
        let side = |door: i32, own: i32| {
            i32::from((door - look_ahead) >> 1 > own + look_ahead)
                - i32::from((door + look_ahead) >> 1 < own - look_ahead)
        };
        Sector { x: side(door.x, cell.x), y: side(door.y, cell.y) }
    }

    pub(super) fn joined(self, other: Sector) -> Sector {
        Sector { x: (self.x + other.x) / 2, y: (self.y + other.y) / 2 }
    }

    pub(super) fn quadrants(self) -> i32 {
        (2 - self.x.abs()) * (2 - self.y.abs())
    }
}

/// The rows of cells from the header's on, and then an empty one. A cell's bit is its column modulo 64.
#[derive(Clone, PartialEq)]
pub(crate) struct Vista(ThinArc<i32, u64>);

impl Vista {
    /// For a cell that the outlook covers. It has no branch.
    #[inline(always)]
    pub(crate) fn has(&self, cell: Cell) -> bool {
        self.row(cell.y) >> (cell.x & 63) & 1 != 0
    }

    #[inline(always)]
    fn row(&self, y: i32) -> u64 {
        let rows = &self.0.slice;
        rows[(y.wrapping_sub(self.0.header.header) as u32 as usize).min(rows.len() - 1)]
    }

    /// Puts each row of cells at its number modulo 64, and returns the columns that any of them has.
    #[inline]
    pub(crate) fn spread_out(&self, rows: &mut [u64; 64]) -> u64 {
        rows.fill(0);
        (self.0.header.header..).zip(&self.0.slice).fold(0, |columns, (y, &row)| {
            rows[y as usize % 64] |= row;
            columns | row
        })
    }

    /// Whether a change of `tile` may alter it, as the set of `own`.
    pub(super) fn depends_on(&self, tile: Tile, (own, outlook): (Cell, Outlook)) -> bool {
        let ((first, last), door) = (outlook.tiles_around(own), Cell::of(tile));
        let is_read = (first.x..=last.x).contains(&tile.x) && (first.y..=last.y).contains(&tile.y);
        // At its edge, a set lacks the tiles beyond from which the look-ahead leads back in.
        let is_inside =
            (door.x - own.x).abs() < outlook.reach.0 && (door.y - own.y).abs() < outlook.reach.1;
        let slack = if is_inside { 1 } else { outlook.most_slack() };
        is_read && (door == own || self.comes_near(door, slack))
    }

    /// Whether it may have a cell within `distance` of `cell`.
    fn comes_near(&self, cell: Cell, distance: i32) -> bool {
        let columns = ((2u64 << (2 * distance)) - 1).rotate_left((cell.x - distance) as u32 & 63);
        (cell.y - distance..=cell.y + distance).any(|y| self.row(y) & columns != 0)
    }

    /// `word` gives 64 see-through tiles of a row or, if its flag says so, of a column. An `earlier` set
    /// is right but for its sector, so only that is swept.
    pub(super) fn from(
        (cell, outlook): (Cell, Outlook),
        earlier: Option<(&Vista, Sector)>,
        (w, h): (u32, u32),
        word: impl Fn(bool, i32, i32) -> u64,
    ) -> Vista {
        let (first, last) = outlook.tiles_around(cell);
        let (width, height) = ((last.x - first.x + 1) as usize, (last.y - first.y + 1) as usize);
        let rows = read(height, (first.x, width), |y, at| word(false, first.y + y, at));
        let columns = read(width, (first.y, height), |x, at| word(true, first.x + x, at));
        // No simple fraction, so that no line ever just grazes a wall, where rounding would decide.
        let slack = std::f64::consts::FRAC_PI_3 / f64::from(w.min(h));
        let Sector { x, y } = earlier.map_or(Sector::WHOLE, |it| it.1);
        let mut seen = look((&rows[..height], width), (y, x), outlook.look_ahead, slack);
        let across = look((&columns[..width], height), (x, y), outlook.look_ahead, slack);
        seen.iter_mut().zip(transposed(across)).for_each(|(row, more)| *row |= more);
        spread(&mut seen[..height], &rows[..height], outlook.look_ahead);

        let (margin, (dx, dy)) = (outlook.look_ahead as usize, outlook.reach);
        let mut cells = [0; SIDE / 2];
        for (row, pair) in cells.iter_mut().zip(seen[margin..height - margin].chunks(2)) {
            let within = halved((pair[0] | pair[1]) >> margin) & ((2 << (2 * dx)) - 1);
            *row = within.rotate_left((cell.x - dx) as u32 & 63);
        }
        if let Some((earlier, _)) = earlier {
            let is_swept = |side: i32, offset: i32| side == 0 || side * offset > outlook.look_ahead;
            let swept = (-dx..=dx).filter(|&it| is_swept(x, it));
            let columns = swept.fold(0, |all, it| all | 1u64 << ((cell.x + it) & 63));
            for (offset, row) in (-dy..=dy).zip(&mut cells) {
                let swept = if is_swept(y, offset) { columns } else { 0 };
                *row = *row & swept | earlier.row(cell.y + offset) & !swept;
            }
        }
        let top = cells.iter().position(|&row| row != 0).unwrap_or(0);
        let end = cells.iter().rposition(|&row| row != 0).map_or(0, |last| last + 1);
        Vista(ThinArc::from_header_and_slice(cell.y - dy + top as i32, &cells[top..=end]))
    }
}

/// `count` lines of `len` tiles from `start` on, out of words of 64.
fn read(count: usize, (start, len): (i32, usize), word: impl Fn(i32, i32) -> u64) -> Square {
    let (mut lines, index, shift) = ([0; SIDE], start >> 6, start & 63);
    for (at, line) in (0..).zip(&mut lines[..count]) {
        let [low, middle, high] = [0, 1, 2].map(|more| u128::from(word(at, index + more)));
        let all = (low | middle << 64) >> shift | high << 64 << (63 - shift) << 1;
        *line = all & u128::MAX >> (SIDE - len);
    }
    lines
}

/// What the four tiles in the middle of `free` see along lines that cross its words more often than
/// its bits, of which each word has `len`. `sides` are those of a [`Sector`], for words and for bits.
fn look((free, len): (&[u128], usize), sides: (i32, i32), look_ahead: i32, slack: f64) -> Square {
    let (count, mut seen) = (free.len(), [0; SIDE]);
    for at in [count / 2 - 1, count / 2] {
        seen[at] = free[at] & 3 << (len / 2 - 1);
    }
    spread(&mut seen[..count], free, look_ahead);
    let sources = seen;
    for (backward, mirrored) in [(false, false), (false, true), (true, false), (true, true)] {
        let leads_away = |side: i32, is_reversed: bool| side == if is_reversed { 1 } else { -1 };
        if leads_away(sides.0, backward) || leads_away(sides.1, mirrored) {
            continue;
        }
        // Its own inverse.
        let turned = |words: &[u128]| {
            let mut turned = [0; SIDE];
            for (at, &word) in words[..count].iter().enumerate().filter(|it| *it.1 != 0) {
                let word = if mirrored { word.reverse_bits() } else { word };
                turned[if backward { count - 1 - at } else { at }] = word;
            }
            turned
        };
        let mut found = [0; SIDE];
        Sweep::new(&turned(free)[..count], &mut found, slack).from(&turned(&sources)[..count]);
        seen.iter_mut().zip(turned(&found)).for_each(|(word, more)| *word |= more);
    }
    seen
}

/// Adds the free tiles within this many steps, a diagonal one being by way of a free tile beside it.
fn spread(tiles: &mut [u128], free: &[u128], steps: i32) {
    for _ in 0..steps {
        let mut before = 0;
        for at in 0..tiles.len() {
            let (own, after) = (tiles[at], tiles.get(at + 1).copied().unwrap_or(0));
            let wider = |word: u128, at: usize| {
                (word | word << 1 | word >> 1) & free.get(at).copied().unwrap_or(0)
            };
            let beside = wider(before, at.wrapping_sub(1)) | wider(after, at + 1);
            tiles[at] = wider((before | own | after) & free[at], at) | beside & free[at];
            before = own;
        }
    }
}

/// Swaps ever smaller quadrants across the diagonal.
fn transposed(mut words: Square) -> Square {
    let (mut half, mut low) = (SIDE / 2, u128::from(u64::MAX));
    while half > 0 {
        for upper in (0..SIDE).filter(|index| index & half == 0) {
            let differing = ((words[upper] >> half) ^ words[upper + half]) & low;
            words[upper] ^= differing << half;
            words[upper + half] ^= differing;
        }
        half /= 2;
        low ^= low << half;
    }
    words
}

/// One bit for each pair, set if either of the two is.
fn halved(word: u128) -> u64 {
    let mut bits = word | word >> 1;
    for width in [1, 2, 4, 8, 16, 32] {
        bits &= u128::MAX / ((1 << width) + 1);
        bits |= bits >> width;
    }
    bits as u64
}
