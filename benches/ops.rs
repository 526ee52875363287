//! Every public op at a count and at ten times that count, on both drivers.
//!
//! A figure is the process's CPU time for the calls and the two ticks that carry them out, the least
//! of several runs. Maps grow with the count, so that each entity has as many neighbours.
//! Arguments pick the rows whose names contain one of them.

use std::hint::black_box;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use nearcast::{
    Audience, Dir, Entity, Error, Eye, Hazard, Kind, Kinds, Map, MapId, MapOptions, Mode, Pos,
    Rect, Region, Result, Shape, Spawn, Step, Tile, World,
};

/// The side of the square that each entity has to itself, in pixels.
const PLOT: i32 = 320;
const RUNS: usize = 7;
/// A row that has taken this long gets no further run.
const PATIENCE: Duration = Duration::from_millis(500);
const HOUR: Duration = Duration::from_secs(3600);

/// A world with room for `count` of something.
struct Scene {
    world: World,
    map: MapId,
    count: usize,
    entities: Vec<Entity>,
    maps: Vec<MapId>,
    hazards: Vec<nearcast::HazardId>,
    room: Map,
}

type Op = fn(&mut Scene, usize) -> Result<()>;

struct Row {
    name: &'static str,
    count: usize,
    /// Untimed, each for every number below the count.
    before: &'static [Op],
    timed: Op,
}

impl Scene {
    fn new(is_stepped: bool, count: usize) -> Result<Scene> {
        let builder = World::builder().tick(Duration::from_millis(5)).frames(true);
        let mut world = if is_stepped { builder.stepped() } else { builder.real_time() }?;
        let side = (count.isqrt() as u32 + 1) * PLOT as u32;
        let options = MapOptions::new().queue(1 << 17).history(2);
        let map = world.open_map(&Map::new("field", side, side)?, options)?;
        let (entities, maps, hazards) = Default::default();
        Ok(Scene { world, map, count, entities, maps, hazards, room: Map::new("room", 640, 640)? })
    }

    /// The middle of a plot. Plots that follow each other are far apart.
    fn spot(&self, n: usize) -> Pos {
        let (across, plot) = (self.count.isqrt() + 1, n * 7919 % self.count);
        let middle = |index: usize| index as i32 * PLOT + PLOT / 2;
        Pos::new(middle(plot % across), middle(plot / across))
    }

    fn beside(&self, n: usize) -> Pos {
        Pos::new(self.spot(n).x + 8, self.spot(n).y)
    }

    fn rect(&self, n: usize) -> Rect {
        Rect::new(self.spot(n).x - 32, self.spot(n).y - 32, 96, 96)
    }

    fn other(&self, n: usize) -> Entity {
        self.entities[(n + 1) % self.count]
    }

    fn spawn(&mut self, n: usize, kind: Kind, edit: fn(Spawn) -> Spawn) -> Result<()> {
        let spawn = edit(Spawn::new(n as u64, kind, self.map, self.spot(n)));
        self.world.spawn(spawn).map(|entity| self.entities.push(entity))
    }

    fn ask<T>(&self, question: impl FnOnce(nearcast::Query<'_>) -> T) -> Result<()> {
        self.world.query(self.map).map(|query| drop(black_box(question(query))))
    }

    fn run(&mut self, op: Op) -> Result<()> {
        for n in 0..self.count {
            loop {
                match op(self, n) {
                    Err(Error::Busy) => drop(self.world.tick()?),
                    outcome => break outcome?,
                }
            }
        }
        let last = self.world.now() + 2;
        // The clock does not wait for a worker that is behind.
        while self.world.query(self.map).map_or(self.world.now(), |query| query.tick()) < last {
            self.world.tick()?;
        }
        Ok(())
    }
}

const PLAYER: Op = |s, n| s.spawn(n, Kind::Player, |it| it);
const NPC: Op = |s, n| s.spawn(n, Kind::Npc, |it| it.respawn_after(HOUR));
const WATCH: Op = |s, n| s.world.watch(s.entities[n], true);
const PIN: Op = |s, n| s.world.pin(s.entities[n], s.other(n), true);
const FAR: Op = |s, n| s.world.set_far_visible(s.entities[n], Some(3));
const DESPAWN: Op = |s, n| s.world.despawn(s.entities[n]);
const REGION: Op = |s, n| s.world.add_region(s.map, Region::rect(n.to_string(), s.rect(n)));
const SAFE: Op = |s, n| s.world.add_region(s.map, Region::rect("inn", s.rect(n)).safe(true));
const HAZARD: Op = |s, n| {
    let hazard = Hazard::new("fire", s.rect(n), HOUR, HOUR);
    s.world.add_hazard(s.map, hazard).map(|id| s.hazards.push(id))
};
const OPEN: Op = |s, n| {
    let options = MapOptions::new().name(n.to_string());
    s.world.open_map(&s.room, options).map(|map| s.maps.push(map))
};
const TRAVEL: Op = |s, n| s.world.change_map(s.entities[n], s.maps[n], Pos::new(8, 8));
const PLACE: Op = |s, n| s.world.place(s.entities[n], s.beside(n));

/// An op that is about the whole world, and so is called once.
fn once(n: usize, op: impl FnOnce() -> Result<()>) -> Result<()> {
    if n == 0 { op() } else { Ok(()) }
}

const fn row(name: &'static str, count: usize, before: &'static [Op], timed: Op) -> Row {
    Row { name, count, before, timed }
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    row("add_region on open ground", 1000, &[], REGION),
    row("add_region on an actor", 1000, &[NPC], REGION),
    row("remove_region", 1000, &[NPC, REGION], |s, n| s.world.remove_region(s.map, &n.to_string())),
    row("add_hazard", 400, &[], HAZARD),
    row("remove_hazard", 400, &[HAZARD], |s, n| s.world.remove_hazard(s.map, s.hazards[n])),
    row("set_tile", 400, &[], |s, n| s.world.set_tile(s.map, Tile::new(s.spot(n).x / 32, s.spot(n).y / 32), true)),
    row("open_map", 900, &[], OPEN),
    row("close_map", 900, &[OPEN], |s, n| s.world.close_map(s.maps[n])),
    row("close_map with an entity", 900, &[NPC, OPEN, TRAVEL], |s, n| s.world.close_map(s.maps[n])),
    row("close_map with them all", 2000, &[PLAYER], |s, n| once(n, || s.world.close_map(s.map))),
    row("map, map_name, seams", 900, &[OPEN], |s, n| {
        black_box((s.world.map(&n.to_string()), s.world.map_name(s.maps[n]), s.world.seams(s.maps[n])));
        Ok(())
    }),
    row("maps, stats", 900, &[OPEN], |s, n| once(n, || {
        black_box((s.world.maps(), s.world.stats()));
        Ok(())
    })),
    row("set_seams", 900, &[OPEN], |s, n| s.world.set_seams(s.maps[n], &[320])),
    row("change_map, each to its own", 900, &[NPC, OPEN], TRAVEL),
    row("change_map, all to one", 900, &[NPC, OPEN, TRAVEL], |s, n| s.world.change_map(s.entities[n], s.map, s.spot(n))),
    row("spawn", 2000, &[], PLAYER),
    row("despawn", 2000, &[PLAYER], DESPAWN),
    row("despawn a watcher", 2000, &[NPC, WATCH], DESPAWN),
    row("despawn with a pin", 2000, &[PLAYER, PIN], DESPAWN),
    row("despawn, far-visible", 2000, &[NPC, FAR], DESPAWN),
    row("kill", 2000, &[NPC], |s, n| s.world.kill(s.entities[n])),
    row("step", 2000, &[PLAYER], |s, n| s.world.step(s.entities[n], Step::new(Mode::Walk, s.beside(n)))),
    row("place", 2000, &[PLAYER], PLACE),
    row("place in a region", 2000, &[NPC, REGION], PLACE),
    row("place by a hazard", 400, &[PLAYER, HAZARD], PLACE),
    row("place_all", 2000, &[PLAYER], |s, n| once(n, || {
        let moves = Vec::from_iter((0..s.count).map(|n| (s.entities[n], s.beside(n))));
        s.world.place_all(&moves)
    })),
    row("teleport", 2000, &[PLAYER], |s, n| s.world.teleport(s.entities[n], s.spot(n + 1))),
    row("recall", 400, &[PLAYER, SAFE], |s, n| s.world.recall(s.entities[n])),
    row("knock_back", 2000, &[PLAYER], |s, n| s.world.knock_back(s.entities[n], Dir::Right, 64)),
    row("walk_to", 2000, &[NPC], |s, n| s.world.walk_to(s.entities[n], s.beside(n))),
    row("set_speeds", 2000, &[PLAYER], |s, n| s.world.set_speeds(s.entities[n], 80, 160)),
    row("root", 2000, &[PLAYER], |s, n| s.world.root(s.entities[n], true)),
    row("grant", 2000, &[PLAYER], |s, n| s.world.grant(s.entities[n], Mode::Charge, 100)),
    row("set_state", 2000, &[PLAYER], |s, n| s.world.set_state(s.entities[n], b"state")),
    row("set_layers", 2000, &[PLAYER], |s, n| s.world.set_layers(s.entities[n], 2, 3)),
    row("pin", 2000, &[PLAYER], PIN),
    row("set_radius", 2000, &[PLAYER], |s, n| s.world.set_radius(s.entities[n], Some((1, 1)))),
    row("set_far_visible", 400, &[PLAYER], FAR),
    row("spectate", 2000, &[PLAYER], |s, n| s.world.spectate(s.entities[n], Eye::At(s.spot(n + 1)))),
    row("watch", 2000, &[NPC], WATCH),
    row("set_cap", 2000, &[PLAYER], |s, n| s.world.set_cap(s.entities[n], Some(25))),
    row("set_priority", 2000, &[PLAYER], |s, n| s.world.set_priority(s.entities[n], 1)),
    row("set_detail", 2000, &[PLAYER], |s, n| s.world.set_detail(s.entities[n], true)),
    row("set_budget", 2000, &[PLAYER], |s, n| s.world.set_budget(s.entities[n], Some(500))),
    row("refresh", 2000, &[PLAYER], |s, n| s.world.refresh(s.entities[n])),
    row("send to a player", 2000, &[PLAYER], |s, n| s.world.send(Audience::Player(s.entities[n]), b"hi")),
    row("send to viewers", 400, &[PLAYER], |s, n| s.world.send(Audience::Viewers(s.entities[n]), b"hi")),
    row("send to an area", 400, &[PLAYER], |s, n| s.world.send(Audience::Area(s.map, Shape::circle(s.spot(n), 300)), b"hi")),
    row("send to a map", 2000, &[PLAYER], |s, n| once(n, || s.world.send(Audience::Map(s.map), b"hi"))),
    row("entity, map_of, find", 2000, &[NPC], |s, n| {
        black_box(s.world.entity(n as u64).map(|it| (s.world.map_of(it), s.world.find(it))));
        Ok(())
    }),
    row("query within", 2000, &[NPC], |s, n| s.ask(|it| it.within(Shape::circle(s.spot(n), 400), Kinds::ALL))),
    row("query after a spawn", 2000, &[], |s, n| NPC(s, n).and_then(|()| s.ask(|it| it.within(Shape::circle(s.spot(n), 400), Kinds::ALL)))),
    row("query nearest", 2000, &[NPC], |s, n| s.ask(|it| it.nearest(s.spot(n), 5, Kinds::ALL))),
    row("query view", 2000, &[NPC], |s, n| s.ask(|it| it.view(s.entities[n], Kinds::ALL))),
    row("query viewers", 2000, &[NPC], |s, n| s.ask(|it| it.viewers(s.entities[n], Kinds::ALL))),
    row("query all", 2000, &[NPC], |s, n| once(n, || s.ask(|it| it.all(Kinds::ALL)))),
    row("query path, free_spot", 2000, &[], |s, n| s.ask(|it| (it.path(s.spot(n), s.beside(n)), it.free_spot(n as u64)))),
    row("query_past", 2000, &[NPC], |s, n| s.world.query_past(s.map, 1).map(|it| {
        black_box(it.get(s.entities[n]));
    })),
];

/// The least of several runs of `timed`, each on a new scene, in milliseconds.
fn measure(
    scene: impl Fn() -> Result<Scene>,
    timed: impl Fn(&mut Scene) -> Result<()>,
) -> Result<f64> {
    let (start, mut least) = (Instant::now(), Duration::MAX);
    for _ in (0..RUNS).take_while(|&run| run == 0 || start.elapsed() < PATIENCE) {
        let mut scene = scene()?;
        let clock = ProcessTime::now();
        timed(&mut scene)?;
        least = least.min(clock.elapsed());
    }
    Ok(least.as_secs_f64() * 1e3)
}

fn scene_with(is_stepped: bool, count: usize, before: &[Op]) -> Result<Scene> {
    let mut scene = Scene::new(is_stepped, count)?;
    before.iter().try_for_each(|&op| scene.run(op))?;
    Ok(scene)
}

/// Its cost should not grow at all: ten more calls, with `count` things there already.
fn ten_more(is_stepped: bool, count: usize, before: &[Op], op: Op) -> Result<f64> {
    let settled = || {
        let mut scene = scene_with(is_stepped, count, before)?;
        (0..12).try_for_each(|_| scene.world.tick().map(drop)).map(|()| scene)
    };
    measure(settled, |scene| {
        (count..count + 10).try_for_each(|n| op(scene, n))?;
        (0..2).try_for_each(|_| scene.world.tick().map(drop))
    })
}

fn print(name: &str, count: usize, time: impl Fn(bool, usize) -> Result<f64>) -> Result<()> {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    if wanted.is_empty() || wanted.iter().any(|part| name.contains(part)) {
        print!("| {name} | {count} |");
        for is_stepped in [true, false] {
            let (few, many) = (time(is_stepped, count)?, time(is_stepped, 10 * count)?);
            print!(" {few:.2} | {many:.2} | {:.1} |", many / few);
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "| Op | Count | Stepped, ms | Ten times | Ratio | Real time, ms | Ten times | Ratio |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    print("ten more maps", 900, |stepped, count| ten_more(stepped, count, &[OPEN], OPEN))?;
    print("ten more regions", 1000, |stepped, count| {
        // Two actors for each region.
        const SECOND: Op = |s, n| s.spawn(s.count + n, Kind::Npc, |it| it);
        ten_more(stepped, count, &[REGION, NPC, SECOND], REGION)
    })?;
    for row in ROWS {
        print(row.name, row.count, |is_stepped, count| {
            measure(|| scene_with(is_stepped, count, row.before), |scene| scene.run(row.timed))
        })?;
    }
    Ok(())
}
