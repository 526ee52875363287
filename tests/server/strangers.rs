//! Connections that have not proved themselves, on every listener.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use nearcast::client::{Client, CloseCode};
use nearcast::{Admin, Backend, MapOptions, ServerLimits};

use crate::process::{GATEWAY_SECRET, Process, gateway_command};
use crate::stage::*;

/// No timeout comes to the rescue.
fn patient(limits: ServerLimits) -> Stage {
    Stage::with(Way::Direct, MapOptions::new(), |server| {
        server.gateway(LOOPBACK, GATEWAY_SECRET).limits(limits.hello_timeout(Duration::MAX))
    })
}

fn silent(address: SocketAddr, count: usize) -> Vec<TcpStream> {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    (0..count).map(|_| socket(address)).collect()
}

fn has_ended(mut stream: &TcpStream) -> bool {
    let outcome = stream.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    !matches!(outcome, Err(ErrorKind::WouldBlock | ErrorKind::TimedOut))
}

#[test]
fn strangers_keep_out_no_gateway_and_end_no_link() {
    let stage = patient(ServerLimits::new());
    let address = stage.server().gateway_address().unwrap();
    let early = Process::start(&mut gateway_command(address));
    let crowd = silent(address, 1100);
    let late = Process::start(&mut gateway_command(address));
    for gateway in [&early, &late] {
        stroll(&mut Client::connect(gateway.address, None).unwrap());
    }
    assert_eq!(stage.server().stats().gateway_links(), 2);
    eventually(|| has_ended(&crowd[1000]));
    assert!(!has_ended(&crowd[1099]));
}

#[test]
fn clients_with_no_hello_keep_no_one_out_and_their_number_is_bounded() {
    for (limits, room) in [
        (ServerLimits::new().connections(2), 257),
        (ServerLimits::new().connections_per_address(2), 256),
    ] {
        let stage = patient(limits);
        let mut early = entered(stage.knock(""));
        let mut crowd = silent(stage.address, 400);
        let stats = || stage.server().stats();
        eventually(|| stats().accepted() == 401 && stats().pending_connections() == room);
        assert_eq!(stats().connections(), 1);

        let mut late = entered(stage.knock(""));
        assert_eq!(closed(&mut stage.knock("")).code, CloseCode::Full);
        stroll(&mut early);
        stroll(&mut late);
        let mut oldest = Client::over(crowd.remove(0), None).unwrap();
        assert_eq!(closed(&mut oldest).code, CloseCode::Full);
    }
}

#[test]
fn a_refused_login_holds_no_place_while_it_lingers() {
    let stage = patient(ServerLimits::new().connections(1));
    let mut refused = stage.knock("not a token");
    assert_eq!(closed(&mut refused).code, CloseCode::Login);
    entered(stage.knock(""));
}

/// Linux has all of 127.0.0.0/8 on loopback.
#[cfg(target_os = "linux")]
#[test]
fn a_crowd_from_one_address_does_not_push_out_a_slow_peer_from_another() {
    use socket2::{Domain, Socket, Type};
    let stage = patient(ServerLimits::new().connections(2));
    let backend = Backend::builder(LOOPBACK, GATEWAY_SECRET).hello_timeout(Duration::MAX);
    let backend = backend.start(&stage.world).unwrap();
    let admin = Admin::builder(LOOPBACK).start(&stage.world).unwrap();
    let gateways = stage.server().gateway_address().unwrap();
    for address in [stage.address, gateways, backend.address(), admin.address()] {
        let slow = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        slow.bind(&SocketAddr::from(([127, 0, 0, 2], 0)).into()).unwrap();
        slow.connect(&address.into()).unwrap();
        slow.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        let crowd = silent(address, 300);
        eventually(|| has_ended(&crowd[20]));
        assert!(!has_ended(&slow.into()), "{address}");
    }
}

#[test]
fn silent_connections_do_not_push_a_scraper_off_the_admin_listener() {
    let stage = Stage::new(Way::Direct);
    let admin = Admin::builder(LOOPBACK).start(&stage.world).unwrap();
    let check = |mut stream: &TcpStream| {
        stream.write_all(b"HEAD /healthz HTTP/1.1\r\n\r\n").unwrap();
        let mut answer = Vec::new();
        eventually(|| stream.read_to_end(&mut answer).is_ok() || answer.ends_with(b"\r\n\r\n"));
        assert!(answer.starts_with(b"HTTP/1.1 "));
    };
    let scraper = socket(admin.address());
    check(&scraper);
    let crowd = silent(admin.address(), 200);
    eventually(|| has_ended(&crowd[100]));
    check(&scraper);

    // Anyone can make a request, so those that have cannot keep a newcomer out either.
    let regulars = Vec::from_iter((0..100).map(|_| socket(admin.address())).inspect(check));
    eventually(|| has_ended(&regulars[0]));
}
