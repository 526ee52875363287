//! What a server and a backend link ask of the cluster that their host is a member of.
//!
//! No call here waits for etcd. One that needs it sends a [`Call`] to the host's thread and is pending;
//! that thread writes the answer into the [`Book`], where the next such call finds it.
#![cfg_attr(not(feature = "cluster"), allow(dead_code))]

use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use dashmap::DashSet;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::base::pose::Posing;
use crate::engine::shard::{Exit, Goal};
use crate::map::Map;
use crate::net::session::Secret;
use crate::world::{MapOptions, Registrar, World};

/// In place of the revision of a handoff that etcd has not decided.
pub(crate) const UNDECIDED: u64 = u64::MAX;

/// Where an entity is that this host does not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    /// It is frozen or about to arrive here, or etcd has not answered yet.
    Pending,
    /// With the host that runs this map.
    On(String),
    Nowhere,
}

pub(crate) enum Call {
    Exit(Exit),
    Find(u64),
    Register(u64),
    SpawnedPlayer(u64),
    /// The world may no longer have these ids.
    Lacks(Vec<u64>),
    ClosedMap,
    /// With whether it must be on this host.
    OpenMap(Box<(Map, MapOptions)>, bool),
    Save,
}

/// How far the host has followed etcd.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Horizon {
    /// Its world has all that was handed to it up to this revision.
    pub(crate) seen: u64,
    /// The last revision at which a map changed hands.
    pub(crate) charted: u64,
    /// A map is on its way to or from it.
    pub(crate) is_loading: bool,
}

/// A handoff from this host that is undecided, or a moment old.
#[derive(Clone, Debug)]
pub(crate) struct Departure {
    pub(crate) map: Arc<str>,
    pub(crate) revision: u64,
    pub(crate) at: Instant,
}

/// A call that is pending, or its answer.
pub(crate) struct Ask<T> {
    pub(crate) answer: Option<T>,
    pub(crate) first: Instant,
    /// When it was last made, or answered.
    pub(crate) last: Instant,
}

impl<T> Ask<T> {
    fn new() -> Ask<T> {
        Ask { answer: None, first: Instant::now(), last: Instant::now() }
    }

    pub(crate) fn settle(&mut self, answer: T) {
        (self.answer, self.last) = (Some(answer), Instant::now());
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SaveNews {
    /// Counts the game's requests for a save.
    pub(crate) asked: u64,
    /// The last of those that a committed save holds, and that save's tick.
    pub(crate) saved: (u64, u64),
    /// The last of them that a save would have held, and why that failed. None once one has succeeded.
    pub(crate) failure: Option<(u64, String)>,
}

#[derive(Default)]
pub(crate) struct Book {
    /// The epoch of its term; 0 between two.
    pub(crate) incarnation: u64,
    pub(crate) horizon: Horizon,
    /// The maps for which it takes requests, with their epochs.
    pub(crate) running: FxHashMap<Arc<str>, u64>,
    /// Of all the cluster's maps.
    pub(crate) sizes: FxHashMap<Arc<str>, (u32, u32)>,
    pub(crate) departures: FxHashMap<u64, Departure>,
    pub(crate) lookups: FxHashMap<u64, Ask<Whereabouts>>,
    /// Each stays until its player is spawned, and keeps the id registered meanwhile.
    pub(crate) registrations: FxHashMap<u64, Ask<Result<()>>>,
    pub(crate) openings: FxHashMap<String, Ask<Result<()>>>,
    /// In this second, and in the last.
    pub(crate) despawned: [FxHashSet<Entity>; 2],
    pub(crate) saves: SaveNews,
    /// What an operator must know, in words.
    pub(crate) problems: Vec<String>,
}

pub(crate) struct Member {
    /// The same on every host, so that a guest's ticket is good on all.
    pub(crate) guest_key: Secret,
    pub(crate) guest_map: Option<String>,
    /// Players whose clients have followed them here. To the game that is no login, so it is not told.
    /// Unset without a backend link, which alone takes them out again.
    pub(crate) followed: OnceLock<DashSet<u64>>,
    /// Shared from the check that a map runs here until the request for it is with the world.
    pub(crate) gate: RwLock<()>,
    pub(crate) book: Mutex<Book>,
    calls: Sender<Call>,
}

impl Member {
    pub(crate) fn new(guest_key: Secret, guest_map: Option<String>, calls: Sender<Call>) -> Member {
        let (followed, gate, book) = Default::default();
        Member { guest_key, guest_map, followed, gate, book, calls }
    }

    fn call(&self, call: Call) {
        // It fails only once the host has stopped.
        let _ = self.calls.send(call);
    }

    pub(crate) fn incarnation(&self) -> u64 {
        self.book.lock().incarnation
    }

    pub(crate) fn horizon(&self) -> Horizon {
        self.book.lock().horizon
    }

    /// None unless this host runs the map now, and takes requests for it.
    pub(crate) fn epoch(&self, map: &str) -> Option<u64> {
        self.book.lock().running.get(map).copied()
    }

    /// The name and the epoch of the entity's map, if this host runs that.
    pub(crate) fn seat_of(&self, world: &World, entity: Entity) -> Option<(String, u64)> {
        let map = world.map_name(world.map_of(entity)?)?;
        self.epoch(&map).map(|epoch| (map, epoch))
    }

    pub(crate) fn departure(&self, id: u64) -> Option<Departure> {
        self.book.lock().departures.get(&id).cloned()
    }

    /// Whether its handoff has begun, and is undecided.
    pub(crate) fn is_leaving(&self, id: u64) -> bool {
        self.book.lock().departures.get(&id).is_some_and(|it| it.revision == UNDECIDED)
    }

    /// Whether that happened here a moment ago. If not, [`Member::find`] knows.
    pub(crate) fn was_despawned(&self, entity: Entity) -> bool {
        self.book.lock().despawned.iter().any(|entities| entities.contains(&entity))
    }

    /// For an entity that is leaving, or that the world lacks.
    pub(crate) fn find(&self, id: u64) -> Whereabouts {
        let book = &mut *self.book.lock();
        match book.departures.get(&id) {
            Some(it) if it.revision == UNDECIDED => return Whereabouts::Pending,
            Some(it) if book.sizes.contains_key(&it.map) && !book.running.contains_key(&it.map) => {
                return Whereabouts::On(it.map.to_string());
            }
            _ => {}
        }
        let ask = book.lookups.entry(id).or_insert_with(|| {
            self.call(Call::Find(id));
            Ask::new()
        });
        ask.last = Instant::now();
        let answer = ask.answer.take();
        answer.inspect(|_| _ = book.lookups.remove(&id)).unwrap_or(Whereabouts::Pending)
    }

    /// Before a player is spawned. It is refused if the id lives on another host.
    pub(crate) fn register(&self, id: u64) -> Poll<Result<()>> {
        let answer = self.prepare_registration(id);
        if let Some(Err(_)) = answer {
            self.book.lock().registrations.remove(&id);
        }
        answer.map_or(Poll::Pending, Poll::Ready)
    }

    /// Starts it, and leaves the answer for [`Member::register`].
    pub(crate) fn prepare_registration(&self, id: u64) -> Option<Result<()>> {
        let registrations = &mut self.book.lock().registrations;
        let ask = registrations.entry(id).or_insert_with(|| {
            self.call(Call::Register(id));
            Ask::new()
        });
        ask.last = Instant::now();
        ask.answer.clone()
    }

    pub(crate) fn time_registering(&self, id: u64) -> Duration {
        self.book.lock().registrations.get(&id).map_or(Duration::ZERO, |ask| ask.first.elapsed())
    }

    /// The id stays registered only if the world has it.
    pub(crate) fn unregister(&self, id: u64) {
        self.book.lock().registrations.remove(&id);
        self.call(Call::Lacks(vec![id]));
    }

    /// Whether a player that the world has is the one that the cluster knows by its id.
    pub(crate) fn confirm(&self, id: u64) -> Poll<Result<()>> {
        self.register(id).map_ok(|()| self.unregister(id))
    }

    /// Starts the handoff for a teleport to a map that this host does not run.
    pub(crate) fn teleport_away(
        &self,
        entity: Entity,
        (map, to, posing): (&str, Pos, Posing),
        tag: u64,
    ) -> Result<()> {
        let book = &mut *self.book.lock();
        let (map, &(width, height)) = book.sizes.get_key_value(map).ok_or(Error::UnknownMap)?;
        if to.x.cast_unsigned() >= width || to.y.cast_unsigned() >= height {
            return Err(Error::OffMap { pos: to });
        }
        let map = Arc::clone(map);
        let departure =
            Departure { map: Arc::clone(&map), revision: UNDECIDED, at: Instant::now() };
        book.departures.insert(entity.id(), departure);
        let goal = Goal::Exact(to, posing);
        self.call(Call::Exit(Exit { entity, riders: Vec::new(), map, goal, tag }));
        Ok(())
    }

    pub(crate) fn is_opening(&self, map: &str) -> bool {
        self.book.lock().openings.get(map).is_some_and(|ask| ask.answer.is_none())
    }

    /// How an opening that this host has begun has ended, if it has.
    pub(crate) fn take_opened(&self, map: &str) -> Option<Result<()>> {
        let openings = &mut self.book.lock().openings;
        let answer = openings.get_mut(map)?.answer.take();
        answer.inspect(|_| _ = openings.remove(map))
    }

    /// One that `is_for_here` is ready once it runs; any other once etcd has it.
    pub(crate) fn open_map(
        &self,
        map: &Map,
        options: &MapOptions,
        is_for_here: bool,
    ) -> Poll<Result<()>> {
        let (openings, name) = (&mut self.book.lock().openings, options.name_for(map));
        let ask = openings.entry(name.into()).or_insert_with(|| {
            self.call(Call::OpenMap(Box::new((map.clone(), options.clone())), is_for_here));
            Ask::new()
        });
        let answer = ask.answer.take();
        answer.inspect(|_| _ = openings.remove(name)).map_or(Poll::Pending, Poll::Ready)
    }

    /// Gives the number by which [`SaveNews`] tells of it.
    pub(crate) fn ask_for_save(&self) -> u64 {
        let saves = &mut self.book.lock().saves;
        saves.asked += 1;
        self.call(Call::Save);
        saves.asked
    }
}

impl Registrar for Member {
    fn spawned_player(&self, id: u64) {
        let book = &mut *self.book.lock();
        book.registrations.remove(&id);
        book.lookups.remove(&id);
        self.call(Call::SpawnedPlayer(id));
    }

    fn despawned(&self, entity: Entity) {
        self.book.lock().despawned[0].insert(entity);
        self.call(Call::Lacks(vec![entity.id()]));
    }

    fn orphaned(&self, entities: &[Entity]) {
        self.call(Call::Lacks(entities.iter().map(|entity| entity.id()).collect()));
    }

    fn closed_map(&self) {
        self.call(Call::ClosedMap);
    }
}

impl std::fmt::Debug for Member {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Member").finish_non_exhaustive()
    }
}
