//! Straight lines over the terrain. A line runs between pixel centres, in exact integers.

use super::Terrain;
use crate::base::geom::{Pos, Tile};
use crate::map::area::tile_of;

/// The tiles that a line touches after its first.
struct Crossings {
    at: Tile,
    end: Tile,
    step: (i32, i32),
    /// Below zero the line next crosses into another column, above into another row; at zero both.
    lead: i64,
    /// The lead at which the line through the pixels' own corners meets a tile's corner. A tile's
    /// centre is such a point, so this makes diagonals between centres alike in all directions.
    lead_at_corner: i64,
    per_column: i64,
    per_row: i64,
}

impl Iterator for Crossings {
    type Item = Tile;

    #[inline]
    fn next(&mut self) -> Option<Tile> {
        if self.at == self.end {
            return None;
        }
        let turns_corner =
            self.lead == self.lead_at_corner && self.at.x != self.end.x && self.at.y != self.end.y;
        let lead = if turns_corner { 0 } else { self.lead };
        if lead <= 0 {
            self.at.x += self.step.0;
            self.lead += self.per_column;
        }
        if lead >= 0 {
            self.at.y += self.step.1;
            self.lead -= self.per_row;
        }
        Some(self.at)
    }
}

fn span(from: Pos, to: Pos) -> (i64, i64) {
    (i64::from(to.x) - i64::from(from.x), i64::from(to.y) - i64::from(from.y))
}

/// The line's pixel after `travelled` px along its longer axis.
fn point_on(from: Pos, to: Pos, travelled: i64) -> Pos {
    let (dx, dy) = span(from, to);
    let pixels = dx.abs().max(dy.abs());
    let axis = |start: i32, delta: i64| {
        let moved = (2 * delta.abs() * travelled + pixels) / (2 * pixels).max(1);
        (i64::from(start) + moved * delta.signum()) as i32
    };
    Pos::new(axis(from.x, dx), axis(from.y, dy))
}

impl Crossings {
    #[inline]
    fn new(tile_size: (u32, u32), from: Pos, to: Pos) -> Crossings {
        let (dx, dy) = span(from, to);
        let (width, height) = (i64::from(tile_size.0), i64::from(tile_size.1));
        let at = tile_of(from, tile_size);
        // In half pixels, so that a pixel's centre is a whole number and never on an edge.
        let to_edge = |pixel: i32, tile: i32, side: i64, delta: i64| {
            let behind = 2 * (i64::from(pixel) - i64::from(tile) * side) + 1;
            if delta > 0 { 2 * side - behind } else { behind }
        };
        let (per_column, per_row) = (2 * width * dy.abs(), 2 * height * dx.abs());
        let shift = dy.signum() * dx.abs() - dx.signum() * dy.abs();
        Crossings {
            at,
            end: tile_of(to, tile_size),
            step: (dx.signum() as i32, dy.signum() as i32),
            lead: to_edge(from.x, at.x, width, dx) * dy.abs()
                - to_edge(from.y, at.y, height, dy) * dx.abs(),
            // On a line so flat that the two are whole tiles apart, only pixel centres count.
            lead_at_corner: if shift.abs() < per_column.min(per_row) { shift } else { 0 },
            per_column,
            per_row,
        }
    }
}

/// [`Terrain::tiles_on`], for one that keeps its tiles in another way.
pub(crate) fn tiles_on(tile_size: (u32, u32), from: Pos, to: Pos) -> impl Iterator<Item = Tile> {
    let crossings = Crossings::new(tile_size, from, to);
    std::iter::once(crossings.at).chain(crossings)
}

impl Terrain {
    #[inline]
    fn crossings(&self, from: Pos, to: Pos) -> Crossings {
        Crossings::new(self.tile_size(), from, to)
    }

    /// Every tile that the line touches, in order. Through an exact corner it goes diagonally.
    #[inline]
    pub(crate) fn tiles_on(&self, from: Pos, to: Pos) -> impl Iterator<Item = Tile> + use<> {
        let crossings = self.crossings(from, to);
        std::iter::once(crossings.at).chain(crossings)
    }

    /// As [`Terrain::tiles_on`], with the tiles that a walker only grazes at a corner: all that a
    /// line which is drawn as a wall blocks.
    #[cfg(feature = "tiled")]
    pub(in crate::map) fn tiles_drawn(
        &self,
        from: Pos,
        to: Pos,
    ) -> impl Iterator<Item = Tile> + use<> {
        let crossings = Crossings { lead_at_corner: 0, ..self.crossings(from, to) };
        std::iter::once(crossings.at).chain(crossings)
    }

    /// Whether the line is on the map and touches only free tiles.
    ///
    /// The first tile is not checked, so that whoever stands in a closed door can leave.
    #[inline]
    pub(crate) fn is_clear(&self, from: Pos, to: Pos, cut_corners: bool) -> bool {
        if !self.contains(from) || !self.contains(to) {
            return false;
        }
        if self.blocked_count() == 0 {
            return true;
        }
        let mut crossings = self.crossings(from, to);
        let mut previous = crossings.at;
        crossings.all(|tile| {
            let left = std::mem::replace(&mut previous, tile);
            let at_corner = left.x != tile.x && left.y != tile.y;
            let passes_corner = || match cut_corners {
                true => self.corner_has_gap(left, tile),
                false => self.corner_is_free(left, tile),
            };
            !self.is_blocked(tile) && (!at_corner || passes_corner())
        })
    }

    /// Whether nothing that stops sight is between two points or on either. It is the same both ways.
    pub(crate) fn is_in_sight(&self, from: Pos, to: Pos) -> bool {
        let sight = self.sight();
        sight.is_clear(from, to, true) && !sight.is_blocked(self.tile_of(from))
    }

    /// Whether either tile beside a diagonal step is free. Walls that meet at a corner leave no gap.
    fn corner_has_gap(&self, from: Tile, to: Tile) -> bool {
        !self.is_blocked(Tile::new(from.x, to.y)) || !self.is_blocked(Tile::new(to.x, from.y))
    }

    /// Whether both tiles beside a diagonal step are free.
    #[inline]
    pub(in crate::map) fn corner_is_free(&self, from: Tile, to: Tile) -> bool {
        !self.is_blocked(Tile::new(from.x, to.y)) && !self.is_blocked(Tile::new(to.x, from.y))
    }

    /// The line's last pixel before the first wall that it touches, or the map's edge. It may cut corners.
    #[inline]
    pub(crate) fn first_stop(&self, from: Pos, to: Pos) -> Pos {
        if self.is_clear(from, to, true) { to } else { self.find_stop(from, to) }
    }

    fn find_stop(&self, from: Pos, to: Pos) -> Pos {
        let (dx, dy) = span(from, to);
        let pixels = dx.abs().max(dy.abs());
        // How far the line gets while one of its coordinates stays on the `index`th stretch of `side` px.
        let within = |start: i32, delta: i64, index: i32, side: u32| {
            let behind = i64::from(start) - i64::from(index) * i64::from(side);
            let room = if delta > 0 { i64::from(side) - 1 - behind } else { behind };
            (pixels * (2 * room + 1) - 1).checked_div(2 * delta.abs()).unwrap_or(pixels)
        };
        let on_map = within(from.x, dx, 0, self.width()).min(within(from.y, dy, 0, self.height()));
        let (first, (width, height)) = (self.tile_of(from), self.tile_size());
        let mut steps = self.tiles_on(from, to).zip(self.crossings(from, to));
        let barred = steps.find(|&(left, tile)| {
            let at_corner = left.x != tile.x && left.y != tile.y;
            self.is_blocked(tile) || at_corner && !self.corner_has_gap(left, tile)
        });
        let before_wall = barred.map_or(pixels, |(left, tile)| {
            let x = if left.x == tile.x { 0 } else { within(from.x, dx, left.x, width) };
            let y = if left.y == tile.y { 0 } else { within(from.y, dy, left.y, height) };
            x.max(y)
        });
        // At a corner, the last few pixels may be on a wall beside it.
        let is_free = |tile: Tile| tile == first || !self.is_blocked(tile);
        (1..=before_wall.min(on_map).min(pixels))
            .rev()
            .map(|travelled| point_on(from, to, travelled))
            .find(|&pos| is_free(self.tile_of(pos)))
            .unwrap_or(from)
    }

    /// A point along the line, before a wall or the map's edge, to which one can walk straight. That may
    /// lead just past a corner which the line itself grazes.
    pub(crate) fn reach(&self, from: Pos, to: Pos, cut_corners: bool) -> Pos {
        if self.is_clear(from, to, cut_corners) {
            return to;
        }
        let (dx, dy) = span(from, to);
        let pixels = dx.abs().max(dy.abs());
        let point = |travelled| point_on(from, to, travelled);
        // Rounding bends the line a little, so each candidate is checked as a line of its own.
        let (mut clear, mut stopped) = (0, pixels.min(self.width().max(self.height()).into()));
        while stopped - clear > 1 {
            let middle = clear.midpoint(stopped);
            if self.is_clear(from, point(middle), cut_corners) {
                clear = middle;
            } else {
                stopped = middle;
            }
        }
        point(clear)
    }
}
