//! The gateway link itself. What clients see through it is tested beside the direct way.

use std::io::{Cursor, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use flatbuffers::FlatBufferBuilder;
use nearcast::__private::bots::{Bots, Gait, Options};
use nearcast::client::{Client, CloseCode, View};
use nearcast::{Audience, Backend, Event, Kind, MapOptions, Pos, ServerLimits, Sight};

use crate::mischief::requests;
use crate::process::{GATEWAY_SECRET, Process, gateway_command};
use crate::schema::frame;
use crate::schema::gateway::{Batch, BatchArgs, LinkHello, LinkHelloArgs, Part, PartKind};
use crate::stage::*;

/// A gateway written from the schema alone.
struct Link {
    stream: TcpStream,
    received: Vec<u8>,
}

fn batch(hello: Option<(u32, &str)>, parts: &[Part], payload: &[u8]) -> Vec<u8> {
    let mut builder = FlatBufferBuilder::new();
    let hello = hello.map(|(version, secret)| {
        let secret = Some(builder.create_vector(secret.as_bytes()));
        LinkHello::create(&mut builder, &LinkHelloArgs { version, secret, ..Default::default() })
    });
    let (parts, payload) =
        (Some(builder.create_vector(parts)), Some(builder.create_vector(payload)));
    let root =
        Batch::create(&mut builder, &BatchArgs { hello, parts, payload, ..BatchArgs::default() });
    builder.finish_size_prefixed(root, None);
    builder.finished_data().to_vec()
}

fn part(session: u64, kind: PartKind, bytes: &[u8]) -> Vec<u8> {
    batch(None, &[Part::new(session, bytes.len() as u32, kind)], bytes)
}

fn greeting() -> Vec<u8> {
    batch(Some((1, GATEWAY_SECRET)), &[], &[])
}

impl Link {
    fn open(stage: &Stage, bytes: &[u8]) -> Link {
        let mut stream = socket(stage.server().gateway_address().unwrap());
        stream.write_all(bytes).unwrap();
        Link { stream, received: Vec::new() }
    }

    /// Reads batches until `pick` finds something in one.
    fn find<T>(&mut self, mut pick: impl FnMut(Batch<'_>) -> Option<T>) -> T {
        let mut found = None;
        eventually(|| {
            let _ = self.stream.read_to_end(&mut self.received);
            while found.is_none()
                && let Some(prefix) = self.received.first_chunk()
                && let Some(message) = self.received.get(..4 + u32::from_le_bytes(*prefix) as usize)
            {
                found = pick(flatbuffers::size_prefixed_root::<Batch>(message).unwrap());
                self.received.drain(..message.len());
            }
            found.is_some()
        });
        found.unwrap()
    }

    /// The view that the session's next part of this kind gives.
    fn part(&mut self, session: u64, kind: PartKind) -> View {
        self.find(|batch| {
            let mut payload = batch.payload()?.bytes();
            batch.parts()?.iter().find_map(|part| {
                let (frame, mut view) = (payload.split_off(..part.length() as usize)?, View::new());
                ((part.session(), part.kind()) == (session, kind)).then(|| {
                    view.apply(frame).unwrap();
                    view
                })
            })
        })
    }
}

fn listening(limits: ServerLimits) -> Stage {
    Stage::with(Way::Direct, MapOptions::new(), |server| {
        server.gateway(LOOPBACK, GATEWAY_SECRET).limits(limits)
    })
}

#[test]
fn a_link_carries_ordinary_requests_and_frames_and_a_bad_session_ends_alone() {
    let stage = listening(ServerLimits::new().connections(2));
    let (hello, ping) = requests(|client| client.ping(5).unwrap());
    let mut link = Link::open(&stage, &greeting());
    assert!(link.find(|batch| batch.welcome().map(|welcome| welcome.loopback_only())));
    let mut exchange = |session, kind, bytes: &[u8], answer| {
        link.stream
            .write_all(
                &[part(99, PartKind(200), b"from a later version"), part(session, kind, bytes)]
                    .concat(),
            )
            .unwrap();
        link.part(session, answer)
    };
    let code = |view: View| view.update().close.as_ref().unwrap().code;
    assert!(exchange(7, PartKind::Open, &hello, PartKind::Restart).me().is_some());
    assert!(exchange(8, PartKind::Open, &hello, PartKind::Restart).me().is_some());
    assert_eq!(code(exchange(9, PartKind::Open, &hello, PartKind::Close)), CloseCode::Full);
    assert_eq!(
        code(exchange(8, PartKind::Request, b"no request", PartKind::Close)),
        CloseCode::Malformed
    );
    link.stream.write_all(&part(7, PartKind::Request, &ping)).unwrap();
    eventually(|| stage.server().stats().sessions() == 1 && stage.server().stats().requests() == 3);
}

#[test]
fn a_link_that_breaks_the_rules_is_closed_with_a_reason_and_its_sessions_end() {
    let stage = listening(ServerLimits::new().idle_timeout(Duration::from_secs(1)));
    let open = part(1, PartKind::Open, &requests(|_| {}).0);
    let overlong = batch(None, &[Part::new(2, 100, PartKind::Open)], b"short");
    let cases = [
        (batch(Some((1, "not the secret, though long")), &[], &[]), frame::CloseCode::Login),
        (batch(Some((2, GATEWAY_SECRET)), &[], &[]), frame::CloseCode::Version),
        (open.clone(), frame::CloseCode::Malformed),
        (100_000u32.to_le_bytes().into(), frame::CloseCode::TooLarge),
        ([greeting(), open.clone(), overlong].concat(), frame::CloseCode::Malformed),
        ([greeting(), open.repeat(2)].concat(), frame::CloseCode::Malformed),
        ([greeting(), open].concat(), frame::CloseCode::Timeout),
    ];
    for (bytes, code) in cases {
        assert_eq!(Link::open(&stage, &bytes).find(|batch| Some(batch.close()?.code())), code);
    }
    eventually(|| {
        stage.server().stats().sessions() == 0 && stage.server().stats().gateway_links() == 0
    });
    assert_eq!(stage.server().stats().accepted(), 3);
}

#[test]
fn a_gateway_and_a_backend_are_told_of_a_bad_batch_in_the_same_words() {
    let stage = listening(ServerLimits::new());
    let bad = [&8_u32.to_le_bytes()[..], &[0xff; 8]].concat();
    let text = Link::open(&stage, &bad).find(|batch| Some(batch.close()?.text()?.to_owned()));
    let backend = Backend::builder(LOOPBACK, GATEWAY_SECRET).start(&stage.world).unwrap();
    let (mut game, mut told) = (socket(backend.address()), Vec::new());
    game.write_all(&bad).unwrap();
    eventually(|| game.read_to_end(&mut told).is_ok());
    assert!(String::from_utf8_lossy(&told).contains(&text), "{text}");
}

/// A link with one player, 1, for whom more waits than a link may queue before its views are held.
fn congested(limits: ServerLimits) -> (Stage, Link) {
    let mut stage = listening(limits);
    let player = stage.spawn(1, Kind::Player, MIDDLE);
    let mut client = Client::over(Cursor::new(Vec::new()), Some(&token(1))).unwrap();
    let mut link = Link::open(
        &stage,
        &[greeting(), part(7, PartKind::Open, client.stream_mut().get_ref())].concat(),
    );
    link.part(7, PartKind::Restart);
    for _ in 0..24 {
        let frames = stage.server().stats().frames();
        (0..48).for_each(|_| {
            patiently(|| stage.world.send(Audience::Player(player), &[7; 16 * 1024]))
        });
        eventually(|| stage.server().stats().frames() > frames || stage.disconnects("slow") > 0);
    }
    (stage, link)
}

#[test]
fn a_link_that_falls_behind_has_its_views_held_until_it_catches_up() {
    let (mut stage, mut link) = congested(ServerLimits::new());
    let runner = stage.spawn(2, Kind::Npc, MIDDLE);
    for x in 2001..=2010 {
        let tick = stage.world.now();
        stage.world.place(runner, Pos::new(x, 2048)).unwrap();
        eventually(|| stage.world.now() > tick + 1);
    }
    let first_seen_at = link.find(|batch| {
        let mut payload = batch.payload()?.bytes();
        batch.parts()?.iter().find_map(|part| {
            let frame = payload.split_off(..part.length() as usize)?;
            Some(
                flatbuffers::size_prefixed_root::<frame::Frame>(frame)
                    .unwrap()
                    .appear()?
                    .iter()
                    .next()?
                    .x(),
            )
        })
    });
    assert_eq!(first_seen_at, 2010);
}

#[test]
fn a_link_that_stops_reading_is_cut_off() {
    let (stage, _link) = congested(ServerLimits::new().stall_timeout(Duration::from_millis(500)));
    eventually(|| stage.disconnects("slow") == 1 && stage.server().stats().gateway_links() == 0);
}

#[test]
fn a_gateway_with_the_wrong_secret_says_so_and_does_not_show_it() {
    let stage = listening(ServerLimits::new());
    let mut command = gateway_command(stage.server().gateway_address().unwrap());
    let output = command.env("NEARCAST_GATEWAY_SECRET", "swordfish swordfish").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("secret is wrong") && !said.contains("swordfish"), "{said}");
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_quiet_link_stays_and_a_gateway_that_loses_it_exits_with_status_1() {
    let limits = ServerLimits::new().idle_timeout(Duration::from_secs(2));
    let mut stage = Stage::with(Way::Gateway, MapOptions::new(), |server| server.limits(limits));
    eventually(|| stage.world.now() > 60);
    stroll(&mut entered(stage.knock("")));
    stage.server = None;
    assert_eq!(stage.gateway.as_mut().unwrap().child.wait().unwrap().code(), Some(1));
}

#[test]
fn when_a_gateway_dies_with_a_thousand_players_they_come_back_through_another() {
    const PLAYERS: usize = 1000;
    let options = MapOptions::new().sight(Sight::tiles(4, 4));
    let mut stage = Stage::with(Way::Gateway, options, |server| server.grace(Duration::MAX));
    for id in 0..PLAYERS as i32 {
        stage.spawn(id as u64, Kind::Player, Pos::new(64 + id % 32 * 120, 64 + id / 32 * 120));
    }
    let play = |address| {
        let bots = Bots::start(Options {
            maps: vec![plain()],
            tokens: (0..PLAYERS as u64).map(token).collect(),
            gait: Gait { every: 20, ..Gait::default() },
            settle: Duration::from_secs(60),
            ..Options::new(address, PLAYERS)
        });
        let bots = bots.unwrap();
        bots.walk_for(Duration::from_millis(500), &AtomicBool::new(false), |_, _| {});
        bots
    };
    let bots = play(stage.address);
    let mut bystander = Client::connect(stage.server().addresses()[0], None).unwrap();
    assert_eq!(stage.server().stats().connections(), PLAYERS + 1);

    stage.gateway = None;
    let left = |event: &Event| matches!(event, Event::Left { .. }).then_some(());
    eventually(|| stage.events(left).len() == PLAYERS && bots.counters().dropped == PLAYERS as u64);
    assert_eq!(
        (stage.server().stats().connections(), stage.server().stats().sessions()),
        (1, PLAYERS + 1)
    );
    stroll(&mut bystander);
    drop((bots, bystander));

    let next = Process::start(&mut gateway_command(stage.server().gateway_address().unwrap()));
    let report = play(next.address).finish();
    assert_eq!(report.problems, [""; 0]);
    assert!(report.counters.connected == PLAYERS as u64 && report.sightings > 0);
}
