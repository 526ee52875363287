//! Spreads over several ticks the whole views of a crowd that the game teleports or refreshes at once.
//!
//! A server paces the logins and refreshes that it asks for, but it cannot see these coming. A player
//! whose turn has not come is served as one whose link is backed up: it gets `enter`, its own moves
//! and its messages at once, and those around it in a later frame.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::viewer::Viewer;

/// The whole views that a shard makes in one tick, and the same for an outlet that is backed up.
const BYTES: u64 = 32 << 20;
const BACKED_UP_BYTES: u64 = 256 << 10;

/// How an outlet keeps up with its clients.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pressure {
    /// The game's own, whose frames are never held back.
    Unpaced,
    Flowing,
    BackedUp,
}

/// One tick's whole views.
pub(crate) struct Burst<'a> {
    pressure: &'a dyn Fn(u16) -> Pressure,
    /// All of the shard's jobs add to it. It guards no other data.
    bytes: &'a AtomicU64,
}

impl<'a> Burst<'a> {
    pub(crate) fn new(pressure: &'a dyn Fn(u16) -> Pressure, bytes: &'a AtomicU64) -> Burst<'a> {
        Burst { pressure, bytes }
    }

    /// Whether those around `viewer` must wait for a later tick.
    #[inline]
    pub(super) fn defers(&self, outlet: u16, viewer: &Viewer) -> bool {
        viewer.may_need_whole_view()
            && match (self.pressure)(outlet) {
                Pressure::Unpaced => false,
                Pressure::Flowing => self.bytes.load(Relaxed) >= BYTES,
                Pressure::BackedUp => self.bytes.load(Relaxed) >= BACKED_UP_BYTES,
            }
    }

    /// Counts the frame of a viewer that may have needed a whole view.
    pub(super) fn count(&mut self, bytes: u64) {
        if bytes > 0 {
            self.bytes.fetch_add(bytes, Relaxed);
        }
    }
}
