//! Reads back what the game has set on entities and maps.

use std::time::Duration;

use super::handle::World;
use super::save::PendingEntity;
use crate::base::entity::{Entity, Kind, Kinds, MapId};
use crate::base::error::{Error, Result};
use crate::base::event::HazardId;
use crate::base::geom::{Dir, Pos, Rect, Tile};
use crate::base::pose::{Heights, Pose};
use crate::base::ride::Ride;
use crate::base::slot::Slot;
use crate::base::task::Task;
use crate::base::tile_class::{Crosses, TileClass};
use crate::base::wants::Wants;
use crate::engine::cells::{Eye, Sight, Slots, Traits};
use crate::engine::movement::{Grant, LiveHazard, Rules};
use crate::engine::npc::Monster;
use crate::engine::saved::{HandedOut, SavedBehaviour, SavedEntity, SavedExtra, SavedLimits};
use crate::map::{Map, Portal, Region};
use crate::sync::Routes;
use crate::world::map_options::{LOOK_AHEAD, MapOptions};

/// All that the game can set on an entity, named as in the calls that set it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntityInfo {
    /// The entity itself.
    pub entity: Entity,
    /// What it is.
    pub kind: Kind,
    /// The map that it is on.
    pub map: MapId,
    /// Where it stands, or was killed.
    pub pos: Pos,
    /// Where it looks.
    pub dir: Option<Dir>,
    /// Its height and yaw.
    pub pose: Pose,
    /// For walking and for running, in px/s.
    pub speeds: (u16, u16),
    /// Whether it is held where it is.
    pub is_rooted: bool,
    /// The classes of tile that it may cross.
    pub crosses: Crosses,
    /// The radius of its body in px.
    pub body: u32,
    /// The charge that its client may make.
    pub charge: Option<GrantInfo>,
    /// The teleport that its client may make.
    pub teleport: Option<GrantInfo>,
    /// The game's own bytes.
    pub state: Vec<u8>,
    /// The slots of its state that are not empty.
    pub slots: Vec<(Slot, Vec<u8>)>,
    /// 0 for none.
    pub group: u32,
    /// Whether it shares sight with its group.
    pub shares_sight: bool,
    /// The layers that it is in, and those that it sees.
    pub layers: (u32, u32),
    /// In the order of their ids.
    pub pins: Vec<Entity>,
    /// Its own, in blocks.
    pub radius: Option<(u32, u32)>,
    /// The blocks from which it is visible as well.
    pub far_visible: Option<u32>,
    /// Where it sees from.
    pub eye: Eye,
    /// Whether the game hears who enters and leaves its view.
    pub watches: bool,
    /// Within how many px it hears of them; 0 for its whole view.
    pub watch_range: u32,
    /// Of which kinds.
    pub watch_kinds: Kinds,
    /// The most entities in its view.
    pub cap: Option<u32>,
    /// How soon it gets a place under others' caps.
    pub priority: u8,
    /// Whether it has level of detail.
    pub detail: bool,
    /// In bytes a tick.
    pub budget: Option<u32>,
    /// The additions to the frames that the game takes for it.
    pub wants: Wants,
    /// Whether it moves by itself.
    pub has_behaviour: bool,
    /// How far it wanders, chases and can be led, if its behaviour is a [`Monster`].
    pub monster: Option<(u32, u32, u32)>,
    /// How long it stays dead, in whole ticks.
    pub respawn_after: Option<Duration>,
    /// The time left, if it has been killed.
    pub respawns_in: Option<Duration>,
    /// The target of [`World::walk_to`], until that walk ends.
    pub walks_to: Option<Pos>,
    /// What [`World::set_task`] has set, until it ends.
    pub task: Option<Task>,
    /// What it rides.
    pub ride: Option<Ride>,
    /// In real time, a [`World::attach`] that has yet to take effect.
    pub boarding: Option<Ride>,
    /// Those who ride it directly, in the order of their ids.
    pub riders: Vec<Entity>,
}

/// A grant that has not been used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GrantInfo {
    /// In px.
    pub range: u32,
    /// The time left, if it runs out.
    pub ends_in: Option<Duration>,
}

/// All that the game can set on a map. The options are named as in [`MapOptions`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MapInfo {
    /// The name under which it is open.
    pub name: String,
    /// What it was opened from, with its walls, portals and spawn areas.
    pub map: Map,
    /// How far entities see.
    pub sight: Sight,
    /// Whether actors take up tiles.
    pub occupancy: bool,
    /// Whether they bar the way through their tiles.
    pub solid_actors: bool,
    /// Whether they are only in the way of those who see their layers.
    pub occupancy_by_layer: bool,
    /// Whether walls hide players from monsters.
    pub aggro_needs_sight: bool,
    /// Whether walls hide entities.
    pub walls_hide: bool,
    /// In pixels, as it was given.
    pub look_ahead: u32,
    /// Whether steps are measured as the crow flies.
    pub euclidean: bool,
    /// Whether a step may pass through a wall's corner.
    pub cut_corners: bool,
    /// Whether entities have a height and a yaw.
    pub pose: bool,
    /// What a client's steps may then do to its height.
    pub heights: Heights,
    /// Whether its spawn areas were filled.
    pub populate: bool,
    /// In ticks.
    pub history: u32,
    /// None for the default.
    pub shards: Option<usize>,
    /// None for the default.
    pub queue: Option<usize>,
    /// The tiles that the game has changed, and whether each is blocked. The latest is last.
    pub doors: Vec<(Tile, bool)>,
    /// The same tiles, and the class of each.
    pub door_classes: Vec<(Tile, TileClass)>,
    /// Its regions now, oldest first.
    pub regions: Vec<Region>,
    /// Its portals now: those of `map` that the game has not removed, and then the game's own.
    pub portals: Vec<Portal>,
    /// Those that are live, oldest first.
    pub hazards: Vec<HazardInfo>,
}

/// A live hazard.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HazardInfo {
    /// What [`World::remove_hazard`] takes.
    pub id: HazardId,
    /// The name that its hits have.
    pub name: String,
    /// As it was given.
    pub rect: Rect,
    /// The time left, in whole ticks.
    pub ends_in: Duration,
    /// How often it may hit one actor, in whole ticks.
    pub every: Duration,
    /// The id that its hits name.
    pub owner: Option<u64>,
    /// What clients draw.
    pub look: u32,
    /// 0 if it is for everyone.
    pub layers: u32,
}

impl World {
    /// An entity after all the commands given so far. In real time this waits for its shard's next tick.
    pub fn read_entity(&mut self, entity: Entity) -> Result<EntityInfo> {
        let answer = self.copy_entity(entity)?.await_answer()?;
        Ok(describe(answer, &self.core.env.routes))
    }

    /// [`World::read_entity`] for many, with one wait for all.
    pub fn read_entities(&mut self, entities: &[Entity]) -> Vec<Result<EntityInfo>> {
        let asked = Vec::from_iter(entities.iter().map(|&entity| self.copy_entity(entity)));
        let read = |it: PendingEntity| Ok(describe(it.await_answer()?, &self.core.env.routes));
        asked.into_iter().map(|pending| pending.and_then(read)).collect()
    }

    /// The answer to [`World::copy_entity`], if it has come.
    #[cfg(feature = "net")]
    pub(crate) fn try_read(&self, pending: &PendingEntity) -> Option<Result<EntityInfo>> {
        Some(pending.poll(Duration::ZERO)?.map(|it| describe(it, &self.core.env.routes)))
    }

    /// A map after all the changes made so far.
    pub fn read_map(&self, map: MapId) -> Result<MapInfo> {
        let recipe = self.core.recipes.lock().get(&map).cloned().ok_or(Error::UnknownMap)?;
        let (instance, tick) = (self.instance(map)?, self.next_tick());
        let MapOptions {
            name: _,
            sight,
            rules,
            occupancy,
            shards,
            history,
            queue,
            populate,
            walls_hide,
            look_ahead,
        } = recipe.options;
        let Rules {
            euclidean,
            cut_corners,
            solid_actors,
            occupancy_by_layer,
            aggro_needs_sight,
            pose,
            heights,
        } = rules;
        let time = |ticks: u64| self.tick_length() * ticks as u32;
        let hazard = |LiveHazard { id, given, ends, every_ticks, .. }: &LiveHazard| HazardInfo {
            id: *id,
            name: given.name.to_string(),
            rect: given.rect,
            ends_in: time(ends - tick),
            every: time(*every_ticks),
            owner: given.owner,
            look: given.look,
            layers: given.layers,
        };
        let ground = instance.ground.latest();
        Ok(MapInfo {
            name: instance.name.to_string(),
            map: recipe.map.clone(),
            sight,
            occupancy,
            solid_actors,
            occupancy_by_layer,
            aggro_needs_sight,
            walls_hide,
            look_ahead: look_ahead.unwrap_or(LOOK_AHEAD),
            euclidean,
            cut_corners,
            pose,
            heights,
            populate,
            history,
            shards,
            queue,
            doors: ground.games_doors().map(|door| (door.tile, door.blocked)).collect(),
            door_classes: ground.games_doors().map(|door| (door.tile, door.class())).collect(),
            regions: ground.regions().into_iter().map(|it| it.region.clone()).collect(),
            portals: ground.portals.all().into_iter().cloned().collect(),
            hazards: ground.live_hazards(tick).map(|it| hazard(it)).collect(),
        })
    }
}

fn describe(HandedOut { map, saved, riders, .. }: HandedOut, routes: &Routes) -> EntityInfo {
    let SavedEntity { motion, profile, state, slots, pose, body, extra } = saved;
    let SavedExtra { limits: SavedLimits { cap, budget, detail, wants }, mover, life } = extra;
    let &Traits {
        is_in,
        sees,
        ref pins,
        radius,
        far_visible,
        eye,
        ride,
        body: girth,
        group,
        shares_sight,
    } = profile.traits();
    let is_on_it =
        |it: &&SavedEntity| it.profile.traits().ride.is_some_and(|it| profile.is(it.carrier));
    let mut pins = Vec::from_iter(pins.iter().copied().filter(|&pin| !routes.has_ended(pin)));
    pins.sort_unstable();
    let [charge, teleport] = mover.grants.map(|grant| {
        let Grant { range, until_ms } = grant.filter(|it| it.until_ms > 0)?;
        Some(GrantInfo {
            range,
            ends_in: (until_ms < u64::MAX).then(|| Duration::from_millis(until_ms)),
        })
    });
    let life = life.as_deref();
    let behaviour = life.map_or(&SavedBehaviour::None, |life| &life.behaviour);
    let focus = life.map(|it| it.watched.focus).unwrap_or_default();
    EntityInfo {
        entity: profile.entity(),
        kind: motion.kind(),
        map,
        pos: motion.pos,
        dir: Dir::from_index(motion.dir_code()),
        speeds: (body.speeds.walk, body.speeds.run),
        is_rooted: mover.rooted,
        crosses: mover.crosses,
        body: girth.into(),
        charge,
        teleport,
        state,
        slots: Slots(&slots).filled().map(|(slot, bytes)| (slot, bytes.to_vec())).collect(),
        group,
        shares_sight,
        pose,
        layers: (is_in, sees),
        pins,
        radius: radius.map(|(x, y)| (x as u32, y as u32)),
        far_visible: far_visible.map(|blocks| blocks as u32),
        eye,
        watches: body.watches,
        watch_range: focus.range,
        watch_kinds: focus.kinds.unwrap_or(Kinds::ALL),
        cap,
        priority: profile.priority,
        detail,
        budget,
        wants,
        has_behaviour: !matches!(behaviour, SavedBehaviour::None),
        monster: match behaviour {
            SavedBehaviour::Named(Monster::SAVED_AS, bytes) => {
                Monster::restore(bytes).map(|it| it.ranges())
            }
            _ => None,
        },
        respawn_after: life.and_then(|it| it.respawn_after_ms).map(Duration::from_millis),
        respawns_in: life
            .filter(|_| body.is_dead)
            .map(|it| Duration::from_millis(it.respawns_in_ms)),
        walks_to: life.filter(|it| it.is_sent).and_then(|it| it.trip.target()),
        task: life.and_then(|it| it.errand.as_ref()).map(|it| it.task.clone()),
        ride,
        boarding: life.and_then(|it| it.boarding),
        riders: riders.iter().filter(is_on_it).map(|it| it.profile.entity()).collect(),
    }
}
