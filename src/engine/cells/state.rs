//! A shard's entities, by slot and by place.

use super::chunks::Chunks;
use super::{Belt, Block, Motion, Profile, StateBytes, Strays, Window};
use crate::base::pose::Pose;

/// The entities may be in any row, not only in the shard's strip.
#[derive(Debug, Default)]
pub(crate) struct State {
    /// From the top, without empty ones.
    pub(crate) belts: Vec<Belt>,
    pub(crate) belt_shift: u32,
    pub(crate) motions: Chunks<Motion>,
    pub(crate) profiles: Chunks<Profile>,
    /// An entry's revision counts changes of the entity's slots too.
    pub(crate) bytes: StateBytes,
    /// Each entity's [`Slots`](super::Slots). An entry's revision is that at which `bytes` last changed.
    pub(crate) slots: StateBytes,
    /// Only as long as the last slot whose pose was ever not 0.
    pub(crate) poses: Chunks<Pose>,
    /// The slots of far-visible entities.
    pub(crate) far_visible: Vec<u32>,
    /// The slots of those with pins, a radius or an eye of their own.
    pub(crate) far_sighted: Vec<u32>,
    /// Each [`Profile::lookout`] and its slot, sorted.
    pub(crate) lookouts: Vec<((u32, u64), u32)>,
    /// The slots of those that ride.
    pub(crate) riders: Vec<u32>,
    /// By a rider's slot, its carrier's: a route may have changed since this was published.
    pub(crate) carriers: Chunks<u32>,
    /// The largest radius of any body: how much further a search must look.
    pub(crate) widest_body: u16,
    /// Empty in a snapshot.
    pub(crate) strays: Strays,
}

impl State {
    /// The radius of an entity's body.
    #[inline]
    pub(crate) fn body_of(&self, slot: u32) -> u32 {
        if self.widest_body == 0 { 0 } else { self.profiles.at(slot).traits().body.into() }
    }

    #[inline]
    pub(crate) fn pose_of(&self, slot: u32) -> Pose {
        self.poses.get(slot).copied().unwrap_or_default()
    }

    /// The belts that have any of these block rows.
    #[inline]
    pub(crate) fn belts_between(&self, top: i32, bottom: i32) -> &[Belt] {
        let (Some(first), Some(last)) = (self.belts.first(), self.belts.last()) else { return &[] };
        let (shift, count) = (self.belt_shift, self.belts.len());
        // Most maps have no empty belt, and then the row says where to look.
        if (last.top - first.top) >> shift == count as i32 - 1 {
            let index = |row: i32| (row - first.top) >> shift;
            let end = ((index(bottom) + 1).max(0) as usize).min(count);
            return &self.belts[(index(top).max(0) as usize).min(end)..end];
        }
        let from_top =
            &self.belts[self.belts.partition_point(|belt| belt.top >> shift < top >> shift)..];
        &from_top[..from_top.partition_point(|belt| belt.top <= bottom)]
    }

    /// The players in `window`, with their blocks.
    #[inline]
    pub(crate) fn players_in(&self, window: Window) -> impl Iterator<Item = (Block, u32)> {
        self.belts_between(window.top, window.bottom).iter().flat_map(move |belt| {
            let players = &belt.cells.players;
            let from_left = &players[players.partition_point(|it| it.col() < window.left)..];
            let inside = from_left.iter().take_while(move |it| it.col() <= window.right);
            inside
                .map(|&it| (belt.block_of(it), it.slot()))
                .filter(move |it| window.has_row(it.0.row))
        })
    }

    /// Visits each of `belt`'s members that is in any of `windows`, once. Those are sorted from the left.
    pub(crate) fn for_each_in_any(
        &self,
        belt: &Belt,
        windows: &[Window],
        mut visit: impl FnMut(u32),
    ) {
        for row in belt.top..belt.top + (1 << self.belt_shift) {
            let mut next = 0;
            for window in windows.iter().filter(|it| it.has_row(row)) {
                if window.right >= next {
                    let members = belt.cells.between(next.max(window.left), window.right);
                    members
                        .filter(|&it| belt.block_of(it).row == row)
                        .for_each(|it| visit(it.slot()));
                    next = window.right + 1;
                }
            }
        }
    }

    /// The block rows of `belt`, across the whole map.
    pub(crate) fn rows_of(&self, belt: &Belt) -> Window {
        Window {
            top: belt.top,
            bottom: belt.top + (1 << self.belt_shift) - 1,
            ..Window::EVERYWHERE
        }
    }

    #[inline]
    pub(crate) fn change_lookout(&mut self, slot: u32, [was, is]: [Option<(u32, u64)>; 2]) {
        if was == is {
            return;
        }
        if let Some(Ok(at)) = was.map(|key| self.lookouts.binary_search(&(key, slot))) {
            self.lookouts.remove(at);
        }
        if let Some(key) = is {
            self.lookouts
                .insert(self.lookouts.partition_point(|it| *it < (key, slot)), (key, slot));
        }
    }

    pub(crate) fn share_from(&mut self, other: &State) {
        self.belts.clone_from(&other.belts);
        self.belt_shift = other.belt_shift;
        self.widest_body = other.widest_body;
        self.motions.share_from(&other.motions);
        self.profiles.share_from(&other.profiles);
        self.bytes.share_from(&other.bytes);
        self.slots.share_from(&other.slots);
        self.poses.share_from(&other.poses);
        self.far_visible.clone_from(&other.far_visible);
        self.far_sighted.clone_from(&other.far_sighted);
        self.lookouts.clone_from(&other.lookouts);
        self.riders.clone_from(&other.riders);
        self.carriers.share_from(&other.carriers);
    }

    /// Lets go of all that it shares with others.
    pub(super) fn release(&mut self) {
        self.belts.clear();
        self.motions.clear();
        self.profiles.clear();
        self.carriers.clear();
        self.bytes.release();
        self.slots.release();
        self.poses.clear();
    }
}
