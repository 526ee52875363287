//! The gateway's end: what lies behind its edge in place of the world. It puts its clients' sessions
//! on a link, holds them while they have none, and in a cluster takes them from host to host.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flatbuffers::FlatBufferBuilder;
use mio::Events;
use mio::event::Event;

use super::carried::{CarriedSession, Tag, Trace};
use super::link::READ_BYTES;
use super::uplink::{LinkTarget, Outage, Uplink, reason};
use super::uplinks::{SERVER, Uplinks};
use crate::base::error::{Error, Result};
use crate::net::directory::ListedMap;
use crate::net::live::Live;
use crate::net::server::edge::{Peers, Upstream};
use crate::net::server::front::Front;
use crate::net::server::refusal::{Greeting, Refusal};
use crate::net::server::slots::{Key, Slots};
use crate::net::session::Pace;
use crate::net::threads::{Reactor, sooner};
use crate::net::transport::{ReadBuffer, recycle};
use crate::wire::control::CloseCode;
use crate::wire::framing::verified;
use crate::wire::generated::frame::Frame;
use crate::wire::generated::gateway::PartKind;
use crate::wire::link_error::LinkError;
use crate::wire::request::Request;

const AWAY: &str = "the server is away";
/// How often sessions without a link are looked at, when nothing has changed.
const REVIEW_EVERY: Duration = Duration::from_millis(50);
/// A session that has been sent on more often is ahead of the directory, and waits for the next review.
const PROMPT_HOPS: u32 = 4;

pub(super) struct Relay {
    links: Uplinks,
    sessions: Slots<CarriedSession>,
    /// Sessions that no link carries. Some may have ended.
    unlinked: Vec<Key>,
    /// How long those are held.
    reconnect: Option<Duration>,
    /// Why the listeners may not serve a server whose guests must come from loopback.
    public_guests: Option<Error>,
    next_review: Instant,
    buffer: ReadBuffer,
    shifted: Vec<u8>,
    builder: FlatBufferBuilder<'static>,
}

/// What a link's parts leave to do once it has been read.
enum Sequel {
    CatchUp(Vec<Box<[u8]>>),
    Unlink,
    Acknowledge,
    MoveOn,
}

impl Relay {
    /// Waits for the first links. One that reconnects starts without a server that cannot be reached,
    /// though not with one that refuses it.
    pub(super) fn connect(
        target: &Live<LinkTarget>,
        front: &Front,
        reactor: &mut Reactor,
    ) -> Result<Relay> {
        let mut relay = Relay {
            links: Uplinks::new(target, reactor, Relay::TOKEN)?,
            sessions: Slots::new(),
            unlinked: Vec::new(),
            reconnect: target.reconnect,
            public_guests: front.refuse_public_guests().err(),
            next_review: Instant::now(),
            buffer: ReadBuffer::new(READ_BYTES),
            shifted: Vec::new(),
            builder: FlatBufferBuilder::new(),
        };
        for host in relay.hosts() {
            let Some(link) = relay.links.all.get_mut(&host) else { continue };
            let Err(error) = await_welcome(link, reactor, &mut relay.buffer) else {
                // One host's verdict is every host's.
                return relay.objection(host).cloned().map_or(Ok(relay), Err);
            };
            let text = format!("cannot link to {}: {}", link.address, error.text);
            let is_refusal = matches!(error.code, Some(CloseCode::Login | CloseCode::Version));
            if is_refusal || relay.survive(host, Err(error)).is_err() {
                return Err(Error::Invalid(text));
            }
        }
        Ok(relay)
    }

    fn hosts(&self) -> Vec<u64> {
        self.links.all.keys().copied().collect()
    }

    /// Why a server that is linked may not have this gateway's clients.
    fn objection(&self, host: u64) -> Option<&Error> {
        let terms = self.links.all.get(&host)?.terms()?;
        self.public_guests.as_ref().filter(|_| terms.loopback_only)
    }

    /// After a link's failure, holds its sessions or gives up.
    fn survive(&mut self, host: u64, outcome: Result<(), LinkError>) -> io::Result<()> {
        let (Err(error), Some(link)) = (outcome, self.links.all.get_mut(&host)) else {
            return Ok(());
        };
        if self.reconnect.is_none() {
            let text = format!("the link to the server has ended: {}", error.text);
            return Err(io::Error::other(text));
        }
        let (now, carried) = (Instant::now(), link.hang_up(&error));
        let outage = link.outage.get_or_insert(Outage { since: now, cause: String::new() });
        if outage.cause != error.text {
            let (held, address) = (self.unlinked.len() + carried.len(), link.address);
            tracing::warn!("holding {held} clients, with no link to {address}: {}", error.text);
            outage.cause = error.text;
        }
        carried.into_iter().for_each(|key| self.unlink(key));
        Ok(())
    }

    /// Takes a session off its link, to wait for the next.
    fn unlink(&mut self, key: Key) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        if let Some(tag) = session.unlink(Instant::now()) {
            self.links.close(tag);
            self.unlinked.push(key);
        }
    }

    /// Puts a session on a link if there is one for it, and says whether there was.
    fn link(&mut self, key: Key) -> bool {
        let Some(session) = self.sessions.get_mut(key) else { return true };
        let Some(host) = self.links.host_for(&session.trace) else { return false };
        let Some(link) = self.links.all.get_mut(&host) else { return false };
        let can_reopen = link.terms().is_some_and(|terms| terms.can_reopen);
        let number = link.open(key, session.opening((host, can_reopen), &mut self.builder));
        session.tag = Some(Tag { host, number });
        true
    }

    fn receive(&mut self, host: u64, peers: &mut Peers) -> Result<(), LinkError> {
        let Some(link) = self.links.all.get_mut(&host) else { return Ok(()) };
        let (reconnects, was_up) = (self.reconnect.is_some(), link.terms().is_some());
        let (chart, mut sequels) = (&mut self.links.chart, Vec::new());
        let outcome = link.receive(&mut self.buffer, |key, kind, bytes| {
            let Some(session) = self.sessions.get_mut(key) else { return Ok(()) };
            let Trace { map, epoch, .. } = &session.trace;
            // The session is taken off this link at the end of the turn.
            let is_fenced = chart.has_risen
                && map
                    .as_ref()
                    .zip(*epoch)
                    .is_some_and(|(map, epoch)| chart.is_outdated(map, epoch));
            match kind {
                PartKind::Frame | PartKind::Restart | PartKind::Close if is_fenced => {}
                PartKind::Frame | PartKind::Restart => {
                    let mut frame = bytes;
                    if reconnects {
                        frame = session.pass(bytes, &mut self.shifted)?;
                        sequels.extend(session.end_wait().map(|kept| (key, Sequel::CatchUp(kept))));
                    }
                    peers.frame(session.peer, [frame], kind == PartKind::Restart);
                }
                PartKind::Close => match verified::<Frame>(bytes, 2)?.close().map(reason) {
                    // Its world has stopped, and the link's end will follow.
                    Some((CloseCode::Shutdown, _)) if reconnects => {
                        sequels.push((key, Sequel::Unlink))
                    }
                    close => {
                        let (code, text) = close.unwrap_or((CloseCode::Other, ""));
                        peers.close(session.peer, code, text);
                    }
                },
                PartKind::Ticket => session.ticket = bytes.into(),
                PartKind::Pause => session.is_paused = true,
                PartKind::Resume => session.is_paused = false,
                PartKind::Seat if !is_fenced => {
                    let short = || LinkError::new(CloseCode::Malformed, "a seat has no epoch");
                    let (epoch, name) = bytes.split_first_chunk().ok_or_else(short)?;
                    let (epoch, map) =
                        (u64::from_le_bytes(*epoch), Arc::from(String::from_utf8_lossy(name)));
                    chart.has_risen |= !chart.hear(&map, ListedMap { host, epoch });
                    session.trace = Trace { map: Some(map), epoch: Some(epoch), left: None };
                }
                PartKind::Leave => {
                    session.leave(&String::from_utf8_lossy(bytes), Instant::now());
                    sequels.push((key, Sequel::Acknowledge));
                }
                PartKind::Returned => session.take_back(bytes),
                PartKind::Left => sequels.push((key, Sequel::MoveOn)),
                _ => {}
            }
            Ok(())
        });
        recycle(&mut self.shifted);
        sequels.into_iter().for_each(|(key, sequel)| self.go_on(key, sequel));
        outcome?;
        if let Some(error) = self.objection(host) {
            return Err(LinkError::new(CloseCode::Login, error.to_string()));
        }
        if let Some(link) =
            self.links.all.get_mut(&host).filter(|it| !was_up && it.terms().is_some())
        {
            if let Some(outage) = link.outage.take() {
                let (away, held) = (outage.since.elapsed(), self.unlinked.len());
                tracing::info!("linked to {} after {away:.2?}, with {held} clients", link.address);
            }
            self.review(peers);
        }
        Ok(())
    }

    fn go_on(&mut self, key: Key, sequel: Sequel) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let (Some(tag), pace) = (session.tag, session.pace) else { return };
        match sequel {
            Sequel::CatchUp(kept) => {
                kept.iter().for_each(|message| self.links.push(tag, PartKind::Request, message));
                if pace != Pace::Flow(None) {
                    self.pace(key, pace);
                }
            }
            Sequel::Unlink => self.unlink(key),
            Sequel::Acknowledge => self.links.push(tag, PartKind::Lost, &[]),
            Sequel::MoveOn => {
                session.tag = None;
                self.links
                    .all
                    .get_mut(&tag.host)
                    .into_iter()
                    .for_each(|link| link.forget(tag.number));
                if session.hops() > PROMPT_HOPS || !self.link(key) {
                    self.unlinked.push(key);
                }
            }
        }
    }

    /// Takes sessions away from hosts that have lost their lease, or the player's map.
    fn fence(&mut self, peers: &mut Peers) {
        let lost = self.links.refresh();
        let has_changed = lost.is_some() || self.links.chart.has_risen;
        for mut link in lost.into_iter().flatten() {
            let carried = link.hang_up(&LinkError::new(CloseCode::Other, ""));
            tracing::info!("the host at {} has left the cluster", link.address);
            carried.into_iter().for_each(|key| self.unlink(key));
        }
        if std::mem::take(&mut self.links.chart.has_risen) {
            for key in self.sessions.keys() {
                if let Some(Trace { map: Some(map), epoch: Some(epoch), .. }) =
                    self.sessions.get_mut(key).map(|it| &it.trace)
                    && self.links.chart.is_outdated(map, *epoch)
                {
                    self.unlink(key);
                }
            }
        }
        if has_changed {
            self.review(peers);
        }
    }

    fn is_too_long_ago(&self, since: Instant) -> bool {
        self.reconnect.is_none_or(|patience| since.elapsed() > patience)
    }

    /// Links the sessions that can be, and closes the clients that have been held for too long.
    fn review(&mut self, peers: &mut Peers) {
        self.next_review = Instant::now() + REVIEW_EVERY;
        let mut unlinked = std::mem::take(&mut self.unlinked);
        unlinked.retain(|&key| {
            let Some(session) = self.sessions.get_mut(key) else { return false };
            let (peer, since) = (session.peer, session.waits_since());
            let is_over = since.is_some_and(|since| self.is_too_long_ago(since));
            if is_over {
                peers.close(peer, CloseCode::Shutdown, AWAY);
            }
            !is_over && !self.link(key)
        });
        self.unlinked = unlinked;
    }
}

fn await_welcome(
    link: &mut Uplink,
    reactor: &mut Reactor,
    buffer: &mut ReadBuffer,
) -> Result<(), LinkError> {
    let mut events = Events::with_capacity(2);
    while link.terms().is_none() {
        reactor.wait(&mut events, Some(link.settle(0)?))?;
        let token = link.token;
        events
            .iter()
            .filter(|event| event.token() == token)
            .try_for_each(|event| link.ready(event))?;
        link.receive(buffer, |_, _, _| Ok(()))?;
    }
    Ok(())
}

impl Upstream for Relay {
    fn open(&mut self, peer: Key, _: Greeting<'_>, hello: &[u8]) -> Result<Key, Refusal> {
        let outage = self.links.all.get(&SERVER).and_then(|link| link.outage.as_ref());
        if outage.is_some_and(|outage| self.is_too_long_ago(outage.since)) {
            return Err(Refusal::close(CloseCode::Shutdown, AWAY));
        }
        if self.links.is_backed_up(SERVER) {
            return Err(Refusal::Busy);
        }
        let key = self.sessions.insert(CarriedSession::new(peer, hello));
        if !self.link(key) {
            self.sessions.get_mut(key).into_iter().for_each(|it| _ = it.unlink(Instant::now()));
            self.unlinked.push(key);
        }
        Ok(key)
    }

    fn request(&mut self, key: Key, request: Request<'_>, message: &[u8]) -> Result<(), Refusal> {
        let Some(session) = self.sessions.get_mut(key) else { return Ok(()) };
        let Some(tag) = session.playing_tag() else { return session.keep(request, message) };
        if session.is_paused || self.links.is_backed_up(tag.host) {
            return Err(Refusal::Busy);
        }
        self.links.push(tag, PartKind::Request, message);
        Ok(())
    }

    fn pace(&mut self, key: Key, pace: Pace) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        if pace != Pace::Refresh {
            session.pace = pace;
        }
        let Some(tag) = session.playing_tag() else { return };
        match pace {
            Pace::Hold => self.links.push(tag, PartKind::Hold, &[]),
            Pace::Flow(None) => self.links.push(tag, PartKind::Flow, &[]),
            Pace::Flow(Some(rate)) => self.links.push(tag, PartKind::Flow, &rate.to_le_bytes()),
            Pace::Refresh => {
                self.links.push(tag, PartKind::Request, Request::Refresh.encode(&mut self.builder));
            }
        }
    }

    fn lost(&mut self, key: Key) {
        if let Some(tag) = self.sessions.remove(key).and_then(|session| session.tag) {
            self.links.close(tag);
        }
    }

    fn ready(&mut self, event: &Event) -> io::Result<()> {
        let mut links = self.links.all.iter_mut();
        let Some((&host, link)) = links.find(|(_, link)| link.token == event.token()) else {
            return Ok(());
        };
        let outcome = link.ready(event);
        self.survive(host, outcome)
    }

    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()> {
        // A host that gives a map up has said its last before etcd tells of that, so it is read first.
        for host in self.hosts() {
            let outcome = self.receive(host, peers);
            self.survive(host, outcome)?;
        }
        self.fence(peers);
        Ok(())
    }

    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>> {
        if !self.unlinked.is_empty() && Instant::now() >= self.next_review {
            self.review(peers);
        }
        let mut timeout = None;
        for host in self.hosts() {
            let Some(link) = self.links.all.get_mut(&host) else { continue };
            let outcome = link.settle(peers.unsent());
            timeout = sooner(timeout, Some(*outcome.as_ref().unwrap_or(&Duration::ZERO)));
            self.survive(host, outcome.map(drop))?;
        }
        Ok(sooner(timeout, (!self.unlinked.is_empty()).then_some(REVIEW_EVERY)))
    }

    fn wind_down(&mut self) -> bool {
        // The clients' own ends, or the link's, tell the server of all its sessions.
        true
    }
}
