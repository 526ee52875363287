//! What 10,000 idle instances cost: the process's CPU time for a tick, and the heap of each.

use std::alloc::System;
use std::time::Duration;

use cpu_time::ProcessTime;
use nearcast::{Error, Kind, Map, MapOptions, Monster, Pos, Result, Spawn, World};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const INSTANCES: u64 = 10_000;
const WARM_TICKS: usize = 30;
const TICKS: u64 = 40;

fn heap_kb() -> f64 {
    let stats = HEAP.stats();
    (stats.bytes_allocated - stats.bytes_deallocated) as f64 / 1e3
}

fn measure(name: &str, mut world: World, monsters: u64) -> Result<()> {
    let (map, before) = (Map::new("dungeon", 2048, 2048)?, heap_kb());
    for number in 0..INSTANCES {
        let id = loop {
            match world.open_map(&map, MapOptions::new().name(number.to_string()).shards(1)) {
                Err(Error::Busy) => std::thread::sleep(Duration::from_millis(1)),
                opened => break opened?,
            }
        };
        for n in 0..monsters {
            let pos = Pos::new(100 + 90 * n as i32, 100 + 90 * n as i32);
            let spawn = Spawn::new(number * monsters + n, Kind::Monster, id, pos);
            world.spawn(spawn.behaviour(Monster::new()))?;
        }
    }
    (0..WARM_TICKS).try_for_each(|_| world.tick().map(drop))?;
    let (first, clock) = (world.now(), ProcessTime::now());
    while world.now() < first + TICKS {
        world.tick()?;
    }
    let ms = clock.elapsed().as_secs_f64() * 1e3 / (world.now() - first) as f64;
    let kb = (heap_kb() - before) / INSTANCES as f64;
    println!("| {name} | {monsters} | {ms:.3} | {kb:.1} |");
    Ok(())
}

fn main() -> Result<()> {
    println!("| Driver | Monsters on each | ms a tick | KB each |\n|---|---|---|---|");
    for monsters in [0, 20] {
        measure("stepped", World::builder().stepped()?, monsters)?;
        measure("real time, 2 workers", World::builder().threads(2).real_time()?, monsters)?;
    }
    Ok(())
}
