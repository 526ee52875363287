//! Many maps, with monsters or with no one on them.

use std::path::Path;

use cpu_time::ProcessTime;
use nearcast::{
    Dir, Error, Event, Kind, Map, MapId, MapOptions, Mode, Monster, Pos, Spawn, Step, World,
};

use crate::markdown::{self, count, figure, ms};
use crate::measure::{Outcome, Samples, live_heap, millis, settled_heap};

/// Two maps of The Mana World if `NEARCAST_DATA` has them, and else the built-in one.
fn maps() -> Outcome<(&'static str, Vec<Map>)> {
    let Some(data) = std::env::var_os("NEARCAST_DATA").filter(|path| !path.is_empty()) else {
        return Ok(("The built-in one", vec![Map::demo()]));
    };
    let load = |file| Map::load(Path::new(&data).join("manaworld/maps").join(file));
    Ok(("Two of The Mana World", vec![load("007-1.tmx")?, load("008-1.tmx")?]))
}

fn open_instance(world: &mut World, map: &Map, number: usize) -> Outcome<MapId> {
    Ok(world.open_map(map, MapOptions::new().name(format!("instance-{number}")).populate(true))?)
}

pub fn monsters() -> Outcome<()> {
    const MONSTERS: u32 = 100_000;
    const PLAYERS: u64 = 2000;
    let (source, maps) = maps()?;
    let mut world = World::builder().shards(1).stepped()?;
    let (mut instances, mut monsters) = (Vec::new(), 0);
    while monsters < MONSTERS {
        let map = &maps[instances.len() % maps.len()];
        instances.push((open_instance(&mut world, map, instances.len())?, map));
        monsters += map.spawn_areas().iter().map(|area| area.count()).sum::<u32>().max(1);
    }
    // Spread evenly, the players keep the most monsters awake.
    let mut players = Vec::new();
    for (id, &(instance, map)) in (0..PLAYERS).zip(instances.iter().cycle()) {
        let pos = world.query(instance)?.free_spot(id).ok_or("a map has no free tile")?;
        players.push((
            world.spawn(Spawn::new(id, Kind::Player, instance, pos))?,
            map,
            pos,
            Dir::Up,
        ));
    }

    let (mut samples, mut rng) = (Samples::new(), fastrand::Rng::with_seed(1));
    let (mut buffer, mut events, mut moves) = (Vec::new(), Vec::new(), 0);
    // The monsters take a while to find the players, and chasing is the costly part.
    const SETTLING_TICKS: u64 = 40;
    while samples.wants_more() {
        let mut steps = Vec::new();
        for (player, map, pos, dir) in players.iter_mut().skip(world.now() as usize % 4).step_by(4)
        {
            let to = Pos::new(pos.x + 32 * dir.offset().0, pos.y + 32 * dir.offset().1);
            if map.can_walk(*pos, to) && rng.u8(..16) > 0 {
                *pos = to;
                steps.push((*player, Step::new(Mode::Walk, to)));
            } else {
                *dir = Dir::ALL[rng.usize(..8)];
            }
        }
        let is_timed = world.now() >= SETTLING_TICKS;
        let mut tick = || -> Outcome<()> {
            steps.iter().try_for_each(|&(player, step)| world.step(player, step))?;
            world.tick_into(&mut events)?;
            for frame in world.frames() {
                buffer.clear();
                frame.write_to(&mut buffer);
                std::hint::black_box(&buffer);
            }
            Ok(())
        };
        if is_timed { samples.time(tick) } else { tick() }?;
        let is_monsters =
            |event: &&Event| matches!(event, Event::Moved { entity, .. } if entity.id() >= PLAYERS);
        moves = events.iter().filter(is_monsters).count();
    }
    markdown::head(&["Maps"], &["Instances", "Monsters", "Players", "Monsters' moves", "A tick"]);
    let counts = [instances.len() as u64, monsters.into(), PLAYERS, moves as u64].map(count);
    markdown::row([source.into()].into_iter().chain(counts).chain([ms(samples.cpu_ms())]));
    Ok(())
}

/// Instances that no player is on, in real time.
pub fn idle() -> Outcome<()> {
    const INSTANCES: u32 = 10_000;
    const TICKS: u32 = 40;
    markdown::head(
        &["Maps"],
        &["Idle instances", "Monsters on each", "CPU a tick", "Heap for each"],
    );
    let (source, maps) = maps()?;
    for monsters in [0, 20] {
        let before = settled_heap();
        let mut world = World::builder().real_time()?;
        let mut read_until = 0;
        for (number, map) in (0..INSTANCES).zip(maps.iter().cycle()) {
            // Opening them all takes many ticks, whose events must be read meanwhile.
            if world.now() > read_until {
                world.tick()?;
                read_until = world.now();
            }
            let options = MapOptions::new().name(format!("instance-{number}"));
            let instance = loop {
                match world.open_map(map, options.clone()) {
                    Err(Error::Busy) => drop(world.tick()?),
                    opened => break opened?,
                }
            };
            for id in (number * monsters..).take(monsters as usize).map(u64::from) {
                let pos = world.query(instance)?.free_spot(id).ok_or("the map has no free tile")?;
                world.spawn(
                    Spawn::new(id, Kind::Monster, instance, pos).behaviour(Monster::new()),
                )?;
            }
        }
        (0..TICKS).try_for_each(|_| world.tick().map(drop))?;
        let (first, start) = (world.now(), ProcessTime::now());
        (0..TICKS).try_for_each(|_| world.tick().map(drop))?;
        let time = millis(start.elapsed()) / (world.now() - first) as f64;
        let kb = (live_heap() - before) / 1e3 / f64::from(INSTANCES);
        let heap = format!("{} kB", figure(kb));
        markdown::row([source.into(), count(INSTANCES), count(monsters), ms(time), heap]);
    }
    Ok(())
}
