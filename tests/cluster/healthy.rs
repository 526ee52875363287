//! A cluster in which nothing fails.

use nearcast::Kind;
use serde_json::json;

use crate::game::Player;
use crate::http;
use crate::peer::Peer;
use crate::rig::{HOSTS, MAPS, Rig, until};
use crate::schema::backend::*;

pub fn guests_go_through_portals_while_maps_move() {
    let rig = Rig::bare().filled();
    let bots = [0, 1].map(|gateway| rig.bots(gateway, 10, 14));
    until("some guests have left host a", || {
        let status = rig.operate(&["status"]);
        (status["hosts"][1]["players"] != 0 || status["hosts"][2]["players"] != 0).then_some(())
    });
    rig.operate(&["drain", "a"]);
    assert_eq!(rig.operate(&["status"])["hosts"][0]["maps"], json!([]));
    assert!(!rig.attempt(&["move", "m1", "a"]).status.success());
    MAPS.iter().for_each(|map| drop(rig.operate(&["move", map, "b"])));
    assert_eq!(rig.operate(&["move", "m0", "b"])["moved"].as_array().map_or(0, Vec::len), 0);
    rig.operate(&["balance"]);
    assert_ne!(rig.operate(&["status"])["hosts"][2]["maps"], json!([]));
    http::get_until(rig.gateways[0].page, "/api/cluster", |it| {
        it.json()["hosts"][0]["draining"] == true
    });
    for report in bots.map(|it| it.report()) {
        for zero in ["failed", "dropped", "violations", "id_changes", "displaced"] {
            assert_eq!(report[zero], 0, "{zero}: {report}");
        }
        assert_ne!(report["map_changes"], 0);
    }
}

pub fn a_game_sees_one_world() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    let mut watcher = Peer::named(rig.gateways[1].backend, "watcher", &["m2"], &[EventKind::Moved]);
    watcher.read();
    game.make(1, "m0", Kind::Player);
    game.make(2, "m0", Kind::Npc);
    game.make(3, "m1", Kind::Npc);
    let twin = game.spawn((1, "m1"), Kind::Player, 64, 64);
    assert_eq!(game.answer(twin).refusal().unwrap().code(), RefusalCode::DuplicateId);
    let player = Player::join(rig.gateways[1].clients, 1);
    game.event(EventKind::Joined, 1);

    // In one batch: each request finds the entity where the one before has sent it.
    put!(game, 2, Attach(AttachArgs { carrier: 1 }));
    game.settle();
    for map in ["m1", "m2", "m0", "m4", "m2"] {
        game.send_to(1, map);
        let state = game.bytes(map);
        put!(game, 1, SetState(SetStateArgs { state: state }));
    }
    game.settle();
    assert_eq!(game.census().unwrap(), [(1, "m2"), (2, "m2"), (3, "m1")]);
    let ids = Some(game.out.create_vector(&[1_u64, 3]));
    let read = ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: ids })).settings().unwrap();
    assert_eq!((read.len(), read.get(0).state().unwrap().bytes()), (2, &b"m2"[..]));
    assert_eq!(read.get(0).riders().unwrap().get(0), 2);
    player.plays_on("m2");
    watcher.event(EventKind::Moved, 1);

    rig.operate(&["move", "m2", "b"]);
    rig.operate(&["move", "m1", "a"]);
    player.plays_on("m2");
    put!(game, 3, Place(PlaceArgs { to: Some(&Point::new(99, 99)) }));
    game.settle();
    assert_eq!(game.pos(3), (99, 99));
    assert_eq!(Vec::from_iter(game.list(2).iter().map(Entity::id)), [1, 2, 3]);

    let source = game.text("m0");
    put!(game, "instance", OpenMap(OpenMapArgs { source: source }));
    game.send_to(1, "instance");
    game.settle();
    player.plays_on("instance");
    assert_eq!(ask!(game, 0, ListMaps(ListMapsArgs {})).maps().unwrap().len(), 7);
    game.send_to(1, "m5");
    game.settle();
    put!(game, "instance", CloseMap(CloseMapArgs {}));
    game.settle();
    assert!(game.save());
    until("the instance is forgotten", || rig.host_of("instance").is_none().then_some(()));
    assert_eq!(game.missed, 0);
}

pub fn an_instance_opens_while_its_source_moves() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    game.open_keep("keep");
    game.settle();
    std::thread::scope(|scope| {
        let moves = scope.spawn(|| {
            HOSTS.repeat(2).iter().for_each(|host| drop(rig.operate(&["move", "keep", host])))
        });
        while !moves.is_finished() {
            let source = game.text("keep");
            put!(game, "instance", OpenMap(OpenMapArgs { source: source }));
            put!(game, "instance", CloseMap(CloseMapArgs {}));
            game.settle();
        }
    });
    assert_eq!((rig.host_of("keep").unwrap().as_str(), game.missed), ("c", 0));

    put!(game, "keep", CloseMap(CloseMapArgs {}));
    let source = game.text("keep");
    let late = put!(game, "instance", OpenMap(OpenMapArgs { source: source }));
    assert_eq!(game.answer(late).refusal().unwrap().code(), RefusalCode::UnknownMap);
}

pub fn a_host_keeps_its_prefix_when_projectiles_come_with_a_map() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    let mut prefix_on = |map: &'static str| {
        let (from, slow) = (Point::new(1040, 1600), Point::new(1, 0));
        let (from, slow) = (Some(&from), Some(&slow));
        let launch = ask!(game, map, Launch(LaunchArgs { start: from, velocity: slow, range: 60 }));
        assert_eq!(launch.refusal(), None);
        game.settle();
        launch.projectile() >> 40
    };
    let (of_a, of_b) = (prefix_on("m0"), prefix_on("m1"));
    assert_ne!(of_a, of_b);
    rig.operate(&["move", "m0", "b"]);
    rig.operate(&["move", "m1", "a"]);
    assert_eq!((prefix_on("m1"), prefix_on("m0")), (of_a, of_b));
}

pub fn requests_wait_for_those_who_are_between_two_hosts() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    game.make(1, "m0", Kind::Player);
    game.make(2, "m1", Kind::Player);
    game.send_to(1, "m1");
    put!(game, 2, Pin(PinArgs { other: 1 }));
    game.settle();

    game.send_to(1, "m2");
    game.send_to(2, "m0");
    put!(game, "m1", CloseMap(CloseMapArgs {}));
    game.settle();
    assert_eq!(Vec::from_iter(game.list(9).iter().map(Entity::id)), [1, 2]);
}

pub fn what_cannot_be_done_is_refused_by_name() {
    let mut rig = Rig::bare();
    rig.start_host("a");
    until("its maps run", || rig.host_of("m5"));
    let complaint = |output: std::process::Output| {
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(complaint(rig.attempt(&["move", "nowhere", "a"])).contains("nowhere"));
    assert!(complaint(rig.attempt(&["move", "m0", "nobody"])).contains("nobody"));
    assert!(complaint(rig.attempt(&["drain", "nobody"])).contains("nobody"));
    complaint(rig.attempt(&["drain", "a"]));
    assert!(complaint(rig.command(&["serve"]).output().unwrap()).contains("--"));
    let other_tick = rig.host_command("b").args(["--set", "world.tick=20ms"]).output();
    assert!(complaint(other_tick.unwrap()).contains("tick"));
    assert!(complaint(rig.host_command("a").output().unwrap()).contains("running already"));
    assert_eq!(rig.host_of("m0").unwrap(), "a");
}
