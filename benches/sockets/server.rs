//! The child that serves: guests and walking NPCs at the density of `field`.

use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::Duration;

use nearcast::{Kind, Map, MapOptions, Pos, Server, Spawn, World};

use crate::process::GATEWAY_SECRET;

pub fn map(clients: usize) -> Map {
    let side = (32_768.0 * (clients as f64 / 10_000.0).sqrt()) as u32 / 32 * 32;
    Map::new("field", side, side).unwrap()
}

/// Each line on stdin asks for the ticks run and the bytes written so far.
pub struct Questions(Receiver<()>);

impl Questions {
    pub fn listen() -> Questions {
        let (sender, receiver) = channel();
        std::thread::spawn(move || std::io::stdin().lines().try_for_each(|_| sender.send(())));
        Questions(receiver)
    }

    /// Says whether the parent is still there.
    pub fn answer(&self, ticks: u64, bytes: impl FnOnce() -> u64) -> bool {
        let question = self.0.try_recv();
        if question.is_ok() {
            println!("{ticks} {}", bytes());
        }
        question != Err(TryRecvError::Disconnected)
    }
}

pub fn serve(clients: usize, npcs: usize, tick: Duration) {
    let terrain = map(clients);
    let side = terrain.width() as i32;
    let mut world = World::builder().shards(1).tick(tick).real_time().unwrap();
    let map = world.open_map(&terrain, MapOptions::new()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut walkers: Vec<_> = (0..npcs as u64)
        .map(|id| {
            let pos = Pos::new(random.i32(0..side), random.i32(0..side));
            (world.spawn(Spawn::new(id, Kind::Npc, map, pos)).unwrap(), pos, (32, 0))
        })
        .collect();
    let loopback = ([127, 0, 0, 1], 0);
    let server = Server::builder().listen(loopback).gateway(loopback, GATEWAY_SECRET).io_threads(1);
    let server = server.guests(map).start(&world).unwrap();
    println!(
        "listening on {}\ngateways on {}",
        server.addresses()[0],
        server.gateway_address().unwrap()
    );

    let (questions, mut ticks, mut moves) = (Questions::listen(), 0, Vec::new());
    while questions.answer(ticks, || server.stats().bytes_out()) {
        moves.clear();
        for (entity, pos, heading) in walkers.iter_mut().skip(ticks as usize % 4).step_by(4) {
            let ahead = |(dx, dy): (i32, i32)| Pos::new(pos.x + dx, pos.y + dy);
            let is_open =
                |to: Pos| to != *pos && (0..side).contains(&to.x) && (0..side).contains(&to.y);
            while random.u8(..16) == 0 || !is_open(ahead(*heading)) {
                *heading = (32 * random.i32(-1..=1), 32 * random.i32(-1..=1));
            }
            *pos = ahead(*heading);
            moves.push((*entity, *pos));
        }
        world.place_all(&moves).unwrap();
        world.tick().unwrap();
        ticks += 1;
    }
}
