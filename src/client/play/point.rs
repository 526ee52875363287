//! Positions between whole pixels.

use crate::base::geom::Pos;
use crate::client::update::Seen;

/// Where to draw an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// Pixels from the map's left edge.
    pub x: f64,
    /// Pixels from the map's top edge.
    pub y: f64,
}

impl Point {
    pub(super) fn of(seen: &Seen) -> Point {
        Point::default().at(seen.pos)
    }

    /// The same but for its place on the ground.
    pub(super) fn at(mut self, pos: Pos) -> Point {
        (self.x, self.y) = (pos.x.into(), pos.y.into());
        self
    }

    /// The nearest whole pixel.
    pub fn pos(self) -> Pos {
        Pos::new((self.x + 0.5).floor() as i32, (self.y + 0.5).floor() as i32)
    }

    pub(super) fn moved(mut self, (dx, dy): (f64, f64)) -> Point {
        (self.x, self.y) = (self.x + dx, self.y + dy);
        self
    }

    pub(super) fn towards(self, to: Point, share: f64) -> Point {
        self.moved(((to.x - self.x) * share, (to.y - self.y) * share))
    }
}
