//! The server's end of gateway links: one thread's links, and the sessions that they carry.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Token};

use super::dispatch::{
    Dispatcher, GatewayTerms, OpenLink, RemoteClient, RemoteRoute, send_control,
};
use super::link::{self, GatewayLink};
use crate::net::server::accept::{Arrival, Arrivals};
use crate::net::server::admission::Permit;
use crate::net::server::refusal::{EVICTED, GOODBYE, RETRY};
use crate::net::server::route::{Clients, LinkKey, Sent};
use crate::net::server::sessions::Sessions;
use crate::net::server::shutdown::{LINGER, Shutdown};
use crate::net::server::slots::{Key, Slots};
use crate::net::server::stats::{Count, Counters};
use crate::net::session::{Secret, is_backed_up};
use crate::net::threads::{Reactor, sooner};
use crate::net::transport::{Connection, ReadBuffer};
use crate::wire::Frame;
use crate::wire::control::{CloseCode, Control};
use crate::wire::gateway::{Head, parts};
use crate::wire::generated::gateway::PartKind;
use crate::wire::link_error::LinkError;

/// The longest batch before the secret is shown.
const HELLO_BYTES: usize = Secret::MAX_BYTES + 1024;
/// Once a link's backlog has been over this for a while, all views on it are held until it is gone. A
/// shorter spell is a burst, such as a round of whole views.
const CONGESTED_BYTES: usize = 8 << 20;
const CONGESTED_AFTER: Duration = Duration::from_millis(100);
/// Past this backlog frames are dropped, and their clients get whole views later.
const DROP_BYTES: usize = 160 << 20;
/// Past this one the link is closed. Frames alone never get there.
const BACKLOG_BYTES: usize = DROP_BYTES + 2 * link::FRAME_BYTES;
const CHECK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum LinkPhase {
    Greeting,
    Trusted,
    Closing,
}

struct LinkedGateway {
    link: GatewayLink,
    permit: Permit,
    phase: LinkPhase,
    /// When its phase began or, once trusted, when its last batch came.
    heard: Instant,
    /// As it was welcomed with, whatever a reload has made of the limit since.
    idle_timeout: Duration,
    /// When it last had no backlog, or took some of it.
    advanced: Instant,
    /// The bytes read and written that are in the counters.
    counted: (u64, u64),
    /// Since when its backlog has been over [`CONGESTED_BYTES`].
    backed_up: Option<Instant>,
    congested: bool,
    clients: HashMap<u64, RemoteClient>,
}

struct Gateways {
    slots: Slots<LinkedGateway>,
    counters: Arc<Counters>,
}

impl Clients<RemoteRoute> for Gateways {
    fn frame(&mut self, (link, tag): RemoteRoute, frame: Frame<'_>) -> Sent {
        let Some(gateway) = self.slots.get_mut(link) else { return Sent::Yes };
        if frame.len() > link::FRAME_BYTES {
            return Sent::TooLarge(link::FRAME_BYTES);
        }
        if gateway.link.connection.backlog() > DROP_BYTES {
            self.counters.add(Count::FramesDropped, 1);
            return Sent::Dropped;
        }
        let kind = if frame.restarts() { PartKind::Restart } else { PartKind::Frame };
        gateway.link.push(tag, kind, frame.pieces());
        self.counters.add(Count::Frames, 1);
        Sent::Yes
    }

    fn seat(&mut self, (link, tag): RemoteRoute, map: &str, epoch: u64) {
        if let Some(gateway) = self.slots.get_mut(link) {
            gateway.link.push(tag, PartKind::Seat, [&epoch.to_le_bytes(), map.as_bytes()]);
        }
    }

    fn leave(&mut self, (link, tag): RemoteRoute) {
        if let Some(gateway) = self.slots.get_mut(link)
            && let Some(client) = gateway.clients.get_mut(&tag)
        {
            client.send_away(&mut gateway.link, tag, "");
        }
    }

    fn is_backed_up(&self, queues: usize) -> bool {
        self.slots.values().any(|it| it.unsent().is_none_or(|unsent| is_backed_up(unsent, queues)))
    }

    fn unsent(&mut self, link: LinkKey) -> Option<usize> {
        // The queue of a link that is gone must empty.
        link.and_then(|link| self.slots.get_mut(link)).map_or(Some(0), |gateway| gateway.unsent())
    }

    fn close(&mut self, (link, tag): RemoteRoute, code: CloseCode, text: &str) {
        if let Some(gateway) = self.slots.get_mut(link)
            && gateway.clients.remove(&tag).is_some()
        {
            send_control(&mut gateway.link, tag, Control::Close(code, text));
            self.counters.disconnect(Some(code));
        }
    }
}

impl LinkedGateway {
    /// The bytes that wait for its clients, or none while the link itself is behind.
    fn unsent(&self) -> Option<usize> {
        let backlog = self.link.connection.backlog();
        let has_room = !self.congested && backlog <= CONGESTED_BYTES / 2;
        has_room.then_some(backlog + self.link.unsent_beyond)
    }

    fn read(
        &mut self,
        key: Key,
        dispatcher: &mut Dispatcher,
        buffer: &mut ReadBuffer,
    ) -> Result<(), LinkError> {
        if self.phase == LinkPhase::Closing {
            return Ok(self.link.connection.discard(buffer)?);
        }
        self.link.receive(buffer, |link, batch| {
            if self.phase == LinkPhase::Greeting {
                dispatcher.greet(link, batch, &mut self.permit)?;
                self.phase = LinkPhase::Trusted;
                self.idle_timeout = dispatcher.terms.front.limits.idle_timeout;
                tracing::info!("a gateway has linked");
            } else if batch.parts().is_none_or(|parts| parts.is_empty()) {
                link.send(Head::None);
            }
            self.heard = Instant::now();
            let mut open =
                OpenLink { key, link, clients: &mut self.clients, congested: self.congested };
            parts(batch).try_for_each(|part| {
                let (part, bytes) = part?;
                dispatcher.take(&mut open, part, bytes)
            })
        })
    }

    /// Those that it has may be signed with a secret that is on its way out.
    fn renew_tickets(&mut self, dispatcher: &mut Dispatcher) {
        for (&tag, client) in &self.clients {
            if let Some(session) = client.session {
                dispatcher.send_ticket(&mut self.link, tag, session);
            }
        }
    }

    /// Writes the turn's batch, and holds the link to its limits.
    fn settle(&mut self, dispatcher: &mut Dispatcher) -> Result<(), LinkError> {
        self.link.flush()?;
        let (connection, now) = (&self.link.connection, Instant::now());
        let (read, written, backlog) =
            (connection.bytes_read(), connection.bytes_written(), connection.backlog());
        if backlog == 0 || written > self.counted.1 {
            self.advanced = now;
        }
        dispatcher.counters.add(Count::BytesIn, read - self.counted.0);
        dispatcher.counters.add(Count::BytesOut, written - self.counted.1);
        dispatcher.counters.add(Count::Writes, std::mem::take(&mut self.link.batches));
        self.counted = (read, written);

        self.backed_up = (backlog > CONGESTED_BYTES).then(|| self.backed_up.unwrap_or(now));
        let has_lasted = self.backed_up.is_some_and(|since| now - since > CONGESTED_AFTER);
        if self.congested != if self.congested { backlog > 0 } else { has_lasted } {
            self.congested = !self.congested;
            for session in self.clients.values().filter_map(|client| client.session) {
                dispatcher.sessions.set_congested(session, self.congested);
            }
        }
        let limits = &dispatcher.terms.front.limits;
        let patience = match self.phase {
            LinkPhase::Greeting => limits.hello_timeout,
            LinkPhase::Trusted => self.idle_timeout,
            LinkPhase::Closing => LINGER,
        };
        if now - self.heard > patience {
            Err(LinkError::new(CloseCode::Timeout, "the gateway was silent for too long"))
        } else if backlog > BACKLOG_BYTES || now - self.advanced > limits.stall_timeout {
            Err(LinkError::new(CloseCode::Slow, "the gateway stopped reading"))
        } else {
            Ok(())
        }
    }
}

pub(in crate::net::server) struct Hub {
    dispatcher: Dispatcher,
    gateways: Gateways,
    arrivals: Arrivals,
    buffer: ReadBuffer,
    retry_at: Instant,
}

impl Hub {
    pub(in crate::net::server) fn new(
        sessions: Sessions<RemoteRoute>,
        arrivals: Arrivals,
        terms: GatewayTerms,
        counters: Arc<Counters>,
    ) -> Hub {
        Hub {
            dispatcher: Dispatcher {
                sessions,
                terms,
                counters: Arc::clone(&counters),
                paused: Vec::new(),
            },
            gateways: Gateways { slots: Slots::new(), counters },
            arrivals,
            buffer: ReadBuffer::new(link::READ_BYTES),
            retry_at: Instant::now(),
        }
    }

    pub(in crate::net::server) fn run(mut self, mut reactor: Reactor) -> io::Result<()> {
        let mut events = Events::with_capacity(256);
        let mut timeout = Some(Duration::ZERO);
        while !reactor.is_stopping() {
            reactor.wait(&mut events, timeout)?;
            timeout = self.turn(&reactor, &events);
        }
        let shutdown = Shutdown::begin();
        self.dispatcher.sessions.deliver(&mut self.gateways);
        loop {
            let sessions_are_done = self.dispatcher.sessions.wind_down();
            for key in self.gateways.slots.keys() {
                if self
                    .gateways
                    .slots
                    .get_mut(key)
                    .is_some_and(|gateway| gateway.phase != LinkPhase::Closing)
                {
                    self.close(key, LinkError::new(CloseCode::Shutdown, GOODBYE));
                }
            }
            let slots = &self.gateways.slots;
            let flushed = slots.values().all(|gateway| gateway.link.connection.backlog() == 0);
            if shutdown.is_over(sessions_are_done && flushed, slots.is_empty()) {
                return Ok(());
            }
            reactor.wait(&mut events, Some(RETRY))?;
            self.turn(&reactor, &events);
        }
    }

    /// Does what is due, and says how soon there is more.
    fn turn(&mut self, reactor: &Reactor, events: &Events) -> Option<Duration> {
        for event in events {
            if let Some(key) = self.gateways.slots.key_at(event.token().0) {
                self.with_gateway(key, |gateway, _, _| Ok(gateway.link.connection.ready(event)?));
            }
        }
        let incarnation =
            self.dispatcher.sessions.member().map_or(0, |member| member.incarnation());
        self.each_gateway(|_, gateway, _, _| {
            let is_outdated =
                gateway.phase == LinkPhase::Trusted && gateway.link.incarnation != incarnation;
            if is_outdated {
                Err(LinkError::new(CloseCode::Other, "the host has lost its maps"))
            } else {
                Ok(())
            }
        });
        self.dispatcher.terms.front.refresh();
        if self.dispatcher.terms.secrets.refresh() {
            self.each_gateway(|_, gateway, dispatcher, _| {
                gateway.renew_tickets(dispatcher);
                Ok(())
            });
        }
        let mut evicted = Vec::new();
        while let Ok(arrival) = self.arrivals.try_recv() {
            match arrival {
                Arrival::New(connection, permit) => self.adopt(connection, permit, reactor),
                Arrival::Evict(stranger) => evicted.extend(stranger.key.get().copied()),
            }
        }
        self.dispatcher.sessions.deliver(&mut self.gateways);
        if Instant::now() >= self.retry_at {
            self.retry_at = Instant::now() + RETRY;
            for (key, tag) in std::mem::take(&mut self.dispatcher.paused) {
                if let Some(LinkedGateway { link, clients, congested, .. }) =
                    self.gateways.slots.get_mut(key)
                {
                    self.dispatcher
                        .retry(&mut OpenLink { key, link, clients, congested: *congested }, tag);
                }
            }
        }
        self.each_gateway(|key, gateway, dispatcher, buffer| gateway.read(key, dispatcher, buffer));
        evicted.into_iter().for_each(|key| self.evict(key));
        self.dispatcher.sessions.settle(&mut self.gateways);
        self.each_gateway(|_, gateway, dispatcher, _| gateway.settle(dispatcher));

        let slots = &self.gateways.slots;
        if slots.values().any(|gateway| gateway.link.connection.is_readable()) {
            return Some(Duration::ZERO);
        }
        let check = if self.dispatcher.paused.is_empty() { CHECK_EVERY } else { RETRY };
        sooner(self.dispatcher.sessions.next_task(), (!slots.is_empty()).then_some(check))
    }

    fn adopt(&mut self, connection: Connection, permit: Permit, reactor: &Reactor) {
        let now = Instant::now();
        let key = self.gateways.slots.insert(LinkedGateway {
            link: GatewayLink::new(connection, HELLO_BYTES),
            permit,
            phase: LinkPhase::Greeting,
            heard: now,
            idle_timeout: Duration::ZERO,
            advanced: now,
            counted: (0, 0),
            backed_up: None,
            congested: false,
            clients: HashMap::new(),
        });
        self.with_gateway(key, |gateway, _, _| {
            gateway.permit.file_under(key);
            Ok(gateway.link.connection.register(reactor.registry(), Token(key.index()))?)
        });
    }

    /// Drops a link that has no seat. It cannot linger, since its socket is what is wanted.
    fn evict(&mut self, key: Key) {
        if self.gateways.slots.get_mut(key).is_some_and(|gateway| !gateway.permit.is_seated()) {
            self.close(key, LinkError::new(CloseCode::Full, EVICTED));
            self.gateways.slots.remove(key);
        }
    }

    fn each_gateway(
        &mut self,
        mut act: impl FnMut(
            Key,
            &mut LinkedGateway,
            &mut Dispatcher,
            &mut ReadBuffer,
        ) -> Result<(), LinkError>,
    ) {
        for index in 0..self.gateways.slots.end() {
            if let Some(key) = self.gateways.slots.key_at(index) {
                self.with_gateway(key, |gateway, dispatcher, buffer| {
                    act(key, gateway, dispatcher, buffer)
                });
            }
        }
    }

    /// A link for which `act` fails is closed.
    fn with_gateway(
        &mut self,
        key: Key,
        act: impl FnOnce(&mut LinkedGateway, &mut Dispatcher, &mut ReadBuffer) -> Result<(), LinkError>,
    ) {
        if let Some(gateway) = self.gateways.slots.get_mut(key)
            && let Err(error) = act(gateway, &mut self.dispatcher, &mut self.buffer)
        {
            self.close(key, error);
        }
    }

    fn close(&mut self, key: Key, error: LinkError) {
        let Some(gateway) = self.gateways.slots.get_mut(key) else { return };
        let phase = std::mem::replace(&mut gateway.phase, LinkPhase::Closing);
        gateway.permit.stand();
        match phase {
            LinkPhase::Trusted if error.code != Some(CloseCode::Shutdown) => {
                tracing::warn!(
                    "lost a gateway with {} clients: {}",
                    gateway.clients.len(),
                    error.text
                );
            }
            LinkPhase::Greeting => tracing::debug!("refused a gateway: {}", error.text),
            _ => {}
        }
        for (_, client) in gateway.clients.drain() {
            if let Some(session) = client.session.filter(|_| gateway.link.reconnects) {
                self.dispatcher.sessions.cut_off(session);
            }
            self.dispatcher.drop_client(Some(client), error.code);
        }
        if let Some(code) = error.code.filter(|_| phase != LinkPhase::Closing) {
            gateway.heard = Instant::now();
            gateway.link.send(Head::Close(code, &error.text));
            if gateway.link.connection.finish().is_ok() {
                return;
            }
        }
        self.gateways.slots.remove(key);
    }
}
