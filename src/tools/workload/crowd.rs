//! A game played on the engine.

use std::hint::black_box;
use std::ops::AddAssign;
use std::time::{Duration, Instant};

use super::game::{AREA_RADIUS, Game, Reach};
use super::sample::Sample;
use super::setup;
use super::style::Part;
use crate::engine::shard::JobSize;
use crate::wire::generated::frame::size_prefixed_root_as_frame;
use crate::{
    Audience, Entity, Error, Event, MapId, Mode, Pos, Recording, Result, Shape, Step, World,
    WorldBuilder,
};

/// What was delivered to all players together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Entities that came into a view.
    pub appears: u64,
    /// Entities that left one.
    pub gones: u64,
    /// Move records.
    pub moves: u64,
    /// State updates.
    pub states: u64,
    /// The game's messages.
    pub messages: u64,
    /// The bytes of whole frames.
    pub bytes: u64,
}

impl AddAssign for Traffic {
    #[inline]
    fn add_assign(&mut self, more: Traffic) {
        self.appears += more.appears;
        self.gones += more.gones;
        self.moves += more.moves;
        self.states += more.states;
        self.messages += more.messages;
        self.bytes += more.bytes;
    }
}

/// Where a tick's time went, by the wall clock.
#[derive(Clone, Copy, Debug)]
pub struct Laps {
    /// The game's single calls, which one thread makes.
    pub calls: Duration,
    /// The world's tick.
    pub tick: Duration,
    /// The batch of moves and the copies of the frames, which a stepped world spreads over threads.
    pub batches: Duration,
}

/// Has a world cut even a few players' frames into jobs, so that a small test meets them.
pub fn with_tiny_jobs(builder: WorldBuilder) -> WorldBuilder {
    builder.jobs(JobSize::TINY)
}

/// One thread's reused buffer, on cache lines of its own.
#[derive(Clone, Default)]
#[repr(align(128))]
struct Sink(Vec<u8>);

/// A world with a playing crowd. A round is `plan`, `tick` and `audit`, and only `tick` is the
/// engine's work.
pub struct Crowd {
    world: World,
    map: MapId,
    game: Game,
    entities: Vec<Entity>,
    moves: Vec<(Entity, Pos)>,
    events: Vec<Event>,
    sinks: Vec<Sink>,
    sample: Sample,
    recording: Option<Recording>,
}

impl Crowd {
    /// Opens the game's map in `world`, cut into `shards`, and spawns the crowd.
    pub fn new(mut world: World, shards: usize, game: Game) -> Result<Crowd> {
        let is_recorded = game.rules().style.has(Part::Recording);
        let recording =
            is_recorded.then(|| Recording::start(&world, std::io::sink())).transpose()?;
        let map = setup::open_map(&mut world, shards, &game)?;
        let entities = setup::spawn_all(&mut world, map, &game)?;
        let (sinks, sample) = (vec![Sink::default(); shards], Sample::new(game.rules().workload));
        let (moves, events) = (Vec::new(), Vec::new());
        Ok(Crowd { world, map, game, entities, moves, events, sinks, sample, recording })
    }

    /// A crowd on one thread, whose map and frames are cut as for a host with so many cores.
    pub fn as_if_on(cores: usize, game: Game) -> Result<Crowd> {
        let builder = World::builder().shards(cores).threads(1).jobs(JobSize::for_workers(cores));
        Crowd::new(builder.stepped()?, cores, game)
    }

    /// The world, and the map that the crowd is on.
    pub fn world(&self) -> (&World, MapId) {
        (&self.world, self.map)
    }

    /// The world, to do what the game does not know of.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// For each shard, the jobs that have made its frames so far, and their part of its busy time.
    pub fn jobs(&self) -> Result<Vec<(u64, Duration)>> {
        let instance = self.world.instance(self.map)?;
        let gauges = instance.strips.iter().map(|strip| &strip.gauges);
        Ok(gauges.map(|it| (it.jobs.get(), Duration::from_nanos(it.job_nanos.get()))).collect())
    }

    /// Drops all but the world.
    pub fn into_world(self) -> World {
        self.world
    }

    /// The game.
    pub fn game(&self) -> &Game {
        &self.game
    }

    /// The last tick's events.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Makes up the next tick.
    pub fn plan(&mut self) {
        self.game.advance();
        self.moves.clear();
        let steps = self.game.walkers().steps().iter();
        self.moves.extend(steps.map(|&(id, to)| (self.entities[id as usize], to)));
    }

    /// Hands over what was planned, runs the tick, and copies every frame into a reused buffer.
    pub fn tick(&mut self) -> Result<Laps> {
        let Crowd { world, map, game, entities, .. } = self;
        let (checked, placed) = self.moves.split_at(game.checked_steps());
        let start = Instant::now();
        let rules = game.rules();
        let (placed, posed) =
            placed.split_at(if rules.style.has(Part::Pose) { 0 } else { placed.len() });
        world.place_all(placed)?;
        let calls_start = Instant::now();
        for &(player, to) in checked {
            let step = Step::new(Mode::Walk, to);
            world
                .step(player, rules.pose_at(to).map_or(step, |it| step.z(it.z()).yaw(it.yaw())))?;
        }
        for &(entity, to) in posed {
            world.place_posed(entity, to, rules.pose_at(to).unwrap_or_default())?;
        }
        for (id, slot, bytes) in game.new_slots() {
            world.set_slot(entities[id as usize], slot, &bytes)?;
        }
        for (id, state) in game.new_states() {
            world.set_state(entities[id as usize], &state)?;
        }
        for (reach, bytes) in game.messages() {
            let audience = match *reach {
                Reach::Viewers(id) => Audience::Viewers(entities[id as usize]),
                Reach::Area(at) => Audience::Area(*map, Shape::circle(at, AREA_RADIUS as u32)),
            };
            world.send(audience, bytes)?;
        }
        setup::change_ground(world, *map, game)?;
        let tick_start = Instant::now();
        world.tick_into(&mut self.events)?;
        let (calls, tick) = (tick_start - calls_start, tick_start.elapsed());
        world.send_frames(&mut self.sinks, |Sink(buffer), frame| {
            buffer.clear();
            frame.write_to(buffer);
            black_box(buffer);
        });
        Ok(Laps { calls, tick, batches: start.elapsed() - calls - tick })
    }

    /// Holds the last tick's events, and a sample of its frames, to brute force. It must see every
    /// tick of a stepped world.
    pub fn audit(&mut self) -> Result<(), String> {
        if let Some(error) = self.recording.as_ref().and_then(Recording::error) {
            return Err(format!("the recording stopped: {error}"));
        }
        self.sample.check(&mut self.game, &self.world, &self.events)
    }

    /// Counts what the last tick's frames hold.
    pub fn traffic(&self) -> Result<Traffic> {
        let (mut traffic, mut buffer) = (Traffic::default(), Vec::new());
        for frame in self.world.frames() {
            buffer.clear();
            frame.write_to(&mut buffer);
            let read = size_prefixed_root_as_frame(&buffer)
                .map_err(|fault| Error::Invalid(format!("a frame does not verify: {fault}")))?;
            let long_moves = read.long_moves().unwrap_or_default().len();
            traffic += Traffic {
                appears: read.appear().unwrap_or_default().len() as u64,
                gones: read.gone().unwrap_or_default().len() as u64,
                moves: (read.moves().unwrap_or_default().len() + long_moves) as u64,
                states: read.states().unwrap_or_default().len() as u64,
                messages: read.messages().unwrap_or_default().len() as u64,
                bytes: buffer.len() as u64,
            };
        }
        Ok(traffic)
    }
}
