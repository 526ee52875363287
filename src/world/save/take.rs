//! Taking a save: the cut, and putting the shards' copies together.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::blocks::VERSION;
use super::file::{Head, Save};
use super::options::SaveOptions;
use super::write_entities::{Survivors, write_entities};
use super::write_maps::{Builder, write_map};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;
use crate::engine::cells::{Eye, Profile};
use crate::engine::movement::Ground;
use crate::engine::saved::{SavedEntity, SavedShard};
use crate::engine::shard::{Copied, Entities, Era, Instance};
use crate::sync::{Routes, Shared};
use crate::world::handle::{Core, Driver, World};
use crate::world::keepers::Section;
use crate::world::map_options::Recipe;
use crate::world::spawn_areas::Population;

/// How often a wait for the shards checks that the world still runs.
const POLL: Duration = Duration::from_millis(50);

/// A save that the shards may still be copying for. Any thread can wait for it.
#[must_use = "a save is made by `wait`"]
pub struct PendingSave {
    core: Arc<Core>,
    /// A clone of a real-time world.
    world: Option<World>,
    copies: Receiver<Copied>,
    /// The one that the cut ends.
    era: Weak<Era>,
    head: Head,
    /// By serial.
    maps: BTreeMap<u32, SavedMap>,
    is_whole_world: bool,
    /// The latecomers so far.
    met: FxHashSet<Entity>,
}

struct SavedMap {
    instance: Arc<Instance>,
    recipe: Arc<Recipe>,
    ground: Shared<Ground>,
    population: Option<Arc<Population>>,
    shards: Vec<SavedShard>,
    latecomers: Vec<SavedEntity>,
}

impl SavedMap {
    fn of(core: &Core, map: MapId) -> Option<SavedMap> {
        let instance = Arc::clone(core.env.atlas.load().get(map)?);
        let (recipe, ground) =
            (Arc::clone(core.recipes.lock().get(&map)?), instance.ground.latest());
        Some(SavedMap {
            instance,
            recipe,
            ground,
            population: core.populations.of(map),
            shards: Vec::new(),
            latecomers: Vec::new(),
        })
    }

    fn count(&self) -> usize {
        let of_shards = self.shards.iter().map(|shard| shard.bodies.iter().flatten().count());
        of_shards.sum::<usize>() + self.latecomers.len()
    }
}

impl World {
    /// Saves the whole world: [`World::start_save`] and [`PendingSave::wait`] in one.
    ///
    /// ```
    /// use nearcast::{Kind, Map, MapOptions, Pos, Restore, Save, Spawn, World};
    ///
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let mut world = World::builder().stepped()?;
    /// let map = world.open_map(&Map::demo(), MapOptions::new())?;
    /// world.spawn(Spawn::new(7, Kind::Player, map, Pos::new(100, 100)))?;
    /// world.tick()?;
    /// let bytes = world.save()?.into_bytes();
    ///
    /// let mut later = World::builder().shards(4).stepped()?;
    /// later.restore(&Save::from_bytes(bytes)?, &Restore::new())?;
    /// assert!(later.entity(7).is_some() && later.now() == 1);
    /// # Ok(())
    /// # }
    /// ```
    pub fn save(&mut self) -> Result<Save> {
        self.start_save(SaveOptions::new())?.wait()
    }

    /// Starts a save that has every command given before this call, and none given after it. Ticks go
    /// on meanwhile. In real time it is [`Error::Busy`] until the last one [is ready](PendingSave::is_ready).
    pub fn start_save(&mut self, options: SaveOptions) -> Result<PendingSave> {
        let sections = if options.scope.maps.is_none() { &Section::ALL[..] } else { &[] };
        self.cut_with(sections, options)
    }

    /// Makes the cut while each section's keeper holds still.
    fn cut_with(&mut self, sections: &[Section], mut options: SaveOptions) -> Result<PendingSave> {
        let Some((&section, rest)) = sections.split_first() else { return self.cut(options) };
        let Some(keeper) = self.core.keepers.get(section) else {
            return self.cut_with(rest, options);
        };
        let mut outcome = Err(Error::Busy);
        keeper.lend(&mut |bytes| {
            outcome =
                self.cut_with(rest, std::mem::take(&mut options).section(section.name(), bytes));
        });
        outcome
    }

    fn cut(&mut self, options: SaveOptions) -> Result<PendingSave> {
        let SaveOptions { request, game_bytes, sections, scope } = options;
        within_limit("the game's bytes in a save", game_bytes.len(), limits::SAVE_GAME_BYTES)?;
        let own_bytes = sections.iter().map(|it| it.1.len()).sum();
        within_limit("the server's bytes in a save", own_bytes, limits::SAVE_GAME_BYTES)?;
        self.driver.check_running()?;
        let core = Arc::clone(&self.core);
        // No map is opened or closed meanwhile.
        let mut ids = core.map_ids.lock();
        let atlas = core.env.atlas.load();
        if scope.maps.iter().flatten().any(|&map| atlas.get(map).is_none()) {
            return Err(Error::UnknownMap);
        }
        let chosen =
            Vec::from_iter(atlas.open_instances().map(|it| it.id).filter(|&it| scope.has(it)));
        let maps = chosen.iter().filter_map(|&map| Some((map.serial, SavedMap::of(&core, map)?)));
        let mut pending = PendingSave {
            core: Arc::clone(&core),
            world: self.try_clone().ok(),
            copies: mpsc::channel().1,
            era: Weak::new(),
            head: Head {
                tick: self.next_tick() - 1,
                tick_ms: core.env.settings.tick_ms,
                maps_opened: ids.opened,
                next_number: core.env.numbers.peek(),
                request,
                game_bytes,
                sections,
            },
            maps: maps.collect(),
            is_whole_world: scope.maps.is_none(),
            met: FxHashSet::default(),
        };
        let mut to_close =
            Vec::from_iter(chosen.into_iter().filter(|it| scope.closing.contains(it))).into_iter();
        if let Driver::Stepped(driver) = &self.driver {
            for map in pending.maps.values_mut() {
                let shards = driver.shards_of(map.instance.id.index).iter();
                map.shards.extend(shards.map(|shard| shard.copy_all(driver.moment(1))));
            }
            return to_close.try_for_each(|map| self.close_locked(&mut ids, map)).map(|()| pending);
        }
        let mut eras = core.eras.lock();
        (pending.copies, pending.era) = eras.advance(scope)?;
        let open = Vec::from_iter(atlas.open_instances());
        open.iter().for_each(|instance| instance.announce(&eras.current));
        // Before any cut, so that no one sets out for such a map from a shard that is past it.
        let closed = to_close.try_for_each(|map| self.close_locked(&mut ids, map));
        open.into_iter().for_each(|instance| instance.cut(&eras.current));
        closed.map(|()| pending)
    }
}

impl PendingSave {
    /// Whether the shards have made their copies, so that [`PendingSave::wait`] only has to encode them.
    pub fn is_ready(&self) -> bool {
        self.era.strong_count() == 0
    }

    /// Waits for the shards, which takes a tick or two unless one is stalled, and encodes the save on
    /// this thread. It is [`Error::Stopped`] once a real-time world has stopped.
    pub fn wait(mut self) -> Result<Save> {
        // Hazards are counted from the cut, and entities' timers from when each was copied.
        let now = (self.head.tick + 1, self.head.tick_ms);
        self.collect()?;
        let (env, alive) = (&*self.core.env, sift(&mut self.maps, &self.core.env.routes));
        let saved_maps = FxHashSet::from_iter(self.maps.values().map(|it| it.instance.id));
        let survivors = Survivors {
            has_entity: &|entity| alive.contains(&entity),
            has_map: &|map| !self.is_whole_world || saved_maps.contains(&map),
        };
        let counts = Vec::from_iter(self.maps.values().map(SavedMap::count));
        let size = counts.iter().map(|count| 34 * count + 512).sum();
        let (mut save, to) =
            (Save::begin(self.head, VERSION, (counts.len(), size)), &mut Builder::new());
        for (map, count) in self.maps.into_values().zip(counts) {
            let (name, facts) = (&*map.instance.name, env.facts(&map.instance));
            let monsters = map.population.as_ref().map_or(&[][..], |it| &it.monsters);
            save.add_part(name, count as u32, |bytes| {
                let flights = map.shards.iter().find(|shard| !shard.flights.is_empty());
                write_map(
                    (to, bytes),
                    (name, count as u32),
                    (&map.recipe, &map.ground, monsters),
                    flights.map_or(&[][..], |shard| &shard.flights),
                    now,
                );
                let entities = map.shards.into_iter().flat_map(|shard| shard.into_entities(&facts));
                write_entities((to, bytes), entities.chain(map.latecomers), (&survivors, None));
            });
        }
        Ok(save)
    }

    fn collect(&mut self) -> Result<()> {
        let Some(world) = self.world.take() else { return Ok(()) };
        loop {
            let received = self.copies.recv_timeout(POLL);
            // A stopping world drops its shards, which hangs up too.
            world.driver.check_running()?;
            match received {
                Ok(copied) => self.add(copied),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        // Other threads may have spawned with newer numbers while the cut was being sent.
        self.head.next_number = self.core.env.numbers.peek();
        Ok(())
    }

    fn add(&mut self, Copied { map, tick, entities }: Copied) {
        self.head.tick = self.head.tick.max(tick.saturating_sub(1));
        // A late shard can send a player through a portal to a map that was opened after the cut.
        if map.serial >= self.head.maps_opened && !self.maps.contains_key(&map.serial) {
            self.maps.extend(SavedMap::of(&self.core, map).map(|it| (map.serial, it)));
        }
        match (self.maps.get_mut(&map.serial), entities) {
            (Some(map), Entities::OfShard(shard)) => map.shards.push(*shard),
            (Some(map), Entities::Latecomer(entity))
                if self.met.insert(entity.profile.entity()) =>
            {
                map.latecomers.push(*entity);
            }
            _ => {}
        }
    }
}

/// Drops the latecomers that a shard had copied already. Returns those whom pins, eyes, tasks and
/// waiting attaches name, and who are in the save or still in the world.
fn sift(maps: &mut BTreeMap<u32, SavedMap>, routes: &Routes) -> FxHashSet<Entity> {
    let shards = || maps.values().flat_map(|map| &map.shards);
    let latecomers = || maps.values().flat_map(|map| &map.latecomers).map(|it| &it.profile);
    let far_sighted =
        shards().flat_map(|it| it.state.far_sighted.iter().map(|&slot| it.state.profiles.at(slot)));
    let extras = (shards().flat_map(|it| &it.extras).map(|it| &it.1))
        .chain(maps.values().flat_map(|map| &map.latecomers).map(|it| &it.extra));
    let named = far_sighted.chain(latecomers()).flat_map(named_by);
    let (mut alive, mut dead): (FxHashSet<_>, FxHashSet<_>) = named
        .chain(extras.flat_map(|it| it.awaited_carrier().into_iter().chain(it.other_of_task())))
        .partition(|&it| !routes.has_ended(it));
    let mut late = FxHashSet::from_iter(latecomers().map(Profile::entity));
    alive.extend(late.iter().filter_map(|it| dead.take(it)));
    if !dead.is_empty() || !late.is_empty() {
        for entity in shards().flat_map(SavedShard::profiles).map(Profile::entity) {
            alive.extend(dead.take(&entity));
            late.remove(&entity);
        }
    }
    maps.values_mut()
        .for_each(|map| map.latecomers.retain(|it| late.contains(&it.profile.entity())));
    alive
}

fn named_by(profile: &Profile) -> impl Iterator<Item = Entity> {
    let traits = profile.traits();
    let eye = if let Eye::Through(other) = traits.eye { Some(other) } else { None };
    traits.pins.iter().copied().chain(eye)
}

impl std::fmt::Debug for PendingSave {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("PendingSave").field("is_ready", &self.is_ready()).finish_non_exhaustive()
    }
}
