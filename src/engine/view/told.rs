//! An entity as a client holds it, and what brings that up to date.

use crate::base::entity::Mode;
use crate::base::geom::Pos;
use crate::engine::cells::{Seen, news};
use crate::wire::{self, Batch, Draft};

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
        let state = if (self.how ^ now.how) & REVISION == 0 { 0 } else { news::STATE };
        state
            | match () {
                () if self.has_teleported(now) => news::LONG_MOVE | news::TELEPORT,
                () if (self.how ^ now.how) & !REVISION == 0 => 0,
                () if wire::is_short(self.pos(), seen.motion) => news::SHORT_MOVE,
                () => news::LONG_MOVE,
            }
    }

    #[inline]
    pub(super) fn checksum_term(self) -> u32 {
        wire::checksum_term(self.handle(), self.pos())
    }
}

/// A frame that is being put together.
pub(super) struct Pen<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) batch: &'a mut Batch,
}

impl Pen<'_> {
    #[inline(always)]
    pub(super) fn appear(&mut self, seen: Seen<'_>) {
        let profile = seen.profile();
        self.draft.appear((profile.id, profile.handle), seen.motion, seen.bytes(), self.batch);
    }

    #[inline]
    pub(super) fn update(&mut self, handle: u32, seen: Seen<'_>, what: u8) {
        let motion = seen.motion;
        if what & news::LONG_MOVE != 0 {
            let is_teleport = what & news::TELEPORT != 0;
            let mode = if is_teleport { Mode::Teleport as u8 } else { motion.mode_code() };
            self.draft.long_move(handle, motion, mode);
        } else if what & news::SHORT_MOVE != 0 {
            self.draft.short_move(wire::short_move(handle, motion));
        }
        if what & news::STATE != 0 {
            self.draft.state(handle, seen.bytes(), self.batch);
        }
    }

    /// Brings what the client holds up to date.
    #[inline]
    pub(super) fn catch_up(&mut self, held: &mut Told, seen: Seen<'_>) {
        self.update(held.handle(), seen, held.news(seen));
        *held = Told::of(seen);
    }
}
