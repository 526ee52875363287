//! A workload's walkers in a stepped world.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::time::{Duration, Instant};

use super::audit::{check_view, sampled_players};
use super::walk::Walkers;
use crate::client::View;
use crate::wire::generated::frame::size_prefixed_root_as_frame;
use crate::{Entity, Error, Kind, Map, MapId, MapOptions, Pos, Result, Spawn, World};

/// With rules on, one entity in so many is hidden.
const STEALTHED: u64 = 20;
const PARTY: u64 = 5;

/// What one tick delivered to all players together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// Move records.
    pub moves: u64,
    /// The bytes of those records.
    pub move_bytes: u64,
    /// The bytes of whole frames.
    pub bytes: u64,
}

/// One thread's reused buffer, on cache lines of its own.
#[derive(Clone, Default)]
#[repr(align(128))]
struct Sink(Vec<u8>);

/// A world with a walking crowd. A round is `plan`, `tick` and `audit`, and only `tick` is the
/// engine's work.
pub struct Crowd {
    world: World,
    map: MapId,
    walkers: Walkers,
    entities: Vec<Entity>,
    batch: Vec<(Entity, Pos)>,
    sinks: Vec<Sink>,
    buffer: Vec<u8>,
    sampled: BTreeMap<u64, View>,
    has_rules: bool,
}

impl Crowd {
    /// Opens the workload's map in `world`, cut into `shards`, and spawns the walkers.
    pub fn new(mut world: World, shards: usize, walkers: Walkers) -> Result<Crowd> {
        let workload = walkers.workload();
        let ground = Map::new(workload.name, workload.side as u32, workload.side as u32)?;
        // In real time, every spawn and the first moves may wait for one shard at once.
        let queue = 2 * workload.entities() as usize + 1;
        let map = world.open_map(&ground, MapOptions::new().shards(shards).queue(queue))?;
        let mut entities = Vec::with_capacity(walkers.positions().len());
        for (id, &pos) in (0..).zip(walkers.positions()) {
            let kind = if id < u64::from(workload.players) { Kind::Player } else { Kind::Npc };
            let entity = world.spawn(Spawn::new(id, kind, map, pos))?;
            if kind == Kind::Player && workload.cap.is_some() {
                world.set_cap(entity, workload.cap)?;
                world.set_detail(entity, true)?;
            }
            entities.push(entity);
        }
        let sampled = sampled_players(workload).map(|id| (id.into(), View::new())).collect();
        let batch = Vec::with_capacity(entities.len().div_ceil(workload.every as usize));
        let (sinks, buffer) = (vec![Sink::default(); shards], Vec::new());
        Ok(Crowd { world, map, walkers, entities, batch, sinks, buffer, sampled, has_rules: false })
    }

    /// Hides 5% of the crowd, and puts every player in a party of five who pin each other.
    pub fn add_rules(&mut self) -> Result<()> {
        self.has_rules = true;
        for &entity in &self.entities {
            if entity.id().is_multiple_of(STEALTHED) {
                self.world.set_layers(entity, 2, 1)?;
            }
            for mate in self.party_of(entity.id()) {
                self.world.pin(entity, self.entities[mate as usize], true)?;
            }
        }
        Ok(())
    }

    /// The others in the party of `id`.
    fn party_of(&self, id: u64) -> Vec<u64> {
        let players = if self.has_rules { self.walkers.workload().players.into() } else { 0 };
        let first = id / PARTY * PARTY;
        (first..(first + PARTY).min(players)).filter(|&mate| mate != id && id < players).collect()
    }

    /// The world, and the map that the crowd is on.
    pub fn world(&self) -> (&World, MapId) {
        (&self.world, self.map)
    }

    /// The walkers.
    pub fn walkers(&self) -> &Walkers {
        &self.walkers
    }

    /// The heap bytes that are the game's and not the engine's: the walkers, their entities and the
    /// batch of moves.
    pub fn own_bytes(&self) -> usize {
        self.walkers.heap_bytes()
            + self.entities.capacity() * size_of::<Entity>()
            + self.batch.capacity() * size_of::<(Entity, Pos)>()
    }

    /// Makes up the next tick's moves.
    pub fn plan(&mut self) {
        self.walkers.advance();
        self.batch.clear();
        let steps = self.walkers.steps().iter();
        self.batch.extend(steps.map(|&(id, to)| (self.entities[id as usize], to)));
    }

    /// Hands over the planned moves, runs the tick, and copies every frame into a reused buffer.
    pub fn tick(&mut self) -> Result<()> {
        self.tick_in_parts().map(drop)
    }

    /// Like `tick`, and returns how long `World::tick` alone took.
    pub fn tick_in_parts(&mut self) -> Result<Duration> {
        self.world.place_all(&self.batch)?;
        let start = Instant::now();
        self.world.tick()?;
        let took = start.elapsed();
        self.world.send_frames(&mut self.sinks, |Sink(buffer), frame| {
            buffer.clear();
            frame.write_to(buffer);
            black_box(buffer);
        });
        Ok(took)
    }

    /// Decodes the last tick's frames of a sample of the players, and holds their views to brute
    /// force. It must see every tick.
    pub fn audit(&mut self) -> Result<(), String> {
        for frame in self.world.frames() {
            if let Some(view) = self.sampled.get_mut(&frame.player()) {
                self.buffer.clear();
                frame.write_to(&mut self.buffer);
                view.apply(&self.buffer)
                    .map_err(|fault| format!("player {}: {fault}", frame.player()))?;
            }
        }
        let is_visible = |id: u64| !(self.has_rules && id.is_multiple_of(STEALTHED));
        self.sampled.iter().try_for_each(|(&player, view)| {
            let held: HashMap<u64, Pos> = view.entities().map(|seen| (seen.id, seen.pos)).collect();
            check_view(&self.walkers, player as u32, &held, is_visible, &self.party_of(player))
        })
    }

    /// Counts what the last tick's frames hold.
    pub fn traffic(&mut self) -> Result<Traffic> {
        let mut traffic = Traffic::default();
        for frame in self.world.frames() {
            self.buffer.clear();
            frame.write_to(&mut self.buffer);
            let read = size_prefixed_root_as_frame(&self.buffer)
                .map_err(|fault| Error::Invalid(format!("a frame does not verify: {fault}")))?;
            let (short, long) =
                (read.moves().unwrap_or_default(), read.long_moves().unwrap_or_default());
            traffic.moves += (short.len() + long.len()) as u64;
            traffic.move_bytes += (short.bytes().len() + long.bytes().len()) as u64;
            traffic.bytes += self.buffer.len() as u64;
        }
        Ok(traffic)
    }
}
