//! The world itself: its ticks, and how a command reaches its shard.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::departures::Departures;
use super::directory::Directory;
use super::keepers::Keepers;
use super::map_ids::MapIds;
use super::map_options::Recipe;
use super::origins::Origins;
use super::realtime::RealTime;
use super::spawn_areas::Populations;
use super::stepped::Stepped;
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::engine::shard::{Action, Atlas, Command, Env, Eras, Instance, OutletId, Report};
use crate::sync::{Bytes, Shared};
use crate::wire::{Batch, Frame, frames_in};

/// What a world and its clones share.
pub(super) struct Core {
    pub(super) env: Arc<Env>,
    pub(super) directory: Directory,
    pub(super) departures: Departures,
    /// Held while a map is opened or closed.
    pub(super) map_ids: Mutex<MapIds>,
    pub(super) populations: Populations,
    pub(super) keepers: Keepers,
    pub(super) origins: Origins,
    pub(super) shards: usize,
    /// These two change only while `map_ids` is held.
    pub(super) recipes: Mutex<FxHashMap<MapId, Arc<Recipe>>>,
    pub(super) eras: Mutex<Eras>,
}

pub(super) enum Driver {
    Stepped(Box<Stepped>),
    RealTime(RealTime),
}

impl Driver {
    pub(super) fn check_running(&self) -> Result<()> {
        match self {
            Driver::Stepped(driver) => driver.check_running(),
            Driver::RealTime(driver) => driver.check_running(),
        }
    }
}

/// Maps, the entities on them, and what each player is told.
///
/// A *stepped* world applies each call at once and returns its refusal. A *real-time* world queues
/// the call for the next tick: a full queue is [`Error::Busy`], and what only the shard can refuse
/// comes back as [`Event::Refused`]. Either way, an entity's commands apply once and in order.
pub struct World {
    pub(super) core: Arc<Core>,
    /// A copy that commands check with one load, where a fresh one would cost a pin.
    atlas: Shared<Atlas>,
    pub(super) driver: Driver,
    batches: Vec<Shared<Batch>>,
    tag: u64,
    /// Carries the game's bytes to a shard. A stepped one lets go at once, so this is used again.
    bytes: Bytes,
}

impl World {
    pub(super) fn new(env: Arc<Env>, shards: usize, driver: Driver) -> World {
        let (atlas, directory) = (env.atlas.load(), Directory::default());
        let (map_ids, populations, recipes, eras, keepers, departures, origins) =
            Default::default();
        let core = Core {
            env,
            directory,
            departures,
            map_ids,
            populations,
            shards,
            recipes,
            eras,
            keepers,
            origins,
        };
        World {
            core: Arc::new(core),
            atlas,
            driver,
            batches: Vec::new(),
            tag: 0,
            bytes: Bytes::default(),
        }
    }

    /// The same real-time world, for another thread to command and query. Ticks, events and
    /// frames stay with the original, and the world stops when that is dropped.
    pub fn try_clone(&self) -> Result<World> {
        let Driver::RealTime(driver) = &self.driver else {
            return Err(Error::Invalid("only a real-time world can be shared".into()));
        };
        let (core, atlas) = (Arc::clone(&self.core), Shared::clone(&self.atlas));
        Ok(World {
            core,
            atlas,
            driver: Driver::RealTime(driver.share()),
            batches: Vec::new(),
            tag: 0,
            bytes: Bytes::default(),
        })
    }

    /// Runs a tick, or in real time waits for the next one to finish, and returns its events.
    ///
    /// A real-time caller that has fallen behind gets the events of all the ticks that it missed.
    /// After [`Error::EventsLost`], the next call returns those that were kept.
    pub fn tick(&mut self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        self.tick_into(&mut events).map(|()| events)
    }

    /// Like [`World::tick`], but it replaces the contents of `events`. A game that passes the same list
    /// each time spares the tick its allocation.
    pub fn tick_into(&mut self, events: &mut Vec<Event>) -> Result<()> {
        let core = &*self.core;
        events.clear();
        core.origins.0.lock().clear();
        let read = |report: &mut Report| {
            if core.env.reports.is_some() {
                core.origins.0.lock().push((report.events.len(), report.map.take()));
            }
            events.append(&mut report.events);
            core.directory.forget_orphans(&core.env.routes, &mut report.orphans, &mut report.away);
        };
        self.batches.clear();
        if let Driver::Stepped(driver) = &mut self.driver {
            driver.forward_last_messages(&core.env, |id| core.directory.get(&core.env.routes, id));
        }
        match &mut self.driver {
            Driver::Stepped(driver) => driver.tick(&core.env, &mut self.batches, read),
            Driver::RealTime(driver) => driver.await_tick(&core.env, &mut self.batches, read),
        }
    }

    /// The last finished tick. Ticks count from 1.
    pub fn now(&self) -> u64 {
        match &self.driver {
            Driver::Stepped(driver) => driver.finished_tick(),
            Driver::RealTime(driver) => driver.finished_tick(),
        }
    }

    /// The first tick that a command given now can be part of.
    pub(crate) fn next_tick(&self) -> u64 {
        1 + match &self.driver {
            Driver::Stepped(driver) => driver.finished_tick(),
            Driver::RealTime(driver) => driver.begun_tick(),
        }
    }

    /// How long a tick lasts.
    pub fn tick_length(&self) -> Duration {
        Duration::from_millis(self.core.env.settings.tick_ms.into())
    }

    /// The frames that the last [`World::tick`] brought, for a game that has its own network code.
    /// A client must get all of its frames, in this order.
    #[inline]
    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        frames_in(&self.batches, OutletId::GAME.index())
    }

    /// Like [`World::frames`], spread over a stepped world's threads. Each of `sinks` is used by
    /// one thread, and gets the frames of some of the shards.
    pub fn send_frames<S: Send>(
        &mut self,
        sinks: &mut [S],
        send: impl Fn(&mut S, Frame<'_>) + Sync,
    ) {
        let (batches, game) = (&self.batches, OutletId::GAME.index());
        let fill = |sink: &mut S, first: usize, stride: usize| {
            for batch in batches.iter().skip(first).step_by(stride) {
                batch.frames_for(game).for_each(|frame| send(sink, frame));
            }
        };
        let count = sinks.len();
        match (&mut self.driver, sinks) {
            (Driver::Stepped(driver), sinks) => {
                driver.crew.for_each(sinks, |index, sink| fill(sink, index, count));
            }
            // One sink only: a player's frames of several ticks must stay in order.
            (Driver::RealTime(_), [sink, ..]) => fill(sink, 0, 1),
            (Driver::RealTime(_), []) => {}
        }
    }

    /// Stops the workers and waits for them. Dropping the world does too, but cannot report a
    /// worker's panic.
    pub fn shutdown(mut self) -> Result<()> {
        match &mut self.driver {
            Driver::Stepped(driver) => driver.check_running(),
            Driver::RealTime(driver) => driver.stop(),
        }
    }

    /// Marks the commands given from now on, so that an [`Event::Refused`] says which it is about.
    /// It is 0 at first, and in each clone. Any other number costs a queued command an allocation.
    pub fn set_tag(&mut self, tag: u64) {
        self.tag = tag;
    }

    #[cfg(feature = "net")]
    pub(crate) fn tag(&self) -> u64 {
        self.tag
    }

    /// The entity that has this id now.
    pub fn entity(&self, id: u64) -> Option<Entity> {
        let entity = self.core.directory.get(&self.core.env.routes, id)?;
        self.map_of(entity).map(|_| entity)
    }

    /// The map that an entity is on, or is on its way to.
    pub fn map_of(&self, entity: Entity) -> Option<MapId> {
        let (owner, _) = self.core.env.routes.locate(entity)?;
        let leaving = |atlas: &Atlas| Some(self.core.departures.find(entity, owner, atlas)?.1);
        let map = self.with_atlas(|it| it.at(owner.map).map(|it| it.id).or_else(|| leaving(it)));
        // A closed map may have handed it over, and ended, since the first look.
        map.or_else(|| {
            let (next, _) = self.core.env.routes.locate(entity).filter(|it| it.0 != owner)?;
            self.with_atlas(|atlas| Some(atlas.at(next.map)?.id))
        })
    }

    /// The shard that an entity's commands go to.
    #[cfg(any(feature = "cli", loom))]
    pub(crate) fn owner_of(&self, entity: Entity) -> Option<crate::sync::Owner> {
        Some(self.core.env.routes.locate(entity)?.0)
    }

    #[cfg(loom)]
    pub(crate) fn has_ended(&self, entity: Entity) -> bool {
        self.core.env.routes.has_ended(entity)
    }

    #[inline]
    pub(super) fn share_bytes(&mut self, bytes: &[u8]) -> Bytes {
        self.bytes.refill(bytes);
        self.bytes.clone()
    }

    pub(crate) fn guest_id(&self) -> u64 {
        1 << 63 | self.core.env.numbers.take()
    }

    #[inline]
    pub(crate) fn with_atlas<T>(&self, read: impl FnOnce(&Atlas) -> T) -> T {
        let cell = &self.core.env.atlas;
        if cell.holds(&self.atlas) { read(&self.atlas) } else { read(&cell.load()) }
    }

    #[inline]
    pub(super) fn refresh_atlas(&mut self) {
        if !self.core.env.atlas.holds(&self.atlas) {
            self.atlas = self.core.env.atlas.load();
        }
    }

    pub(crate) fn instance(&self, map: MapId) -> Result<Arc<Instance>> {
        self.with_atlas(|atlas| atlas.get(map).cloned()).ok_or(Error::UnknownMap)
    }

    #[inline]
    pub(super) fn command(&mut self, entity: Entity, action: Action) -> Result<()> {
        let action = match (self.tag, &self.driver) {
            (0, _) | (_, Driver::Stepped(_)) => action,
            (tag, Driver::RealTime(_)) => Action::Tagged(tag, Box::new(action)),
        };
        let (core, atlas) = (&*self.core, &mut self.atlas);
        route(core, atlas, &mut self.driver, Command { entity, action })
    }

    /// Like `command`, and frees the entity's id.
    pub(super) fn last_command(&mut self, entity: Entity, action: Action) -> Result<()> {
        let (core, atlas) = (&*self.core, &mut self.atlas);
        let registrar =
            core.directory.registrar.get().filter(|_| !matches!(action, Action::HandOut(..)));
        core.directory.unregister(entity, || {
            route(core, atlas, &mut self.driver, Command { entity, action })?;
            core.env.routes.close(entity);
            if matches!(self.driver, Driver::RealTime(_)) {
                core.directory.note_leaver(&core.env.routes, entity);
            }
            Ok(())
        })?;
        registrar.inspect(|it| it.despawned(entity));
        Ok(())
    }
}

#[inline]
fn route(
    core: &Core,
    atlas: &mut Shared<Atlas>,
    driver: &mut Driver,
    command: Command,
) -> Result<()> {
    let env = &*core.env;
    let driver = match driver {
        Driver::Stepped(driver) => return driver.apply(env, command),
        Driver::RealTime(driver) => driver,
    };
    driver.check_running()?;
    let entity = command.entity;
    let owner = env.routes.reserve(entity)?;
    // After the reservation: the owner's map is in every atlas from then on.
    if !env.atlas.holds(atlas) {
        *atlas = env.atlas.load();
    }
    let sent = match atlas.at(owner.map) {
        Some(instance) => instance.enqueue(owner.strip.into(), command),
        None => (core.departures.find(entity, owner, atlas))
            .ok_or(Error::UnknownEntity { id: entity.id })
            .and_then(|(closed, _)| closed.enqueue(owner.strip.into(), command)),
    };
    sent.inspect_err(|_| env.routes.delivered(entity.handle))
}

impl std::fmt::Debug for World {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("World").field("now", &self.now()).finish_non_exhaustive()
    }
}
