//! A game that gives ops to a real-time world, and writes in the ledger what must come of each.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::{Arena, Props, TILE};
use super::client::Client;
use super::foresight::{Forecast, Foresight, Outcome, Role};
use super::ledger::{Life, Track};
use super::mail::{Address, Mail, number_in};
use super::seats::Seats;
use super::shots::Shots;
use super::{Fault, Tally, ensure};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::geom::Rect;
use crate::engine::op::{Audience, EntityOp, MapOp, Op, OpKind, Setting, Spawn};
use crate::map::Portal;
use crate::world::{World, record};

/// How long a hazard lasts that must outlast the run. Any other is over within three ticks.
pub(super) const FOR_GOOD: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Game {
    pub(crate) world: World,
    pub(crate) rng: Rng,
    pub(crate) tally: Tally,
    /// Has the last word on each spawn.
    pub(crate) dress: Box<dyn Fn(Spawn) -> Spawn>,
    /// Every frame must have a checksum.
    pub(crate) insists_on_checksums: bool,
    /// The lines so far, if they are kept.
    pub(super) script: Option<Vec<String>>,
    pub(super) maps: Vec<MapId>,
    pub(super) arenas: Vec<Arena>,
    pub(super) props: Vec<Props>,
    pub(super) roles: Vec<Role>,
    pub(super) tracks: Vec<Track>,
    pub(super) seats: Seats,
    pub(super) shots: Shots,
    /// The lowest ids are players.
    pub(super) clients: Vec<Client>,
    pub(super) mail: Mail,
    /// The life of each entity that has been alive since the last rest.
    pub(super) lives: FxHashMap<Entity, Life>,
    /// For each entity, the events that have not come yet.
    pub(super) outcomes: BTreeMap<Entity, VecDeque<Outcome>>,
    /// What the events add up to: each watcher's view, and who is in which region.
    pub(super) watched: FxHashMap<Entity, FxHashSet<Life>>,
    pub(super) inside: FxHashSet<(Entity, Arc<str>)>,
    /// For each entity, how many of its tasks the world may have ended and has not said so.
    pub(super) open_tasks: FxHashMap<Entity, u32>,
    /// Numbers states, echoes and regions.
    pub(super) serial: u64,
}

impl Game {
    pub(crate) fn new(
        mut world: World,
        arenas: &[Arena],
        (players, ids): (usize, usize),
        rng: Rng,
    ) -> Result<Game, Fault> {
        let opened =
            arenas.iter().enumerate().map(|(number, arena)| arena.open(&mut world, number));
        let (maps, props) = opened.collect::<Result<_>>()?;
        Ok(Game {
            world,
            rng,
            tally: Tally::default(),
            dress: Box::new(|spawn| spawn),
            insists_on_checksums: false,
            script: None,
            maps,
            arenas: arenas.to_vec(),
            props,
            roles: vec![Role::default(); ids],
            tracks: (0..ids).map(|_| Track::new()).collect(),
            clients: (0..players).map(|_| Client::default()).collect(),
            mail: Mail::default(),
            seats: Seats::default(),
            shots: Shots::default(),
            lives: FxHashMap::default(),
            outcomes: BTreeMap::new(),
            watched: FxHashMap::default(),
            inside: FxHashSet::default(),
            open_tasks: FxHashMap::default(),
            serial: 0,
        })
    }

    /// Gives `op` to the world, unless its outcome cannot be foreseen.
    pub(super) fn give(&mut self, op: Op) -> Result<(), Fault> {
        let kind = op.kind();
        let given = match op {
            Op::Spawn(spawn) => self.spawn(spawn),
            Op::Entity(entity, op) => self.command(entity, op),
            Op::Map(map, op) => self.edit(map, op),
            Op::Send(to, bytes) => self.send(to, bytes),
        };
        match given {
            None => {}
            Some(Ok(())) => self.tally.count(kind),
            Some(Err(Error::Busy)) => self.tally.full_queues += 1,
            Some(Err(error)) => {
                return Err(format!("a {} was refused: {error}", kind.script_name()).into());
            }
        }
        Ok(())
    }

    /// Has `id`'s client send a message, which must come back in order with its other events.
    pub(super) fn echo(&mut self, id: usize) -> Result<(), Fault> {
        let Some(entity) = self.roles.get(id).and_then(|role| role.entity) else { return Ok(()) };
        if self.tracks[id].last().is_awaited {
            return Ok(());
        }
        self.serial += 1;
        match self.world.client_message(entity, &self.serial.to_le_bytes(), 0) {
            Ok(()) => {
                self.outcomes.entry(entity).or_default().push_back(Outcome::Echo(self.serial))
            }
            Err(Error::Busy) => self.tally.full_queues += 1,
            Err(error) => return Err(format!("an echo was refused: {error}").into()),
        }
        Ok(())
    }

    fn foresight(&self, id: usize) -> Option<Foresight<'_>> {
        let Game { roles, tracks, maps, arenas, seats, .. } = self;
        let foresight =
            Foresight { id, players: self.clients.len(), roles, tracks, maps, arenas, seats };
        foresight.has_room().then_some(foresight)
    }

    fn spawn(&mut self, spawn: Box<Spawn>) -> Option<Result<()>> {
        let id = spawn.id as usize;
        let mut next = self.foresight(id)?.spawn(&spawn)?;
        let op = Op::Spawn(spawn);
        self.note(&op);
        let Op::Spawn(spawn) = op else { return None };
        Some(self.world.spawn((self.dress)(*spawn)).map(|entity| {
            next.role.entity = Some(entity);
            self.tally.reused_ids += u64::from(self.tracks[id].last().life > 0);
            self.expect(entity, next);
            self.lives.insert(entity, (id as u32, self.tracks[id].last().life));
        }))
    }

    fn command(&mut self, entity: Entity, op: EntityOp) -> Option<Result<()>> {
        let id = entity.id() as usize;
        let (all, last) = (self.foresight(id)?.for_all(&op)?, self.tracks[id].last());
        let starts_watch =
            matches!(op, EntityOp::Set(Setting::Watch { on: true, .. })) && !last.looks.watches;
        if let EntityOp::SetTask(Some(_)) = op {
            *self.open_tasks.entry(entity).or_default() += 1;
        }
        let op = Op::Entity(entity, op);
        self.note(&op);
        // A watch ends without a word, so an echo marks where the next one's events begin.
        if starts_watch {
            if let Err(error) = self.world.client_message(entity, &[], 0) {
                return Some(Err(error));
            }
            self.outcomes.entry(entity).or_default().push_back(Outcome::NewWatch);
        }
        Some(
            self.world
                .apply(op)
                .map(|()| all.into_iter().for_each(|(id, next)| self.follow(id, next))),
        )
    }

    /// Takes in what a command will do to one of the entities that it affects.
    fn follow(&mut self, id: usize, mut next: Forecast) {
        let (last, Some(entity)) = (self.tracks[id].last(), self.roles[id].entity) else { return };
        if let Some(client) = self.clients.get_mut(id) {
            client.awaits_enter |= next.facts.iter().any(|it| it.refreshes > last.refreshes);
            if next.role.entity.is_none() {
                let has_entered = client.me().is_some_and(|me| me.stay == last.stay);
                self.mail.end((id as u32, last.life), has_entered);
                // Its last frame keeps the id for one more tick.
                if self.mail.has_any_for((id as u32, last.life)) {
                    next.facts.extend(next.facts.last().copied());
                }
            }
        }
        let spots = next.facts.iter().filter_map(|it| it.spot);
        self.tally.map_changes += spots.filter(|it| !last.is_on(it.map)).count() as u64;
        self.expect(entity, next);
    }

    fn expect(&mut self, entity: Entity, next: Forecast) {
        let id = entity.id() as usize;
        self.roles[id] = next.role;
        next.facts.into_iter().for_each(|fact| self.tracks[id].push(fact));
        self.mail.follow(id, &self.tracks[id]);
        match self.tracks[id].last().looks.seat {
            Some(seat) => self.seats.0.insert(id, seat),
            None => self.seats.0.remove(&id),
        };
        if !next.outcomes.is_empty() {
            self.outcomes.entry(entity).or_default().extend(next.outcomes);
        }
    }

    fn edit(&mut self, map: MapId, op: MapOp) -> Option<Result<()>> {
        let number = self.number_of(map)?;
        let arena = self.arenas[number];
        let is_tiled = |it: Rect| {
            [it.x, it.y, it.width as i32, it.height as i32].iter().all(|side| side % TILE == 0)
                && arena.whole().contains(it.last())
        };
        let is_foreseen = match &op {
            // The schedule closes them all, at its end.
            MapOp::Close => false,
            MapOp::SetTile(tile, _) | MapOp::SetTileClass(tile, _) | MapOp::Door(tile, _) => {
                tile.x == i32::from(arena.tiles[0]) - 1
            }
            MapOp::AddRegion(region) => !region.is_safe() && is_tiled(region.bounds()),
            MapOp::RemoveRegion(name) => !name.starts_with("safe"),
            MapOp::AddPortal(portal) => portal.is_gated() && is_tiled(portal.area()),
            MapOp::RemovePortal(_) => true,
            MapOp::AddHazard(_, hazard) => is_tiled(hazard.rect),
            MapOp::Launch(launch) => {
                launch.projectile.check().is_ok()
                    && arena.whole().contains(launch.pos())
                    && !self.shots.knows(launch.id)
            }
            MapOp::EndProjectile(ending) => arena.whole().contains(ending.pos),
            MapOp::RemoveProjectile(_) => true,
            MapOp::RemoveHazard(_) | MapOp::SetSeams(_) => true,
        };
        let given = is_foreseen.then(|| Op::Map(map, op.clone()))?;
        self.note(&given);
        let props = &mut self.props[number];
        Some(self.world.apply(given).map(|()| match op {
            MapOp::SetTile(tile, blocked) => props.set_tile(tile, blocked),
            MapOp::SetTileClass(tile, class) | MapOp::Door(tile, class) => {
                props.set_class(tile, class)
            }
            MapOp::AddRegion(region) => props.regions.push((region.name().into(), region.bounds())),
            MapOp::RemoveRegion(name) => props.regions.retain(|it| *it.0 != *name),
            MapOp::AddPortal(portal) => {
                props.portals.push(Portal::clone(&portal));
                props.portals_ever.push(*portal);
            }
            MapOp::RemovePortal(name) => props.portals.retain(|it| *it.name() != *name),
            MapOp::AddHazard(id, it) => {
                props.hazards.extend((it.lasts >= FOR_GOOD).then_some((id.0, it.rect, it.layers)))
            }
            MapOp::RemoveHazard(id) => props.hazards.retain(|it| it.0 != id.0),
            MapOp::Launch(launch) => self.shots.launch(number, *launch),
            MapOp::RemoveProjectile(_) | MapOp::EndProjectile(_) => {}
            MapOp::Close | MapOp::SetSeams(_) => {}
        }))
    }

    fn send(&mut self, to: Audience, bytes: crate::sync::Bytes) -> Option<Result<()>> {
        let number = number_in(&bytes).filter(|&number| number >= self.mail.next)?;
        let subject = |entity: Entity| {
            let last = self.tracks.get(entity.id() as usize)?.last();
            // A rider's message may be overtaken by its carrier's next change of map.
            let is_carried_off =
                last.looks.seat.is_some() && self.tracks[entity.id() as usize].is_travelling();
            (!last.is_awaited && !is_carried_off)
                .then_some(((entity.id() as u32, last.life), last.stay))
        };
        let address = match to {
            Audience::Player(player) if player.id() >= self.clients.len() as u64 => return None,
            Audience::Player(player) => Address::Player(subject(player)?.0),
            Audience::Viewers(entity) => subject(entity).map(|it| Address::Viewers(it.0, it.1))?,
            Audience::Area(map, area) => Address::Place(self.number_of(map)?, Some(area), 0),
            Audience::Map(map) => Address::Place(self.number_of(map)?, None, 0),
            Audience::InLayers(map, area, layers) => {
                Address::Place(self.number_of(map)?, area, layers)
            }
        };
        let op = Op::Send(to, bytes);
        self.note(&op);
        Some(
            self.world
                .apply(op)
                .map(|()| self.mail.send(number, address, &self.clients, &self.tracks)),
        )
    }

    /// The ledger does not follow it, so no view can be checked afterwards.
    pub(crate) fn close_map(&mut self, number: usize) -> Result<()> {
        self.tally.count(OpKind::CloseMap);
        self.world.apply(Op::Map(self.maps[number], MapOp::Close))
    }

    /// Call it once all maps are closed.
    pub(crate) fn check_ids_are_free(&self) -> Result<(), Fault> {
        let held = (0..self.roles.len() as u64).find(|&id| self.world.entity(id).is_some());
        ensure!(held.is_none(), "{held:?} outlives its map");
        Ok(())
    }

    pub(super) fn number_of(&self, map: MapId) -> Option<usize> {
        self.maps.iter().position(|&it| it == map)
    }

    /// The first map stands in where `op` names none.
    pub(super) fn map_named_by(&self, op: &Op) -> usize {
        let map = match *op {
            Op::Spawn(ref spawn) => spawn.map,
            Op::Map(map, _) | Op::Entity(_, EntityOp::ChangeMap(map, ..)) => map,
            Op::Send(
                Audience::Area(map, _) | Audience::Map(map) | Audience::InLayers(map, ..),
                _,
            ) => map,
            _ => return 0,
        };
        self.number_of(map).unwrap_or(0)
    }

    fn note(&mut self, op: &Op) {
        let line =
            self.script.is_some().then(|| record::line_of(op, &self.map_named_by(op).to_string()));
        self.script.iter_mut().zip(line).for_each(|(script, line)| script.push(line));
    }

    /// A message waits only so long for a player.
    pub(crate) fn forgive_posts(&mut self) {
        self.mail.forgive_posts();
    }
}
