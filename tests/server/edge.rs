//! Framing, limits, timers and shutdown.

use std::io::{Read, Write};
use std::net::{Ipv6Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use flatbuffers::FlatBufferBuilder;
use nearcast::__private::bots::{Bots, Options};
use nearcast::client::{Client, CloseCode, View};
use nearcast::{Admin, Audience, Event, Kind, MapOptions, Pos, Server, ServerLimits, Spawn, World};

use crate::mischief::requests;
use crate::schema::client as schema;
use crate::stage::*;

both_ways!(
    bots_keep_exact_views,
    a_bad_request_closes_its_connection_with_a_reason_and_harms_no_other,
    requests_cut_into_single_bytes_arrive_whole_and_in_order,
    a_guest_is_despawned_when_its_connection_ends,
    a_shutdown_tells_the_clients_and_leaves_only_the_games_players,
    no_byte_on_the_socket_tells_of_a_hidden_entity,
);

fn limited(limits: ServerLimits) -> Stage {
    Stage::with(Way::Direct, MapOptions::new(), |server| server.limits(limits))
}

/// Reads to the end of the stream, and gives the code in its last frame.
fn last_word(mut stream: TcpStream) -> CloseCode {
    let mut bytes = Vec::new();
    eventually(|| stream.read_to_end(&mut bytes).is_ok());
    let (mut view, mut rest) = (View::new(), &bytes[..]);
    while let Some(prefix) = rest.first_chunk() {
        view.apply(rest.split_off(..4 + u32::from_le_bytes(*prefix) as usize).unwrap()).unwrap();
    }
    let close = view.update().close.as_ref().expect("no reason was given");
    assert!(!close.text.is_empty());
    close.code
}

fn hello_of_version(version: u32) -> Vec<u8> {
    let mut builder = FlatBufferBuilder::new();
    let hello =
        schema::Hello::create(&mut builder, &schema::HelloArgs { version, ..Default::default() });
    let args =
        schema::RequestArgs { body_type: schema::Body::Hello, body: Some(hello.as_union_value()) };
    let request = schema::Request::create(&mut builder, &args);
    builder.finish_size_prefixed(request, None);
    builder.finished_data().to_vec()
}

fn bots_keep_exact_views(way: Way) {
    let stage = Stage::new(way);
    let settle = Duration::from_secs(60);
    let bots =
        Bots::start(Options { maps: vec![plain()], settle, ..Options::new(stage.address, 60) })
            .unwrap();
    bots.walk_for(Duration::from_secs(1), &AtomicBool::new(false), |_, _| {});
    let report = bots.finish();
    assert_eq!(report.problems, [""; 0]);
    assert!(
        report.counters.connected == 60 && report.sightings > 0 && report.counters.moves_seen > 0
    );
    eventually(|| stage.disconnects("lost") == 60);
    let stats = stage.server().stats();
    assert_eq!((stats.accepted(), stats.connections()), (60, 0));
    assert!(stats.frames() >= report.counters.frames && stats.writes() <= stats.frames() + 120);
    assert!(stats.bytes_in() > 0 && stats.bytes_out() >= report.counters.bytes);
}

fn a_bad_request_closes_its_connection_with_a_reason_and_harms_no_other(way: Way) {
    let mut stage = Stage::new(way);
    let mut honest = stage.join(1, MIDDLE);
    let (hello, ping) = requests(|client| client.ping(1).unwrap());
    let noise = [&[8, 0, 0, 0][..], &[0xff; 8]].concat();
    let cases = [
        (noise.clone(), CloseCode::Malformed),
        (vec![0; 4], CloseCode::Malformed),
        (vec![0xff; 4], CloseCode::TooLarge),
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), CloseCode::TooLarge),
        (ping.clone(), CloseCode::Malformed),
        (hello_of_version(2), CloseCode::Version),
        (hello.repeat(2), CloseCode::Malformed),
        ([&hello[..], &noise].concat(), CloseCode::Malformed),
        ([hello, ping.repeat(1500)].concat(), CloseCode::Flood),
    ];
    for (bytes, code) in cases {
        let mut stream = socket(stage.address);
        stream.write_all(&bytes).unwrap();
        assert_eq!(last_word(stream), code, "{:?}", &bytes[..4]);
        stroll(&mut honest);
    }
    eventually(|| stage.server().stats().sessions() == 1);
}

fn requests_cut_into_single_bytes_arrive_whole_and_in_order(way: Way) {
    let stage = Stage::new(way);
    let sent = [vec![1; 10], vec![2; 16 * 1024], vec![3]];
    let (hello, messages) =
        requests(|client| sent.iter().for_each(|bytes| client.send(bytes).unwrap()));
    let mut stream = socket(stage.address);
    for byte in hello.iter().chain(&messages[..100]) {
        stream.write_all(&[*byte]).unwrap();
        std::thread::sleep(Duration::from_millis(1));
    }
    // The last bytes and the end of the stream come in one event.
    stream.write_all(&messages[100..]).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    let heard = || {
        stage.events(|event| match event {
            Event::Message { bytes, .. } => Some(bytes.to_vec()),
            _ => None,
        })
    };
    eventually(|| heard().len() == 3 && stage.disconnects("lost") == 1);
    assert_eq!(heard(), sent);
}

fn a_guest_is_despawned_when_its_connection_ends(way: Way) {
    let mut stage = Stage::new(way);
    let guest = entered(stage.knock(""));
    let me = guest.view().me().unwrap().clone();
    let mut watcher = stage.join(1, me.pos);
    until_view(&mut watcher, |view| view.get(me.id).is_some());
    drop(guest);
    until_view(&mut watcher, View::is_empty);
    assert_eq!(stage.world.entity(me.id), None);
    let comings_and_goings = || {
        stage.events(|event| match event {
            Event::Joined { entity, .. } if entity.id() == me.id => Some("joined"),
            Event::Left { entity, .. } if entity.id() == me.id => Some("left"),
            _ => None,
        })
    };
    eventually(|| comings_and_goings() == ["joined", "left"]);
}

fn a_shutdown_tells_the_clients_and_leaves_only_the_games_players(way: Way) {
    let mut stage = Stage::new(way);
    let mut clients = [stage.join(1, MIDDLE), entered(stage.knock(""))];
    let guest = clients[1].view().me().unwrap().id;
    stage.server.take().unwrap().shutdown().unwrap();
    for client in &mut clients {
        assert_eq!(closed(client).code, CloseCode::Shutdown);
    }
    eventually(|| stage.world.entity(guest).is_none());
    assert!(stage.world.entity(1).is_some());
}

/// A socket that keeps all that was read from it.
struct Tapped(TcpStream, Vec<u8>);

impl Read for Tapped {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.extend(&buffer[..count]))
    }
}

impl Write for Tapped {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn no_byte_on_the_socket_tells_of_a_hidden_entity(way: Way) {
    const ROGUE: u64 = 0x5ec2_e7ed_c0de_f00d;
    let mut stage = Stage::new(way);
    // The second sees the rogue's layer, and shows that the search finds what is there.
    let mut clients = [1, 3].map(|sees| {
        stage
            .world
            .spawn(Spawn::new(sees.into(), Kind::Player, stage.map, MIDDLE).layers(1, sees))
            .unwrap();
        entered(
            Client::over(Tapped(socket(stage.address), Vec::new()), Some(&token(sees.into())))
                .unwrap(),
        )
    });
    let rogue =
        Spawn::new(ROGUE, Kind::Npc, stage.map, Pos::new(1777, 1999)).layers(2, 2).state(b"cloak");
    let rogue = stage.world.spawn(rogue).unwrap();
    let crier = stage.spawn(4, Kind::Npc, MIDDLE);
    let mut catch_up = |stage: &mut Stage, x| {
        stage.world.place(crier, Pos::new(x, 2048)).unwrap();
        until_view(&mut clients[0], |view| view.get(4).is_some_and(|crier| crier.pos.x == x));
        let truth = || stage.world.query(stage.map).unwrap().get(rogue).map(|found| found.pos());
        until_view(&mut clients[1], |view| {
            view.get(ROGUE).is_some_and(|seen| Some(seen.pos) == truth())
        });
    };
    catch_up(&mut stage, 2001);
    stage.world.place(rogue, Pos::new(1790, 2011)).unwrap();
    stage.world.set_state(rogue, b"dagger").unwrap();
    stage.world.send(Audience::Viewers(rogue), b"psst, over here").unwrap();
    catch_up(&mut stage, 2002);
    stage.world.teleport(rogue, Pos::new(2345, 2456)).unwrap();
    catch_up(&mut stage, 2003);
    until_view(&mut clients[1], |view| view.get(ROGUE).is_some_and(|seen| seen.pos.y == 2456));
    for client in &mut clients {
        client.refresh().unwrap();
        until(client, |update, _| update.enter);
    }

    let place = |x: i32, y: i32| [x.to_le_bytes(), y.to_le_bytes()].concat();
    let short_move = ((1790 % 1024) | (2011 % 1024) << 10 | 160u32 << 20).to_le_bytes();
    let traces: [&[u8]; 7] = [
        &ROGUE.to_le_bytes(),
        b"cloak",
        b"dagger",
        b"psst",
        &place(1777, 1999),
        &short_move,
        &place(2345, 2456),
    ];
    let found = clients.map(|mut client| {
        let bytes = &client.stream_mut().1;
        traces.map(|trace| bytes.windows(trace.len()).any(|window| window == trace))
    });
    assert_eq!(found, [[false; 7], [true; 7]]);
}

#[test]
fn a_client_that_never_ends_its_hello_is_timed_out() {
    let stage = limited(ServerLimits::new().hello_timeout(Duration::from_millis(100)));
    let mut stream = socket(stage.address);
    stream.write_all(&requests(|_| {}).0[..9]).unwrap();
    assert_eq!(last_word(stream), CloseCode::Timeout);
    eventually(|| stage.server().stats().connections() == 0);
}

#[test]
fn a_quiet_client_stays_while_it_answers_pings() {
    let mut stage = limited(ServerLimits::new().idle_timeout(Duration::from_secs(2)));
    let mut alive = stage.join(1, MIDDLE);
    let mut mute = socket(stage.address);
    mute.write_all(&requests(|_| {}).0).unwrap();
    let mut pings = 0;
    eventually(|| {
        pings += u32::from(read(&mut alive, |update, _| update.ping.is_some()));
        pings >= 2 && stage.disconnects("timeout") == 1
    });
    assert_eq!(last_word(mute), CloseCode::Timeout);
    alive.ping(77).unwrap();
    until(&mut alive, |update, _| update.pong == Some(77));
}

#[test]
fn a_connection_past_a_limit_is_told_so_until_a_place_is_free() {
    for limits in
        [ServerLimits::new().connections(2), ServerLimits::new().connections_per_address(2)]
    {
        let stage = limited(limits);
        let (mut first, second) = (entered(stage.knock("")), entered(stage.knock("")));
        assert_eq!(closed(&mut stage.knock("")).code, CloseCode::Full);
        drop(second);
        eventually(|| stage.server().stats().connections() == 1);
        entered(stage.knock(""));
        stroll(&mut first);
    }
}

#[test]
fn many_requests_for_a_fresh_view_cost_few_views_and_the_last_is_answered() {
    let mut stage = Stage::new(Way::Direct);
    let mut client = stage.join(1, MIDDLE);
    client.refresh().unwrap();
    until(&mut client, |update, _| update.enter);
    let before = stage.server().stats().frames();
    (0..100).for_each(|_| client.refresh().unwrap());
    until(&mut client, |update, _| update.enter);
    assert!(stage.server().stats().frames() - before < 5);
}

#[test]
fn clients_connect_over_ipv6() {
    if TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_err() {
        return println!("skipped: this machine has no IPv6 loopback");
    }
    let stage = Stage::with(Way::Direct, MapOptions::new(), |server| {
        server.listen((Ipv6Addr::LOCALHOST, 0))
    });
    let address = stage.server().addresses()[1];
    assert!(address.is_ipv6());
    stroll(&mut Client::connect(address, None).unwrap());
}

#[test]
fn a_server_that_cannot_work_or_would_let_the_public_in_is_refused_with_the_cause() {
    let mut world = World::builder().real_time().unwrap();
    let map = world.open_map(&plain(), MapOptions::new()).unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let guests = || Server::builder().listen(LOOPBACK).guests(map);
    let cases = [
        (Server::builder().guests(map), "no listener"),
        (Server::builder().listen(LOOPBACK), "logins or guests"),
        (guests().listen(([0, 0, 0, 0], 0)), "allow public guests"),
        (guests().websocket((Ipv6Addr::UNSPECIFIED, 0), ["*"]), "allow public guests"),
        (guests().websocket(LOOPBACK, ["example.com"]), "is no origin"),
        (guests().gateway(LOOPBACK, "hunter2"), "at least 16 bytes"),
        (guests().io_threads(0), "1 to 256"),
        (guests().limits(ServerLimits::new().idle_timeout(Duration::ZERO)), "idle_timeout"),
        (guests().listen(taken.local_addr().unwrap()), "cannot listen on 127.0.0.1"),
    ];
    for (server, cause) in cases {
        let error = server.start(&world).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let stepped = World::builder().stepped().unwrap();
    assert!(Server::builder().listen(LOOPBACK).logins(key()).start(&stepped).is_err());
}

#[test]
fn the_largest_settings_work() {
    let limits = ServerLimits::new()
        .requests_per_second(u32::MAX)
        .connections(usize::MAX)
        .connections_per_address(usize::MAX)
        .hello_timeout(Duration::MAX)
        .idle_timeout(Duration::MAX)
        .stall_timeout(Duration::MAX)
        .backlog_bytes(usize::MAX);
    for way in [Way::Direct, Way::Gateway] {
        let grace = Duration::from_secs(u64::MAX / 4);
        let mut stage = Stage::with(way, MapOptions::new(), |server| {
            server.limits(limits.clone()).grace(grace)
        });
        let admin = Admin::builder(LOOPBACK).stall_after(Duration::MAX).start(&stage.world);
        admin.unwrap().watch(stage.server());
        stroll(&mut stage.join(1, MIDDLE));
        eventually(|| stage.disconnects("lost") == 1);
        stroll(&mut stage.join(1, MIDDLE));
        stage.server.take().unwrap().shutdown().unwrap();
    }
}

#[test]
fn the_public_types_cross_threads_and_print_no_secret() {
    fn shared<T: Send + Sync + std::fmt::Debug + 'static>() {}
    shared::<(Server, nearcast::ServerBuilder, ServerLimits, nearcast::ServerStats, nearcast::Tls)>(
    );
    shared::<(Admin, nearcast::AdminBuilder)>();
    let printed = |secret: &str| {
        let key = nearcast::TokenKey::new(secret).unwrap();
        format!("{:?}", Server::builder().gateway(LOOPBACK, secret).logins(key))
    };
    assert_eq!(printed("one secret of sixteen bytes"), printed("and another, which is longer"));
}
