//! A crowd in one place that logs in at once, and is then moved to another map at once.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use nearcast::client::Client;
use nearcast::{Kind, Map, MapOptions, Pos, Server, Spawn, TokenKey, World};

use crate::process::{GATEWAY_SECRET, Process};

/// A stretch with no byte for any client, after which the server counts as done.
const QUIET: Duration = Duration::from_secs(3);

fn key() -> TokenKey {
    TokenKey::new("a secret for logins in benchmarks").unwrap()
}

/// The child. Each line on stdin moves everyone to a second map.
pub fn serve(players: usize, state_bytes: usize, tick: Duration) {
    let mut world = World::builder().tick(tick).real_time().unwrap();
    let mut open = |name| world.open_map(&Map::new(name, 4096, 4096).unwrap(), MapOptions::new());
    let (town, arena) = (open("town").unwrap(), open("arena").unwrap());
    let (spot, state) = (Pos::new(2000, 2000), vec![7; state_bytes]);
    let spawn = |id| world.spawn(Spawn::new(id, Kind::Player, town, spot).state(&state)).unwrap();
    let players = Vec::from_iter((0..players as u64).map(spawn));
    let loopback = ([127, 0, 0, 1], 0);
    let server = Server::builder().listen(loopback).gateway(loopback, GATEWAY_SECRET).io_threads(1);
    let server = server.logins(key()).start(&world).unwrap();
    let (clients, gateways) = (server.addresses()[0], server.gateway_address().unwrap());
    println!("listening on {clients}\ngateways on {gateways}");
    for _ in std::io::stdin().lines() {
        players.iter().for_each(|&player| world.change_map(player, arena, spot).unwrap());
    }
}

pub fn run(mut server: Process, gateway: Option<Process>, players: usize) {
    let address = gateway.as_ref().unwrap_or(&server).address;
    let mut sockets = Vec::from_iter((0..players).map(|_| TcpStream::connect(address).unwrap()));
    for (id, socket) in (0..).zip(&mut sockets) {
        socket.set_nonblocking(true).unwrap();
        Client::over(socket, Some(&key().issue(id, Duration::from_secs(60)))).unwrap();
    }
    for event in ["log in", "change map"] {
        let (bytes, time) = read_until_quiet(&mut sockets);
        print!("storm     {players:>6} clients {event}: {} MB in {time:.1?}", bytes / 1_000_000);
        for (name, process) in [("server", Some(&server)), ("gateway", gateway.as_ref())] {
            if let Some([peak, now]) = process.map(|it| ["VmHWM", "VmRSS"].map(|key| mb(it, key))) {
                print!("; {name} {peak} MB at most, {now} MB afterwards");
            }
        }
        println!();
        writeln!(server.child.stdin.as_mut().unwrap()).unwrap();
    }
}

fn read_until_quiet(sockets: &mut [TcpStream]) -> (usize, Duration) {
    let (began, mut buffer) = (Instant::now(), vec![0; 1 << 20]);
    let (mut bytes, mut last) = (0, began);
    while last.elapsed() < QUIET {
        for socket in &mut *sockets {
            if let Ok(count) = socket.read(&mut buffer) {
                assert!(count > 0, "a client was closed");
                (bytes, last) = (bytes + count, Instant::now());
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    (bytes, last - began)
}

fn mb(process: &Process, key: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.child.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}
