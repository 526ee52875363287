//! Many maps with monsters on them.

use std::path::Path;
use std::time::Duration;

use cpu_time::ProcessTime;
use nearcast::{Dir, Event, Kind, Map, MapId, MapOptions, Mode, Pos, Spawn, Step, World};

use crate::measure::{Outcome, Samples, cpu_ms};
use crate::report::Report;
use crate::report::Target::{self, AtMost};

/// Two maps of The Mana World if `NEARCAST_DATA` has them, and else the built-in one.
fn maps() -> Outcome<(&'static str, Vec<Map>)> {
    let Some(data) = std::env::var_os("NEARCAST_DATA").filter(|path| !path.is_empty()) else {
        return Ok(("the built-in map", vec![Map::demo()]));
    };
    let load = |file| Map::load(Path::new(&data).join("manaworld/maps").join(file));
    Ok(("real maps", vec![load("007-1.tmx")?, load("008-1.tmx")?]))
}

fn open_instance(world: &mut World, map: &Map, number: usize) -> Outcome<MapId> {
    Ok(world.open_map(map, MapOptions::new().name(format!("instance-{number}")).populate(true))?)
}

pub fn monsters(report: &mut Report) -> Outcome<()> {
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
    let (mut buffer, mut moves) = (Vec::new(), 0);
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
        let mut tick = || -> Outcome<Vec<Event>> {
            steps.iter().try_for_each(|&(player, step)| world.step(player, step))?;
            let events = world.tick()?;
            for frame in world.frames() {
                buffer.clear();
                frame.write_to(&mut buffer);
                std::hint::black_box(&buffer);
            }
            Ok(events)
        };
        let events = if is_timed { samples.time(tick)? } else { tick()? };
        let is_monsters =
            |event: &&Event| matches!(event, Event::Moved { entity, .. } if entity.id() >= PLAYERS);
        moves = events.iter().filter(is_monsters).count();
    }
    let what = format!("{monsters} monsters, {PLAYERS} players, {source}");
    report.value(what, samples.cpu_ms(), "ms", AtMost(50.0));
    report.value(
        format_args!("monsters that moved in a tick, on {} instances", instances.len()),
        moves as f64,
        "",
        Target::None,
    );
    Ok(())
}

pub fn instances(report: &mut Report) -> Outcome<()> {
    let (source, maps) = maps()?;
    let fill = |mut world: World| -> Outcome<World> {
        for (number, map) in maps.iter().cycle().take(1000).enumerate() {
            open_instance(&mut world, map, number)?;
        }
        (0..10).try_for_each(|_| world.tick().map(drop))?;
        Ok(world)
    };
    let mut world = fill(World::builder().shards(1).stepped()?)?;
    let what = format!("1000 idle instances of {source}");
    report.value(format_args!("{what}, stepped"), cpu_ms(|| world.tick()), "ms", AtMost(1.0));

    let mut world = fill(World::builder().tick(Duration::from_millis(50)).real_time()?)?;
    let (first, start) = (world.now(), ProcessTime::now());
    (0..20).try_for_each(|_| world.tick().map(drop))?;
    let ms = start.elapsed().as_secs_f64() * 1e3 / (world.now() - first) as f64;
    report.value(format_args!("{what}, real time, mean"), ms, "ms", AtMost(1.0));
    Ok(())
}
