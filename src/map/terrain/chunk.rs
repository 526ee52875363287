//! A square of 64 × 64 tiles, and which of its free tiles are joined within it.

use std::sync::Arc;

use super::sets::Sets;

pub(super) const SIDE: usize = 64;

/// The free tiles as bits, kept both ways round so that a row and a column are each one word.
pub(super) struct Chunk {
    pub(super) rows: [u64; SIDE],
    pub(super) columns: [u64; SIDE],
    /// How many runs of free tiles lie in the rows above each row.
    runs_above: [u16; SIDE],
    /// The part that each run belongs to. A part is a connected set of free tiles.
    part_of_run: Vec<u16>,
    pub(super) parts: u32,
}

/// The lowest bit of each run of ones.
fn run_starts(word: u64) -> u64 {
    word & !(word << 1)
}

/// The positions at which a run of ones starts.
pub(super) fn runs(word: u64) -> impl Iterator<Item = usize> {
    let mut starts = run_starts(word);
    std::iter::from_fn(move || {
        let lowest = starts.trailing_zeros() as usize;
        starts &= starts.checked_sub(1)?;
        Some(lowest)
    })
}

/// Swaps ever smaller quadrants across the diagonal.
fn transposed(mut words: [u64; SIDE]) -> [u64; SIDE] {
    let (mut half, mut low) = (SIDE / 2, u64::from(u32::MAX));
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

impl Chunk {
    pub(super) fn new(rows: [u64; SIDE]) -> Chunk {
        let mut total = 0;
        let runs_above = rows.map(|row| {
            let above = total;
            total += run_starts(row).count_ones() as u16;
            above
        });
        let columns = transposed(rows);
        let mut chunk = Chunk { rows, columns, runs_above, part_of_run: Vec::new(), parts: 0 };

        // A diagonal step needs both tiles beside it free, so only shared edges join anything.
        let mut sets = Sets::new(total.into());
        for y in 1..SIDE {
            for x in runs(rows[y - 1] & rows[y]) {
                sets.join(chunk.run_at(x, y - 1), chunk.run_at(x, y));
            }
        }
        let (labels, parts) = sets.into_labels();
        chunk.part_of_run = labels.into_iter().map(|part| part as u16).collect();
        chunk.parts = parts;
        chunk
    }

    fn run_at(&self, x: usize, y: usize) -> u32 {
        let started = run_starts(self.rows[y]) << (SIDE - 1 - x);
        u32::from(self.runs_above[y]) + started.count_ones() - 1
    }

    /// The part that a free tile belongs to.
    pub(super) fn part_at(&self, x: usize, y: usize) -> u32 {
        self.part_of_run[self.run_at(x, y) as usize].into()
    }

    /// Whether the neighbouring chunks would see no difference between the two.
    pub(super) fn has_outline_of(&self, other: &Chunk) -> bool {
        let same_part = |x, y| self.part_at(x, y) == other.part_at(x, y);
        self.parts == other.parts
            && [0, SIDE - 1].into_iter().all(|edge| {
                self.rows[edge] == other.rows[edge]
                    && self.columns[edge] == other.columns[edge]
                    && runs(self.rows[edge]).all(|x| same_part(x, edge))
                    && runs(self.columns[edge]).all(|y| same_part(edge, y))
            })
    }
}

/// One row of chunks; none at all while the whole row is open.
#[derive(Clone, Default)]
pub(super) struct Band(pub(super) Option<Arc<[Option<Arc<Chunk>>]>>);

impl Band {
    #[inline]
    pub(super) fn chunk(&self, column: usize) -> Option<&Chunk> {
        self.0.as_ref()?.get(column)?.as_deref()
    }

    pub(super) fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |chunks| chunks.len())
    }
}
