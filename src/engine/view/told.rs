//! An entity as a client holds it, and what brings that up to date.

use super::stage::Stage;
use crate::base::entity::{Entity, Mode};
use crate::base::geom::Pos;
use crate::base::pose::Pose;
use crate::base::slot::Readers;
use crate::base::wants::Wants;
use crate::engine::cells::{Seen, is_since, news};
use crate::wire::{self, Aside, Batch, Draft, Posed};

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
    fn revision(self) -> u16 {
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

/// A frame that is being put together.
pub(super) struct Pen<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) batch: &'a mut Batch,
    /// The additions that the frame has.
    pub(super) wants: Wants,
}

impl<'a> Pen<'a> {
    #[inline(always)]
    pub(super) fn new(stage: &Stage<'_>, draft: &'a mut Draft, batch: &'a mut Batch) -> Pen<'a> {
        Pen { draft, batch, wants: stage.additions() }
    }

    #[inline(always)]
    pub(super) fn appear(&mut self, seen: Seen<'_>) {
        let profile = seen.profile();
        self.draft.appear((profile.id, profile.handle), seen.motion, seen.bytes(), self.batch);
        if self.wants != Wants::NONE {
            self.add_to_appear(seen);
        }
    }

    #[inline(never)]
    fn add_to_appear(&mut self, seen: Seen<'_>) {
        self.pose(Posed::Appear, || seen.pose());
        self.slots(seen, None);
    }

    #[inline(always)]
    fn pose(&mut self, of: Posed, pose: impl FnOnce() -> Pose) {
        if self.wants.contains(Wants::POSE) {
            self.draft.additions().pose(of, pose());
        }
    }

    /// The slots that all may read: those set since the revision `held`, or else all that have bytes.
    /// Of the others it only leaves word.
    #[inline]
    pub(super) fn slots(&mut self, seen: Seen<'_>, held: Option<u16>) {
        if self.wants.contains(Wants::SLOTS) && !seen.slots().is_unused() {
            self.write_slots(seen, held);
        }
    }

    #[inline(never)]
    fn write_slots(&mut self, seen: Seen<'_>, held: Option<u16>) {
        let (profile, slots) = (seen.profile(), seen.slots());
        for it in slots.iter().filter(|it| it.slot.readers == Readers::All) {
            if held
                .map_or(!it.bytes.is_empty(), |held| is_since(it.revision, (held, seen.revision())))
            {
                self.draft.additions().slot(profile.handle, it.slot, it.bytes, self.batch);
            }
        }
        if slots.has_private() {
            let (handle, group) = (profile.handle, profile.traits().group);
            self.draft.asides.push(Aside { place: seen.place, handle, group });
        }
    }

    /// A short move that is in its wire form already.
    #[inline(always)]
    pub(super) fn step(&mut self, record: [u8; 8], pose: impl FnOnce() -> Pose) {
        self.draft.short_move(record);
        self.pose(Posed::Move, pose);
    }

    /// Likewise for many. `pose_of` takes a handle.
    #[inline]
    pub(super) fn steps(&mut self, records: &[[u8; 8]], pose_of: impl Fn(u32) -> Pose) {
        self.draft.short_moves(records);
        if self.wants.contains(Wants::POSE) {
            records.iter().for_each(|&it| self.pose(Posed::Move, || pose_of(wire::handle_of(it))));
        }
    }

    /// For a client that lacks only what the entity's last snapshot brought.
    #[inline]
    pub(super) fn update(&mut self, handle: u32, seen: Seen<'_>, what: u8) {
        self.tell(handle, seen, what, || seen.revision().wrapping_sub(1));
    }

    /// For a client that holds it as `held`.
    #[inline]
    pub(super) fn update_from(&mut self, held: Told, seen: Seen<'_>, what: u8) {
        self.tell(held.handle(), seen, what, || held.revision());
    }

    #[inline(always)]
    fn tell(&mut self, handle: u32, seen: Seen<'_>, what: u8, held: impl FnOnce() -> u16) {
        let motion = seen.motion;
        if what & news::LONG_MOVE != 0 {
            let is_teleport = what & news::TELEPORT != 0;
            let mode = if is_teleport { Mode::Teleport as u8 } else { motion.mode_code() };
            self.draft.long_move(handle, motion, mode);
            self.pose(Posed::LongMove, || seen.pose());
        } else if what & news::SHORT_MOVE != 0 {
            self.step(wire::short_move(handle, motion), || seen.pose());
        }
        if what & news::STATE != 0 {
            self.draft.state(handle, seen.bytes(), self.batch);
        }
        if self.wants.contains(Wants::SLOTS) && what & (news::STATE | news::SLOTS) != 0 {
            self.slots(seen, Some(held()));
        }
    }

    /// Brings what the client holds up to date.
    #[inline]
    pub(super) fn catch_up(&mut self, held: &mut Told, seen: Seen<'_>) {
        self.update_from(*held, seen, held.news(seen));
        *held = Told::of(seen);
    }
}
