//! The entities that go from one shard to another in one tick.

use super::Command;
use crate::engine::shard::parts::Migrant;

#[derive(Default)]
pub(crate) struct Convoy {
    /// The strip and its count of convoys to this one; none from another map.
    pub(crate) from: Option<(usize, u64)>,
    pub(crate) migrants: Vec<Migrant>,
    /// No frame of theirs is from a later tick. A late shard must not give them one that is no later.
    pub(crate) framed: u64,
    /// The serials of the snapshots that the migrants' last frames were made from.
    pub(crate) heard: Vec<u64>,
    /// Sent to those from another map while they were leaving it.
    pub(crate) commands: Vec<Command>,
}
