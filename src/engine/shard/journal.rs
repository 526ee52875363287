//! What a shard did, for a recording. With none under way, each note costs one branch.
//!
//! A shard sends its page before any entity leaves it, so the order in which pages arrive is the
//! order in which things happened to each entity.

use std::io;
use std::sync::{Arc, OnceLock};

use super::{Action, Instance, LinkAction, Shard};
use crate::base::entity::{Entity, Reason};
use crate::base::event::HazardId;
use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::engine::cells::{Eye, Motion, Profile};
use crate::engine::movement::{Ground, LiveHazard, Speeds};
use crate::sync::primitives::{self, AtomicU64, Ordering, Receiver, Sender};

/// Something that changed what clients are told.
pub(crate) enum Outcome {
    Spawn(Box<(Motion, Profile, Speeds)>),
    Despawn,
    /// Off the map but not gone: killed, or on its way to another.
    Leave,
    Arrive(Pos),
    Move(Motion),
    Correct(Reason),
    Speeds(Speeds),
    Root(bool),
    State(Arc<[u8]>),
    Layers {
        is_in: u32,
        sees: u32,
    },
    Pin(Entity, bool),
    Priority(u8),
    Radius(Option<(i32, i32)>),
    FarVisible(Option<i32>),
    Eye(Eye),
    Cap(Option<u32>),
    Detail(bool),
    Budget(Option<u32>),
    Refresh,
    Door(Tile, bool),
    Hazard(Arc<LiveHazard>),
    HazardGone(HazardId),
}

impl Outcome {
    /// What `action` comes to if it is accepted.
    fn of(action: &Action) -> Option<Outcome> {
        Some(match *action {
            Action::Speeds(speeds) => Outcome::Speeds(speeds),
            Action::Root(on) => Outcome::Root(on),
            Action::State(ref bytes) => Outcome::State(Arc::clone(bytes)),
            Action::Layers { is_in, sees } => Outcome::Layers { is_in, sees },
            Action::Pin(other, on) => Outcome::Pin(other, on),
            Action::Priority(priority) => Outcome::Priority(priority),
            Action::Radius(radius) => Outcome::Radius(radius),
            Action::FarVisible(radius) => Outcome::FarVisible(radius),
            Action::Eye(eye) => Outcome::Eye(eye),
            Action::Cap(cap) => Outcome::Cap(cap),
            Action::Detail(on) => Outcome::Detail(on),
            Action::Budget(bytes) => Outcome::Budget(bytes),
            Action::Refresh | Action::Link(LinkAction::Attach(..)) => Outcome::Refresh,
            // The rest are noted where they take effect, or change no view.
            _ => return None,
        })
    }

    /// The memory that it keeps in use.
    fn bytes(&self) -> usize {
        size_of::<(Entity, Outcome)>()
            + match self {
                Outcome::Spawn(spawn) => size_of_val(&**spawn) + spawn.1.state().len(),
                Outcome::State(bytes) => bytes.len(),
                _ => 0,
            }
    }
}

/// Outcomes in their order, each with its entity: the default one for those about the ground.
pub(crate) type Notes = Vec<(Entity, Outcome)>;

/// One shard's outcomes of one tick, or a part of them.
pub(crate) struct Page {
    pub(crate) instance: Arc<Instance>,
    pub(crate) tick: u64,
    pub(crate) notes: Notes,
    /// Its frames were made from another tick of some neighbour's.
    pub(crate) is_late: bool,
    /// The map is closed, and this shard is gone.
    pub(crate) is_last: bool,
    bytes: u64,
}

/// The way from all shards to the thread that writes a recording.
pub(crate) struct JournalQueue {
    pages: (Sender<Page>, Receiver<Page>),
    emptied: (Sender<Notes>, Receiver<Notes>),
    unread_bytes: AtomicU64,
    /// The latest tick that any shard has finished.
    newest_tick: AtomicU64,
    /// Why the recording is over. Without an error, it was asked to be.
    end: OnceLock<Option<io::Error>>,
}

impl JournalQueue {
    pub(crate) fn new() -> JournalQueue {
        JournalQueue {
            pages: primitives::bounded(limits::RECORDING_PAGES),
            emptied: primitives::bounded(256),
            unread_bytes: AtomicU64::new(0),
            newest_tick: AtomicU64::new(0),
            end: OnceLock::new(),
        }
    }

    fn put(&self, page: Page) {
        let unread = self.unread_bytes.fetch_add(page.bytes, Ordering::Relaxed) + page.bytes;
        if unread > limits::RECORDING_BYTES as u64 || self.pages.0.try_send(page).is_err() {
            self.close(Some(io::Error::other("writing could not keep up with the world")));
        }
    }

    /// The pages that are waiting now.
    pub(crate) fn take(&self) -> impl Iterator<Item = Page> {
        self.pages.1.try_iter().take(self.pages.1.len())
    }

    pub(crate) fn give_back(&self, mut page: Page) {
        self.unread_bytes.fetch_sub(page.bytes, Ordering::Relaxed);
        // The buffer of a burst, such as a mass spawn, is not kept.
        if (1..=1 << 16).contains(&page.notes.capacity()) {
            page.notes.clear();
            let _ = self.emptied.0.try_send(page.notes);
        }
    }

    pub(crate) fn newest_tick(&self) -> u64 {
        // Pairs with the Release in `finish_journal`: who reads the tick finds the page.
        self.newest_tick.load(Ordering::Acquire)
    }

    /// The first reason stands.
    pub(crate) fn close(&self, error: Option<io::Error>) {
        let _ = self.end.set(error);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.end.get().is_some()
    }

    pub(crate) fn error(&self) -> Option<&io::Error> {
        self.end.get()?.as_ref()
    }
}

pub(super) struct Journal {
    journals: Arc<JournalQueue>,
    instance: Arc<Instance>,
    notes: Notes,
    is_late: bool,
}

impl Journal {
    pub(super) fn open(journals: &Arc<JournalQueue>, instance: &Arc<Instance>) -> Box<Journal> {
        let (journals, instance) = (Arc::clone(journals), Arc::clone(instance));
        Box::new(Journal { journals, instance, notes: Notes::new(), is_late: false })
    }

    fn send(&mut self, tick: u64, is_last: bool) {
        if self.journals.is_closed() || self.notes.is_empty() && !self.is_late && !is_last {
            return;
        }
        let spare = self.journals.emptied.1.try_recv().unwrap_or_default();
        let notes = std::mem::replace(&mut self.notes, spare);
        let bytes = notes.iter().map(|(_, outcome)| outcome.bytes() as u64).sum();
        let (instance, is_late) = (Arc::clone(&self.instance), std::mem::take(&mut self.is_late));
        self.journals.put(Page { instance, tick, notes, is_late, is_last, bytes });
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.instance.is_retired() {
            self.send(self.journals.newest_tick(), true);
        }
    }
}

impl Shard {
    /// Notes what `outcome` makes of the entity in `slot`.
    #[inline]
    pub(super) fn note(&mut self, slot: u32, outcome: impl FnOnce(&Shard) -> Outcome) {
        if self.journal.is_some() {
            self.write_note(self.store.entity(slot), outcome(self));
        }
    }

    #[inline]
    pub(super) fn note_move(&mut self, slot: u32) {
        self.note(slot, |shard| Outcome::Move(*shard.store.state.motions.at(slot)));
    }

    #[inline]
    pub(super) fn outcome_of(&self, slot: u32, action: &Action) -> Option<(Entity, Outcome)> {
        self.journal.as_ref()?;
        Outcome::of(action).map(|outcome| (self.store.entity(slot), outcome))
    }

    #[cold]
    pub(super) fn write_note(&mut self, entity: Entity, outcome: Outcome) {
        if let Some(journal) = &mut self.journal {
            journal.notes.push((entity, outcome));
        }
    }

    /// All of a map's shards switch grounds in one tick, so the first speaks for them.
    pub(super) fn note_ground(&mut self, old: &Ground) {
        let (Some(journal), 0, new) = (&mut self.journal, self.strip, &*self.ground) else {
            return;
        };
        let mut note = |outcome| journal.notes.push((Entity::default(), outcome));
        let known = new.doors.partition_point(|door| door.number <= old.last_door());
        new.doors[known..].iter().for_each(|door| note(Outcome::Door(door.tile, door.blocked)));
        let has =
            |ground: &Ground, id| ground.hazards.binary_search_by_key(&id, |it| it.id).is_ok();
        let gone = old.live_hazards(self.now.tick).filter(|it| !has(new, it.id));
        gone.for_each(|it| note(Outcome::HazardGone(it.id)));
        let added = new.live_hazards(self.now.tick).filter(|it| !has(old, it.id));
        added.for_each(|it| note(Outcome::Hazard(Arc::clone(it))));
    }

    pub(super) fn note_lateness(&mut self) {
        if let Some(journal) = &mut self.journal {
            journal.is_late |= self.instance.published_ticks().any(|tick| tick != self.now.tick);
        }
    }

    /// Must come before any entity is handed over.
    pub(super) fn send_journal(&mut self) {
        if let Some(journal) = &mut self.journal {
            journal.send(self.now.tick, false);
        }
    }

    pub(super) fn finish_journal(&mut self) {
        self.note_lateness();
        self.send_journal();
        if let Some(journal) = &self.journal {
            journal.journals.newest_tick.fetch_max(self.now.tick, Ordering::Release);
        }
        self.journal.take_if(|journal| journal.journals.is_closed());
    }
}
