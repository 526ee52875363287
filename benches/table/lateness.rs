//! What one late shard of sixteen costs the others, on `field` in real time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use nearcast::__private::workload::{Crowd, Style, Workload, median};
use nearcast::{Behaviour, Kind, Mind, Pos, Spawn, World};
use parking_lot::Mutex;

use crate::engine;
use crate::markdown::{self, ms};
use crate::measure::{Outcome, millis};

const SHARDS: usize = 16;
const LATE_SHARD: usize = 8;
/// An entity thinks once in so many ticks, in a tick that its id picks.
const BEAT_TICKS: u64 = 4;
/// The cases take turns, so that a change in the host's speed meets them all.
const ROUNDS: usize = 3;
const SETTLING_TICKS: usize = 10;
const TICKS: usize = 40;
const POLL: Duration = Duration::from_micros(200);

/// The late shard sleeps for `ms` in one tick of `every`.
#[derive(Clone, Copy)]
struct Delay {
    ms: u64,
    every: u64,
}

const CASES: [(&str, Delay); 4] = [
    ("Is on time", Delay { ms: 0, every: 1 }),
    ("Stalls for 120 ms in every 400 ms", Delay { ms: 120, every: 8 }),
    ("Is 15 ms late in every tick", Delay { ms: 15, every: 1 }),
    ("Is 30 ms late in every tick", Delay { ms: 30, every: 1 }),
];

/// Holds up the worker that it thinks on.
struct Sleeper(Arc<Mutex<Delay>>);

impl Behaviour for Sleeper {
    fn think(&mut self, me: &mut Mind<'_>) {
        let Delay { ms, every } = *self.0.lock();
        if me.tick().is_multiple_of(every) {
            thread::sleep(Duration::from_millis(ms));
        }
    }
}

/// Notes the tick and the CPU time of the worker that it thinks on. With more workers than cores,
/// a shard's own `busy_time` would count the time in which another has its core.
#[derive(Clone, Default)]
struct Meter(Arc<Mutex<(u64, Duration)>>);

impl Behaviour for Meter {
    fn think(&mut self, me: &mut Mind<'_>) {
        *self.0.lock() = (me.tick(), ThreadTime::now().as_duration());
    }
}

/// One case's samples, in ms.
#[derive(Default)]
struct Figures {
    far_cpu: Vec<f64>,
    far_frames: Vec<f64>,
    near_frames: Vec<f64>,
}

/// Strips are taller than a view reaches, so only the two beside the late one see its entities.
fn is_far(shard: usize) -> bool {
    shard.abs_diff(LATE_SHARD) > 1
}

pub fn run() -> Outcome<()> {
    let first_tick = Instant::now();
    let world = World::builder().shards(SHARDS).rebalance(false).frames(true).real_time()?;
    let mut crowd = Crowd::new(world, SHARDS, engine::game(Workload::FIELD, Style::WALK))?;
    let delay = Arc::new(Mutex::new(CASES[0].1));
    let meters = spawn_instruments(&mut crowd, &delay)?;
    let read_meters = || meters.iter().map(|meter| *meter.0.lock()).collect::<Vec<_>>();

    let mut figures = CASES.map(|_| Figures::default());
    for _ in 0..ROUNDS {
        for ((_, case), figures) in CASES.into_iter().zip(&mut figures) {
            *delay.lock() = case;
            play(&mut crowd, SETTLING_TICKS)?;
            let (before, world) = (read_meters(), crowd.world().0.try_clone()?);
            thread::scope(|scope| {
                scope.spawn(|| watch_frames(&world, first_tick, figures));
                play(&mut crowd, TICKS)
            })?;
            let readings = before.into_iter().zip(read_meters());
            let each = readings.map(|(old, new)| millis(new.1 - old.1) / (new.0 - old.0) as f64);
            figures.far_cpu.push(each.sum::<f64>() / meters.len() as f64);
        }
    }

    let columns = ["A far shard's CPU a tick", "Far shards' frames leave at", "Its neighbours' at"];
    markdown::head(&["One shard of 16"], &columns);
    let medians = figures.map(|it| [it.far_cpu, it.far_frames, it.near_frames].map(median));
    for (index, ((name, _), [cpu, far, near])) in CASES.into_iter().zip(medians).enumerate() {
        let rise = format!(" ({:+.0}%)", 100.0 * (cpu / medians[0][0] - 1.0));
        markdown::row([
            name.into(),
            ms(cpu) + if index > 0 { &rise } else { "" },
            ms(far),
            ms(near),
        ]);
    }
    Ok(())
}

/// Puts sleepers on the late shard, and returns the meters that it puts on the far ones.
fn spawn_instruments(crowd: &mut Crowd, delay: &Arc<Mutex<Delay>>) -> Outcome<Vec<Meter>> {
    let (map, workload) = (crowd.world().1, crowd.game().rules().workload);
    let world = crowd.world_mut();
    let edges = [vec![0], world.seams(map), vec![workload.side]].concat();
    let npc = |number: u64, shard: usize| {
        let middle = Pos::new(workload.side / 2, edges[shard].midpoint(edges[shard + 1]));
        Spawn::new(u64::from(workload.entities()) + number, Kind::Npc, map, middle)
    };
    for number in 0..BEAT_TICKS {
        world.spawn(npc(number, LATE_SHARD).behaviour(Sleeper(Arc::clone(delay))))?;
    }
    let mut meters = Vec::new();
    for shard in (0..SHARDS).filter(|&shard| is_far(shard)) {
        let meter = Meter::default();
        world.spawn(npc(BEAT_TICKS + shard as u64, shard).behaviour(meter.clone()))?;
        meters.push(meter);
    }
    Ok(meters)
}

fn play(crowd: &mut Crowd, ticks: usize) -> Outcome<()> {
    for _ in 0..ticks {
        crowd.plan();
        crowd.tick()?;
    }
    Ok(())
}

/// Notes how long after each tick's start each shard's count of frame bytes rises for the last time.
fn watch_frames(world: &World, first_tick: Instant, figures: &mut Figures) {
    let (tick_ms, end) = (millis(world.tick_length()), world.now() + TICKS as u64);
    let (mut old, mut rises) = (world.stats(), BTreeMap::new());
    while world.now() < end {
        thread::sleep(POLL);
        let (new, now) = (world.stats(), millis(first_tick.elapsed()));
        for shard in (0..SHARDS).filter(|&it| new[it].frame_bytes > old[it].frame_bytes) {
            rises.insert((shard, (now / tick_ms) as u64), now % tick_ms);
        }
        old = new;
    }
    for ((shard, _), at) in rises.into_iter().filter(|&((shard, _), _)| shard != LATE_SHARD) {
        if is_far(shard) { &mut figures.far_frames } else { &mut figures.near_frames }.push(at);
    }
}
