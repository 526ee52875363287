//! How near a shard is to falling asleep.

use crate::sync::Ballot;

#[derive(Default)]
pub(crate) struct Rest {
    /// A number that rises with every publish on the map and every frame, as last seen.
    pub(crate) activity: u64,
    /// The ticks in a row in which it stayed the same, with nothing due.
    pub(crate) quiet_ticks: u64,
    pub(crate) ballot: Ballot,
}
