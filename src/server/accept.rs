//! The thread that accepts connections and deals them out, so that a storm of them delays no player.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use mio::{Events, Token};

use super::admission::{Admission, Ticket};
use super::threads::{Bell, Reactor, Threads, cannot_start, sooner};
use super::transport::{Connection, Listener};
use crate::error::Result;

/// The most that one listener accepts before the others have their turn.
const ACCEPTS_PER_TURN: usize = 256;

/// New connections for one thread. Their tickets bound the queue.
pub(crate) type Arrivals = Receiver<Arrival>;
type Arrival = (Connection, Ticket);

/// Listeners, and the threads that take turns at their connections.
pub(crate) struct Door {
    listeners: Vec<Listener>,
    admission: Arc<Admission>,
    threads: Vec<(Sender<Arrival>, Arc<Bell>)>,
    dealt: usize,
}

impl Door {
    pub(crate) fn new(listeners: Vec<Listener>, admission: Arc<Admission>) -> Door {
        Door { listeners, admission, threads: Vec::new(), dealt: 0 }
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
        let mut events = Events::with_capacity(8);
        while !reactor.is_stopping() {
            let mut timeout = None;
            for listener in &mut self.listeners {
                let waiting = std::iter::from_fn(|| listener.accept()).take(ACCEPTS_PER_TURN);
                for (connection, address) in waiting {
                    timeout = Some(std::time::Duration::ZERO);
                    let Some(ticket) = self.admission.enter(Some(address.ip())) else { continue };
                    let (sender, bell) = &self.threads[self.dealt % self.threads.len()];
                    self.dealt = self.dealt.wrapping_add(1);
                    if sender.send((connection, ticket)).is_ok() {
                        bell.ring();
                    }
                }
                timeout = sooner(timeout, listener.retry_in());
            }
            reactor.wait(&mut events, timeout)?;
        }
        Ok(())
    }
}
