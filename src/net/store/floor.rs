//! Ticks and made-up ids that are reserved ahead, so that a world which goes back to a save repeats
//! none of those that came after it.

use crate::world::World;

/// 14 hours of ticks of 50 ms, which is how long the store may be out of reach. A crash skips what is
/// left of them, far less than the 2³¹ by which a client's tick may rise.
const AHEAD: Floor = Floor { tick: 1 << 20, id: 1 << 32 };
/// The reserve is renewed once one part in this many is used.
const PARTS: u64 = 64;

/// A tick, and a number of the counter behind made-up ids, that no world of a store has passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Floor {
    pub(super) tick: u64,
    pub(super) id: u64,
}

impl Floor {
    /// Above all that `world` has used.
    pub(super) fn of(world: &World) -> Floor {
        Floor { tick: world.next_tick(), id: world.next_number() }
    }

    pub(super) fn max(self, other: Floor) -> Floor {
        Floor { tick: self.tick.max(other.tick), id: self.id.max(other.id) }
    }

    pub(super) fn with_reserve(self) -> Floor {
        Floor { tick: self.tick.saturating_add(AHEAD.tick), id: self.id.saturating_add(AHEAD.id) }
    }

    pub(super) fn is_due_for_renewal(self, used: Floor) -> bool {
        let full = used.with_reserve();
        full.tick.saturating_sub(self.tick) > AHEAD.tick / PARTS
            || full.id.saturating_sub(self.id) > AHEAD.id / PARTS
    }
}
