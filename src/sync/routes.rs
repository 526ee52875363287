//! For each handle: which shard owns the entity, and how many commands are on their way to it.
//!
//! Both are in one word. A sender counts its command and learns the owner in one step, and the owner
//! changes only while nothing is on its way. So no command is ever forwarded, and none overtakes
//! another.

use once_cell::race::OnceBox;

use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::sync::primitives::{self, AtomicU32, AtomicU64, Ordering};

/// A shard: its map's index, and its own among that map's strips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner {
    pub(crate) map: u16,
    pub(crate) strip: u8,
}

/// A slot of one of a map's strips.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(u32);

impl Place {
    pub(crate) const NONE: Place = Place(u32::MAX);

    pub(crate) fn new(strip: usize, slot: u32) -> Place {
        Place((strip as u32) << 24 | slot)
    }

    pub(crate) fn strip(self) -> usize {
        (self.0 >> 24) as usize
    }

    pub(crate) fn slot(self) -> u32 {
        self.0 & 0xFF_FFFF
    }
}

// The word, from its low bits up: commands in flight, SEALED, GONE, OPEN, DEAD, strip, map, generation.
const IN_FLIGHT: u64 = (1 << 12) - 1;
/// The owner is in the middle of [`Routes::hand_over_together`], and a sender waits for its end.
/// Without OPEN, where no sender waits: the entity goes on in another world.
const SEALED: u64 = 1 << 12;
/// The owner has published its removal.
const GONE: u64 = 1 << 13;
/// Takes commands. Cleared by the despawn call, before the owner has heard of it.
const OPEN: u64 = 1 << 14;
/// The owner has removed the entity, or will because it was evicted.
const DEAD: u64 = 1 << 15;
const OWNER: u64 = 0xFF_FFFF << 16;
const GENERATION_SHIFT: u32 = 40;
const _: () = assert!(limits::COMMANDS_IN_FLIGHT as u64 <= IN_FLIGHT);

const SEGMENT: usize = if cfg!(loom) { 4 } else { 4096 };
const SEGMENTS: usize = if cfg!(loom) { 2 } else { (limits::ENTITIES + 1) / SEGMENT };

struct Route {
    word: AtomicU64,
    /// Where the owner keeps it. To anyone else this and `previous` are hints, checked before use.
    place: AtomicU32,
    /// Where it was before, for readers of older snapshots. While the handle is free: the next one.
    previous: AtomicU32,
}

pub(crate) struct Routes {
    segments: Box<[OnceBox<[Route; SEGMENT]>]>,
    /// A stack of handles that shards have let go of, or 0. It is only ever taken whole: no ABA.
    freed: AtomicU32,
}

fn owner_bits(owner: Owner) -> u64 {
    u64::from(owner.map) << 24 | u64::from(owner.strip) << 16
}

fn owner_in(word: u64) -> Owner {
    Owner { map: (word >> 24) as u16, strip: (word >> 16) as u8 }
}

fn generation_in(word: u64) -> u32 {
    (word >> GENERATION_SHIFT) as u32
}

fn is_open_for(word: u64, entity: Entity) -> bool {
    word & OPEN != 0 && generation_in(word) == entity.generation
}

impl Routes {
    pub(crate) fn new() -> Routes {
        Routes {
            segments: (0..SEGMENTS).map(|_| OnceBox::new()).collect(),
            freed: AtomicU32::new(0),
        }
    }

    #[inline]
    fn find(&self, handle: u32) -> Option<&Route> {
        Some(&self.segments.get(handle as usize / SEGMENT)?.get()?[handle as usize % SEGMENT])
    }

    #[inline]
    fn route(&self, handle: u32) -> &Route {
        self.find(handle).expect("shards hold only handles that were opened")
    }

    /// Starts the next life of a handle that no one else is using.
    pub(crate) fn open(&self, id: u64, handle: u32, owner: Owner) -> Entity {
        let route = &self.segments[handle as usize / SEGMENT].get_or_init(|| {
            Box::new(std::array::from_fn(|_| Route {
                word: AtomicU64::new(0),
                place: AtomicU32::new(Place::NONE.0),
                previous: AtomicU32::new(Place::NONE.0),
            }))
        })[handle as usize % SEGMENT];
        let generation = (generation_in(route.word.load(Ordering::Relaxed)) + 1) & 0xFF_FFFF;
        route.place.store(Place::NONE.0, Ordering::Relaxed);
        route.previous.store(Place::NONE.0, Ordering::Relaxed);
        let word = u64::from(generation) << GENERATION_SHIFT | owner_bits(owner) | OPEN;
        route.word.store(word, Ordering::Release);
        Entity { id, handle, generation }
    }

    /// Keeps a handle that no shard holds for an entity that may come. It takes no commands, but is not
    /// dead, so pins and eyes go on naming it.
    pub(crate) fn park(&self, entity: Entity) {
        self.reopen_as(entity, GONE);
    }

    /// Ends [`Routes::park`].
    pub(crate) fn reopen(&self, entity: Entity, owner: Owner) -> Entity {
        self.reopen_as(entity, owner_bits(owner) | OPEN);
        entity
    }

    fn reopen_as(&self, entity: Entity, bits: u64) {
        let route = self.route(entity.handle);
        route.place.store(Place::NONE.0, Ordering::Relaxed);
        route.previous.store(Place::NONE.0, Ordering::Relaxed);
        route
            .word
            .store(u64::from(entity.generation) << GENERATION_SHIFT | bits, Ordering::Release);
    }

    /// The entity that has `handle` now.
    pub(crate) fn current(&self, id: u64, handle: u32) -> Entity {
        let generation = generation_in(self.route(handle).word.load(Ordering::Acquire));
        Entity { id, handle, generation }
    }

    /// The owner and its slot, if the entity takes commands.
    #[inline]
    pub(crate) fn locate(&self, entity: Entity) -> Option<(Owner, u32)> {
        let route = self.find(entity.handle)?;
        let word = route.word.load(Ordering::Acquire);
        let slot = Place(route.place.load(Ordering::Relaxed)).slot();
        is_open_for(word, entity).then(|| (owner_in(word), slot))
    }

    /// Counts one command as on its way. The owner stays the same until it is `delivered`.
    pub(crate) fn reserve(&self, entity: Entity) -> Result<Owner> {
        let unknown = Error::UnknownEntity { id: entity.id };
        let Some(route) = self.find(entity.handle) else { return Err(unknown) };
        let has_room = |word| word & (SEALED | IN_FLIGHT) < limits::COMMANDS_IN_FLIGHT as u64;
        let count = |word| (is_open_for(word, entity) && has_room(word)).then(|| word + 1);
        loop {
            match route.word.fetch_update(Ordering::AcqRel, Ordering::Acquire, count) {
                Ok(word) => return Ok(owner_in(word)),
                Err(word) if !is_open_for(word, entity) => return Err(unknown),
                Err(word) if word & SEALED == 0 => return Err(Error::Busy),
                Err(_) => primitives::yield_now(),
            }
        }
    }

    /// Ends a reservation: the command was applied, or could not be sent.
    pub(crate) fn delivered(&self, handle: u32) {
        self.route(handle).word.fetch_sub(1, Ordering::Release);
    }

    /// Makes `to` the owner, unless more commands are on their way than the `carried` that go along,
    /// or the entity was evicted.
    pub(crate) fn hand_over(&self, handle: u32, to: Owner, carried: usize) -> bool {
        let may_go = |word| word & DEAD == 0 && word & IN_FLIGHT == carried as u64;
        let change = |word| may_go(word).then(|| word & !OWNER | owner_bits(to));
        self.route(handle).word.fetch_update(Ordering::AcqRel, Ordering::Acquire, change).is_ok()
    }

    /// Hands over all of `handles` or none: none if one has a command on its way, was evicted, or is not
    /// owned by `from`.
    pub(crate) fn hand_over_together(
        &self,
        handles: impl Iterator<Item = u32> + Clone,
        (from, to): (Owner, Owner),
    ) -> bool {
        let words = handles.map(|handle| &self.route(handle).word);
        let is_free = |word| word & (DEAD | IN_FLIGHT) == 0 && owner_in(word) == from;
        let seal = |word: &&AtomicU64| {
            let sealed = |word| is_free(word).then_some(word | SEALED);
            word.fetch_update(Ordering::AcqRel, Ordering::Acquire, sealed).is_ok()
        };
        let sealed = words.clone().take_while(seal).count();
        let is_whole = sealed == words.clone().count();
        let owner = owner_bits(if is_whole { to } else { from });
        for word in words.take(sealed) {
            let unseal = |word| Some(word & !(OWNER | SEALED) | owner);
            let _ = word.fetch_update(Ordering::AcqRel, Ordering::Acquire, unseal);
        }
        is_whole
    }

    /// Refuses further commands for `entity`.
    pub(crate) fn close(&self, entity: Entity) {
        let close = |word| is_open_for(word, entity).then_some(word & !OPEN);
        let _ =
            self.route(entity.handle).word.fetch_update(Ordering::AcqRel, Ordering::Acquire, close);
    }

    /// Whether `entity` still holds its id. One whose owner `is_closed` does not, and is evicted: it
    /// goes with that map, even if it was about to leave for another.
    pub(crate) fn keeps_id(&self, entity: Entity, is_closed: impl Fn(Owner) -> bool) -> bool {
        let evict = |word| {
            (is_open_for(word, entity) && is_closed(owner_in(word))).then_some(word & !OPEN | DEAD)
        };
        let word = &self.route(entity.handle).word;
        let evicted = word.fetch_update(Ordering::AcqRel, Ordering::Acquire, evict);
        evicted.is_err_and(|word| is_open_for(word, entity))
    }

    /// The owner's word, before it buries the entity, that it goes on in another world.
    pub(crate) fn send_abroad(&self, handle: u32) {
        let mark = |word| Some(word & !OPEN | SEALED);
        let _ = self.route(handle).word.fetch_update(Ordering::AcqRel, Ordering::Acquire, mark);
    }

    /// The owner's word that the entity is no more.
    pub(crate) fn bury(&self, handle: u32) {
        let bury = |word| Some(word & !OPEN | DEAD);
        let _ = self.route(handle).word.fetch_update(Ordering::AcqRel, Ordering::Acquire, bury);
    }

    /// The owner's word that its snapshot no longer has the entity.
    pub(crate) fn mark_gone(&self, handle: u32) {
        // Pairs with the Acquire in `is_gone`: no scene has both this entity and its id's next holder.
        self.route(handle).word.fetch_or(GONE, Ordering::Release);
    }

    /// Whether no scene loaded from now on can show `entity`.
    pub(crate) fn is_gone(&self, entity: Entity) -> bool {
        let word = self.route(entity.handle).word.load(Ordering::Acquire);
        word & GONE != 0 || generation_in(word) != entity.generation
    }

    /// Whether `entity` was removed or evicted.
    pub(crate) fn is_dead(&self, entity: Entity) -> bool {
        self.map_of(entity).is_none()
    }

    /// Like [`Routes::is_dead`], but false for one that has gone to another world, also before it is
    /// parked. Pins, eyes and tasks go by this.
    pub(crate) fn has_ended(&self, entity: Entity) -> bool {
        let word = self.find(entity.handle).map(|route| route.word.load(Ordering::Acquire));
        word.is_none_or(|it| it & (DEAD | SEALED) == DEAD || generation_in(it) != entity.generation)
    }

    /// The map that owns `entity`, until its owner has removed it.
    pub(crate) fn map_of(&self, entity: Entity) -> Option<u16> {
        let word = self.find(entity.handle)?.word.load(Ordering::Acquire);
        (word & DEAD == 0 && generation_in(word) == entity.generation).then(|| owner_in(word).map)
    }

    pub(crate) fn is_quiet(&self, handle: u32) -> bool {
        self.route(handle).word.load(Ordering::Acquire) & IN_FLIGHT == 0
    }

    /// The owner's word on where it keeps the entity.
    pub(crate) fn settle(&self, handle: u32, place: Place) {
        let route = self.route(handle);
        route.previous.store(route.place.load(Ordering::Relaxed), Ordering::Relaxed);
        // Pairs with the Acquire in `place`: who sees the new place finds the old in `previous`.
        route.place.store(place.0, Ordering::Release);
    }

    #[inline]
    pub(crate) fn place(&self, handle: u32) -> Place {
        self.find(handle).map_or(Place::NONE, |route| Place(route.place.load(Ordering::Acquire)))
    }

    pub(crate) fn previous_place(&self, handle: u32) -> Place {
        self.find(handle).map_or(Place::NONE, |route| Place(route.previous.load(Ordering::Relaxed)))
    }

    /// Gives back a handle that is buried and quiet, and gone from its owner's latest snapshot.
    pub(crate) fn free(&self, handle: u32) {
        let link = |next| {
            self.route(handle).previous.store(next, Ordering::Relaxed);
            Some(handle)
        };
        // Release pairs with the Acquire in `take_freed`.
        let _ = self.freed.fetch_update(Ordering::Release, Ordering::Relaxed, link);
    }

    pub(crate) fn take_freed(&self) -> impl Iterator<Item = u32> {
        let some = |handle| (handle != 0).then_some(handle);
        std::iter::successors(some(self.freed.swap(0, Ordering::Acquire)), move |&handle| {
            some(self.route(handle).previous.load(Ordering::Relaxed))
        })
    }
}
