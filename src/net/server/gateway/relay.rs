//! The gateway's end: the server's own edge, with a link behind it in place of the world.

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flatbuffers::FlatBufferBuilder;
use mio::Events;
use mio::event::Event;

use super::link::{self, GatewayLink};
use crate::base::error::{Error, Result};
use crate::net::server::edge::{Edge, Peers, Upstream};
use crate::net::server::front::{Addresses, Front};
use crate::net::server::refusal::Refusal;
use crate::net::server::slots::Key;
use crate::net::session::{Pace, Secret};
use crate::net::threads::{Reactor, Threads};
use crate::net::transport::{Connection, ReadBuffer, Trust};
use crate::wire::control::CloseCode;
use crate::wire::framing::verified;
use crate::wire::gateway::{Head, parts};
use crate::wire::generated::frame;
use crate::wire::generated::gateway::{Batch, PartKind};
use crate::wire::link_error::LinkError;
use crate::wire::request::Request;

/// The longest batch from the server: a full one, and the longest frame.
const BATCH_BYTES: usize = link::FRAME_BYTES + (2 << 20);
/// The server is told what waits for the clients whenever that has changed by this much.
const REPORT_BYTES: usize = 256 << 10;
/// With this much unsent on the link, no client is read.
const BACKLOG_BYTES: usize = 4 << 20;
const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);

/// The server that a gateway links to.
pub(crate) struct LinkTarget {
    pub(crate) address: SocketAddr,
    pub(crate) secret: Secret,
    pub(crate) trust: Option<Trust>,
}

/// A running gateway. Each of its I/O threads has a link of its own.
pub(crate) struct Gateway {
    pub(crate) addresses: Addresses,
    pub(crate) threads: Threads,
}

impl Gateway {
    pub(crate) fn start(front: &Front, target: &LinkTarget) -> Result<Gateway> {
        let (mut acceptor, addresses) = front.bind(front.io_threads)?;
        let mut threads = Threads::default();
        for index in 0..front.io_threads {
            let mut reactor = Reactor::new()?;
            let relay = Relay::connect(target, &mut reactor).map_err(|error| {
                Error::Invalid(format!("cannot link to {}: {}", target.address, error.text))
            })?;
            if relay.loopback_only {
                front.refuse_public_guests()?;
            }
            let edge = Edge::new(
                relay,
                acceptor.share_with(&reactor),
                front.limits.clone(),
                Arc::default(),
            );
            threads.spawn(format!("nearcast-io-{index}"), reactor, |reactor| edge.run(reactor))?;
        }
        acceptor.open(&mut threads)?;
        Ok(Gateway { addresses, threads })
    }
}

/// A client's key at the edge is its session's number on the link.
struct Relay {
    link: GatewayLink,
    buffer: ReadBuffer,
    loopback_only: bool,
    idle_timeout: Duration,
    heard: Instant,
    next_heartbeat: Instant,
    paused: HashSet<Key>,
}

impl Relay {
    fn connect(target: &LinkTarget, reactor: &mut Reactor) -> Result<Relay, LinkError> {
        let mut connection =
            Connection::connect(target.address, target.trust.as_ref(), WELCOME_TIMEOUT)?;
        connection.register(reactor.registry(), Relay::TOKEN)?;
        let (mut link, mut buffer) =
            (GatewayLink::new(connection, BATCH_BYTES), ReadBuffer::new(link::READ_BYTES));
        link.send(Head::Hello(target.secret.expose()));
        link.flush()?;
        let (mut events, began, mut terms) = (Events::with_capacity(2), Instant::now(), None);
        while began.elapsed() < WELCOME_TIMEOUT {
            reactor.wait(&mut events, Some(Duration::from_millis(10)))?;
            events.iter().try_for_each(|event| link.connection.ready(event))?;
            link.receive(&mut buffer, |_, batch| {
                terms = batch.welcome().map(|welcome| (welcome.loopback_only(), welcome.idle_ms()));
                unless_closed(batch)
            })?;
            if let Some((loopback_only, idle_ms)) = terms {
                let (now, idle_timeout) = (Instant::now(), Duration::from_millis(idle_ms.into()));
                let paused = HashSet::new();
                return Ok(Relay {
                    link,
                    buffer,
                    loopback_only,
                    idle_timeout,
                    heard: now,
                    next_heartbeat: now,
                    paused,
                });
            }
        }
        Err(LinkError::new(CloseCode::Timeout, "no answer; is that the server's gateway listener?"))
    }

    fn forward(&mut self, peer: Key, kind: PartKind, message: &[u8]) -> Result<(), Refusal> {
        if self.link.connection.backlog() > BACKLOG_BYTES || self.paused.contains(&peer) {
            return Err(Refusal::Busy);
        }
        self.link.push(peer.0, kind, [message]);
        Ok(())
    }
}

fn reason(close: frame::Close<'_>) -> (CloseCode, &str) {
    (CloseCode::from_code(close.code().0).unwrap_or(CloseCode::Other), close.text().unwrap_or(""))
}

fn unless_closed(batch: Batch<'_>) -> Result<(), LinkError> {
    batch.close().map(reason).map_or(Ok(()), |(code, text)| Err(LinkError::new(code, text)))
}

fn link_failure(error: impl Into<LinkError>) -> io::Error {
    io::Error::other(format!("the link to the server has ended: {}", error.into().text))
}

impl Upstream for Relay {
    fn open(&mut self, peer: Key, _: &str, message: &[u8]) -> Result<Key, Refusal> {
        self.forward(peer, PartKind::Open, message).map(|()| peer)
    }

    fn request(&mut self, peer: Key, _: Request<'_>, message: &[u8]) -> Result<(), Refusal> {
        self.forward(peer, PartKind::Request, message)
    }

    fn pace(&mut self, Key(tag): Key, pace: Pace) {
        match pace {
            Pace::Hold => self.link.push(tag, PartKind::Hold, []),
            Pace::Flow(None) => self.link.push(tag, PartKind::Flow, []),
            Pace::Flow(Some(rate)) => {
                self.link.push(tag, PartKind::Flow, [&rate.to_le_bytes()[..]])
            }
            Pace::Refresh => {
                let mut builder = FlatBufferBuilder::new();
                self.link.push(tag, PartKind::Request, [Request::Refresh.encode(&mut builder)]);
            }
        }
    }

    fn lost(&mut self, peer: Key) {
        self.paused.remove(&peer);
        self.link.push(peer.0, PartKind::Lost, []);
    }

    fn ready(&mut self, event: &Event) -> io::Result<()> {
        self.link.connection.ready(event).map_err(link_failure)
    }

    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()> {
        let outcome = self.link.receive(&mut self.buffer, |_, batch| {
            self.heard = Instant::now();
            for part in parts(batch) {
                let (part, bytes) = part?;
                let peer = Key(part.session());
                match part.kind() {
                    PartKind::Frame => peers.frame(peer, [bytes, &[]], false),
                    PartKind::Restart => peers.frame(peer, [bytes, &[]], true),
                    PartKind::Close => {
                        let close = verified::<frame::Frame>(bytes, 2)?.close();
                        let (code, text) = close.map_or((CloseCode::Other, ""), reason);
                        peers.close(peer, code, text);
                    }
                    PartKind::Pause if peers.has_session(peer) => drop(self.paused.insert(peer)),
                    PartKind::Resume => drop(self.paused.remove(&peer)),
                    _ => {}
                }
            }
            unless_closed(batch)
        });
        outcome.map_err(link_failure)
    }

    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>> {
        if peers.unsent().abs_diff(self.link.unsent_beyond) >= REPORT_BYTES {
            self.link.unsent_beyond = peers.unsent();
            let bytes = u32::try_from(peers.unsent()).unwrap_or(u32::MAX);
            self.link.push(0, PartKind::Backlog, [&bytes.to_le_bytes()[..]]);
        }
        let now = Instant::now();
        if now >= self.next_heartbeat {
            // Only an empty batch is answered.
            self.link.flush().map_err(link_failure)?;
            self.link.send(Head::None);
            self.next_heartbeat = now + self.idle_timeout / 4;
        }
        self.link.flush().map_err(link_failure)?;
        if self.link.connection.is_readable() {
            Ok(Some(Duration::ZERO))
        } else if now - self.heard > self.idle_timeout {
            Err(link_failure(LinkError::new(
                CloseCode::Timeout,
                "the server was silent for too long",
            )))
        } else {
            Ok(Some(self.next_heartbeat - now))
        }
    }

    fn wind_down(&mut self) -> bool {
        // The link's end tells the server of all its sessions.
        true
    }
}
