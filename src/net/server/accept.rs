//! The thread that accepts connections and deals them out, so that a storm of them delays no player.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use mio::{Events, Token};

use super::admission::{Admission, Location, Permit};
use crate::base::error::Result;
use crate::net::threads::{Bell, Reactor, Threads, cannot_start, sooner};
use crate::net::transport::{Connection, Listener};

/// The most that one listener accepts before the others have their turn.
const ACCEPTS_PER_TURN: usize = 256;
/// How soon to look again whether strangers have given way.
const CROWDED: Duration = Duration::from_millis(1);

/// What the acceptor sends one thread. The permits bound the queue.
pub(crate) type Arrivals = Receiver<Arrival>;

pub(crate) enum Arrival {
    New(Connection, Permit),
    /// This one came earlier. It gives way, unless one more read seats it.
    Evict(Arc<Location>),
}

/// Listeners, and the threads that take turns at their connections.
pub(crate) struct Acceptor {
    listeners: Vec<Listener>,
    admission: Arc<Admission>,
    threads: Vec<(Sender<Arrival>, Arc<Bell>)>,
    dealt: usize,
}

impl Acceptor {
    pub(crate) fn new(listeners: Vec<Listener>, admission: Arc<Admission>) -> Acceptor {
        Acceptor { listeners, admission, threads: Vec::new(), dealt: 0 }
    }

    pub(crate) fn admission(&self) -> Arc<Admission> {
        Arc::clone(&self.admission)
    }

    /// Gives the thread that will run `reactor` a share of the connections.
    pub(crate) fn share_with(&mut self, reactor: &Reactor) -> Arrivals {
        let (sender, arrivals) = channel();
        self.threads.push((sender, reactor.bell()));
        arrivals
    }

    /// Starts accepting, on a thread of its own.
    pub(crate) fn open(mut self, threads: &mut Threads) -> Result<()> {
        let reactor = Reactor::new()?;
        for listener in &mut self.listeners {
            listener.register(reactor.registry(), Token(0)).map_err(cannot_start)?;
        }
        threads.spawn("nearcast-accept".to_owned(), reactor, move |reactor| self.run(reactor))
    }

    fn run(mut self, mut reactor: Reactor) -> io::Result<()> {
        let (mut events, mut listeners) =
            (Events::with_capacity(8), std::mem::take(&mut self.listeners));
        while !reactor.is_stopping() {
            let timeout =
                listeners.iter_mut().map(|listener| self.admit(listener)).fold(None, sooner);
            // Under a flood, the first listener would otherwise take all the room that comes free.
            let first = listeners.len().min(1);
            listeners.rotate_left(first);
            reactor.wait(&mut events, timeout)?;
        }
        Ok(())
    }

    /// Takes one turn's connections, and says how soon to come again without an event.
    fn admit(&mut self, listener: &mut Listener) -> Option<Duration> {
        let mut evicted = Vec::new();
        for _ in 0..ACCEPTS_PER_TURN {
            let has_room = self.admission.make_room(&mut evicted);
            for stranger in evicted.drain(..) {
                self.send(stranger.thread, Arrival::Evict(stranger));
            }
            if !has_room {
                return Some(CROWDED);
            }
            let Some((connection, address)) = listener.accept() else { return listener.retry_in() };
            let thread = self.dealt % self.threads.len();
            self.dealt = self.dealt.wrapping_add(1);
            self.send(thread, Arrival::New(connection, self.admission.enter(address.ip(), thread)));
        }
        Some(Duration::ZERO)
    }

    fn send(&self, thread: usize, arrival: Arrival) {
        let (sender, bell) = &self.threads[thread];
        if sender.send(arrival).is_ok() {
            bell.ring();
        }
    }
}
