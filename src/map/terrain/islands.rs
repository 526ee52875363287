//! Which free tiles can reach each other: the chunks' parts, joined across the chunks' edges.

use super::chunk::{Band, Chunk, SIDE, runs};
use super::sets::Sets;

const LAST: usize = SIDE - 1;

/// One chunk with walls, or a stretch of open chunks up to the next piece, which is one part.
#[derive(Clone, Copy)]
struct Piece {
    column: usize,
    first_part: u32,
}

pub(super) struct Islands {
    pieces: Vec<Piece>,
    /// Where each band's pieces start, and where the last band's end.
    band_starts: Vec<usize>,
    island_of_part: Vec<u32>,
    /// A row of a chunk that is not stored.
    fill: u64,
}

/// A piece together with its walls.
#[derive(Clone, Copy)]
struct Side<'a> {
    chunk: Option<&'a Chunk>,
    first_part: u32,
    fill: u64,
}

impl<'a> Side<'a> {
    fn new(band: &'a Band, piece: Piece, fill: u64) -> Side<'a> {
        Side { chunk: band.chunk(piece.column), first_part: piece.first_part, fill }
    }

    fn part_at(self, x: usize, y: usize) -> u32 {
        self.first_part + self.chunk.map_or(0, |chunk| chunk.part_at(x, y))
    }

    fn row(self, y: usize) -> u64 {
        self.chunk.map_or(self.fill, |chunk| chunk.rows[y])
    }

    fn column(self, x: usize) -> u64 {
        self.chunk.map_or(self.fill, |chunk| chunk.columns[x])
    }
}

impl Islands {
    pub(super) fn new(bands: &[Band], fill: u64) -> Islands {
        let (mut pieces, mut band_starts, mut parts) = (Vec::new(), vec![0], 0);
        for band in bands {
            for column in 0..band.len().max(1) {
                let chunk = band.chunk(column);
                if column == 0 || chunk.is_some() || band.chunk(column - 1).is_some() {
                    pieces.push(Piece { column, first_part: parts });
                    parts += chunk.map_or(1, |chunk| chunk.parts);
                }
            }
            band_starts.push(pieces.len());
        }

        let mut islands = Islands { pieces, band_starts, island_of_part: Vec::new(), fill };
        let mut sets = Sets::new(parts);
        for (index, band) in bands.iter().enumerate() {
            join_along(&mut sets, band, islands.band(index), fill);
            if let Some(next) = bands.get(index + 1) {
                join_across(
                    &mut sets,
                    band,
                    islands.band(index),
                    next,
                    islands.band(index + 1),
                    fill,
                );
            }
        }
        islands.island_of_part = sets.into_labels().0;
        islands
    }

    fn band(&self, index: usize) -> &[Piece] {
        &self.pieces[self.band_starts[index]..self.band_starts[index + 1]]
    }

    /// The island that a free tile lies on.
    pub(super) fn at(&self, bands: &[Band], x: usize, y: usize) -> u32 {
        let pieces = self.band(y / SIDE);
        let piece = pieces[pieces.partition_point(|piece| piece.column <= x / SIDE) - 1];
        self.island_of_part
            [Side::new(&bands[y / SIDE], piece, self.fill).part_at(x % SIDE, y % SIDE) as usize]
    }
}

fn join_along(sets: &mut Sets, band: &Band, pieces: &[Piece], fill: u64) {
    for pair in pieces.windows(2) {
        let (left, right) = (Side::new(band, pair[0], fill), Side::new(band, pair[1], fill));
        for y in runs(left.column(LAST) & right.column(0)) {
            sets.join(left.part_at(LAST, y), right.part_at(0, y));
        }
    }
}

/// Walks two bands side by side, so that every two pieces that touch meet once.
fn join_across(
    sets: &mut Sets,
    upper: &Band,
    mut above: &[Piece],
    lower: &Band,
    mut below: &[Piece],
    fill: u64,
) {
    let end = |pieces: &[Piece]| pieces.get(1).map_or(usize::MAX, |next| next.column);
    while let (Some(&top), Some(&bottom)) = (above.first(), below.first()) {
        let (top, bottom) = (Side::new(upper, top, fill), Side::new(lower, bottom, fill));
        for x in runs(top.row(LAST) & bottom.row(0)) {
            sets.join(top.part_at(x, LAST), bottom.part_at(x, 0));
        }
        let (top_end, bottom_end) = (end(above), end(below));
        above = &above[usize::from(top_end <= bottom_end)..];
        below = &below[usize::from(bottom_end <= top_end)..];
    }
}
