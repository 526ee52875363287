//! The loop that faces clients: it reads their requests in fair turns, holds them to the limits, and
//! writes their frames. What lies behind it is an [`Upstream`]: the world, or a link to a server.

mod peers;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::{Events, Token};

pub(crate) use peers::Peers;
use peers::{Notice, PeerPhase};

use super::accept::{Arrival, Arrivals};
use super::front::Front;
use super::refusal::{GOODBYE, Greeting, ONLY_GATEWAYS, RETRY, Refusal};
use super::shutdown::Shutdown;
use super::slots::Key;
use super::stats::{Count, Counters};
use crate::net::live::Live;
use crate::net::session::Pace;
use crate::net::threads::{Reactor, sooner};
use crate::net::transport::ReadBuffer;
use crate::wire::control::{CloseCode, Control};
use crate::wire::framing::Splitter;
use crate::wire::request::Request;

/// The most that is read from one client before the others have their turn.
const READ_BYTES: usize = 4096;
/// With this many clients, requests gather for [`NAP`] instead of waking the thread one by one.
const CROWD: usize = 256;
const NAP: Duration = Duration::from_millis(1);

/// What an edge's clients play on. A `session` may be one that the upstream has ended already.
pub(crate) trait Upstream {
    /// The tokens from this one on are for sockets of the upstream's own.
    const TOKEN: Token = Token(usize::MAX / 2);

    /// Opens a session for a client whose hello was `message`.
    fn open(&mut self, peer: Key, hello: Greeting<'_>, message: &[u8]) -> Result<Key, Refusal>;
    fn request(
        &mut self,
        session: Key,
        request: Request<'_>,
        message: &[u8],
    ) -> Result<(), Refusal>;
    fn pace(&mut self, session: Key, pace: Pace);
    /// The session's client is gone.
    fn lost(&mut self, session: Key);
    /// An event with one of its own tokens.
    fn ready(&mut self, _event: &Event) -> io::Result<()> {
        Ok(())
    }
    /// Hands the frames and closes that wait to `peers`.
    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()>;
    /// Ends a turn, and says how soon the upstream needs the next.
    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>>;
    /// Called in every turn of a shutdown. Says whether the upstream has nothing left to do.
    fn wind_down(&mut self) -> bool;
}

pub(crate) struct Edge<U> {
    upstream: U,
    peers: Peers,
    arrivals: Arrivals,
    front: Live<Front>,
    events: Events,
    /// Clients whose request met a full queue, and when to try them again.
    paused: Vec<Key>,
    retry_at: Instant,
}

impl<U: Upstream> Edge<U> {
    pub(crate) fn new(
        upstream: U,
        arrivals: Arrivals,
        front: Live<Front>,
        counters: Arc<Counters>,
    ) -> Self {
        Edge {
            upstream,
            peers: Peers::new(front.limits.clone(), counters),
            arrivals,
            front,
            events: Events::with_capacity(4096),
            paused: Vec::new(),
            retry_at: Instant::now(),
        }
    }

    /// Serves until told to stop or the upstream fails. Either way the clients are told.
    pub(crate) fn run(mut self, mut reactor: Reactor) -> io::Result<()> {
        let mut buffer = ReadBuffer::new(READ_BYTES);
        let mut timeout = Ok(Some(Duration::ZERO));
        while let Ok(wait) = timeout
            && !reactor.is_stopping()
        {
            timeout = self.turn(&mut reactor, &mut buffer, wait);
        }
        let shutdown = Shutdown::begin();
        // An upstream that fails from here on changes nothing: the clients are leaving anyway.
        let _ = self.upstream.deliver(&mut self.peers);
        loop {
            let upstream_is_done = self.upstream.wind_down() || timeout.is_err();
            self.peers.close_all(CloseCode::Shutdown, GOODBYE);
            let written = upstream_is_done && self.peers.unsent() == 0;
            if shutdown.is_over(written, self.peers.len() == 0) {
                return timeout.map(drop);
            }
            let _ = self.turn(&mut reactor, &mut buffer, Some(RETRY));
        }
    }

    /// Waits at most `timeout`, does what is due, and gives the next timeout.
    fn turn(
        &mut self,
        reactor: &mut Reactor,
        buffer: &mut ReadBuffer,
        timeout: Option<Duration>,
    ) -> io::Result<Option<Duration>> {
        reactor.wait(&mut self.events, timeout)?;
        self.peers.now = Instant::now();
        if self.front.refresh() {
            self.peers.set_limits(self.front.limits.clone());
        }
        let mut upstream_health = Ok(());
        for event in &self.events {
            if event.token() >= U::TOKEN {
                upstream_health = upstream_health.and(self.upstream.ready(event));
            } else {
                self.peers.ready(event);
            }
        }
        let mut evicted = Vec::new();
        for arrival in self.arrivals.try_iter() {
            match arrival {
                Arrival::New(connection, permit) => {
                    self.peers.adopt(connection, permit, reactor.registry())
                }
                Arrival::Evict(stranger) => evicted.extend(stranger.key.get().copied()),
            }
        }
        upstream_health = upstream_health.and(self.upstream.deliver(&mut self.peers));
        self.peers.commit();

        self.peers.now = Instant::now();
        let has_read = self.read_all(buffer);
        evicted.into_iter().for_each(|key| self.peers.evict(key));
        let next_review = self.peers.review();
        for (session, notice) in self.peers.notices.drain(..) {
            match notice {
                Notice::Pace(pace) => self.upstream.pace(session, pace),
                Notice::Lost => self.upstream.lost(session),
            }
        }
        upstream_health?;
        let timeout = sooner(self.upstream.settle(&mut self.peers)?, next_review);
        if !self.peers.readable.is_empty() || !self.peers.notices.is_empty() {
            return Ok(Some(Duration::ZERO));
        }
        if has_read && self.peers.len() >= CROWD && timeout != Some(Duration::ZERO) {
            reactor.nap(NAP);
        }
        Ok(sooner(timeout, (!self.paused.is_empty()).then_some(RETRY)))
    }

    /// Gives each client that has sent something one read. Says whether there was any.
    fn read_all(&mut self, buffer: &mut ReadBuffer) -> bool {
        if self.peers.now >= self.retry_at {
            self.peers.readable.append(&mut self.paused);
            self.retry_at = self.peers.now + RETRY;
        }
        let waiting = self.peers.readable.len();
        for at in 0..waiting {
            let key = self.peers.readable[at];
            match self.read(key, buffer) {
                Err(Refusal::Busy) => self.paused.push(key),
                Err(Refusal::Close(code, text)) => {
                    self.peers.close(key, code, &text);
                    self.peers.end_read(key);
                }
                Err(Refusal::Elsewhere(_)) => {
                    self.peers.close(key, CloseCode::Login, ONLY_GATEWAYS);
                    self.peers.end_read(key);
                }
                Ok(()) => self.peers.end_read(key),
            }
        }
        self.peers.readable.drain(..waiting);
        waiting > 0
    }

    fn read(&mut self, key: Key, buffer: &mut ReadBuffer) -> Result<(), Refusal> {
        let mut input = self.peers.read(key, buffer)?;
        let Some(peer) = self.peers.get(key).filter(|_| !input.is_empty()) else { return Ok(()) };
        let mut splitter = std::mem::replace(&mut peer.splitter, Splitter::new(0));
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let Some(message) = splitter.next(&mut input)?
        {
            outcome = self.act(key, message);
            if let Err(Refusal::Busy) = outcome {
                self.peers.pause(key, [message, input]);
            }
        }
        if let Some(peer) = self.peers.get(key) {
            peer.splitter = splitter;
        }
        outcome
    }

    fn act(&mut self, key: Key, message: &[u8]) -> Result<(), Refusal> {
        let request = Request::decode(message)?;
        let now = self.peers.now;
        let Some(peer) = self.peers.get(key) else { return Ok(()) };
        peer.heard = now;
        match (peer.phase, request) {
            (PeerPhase::Greeting, _) => {
                let hello = Refusal::unless_hello(request)?;
                peer.permit.sit().map_err(|why| Refusal::close(CloseCode::Full, why))?;
                let session = self.upstream.open(key, hello, message)?;
                peer.phase = PeerPhase::Joining(session);
                peer.phase_began = now;
            }
            (PeerPhase::Closing, _) | (_, Request::Pong(_)) => {}
            (_, Request::Ping(nonce)) => self.peers.control(key, Control::Pong(nonce)),
            (PeerPhase::Joining(session) | PeerPhase::Playing(session), _) => {
                self.upstream.request(session, request, message)?;
            }
        }
        self.peers.counters.add(Count::Requests, 1);
        self.peers.charge(key, 1, 0)
    }
}
