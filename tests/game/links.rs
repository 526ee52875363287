//! Several links at once.

use std::io::{Read, Write};
use std::time::Duration;

use nearcast::{Admin, Kind, Server, TokenKey};

use crate::SECRET;
use crate::peer::Peer;
use crate::schema::backend::*;
use crate::schema::frame::CloseCode;
use crate::stage::{Stage, wait_for};

fn link(stage: &Stage, name: &str, maps: &[&str], kinds: &[EventKind]) -> Peer {
    let mut peer = Peer::named(stage.backend.address(), name, maps, kinds);
    peer.last_id = peer.read().welcome().unwrap().last_request();
    peer
}

/// All that it has heard once the world has got past the requests so far.
fn heard(peer: &mut Peer) -> Vec<(EventKind, u64)> {
    ask!(peer, 0, Settle(SettleArgs {}));
    let tick = ask!(peer, "plain", Query(QueryArgs { question: Question::All })).tick();
    peer.until(|peer| peer.tick > tick);
    peer.events.drain(..).map(|event| (event.kind(), event.entity())).collect()
}

fn add_region(game: &mut Peer, map: &'static str) {
    let rect = Rect::new(0, 0, 64, 64);
    let region = RegionArgs { name: game.text("corner"), rect: Some(&rect), ..Default::default() };
    let area = Some(Region::create(&mut game.out, &region));
    put!(game, map, AddRegion(AddRegionArgs { area: area }));
}

#[test]
fn a_hello_replaces_only_the_link_of_its_name_and_goes_on_from_that_ones_requests() {
    let stage = Stage::new();
    let mut links = ["", "chat", "combat"].map(|name| link(&stage, name, &[], &[]));
    for (link, last_id) in links.iter_mut().zip([10, 20, 30]) {
        link.last_id = last_id;
        link.settle();
    }
    assert_eq!(link(&stage, "chat", &[], &[]).last_id, 21);
    assert_eq!(links[1].closed().0, CloseCode::Replaced);
    links[0].settle();
    assert_eq!(stage.link().last_id, 12);
    assert_eq!(links[0].closed().0, CloseCode::Replaced);
    links[2].settle();
}

#[test]
fn a_link_gets_the_events_of_its_maps_and_kinds_even_of_an_entity_that_has_gone_elsewhere() {
    use EventKind as Kinds;
    let stage = Stage::new();
    let mut game = stage.link();
    let mut plain = link(&stage, "plain", &["plain", "cave"], &[]);
    let mut caves = link(&stage, "caves", &["cave-*"], &[]);
    let mut leaves = link(&stage, "leaves", &[], &[Kinds::RegionLeave, EventKind(200)]);
    put!(game, "cave-1", OpenMap(OpenMapArgs { source: game.text("plain") }));
    add_region(&mut game, "plain");
    add_region(&mut game, "cave-1");
    game.settle();
    game.spawn((1, "plain"), Kind::Npc, 8, 8);
    game.settle();
    put!(game, (1, "cave-1"), Teleport(TeleportArgs { to: Some(&Point::new(8, 8)) }));
    game.settle();
    game.spawn((2, "cave-1"), Kind::Npc, 8, 8);
    put!(game, 2, Despawn(DespawnArgs {}));
    let all = heard(&mut game);
    assert_eq!(heard(&mut plain), [(Kinds::RegionEnter, 1), (Kinds::RegionLeave, 1)]);
    assert_eq!(heard(&mut caves), all[2..]);
    assert_eq!(all[2..4], [(Kinds::RegionEnter, 1), (Kinds::RegionEnter, 2)]);
    let left = all.iter().copied().filter(|it| it.0 == Kinds::RegionLeave);
    assert_eq!(heard(&mut leaves), Vec::from_iter(left));
}

#[test]
fn a_late_refusal_goes_to_the_link_that_asked_though_others_use_the_same_id() {
    let stage = Stage::new();
    let mut links = [("", ""), ("a", "elsewhere"), ("b", "plain")]
        .map(|(name, map)| link(&stage, name, &[map], &[EventKind::Message]));
    for (id, link) in (1..).zip(&mut links) {
        link.spawn((id, "plain"), Kind::Npc, 8, 8);
        assert_eq!(ask!(link, id, Recall(RecallArgs {})).request(), 2);
    }
    for (id, link) in (1..).zip(&mut links) {
        assert_eq!(link.event(EventKind::Refused, id).request(), 2);
        assert_eq!(heard(link), []);
    }
}

#[test]
fn a_link_that_waits_holds_up_no_other() {
    let stage = Stage::new();
    let (mut slow, mut quick) = (link(&stage, "slow", &[], &[]), link(&stage, "quick", &[], &[]));
    slow.spawn((1, "plain"), Kind::Npc, 8, 8);
    (0..100_000).for_each(|_| _ = put!(slow, 0, Settle(SettleArgs {})));
    slow.spawn((2, "plain"), Kind::Npc, 8, 8);
    slow.flush(false);
    wait_for(|| stage.world.entity(1).is_some());
    quick.spawn((3, "plain"), Kind::Npc, 8, 8);
    quick.settle();
    assert_eq!(Vec::from_iter(quick.list(0).iter().map(|it| it.id())), [1, 3]);
}

#[test]
fn each_name_is_owed_its_own_expiries_and_misses_only_what_it_subscribed_to() {
    let stage = Stage::new();
    let settings =
        Server::builder().listen(([127, 0, 0, 1], 0)).logins(TokenKey::new(SECRET).unwrap());
    stage.server.reload(&settings.grace(Duration::ZERO), Duration::ZERO).unwrap();
    let mut game = stage.link();
    let wishes = [("bank", EventKind::Expired), ("door", EventKind::Joined)];
    for (name, kind) in wishes {
        let mut away = link(&stage, name, &[], &[kind]);
        away.write(&[0; 4]);
        away.closed();
    }
    game.spawn((1, "plain"), Kind::Player, 8, 8);
    game.settle();
    drop(stage.client(1));
    game.event(EventKind::Expired, 1);
    let [mut bank, mut door] = wishes.map(|(name, kind)| link(&stage, name, &[], &[kind]));
    assert_eq!((heard(&mut bank), bank.missed), (vec![(EventKind::Expired, 1)], 0));
    assert_eq!((heard(&mut door), door.missed), (vec![], 1));
    assert_eq!(heard(&mut link(&stage, "new", &[], &[])), []);
}

#[test]
fn names_are_limited_and_the_one_away_for_longest_gives_way() {
    let stage = Stage::new();
    let refusal = |name: &str| Peer::named(stage.backend.address(), name, &[], &[]).closed().0;
    assert_eq!(refusal(&"n".repeat(256)), CloseCode::TooLarge);
    let mut links = Vec::from_iter((0..64).map(|it| link(&stage, &it.to_string(), &[], &[])));
    assert_eq!(refusal("one more"), CloseCode::Full);
    stage.link().settle();
    for leaver in &mut links[..2] {
        leaver.settle();
        leaver.write(&[0; 4]);
        leaver.closed();
    }
    let _more = link(&stage, "one more", &[], &[]);
    let back = link(&stage, "1", &[], &[]);
    assert_eq!((back.last_id, refusal("0")), (1, CloseCode::Full));
}

#[test]
fn each_link_has_its_metrics() {
    let stage = Stage::new();
    let admin = Admin::builder(([127, 0, 0, 1], 0)).start(&stage.world).unwrap();
    admin.watch_backend(&stage.backend);
    let mut chat = link(&stage, "the \"chat\"", &[], &[]);
    ask!(chat, 9, Despawn(DespawnArgs {}));
    chat.settle();
    wait_for(|| {
        let (mut socket, mut page) = (crate::peer::socket(admin.address()), String::new());
        let request = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
        socket.write_all(request.as_bytes()).unwrap();
        socket.read_to_string(&mut page).unwrap();
        [("connected", 1), ("requests_total", 2), ("refusals_total", 1)].iter().all(|(name, n)| {
            page.contains(&format!("\nnearcast_backend_{name}{{link=\"the \\\"chat\\\"\"}} {n}\n"))
        })
    });
}
