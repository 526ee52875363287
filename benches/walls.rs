//! Walls that hide: the tick beside the same map without them and beside a ray for each pair, the
//! share that is hidden, memory and doors. It needs `NEARCAST_DATA`, and draws `walls.svg`.

#[path = "walls/picture.rs"]
mod picture;

use std::alloc::System;
use std::hint::black_box;
use std::path::PathBuf;

use cpu_time::ThreadTime;
use nearcast::{Dir, Entity, Kind, Kinds, Map, MapId, MapOptions, Pos, Sight, Spawn, Tile, World};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const VIEWS: [(&str, Sight); 2] = [("tiles", Sight::tiles(15, 11)), ("blocks", Sight::blocks())];

fn ms<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = ThreadTime::now();
    let result = work();
    (start.elapsed().as_secs_f64() * 1e3, result)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn live_heap() -> f64 {
    (0..1000).for_each(|_| crossbeam_epoch::pin().flush());
    HEAP.stats().bytes_allocated as f64 - HEAP.stats().bytes_deallocated as f64
}

fn free_tiles(map: &Map) -> Vec<Tile> {
    let (across, down) = map.tiles();
    let tiles = (0..down as i32).flat_map(|y| (0..across as i32).map(move |x| Tile::new(x, y)));
    tiles.filter(|&tile| !map.is_blocked(tile)).collect()
}

/// Players who each walk a tile in every fourth tick.
struct Crowd<'a> {
    world: World,
    id: MapId,
    map: &'a Map,
    players: Vec<(Entity, Pos, Dir)>,
    rng: fastrand::Rng,
    buffer: Vec<u8>,
}

impl<'a> Crowd<'a> {
    fn new(map: &'a Map, options: MapOptions, count: u64) -> Outcome<Crowd<'a>> {
        let (mut world, mut rng) =
            (World::builder().shards(1).stepped()?, fastrand::Rng::with_seed(1));
        let (id, free, mut players) = (world.open_map(map, options)?, free_tiles(map), Vec::new());
        for number in 0..count {
            let centre = map.centre(free[rng.usize(..free.len())]);
            let pos = Pos::new(centre.x + rng.i32(-16..16), centre.y + rng.i32(-16..16));
            players.push((
                world.spawn(Spawn::new(number, Kind::Player, id, pos))?,
                pos,
                Dir::ALL[rng.usize(..8)],
            ));
        }
        Ok(Crowd { world, id, map, players, rng, buffer: Vec::new() })
    }

    /// Gives the milliseconds and the bytes sent. `door` is toggled within the timed part.
    fn tick(&mut self, door: Option<(Tile, bool)>) -> Outcome<(f64, f64)> {
        let mut moves = Vec::new();
        for (player, pos, dir) in
            self.players.iter_mut().skip(self.world.now() as usize % 4).step_by(4)
        {
            for attempt in 0..8 {
                if attempt > 0 || self.rng.u8(..16) == 0 {
                    *dir = Dir::ALL[self.rng.usize(..8)];
                }
                let to = Pos::new(pos.x + 32 * dir.offset().0, pos.y + 32 * dir.offset().1);
                if self.map.can_walk(*pos, to) {
                    *pos = to;
                    moves.push((*player, to));
                    break;
                }
            }
        }
        let (time, bytes) = ms(|| -> Outcome<usize> {
            door.into_iter()
                .try_for_each(|(tile, is_shut)| self.world.set_tile(self.id, tile, is_shut))?;
            self.world.place_all(&moves)?;
            self.world.tick()?;
            let copy = |frame: nearcast::Frame<'_>| {
                self.buffer.clear();
                frame.write_to(&mut self.buffer);
                black_box(&self.buffer).len()
            };
            Ok(self.world.frames().map(copy).sum())
        });
        Ok((time, bytes? as f64))
    }

    /// Each pair that shares a window, once.
    fn pairs(&self) -> Outcome<Vec<[(Entity, Pos); 2]>> {
        let (query, mut pairs) = (self.world.query(self.id)?, Vec::new());
        for &(player, pos, _) in &self.players {
            let others =
                query.view(player, Kinds::ALL).into_iter().filter(|it| it.id() > player.id());
            pairs.extend(others.map(|it| [(player, pos), (it.entity(), it.pos())]));
        }
        Ok(pairs)
    }
}

fn speed(name: &str, map: &Map, count: u64) -> Outcome<()> {
    for (view, sight) in VIEWS {
        let options = MapOptions::new().sight(sight);
        let mut open = Crowd::new(map, options.clone(), count)?;
        let mut walled = Crowd::new(map, options.walls_hide(true), count)?;
        let (mut ticks, mut doors) = (Vec::new(), Vec::new());
        // By turns, so that both meet the same host. The first ones build the sets.
        for round in 0..40 {
            let run = |crowd: &mut Crowd<'_>| (0..4).try_fold((0.0, 0.0), |_, _| crowd.tick(None));
            let both = [run(&mut open)?, run(&mut walled)?];
            ticks.extend((round >= 20).then_some(both));
        }
        let of = |read: fn(&[(f64, f64); 2]) -> f64| median(ticks.iter().map(read).collect());
        let (without, with) = (of(|it| it[0].0), of(|it| it[1].0));
        let (pairs, query) = (open.pairs()?, open.world.query(open.id)?);
        let cast = || pairs.iter().filter(|[a, b]| query.line_of_sight(a.1, b.1)).count();
        let rays = without + median((0..3).map(|_| ms(|| black_box(cast())).0).collect());
        for step in 0..10 {
            let tile = map.tile_of(walled.players[step * 97].1);
            doors.extend([walled.tick(Some((tile, true)))?.0, walled.tick(Some((tile, false)))?.0]);
        }
        println!(
            "| {count} on `{name}` | `{view}` | {without:.1} ms | {with:.1} ms ({:.1}×) | {rays:.0} ms ({:.1}×) | {:.0}% | {:.0} ms |",
            with / without,
            rays / with,
            100.0 - 100.0 * of(|it| it[1].1) / of(|it| it[0].1),
            doors.into_iter().fold(0.0, f64::max),
        );
    }
    Ok(())
}

/// The percentage of the pairs with no line of sight that is hidden.
fn share_hidden(map: &Map, options: MapOptions) -> Outcome<f64> {
    const COUNT: u64 = 2000;
    let blind = |options| -> Outcome<f64> {
        let crowd = Crowd::new(map, options, COUNT)?;
        let query = crowd.world.query(crowd.id)?;
        Ok(crowd.pairs()?.iter().filter(|[a, b]| !query.line_of_sight(a.1, b.1)).count() as f64)
    };
    Ok(100.0 - 100.0 * blind(options.clone().walls_hide(true))? / blind(options)?)
}

/// The first tick with 10,000 players, and the bytes for each free tile once every set is built.
fn start_and_memory(map: &Map) -> Outcome<(f64, f64)> {
    let (free, before) = (free_tiles(map), live_heap());
    let (start, crowd) = ms(|| -> Outcome<Crowd<'_>> {
        let mut crowd = Crowd::new(map, MapOptions::new().walls_hide(true), 10_000)?;
        crowd.tick(None).map(|_| crowd)
    });
    drop(crowd?);
    let mut scout = Crowd::new(map, MapOptions::new().walls_hide(true), 1)?;
    for &tile in &free {
        scout.world.teleport(scout.players[0].0, map.centre(tile))?;
        scout.world.query(scout.id)?.view(scout.players[0].0, Kinds::ALL);
    }
    // The map keeps the sets.
    drop(scout);
    Ok((start, (live_heap() - before) / free.len() as f64))
}

fn main() -> Outcome<()> {
    // `cargo test --all-targets` runs this too, without the flag and without optimisation.
    if !std::env::args().any(|flag| flag == "--bench") {
        return Ok(());
    }
    let data = PathBuf::from(std::env::var_os("NEARCAST_DATA").ok_or("NEARCAST_DATA is not set")?);
    let moving_ai = |name: &str| Map::load(data.join(format!("movingai/{name}.map")));
    println!(
        "| Players | View | Walls do not hide | Walls hide | A ray for each pair | Bytes saved | Longest tick with a door |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    speed("brc202d", &moving_ai("brc202d")?, 10_000)?;
    speed("007-1", &Map::load(data.join("manaworld/maps/007-1.tmx"))?, 2000)?;

    println!(
        "\n| Map | Hidden, no look-ahead | Hidden, default | First tick of 10,000 | Bytes a free tile |"
    );
    println!("|---|--:|--:|--:|--:|");
    for name in ["den520d", "lak303d", "brc202d"] {
        let (start, bytes) = start_and_memory(&moving_ai(name)?)?;
        let [none, usual] = [MapOptions::new().look_ahead(0), MapOptions::new()];
        let (none, usual) =
            (share_hidden(&moving_ai(name)?, none)?, share_hidden(&moving_ai(name)?, usual)?);
        println!("| `{name}` | {none:.0}% | {usual:.0}% | {start:.0} ms | {bytes:.0} |");
    }
    picture::draw()
}
