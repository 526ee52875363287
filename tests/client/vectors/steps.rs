//! Makes and checks `schemas/steps.json`: what the engine itself says to steps and to lines of sight.

use std::time::Duration;

use nearcast::client::{Terrain, View};
use nearcast::{
    Entity, Event, Kind, Map, MapId, MapOptions, Mode, Pos, Reason, Ride, Spawn, Step, Tile,
    TileClass, Wants, World,
};
use serde_json::{Value, json};

use super::describe::{hex, unhex};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/schemas/steps.json");
const OFFSET: (i32, i32) = (20, -9);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Walker,
    Crawler,
    Ghost,
    Granted,
    Rooted,
    Steers,
    Carried,
}

struct Field {
    world: World,
    map: MapId,
    role: Role,
}

/// It has four pieces, and the last column and row of tiles are cut off. The top row is free.
fn terrain(tile: (u32, u32), rng: &mut fastrand::Rng) -> Map {
    let mut map = Map::with_tiles("field", 70 * tile.0 - 3, 68 * tile.1 - 1, tile).unwrap();
    for (x, y) in (56..70).flat_map(|x| (56..68).map(move |y| (x, y))) {
        let class = TileClass::from_code(rng.u8(..24)).unwrap_or(TileClass::Ground);
        map.set_tile_class(Tile::new(x, y), class).unwrap();
    }
    map
}

impl Field {
    /// The player, and then what it rides.
    fn stage(&mut self, pos: Pos) -> Vec<Entity> {
        let world = &mut self.world;
        let me = world.spawn(Spawn::new(1, Kind::Player, self.map, pos)).unwrap();
        match self.role {
            Role::Walker => {}
            Role::Crawler => {
                world.despawn(me).unwrap();
                let spawn = Spawn::new(1, Kind::Player, self.map, pos).speeds(10, 0);
                return vec![world.spawn(spawn).unwrap()];
            }
            Role::Ghost => world
                .set_crosses(me, TileClass::Ground | TileClass::Wall | TileClass::Door)
                .unwrap(),
            Role::Granted | Role::Rooted => {
                world.grant(me, Mode::Charge, 70).unwrap();
                world.grant(me, Mode::Teleport, 90).unwrap();
                world.root(me, self.role == Role::Rooted).unwrap();
            }
            Role::Steers | Role::Carried => {
                let below = Pos::new(pos.x - OFFSET.0, pos.y - OFFSET.1);
                let spawn = Spawn::new(2, Kind::Npc, self.map, below).speeds(60, 100);
                let boat =
                    world.spawn(spawn.crosses(TileClass::Ground | TileClass::Water)).unwrap();
                world.grant(boat, Mode::Charge, 50).unwrap();
                let ride = Ride::on(boat).offset(OFFSET.0, OFFSET.1);
                world.attach(me, ride.steers(self.role == Role::Steers)).unwrap();
                return vec![me, boat];
            }
        }
        vec![me]
    }

    fn clear(&mut self, group: Vec<Entity>) {
        group.into_iter().for_each(|entity| self.world.despawn(entity).unwrap());
        self.world.tick().unwrap();
    }

    /// For a player that has just run `ran` px at 320 px/s.
    fn verdict(&mut self, from: Pos, step: Step, ran: i32) -> Option<Reason> {
        let group = self.stage(from);
        if ran > 0 {
            self.world.place(group[0], Pos::new(0, 0)).unwrap();
            self.world.step(group[0], Step::new(Mode::Run, Pos::new(ran, 0))).unwrap();
            self.world.place(group[0], from).unwrap();
        }
        self.world.step(group[0], step).unwrap();
        let refusal = self.world.tick().unwrap().into_iter().find_map(|event| match event {
            Event::Corrected { reason, .. } => Some(reason),
            _ => None,
        });
        self.clear(group);
        refusal
    }
}

fn case(seed: u64, (name, role, tile, options): (&str, Role, (u32, u32), MapOptions)) -> String {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let (walls, mut world) = (terrain(tile, rng), World::builder().stepped().unwrap());
    let map = world.open_map(&walls, options).unwrap();
    let (width, height) = (tile.0 as i32, tile.1 as i32);
    // Often a tile's centre or its corner, so that lines go exactly through corners.
    let spot = |rng: &mut fastrand::Rng, near: Tile, reach: i32| {
        let tile = [near.x, near.y].map(|at| at + rng.i32(-reach..=reach));
        let within = [(width / 2, height / 2), (0, 0), (rng.i32(0..width), rng.i32(0..height))];
        let (x, y) = within[rng.usize(..3)];
        Pos::new(tile[0] * width + x, tile[1] * height + y)
    };
    for id in 10..22 {
        let pos = spot(rng, Tile::new(62, 61), 5);
        world.spawn(Spawn::new(id, [Kind::Npc, Kind::Item][id as usize % 2], map, pos)).unwrap();
        let (door, class) = (spot(rng, Tile::new(62, 61), 5), TileClass::from_code(id as u8 % 4));
        world.set_tile_class(map, walls.tile_of(door), class.unwrap()).unwrap();
    }
    let mut field = Field { world, map, role };
    let group = field.stage(walls.centre(Tile::new(62, 54)));
    field.world.set_wants(group[0], Wants::PREDICTION | Wants::RIDES | Wants::POSE).unwrap();
    field.world.set_radius(group[0], Some((9, 9))).unwrap();
    field.world.tick().unwrap();
    let frame = field.world.frames().next().unwrap().parts().concat();
    field.clear(group);
    let is_posed = name.starts_with("heights");

    let (mut steps, mut sights) = (Vec::new(), Vec::new());
    for _ in 0..160 {
        let middle =
            Tile::new(if matches!(role, Role::Steers | Role::Carried) { 63 } else { 64 }, 61);
        let from = spot(rng, middle, 4);
        let reach = [0, 1, 1, 2, 2, 3, 8][rng.usize(..7)];
        let to = if rng.u8(..16) == 0 { from } else { spot(rng, walls.tile_of(from), reach) };
        let mode = Mode::from_code(rng.u8(..10)).unwrap_or(Mode::Walk);
        let ran = [0, 0, 192, 193, rng.i32(0..384)]
            [if role == Role::Walker { rng.usize(..5) } else { 0 }];
        let z = (is_posed && ran == 0).then(|| rng.i16(-60..140));
        let step = z.into_iter().fold(Step::new(mode, to), Step::z);
        let verdict = field.verdict(from, step, ran).map(Reason::name);
        let mut row = json!([from.x, from.y, to.x, to.y, mode.name(), ran * 3125, verdict]);
        row.as_array_mut().unwrap().extend(z.map(Value::from));
        steps.push(row);
        let is_seen = field.world.query(map).unwrap().line_of_sight(from, to);
        sights.push(json!([from.x, from.y, to.x, to.y, is_seen]));
    }
    let head = json!({"name": name, "terrain": hex(&walls.export_terrain()), "frame": hex(&frame)});
    let head = head.to_string();
    let (steps, sights) = (Value::from(steps), Value::from(sights));
    format!("{},\n \"steps\":{steps},\n \"sights\":{sights}}}", head.trim_end_matches('}'))
}

fn generate() -> String {
    let (usual, square) = (MapOptions::new, (32, 32));
    let posed = || usual().pose(true).z_range(-40, 120).z_rate(50);
    let cases = [
        ("a walker", Role::Walker, square, usual()),
        ("corners may be cut", Role::Walker, square, usual().cut_corners(true)),
        ("as the crow flies, on flat tiles", Role::Walker, (33, 14), usual().euclidean(true)),
        ("a crawler that cannot run", Role::Crawler, square, usual()),
        ("a ghost", Role::Ghost, (16, 16), usual()),
        ("grants", Role::Granted, square, usual().euclidean(true)),
        ("rooted", Role::Rooted, square, usual()),
        ("occupancy", Role::Granted, square, usual().occupancy(true)),
        ("solid actors", Role::Ghost, square, usual().occupancy(true).solid_actors(true)),
        ("a rider that steers", Role::Steers, square, usual().occupancy(true)),
        ("a rider that is carried", Role::Carried, square, usual()),
        ("heights", Role::Granted, square, posed()),
        ("heights, rooted", Role::Rooted, square, posed()),
        ("heights from the game", Role::Walker, square, posed().z_from_game(true)),
        ("heights of a rider that steers", Role::Steers, square, posed()),
        ("heights of one that is carried", Role::Carried, square, posed()),
    ];
    let cases = Vec::from_iter((0..).zip(cases).map(|(seed, given)| case(seed, given)));
    format!("{{\"version\":1,\"cases\":[\n{}\n]}}\n", cases.join(",\n"))
}

#[test]
#[ignore = "rewrites schemas/steps.json"]
fn write_the_vectors() {
    std::fs::write(FILE, generate()).unwrap();
}

fn cases(text: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(text).unwrap()["cases"].as_array().unwrap().clone()
}

#[test]
fn the_committed_verdicts_are_the_engines_and_have_every_reason() {
    let text = std::fs::read_to_string(FILE).unwrap();
    for (committed, made) in cases(&text).iter().zip(cases(&generate())) {
        for key in ["name", "terrain", "steps", "sights"] {
            assert_eq!(committed[key], made[key], "{key} of {}", made["name"]);
        }
    }
    for reason in (0..).map_while(Reason::from_code) {
        assert!(text.matches(&format!("\"{}\"]", reason.name())).count() > 5, "{reason:?}");
    }
}

#[test]
fn the_client_checks_steps_and_sight_as_the_engine_does() {
    for case in cases(&std::fs::read_to_string(FILE).unwrap()) {
        let (mut view, bytes) = (View::new(), |key: &str| unhex(case[key].as_str().unwrap()));
        view.add_terrain(Terrain::from_bytes(&bytes("terrain")).unwrap());
        view.apply(&bytes("frame")).unwrap();
        assert_eq!(view.terrain().to_bytes(), bytes("terrain"));
        let pos = |row: &Value, at: usize| {
            Pos::new(row[at].as_i64().unwrap() as i32, row[at + 1].as_i64().unwrap() as i32)
        };
        for row in case["steps"].as_array().unwrap() {
            let step = Step::new(Mode::from_name(row[4].as_str().unwrap()).unwrap(), pos(row, 2));
            let step = row[7].as_i64().map_or(step, |z| step.z(z as i16));
            let spent = Duration::from_micros(row[5].as_u64().unwrap());
            let verdict = view.check_step(pos(row, 0), step, spent).err().map(Reason::name);
            assert_eq!(verdict, row[6].as_str(), "{}: {row}", case["name"]);
        }
        for row in case["sights"].as_array().unwrap() {
            assert_eq!(view.line_of_sight(pos(row, 0), pos(row, 2)), row[4], "{row}");
        }
    }
}

#[test]
fn a_damaged_terrain_is_refused_with_the_cause() {
    let good = terrain((32, 32), &mut fastrand::Rng::with_seed(1)).export_terrain();
    let refusal = |bytes: &[u8]| Terrain::from_bytes(bytes).unwrap_err().to_string();
    assert!(refusal(b"<map/>").contains("does not start as one"));
    assert!(refusal(&good[..good.len() - 1]).contains("cut short"));
    assert!(refusal(&[&good[..22], &[0x0f], &good[23..]].concat()).contains("damaged"));
}
