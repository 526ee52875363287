//! The gateway's end: what lies behind its edge in place of the world. It puts its clients' sessions
//! on a link, and holds them while it has none.

use std::io;
use std::time::{Duration, Instant};

use flatbuffers::FlatBufferBuilder;
use mio::Events;
use mio::event::Event;

use super::carried::CarriedSession;
use super::link::READ_BYTES;
use super::uplink::{LinkTarget, Uplink, reason};
use crate::base::error::{Error, Result};
use crate::net::live::Live;
use crate::net::server::edge::{Peers, Upstream};
use crate::net::server::front::Front;
use crate::net::server::refusal::{Greeting, Refusal};
use crate::net::server::slots::{Key, Slots};
use crate::net::session::Pace;
use crate::net::threads::{Reactor, cannot_start};
use crate::net::transport::{ReadBuffer, recycle};
use crate::wire::control::CloseCode;
use crate::wire::framing::verified;
use crate::wire::generated::frame::Frame;
use crate::wire::generated::gateway::PartKind;
use crate::wire::link_error::LinkError;
use crate::wire::request::Request;

const AWAY: &str = "the server is away";
/// How often sessions without a link are checked for having waited too long.
const REVIEW_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Relay {
    uplink: Uplink,
    sessions: Slots<CarriedSession>,
    /// Sessions that no link carries. Some may have ended.
    unlinked: Vec<Key>,
    /// How long those are held.
    reconnect: Option<Duration>,
    /// Why the listeners may not serve a server whose guests must come from loopback.
    public_guests: Option<Error>,
    outage: Option<Outage>,
    next_review: Instant,
    buffer: ReadBuffer,
    shifted: Vec<u8>,
    builder: FlatBufferBuilder<'static>,
}

/// A time without a link.
struct Outage {
    since: Instant,
    /// The last that was logged.
    cause: String,
}

impl Relay {
    /// Waits for the first link. One that reconnects starts without a server that cannot be reached,
    /// though not with one that refuses it.
    pub(super) fn connect(
        target: &Live<LinkTarget>,
        front: &Front,
        reactor: &mut Reactor,
    ) -> Result<Relay> {
        let registry = reactor.registry().try_clone().map_err(cannot_start)?;
        let mut relay = Relay {
            uplink: Uplink::new(target.clone(), registry, Relay::TOKEN),
            sessions: Slots::new(),
            unlinked: Vec::new(),
            reconnect: target.reconnect,
            public_guests: front.refuse_public_guests().err(),
            outage: None,
            next_review: Instant::now(),
            buffer: ReadBuffer::new(READ_BYTES),
            shifted: Vec::new(),
            builder: FlatBufferBuilder::new(),
        };
        if let Err(error) = relay.await_welcome(reactor) {
            let text = format!("cannot link to {}: {}", target.address, error.text);
            let is_refusal = matches!(error.code, Some(CloseCode::Login | CloseCode::Version));
            if is_refusal || relay.survive(Err(error)).is_err() {
                return Err(Error::Invalid(text));
            }
        }
        relay.objection().cloned().map_or(Ok(relay), Err)
    }

    fn await_welcome(&mut self, reactor: &mut Reactor) -> Result<(), LinkError> {
        let mut events = Events::with_capacity(2);
        while self.uplink.terms().is_none() {
            reactor.wait(&mut events, Some(self.uplink.settle(0)?))?;
            events.iter().try_for_each(|event| self.uplink.ready(event))?;
            self.uplink.receive(&mut self.buffer, |_, _, _| Ok(()))?;
        }
        Ok(())
    }

    /// Why the server that is linked may not have this gateway's clients.
    fn objection(&self) -> Option<&Error> {
        let is_bound = self.uplink.terms().is_some_and(|terms| terms.loopback_only);
        self.public_guests.as_ref().filter(|_| is_bound)
    }

    /// After a link's failure, holds its sessions or gives up.
    fn survive(&mut self, outcome: Result<(), LinkError>) -> io::Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        if self.reconnect.is_none() {
            let text = format!("the link to the server has ended: {}", error.text);
            return Err(io::Error::other(text));
        }
        let now = Instant::now();
        for key in self.uplink.hang_up(&error) {
            self.unlink(key, now);
        }
        let outage = self.outage.get_or_insert(Outage { since: now, cause: String::new() });
        if outage.cause != error.text {
            let held = self.sessions.len();
            tracing::warn!("holding {held} clients, with no link to the server: {}", error.text);
            outage.cause = error.text;
        }
        Ok(())
    }

    /// Takes a session off its link, to wait for the next.
    fn unlink(&mut self, key: Key, now: Instant) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        session.unlink(now).into_iter().for_each(|tag| self.uplink.close(tag));
        self.unlinked.push(key);
    }

    /// Puts a session on the link, if that is up.
    fn link(&mut self, key: Key) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let Some(terms) = self.uplink.terms() else { return self.unlink(key, Instant::now()) };
        let opening = session.opening(terms.can_reopen, &mut self.builder);
        session.tag = Some(self.uplink.open(key, opening));
    }

    fn receive(&mut self, peers: &mut Peers) -> Result<(), LinkError> {
        let (mut entered, mut stranded) = (Vec::new(), Vec::new());
        let reconnects = self.reconnect.is_some();
        let outcome = self.uplink.receive(&mut self.buffer, |key, kind, bytes| {
            let Some(session) = self.sessions.get_mut(key) else { return Ok(()) };
            match kind {
                PartKind::Frame | PartKind::Restart => {
                    let mut frame = bytes;
                    if reconnects {
                        frame = session.pass(bytes, &mut self.shifted)?;
                        entered.extend(session.end_wait().map(|kept| (key, kept)));
                    }
                    peers.frame(session.peer, [frame], kind == PartKind::Restart);
                }
                PartKind::Close => match verified::<Frame>(bytes, 2)?.close().map(reason) {
                    // Its world has stopped, and the link's end will follow.
                    Some((CloseCode::Shutdown, _)) if reconnects => stranded.push(key),
                    close => {
                        let (code, text) = close.unwrap_or((CloseCode::Other, ""));
                        peers.close(session.peer, code, text);
                    }
                },
                PartKind::Ticket => session.ticket = bytes.into(),
                PartKind::Pause => session.is_paused = true,
                PartKind::Resume => session.is_paused = false,
                _ => {}
            }
            Ok(())
        });
        recycle(&mut self.shifted);
        entered.into_iter().for_each(|(key, kept)| self.catch_up(key, &kept));
        stranded.into_iter().for_each(|key| self.unlink(key, Instant::now()));
        outcome?;
        if let Some(error) = self.objection() {
            return Err(LinkError::new(CloseCode::Login, error.to_string()));
        }
        if let Some(outage) = self.outage.take_if(|_| self.uplink.terms().is_some()) {
            let (away, held) = (outage.since.elapsed(), self.sessions.len());
            tracing::info!("linked to the server after {away:.2?}, with {held} clients");
            std::mem::take(&mut self.unlinked).into_iter().for_each(|key| self.link(key));
        }
        Ok(())
    }

    /// Tells a session's new server what its client asked for meanwhile.
    fn catch_up(&mut self, key: Key, kept: &[Box<[u8]>]) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let (Some(tag), pace) = (session.tag, session.pace) else { return };
        kept.iter().for_each(|message| self.uplink.push(tag, PartKind::Request, message));
        if pace != Pace::Flow(None) {
            self.pace(key, pace);
        }
    }

    fn is_too_long_ago(&self, since: Instant) -> bool {
        self.reconnect.is_none_or(|patience| since.elapsed() > patience)
    }

    /// Closes the clients that have been held for too long.
    fn review(&mut self, peers: &mut Peers) {
        let mut unlinked = std::mem::take(&mut self.unlinked);
        unlinked.retain(|&key| {
            let Some(session) = self.sessions.get_mut(key) else { return false };
            let (peer, since) = (session.peer, session.waits_since());
            let is_over = since.is_some_and(|since| self.is_too_long_ago(since));
            if is_over {
                peers.close(peer, CloseCode::Shutdown, AWAY);
            }
            !is_over
        });
        self.unlinked = unlinked;
    }
}

impl Upstream for Relay {
    fn open(&mut self, peer: Key, _: Greeting<'_>, hello: &[u8]) -> Result<Key, Refusal> {
        if self.outage.as_ref().is_some_and(|outage| self.is_too_long_ago(outage.since)) {
            return Err(Refusal::close(CloseCode::Shutdown, AWAY));
        }
        if self.uplink.is_backed_up() {
            return Err(Refusal::Busy);
        }
        let key = self.sessions.insert(CarriedSession::new(peer, hello));
        self.link(key);
        Ok(key)
    }

    fn request(&mut self, key: Key, request: Request<'_>, message: &[u8]) -> Result<(), Refusal> {
        let Some(session) = self.sessions.get_mut(key) else { return Ok(()) };
        let Some(tag) = session.playing_tag() else { return session.keep(request, message) };
        if session.is_paused || self.uplink.is_backed_up() {
            return Err(Refusal::Busy);
        }
        self.uplink.push(tag, PartKind::Request, message);
        Ok(())
    }

    fn pace(&mut self, key: Key, pace: Pace) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        if pace != Pace::Refresh {
            session.pace = pace;
        }
        let Some(tag) = session.playing_tag() else { return };
        match pace {
            Pace::Hold => self.uplink.push(tag, PartKind::Hold, &[]),
            Pace::Flow(None) => self.uplink.push(tag, PartKind::Flow, &[]),
            Pace::Flow(Some(rate)) => self.uplink.push(tag, PartKind::Flow, &rate.to_le_bytes()),
            Pace::Refresh => {
                self.uplink.push(
                    tag,
                    PartKind::Request,
                    Request::Refresh.encode(&mut self.builder),
                );
            }
        }
    }

    fn lost(&mut self, key: Key) {
        if let Some(tag) = self.sessions.remove(key).and_then(|session| session.tag) {
            self.uplink.close(tag);
        }
    }

    fn ready(&mut self, event: &Event) -> io::Result<()> {
        let outcome = self.uplink.ready(event);
        self.survive(outcome)
    }

    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()> {
        let outcome = self.receive(peers);
        self.survive(outcome)
    }

    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>> {
        if !self.unlinked.is_empty() && Instant::now() >= self.next_review {
            self.next_review = Instant::now() + REVIEW_EVERY;
            self.review(peers);
        }
        match self.uplink.settle(peers.unsent()) {
            Ok(wait) => Ok(Some(wait)),
            Err(error) => self.survive(Err(error)).map(|()| Some(Duration::ZERO)),
        }
    }

    fn wind_down(&mut self) -> bool {
        // The clients' own ends, or the link's, tell the server of all its sessions.
        true
    }
}
