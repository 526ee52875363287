//! Which tiles may be seen from anywhere in some others.
//!
//! One tile may see another if a straight line joins them within a staircase of free tiles. The sweep
//! goes outward column by column, and keeps the lines that are still unbroken as convex sets. Walls
//! shrink by a pixel for it, which covers all rounding in [`Terrain::is_in_sight`]; the staircase keeps
//! a line from slipping between two of them.

use smallvec::SmallVec;

/// A square of tiles as bits, with one word for each column.
pub(super) type Square = [u128; SIDE];
pub(super) const SIDE: usize = 128;

/// A line that is at `start` where the sweep begins, and rises by `slope` in each column.
#[derive(Clone, Copy)]
struct Line {
    start: f64,
    slope: f64,
}

impl Line {
    fn at(self, x: f64) -> f64 {
        self.start + self.slope * x
    }
}

/// The corners of a convex set of lines.
type Lines = SmallVec<[Line; 8]>;

/// Lines that have come through the same runs of free tiles.
#[derive(Clone)]
struct Beam {
    lines: Lines,
    /// The last column that they have passed.
    column: usize,
    /// The first and the last row of that column which a staircase reaches.
    rows: (u32, u32),
    /// Before this column, some of the lines have yet to begin, so no wall below them counts.
    begun_by: usize,
}

/// The lowest and the highest of some lines at a column's near edge, and the highest at its far edge.
#[derive(Clone, Copy)]
struct Extent {
    low: f64,
    high: f64,
    far: f64,
}

impl Beam {
    #[inline(always)]
    fn extent(&self, x: f64) -> Extent {
        let mut all = Extent { low: f64::MAX, high: f64::MIN, far: f64::MIN };
        for line in &self.lines {
            let (near, far) = (line.at(x), line.at(x + 1.0));
            // Unlike `min` and `max`, each of these is one instruction.
            all.low = if near < all.low { near } else { all.low };
            all.high = if near > all.high { near } else { all.high };
            all.far = if far > all.far { far } else { all.far };
        }
        all
    }

    /// Keeps the lines for which `room` is not negative.
    #[inline(always)]
    fn clip(&mut self, room: impl Fn(Line) -> f64) {
        let corners = std::mem::take(&mut self.lines);
        let Some(mut last) = corners.last().copied() else { return };
        let mut before = room(last);
        for &line in &corners {
            let now = room(line);
            if (before < 0.0) != (now < 0.0) {
                let share = before / (before - now);
                let start = last.start + (line.start - last.start) * share;
                self.lines
                    .push(Line { start, slope: last.slope + (line.slope - last.slope) * share });
            }
            if now >= 0.0 {
                self.lines.push(line);
            }
            (last, before) = (line, now);
        }
    }
}

fn bits((first, last): (u32, u32)) -> u128 {
    if first > last { 0 } else { u128::MAX << first & u128::MAX >> (127 - last) }
}

/// The first and the last row of the lowest run of ones.
fn lowest_run(word: u128) -> (u32, u32) {
    let first = word.trailing_zeros();
    (first, run_end(word, first))
}

/// The last row of the run of ones that has `first`.
fn run_end(word: u128, first: u32) -> u32 {
    first + (word >> first).trailing_ones() - 1
}

/// Looks towards higher columns and higher rows, with slopes from 0 to 1.
pub(super) struct Sweep<'a> {
    free: &'a [u128],
    seen: &'a mut [u128],
    /// How far walls shrink, in tiles.
    slack: f64,
    waiting: SmallVec<[Beam; 8]>,
}

impl<'a> Sweep<'a> {
    pub(super) fn new(free: &'a [u128], seen: &'a mut [u128], slack: f64) -> Sweep<'a> {
        Sweep { free, seen, slack, waiting: SmallVec::new() }
    }

    /// Adds what is seen from `sources`, which are free, beyond their own columns.
    pub(super) fn from(&mut self, sources: &[u128]) {
        let has_run = |column: usize, run: u128| {
            sources.get(column).is_some_and(|it| it & (run | run << 1 | run >> 1) == run)
        };
        for (column, mut left) in sources.iter().copied().enumerate() {
            while left != 0 {
                let rows = lowest_run(left);
                left &= !bits(rows);
                // Equal runs side by side share one beam.
                if !has_run(column.wrapping_sub(1), bits(rows)) {
                    let width = (column..).take_while(|&it| has_run(it, bits(rows))).count();
                    self.follow((column, width), rows);
                }
            }
        }
    }

    fn follow(&mut self, (origin, width): (usize, usize), (first, last): (u32, u32)) {
        let (low, high) = (f64::from(first) - self.slack, f64::from(last + 1) + self.slack);
        let corners = [(low, 0.0), (high, 0.0), (high, 1.0), (low - width as f64, 1.0)];
        let lines = corners.into_iter().map(|(start, slope)| Line { start, slope }).collect();
        let rows = (first, run_end(self.free[origin], first));
        self.waiting.push(Beam { lines, column: origin, rows, begun_by: origin + width });
        while let Some(mut beam) = self.waiting.pop() {
            while self.advance(&mut beam, origin) {}
        }
    }

    /// Takes a beam into the next column, where walls may split it. Says whether any of it goes on.
    #[inline(always)]
    fn advance(&mut self, beam: &mut Beam, origin: usize) -> bool {
        beam.column += 1;
        let Some(&free) = self.free.get(beam.column) else { return false };
        let (x, ceiling) = ((beam.column - origin) as f64, f64::from(beam.rows.1 + 1) + self.slack);
        let mut extent = beam.extent(x);
        if extent.low > ceiling {
            return false;
        } else if extent.high > ceiling {
            beam.clip(|line| ceiling - line.at(x));
            extent = beam.extent(x);
        }
        let entered = self.rows_between(extent.low, extent.high);
        let mut doors = free & bits(beam.rows) & bits((0, entered.1));
        while doors != 0 {
            let first = doors.trailing_zeros();
            let rows = (first, run_end(free, first));
            doors &= !bits(rows);
            if rows.1 < entered.0 {
            } else if doors == 0 {
                return self.enter(beam, rows, (x, extent));
            } else {
                let mut branch = beam.clone();
                if self.enter(&mut branch, rows, (x, extent)) {
                    self.waiting.push(branch);
                }
            }
        }
        false
    }

    /// Keeps the lines that come into these free rows of the beam's column. Says whether there are any.
    #[inline(always)]
    fn enter(&mut self, beam: &mut Beam, rows: (u32, u32), (x, mut extent): (f64, Extent)) -> bool {
        let floor = f64::from(rows.0) - self.slack;
        if rows.0 != beam.rows.0 {
            beam.begun_by = 0;
        }
        if extent.low < floor && beam.column >= beam.begun_by {
            beam.clip(|line| line.at(x) - floor);
            if beam.lines.is_empty() {
                return false;
            }
            extent = beam.extent(x);
        }
        let touched = self.rows_between(extent.low, extent.far);
        self.seen[beam.column] |= bits((rows.0.max(touched.0), rows.1.min(touched.1)));
        beam.rows = rows;
        true
    }

    /// The first and the last row that a line between these heights may touch.
    #[inline(always)]
    fn rows_between(&self, low: f64, high: f64) -> (u32, u32) {
        ((low - self.slack) as u32, ((high + self.slack) as u32).min(SIDE as u32 - 1))
    }
}
