//! The loop that faces clients: it reads their requests in fair turns, holds them to the limits, and
//! writes their frames. What lies behind it is a [`Core`]: the world, or a link to a server.

mod peers;

use std::borrow::Cow;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::{Events, Token};

pub(crate) use peers::Peers;
use peers::{Notice, Phase};

use super::accept::{Arrival, Arrivals};
use super::limits::ServerLimits;
use super::slots::Key;
use super::stats::{Count, Counters};
use super::threads::{Reactor, sooner};
use super::transport::ReadBuffer;
use crate::net::session::Pace;
use crate::wire::VERSION;
use crate::wire::control::{CloseCode, Control};
use crate::wire::framing::{BadMessage, Splitter};
use crate::wire::request::Request;

/// The most that is read from one client before the others have their turn.
const READ_BYTES: usize = 4096;
/// How soon a request is tried again that met a full queue.
pub(super) const RETRY: Duration = Duration::from_millis(10);
/// With this many clients, requests gather for [`NAP`] instead of waking the thread one by one.
const CROWD: usize = 256;
const NAP: Duration = Duration::from_millis(1);
/// How long a closed peer has to take the reason and close its own side.
pub(super) const LINGER: Duration = Duration::from_secs(2);
pub(super) const GOODBYE: &str = "the server is shutting down";
pub(super) const OUSTED: &str = "too many connections have yet to say hello";

/// Why a request was not acted on.
pub(crate) enum Refusal {
    /// A queue is full. The request is kept, and the client is not read meanwhile.
    Busy,
    Close(CloseCode, Cow<'static, str>),
}

impl Refusal {
    pub(crate) fn close(code: CloseCode, text: impl Into<Cow<'static, str>>) -> Refusal {
        Refusal::Close(code, text.into())
    }

    pub(crate) fn code_for(bad: &BadMessage) -> CloseCode {
        match bad {
            BadMessage::TooLarge { .. } => CloseCode::TooLarge,
            BadMessage::Malformed(_) => CloseCode::Malformed,
        }
    }

    /// The token in a client's first request.
    pub(crate) fn unless_hello(request: Request<'_>) -> Result<&str, Refusal> {
        match request {
            Request::Hello { version: VERSION, token } => Ok(token),
            Request::Hello { version, .. } => Err(Refusal::close(
                CloseCode::Version,
                format!("the server speaks protocol version {VERSION}, not {version}"),
            )),
            _ => Err(Refusal::close(CloseCode::Malformed, "the first request must be a hello")),
        }
    }
}

impl From<BadMessage> for Refusal {
    fn from(bad: BadMessage) -> Refusal {
        Refusal::close(Refusal::code_for(&bad), bad.to_string())
    }
}

/// What an edge's clients play on. A `session` may be one that the core has ended already.
pub(crate) trait Core {
    /// The token for a socket of the core's own.
    const TOKEN: Token = Token(usize::MAX - 1);

    /// Opens a session for a client whose hello was `message`.
    fn open(&mut self, peer: Key, token: &str, message: &[u8]) -> Result<Key, Refusal>;
    fn request(
        &mut self,
        session: Key,
        request: Request<'_>,
        message: &[u8],
    ) -> Result<(), Refusal>;
    fn pace(&mut self, session: Key, pace: Pace);
    /// The session's client is gone.
    fn lost(&mut self, session: Key);
    /// An event with [`Core::TOKEN`].
    fn ready(&mut self, _event: &Event) -> io::Result<()> {
        Ok(())
    }
    /// Hands the frames and closes that wait to `peers`.
    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()>;
    /// Ends a turn, and says how soon the core needs the next.
    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>>;
    /// Called in every turn of a shutdown. Says whether the core has nothing left to do.
    fn wind_down(&mut self) -> bool;
}

/// The clock of a shutdown, which waits for peers to take their last bytes, but not for long.
pub(super) struct Shutdown(Instant);

impl Shutdown {
    pub(super) fn begin() -> Shutdown {
        Shutdown(Instant::now())
    }

    /// A socket that is closed with bytes unread is reset, which can cost the peer the reason. So even
    /// when all is `written`, peers get a moment to close first.
    pub(super) fn is_over(&self, written: bool, all_closed: bool) -> bool {
        written && all_closed || self.0.elapsed() >= if written { LINGER / 10 } else { LINGER }
    }
}

pub(crate) struct Edge<C> {
    core: C,
    peers: Peers,
    arrivals: Arrivals,
    events: Events,
    /// Clients whose request met a full queue, and when to try them again.
    paused: Vec<Key>,
    retry_at: Instant,
}

impl<C: Core> Edge<C> {
    pub(crate) fn new(
        core: C,
        arrivals: Arrivals,
        limits: ServerLimits,
        counters: Arc<Counters>,
    ) -> Self {
        Edge {
            core,
            peers: Peers::new(limits, counters),
            arrivals,
            events: Events::with_capacity(4096),
            paused: Vec::new(),
            retry_at: Instant::now(),
        }
    }

    /// Serves until told to stop or the core fails. Either way the clients are told.
    pub(crate) fn run(mut self, mut reactor: Reactor) -> io::Result<()> {
        let mut buffer = ReadBuffer::new(READ_BYTES);
        let mut timeout = Ok(Some(Duration::ZERO));
        while let Ok(wait) = timeout
            && !reactor.is_stopping()
        {
            timeout = self.turn(&mut reactor, &mut buffer, wait);
        }
        let shutdown = Shutdown::begin();
        // A core that fails from here on changes nothing: the clients are leaving anyway.
        let _ = self.core.deliver(&mut self.peers);
        loop {
            let core_is_done = self.core.wind_down() || timeout.is_err();
            self.peers.close_all(CloseCode::Shutdown, GOODBYE);
            let written = core_is_done && self.peers.is_flushed();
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
        let mut core_health = Ok(());
        for event in &self.events {
            if event.token() == C::TOKEN {
                core_health = self.core.ready(event);
            } else {
                self.peers.ready(event);
            }
        }
        let mut ousted = Vec::new();
        for arrival in self.arrivals.try_iter() {
            match arrival {
                Arrival::New(connection, ticket) => {
                    self.peers.adopt(connection, ticket, reactor.registry())
                }
                Arrival::Oust(stranger) => ousted.extend(stranger.key.get().copied()),
            }
        }
        core_health = core_health.and(self.core.deliver(&mut self.peers));
        self.peers.commit();

        self.peers.now = Instant::now();
        let has_read = self.read_all(buffer);
        ousted.into_iter().for_each(|key| self.peers.oust(key));
        let next_review = self.peers.review();
        for (session, notice) in self.peers.notices.drain(..) {
            match notice {
                Notice::Pace(pace) => self.core.pace(session, pace),
                Notice::Lost => self.core.lost(session),
            }
        }
        core_health?;
        let timeout = sooner(self.core.settle(&mut self.peers)?, next_review);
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
            (Phase::Greeting, _) => {
                let token = Refusal::unless_hello(request)?;
                peer.ticket.sit().map_err(|why| Refusal::close(CloseCode::Full, why))?;
                let session = self.core.open(key, token, message)?;
                peer.phase = Phase::Joining(session);
                peer.phase_began = now;
            }
            (Phase::Closing, _) | (_, Request::Pong(_)) => {}
            (_, Request::Ping(nonce)) => self.peers.control(key, Control::Pong(nonce)),
            (Phase::Joining(session) | Phase::Playing(session), _) => {
                self.core.request(session, request, message)?;
            }
        }
        self.peers.counters.add(Count::Requests, 1);
        self.peers.charge(key, 1, 0)
    }
}
