//! The vectors that are recorded from the engine: all that player 1 is sent.

use std::time::Duration;

use nearcast::client::View;
use nearcast::{
    Audience, Dir, Entity, Face, Hazard, Kind, Kinds, Map, MapId, MapOptions, Mode, Pos, Pose,
    Projectile, Rect, Ride, Sight, Slot, Spawn, Step, Tile, Wants, World,
};

use super::Case;

const START: Pos = Pos::new(1000, 1000);

struct Scene {
    world: World,
    map: MapId,
    me: Entity,
    view: View,
    frames: Vec<Vec<u8>>,
}

impl Scene {
    fn spawn(&mut self, id: u64, kind: Kind, x: i32, y: i32) -> Entity {
        self.world.spawn(Spawn::new(id, kind, self.map, Pos::new(x, y))).unwrap()
    }

    /// Records the tick's frame, once the view that it gives is found equal to the engine's own state.
    fn tick(&mut self) {
        self.world.tick().unwrap();
        for frame in self.world.frames().filter(|frame| frame.player() == self.me.id()) {
            let mut bytes = Vec::new();
            frame.write_to(&mut bytes);
            self.view.apply(&bytes).unwrap();
            self.frames.push(bytes);
        }
        let query = self.world.query(self.world.map_of(self.me).unwrap()).unwrap();
        let truth = query.view(self.me, Kinds::ALL);
        assert_eq!(self.view.len(), truth.len());
        for found in truth.iter().chain(&query.get(self.me)) {
            let seen = self.view.get(found.id()).unwrap();
            assert_eq!((seen.kind, seen.pos, seen.dir), (found.kind(), found.pos(), found.dir()));
            assert_eq!(seen.pose, found.pose());
            assert_eq!(*seen.state, *query.state(found.entity()).unwrap_or_default());
        }
    }

    fn step(&mut self, step: Step) {
        self.world.step(self.me, step).unwrap();
        self.tick();
    }
}

fn record(name: &str, play: impl FnOnce(&mut Scene)) -> Case {
    let mut world = World::builder().checksum_every(1).stepped().unwrap();
    let terrain = Map::new("field", 1 << 20, 8192).unwrap();
    let map = world.open_map(&terrain, MapOptions::new().occupancy(true)).unwrap();
    let me = world.spawn(Spawn::new(1, Kind::Player, map, START).state(b"me")).unwrap();
    let mut scene = Scene { world, map, me, view: View::new(), frames: Vec::new() };
    play(&mut scene);
    Case { name: format!("engine: {name}"), frames: scene.frames, refused: None }
}

fn coming_and_going(scene: &mut Scene) {
    let npc = scene.spawn(u64::MAX >> 1, Kind::Npc, 1100, 900);
    scene.spawn(2, Kind::Player, 0, 0);
    scene.spawn(3, Kind::Decoration, 1919, 1919);
    let far = scene.spawn(4, Kind::Monster, 1920, 1000);
    scene.tick();
    scene.world.place(far, Pos::new(1919, 1000)).unwrap();
    scene.world.despawn(npc).unwrap();
    scene.tick();
    scene.world.despawn(far).unwrap();
    scene.spawn(4, Kind::Item, 500, 500);
    scene.tick();
}

fn moving(scene: &mut Scene) {
    let (me, npc) = (scene.me, scene.spawn(2, Kind::Npc, 100, 100));
    scene.tick();
    scene.step(Step::new(Mode::Walk, Pos::new(1030, 1000)).dir(Dir::Right));
    scene.step(Step::new(Mode::Run, Pos::new(1010, 1030)).face(Face::Backward).speed(200));
    scene.step(Step::new(Mode::Turn, Pos::new(1010, 1030)).dir(Dir::UpLeft));
    scene.world.grant(me, Mode::Charge, 100).unwrap();
    scene.step(Step::new(Mode::Charge, Pos::new(1010, 950)).face(Face::Jump).dir(Dir::Up));
    scene.world.place(npc, Pos::new(1800, 100)).unwrap();
    scene.tick();
    scene.world.teleport(npc, Pos::new(1790, 110)).unwrap();
    scene.world.set_speeds(me, 5000, 60_000).unwrap();
    scene.step(Step::new(Mode::Run, Pos::new(1020, 950)).face(Face::Jump).dir(Dir::Down));
    scene.spawn(3, Kind::Item, (1 << 20) - 1, 8191);
    scene.world.teleport(me, Pos::new((1 << 20) - 2, 8000)).unwrap();
    scene.tick();
}

fn being_refused(scene: &mut Scene) {
    scene.spawn(2, Kind::Npc, 1000, 1032);
    scene.world.set_tile(scene.map, Tile::new(32, 31), true).unwrap();
    scene.tick();
    scene.step(Step::new(Mode::Walk, Pos::new(-1, 1000)));
    scene.step(Step::new(Mode::Teleport, Pos::new(900, 900)));
    scene.step(Step::new(Mode::Walk, Pos::new(100, 1000)));
    scene.step(Step::new(Mode::Turn, START).dir(Dir::Left));
    scene.step(Step::new(Mode::Walk, Pos::new(1030, 1000)));
    scene.step(Step::new(Mode::Walk, Pos::new(1000, 1030)));
}

fn talking(scene: &mut Scene) {
    let (me, npc) = (scene.me, scene.spawn(2, Kind::Npc, 900, 900));
    scene.tick();
    let chest = Spawn::new(3, Kind::Item, scene.map, Pos::new(950, 950));
    scene.world.spawn(chest.state(&[0, 255, 7]).dir(Dir::Down)).unwrap();
    scene.world.set_state(npc, b"angry").unwrap();
    scene.world.set_state(me, b"").unwrap();
    scene.world.send(Audience::Player(me), b"first").unwrap();
    scene.world.send(Audience::Viewers(npc), b"second").unwrap();
    scene.world.send(Audience::Map(scene.map), b"").unwrap();
    scene.tick();
    scene.world.refresh(me).unwrap();
    scene.tick();
}

fn doors_fire_and_another_map(scene: &mut Scene) {
    let (map, door) = (scene.map, Tile::new(20, 21));
    let fire = |x: i32| {
        let (lasts, every) = (Duration::from_secs(9), Duration::from_secs(1));
        Hazard::new("fire", Rect::new(x, 640, 96, 32), lasts, every).look(7)
    };
    scene.spawn(2, Kind::Npc, 900, 900);
    scene.tick();
    scene.world.set_tile(map, door, true).unwrap();
    let hazard = scene.world.add_hazard(map, fire(320)).unwrap();
    scene.world.add_hazard(map, fire(640)).unwrap();
    scene.tick();
    scene.world.set_tile(map, door, false).unwrap();
    scene.world.remove_hazard(map, hazard).unwrap();
    scene.tick();
    let cellar = Map::with_tiles("källare", 960, 640, (48, 16)).unwrap();
    let sight = Sight::new((96, 64), (3, 1)).margin(8);
    scene.map = scene.world.open_map(&cellar, MapOptions::new().sight(sight)).unwrap();
    scene.spawn(3, Kind::Monster, 10, 10);
    scene.world.change_map(scene.me, scene.map, Pos::new(100, 100)).unwrap();
    scene.tick();
}

fn riding(scene: &mut Scene) {
    let (me, horse) = (scene.me, scene.spawn(2, Kind::Npc, 1000, 1040));
    let flag = scene.spawn(3, Kind::Item, 900, 900);
    scene.world.set_wants(me, Wants::RIDES).unwrap();
    scene.world.attach(me, Ride::on(horse).offset(0, -12).steers(true)).unwrap();
    scene.tick();
    scene.world.attach(flag, Ride::on(me).offset(-4, 0)).unwrap();
    scene.step(Step::new(Mode::Walk, Pos::new(1008, 1028)));
    scene.world.attach(flag, Ride::on(horse)).unwrap();
    scene.tick();
    scene.world.set_layers(horse, 2, 1).unwrap();
    scene.tick();
    scene.world.set_layers(horse, 1, 1).unwrap();
    scene.tick();
    scene.world.despawn(flag).unwrap();
    scene.tick();
    scene.world.detach(me).unwrap();
    scene.tick();
}

fn shooting(scene: &mut Scene) {
    let (world, map) = (&mut scene.world, scene.map);
    world.set_wants(scene.me, Wants::PROJECTILES).unwrap();
    world.set_tile(map, Tile::new(31, 20), true).unwrap();
    let mut launch = |from, velocity, range| {
        world
            .launch(map, Projectile::new(from, velocity, range).radius(8).owner(1).look(3))
            .unwrap()
    };
    let slow = launch(START, (-3, 4), 900);
    launch(START, (0, -4000), 900);
    launch(START, (-2000, 0), 900);
    launch(START, (0, 1000), 70);
    launch(START, (12_000, 0), 9000);
    launch(Pos::new(2000, 40), (-1000, 0), 9000);
    scene.spawn(2, Kind::Npc, 850, 1000);
    (0..3).for_each(|_| scene.tick());
    scene.world.remove_projectile(map, slow).unwrap();
    scene.tick();
    scene.world.refresh(scene.me).unwrap();
    scene.tick();
}

fn confiding(scene: &mut Scene) {
    let (me, mate) = (scene.me, scene.spawn(2, Kind::Player, 900, 900));
    scene.world.set_wants(me, Wants::SLOTS).unwrap();
    for (entity, name) in [(me, b"one"), (mate, b"two")] {
        for slot in [Slot::owner(0), Slot::group(7), Slot::all(1), Slot::all(2)] {
            scene.world.set_slot(entity, slot, name).unwrap();
        }
    }
    scene.tick();
    [me, mate].into_iter().for_each(|it| scene.world.set_group(it, 5).unwrap());
    scene.world.set_slot(mate, Slot::all(2), &[0, 255]).unwrap();
    scene.tick();
    scene.world.set_slot(me, Slot::owner(0), b"").unwrap();
    scene.world.set_group(mate, 0).unwrap();
    scene.tick();
}

fn climbing(scene: &mut Scene) {
    let (me, flat) = (scene.me, scene.map);
    let options = MapOptions::new().pose(true).z_range(-100, 500).z_rate(200);
    scene.map = scene.world.open_map(&Map::new("hill", 4096, 4096).unwrap(), options).unwrap();
    scene.world.set_wants(me, Wants::POSE).unwrap();
    scene.world.change_map_posed(me, scene.map, START, Pose::new(10, 90.0)).unwrap();
    let bird = scene.spawn(2, Kind::Npc, 900, 900);
    scene.tick();
    let mole = Spawn::new(3, Kind::Npc, scene.map, Pos::new(950, 950));
    scene.world.spawn(mole.pose(Pose::new(i16::MIN, 0.01))).unwrap();
    scene.world.teleport_posed(bird, Pos::new(800, 800), Pose::new(i16::MAX, 359.99)).unwrap();
    scene.step(Step::new(Mode::Walk, Pos::new(1008, 1000)).z(-20).yaw(22.5));
    scene.step(Step::new(Mode::Walk, Pos::new(1016, 1000)).z(400));
    scene.world.change_map(me, flat, START).unwrap();
    scene.tick();
}

pub fn recorded() -> Vec<Case> {
    vec![
        record("every kind comes and goes", coming_and_going),
        record("every mode and face, near and far", moving),
        record("every reason for a correction", being_refused),
        record("states, messages and a refresh", talking),
        record("doors, hazards and a change of map", doors_fire_and_another_map),
        record("rides begin, change, are hidden and end", riding),
        record("projectiles come into view, and end in every way", shooting),
        record("slots for the owner, a group and all", confiding),
        record("heights and yaws", climbing),
    ]
}
