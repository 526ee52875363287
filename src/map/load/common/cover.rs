//! A set of a map's tiles, and the tiles that a shape puts into it.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use super::outline::{Figure, box_around};
use crate::base::error::within_limit;
use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::map::load::error::Parsed;
use crate::map::{Area, Terrain};

/// Counts work before it is done: a few bytes of a file can ask for a great deal.
#[derive(Default)]
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn spend(&mut self, tiles: usize) -> Parsed<()> {
        self.0 = self.0.saturating_add(tiles);
        let what = "the number of tiles in all layers and shapes";
        Ok(within_limit(what, self.0, limits::MAP_LAYER_TILES)?)
    }
}

pub(crate) struct Cover {
    ground: Terrain,
    /// A bit for each tile, row by row; none until the first is set.
    bits: Vec<u64>,
    pub(crate) budget: Budget,
    /// What [`Cover::painting`] has set, and the class that each tile was last added with.
    paint: Option<(TileClass, Vec<TileClass>)>,
}

impl Cover {
    pub(crate) fn new(ground: &Terrain) -> Cover {
        Cover { ground: ground.clone(), bits: Vec::new(), budget: Budget::default(), paint: None }
    }

    /// Has the tiles that are added from now on keep this class.
    pub(crate) fn painting(&mut self, class: TileClass) -> &mut Cover {
        let (columns, rows) = self.ground.tiles();
        let blank = || (class, vec![TileClass::Ground; columns as usize * rows as usize]);
        self.paint.get_or_insert_with(blank).0 = class;
        self
    }

    pub(crate) fn is_painted(&self) -> bool {
        self.paint.is_some()
    }

    pub(super) fn class_of(&self, tile: Tile) -> Option<TileClass> {
        let (word, bit) = self.bit(tile).filter(|_| self.has(tile))?;
        Some(self.paint.as_ref()?.1[64 * word + bit.trailing_zeros() as usize])
    }

    fn bit(&self, tile: Tile) -> Option<(usize, u64)> {
        self.ground.has_tile(tile).then(|| {
            let index = tile.y as usize * self.ground.tiles().0 as usize + tile.x as usize;
            (index / 64, 1 << (index % 64))
        })
    }

    pub(crate) fn has(&self, tile: Tile) -> bool {
        self.bit(tile)
            .is_some_and(|(word, bit)| self.bits.get(word).is_some_and(|it| it & bit != 0))
    }

    /// Does nothing off the map.
    pub(crate) fn add(&mut self, tile: Tile) {
        let Some((word, bit)) = self.bit(tile) else { return };
        if self.bits.is_empty() {
            let (columns, rows) = self.ground.tiles();
            self.bits = vec![0; (columns as usize * rows as usize).div_ceil(64)];
        }
        self.bits[word] |= bit;
        if let Some((class, classes)) = &mut self.paint {
            classes[64 * word + bit.trailing_zeros() as usize] = *class;
        }
    }

    pub(crate) fn remove(&mut self, tile: Tile) {
        if let Some((word, bit)) = self.bit(tile).filter(|_| !self.bits.is_empty()) {
            self.bits[word] &= !bit;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bits.iter().all(|&word| word == 0)
    }

    pub(super) fn add_all(&mut self, other: &Cover) {
        self.bits.resize(self.bits.len().max(other.bits.len()), 0);
        self.bits.iter_mut().zip(&other.bits).for_each(|(word, more)| *word |= more);
    }

    pub(super) fn remove_all(&mut self, other: &Cover) {
        self.bits.iter_mut().zip(&other.bits).for_each(|(word, fewer)| *word &= !fewer);
    }

    /// How many of its tiles `other` lacks.
    pub(super) fn count_beyond(&self, other: &Cover) -> u64 {
        let others = other.bits.iter().chain(std::iter::repeat(&0));
        self.bits
            .iter()
            .zip(others)
            .map(|(own, other)| u64::from((own & !other).count_ones()))
            .sum()
    }

    pub(crate) fn add_figure(&mut self, figure: &Figure) -> Parsed<()> {
        match &figure.area {
            Area::Polygon(points) if figure.is_line => {
                points.windows(2).try_for_each(|pair| self.add_line(pair[0], pair[1]))
            }
            Area::Polygon(points) => self.add_polygon(&figure.area, points),
            Area::Rect(_) => {
                let (xs, ys) = self.tiles_under(&figure.area, 0);
                self.budget.spend(xs.len().max(1).saturating_mul(ys.len()))?;
                each_tile(xs, ys).for_each(|tile| self.add(tile));
                Ok(())
            }
        }
    }

    fn add_line(&mut self, from: Pos, to: Pos) -> Parsed<()> {
        let (first, last) = (self.ground.tile_of(from), self.ground.tile_of(to));
        self.budget.spend(first.x.abs_diff(last.x) as usize + first.y.abs_diff(last.y) as usize)?;
        self.ground.tiles_drawn(from, to).for_each(|tile| self.add(tile));
        Ok(())
    }

    /// The columns and rows of the box around `area`, as far as `margin` tiles beyond the map.
    fn tiles_under(&self, area: &Area, margin: i32) -> (Range<i32>, Range<i32>) {
        let (bounds, (columns, rows)) = (box_around(area), self.ground.tiles());
        let first = self.ground.tile_of(Pos::new(bounds.x, bounds.y));
        let last = self.ground.tile_of(bounds.last());
        let axis = |first: i32, last: i32, len: u32| {
            first.max(-margin)..(last + 1).min(len as i32 + margin)
        };
        (axis(first.x, last.x, columns), axis(first.y, last.y, rows))
    }

    /// Adds the tiles whose centre is inside, and for a thin polygon those that it takes to stop a
    /// walker.
    fn add_polygon(&mut self, area: &Area, points: &[Pos]) -> Parsed<()> {
        // With the margin, a thick border that only just reaches onto the map does not seem thin.
        let ((xs, ys), size) = (self.tiles_under(area, 2), self.ground.tile_size());
        if xs.is_empty() || ys.is_empty() {
            return Ok(());
        }
        self.budget.spend(xs.len().saturating_mul(ys.len()).saturating_mul(points.len().max(1)))?;
        let held = Held::new(xs.clone(), ys.clone(), |tile| area.covers(tile, size));
        each_tile(xs.clone(), ys.clone()).filter(|&it| held.has(it)).for_each(|it| self.add(it));
        if !held.tiles.contains(&true) {
            // The right and bottom edges belong to the pixels before them, as a rectangle's do.
            let last = box_around(area).last();
            let inner = |pos: Pos| Pos::new(pos.x.min(last.x), pos.y.min(last.y));
            return edges(points).try_for_each(|(from, to)| self.add_line(inner(from), inner(to)));
        }

        let flipped: Vec<Pos> = points.iter().map(|pos| Pos::new(pos.y, pos.x)).collect();
        let across = gaps(points, xs.clone(), ys.clone(), size);
        let down = gaps(&flipped, ys, xs, (size.1, size.0));
        let gaps: HashSet<Tile> = across.chain(down.map(|it| Tile::new(it.y, it.x))).collect();
        // The corner of a thick shape may poke between two centres too, and is no wall of its own.
        let is_corner = |gap: &Tile| around(*gap).any(|tile| held.has(tile));
        if !gaps.is_empty()
            && (is_thin(points, size.0.min(size.1))
                || !gaps.iter().all(is_corner)
                || !held.forms_one_piece())
        {
            gaps.into_iter().for_each(|tile| self.add(tile));
        }
        Ok(())
    }
}

fn each_tile(xs: Range<i32>, ys: Range<i32>) -> impl Iterator<Item = Tile> {
    ys.flat_map(move |y| xs.clone().map(move |x| Tile::new(x, y)))
}

fn edges(points: &[Pos]) -> impl Iterator<Item = (Pos, Pos)> {
    points.iter().copied().zip(points.iter().copied().cycle().skip(1))
}

/// A tile and its eight neighbours.
fn around(Tile { x, y }: Tile) -> impl Iterator<Item = Tile> {
    each_tile(x - 1..x + 2, y - 1..y + 2)
}

/// Whether the polygon is under half a tile wide, or is a long strip that is under a whole one.
fn is_thin(points: &[Pos], tile_side: u32) -> bool {
    let cross =
        |(a, b): (Pos, Pos)| f64::from(a.x) * f64::from(b.y) - f64::from(b.x) * f64::from(a.y);
    let perimeter: f64 = edges(points).map(|(a, b)| a.distance(b)).sum();
    // Twice the area over the perimeter, which for a long strip is its width.
    let width = edges(points).map(cross).sum::<f64>().abs() / perimeter;
    let is_strip = perimeter > 12.0 * width;
    width < f64::from(tile_side) / if is_strip { 1.0 } else { 2.0 }
}

/// The tiles in which the polygon passes between the centres of two tiles in a row.
fn gaps(
    points: &[Pos],
    xs: Range<i32>,
    ys: Range<i32>,
    (width, height): (u32, u32),
) -> impl Iterator<Item = Tile> {
    ys.flat_map(move |row| {
        let y = f64::from(row) * f64::from(height) + f64::from(height / 2);
        let crossing = |(a, b): (Pos, Pos)| {
            let ([ax, ay], [bx, by]) = ([a.x, a.y].map(f64::from), [b.x, b.y].map(f64::from));
            ((ay <= y) != (by <= y)).then(|| ax + (y - ay) / (by - ay) * (bx - ax))
        };
        let mut crossings: Vec<f64> = edges(points).filter_map(crossing).collect();
        crossings.sort_by(f64::total_cmp);
        let next_centre = |x: f64| ((x - f64::from(width / 2)) / f64::from(width)).ceil();
        let spans = crossings.as_chunks().0.iter();
        let missed =
            spans.filter(|[left, right]| left < right && next_centre(*left) == next_centre(*right));
        let columns =
            missed.map(|[left, right]| (left.midpoint(*right) / f64::from(width)).floor() as i32);
        columns.filter(|x| xs.contains(x)).map(|x| Tile::new(x, row)).collect::<Vec<_>>()
    })
}

/// The tiles whose centres a polygon holds, within a box.
struct Held {
    xs: Range<i32>,
    ys: Range<i32>,
    tiles: Vec<bool>,
}

impl Held {
    fn new(xs: Range<i32>, ys: Range<i32>, holds: impl Fn(Tile) -> bool) -> Held {
        Held { tiles: each_tile(xs.clone(), ys.clone()).map(holds).collect(), xs, ys }
    }

    fn index(&self, Tile { x, y }: Tile) -> Option<usize> {
        (self.xs.contains(&x) && self.ys.contains(&y))
            .then(|| (y - self.ys.start) as usize * self.xs.len() + (x - self.xs.start) as usize)
    }

    fn has(&self, tile: Tile) -> bool {
        self.index(tile).is_some_and(|index| self.tiles[index])
    }

    /// Whether all touch each other, at least by corners, through which no walker passes.
    fn forms_one_piece(mut self) -> bool {
        let first = each_tile(self.xs.clone(), self.ys.clone()).find(|&tile| self.has(tile));
        let mut open = VecDeque::from_iter(first);
        while let Some(reached) = open.pop_front() {
            for tile in around(reached) {
                if self.index(tile).is_some_and(|index| std::mem::take(&mut self.tiles[index])) {
                    open.push_back(tile);
                }
            }
        }
        !self.tiles.contains(&true)
    }
}
