//! What a backend that comes back can learn.

use std::time::Duration;

use nearcast::Kind::{Npc, Player};
use nearcast::{Mode, Pos};

use crate::peer::{Peer, socket};
use crate::schema::backend::*;
use crate::schema::frame::{Kind, TileChange, TileClass};
use crate::stage::{Stage, frame, wait_for};

#[test]
fn the_world_goes_on_without_a_backend_and_the_next_one_reads_all_of_it() {
    let stage = Stage::new();
    let mut first = Peer::over(socket(stage.backend.address()));
    let run = first.greet(false).run();
    (1..=3).for_each(|id| _ = first.spawn((id, "plain"), Player, 100, 100));
    put!(first, "cellar", OpenMap(OpenMapArgs { size: Some(&Size::new(640, 320)) }));
    let at = Point::new(7, 8);
    for id in [4, u64::MAX] {
        put!(
            first,
            (id, "cellar"),
            Spawn(SpawnArgs {
                kind: Some(Kind::Item),
                at: Some(&at),
                dir: 2,
                state: first.bytes("key"),
                respawn_ms: Some(999_999),
            })
        );
    }
    put!(first, 4, Kill(KillArgs {}));
    put!(first, "plain", SetTile(SetTileArgs { tile: Some(&at), blocked: true }));
    let (area, corners) = (Rect::new(900, 900, 9, 9), [(900, 0), (999, 0), (999, 99)]);
    let corners = corners.map(|(x, y)| Point::new(x, y));
    let mut hazards = Vec::new();
    for name in ["gone", "kept"] {
        let polygon = Some(first.out.create_vector(&corners));
        let region = RegionArgs { name: first.text(name), polygon, ..Default::default() };
        let region = Some(Region::create(&mut first.out, &region));
        put!(first, "plain", AddRegion(AddRegionArgs { area: region }));
        hazards.push(
            ask!(
                first,
                "plain",
                AddHazard(AddHazardArgs {
                    name: first.text(name),
                    rect: Some(&area),
                    lasts_ms: 999_999,
                    every_ms: 70,
                    look: 5,
                })
            )
            .hazard(),
        );
    }
    put!(first, "plain", RemoveRegion(RemoveRegionArgs { name: first.text("gone") }));
    put!(first, "plain", RemoveHazard(RemoveHazardArgs { hazard: hazards[0] }));
    put!(first, "plain", SetSeams(SetSeamsArgs { heights: Some(first.out.create_vector(&[800])) }));

    // Of the two joins it deals with one.
    let (mut stays, leaves) = (stage.client(1), stage.client(2));
    first.until(|first| first.events.len() == 2);
    first.events_done = 1;
    first.settle();
    let last_request = first.last_id;
    drop(first);
    wait_for(|| !stage.backend.is_linked());
    stays.step(nearcast::Step::new(Mode::Walk, Pos::new(110, 100))).unwrap();
    frame(&mut stays, |_, view| view.me().unwrap().pos.x == 110);
    drop(leaves);

    let mut second = Peer::over(socket(stage.backend.address()));
    let welcome = second.greet(false);
    assert_eq!((welcome.run(), welcome.last_request(), welcome.tick_ms()), (run, last_request, 10));
    // The join, the move and the leaving: each is missed or told, whenever the link came up.
    second.until(|second| second.missed + second.events.len() as u64 == 3);
    second.settle();
    assert!(second.missed >= 1 && second.missed + second.events.len() as u64 == 3);

    let all = second.list(2);
    let brief = all.iter().map(|it| (it.id(), it.map().unwrap(), it.connected(), it.absent()));
    let players =
        [(1, "plain", true, false), (2, "plain", false, false), (3, "plain", false, false)];
    let items = [(4, "cellar", false, true), (u64::MAX, "cellar", false, false)];
    assert_eq!(Vec::from_iter(brief), [&players[..], &items].concat());
    assert_eq!(all[0].at(), Some(&Point::new(110, 100)));
    assert_eq!((all[4].kind(), all[4].at(), all[4].dir()), (Kind::Item, Some(&at), 2));
    assert_eq!(all[4].state().unwrap().bytes(), b"key");

    let maps = ask!(second, 0, ListMaps(ListMapsArgs {})).maps().unwrap();
    let maps = maps.iter().map(|map| (map.name().unwrap(), map.size().unwrap().y()));
    assert_eq!(Vec::from_iter(maps), [("plain", 4096), ("cellar", 320)]);
    let plain = ask!(second, "plain", ReadMap(ReadMapArgs {})).maps().unwrap().get(0);
    assert!(plain.doors().unwrap().iter().eq([&TileChange::new(7, 8, true, TileClass(0))]));
    assert!(plain.seams().unwrap().iter().eq([768]));
    let (regions, live) = (plain.regions().unwrap(), plain.hazards().unwrap());
    assert_eq!((regions.len(), regions.get(0).name(), live.len()), (1, "kept", 1));
    assert!(regions.get(0).polygon().unwrap().iter().eq(&corners));
    let live = live.get(0);
    assert_eq!(
        (live.id(), live.rect(), live.every_ms(), live.look()),
        (hazards[1], Some(&area), 70, 5)
    );
}

#[test]
fn an_answer_too_large_for_a_query_is_refused_and_comes_in_pages_as_a_list() {
    let mut stage = Stage::new();
    let (mut game, map) = (stage.link(), stage.world.map("plain").unwrap());
    for id in 0..4200 {
        let spawn = || nearcast::Spawn::new(id, Npc, map, Pos::new(9, 9)).state(&[1; 4096]);
        wait_for(|| stage.world.spawn(spawn()).is_ok());
    }
    game.settle();
    let all = ask!(game, "plain", Query(QueryArgs { question: Question::All, states: true }));
    assert_eq!(all.refusal().unwrap().code(), RefusalCode::Limit);
    assert!(game.list(0).iter().map(Entity::id).eq(0..4200));
}

#[test]
fn the_next_backend_hears_who_expired_while_there_was_none_and_on_request_what_the_last_left_undone()
 {
    let mut stage = Stage::new();
    let key = nearcast::TokenKey::new(crate::SECRET).unwrap();
    let settings = nearcast::Server::builder().listen(([127, 0, 0, 1], 0)).logins(key);
    stage.server.reload(&settings.grace(Duration::ZERO), Duration::ZERO).unwrap();
    let map = stage.world.maps()[0];
    let mut expire = |id| {
        stage.world.spawn(nearcast::Spawn::new(id, Player, map, Pos::new(100, 200))).unwrap();
        drop(stage.client(id));
        wait_for(|| stage.world.entity(id).is_none());
        let gone = stage.world.now();
        wait_for(|| stage.world.now() > gone + 5);
        stage.backend.address()
    };
    let expired = |address, repeats| {
        let mut game = Peer::over(socket(address));
        let args = HelloArgs { version: 1, repeats, ..HelloArgs::default() };
        game.write(&crate::peer::hello_with(crate::SECRET, args));
        game.settle();
        let all = game.events.iter().filter(|it| it.kind() == EventKind::Expired);
        let ids =
            Vec::from_iter(all.map(|it| (it.entity(), it.name().unwrap(), it.at().unwrap().y())));
        (ids, game)
    };
    let address = expire(1);
    assert_eq!(expired(address, false).0, [(1, "plain", 200)]);
    let (again, mut game) = expired(address, true);
    assert_eq!(again, [(1, "plain", 200)]);
    game.events_done = game.events.len() as u64;
    game.settle();
    let (none, mut game) = expired(address, true);
    assert_eq!(none, []);
    expire(2);
    game.event(EventKind::Expired, 2);
    assert_eq!(expired(address, false).0, []);
}

#[test]
fn a_reload_keeps_the_backend_and_gives_it_the_new_maps_and_secret() {
    const NEW: &str = "the secret for games from now on";
    let stage = Stage::new();
    let mut game = stage.link();
    let cave = nearcast::Map::demo_cave();
    let settings = nearcast::Backend::builder(stage.backend.address(), NEW).offer(&cave);
    stage.backend.reload(&settings, Duration::from_secs(600)).unwrap();
    game.settle();
    put!(game, "den", OpenMap(OpenMapArgs { source: game.text("cave") }));
    game.settle();
    let is_let_in = |secret| {
        let mut game = Peer::over(socket(stage.backend.address()));
        game.write(&crate::peer::hello(1, secret, false));
        game.read().welcome().is_some()
    };
    assert!(is_let_in(NEW) && is_let_in(crate::SECRET));
    stage.backend.reload(&settings, Duration::ZERO).unwrap();
    wait_for(|| !is_let_in(crate::SECRET));
    assert!(is_let_in(NEW));
}

#[test]
fn a_save_keeps_the_expiries_that_no_backend_was_sent() {
    let mut stage = Stage::new();
    let key = nearcast::TokenKey::new(crate::SECRET).unwrap();
    let settings = nearcast::Server::builder().listen(([127, 0, 0, 1], 0)).logins(key);
    stage.server.reload(&settings.grace(Duration::ZERO), Duration::ZERO).unwrap();
    let spawn = nearcast::Spawn::new(1, Player, stage.world.maps()[0], Pos::new(100, 200));
    stage.world.spawn(spawn).unwrap();
    drop(stage.client(1));
    let mut told = None;
    wait_for(|| {
        let mut world = nearcast::World::builder().real_time().unwrap();
        world.restore(&stage.world.save().unwrap(), &nearcast::Restore::new()).unwrap();
        let backend = nearcast::Backend::builder(([127, 0, 0, 1], 0), crate::SECRET);
        let backend = backend.start(&world).unwrap();
        let mut game = Peer::link(backend.address());
        game.settle();
        told = game.events.pop_front();
        told.is_some()
    });
    let told = told.map(|it| (it.kind(), it.entity(), it.name(), it.at().map(Point::y)));
    assert_eq!(told, Some((EventKind::Expired, 1, Some("plain"), Some(200))));
}

#[test]
fn what_a_backend_set_it_reads_back_at_once() {
    let stage = Stage::new();
    let mut game = stage.link();
    let (size, walls) = (Size::new(320, 64), Some(game.out.create_vector(&[Point::new(9, 1)])));
    put!(
        game,
        "cellar",
        OpenMap(OpenMapArgs { size: Some(&size), walls: walls, occupancy: true, margin: 5 })
    );
    (1..=2).for_each(|id| _ = game.spawn((id, "cellar"), Player, 10, 20));
    put!(game, 1, SetSpeeds(SetSpeedsArgs { walk: 7, run: 8 }));
    put!(game, 1, SetLayers(SetLayersArgs { is_in: 2, sees: 3 }));
    put!(game, 1, SetCap(SetCapArgs { cap: Some(0) }));
    put!(game, 1, Pin(PinArgs { other: 2 }));
    put!(game, 2, Spectate(SpectateArgs { through: Some(1) }));
    let ids = Some(game.out.create_vector(&[2u64, 99, 1]));
    let read = ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: ids })).settings().unwrap();
    assert!(read.iter().map(|it| (it.id(), it.eye_through())).eq([(2, Some(1)), (1, None)]));
    let first = read.get(1);
    assert_eq!((first.map(), first.at()), (Some("cellar"), Some(&Point::new(10, 20))));
    assert_eq!((first.walk(), first.run(), first.is_in(), first.sees()), (7, 8, 2, 3));
    assert!(
        first.pins().unwrap().iter().eq([2]) && (first.cap(), first.budget()) == (Some(0), None)
    );

    let map = ask!(game, "cellar", ReadMap(ReadMapArgs { opening: true, walls: true }));
    let (map, opening) = map.maps().map(|it| (it.get(0), it.get(0).opening().unwrap())).unwrap();
    assert_eq!((opening.size(), opening.occupancy(), opening.margin()), (Some(&size), true, 5));
    assert_eq!(map.walls().unwrap().bytes(), [0, 0, 0, 0b10]);
    let ids = Some(game.out.create_vector(&[1u64; 1025]));
    let refused = ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: ids })).refusal().unwrap();
    assert_eq!(refused.code(), RefusalCode::Limit);
}
