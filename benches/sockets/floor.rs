//! The least that any server must do: one bare write for each client and tick, and one read for each
//! step. It never polls, and knows which sockets have a step.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};

use crate::server::Questions;

const STEP: [u8; 56] = [0; 56];
const TICKS_PER_STEP: usize = 4;

fn prepared(stream: TcpStream) -> TcpStream {
    stream.set_nodelay(true).and(stream.set_nonblocking(true)).unwrap();
    stream
}

pub fn serve(clients: usize, frame_bytes: usize, tick: Duration) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    println!("listening on {}", listener.local_addr().unwrap());
    let mut sockets: Vec<_> =
        listener.incoming().take(clients).map(|stream| prepared(stream.unwrap())).collect();
    let (questions, began) = (Questions::listen(), Instant::now());
    let (mut frame, mut buffer) = (vec![0; frame_bytes], [0; 4096]);
    let (mut ticks, mut bytes) = (0, 0);
    while questions.answer(ticks as u64, || bytes as u64) {
        for (index, socket) in sockets.iter_mut().enumerate() {
            let phase = (ticks + index) % TICKS_PER_STEP;
            if phase == 1 {
                let _ = socket.read(&mut buffer);
            }
            frame[0] = u8::from(phase == 0);
            bytes += socket.write(&frame).unwrap_or(0);
        }
        ticks += 1;
        std::thread::sleep((tick * ticks as u32).saturating_sub(began.elapsed()));
    }
}

/// How long one bare write to each client takes in each of 200 ticks, the quickest first.
pub fn time_writes(clients: usize, frame_bytes: usize, tick: Duration) -> Vec<Duration> {
    const TICKS: u32 = 200;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let readers =
        std::thread::spawn(move || Clients::connect(address, clients).run(tick * (TICKS + 10)));
    let mut sockets: Vec<_> =
        listener.incoming().take(clients).map(|stream| prepared(stream.unwrap())).collect();
    let (frame, began) = (vec![0; frame_bytes], Instant::now());
    let round = |ticks| {
        std::thread::sleep((tick * ticks).saturating_sub(began.elapsed()));
        let start = Instant::now();
        sockets.iter_mut().for_each(|socket| socket.write_all(&frame).unwrap());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..TICKS).map(round).collect();
    readers.join().unwrap();
    times.sort_unstable();
    times
}

/// They wait in a poll, as the bots do, and answer a frame that starts with 1 with a step.
pub struct Clients {
    poll: Poll,
    sockets: Vec<mio::net::TcpStream>,
}

impl Clients {
    pub fn connect(address: SocketAddr, count: usize) -> Clients {
        let poll = Poll::new().unwrap();
        let sockets = (0..count).map(|index| {
            let mut socket =
                mio::net::TcpStream::from_std(prepared(TcpStream::connect(address).unwrap()));
            poll.registry().register(&mut socket, Token(index), Interest::READABLE).unwrap();
            socket
        });
        Clients { sockets: sockets.collect(), poll }
    }

    pub fn run(&mut self, time: Duration) {
        let (began, mut events, mut buffer) =
            (Instant::now(), Events::with_capacity(1024), [0; 1 << 16]);
        while began.elapsed() < time {
            self.poll.poll(&mut events, Some(Duration::from_millis(10))).unwrap();
            for event in &events {
                let socket = &mut self.sockets[event.token().0];
                if socket.read(&mut buffer).is_ok() && buffer[0] == 1 {
                    socket.write_all(&STEP).unwrap();
                }
            }
        }
    }
}
