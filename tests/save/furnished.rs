//! A world with one of everything that can be set, and the proof that a world has all of it.

use std::time::Duration;

use nearcast::*;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

const FIRE: Rect = Rect { x: 600, y: 600, width: 40, height: 40 };
const OPTIONS_SIGHT: Sight = Sight::new((128, 96), (3, 2)).margin(8);

fn yard() -> Map {
    let mut map = Map::new("yard", 2560, 1280).unwrap();
    map.set_blocked(Tile::new(70, 3), true).unwrap();
    map.add_region(Region::rect("town", Rect::new(0, 0, 128, 128)).safe(true)).unwrap();
    map.add_region(Region::rect("ruin", Rect::new(900, 0, 64, 64))).unwrap();
    map.add_portal(Portal::to_entry(Rect::new(320, 0, 32, 32), "cellar", "stairs")).unwrap();
    let wolves = SpawnArea::new("wolf", 1).within(Rect::new(2400, 1200, 64, 64));
    map.add_spawn_area(wolves.respawn_after(ms(900)).with_property("level", "3")).unwrap();
    map
}

fn pond() -> Region {
    Region::polygon("pond", &[Pos::new(500, 0), Pos::new(700, 0), Pos::new(700, 200)])
}

/// After two ticks.
pub fn furnish(world: &mut World) -> Result<()> {
    let options = MapOptions::new().sight(OPTIONS_SIGHT).occupancy(true).solid_actors(true);
    let yard = world.open_map(&yard(), options.euclidean(true).history(3).populate(true))?;
    let mut cellar = Map::with_tiles("cellar", 320, 320, (16, 16))?;
    cellar.set_entry("stairs", Tile::new(2, 3))?;
    let options = MapOptions::new().name("cellar 2").sight(Sight::tiles(4, 3)).cut_corners(true);
    let cellar = world.open_map(&cellar, options.aggro_needs_sight(true).shards(2).queue(99))?;
    world.set_tile(yard, Tile::new(9, 9), true)?;
    world.set_tile(yard, Tile::new(70, 3), false)?;
    world.remove_region(yard, "ruin")?;
    world.add_region(yard, pond())?;
    world.add_hazard(yard, Hazard::new("fire", FIRE, ms(1000), ms(300)).owner(1).look(7))?;

    let hero = Spawn::new(1, Kind::Player, yard, Pos::new(40, 40)).dir(Dir::Up).speeds(100, 250);
    let hero = world.spawn(hero.state(b"ann").layers(3, 5))?;
    let ghost = world.spawn(Spawn::new(2, Kind::Player, cellar, Pos::new(5, 6)))?;
    let boar = Spawn::new(3, Kind::Monster, cellar, Pos::new(99, 99)).respawn_after(ms(500));
    let boar = world.spawn(boar.behaviour(Monster::new().wander(11).chase(22).leash(33)))?;
    let porter = world.spawn(Spawn::new(4, Kind::Npc, yard, Pos::new(1000, 1000)))?;
    let key = world.spawn(Spawn::new(5, Kind::Item, yard, Pos::new(2000, 20)))?;
    world.spawn(Spawn::new(6, Kind::Npc, yard, Pos::new(610, 610)))?;
    world.root(hero, true)?;
    world.grant(hero, Mode::Charge, 64)?;
    world.grant_for(hero, Mode::Teleport, 128, ms(700))?;
    world.pin(hero, key, true)?;
    world.pin(hero, boar, true)?;
    world.set_radius(hero, Some((4, 1)))?;
    world.set_cap(hero, Some(30))?;
    world.set_detail(hero, true)?;
    world.set_budget(hero, Some(900))?;
    world.watch(hero, true)?;
    world.spectate(ghost, Eye::Through(boar))?;
    world.set_far_visible(key, Some(9))?;
    world.set_priority(key, 4)?;
    world.kill(boar)?;
    world.walk_to(porter, Pos::new(1100, 1000))?;
    world.tick()?;
    world.tick().map(drop)
}

/// For a stepped world straight after [`furnish`], or restored from its save.
pub fn check(world: &mut World) {
    let [yard, cellar] = ["yard", "cellar 2"].map(|name| world.map(name).unwrap());
    assert_eq!((world.now(), world.maps()), (2, vec![yard, cellar]));
    check_maps(&world.read_map(yard).unwrap(), &world.read_map(cellar).unwrap());

    let entities = [1, 2, 3, 4, 5].map(|id| world.entity(id).unwrap());
    let read = Vec::from_iter(world.read_entities(&entities).into_iter().map(Result::unwrap));
    let [hero, ghost, boar, porter, key] = &read[..] else { panic!("{read:?}") };
    assert_eq!((hero.kind, hero.map, hero.pos), (Kind::Player, yard, Pos::new(40, 40)));
    assert_eq!((hero.dir, hero.speeds, hero.is_rooted), (Some(Dir::Up), (100, 250), true));
    let grants = [hero.charge, hero.teleport].map(|it| it.map(|it| (it.range, it.ends_in)));
    assert_eq!(grants, [Some((64, None)), Some((128, Some(ms(600))))]);
    assert_eq!((&hero.state[..], hero.layers, hero.radius), (&b"ann"[..], (3, 5), Some((4, 1))));
    assert_eq!((&hero.pins[..], hero.eye), (&[boar.entity, key.entity][..], Eye::Own));
    assert_eq!(
        (hero.cap, hero.budget, hero.detail, hero.watches),
        (Some(30), Some(900), true, true)
    );
    assert_eq!((ghost.map, ghost.eye, ghost.cap), (cellar, Eye::Through(boar.entity), None));
    assert_eq!((boar.has_behaviour, boar.monster), (true, Some((11, 22, 33))));
    assert_eq!((boar.respawn_after, boar.respawns_in), (Some(ms(500)), Some(ms(400))));
    assert_eq!((porter.walks_to, porter.has_behaviour), (Some(Pos::new(1100, 1000)), false));
    assert_eq!((key.kind, key.far_visible, key.priority), (Kind::Item, Some(9), 4));
    let wolves = world.query(yard).unwrap().all(Kind::Monster);
    let area = world.spawn_area_of(wolves[0].entity()).unwrap();
    assert_eq!((wolves.len(), area.property("level")), (1, Some("3")));

    // What only the ticks to come can show.
    world.teleport(hero.entity, Pos::new(200, 40)).unwrap();
    world.recall(hero.entity).unwrap();
    assert_eq!(world.find(hero.entity).unwrap().pos(), Pos::new(48, 48));
    let mut events = Vec::new();
    for tick in 3..=22 {
        events.extend(world.tick().unwrap().iter().filter_map(|event| match event {
            Event::HazardHit { entity, .. } => Some((tick, "hit", entity.id())),
            Event::Respawned { entity, .. } => Some((tick, "back", entity.id())),
            Event::Arrived { entity, .. } => Some((tick, "there", entity.id())),
            Event::ViewEnter { entity, .. } => Some((tick, "seen", entity.id())),
            _ => None,
        }));
    }
    let due = [(7, "hit", 6), (11, "back", 3), (13, "hit", 6), (16, "there", 4), (19, "hit", 6)];
    assert_eq!(events, due);
}

fn check_maps(yard: &MapInfo, cellar: &MapInfo) {
    let given = self::yard();
    assert_eq!(
        (yard.map.portals(), yard.map.spawn_areas()),
        (given.portals(), given.spawn_areas())
    );
    assert!(yard.map.blocked_count() == 1 && yard.map.is_blocked(Tile::new(70, 3)));
    assert_eq!(yard.doors, [(Tile::new(9, 9), true), (Tile::new(70, 3), false)]);
    assert_eq!(yard.regions, [given.regions()[0].clone(), pond()]);
    let [fire] = &yard.hazards[..] else { panic!("{:?}", yard.hazards) };
    assert_eq!((&*fire.name, fire.rect, fire.owner, fire.look), ("fire", FIRE, Some(1), 7));
    assert_eq!((fire.ends_in, fire.every), (ms(900), ms(300)));
    let flags = |it: &MapInfo| {
        [
            it.occupancy,
            it.solid_actors,
            it.euclidean,
            it.populate,
            it.cut_corners,
            it.aggro_needs_sight,
        ]
    };
    assert_eq!(flags(yard), [true, true, true, true, false, false]);
    assert_eq!(flags(cellar), [false, false, false, false, true, true]);
    assert_eq!((yard.sight, yard.history, yard.shards), (OPTIONS_SIGHT, 3, None));
    assert_eq!(
        (cellar.sight, cellar.shards, cellar.queue),
        (Sight::tiles(4, 3), Some(2), Some(99))
    );
    assert_eq!((cellar.map.name(), cellar.map.tile_size()), ("cellar", (16, 16)));
    assert_eq!(cellar.map.entry("stairs"), Some(Tile::new(2, 3)));
}

pub fn save() -> Save {
    let mut world = World::builder().stepped().unwrap();
    furnish(&mut world).unwrap();
    world.start_save(SaveOptions::new().request(77).game_bytes("loot")).unwrap().wait().unwrap()
}

#[test]
fn all_that_was_set_reads_back() {
    let mut world = World::builder().stepped().unwrap();
    furnish(&mut world).unwrap();
    check(&mut world);
}

#[test]
fn all_that_was_set_survives_a_save() {
    check(&mut crate::restored(&save(), &Restore::new()).0);
}

#[test]
fn a_restored_world_makes_up_no_id_twice() {
    let (mut world, report) = crate::restored(&save(), &Restore::new());
    let again = world.open_map(&yard(), MapOptions::new().name("again").populate(true)).unwrap();
    let wolf = world.query(again).unwrap().all(Kind::Monster)[0].id();
    assert!(report.entities.iter().all(|entity| entity.id() < wolf));
}

#[test]
fn timers_keep_their_time_under_another_tick_length() {
    let mut world = World::builder().tick(ms(20)).stepped().unwrap();
    world.restore(&save(), &Restore::new()).unwrap();
    assert_eq!(world.read_entity(world.entity(3).unwrap()).unwrap().respawns_in, Some(ms(400)));
    assert_eq!(world.read_map(world.maps()[0]).unwrap().hazards[0].ends_in, ms(900));
}
