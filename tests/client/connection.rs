//! `Client` against a server that the test plays by hand.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use nearcast::client::{Client, ClientError, CloseCode, Rule, Update};
use nearcast::{Mode, Pos, Step};

use crate::PATIENCE;
use crate::forge::{Forged, at, npc, opening, walk};
use crate::schema::client::{Body, Request, size_prefixed_root_as_request};
use crate::schema::frame::{self, Note};

struct Puppet(TcpStream);

impl Puppet {
    fn say(&mut self, frame: Forged) {
        self.0.write_all(&frame.bytes()).unwrap();
    }

    fn hear<T>(&mut self, read: impl FnOnce(Request<'_>) -> T) -> T {
        let mut message = vec![0; 4];
        self.0.read_exact(&mut message).unwrap();
        message.resize(4 + u32::from_le_bytes(message[..].try_into().unwrap()) as usize, 0);
        self.0.read_exact(&mut message[4..]).unwrap();
        read(size_prefixed_root_as_request(&message).unwrap())
    }
}

/// Connects with the token `key` to a server whose first words are `answer`.
fn log_in(answer: Vec<u8>) -> (Result<Client, ClientError>, Puppet) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let client = thread::spawn(move || Client::connect(address, Some("key")));
    let mut server = Puppet(listener.accept().unwrap().0);
    server.0.set_read_timeout(Some(PATIENCE)).unwrap();
    server.hear(|request| {
        let hello = request.body_as_hello().unwrap();
        assert_eq!((hello.version(), hello.token()), (1, Some("key")));
    });
    server.0.write_all(&answer).unwrap();
    (client.join().unwrap(), server)
}

fn in_the_world() -> (Client, Puppet) {
    let (client, server) = log_in(opening(1).bytes());
    let mut client = client.unwrap();
    assert_eq!(client.view().me().unwrap().pos, Pos::new(40, 40));
    assert_eq!(client.poll().unwrap().unwrap().0.appear, [200], "the first frame is still told");
    (client, server)
}

fn next(client: &mut Client) -> Update {
    client.wait(PATIENCE).unwrap().unwrap().0.clone()
}

#[test]
fn steps_carry_the_latest_reset_number_and_pings_are_answered() {
    let (mut client, mut server) = in_the_world();
    server.say(Forged { reset: Some(6), ..at(2) });
    server.say(Forged { ping: Some(77), ..at(0) });
    assert_eq!((next(&mut client).tick, next(&mut client).ping), (2, Some(77)));
    client.step(Step::new(Mode::Run, Pos::new(50, 41))).unwrap();
    assert_eq!(server.hear(|request| request.body_as_pong().unwrap().nonce()), 77);
    let step = server.hear(|request| request.body_as_step().map(|s| (s.x(), s.y(), s.reset())));
    assert_eq!(step, Some((50, 41, 6)));
}

#[test]
fn poll_never_waits_for_the_rest_of_a_frame() {
    let (mut client, mut server) = in_the_world();
    let crowd = (3..3000).map(|handle| npc(handle, 1000 + u64::from(handle), 9, 9)).collect();
    let frame = Forged { appear: crowd, ..at(2) }.bytes();
    for piece in [&frame[..2], &frame[2..9], &frame[9..30_000]] {
        server.0.write_all(piece).unwrap();
        assert!(client.wait(Duration::from_millis(5)).unwrap().is_none());
    }
    server.0.write_all(&frame[30_000..]).unwrap();
    assert_eq!(next(&mut client).appear.len(), 2997);
}

#[test]
fn a_wrong_checksum_is_reported_and_healed_at_a_limited_rate() {
    let (mut client, mut server) = in_the_world();
    let began = Instant::now();
    for tick in 2..50 {
        let (messages, payload) = (vec![Note::new(0, 2)], b"hi".to_vec());
        server.say(Forged { checksum: Some(1), messages, payload, ..at(tick) });
        let update = next(&mut client);
        assert_eq!(update.violation.unwrap().rule(), Rule::Checksum);
        assert_eq!(&*update.messages[0].bytes, b"hi", "the game's message is not lost");
    }
    assert!(!client.view().is_exact());
    server.say(opening(50));
    server.say(Forged { moves: vec![walk(2, 110, 100)], ..at(51) });
    assert!(next(&mut client).enter && next(&mut client).violation.is_none());
    assert!(client.view().is_exact());

    client.ping(0).unwrap();
    let bodies = std::iter::repeat_with(|| server.hear(|request| request.body_type()));
    let refreshes = bodies.take_while(|body| *body == Body::Refresh).count() as u64;
    assert!((1..=1 + began.elapsed().as_secs()).contains(&refreshes), "{refreshes} refreshes");
}

#[test]
fn a_refused_login_gives_the_servers_reason() {
    let refusal = Forged { close: Some((frame::CloseCode::Login, "expired")), ..at(0) };
    let Err(ClientError::Closed(close)) = log_in(refusal.bytes()).0 else { panic!("not closed") };
    assert_eq!((close.code, close.text.as_str()), (CloseCode::Login, "expired"));
}

#[test]
fn another_protocol_is_refused_at_once() {
    let error = log_in(b"HTTP/1.1 400 Bad Request\r\n".to_vec()).0.unwrap_err();
    assert!(error.to_string().contains("not a nearcast server"), "{error}");
}

#[test]
fn a_server_that_vanishes_is_noticed() {
    let (mut client, server) = in_the_world();
    drop(server);
    assert!(matches!(client.wait(PATIENCE), Err(ClientError::Disconnected)));
}

#[test]
fn requests_to_a_server_that_never_reads_are_bounded() {
    let (mut client, _server) = in_the_world();
    assert!(matches!(client.send(&[0; 16 * 1024 + 1]), Err(ClientError::Limit { .. })));
    let refusal = (0..100_000).find_map(|_| client.send(&[0; 16 * 1024]).err());
    assert!(matches!(refusal, Some(ClientError::Limit { .. })), "{refusal:?}");
}
