//! Positions between whole pixels.

use crate::base::geom::Pos;
use crate::base::pose::Pose;
use crate::client::update::Seen;

/// Where to draw an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// Pixels from the map's left edge.
    pub x: f64,
    /// Pixels from the map's top edge.
    pub y: f64,
    /// Its height in pixels. This and `yaw` are 0 unless the client gets poses.
    pub z: f64,
    /// Degrees clockwise from up.
    pub yaw: f64,
}

impl Point {
    pub(super) fn new(pos: Pos, pose: Pose) -> Point {
        let yaw = f64::from(pose.yaw.hundredths()) / 100.0;
        Point { x: pos.x.into(), y: pos.y.into(), z: pose.z.into(), yaw }
    }

    pub(super) fn of(seen: &Seen) -> Point {
        Point::new(seen.pos, seen.pose)
    }

    /// The nearest whole pixel.
    pub fn pos(self) -> Pos {
        Pos::new((self.x + 0.5).floor() as i32, (self.y + 0.5).floor() as i32)
    }

    pub(super) fn is_at(self, other: Point) -> bool {
        (self.x, self.y, self.z) == (other.x, other.y, other.z)
    }

    pub(super) fn moved(self, (dx, dy): (f64, f64)) -> Point {
        Point { x: self.x + dx, y: self.y + dy, ..self }
    }

    /// It turns the shorter way round.
    pub(super) fn towards(self, to: Point, share: f64) -> Point {
        let (part, turn) =
            (|a: f64, b: f64| a + (b - a) * share, (to.yaw - self.yaw + 540.0) % 360.0);
        let yaw = (self.yaw + (turn - 180.0) * share + 360.0) % 360.0;
        Point { x: part(self.x, to.x), y: part(self.y, to.y), z: part(self.z, to.z), yaw }
    }
}
