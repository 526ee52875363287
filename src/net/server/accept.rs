//! The thread that accepts connections and deals them out, so that a storm of them delays no player.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use mio::{Events, Token};

use super::admission::{Admission, Location, Permit};
use super::descriptors::Reserve;
use super::front::{Addresses, Front};
use crate::base::error::Result;
use crate::net::live::Live;
use crate::net::member::Member;
use crate::net::threads::{Bell, Reactor, Threads, cannot_start, sooner};
use crate::net::transport::{Connection, Listener, Origins};

/// The most that one listener accepts before the others have their turn.
const ACCEPTS_PER_TURN: usize = 256;
/// How soon to look again whether strangers have given way.
const CROWDED: Duration = Duration::from_millis(1);
/// Likewise whether a host has joined its cluster.
const JOINING: Duration = Duration::from_millis(5);

/// What the acceptor sends one thread. The permits bound the queue.
pub(crate) type Arrivals = Receiver<Arrival>;

pub(crate) enum Arrival {
    New(Connection, Permit),
    /// This one came earlier. It gives way, unless one more read seats it.
    Evict(Arc<Location>),
}

/// What a reload changes of listeners that are open.
#[derive(Clone)]
pub(crate) struct OpenFront {
    pub(super) settings: Live<Front>,
    pub(super) admission: Arc<Admission>,
}

impl OpenFront {
    /// Takes the limits, origins and certificate of `next`, which has passed its check.
    pub(super) fn reload(&self, next: &Front) {
        self.settings.update(|front| front.reloaded(next));
        self.admission.set_limits(&next.limits);
    }
}

/// Listeners, and the threads that take turns at their connections.
pub(crate) struct Acceptor {
    listeners: Vec<Listener>,
    front: Live<Front>,
    admission: Arc<Admission>,
    threads: Vec<(Sender<Arrival>, Arc<Bell>)>,
    dealt: usize,
    /// Connections wait while this host has no term. A gateway may hear of one before the host does, and
    /// would take it for another host.
    pub(super) member: Option<Arc<Member>>,
}

impl Acceptor {
    pub(crate) fn new(
        listeners: Vec<Listener>,
        front: Live<Front>,
        admission: Arc<Admission>,
    ) -> Acceptor {
        Acceptor { listeners, front, admission, threads: Vec::new(), dealt: 0, member: None }
    }

    /// For clients, who leave descriptors for this many gateway `links`.
    pub(crate) fn bind(front: &Front, links: usize) -> Result<(Acceptor, Addresses)> {
        front.check()?;
        let bind = |address| Listener::bind(address, front.tls.clone());
        let mut listeners = front.tcp.iter().copied().map(bind).collect::<Result<Vec<_>>>()?;
        for (address, origins) in &front.websocket {
            listeners.push(bind(*address)?.websocket(Origins::new(origins)?));
        }
        let mut tcp: Vec<SocketAddr> = listeners.iter().map(Listener::address).collect();
        let websocket = tcp.split_off(front.tcp.len());
        let admission = Admission::of_clients(&front.limits, Reserve::new(front.io_threads, links));
        let acceptor = Acceptor::new(listeners, Live::new(front.clone()), admission);
        Ok((acceptor, Addresses { tcp, websocket }))
    }

    pub(crate) fn front(&self) -> OpenFront {
        OpenFront { settings: self.front.clone(), admission: Arc::clone(&self.admission) }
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
        let mut first = 0;
        while !reactor.is_stopping() {
            if self.front.refresh() {
                self.renew(&mut listeners);
            }
            let (last, rest) = listeners.split_at_mut(first);
            let timeout = rest.iter_mut().chain(last).map(|it| self.admit(it)).fold(None, sooner);
            // Under a flood, the first listener would otherwise take all the room that comes free.
            first = (first + 1) % listeners.len().max(1);
            reactor.wait(&mut events, timeout)?;
        }
        Ok(())
    }

    fn renew(&self, listeners: &mut [Listener]) {
        listeners.iter_mut().for_each(|listener| listener.set_tls(self.front.tls.clone()));
        let given = self.front.websocket.iter().flat_map(|(_, origins)| Origins::new(origins));
        for (origins, given) in listeners.iter_mut().filter_map(Listener::origins_mut).zip(given) {
            *origins = given;
        }
    }

    /// Takes one turn's connections, and says how soon to come again without an event.
    fn admit(&mut self, listener: &mut Listener) -> Option<Duration> {
        if self.member.as_ref().is_some_and(|member| member.incarnation() == 0) {
            return Some(JOINING);
        }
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
