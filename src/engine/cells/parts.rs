//! Reading a map's entities across its shards, each exactly once.

use super::{Grid, Member, Motion, Presence, Profile, Slots, Spot, State, Window, is_since};
use crate::base::entity::Entity;
use crate::base::pose::Pose;
use crate::base::prefetch::prefetch;
use crate::base::ride::Ride;
use crate::sync::{Place, Routes};

/// How many slots a search lists before it looks at them, so that their loads overlap.
const RUN: usize = 64;
const BELTS: usize = 6;

/// An entity in one of the parts.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub(crate) place: Place,
    pub(crate) motion: &'a Motion,
    state: &'a State,
}

impl<'a> Seen<'a> {
    #[inline]
    pub(crate) fn new(state: &'a State, strip: usize, slot: u32) -> Seen<'a> {
        Seen { place: Place::new(strip, slot), motion: state.motions.at(slot), state }
    }

    #[inline]
    pub(crate) fn profile(&self) -> &'a Profile {
        self.state.profiles.at(self.place.slot())
    }

    /// The radius of its body.
    #[inline]
    pub(crate) fn body(&self) -> u32 {
        self.state.body_of(self.place.slot())
    }

    /// What it rides, and how. On a closed map the carrier may be missing.
    pub(crate) fn carrier(&self) -> Option<(Seen<'a>, Ride)> {
        let ride = self.profile().traits().ride?;
        let slot = *self.state.carriers.get(self.place.slot())?;
        let carrier = Seen::new(self.state, self.place.strip(), slot);
        let is_there = carrier.motion.presence() != Presence::Absent;
        (is_there && carrier.profile().is(ride.carrier)).then_some((carrier, ride))
    }

    /// The game's own bytes about it.
    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.state.bytes.get(self.place.slot())
    }

    #[inline]
    pub(crate) fn slots(&self) -> Slots<'a> {
        Slots(self.state.slots.get(self.place.slot()))
    }

    #[inline]
    pub(crate) fn pose(&self) -> Pose {
        self.state.pose_of(self.place.slot())
    }

    /// For a revision other than its own: whether its bytes have been replaced since, not only a slot.
    #[inline]
    pub(crate) fn is_restated_since(&self, held: u16) -> bool {
        self.slots().is_unused()
            || is_since(self.state.slots.revision(self.place.slot()), (held, self.revision()))
    }

    /// Counts the ticks in which its bytes or its slots changed, and wraps.
    #[inline]
    pub(crate) fn revision(&self) -> u16 {
        self.state.bytes.revision(self.place.slot())
    }

    #[inline]
    pub(crate) fn spot(&self, grid: &Grid) -> Spot {
        self.profile().spot(grid.block_of(self.motion))
    }

    #[inline]
    pub(crate) fn prefetch_profile(&self) {
        prefetch(self.profile());
    }

    /// Starts loading what an appear has, but for the bytes: only this says where they are.
    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(self.motion);
        prefetch(self.profile());
        self.state.bytes.prefetch_entry(self.place.slot());
    }

    #[inline]
    pub(crate) fn prefetch_bytes(&self) {
        if let [first, .., last] = self.bytes() {
            prefetch(first);
            prefetch(last);
        }
    }
}

/// The states of a map's shards: published ones, or live ones between two stepped ticks.
pub(crate) trait Parts {
    fn count(&self) -> usize;

    fn state(&self, strip: usize) -> &State;

    /// The largest radius of any body.
    #[inline]
    fn widest_body(&self) -> u32 {
        (0..self.count()).map(|strip| self.state(strip).widest_body).max().unwrap_or(0).into()
    }

    /// Ghosts that count, because their new owner does not show them yet.
    fn in_transit(&self) -> &[Place] {
        &[]
    }

    /// Listed entities that do not count, because their new owner shows them already. Sorted.
    fn superseded(&self) -> &[Place] {
        &[]
    }

    #[inline]
    fn at(&self, place: Place) -> Seen<'_> {
        Seen::new(self.state(place.strip()), place.strip(), place.slot())
    }

    #[inline]
    fn counts(&self, seen: Seen<'_>) -> bool {
        match seen.motion.presence() {
            Presence::Listed => self.superseded().binary_search(&seen.place).is_err(),
            Presence::Stray => true,
            Presence::Ghost => self.in_transit().contains(&seen.place),
            Presence::Absent => false,
        }
    }

    #[inline]
    fn for_each_in<'a>(&'a self, grid: &Grid, window: Window, visit: impl FnMut(Seen<'a>)) {
        self.for_each_where(grid, window, |_| true, visit);
    }

    /// Visits those in `window` that pass `test`, which should have no branch.
    #[inline]
    fn for_each_where<'a>(
        &'a self,
        grid: &Grid,
        window: Window,
        test: impl Fn(&Motion) -> bool,
        mut visit: impl FnMut(Seen<'a>),
    ) {
        let superseded = self.superseded();
        let mut sift = |strip: usize, slots: &mut [u32]| {
            let (state, mut kept) = (self.state(strip), 0);
            for index in 0..slots.len() {
                let motion = state.motions.at(slots[index]);
                slots[kept] = slots[index];
                kept += usize::from((motion.presence() == Presence::Listed) & test(motion));
            }
            let passed = slots[..kept].iter().map(|&slot| Seen::new(state, strip, slot));
            passed.clone().for_each(|seen| seen.prefetch_profile());
            passed.filter(|&seen| superseded.is_empty() || self.counts(seen)).for_each(&mut visit);
        };
        let mut slots = [0; RUN];
        for strip in 0..self.count() {
            let mut count = 0;
            let state = self.state(strip);
            for belts in state.belts_between(window.top, window.bottom).chunks(BELTS) {
                // All the searches first: they have no branch to mispredict, so they overlap.
                let mut starts: [&[Member]; BELTS] = [&[]; BELTS];
                for (start, belt) in starts.iter_mut().zip(belts) {
                    *start = belt.cells.from(window.left);
                }
                for (members, belt) in starts.iter().zip(belts) {
                    for &member in members.iter().take_while(|it| it.col() <= window.right) {
                        if count == RUN {
                            sift(strip, &mut slots);
                            count = 0;
                        }
                        prefetch(state.motions.at(member.slot()));
                        slots[count] = member.slot();
                        count += usize::from(window.has_row(belt.block_of(member).row));
                    }
                }
            }
            if count > 0 {
                sift(strip, &mut slots[..count]);
            }
        }
        let mut try_one = |place| {
            let seen = self.at(place);
            if seen.motion.presence() != Presence::Absent
                && test(seen.motion)
                && window.contains(grid.block_of(seen.motion))
            {
                visit(seen);
            }
        };
        for strip in 0..self.count() {
            self.state(strip).strays.for_each_near(window, |slot| try_one(Place::new(strip, slot)));
        }
        self.in_transit().iter().copied().for_each(try_one);
    }

    /// Finds an entity on map number `map`, which these are the parts of.
    #[inline]
    fn find(&self, routes: &Routes, map: u16, entity: Entity) -> Option<Seen<'_>> {
        let holding = |place: Place| {
            let state = (place.strip() < self.count()).then(|| self.state(place.strip()))?;
            state.profiles.get(place.slot())?.is(entity).then(|| self.at(place))
        };
        let current = holding(routes.place(entity.handle));
        if let Some(seen) = current.filter(|&seen| self.counts(seen)) {
            return Some(seen);
        }
        let previous = routes.previous_place(entity.handle);
        if let Some(seen) = holding(previous).filter(|&seen| self.counts(seen)) {
            return Some(seen);
        }
        let is_absent = current.is_some_and(|seen| seen.motion.presence() == Presence::Absent);
        if is_absent || previous == Place::NONE || routes.map_of(entity) != Some(map) {
            return None;
        }
        // It has migrated twice since these were published: rare enough to search.
        self.search(entity)
    }

    /// Finds an entity by looking at every slot.
    fn search(&self, entity: Entity) -> Option<Seen<'_>> {
        (0..self.count()).find_map(|strip| {
            let slots = (0..).zip(self.state(strip).profiles.iter());
            let mut copies = slots.filter(|(_, profile)| profile.is(entity));
            copies.find_map(|(slot, _)| {
                Some(self.at(Place::new(strip, slot))).filter(|&seen| self.counts(seen))
            })
        })
    }
}
