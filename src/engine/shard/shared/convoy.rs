//! The entities that go from one shard to another in one tick, and the queues that take them.

use std::sync::Arc;

use super::{Command, Era};
use crate::engine::shard::parts::Migrant;
use crate::engine::view::Picture;
use crate::sync::primitives::{self, Receiver, Sender, TrySendError};

/// The convoys that one strip may have out to another. The first is acknowledged only after the
/// second has been promised.
pub(crate) const CONVOYS_OUT: u64 = 2;

#[derive(Default)]
pub(crate) struct Convoy {
    /// The strip and its count of convoys to this one; none from another map.
    pub(crate) from: Option<(usize, u64)>,
    pub(crate) migrants: Vec<Migrant>,
    /// No frame of theirs is from a later tick. A late shard must not give them one that is no later.
    pub(crate) framed: u64,
    /// What the migrants' last frames were made from; none from another map.
    pub(crate) picture: Option<Picture>,
    /// Sent to those from another map while they were leaving it.
    pub(crate) commands: Vec<Command>,
    /// That of its sender.
    pub(crate) era: Option<Arc<Era>>,
}

/// The way to one shard. It is never full.
pub(crate) struct ConvoyQueue {
    /// Its slots are there from the start, so that crossing a seam allocates nothing.
    from_strips: Sender<Box<Convoy>>,
    /// Each convoy in it holds an entity of the map, which is all the bound that it needs.
    from_maps: Sender<Box<Convoy>>,
}

pub(crate) struct ConvoyInbox([Lane; 2]);

struct Lane {
    queue: Receiver<Box<Convoy>>,
    /// The next to be adopted, if it came from a tick that the shard had not left behind.
    ahead: Option<Box<Convoy>>,
}

impl ConvoyQueue {
    pub(crate) fn new(strips: usize) -> (ConvoyQueue, ConvoyInbox) {
        let (from_strips, first) = primitives::bounded(CONVOYS_OUT as usize * strips);
        let (from_maps, second) = primitives::unbounded();
        let lanes = [first, second].map(|queue| Lane { queue, ahead: None });
        (ConvoyQueue { from_strips, from_maps }, ConvoyInbox(lanes))
    }

    /// The receiver is gone only once the world has stopped.
    pub(crate) fn send(&self, convoy: Box<Convoy>) {
        let queue = if convoy.from.is_some() { &self.from_strips } else { &self.from_maps };
        let is_full = matches!(queue.try_send(convoy), Err(TrySendError::Full(_)));
        assert!(!is_full, "a strip has more convoys out than it may");
    }
}

impl ConvoyInbox {
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|lane| lane.queue.len() + usize::from(lane.ahead.is_some())).sum()
    }

    /// The next that may be adopted in `tick`, unless its era `is_too_new`.
    pub(crate) fn take(
        &mut self,
        tick: u64,
        is_too_new: impl Fn(&Era) -> bool,
    ) -> Option<Box<Convoy>> {
        self.0.iter_mut().find_map(|lane| {
            lane.ahead = lane.ahead.take().or_else(|| lane.queue.try_recv().ok());
            lane.ahead.as_ref().filter(|it| !it.era.as_deref().is_some_and(&is_too_new))?;
            lane.ahead.take_if(|convoy| convoy.framed < tick)
        })
    }
}
