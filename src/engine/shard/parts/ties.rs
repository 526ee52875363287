//! What a shard keeps of an entity that rides, is ridden, or waits to ride. Its seat is in its traits.

use crate::base::entity::Entity;
use crate::base::ride::Ride;
use crate::engine::movement::Speeds;

#[derive(Default)]
pub(crate) struct Ties {
    /// Those who ride it directly, in the order of their ids.
    pub(crate) riders: Vec<Entity>,
    pub(crate) boarding: Option<Boarding>,
    /// For a player that rides: what its client is told in place of its own.
    pub(crate) speeds: Option<Speeds>,
}

/// An attach that waits until one shard has both entities.
#[derive(Clone, Copy)]
pub(crate) struct Boarding {
    pub(crate) ride: Ride,
    /// For its refusal.
    pub(crate) tag: u64,
    /// It has gone to the carrier's shard before, and come too late.
    pub(crate) has_missed: bool,
}

impl Boarding {
    pub(crate) fn new(ride: Ride) -> Boarding {
        Boarding { ride, tag: 0, has_missed: false }
    }
}
