//! Opens a save's maps, and puts its entities back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::blocks::Blocks;
use super::file::Save;
use super::options::Restore;
use super::projectiles::restore_projectiles;
use super::read_entities::{Reader, Returner, records};
use super::read_maps::{read_door, read_ground, read_layout, read_options, read_population};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::engine::movement::nearest_room;
use crate::engine::op::Spawn;
use crate::engine::saved::Comeback;
use crate::engine::shard::{Instance, Moment, Shard};
use crate::map::{Map, Terrain};
use crate::wire::generated::save as fb;
use crate::world::handle::{Driver, World};
use crate::world::keepers::Section;
use crate::world::map_ids::MapIds;

/// How long the workers get to make room for more shards.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a restore did, and what it could not.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Restored {
    /// The maps that it opened, in the order of [`Save::map_names`].
    pub maps: Vec<MapId>,
    /// The entities that it put back, those that wait to respawn too.
    pub entities: Vec<Entity>,
    /// The ids of those whose behaviour was not saved, or has no [`Restore::behaviour`] that takes it.
    pub without_behaviour: Vec<u64>,
    /// The ids of those that a changed map has moved, out of a wall or in from beyond its edge.
    pub moved: Vec<u64>,
    /// The ids that were taken already. The entities that have them stay as they are.
    pub left_out: Vec<u64>,
}

/// A map whose shards no driver has yet.
struct Opening<'a> {
    instance: Arc<Instance>,
    shards: Vec<Shard>,
    /// As it was saved.
    map: Map,
    /// As it is opened.
    chosen: Map,
    part: fb::MapPart<'a>,
    batches: Blocks<'a>,
}

impl World {
    /// Makes this world, which must not have opened a map yet, go on from `save`. It may have any driver,
    /// shards and tick length. Each player's next frame starts afresh, as after [`World::refresh`].
    pub fn restore(&mut self, save: &Save, options: &Restore) -> Result<Restored> {
        self.skip_to(save.tick())?;
        self.raise_numbers(save.head.next_number);
        let restored = self.open_saved(save, options, &|_| true)?;
        for section in Section::ALL {
            if let Some(bytes) = save.section(section.name()) {
                self.core.keepers.set(section, Arc::new(bytes.to_vec()));
            }
        }
        let mut ids = self.core.map_ids.lock();
        ids.opened = ids.opened.max(save.head.maps_opened.min(u32::MAX / 2));
        Ok(restored)
    }

    /// Makes `tick` the last one, unless a later one is.
    pub(crate) fn skip_to(&mut self, tick: u64) -> Result<()> {
        let ids = self.core.map_ids.lock();
        if ids.opened > 0 {
            return Err(Error::Invalid(
                "only a world that has opened no map can go on from a save".into(),
            ));
        }
        if tick.saturating_mul(self.core.env.settings.tick_ms.into()) > limits::WORLD_MS {
            return Err(Error::Limit { what: "a world's age in ms", limit: limits::WORLD_MS });
        }
        match &mut self.driver {
            Driver::Stepped(driver) => driver.skip_to(tick),
            Driver::RealTime(driver) => driver.skip_to(tick),
        }
        Ok(())
    }

    /// The number of the next hazard, or of the next id that the world makes up.
    #[cfg(feature = "net")]
    pub(crate) fn next_number(&self) -> u64 {
        self.core.env.numbers.peek()
    }

    pub(crate) fn raise_numbers(&self, floor: u64) {
        self.core.env.numbers.raise_to(floor);
    }

    /// Opens the save's maps beside any others, with the entities whose ids it `keeps`. After an error,
    /// none of them is open.
    pub(crate) fn open_saved(
        &mut self,
        save: &Save,
        options: &Restore,
        keeps: &dyn Fn(u64) -> bool,
    ) -> Result<Restored> {
        let core = Arc::clone(&self.core);
        let (mut ids, mut openings) = (core.map_ids.lock(), Vec::new());
        // All maps first, since an entity may be bound to a safe zone on any.
        let outcome = self.open_maps(&mut ids, (save, options), &mut openings).and_then(|()| {
            let mut restored = Restored::default();
            openings
                .iter_mut()
                .try_for_each(|it| self.fill(it, (options, keeps), &mut restored))?;
            Ok(restored)
        });
        let find = |id| core.directory.get(&core.env.routes, id);
        for Opening { instance, mut shards, map, chosen, part, .. } in openings {
            Shard::finish_restoring(&mut shards, find);
            core.populations.insert(instance.id, read_population(part, (&chosen, &map), find));
            if outcome.is_err() {
                self.close_locked(&mut ids, instance.id)?;
            }
            self.await_room();
            self.run_shards(shards);
        }
        outcome
    }

    fn open_maps<'a>(
        &mut self,
        ids: &mut MapIds,
        (save, options): (&'a Save, &Restore),
        openings: &mut Vec<Opening<'a>>,
    ) -> Result<()> {
        // So that the instances of a map share its terrain again.
        let mut layouts = HashMap::<&[u8], Map>::new();
        for mut batches in save.blocks() {
            let part = batches.next::<fb::MapPart>()?;
            let layout = part.layout().bytes();
            if !layouts.contains_key(layout) {
                layouts.insert(layout, read_layout(super::blocks::root::<fb::Layout>(layout)?)?);
            }
            let map = layouts[layout].clone();
            let (chosen, options) =
                options.choose(part.name(), (&map, read_options(part.options())));
            let (instance, shards) = self.make_shards(ids, &chosen, &options)?;
            openings.push(Opening { instance, shards, map, chosen, part, batches });
        }
        Ok(())
    }

    fn fill(
        &self,
        opening: &mut Opening<'_>,
        (options, keeps): (&Restore, &dyn Fn(u64) -> bool),
        restored: &mut Restored,
    ) -> Result<()> {
        let Opening { instance, shards, map, part, batches, .. } = opening;
        let (core, tick) = (&*self.core, shards[0].finished_tick() + 1);
        instance.ground.edit(true, |fresh| read_ground(*part, (fresh, map), (&core.env, tick)))?;
        let now = Moment { tick, ms: tick * u64::from(core.env.settings.tick_ms) };
        shards.iter_mut().for_each(|shard| shard.begin_restoring(now));
        let (reader, ground) =
            (Reader { core, options, tick, is_handoff: false }, instance.ground.in_use());
        let strip_of_carrier = |rider: &Returner| {
            let (owner, _) = core.env.routes.locate(rider.carrier()?)?;
            (owner.map == instance.id.index).then_some(usize::from(owner.strip))
        };
        let mut put = |returner: Returner, pos, comeback, restored: &mut Restored| {
            let (id, has_lost_behaviour) = (returner.saved.profile.id, returner.has_lost_behaviour);
            let strip = strip_of_carrier(&returner);
            let spawn = Spawn { strip, ..returner.into_spawn(instance.id, pos, comeback) };
            let spawned = core.spawn(instance, tick, spawn, |strip, entity, spawn| {
                shards[strip].spawn(entity, spawn);
                Ok(())
            });
            match spawned {
                Ok(entity) => {
                    restored.entities.push(entity);
                    restored.without_behaviour.extend(has_lost_behaviour.then_some(id));
                }
                Err(Error::DuplicateId { id }) => restored.left_out.push(id),
                Err(error) => return Err(error),
            }
            Ok(())
        };
        let (mut displaced, mut riders) = (Vec::new(), Vec::new());
        while !batches.0.is_empty() {
            for record in records(batches.next::<fb::Batch>()?).filter(|it| keeps(it.0.id())) {
                let returner = reader.read(record)?;
                let pos = returner.saved.motion.pos;
                let on_map = instance.grid.nearest(pos);
                if returner.carrier().is_some() {
                    riders.push((returner, on_map));
                    continue;
                }
                let stands =
                    returner.saved.motion.kind().is_actor() && !returner.saved.body.is_dead;
                let crosses = returner.saved.extra.mover.crosses;
                let terrain = ground.terrain.crossing(crosses);
                let is_walled_in = stands
                    && terrain.is_blocked(terrain.tile_of(on_map))
                    && (on_map != pos || crosses.contains(saved_class(map, *part, pos)));
                restored.moved.extend((is_walled_in || on_map != pos).then_some(record.0.id()));
                match is_walled_in || stands && on_map != pos {
                    true => displaced.push((returner, way_out(terrain, on_map))),
                    false => put(returner, on_map, Comeback::AsItWas, restored)?,
                }
            }
        }
        // Last, so that they take no tile that another has kept.
        for (returner, pos) in displaced {
            put(returner, pos, Comeback::Displaced, restored)?;
        }
        // Each after its carrier. Those that are left in the end have none, and come on foot.
        for round in 0..=limits::RIDE_CHAIN {
            let is_due = |it: &mut (Returner, Pos)| {
                round == limits::RIDE_CHAIN || strip_of_carrier(&it.0).is_some()
            };
            for (rider, pos) in riders.extract_if(.., is_due) {
                put(rider, pos, Comeback::AsItWas, restored)?;
            }
        }
        restore_projectiles(*part, &mut shards[instance.strips.len() - 1], &core.env)?;
        restored.maps.push(instance.id);
        Ok(())
    }

    /// Thousands of maps come faster than the workers take them.
    fn await_room(&self) {
        let deadline = Instant::now() + PATIENCE;
        while matches!(&self.driver, Driver::RealTime(it) if it.check_room() == Err(Error::Busy))
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// What the tile here was. The game may have left an actor in a wall or a closed door.
fn saved_class(map: &Map, part: fb::MapPart<'_>, pos: Pos) -> TileClass {
    let tile = map.tile_of(pos);
    let mut doors = part.doors().into_iter().flatten();
    let door = doors.find(|it| (it.tile().x(), it.tile().y()) == (tile.x, tile.y));
    door.map_or(map.tile_class(tile), |door| read_door(door, map).class())
}

/// The nearest free tile, or from deep inside a wall any.
fn way_out(terrain: &Terrain, pos: Pos) -> Pos {
    let anywhere = || terrain.free_spot(&mut fastrand::Rng::with_seed(pos.x as u64), None);
    nearest_room(terrain, pos, |_| true).or_else(anywhere).unwrap_or(pos)
}
