//! Clients that read slowly or not at all, in a siege.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use nearcast::client::{Client, View};
use nearcast::{Audience, Entity, Kind, MapOptions, Pos, ServerLimits};
use socket2::{Domain, Socket, Type};

use crate::stage::*;

both_ways!(
    a_slow_link_stays_connected_in_a_crowd_and_ends_exact,
    #[ignore = "takes half a minute"]
    a_link_of_32_kbit_stays_connected_in_a_siege_and_ends_exact,
    past_the_hard_limit_a_client_gets_a_fresh_view_and_not_a_queue,
);

/// A socket with a small window, read at a given number of bytes a second.
struct Throttled {
    stream: TcpStream,
    rate: f64,
    last_read: Instant,
}

impl Read for Throttled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let due = (self.last_read.elapsed().as_secs_f64().min(0.25) * self.rate) as usize;
        if due < 100 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.last_read = Instant::now();
        let room = due.min(buffer.len());
        self.stream.read(&mut buffer[..room])
    }
}

impl Write for Throttled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn join_throttled(stage: &mut Stage, id: u64, rate: f64) -> Client<Throttled> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    socket.connect(&stage.address.into()).unwrap();
    socket.set_nonblocking(true).unwrap();
    stage.spawn(id, Kind::Player, MIDDLE);
    let stream = Throttled { stream: socket.into(), rate, last_read: Instant::now() };
    entered(Client::over(stream, Some(&token(id))).unwrap())
}

/// Players who all see each other, a quarter of whom move in each tick.
struct Crowd {
    places: Vec<(Entity, Pos)>,
    random: fastrand::Rng,
    tick: u64,
}

impl Crowd {
    fn gather(stage: &mut Stage, size: u64) -> Crowd {
        let mut random = fastrand::Rng::with_seed(1);
        let places = (100..100 + size).map(|id| {
            let pos = Pos::new(random.i32(1536..2688), random.i32(1536..2688));
            (stage.spawn(id, Kind::Player, pos), pos)
        });
        Crowd { places: places.collect(), random, tick: 0 }
    }

    fn mill(&mut self, stage: &mut Stage) {
        let now = stage.world.now();
        if std::mem::replace(&mut self.tick, now) == now {
            return;
        }
        for (entity, pos) in self.places.iter_mut().skip(now as usize % 4).step_by(4) {
            let mut shift = |at: i32| (at + 32 * self.random.i32(-1..=1)).clamp(1536, 2687);
            *pos = Pos::new(shift(pos.x), shift(pos.y));
            patiently(|| stage.world.place(*entity, *pos));
        }
    }

    fn is_in(&self, view: &View) -> bool {
        self.places
            .iter()
            .all(|(entity, pos)| view.get(entity.id()).is_some_and(|seen| seen.pos == *pos))
    }
}

fn siege(way: Way, size: u64, bytes_per_second: f64, ticks: u64) {
    let mut stage = Stage::new(way);
    let (mut slow, mut healthy) =
        (join_throttled(&mut stage, 1, bytes_per_second), stage.join(2, MIDDLE));
    let mut crowd = Crowd::gather(&mut stage, size);
    let (end, mut moves) = (stage.world.now() + ticks, [0, 0]);
    let mut count = |who: usize, update: &nearcast::client::Update| {
        moves[who] += update.moves.len();
        false
    };
    eventually(|| {
        crowd.mill(&mut stage);
        read(&mut slow, |update, _| count(0, update));
        read(&mut healthy, |update, _| count(1, update));
        stage.world.now() >= end && stage.server().stats().holds() > 0
    });
    let (stopped, lag) = (Instant::now(), healthy.view().tick() - slow.view().tick());
    eventually(|| {
        read(&mut slow, |update, _| count(0, update));
        read(&mut healthy, |update, _| count(1, update));
        crowd.is_in(slow.view()) && crowd.is_in(healthy.view())
    });
    println!(
        "{lag} ticks behind, exact {:.1?} after the crowd stopped; moves {moves:?}",
        stopped.elapsed()
    );
    assert!(moves[0] < moves[1], "the slow link was given a queue, not fewer updates: {moves:?}");
    assert_eq!(stage.server().stats().disconnects().map(|(_, count)| count).sum::<u64>(), 0);
    stroll(&mut slow);
}

fn a_slow_link_stays_connected_in_a_crowd_and_ends_exact(way: Way) {
    siege(way, 1000, 16_000.0, 60);
}

fn a_link_of_32_kbit_stays_connected_in_a_siege_and_ends_exact(way: Way) {
    siege(way, 2000, 4000.0, 600);
}

/// Sends the player a quarter of a MiB.
fn shout(stage: &mut Stage, id: u64) {
    let player = stage.world.entity(id).unwrap();
    (0..16).for_each(|_| patiently(|| stage.world.send(Audience::Player(player), &[7; 16 * 1024])));
}

fn past_the_hard_limit_a_client_gets_a_fresh_view_and_not_a_queue(way: Way) {
    let mut stage = Stage::new(way);
    let mut client = join_throttled(&mut stage, 1, 1e9);
    let mut crowd = Crowd::gather(&mut stage, 50);
    let end = stage.world.now() + 12;
    while stage.world.now() < end {
        let tick = stage.world.now();
        (0..3).for_each(|_| shout(&mut stage, 1));
        crowd.mill(&mut stage);
        eventually(|| stage.world.now() > tick);
    }
    until(&mut client, |update, _| update.enter);
    until_view(&mut client, |view| crowd.is_in(view));
    stroll(&mut client);
}

#[test]
fn a_client_that_stops_reading_is_cut_off_and_one_that_reads_slowly_is_not() {
    let limits = ServerLimits::new().stall_timeout(Duration::from_secs(2));
    let mut stage = Stage::with(Way::Direct, MapOptions::new(), |server| server.limits(limits));
    let mut slow = join_throttled(&mut stage, 1, 50_000.0);
    let _deaf = join_throttled(&mut stage, 2, 1e9);
    shout(&mut stage, 1);
    shout(&mut stage, 2);
    let mut messages = 0;
    until(&mut slow, |update, _| {
        messages += update.messages.len();
        messages == 16
    });
    eventually(|| stage.disconnects("slow") == 1 && stage.server().stats().connections() == 1);
    stroll(&mut slow);
}
