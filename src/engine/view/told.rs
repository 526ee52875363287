//! An entity as a client holds it, and what it lacks.

use crate::base::entity::Entity;
use crate::base::geom::Pos;
use crate::engine::cells::{Seen, news};
use crate::wire;

/// In two words, so that the usual question, whether it only walked, is quick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Told {
    /// From the low bits up: its handle, its count of teleports and its life.
    who: u64,
    /// Likewise: x and y with a spare bit each, the low bits of its count of moves, its direction, and
    /// its revision. The count wraps, so only the direction itself shows that a client lacks a turn.
    how: u64,
}

const TELEPORTS: u64 = 0xFF << 24;
const REVISION: u64 = 0xFFFF << 48;
/// A direction that no entity has.
const DOUBTED: u64 = 15 << 44;

impl Told {
    #[inline]
    pub(super) fn of(seen: Seen<'_>) -> Told {
        let (profile, motion) = (seen.profile(), seen.motion);
        let who = u64::from(profile.handle)
            | u64::from(motion.teleports) << 24
            | u64::from(profile.life) << 32;
        let pos = motion.pos.x as u64 | (motion.pos.y as u64) << 21;
        let heading = motion.moves & 3 | motion.dir_code() << 2;
        Told { who, how: pos | u64::from(heading) << 42 | u64::from(seen.revision()) << 48 }
    }

    #[inline]
    pub(super) fn handle(self) -> u32 {
        self.who as u32 & 0xFF_FFFF
    }

    /// Its handle and its life, which no other entity has both of.
    #[inline]
    pub(super) fn identity(self) -> (u32, u32) {
        (self.handle(), (self.who >> 32) as u32)
    }

    /// All but its id.
    pub(super) fn entity(self) -> Entity {
        Entity { id: 0, handle: self.handle(), generation: self.identity().1 >> 8 }
    }

    #[inline]
    pub(super) fn revision(self) -> u16 {
        (self.how >> 48) as u16
    }

    /// The same, but due a move whatever the entity does next.
    #[inline]
    pub(super) fn doubted(self) -> Told {
        Told { how: self.how | DOUBTED, ..self }
    }

    /// For one that is not brought up to `now`: if that has moved, a move stays due.
    #[inline]
    pub(super) fn behind(self, now: Told) -> Told {
        if self.has_moved(now) { self.doubted() } else { self }
    }

    /// As a client holds `then`, of an earlier scene, beside the same entity `now`.
    #[inline]
    pub(super) fn before(then: Seen<'_>, now: Seen<'_>) -> Told {
        if then.pose() == now.pose() { Told::of(then) } else { Told::of(then).doubted() }
    }

    #[inline]
    pub(super) fn has_moved(self, now: Told) -> bool {
        (self.how ^ now.how) & !REVISION != 0
    }

    #[inline]
    pub(super) fn pos(self) -> Pos {
        Pos::new(self.how as i32 & 0xF_FFFF, (self.how >> 21) as i32 & 0xF_FFFF)
    }

    #[inline]
    pub(super) fn is_same_entity(self, other: Told) -> bool {
        (self.who ^ other.who) & !TELEPORTS == 0
    }

    #[inline]
    pub(super) fn differs(self, now: Told) -> bool {
        (self.who ^ now.who) | (self.how ^ now.how) != 0
    }

    /// Whether `now` is the same entity and differs by walking at most, which is all that level of
    /// detail may delay.
    #[inline]
    pub(super) fn has_only_walked(self, now: Told) -> bool {
        (self.who ^ now.who) | (self.how ^ now.how) & REVISION == 0
    }

    /// Whether it has only walked, and no farther than a short move can tell.
    #[inline(always)]
    pub(super) fn is_a_step_from(self, now: Told) -> bool {
        const BOTH: u64 = 1 | 1 << 21;
        let beyond =
            now.how.wrapping_sub(self.how).wrapping_add(512 * BOTH) & (((1 << 21) - 1024) * BOTH);
        (self.who ^ now.who) | (self.how ^ now.how) & REVISION | beyond == 0
    }

    /// Follows one that has only walked, and says whether it did.
    #[inline(always)]
    pub(super) fn take_step(&mut self, now: Told) -> bool {
        std::mem::replace(&mut self.how, now.how) != now.how
    }

    #[inline]
    pub(super) fn has_teleported(self, now: Told) -> bool {
        (self.who ^ now.who) & TELEPORTS != 0
    }

    /// What a client that holds this must hear, to hold the same entity as it is `seen`.
    #[inline]
    pub(super) fn news(self, seen: Seen<'_>) -> u8 {
        let now = Told::of(seen);
        let state = match self.revision() {
            held if held == now.revision() => 0,
            held if seen.is_restated_since(held) => news::STATE,
            _ => news::SLOTS,
        };
        state
            | match () {
                () if self.has_teleported(now) => news::LONG_MOVE | news::TELEPORT,
                () if !self.has_moved(now) => 0,
                () if wire::is_short(self.pos(), seen.motion) => news::SHORT_MOVE,
                () => news::LONG_MOVE,
            }
    }

    #[inline]
    pub(super) fn checksum_term(self) -> u32 {
        wire::checksum_term(self.handle(), self.pos())
    }
}
