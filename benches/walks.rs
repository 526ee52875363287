//! 1,000 `walk_to` calls in one tick, on 512 × 512 tiles of which a quarter are walls.
//!
//! The stepped driver searches at once, which gives the work that real time has to spread out.

use std::collections::HashSet;
use std::time::Instant;

use nearcast::{Entity, Event, Kind, Map, MapOptions, Pos, Result, Spawn, Tile, World};

const TILES: i32 = 512;
const WALKERS: usize = 1000;

fn rubble() -> Result<(Map, Vec<(Pos, Pos)>)> {
    let side = TILES as u32 * 32;
    let (mut map, mut rng) = (Map::new("rubble", side, side)?, fastrand::Rng::with_seed(1));
    let mut tile = || Tile::new(rng.i32(0..TILES), rng.i32(0..TILES));
    while map.blocked_count() < (TILES * TILES / 4) as u64 {
        map.set_blocked(tile(), true)?;
    }
    let pairs = std::iter::repeat_with(|| (tile(), tile()));
    let joined = pairs.filter(|&(from, to)| map.path(from, to).is_some());
    let trips = joined.map(|(from, to)| (map.centre(from), map.centre(to))).take(WALKERS).collect();
    Ok((map, trips))
}

fn populate(world: &mut World, map: &Map, trips: &[(Pos, Pos)]) -> Result<Vec<(Entity, Pos)>> {
    let map = world.open_map(map, MapOptions::new().shards(1))?;
    let spawn = |(id, &(from, to))| Ok((world.spawn(Spawn::new(id, Kind::Npc, map, from))?, to));
    let walkers = (0..).zip(trips).map(spawn).collect();
    world.tick()?;
    walkers
}

fn main() -> Result<()> {
    let (map, trips) = rubble()?;

    let mut world = World::builder().stepped()?;
    let walkers = populate(&mut world, &map, &trips)?;
    let start = Instant::now();
    let found = walkers.iter().filter(|&&(walker, to)| world.walk_to(walker, to).is_ok()).count();
    println!("stepped: {found} paths in {:.2} s", start.elapsed().as_secs_f64());

    let mut world = World::builder().real_time()?;
    let walkers = populate(&mut world, &map, &trips)?;
    let missed = |world: &World| world.stats().iter().map(|it| it.missed_ticks).sum::<u64>();
    let (start, missed_before) = (Instant::now(), missed(&world));
    walkers.iter().try_for_each(|&(walker, to)| world.walk_to(walker, to))?;
    let mut served = HashSet::new();
    while served.len() < WALKERS {
        served.extend(world.tick()?.into_iter().filter_map(|event| match event {
            Event::Moved { entity, .. } | Event::Halted { entity, .. } => Some(entity),
            _ => None,
        }));
    }
    let (seconds, missed) = (start.elapsed().as_secs_f64(), missed(&world) - missed_before);
    println!("real time: the last walk began after {seconds:.2} s; {missed} ticks missed");
    Ok(())
}
