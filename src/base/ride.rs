//! How one entity rides another.

use crate::base::entity::Entity;
use crate::base::error::{Result, within_limit};
use crate::base::geom::Pos;
use crate::base::limits;

/// A seat on a carrier, for `World::attach`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Ride {
    /// What is ridden. It may be of any kind, and may ride something itself.
    pub carrier: Entity,
    /// From the carrier to the rider, in px. It does not turn with the carrier.
    pub offset: (i32, i32),
    /// Whether the rider's steps move the carrier.
    pub steers: bool,
}

impl Ride {
    /// On the very spot of `carrier`, as a passenger.
    pub fn on(carrier: Entity) -> Ride {
        Ride { carrier, offset: (0, 0), steers: false }
    }

    /// This far to the right of the carrier, and below it.
    pub fn offset(self, dx: i32, dy: i32) -> Ride {
        Ride { offset: (dx, dy), ..self }
    }

    /// Makes the rider's steps move the carrier. They are checked as the carrier's own would be.
    pub fn steers(self, on: bool) -> Ride {
        Ride { steers: on, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let farthest = self.offset.0.unsigned_abs().max(self.offset.1.unsigned_abs());
        within_limit("a rider's offset in px", farthest as usize, limits::MAP_SIDE as usize)
    }

    /// The seat on a carrier that is at `pos`. It may be off the map.
    pub(crate) fn seat(&self, pos: Pos) -> Pos {
        Pos::new(pos.x + self.offset.0, pos.y + self.offset.1)
    }
}
