//! What a shard publishes: its state, and what changed since it last published.

use super::{
    Buckets, Change, FarChange, Mail, SharedMove, SharedPose, Spot, State, Touches, Volley,
};
use crate::sync::{Buffer, Shared};

/// An entity promised to another strip. This copy counts until that strip's snapshot says that it
/// has received the convoy, so a reader sees each entity exactly once, whoever is late.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ghost {
    pub(crate) slot: u32,
    pub(crate) to: u8,
    /// It is still in the cell lists: this is the snapshot that promises it.
    pub(crate) is_listed: bool,
    pub(crate) convoy: u64,
}

/// Where an entity was when it was adopted from another strip. The changes say nothing of that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Adoption {
    pub(crate) from: u8,
    pub(crate) spot: Spot,
}

#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    /// Counts publishes. The moves and changes lead here from the snapshot with one less.
    pub(crate) serial: u64,
    /// The tick in which it was published.
    #[cfg(feature = "net")]
    pub(crate) tick: u64,
    pub(crate) state: State,
    pub(crate) players: u32,
    /// By belt.
    pub(crate) moves: Buffer<SharedMove>,
    pub(crate) move_belts: Buckets,
    /// On a map with poses, one for each of `moves`.
    pub(crate) poses: Buffer<SharedPose>,
    /// The layers that not all of `moves` are in.
    pub(crate) uncommon_layers: u32,
    /// By belt.
    pub(crate) changes: Buffer<Change>,
    pub(crate) change_belts: Buckets,
    pub(crate) far_changes: Buffer<FarChange>,
    pub(crate) touches: Touches,
    pub(crate) ghosts: Buffer<Ghost>,
    pub(crate) adoptions: Buffer<Adoption>,
    /// The last convoy adopted from each strip.
    pub(crate) received: Vec<u64>,
    /// That of recent ticks too, so that a late reader loses none. The oldest is first.
    pub(crate) mail: Vec<Shared<Mail>>,
    /// Only a map's last strip has any, once it has had a projectile.
    pub(crate) volley: Option<Box<Volley>>,
}

impl Snapshot {
    /// Lets go of all that it shares with others.
    pub(crate) fn release(&mut self) {
        self.state.release();
        self.mail.clear();
    }

    pub(crate) fn has_received(&self, from: usize, convoy: u64) -> bool {
        self.received.get(from).is_some_and(|&last| last >= convoy)
    }
}
