//! A gateway's clients outlast the server.

use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nearcast::__private::bots::{Bots, Options};
use nearcast::client::{Client, CloseCode, Player};
use nearcast::{
    Event, Hazard, Kind, MapOptions, Mode, Pos, Rect, Server, ServerBuilder, Step, TokenKey, Wants,
};

use crate::additions::join_wanting;
use crate::playing::{play_until, seen_ticks};
use crate::process::{GATEWAY_SECRET, Process, gateway_command};
use crate::stage::*;

const LONG: Duration = Duration::from_secs(100);

/// A gateway that reconnects, and the server that it has now.
struct Site {
    stage: Option<Stage>,
    gateway: Process,
    link: SocketAddr,
}

fn stage_on(link: SocketAddr, adjust: impl FnOnce(ServerBuilder) -> ServerBuilder) -> Stage {
    Stage::with(Way::Direct, MapOptions::new(), |it| adjust(it.gateway(link, GATEWAY_SECRET)))
}

impl Site {
    fn new(patience: &str) -> Site {
        let mut stage = stage_on(LOOPBACK.into(), |server| server);
        let link = stage.server().gateway_address().unwrap();
        let gateway = Process::start(gateway_command(link).args(["--reconnect", patience]));
        stage.address = gateway.address;
        Site { stage: Some(stage), gateway, link }
    }

    fn stage(&mut self) -> &mut Stage {
        self.stage.as_mut().unwrap()
    }

    /// Replaces the server and its world with new ones.
    fn restart(&mut self, adjust: impl FnOnce(ServerBuilder) -> ServerBuilder) -> &mut Stage {
        self.stage = None;
        let stage = self.stage.insert(stage_on(self.link, adjust));
        stage.address = self.gateway.address;
        stage
    }
}

fn missing(stage: &Stage) -> Vec<u64> {
    stage.events(|event| if let Event::Missing { id, .. } = event { Some(*id) } else { None })
}

#[test]
fn a_player_outlasts_its_token_and_is_held_until_the_game_spawns_it_again() {
    let mut site = Site::new("5m");
    site.stage().spawn(7, Kind::Player, MIDDLE);
    let token = key().issue(7, Duration::from_secs(3));
    let mut client = entered(site.stage().knock(&token));
    eventually(|| site.stage().world.now() > 85);
    assert_eq!(closed(&mut site.stage().knock(&token)).code, CloseCode::Login);
    stroll(&mut client);
    let reset = client.view().reset();

    let stage = site.restart(|server| server);
    eventually(|| missing(stage) == [7]);
    client.send(b"while it was away").unwrap();
    client.step(Step::new(Mode::Walk, Pos::new(2056, 2048))).unwrap();
    client.ping(9).unwrap();
    until(&mut client, |update, _| update.pong == Some(9));
    stage.spawn(7, Kind::Player, Pos::new(2040, 2048));
    until(&mut client, |update, _| update.enter);
    assert_eq!(client.view().me().map(|me| (me.id, me.pos)), Some((7, Pos::new(2040, 2048))));
    assert_ne!(client.view().reset(), reset);
    stroll(&mut client);
    let heard = |event: &Event| match event {
        Event::Joined { .. } => Some("joined".to_owned()),
        Event::Message { bytes, .. } => Some(String::from_utf8_lossy(bytes).into_owned()),
        Event::Moved { to, .. } => Some(to.x.to_string()),
        _ => None,
    };
    eventually(|| stage.events(heard) == ["joined", "while it was away", "2041"]);
}

#[test]
fn a_client_gets_the_additions_that_it_asked_the_last_server_for() {
    let mut site = Site::new("5m");
    site.stage().spawn(7, Kind::Player, MIDDLE);
    let mut client = join_wanting(site.stage(), 7, Wants::POSE);
    site.restart(|server| server).spawn(7, Kind::Player, Pos::new(8, 8));
    until_view(&mut client, |view| view.me().unwrap().pos == Pos::new(8, 8));
    assert_eq!(client.view().wants(), Wants::POSE);
}

#[test]
fn a_clients_ticks_rise_and_its_hazards_last_though_the_new_world_counts_from_one() {
    let mut site = Site::new("5m");
    let mut client = site.stage().join(7, MIDDLE);
    eventually(|| site.stage().world.now() > 60);
    stroll(&mut client);
    let stage = site.restart(|server| server);
    let fire = Hazard::new("fire", Rect::new(2100, 2100, 32, 32), LONG, LONG);
    let id = stage.world.add_hazard(stage.map, fire).unwrap().get();
    stage.spawn(7, Kind::Player, MIDDLE);
    until(&mut client, |update, _| update.enter);
    until_view(&mut client, |view| view.hazards().any(|hazard| hazard.id == id));
    let ticks_left = client.view().hazards().next().unwrap().ends - client.view().tick();
    assert!(u64::from(ticks_left) + stage.world.now() >= 2000, "{ticks_left}");
    stroll(&mut client);
}

#[cfg(unix)]
#[test]
fn guests_of_another_world_join_anew_and_take_nobodys_place() {
    let mut site = Site::new("5m");
    let options = Options { maps: vec![plain()], ..Options::new(site.gateway.address, 50) };
    let bots = Bots::start(options).unwrap();
    bots.walk_for(Duration::from_millis(500), &AtomicBool::new(false), |_, _| {});
    site.gateway.signal("STOP");
    let stage = site.restart(|server| server);
    // It gets an id that one of the bots had.
    let mut first = Client::connect(stage.server().addresses()[0], None).unwrap();
    site.gateway.signal("CONT");
    eventually(|| bots.counters().displaced >= 45);
    stroll(&mut first);
    let report = bots.finish();
    assert_eq!(report.problems, [""; 0]);
    assert!(report.counters.id_changes > 0 && report.counters.dropped == 0);
    assert_eq!(site.stage().disconnects("replaced"), 0);
}

#[test]
fn a_ticket_is_no_good_under_another_login_secret() {
    let mut site = Site::new("5m");
    let mut client = site.stage().join(7, MIDDLE);
    let stage = site.restart(|server| server.logins(TokenKey::new([7; 32]).unwrap()));
    assert_eq!(closed(&mut client).code, CloseCode::Login);
    assert_eq!(missing(stage), [0; 0]);
}

#[cfg(unix)]
#[test]
fn a_held_client_does_not_replace_a_later_login() {
    let mut site = Site::new("5m");
    let mut held = site.stage().join(7, MIDDLE);
    site.gateway.signal("STOP");
    let stage = site.restart(|server| server);
    stage.address = stage.server().addresses()[0];
    let mut later = stage.join(7, MIDDLE);
    site.gateway.signal("CONT");
    assert_eq!(closed(&mut held).code, CloseCode::Replaced);
    stroll(&mut later);
}

#[test]
fn a_gateway_lets_its_clients_go_after_its_time_and_serves_again_when_the_server_is_back() {
    let mut site = Site::new("300ms");
    let mut client = entered(site.stage().knock(""));
    site.stage = None;
    assert_eq!(closed(&mut client).code, CloseCode::Shutdown);
    let stage = site.restart(|server| server);
    eventually(|| stage.server().stats().gateway_links() == 1);
    eventually(|| Client::connect(stage.address, None).is_ok());
}

#[cfg(unix)]
#[test]
fn guests_stay_while_their_gateway_may_be_back_and_go_when_it_ends_in_order() {
    let limits = nearcast::ServerLimits::new().idle_timeout(Duration::from_secs(1));
    let mut site = Site::new("5m");
    site.restart(|server| server.limits(limits));
    let mut guest = entered(site.stage().knock(""));
    let (id, pos) = (guest.view().me().unwrap().id, stroll(&mut guest));
    site.gateway.signal("STOP");
    eventually(|| site.stage().server().stats().gateway_links() == 0);
    site.gateway.signal("CONT");
    until(&mut guest, |update, _| update.enter);
    assert_eq!(guest.view().me().map(|me| (me.id, me.pos)), Some((id, pos)));

    site.gateway.signal("TERM");
    assert_eq!(closed(&mut guest).code, CloseCode::Shutdown);
    let ended = site.stage().world.now();
    eventually(|| site.stage().world.entity(id).is_none());
    assert!(site.stage().world.now() < ended + 500, "it had the grace period");
}

#[test]
fn bots_that_seek_portals_cross_again_and_again_and_none_is_displaced() {
    let mut world = nearcast::World::builder().tick(Duration::from_millis(10)).real_time().unwrap();
    let maps = [("east", "west"), ("west", "east")].map(|(name, other)| {
        let mut map = nearcast::Map::new(name, 128, 128).unwrap();
        let landing = nearcast::Tile::new(0, 0);
        map.add_portal(nearcast::Portal::new(Rect::new(96, 64, 32, 32), other, landing)).unwrap();
        map
    });
    let [start, _] = maps.each_ref().map(|map| world.open_map(map, MapOptions::new()).unwrap());
    let server = Server::builder().listen(LOOPBACK).guests(start).start(&world).unwrap();
    let options = Options::new(server.addresses()[0], 5);
    let bots = Bots::start(Options { maps: maps.into(), portals: true, ..options }).unwrap();
    eventually(|| bots.counters().map_changes >= 20);
    let counters = bots.finish().counters;
    assert_eq!((counters.displaced, counters.id_changes, counters.violations), (0, 0, 0));
    assert!(counters.longest_gap >= Duration::from_millis(5) && counters.corrections == 0);
}

#[test]
fn a_player_names_the_new_servers_tick_though_the_gateway_has_renumbered_it() {
    let mut site = Site::new("5m");
    let mut player = Player::builder().connect(site.gateway.address).unwrap();
    play_until(&mut player, |player| player.view().tick() > 20);
    let reset = player.view().reset();
    let stage = site.restart(|server| server);
    play_until(&mut player, |player| {
        player.view().reset() != reset && stage.world.now() > 8 && player.round_trip().is_some()
    });
    assert!(player.server_tick() > stage.world.now() as f64 + 10.0);
    player.send(b"fire").unwrap();
    eventually(|| !seen_ticks(stage).is_empty());
    assert!(seen_ticks(stage)[0].is_some_and(|seen| seen < stage.world.now()));
}
