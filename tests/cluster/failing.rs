//! Hosts and etcd that die, stop and come back.

use nearcast::Kind;

use crate::game::Player;
use crate::rig::{HOSTS, Rig, until};
use crate::schema::backend::*;

fn saved_only_on_request() -> Rig {
    let mut rig = Rig::bare();
    rig.save_every = "3600s";
    rig.filled()
}

pub fn a_killed_hosts_maps_go_on_from_their_last_save() {
    let mut rig = saved_only_on_request();
    let mut game = rig.game();
    [(1, "m0"), (2, "m0"), (3, "m1")]
        .into_iter()
        .for_each(|(id, map)| game.make(id, map, Kind::Player));
    game.make(4, "m0", Kind::Npc);
    assert!(game.save());
    let players = [1, 2, 3].map(|id| Player::join(rig.gateways[1].clients, id));
    // No save has these. The handoffs count all the same.
    game.make(5, "m0", Kind::Npc);
    game.send_to(2, "m2");
    game.send_to(3, "m3");
    game.settle();
    players[2].plays_on("m3");

    rig.hosts.remove("a");
    let refusal = until("a request is refused", || {
        ask!(game, "m0", Query(QueryArgs { question: Question::All }))
            .refusal()
            .filter(|it| it.code() == RefusalCode::Unavailable)
    });
    assert!(refusal.text().unwrap().contains("m0"), "{refusal:?}");
    game.make(6, "m1", Kind::Npc);
    players.iter().zip(["m0", "m2", "m3"]).for_each(|(player, map)| player.plays_on(map));
    game.finds(&[(1, "m0"), (2, "m2"), (3, "m3"), (4, "m0"), (6, "m1")]);
    game.until(|game| game.events.iter().any(|it| it.kind() == EventKind::RolledBack));
    assert_ne!(game.missed, 0);

    rig.start_host("a");
    rig.operate(&["move", "m0", "a"]);
    players[0].plays_on("m0");
}

pub fn nothing_that_a_fenced_host_does_is_seen_or_kept() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    game.make(1, "m0", Kind::Player);
    game.make(2, "m0", Kind::Npc);
    assert!(game.save());
    let player = Player::join(rig.gateways[0].clients, 1);
    player.plays_on("m0");

    rig.hosts["a"].signal("STOP");
    until("m0 has a new host", || rig.host_of("m0").filter(|it| it != "a"));
    player.plays_on("m0");
    game.finds(&[(1, "m0"), (2, "m0")]);
    put!(game, 2, Despawn(DespawnArgs {}));
    game.teleport(1, "m1");
    player.plays_on("m1");

    rig.hosts["a"].signal("CONT");
    until("it has joined again", || {
        (rig.operate(&["status"])["hosts"][0]["name"] == "a").then_some(())
    });
    rig.spread();
    assert_eq!(game.census().unwrap(), [(1, "m1")]);
    game.teleport(1, "m0");
    player.plays_on("m0");
}

pub fn players_play_on_without_etcd() {
    let mut rig = Rig::bare().filled();
    let mut game = rig.game();
    game.make(1, "m0", Kind::Player);
    game.add_inn("m0");
    game.make(2, "m0", Kind::Player);
    game.event(EventKind::RegionEnter, 2);
    game.teleport(2, "m1");
    let players = [1, 2].map(|id| Player::join(rig.gateways[0].clients, id));
    players[1].plays_on("m1");

    rig.etcd.process = None;
    game.make(3, "m2", Kind::Npc);
    game.teleport(1, "m3");
    players[0].plays_on("m3");
    // For longer than a lease.
    (0..20).for_each(|_| players[1].plays_on("m1"));
    let recall = put!(game, 2, Recall(RecallArgs {}));
    assert_eq!(game.event(EventKind::Refused, 2).request(), recall);
    rig.etcd.start();
    until("a handoff works again", || {
        let request = game.send_to(2, "m2");
        game.answer(request);
        game.census().filter(|it| it[..] == [(1, "m3"), (2, "m2"), (3, "m2")])
    });
    players[1].plays_on("m2");
    assert_eq!(game.missed, 0, "no map is rolled back");
}

pub fn a_cluster_that_was_stopped_starts_where_it_was() {
    let mut rig = saved_only_on_request();
    let mut game = rig.game();
    game.make(1, "m0", Kind::Player);
    game.make(2, "m1", Kind::Npc);
    game.settle();
    let player = Player::join(rig.gateways[0].clients, 1);
    rig.hosts.values().for_each(|host| host.signal("TERM"));
    rig.hosts.values_mut().for_each(|host| assert!(host.0.wait().unwrap().success()));
    rig.start_host(HOSTS[1]);
    player.plays_on("m0");
    game.finds(&[(1, "m0"), (2, "m1")]);
    assert!(rig.gateways.iter_mut().all(|it| it.process.is_running()));
}
