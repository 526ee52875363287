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
}

/// The rows of cells from the header's on, and then an empty one. A cell's bit is its column modulo 64.
#[derive(Clone, PartialEq)]
pub(crate) struct Vista(ThinArc<i32, u64>);

impl Vista {
    /// For a cell that the outlook covers. It has no branch.
    #[inline(always)]
    pub(crate) fn has(&self, cell: Cell) -> bool {
        let rows = &self.0.slice;
        let row = (cell.y.wrapping_sub(self.0.header.header) as u32 as usize).min(rows.len() - 1);
        rows[row] >> (cell.x & 63) & 1 != 0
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

    /// Whether it may have a cell within `distance` of `cell`.
    pub(super) fn comes_near(&self, cell: Cell, distance: i32) -> bool {
        let columns = ((2u64 << (2 * distance)) - 1).rotate_left((cell.x - distance) as u32 & 63);
        let mut rows = (self.0.header.header..).zip(&self.0.slice);
        rows.any(|(y, row)| (y - cell.y).abs() <= distance && row & columns != 0)
    }

    /// `word` gives 64 see-through tiles of a row or, if its flag says so, of a column.
    pub(super) fn from(
        cell: Cell,
        outlook: Outlook,
        (w, h): (u32, u32),
        word: impl Fn(bool, i32, i32) -> u64,
    ) -> Vista {
        let (first, last) = outlook.tiles_around(cell);
        let (width, height) = ((last.x - first.x + 1) as usize, (last.y - first.y + 1) as usize);
        let rows = read(height, (first.x, width), |y, at| word(false, first.y + y, at));
        let columns = read(width, (first.y, height), |x, at| word(true, first.x + x, at));
        // No simple fraction, so that no line ever just grazes a wall, where rounding would decide.
        let slack = std::f64::consts::FRAC_PI_3 / f64::from(w.min(h));
        let mut seen = look(&rows[..height], width, outlook.look_ahead, slack);
        let across = look(&columns[..width], height, outlook.look_ahead, slack);
        seen.iter_mut().zip(transposed(across)).for_each(|(row, more)| *row |= more);
        spread(&mut seen[..height], &rows[..height], outlook.look_ahead);

        let (margin, (dx, dy)) = (outlook.look_ahead as usize, outlook.reach);
        let mut cells = [0; SIDE / 2];
        for (row, pair) in cells.iter_mut().zip(seen[margin..height - margin].chunks(2)) {
            let within = halved((pair[0] | pair[1]) >> margin) & ((2 << (2 * dx)) - 1);
            *row = within.rotate_left((cell.x - dx) as u32 & 63);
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
/// its bits, of which each word has `len`.
fn look(free: &[u128], len: usize, look_ahead: i32, slack: f64) -> Square {
    let (count, mut seen) = (free.len(), [0; SIDE]);
    for at in [count / 2 - 1, count / 2] {
        seen[at] = free[at] & 3 << (len / 2 - 1);
    }
    spread(&mut seen[..count], free, look_ahead);
    let sources = seen;
    for (backward, mirrored) in [(false, false), (false, true), (true, false), (true, true)] {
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
