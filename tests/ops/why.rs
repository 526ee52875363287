//! Why A does or does not see B.

use std::time::Duration;

use nearcast::client::Client;
use nearcast::{Eye, Kind, Map, MapOptions, Pos, Server, Sight, Spawn, TokenKey};

use crate::http::*;

/// Waits for this verdict with exactly these causes, and returns the first one's words and figures.
#[track_caller]
fn verdict(it: &Watched, (a, b): (u64, u64), sees: bool, causes: &[&str]) -> String {
    let answer = get_until(it.address, &format!("/api/entities/{a}/sees/{b}"), |answer| {
        let json = answer.json();
        let given =
            json["causes"].as_array().unwrap().iter().map(|it| it["cause"].as_str().unwrap());
        json["sees"] == sees && given.eq(causes.iter().copied())
    });
    let first = &answer.json()["causes"][0];
    format!("{} {}", first["text"].as_str().unwrap(), first["detail"].as_str().unwrap_or_default())
}

fn log_in(it: &Watched, id: u64) -> (Server, Client) {
    let key = TokenKey::new("a secret for logins in tests").unwrap();
    let server = Server::builder().listen(([127, 0, 0, 1], 0)).logins(key.clone());
    let server = server.start(&it.world).unwrap();
    let client = Client::connect(server.addresses()[0], Some(&key.issue(id, PATIENCE))).unwrap();
    (server, client)
}

#[test]
fn each_rule_of_sight_is_named_when_it_decides() {
    let options = MapOptions::new().sight(Sight::blocks().margin(32));
    let mut it = Watched::new(&Map::new("plain", 8192, 8192).unwrap(), options);
    let (a, b) = (it.spawn(1, Kind::Npc, 100, 100), it.spawn(2, Kind::Player, 1150, 100));
    let pair = (1, 2);
    verdict(&it, (1, 1), false, &["same"]);
    verdict(&it, pair, true, &["in_window"]);
    verdict(&it, (2, 1), true, &["in_window", "no_client"]);

    it.world.place(b, Pos::new(1160, 100)).unwrap();
    get_until(it.address, "/api/entities/1/sees/2", |it| {
        it.text().contains("margin of 32 px keeps B")
    });
    it.world.place(b, Pos::new(1600, 5000)).unwrap();
    assert!(verdict(&it, pair, false, &["out_of_range"]).contains("4 across and 13 down"));
    it.world.set_layers(b, 0b100, 1).unwrap();
    assert!(verdict(&it, pair, false, &["layers", "out_of_range"]).contains("0b100"));
    it.world.set_far_visible(b, Some(13)).unwrap();
    verdict(&it, pair, false, &["layers"]);
    it.world.pin(a, b, true).unwrap();
    verdict(&it, pair, true, &["pinned"]);
    it.world.pin(a, b, false).unwrap();
    it.world.set_layers(b, 1, 1).unwrap();
    verdict(&it, pair, true, &["far_visible"]);
    it.world.spectate(b, Eye::At(Pos::new(8000, 8000))).unwrap();
    verdict(&it, pair, false, &["spectator"]);
    assert!(verdict(&it, (2, 1), false, &["out_of_range"]).contains("looks from (8000, 8000)"));

    let cave = it.world.open_map(&Map::demo_cave(), MapOptions::new()).unwrap();
    it.world.change_map(b, cave, Pos::new(300, 880)).unwrap();
    assert!(verdict(&it, pair, false, &["other_map"]).contains("cave"));
    let wolf = Spawn::new(3, Kind::Monster, it.map, Pos::new(90, 90)).respawn_after(10 * PATIENCE);
    let wolf = it.world.spawn(wolf).unwrap();
    verdict(&it, (1, 3), true, &["in_window"]);
    it.world.kill(wolf).unwrap();
    verdict(&it, (1, 3), false, &["absent"]);
}

#[test]
fn the_way_that_b_is_told_to_come_is_just_enough() {
    for margin in [0, 40] {
        let options = MapOptions::new().sight(Sight::blocks().margin(margin));
        let mut it = Watched::new(&Map::new("plain", 8192, 8192).unwrap(), options);
        // Its window runs from 3,072 to 4,991 on both axes.
        it.spawn(1, Kind::Npc, 4000, 4000);
        let cases = [
            ((5300, 4000), "41 tiles east of A", (-1, 0), [10, 11], "west"),
            ((4032, 2752), "1 tile east and 39 tiles north of A", (0, 1), [10, 12], "south"),
        ];
        for (id, ((x, y), place, (dx, dy), tiles, heading)) in (2..).zip(cases) {
            let (b, tiles) = (it.spawn(id, Kind::Npc, x, y), tiles[usize::from(margin > 0)]);
            let said = verdict(&it, (1, id), false, &["out_of_range"]);
            let wanted = format!("{place}. It would show if it came {tiles} tiles {heading}.");
            assert!(said.starts_with(&format!("B is too far away: {wanted}")), "{said}");

            let after = |tiles: i32| Pos::new(x + 32 * dx * tiles, y + 32 * dy * tiles);
            it.world.place(b, after(tiles - 1)).unwrap();
            get_until(it.address, &format!("/api/entities/1/sees/{id}"), |answer| {
                answer.text().contains(&format!("came 1 tile {heading}."))
            });
            it.world.place(b, after(tiles)).unwrap();
            verdict(&it, (1, id), true, &["in_window"]);
        }
    }
}

#[test]
fn under_a_cap_the_verdict_is_what_the_client_really_holds() {
    let mut it = Watched::plain();
    let player = it.spawn(100, Kind::Player, 500, 500);
    it.world.set_cap(player, Some(3)).unwrap();
    for id in 1..=6 {
        it.spawn(id, Kind::Item, 500 + 40 * id as i32, 500);
    }
    let (_server, mut client) = log_in(&it, 100);
    let shown = get_until(it.address, "/api/entities/100", |it| {
        let here = &it.json()["here"];
        here["withheldCount"] == 3 && here["held"].as_array().unwrap().len() == 3
    });
    assert_eq!(shown.json()["here"]["window"], serde_json::json!([-384, -384, 1920, 1920]));
    for _ in 0..6000 {
        if client.view().len() < 3 {
            client.wait(Duration::from_millis(10)).unwrap();
        }
    }
    for id in 1..=6 {
        match client.view().get(id) {
            Some(_) => verdict(&it, (100, id), true, &["in_window"]),
            None => verdict(&it, (100, id), false, &["cap", "in_window"]),
        };
    }
    it.world.set_cap(player, None).unwrap();
    verdict(&it, (100, 6), true, &["in_window"]);
}

#[test]
fn a_byte_budget_and_a_link_that_is_not_read_are_named() {
    let mut it = Watched::plain();
    let player = it.spawn(0, Kind::Player, 100, 100);
    it.world.set_budget(player, Some(64)).unwrap();
    let (_server, _unread) = log_in(&it, 0);
    for id in 1..=4000 {
        let item = Spawn::new(id, Kind::Item, it.map, Pos::new(100 + id as i32 / 4, 100));
        it.world.spawn(item.state(&[0; 2000])).unwrap();
    }
    assert!(verdict(&it, (0, 4000), false, &["budget", "in_window"]).contains("64 bytes"));
    it.world.set_budget(player, None).unwrap();
    get_until(it.address, "/api/entities/0/sees/4000", |answer| {
        // The server notices a backlog when it has another frame to add.
        it.world.try_clone().unwrap().place(player, Pos::new(100, 100)).unwrap();
        answer.text().contains("backed_up")
    });
}

#[test]
fn a_wall_that_hides_is_named() {
    let mut map = Map::new("halves", 2048, 2048).unwrap();
    (0..64).for_each(|y| map.set_blocked(nearcast::Tile::new(20, y), true).unwrap());
    let mut it = Watched::new(&map, MapOptions::new().walls_hide(true));
    let (a, b) = (it.spawn(1, Kind::Npc, 600, 100), it.spawn(2, Kind::Npc, 700, 100));
    assert!(verdict(&it, (1, 2), false, &["wall"]).contains("3 tiles east of A"));
    it.world.pin(a, b, true).unwrap();
    verdict(&it, (1, 2), true, &["pinned"]);
}
