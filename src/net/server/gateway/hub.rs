//! The server's end of gateway links: one thread's links, and the sessions that ride on them.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Token};

use super::desk::{Desk, Ride, Rider, Route, Terms, tell};
use super::link::{self, Head, Link};
use crate::net::server::accept::{Arrival, Arrivals};
use crate::net::server::admission::Ticket;
use crate::net::server::broken::Broken;
use crate::net::server::edge::{GOODBYE, LINGER, OUSTED, RETRY, Shutdown};
use crate::net::server::host::{Clients, Host};
use crate::net::server::slots::{Key, Slots};
use crate::net::server::stats::{Count, Counters};
use crate::net::server::threads::{Reactor, sooner};
use crate::net::server::transport::{Connection, ReadBuffer};
use crate::net::session::Secret;
use crate::wire::control::{CloseCode, Control};
use crate::wire::generated::gateway::PartKind;

/// The longest batch before the secret is shown.
const HELLO_BYTES: usize = Secret::MAX_BYTES + 1024;
/// Past this backlog all views on a link are held until it is gone; past the next the link is closed.
const CONGESTED_BYTES: usize = 8 << 20;
const BACKLOG_BYTES: usize = 256 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Greeting,
    Trusted,
    Closing,
}

struct Gateway {
    link: Link,
    ticket: Ticket,
    phase: Phase,
    /// When its phase began or, once trusted, when its last batch came.
    heard: Instant,
    /// When it last had no backlog, or took some of it.
    advanced: Instant,
    /// The bytes read and written that are in the counters.
    counted: (u64, u64),
    congested: bool,
    riders: HashMap<u64, Rider>,
}

struct Gateways {
    slots: Slots<Gateway>,
    counters: Arc<Counters>,
}

impl Clients<Route> for Gateways {
    fn frame(&mut self, (link, tag): Route, parts: [&[u8]; 2], restarts: bool) {
        if let Some(gateway) = self.slots.get_mut(link) {
            gateway.link.push(
                tag,
                if restarts { PartKind::Restart } else { PartKind::Frame },
                &parts,
            );
            self.counters.add(Count::Frames, 1);
        }
    }

    fn close(&mut self, (link, tag): Route, code: CloseCode, text: &str) {
        if let Some(gateway) = self.slots.get_mut(link)
            && gateway.riders.remove(&tag).is_some()
        {
            tell(&mut gateway.link, tag, Control::Close(code, text));
            self.counters.disconnect(Some(code));
        }
    }
}

impl Gateway {
    fn read(&mut self, key: Key, desk: &mut Desk, buffer: &mut ReadBuffer) -> Result<(), Broken> {
        if self.phase == Phase::Closing {
            return Ok(self.link.connection.discard(buffer)?);
        }
        self.link.receive(buffer, |link, batch| {
            if self.phase == Phase::Greeting {
                desk.greet(link, batch, &mut self.ticket)?;
                self.phase = Phase::Trusted;
                tracing::info!("a gateway has linked");
            } else if batch.parts().is_none_or(|parts| parts.is_empty()) {
                link.send(Head::None);
            }
            self.heard = Instant::now();
            let mut ride = Ride { key, link, riders: &mut self.riders, congested: self.congested };
            link::parts(batch).try_for_each(|part| {
                let (part, bytes) = part?;
                desk.take(&mut ride, part, bytes)
            })
        })
    }

    /// Writes the turn's batch, and holds the link to its limits.
    fn settle(&mut self, desk: &mut Desk) -> Result<(), Broken> {
        self.link.flush()?;
        let (connection, now) = (&self.link.connection, Instant::now());
        let (read, written, backlog) =
            (connection.bytes_read(), connection.bytes_written(), connection.backlog());
        if backlog == 0 || written > self.counted.1 {
            self.advanced = now;
        }
        desk.counters.add(Count::BytesIn, read - self.counted.0);
        desk.counters.add(Count::BytesOut, written - self.counted.1);
        desk.counters.add(Count::Writes, std::mem::take(&mut self.link.batches));
        self.counted = (read, written);

        if self.congested != (backlog > if self.congested { 0 } else { CONGESTED_BYTES }) {
            self.congested = !self.congested;
            for session in self.riders.values().filter_map(|rider| rider.session) {
                desk.host.set_congested(session, self.congested);
            }
        }
        let limits = &desk.terms.limits;
        let patience = match self.phase {
            Phase::Greeting => limits.hello_timeout,
            Phase::Trusted => limits.idle_timeout,
            Phase::Closing => LINGER,
        };
        if now - self.heard > patience {
            Err(Broken::new(CloseCode::Timeout, "the gateway was silent for too long"))
        } else if backlog > BACKLOG_BYTES || now - self.advanced > limits.stall_timeout {
            Err(Broken::new(CloseCode::Slow, "the gateway stopped reading"))
        } else {
            Ok(())
        }
    }
}

pub(in crate::net::server) struct Hub {
    desk: Desk,
    gateways: Gateways,
    arrivals: Arrivals,
    buffer: ReadBuffer,
    retry_at: Instant,
}

impl Hub {
    pub(in crate::net::server) fn new(
        host: Host<Route>,
        arrivals: Arrivals,
        terms: Terms,
        counters: Arc<Counters>,
    ) -> Hub {
        Hub {
            desk: Desk { host, terms, counters: Arc::clone(&counters), paused: Vec::new() },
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
        self.desk.host.deliver(&mut self.gateways);
        loop {
            let host_is_done = self.desk.host.wind_down();
            for key in self.gateways.slots.keys() {
                if self
                    .gateways
                    .slots
                    .get_mut(key)
                    .is_some_and(|gateway| gateway.phase != Phase::Closing)
                {
                    self.close(key, Broken::new(CloseCode::Shutdown, GOODBYE));
                }
            }
            let slots = &self.gateways.slots;
            let flushed = slots.values().all(|gateway| gateway.link.connection.backlog() == 0);
            if shutdown.is_over(host_is_done && flushed, slots.is_empty()) {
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
        let mut ousted = Vec::new();
        while let Ok(arrival) = self.arrivals.try_recv() {
            match arrival {
                Arrival::New(connection, ticket) => self.adopt(connection, ticket, reactor),
                Arrival::Oust(stranger) => ousted.extend(stranger.key.get().copied()),
            }
        }
        self.desk.host.deliver(&mut self.gateways);
        if Instant::now() >= self.retry_at {
            self.retry_at = Instant::now() + RETRY;
            for (key, tag) in std::mem::take(&mut self.desk.paused) {
                if let Some(Gateway { link, riders, congested, .. }) =
                    self.gateways.slots.get_mut(key)
                {
                    self.desk.retry(&mut Ride { key, link, riders, congested: *congested }, tag);
                }
            }
        }
        self.each_gateway(|key, gateway, desk, buffer| gateway.read(key, desk, buffer));
        ousted.into_iter().for_each(|key| self.oust(key));
        self.desk.host.settle(&mut self.gateways);
        self.each_gateway(|_, gateway, desk, _| gateway.settle(desk));

        let slots = &self.gateways.slots;
        if slots.values().any(|gateway| gateway.link.connection.is_readable()) {
            return Some(Duration::ZERO);
        }
        let check = if self.desk.paused.is_empty() { CHECK_EVERY } else { RETRY };
        sooner(self.desk.host.next_chore(), (!slots.is_empty()).then_some(check))
    }

    fn adopt(&mut self, connection: Connection, ticket: Ticket, reactor: &Reactor) {
        let now = Instant::now();
        let key = self.gateways.slots.insert(Gateway {
            link: Link::new(connection, HELLO_BYTES),
            ticket,
            phase: Phase::Greeting,
            heard: now,
            advanced: now,
            counted: (0, 0),
            congested: false,
            riders: HashMap::new(),
        });
        self.with_gateway(key, |gateway, _, _| {
            gateway.ticket.file_under(key);
            Ok(gateway.link.connection.register(reactor.registry(), Token(key.index()))?)
        });
    }

    /// Drops a link that has no seat. It cannot linger, since its socket is what is wanted.
    fn oust(&mut self, key: Key) {
        if self.gateways.slots.get_mut(key).is_some_and(|gateway| !gateway.ticket.is_seated()) {
            self.close(key, Broken::new(CloseCode::Full, OUSTED));
            self.gateways.slots.remove(key);
        }
    }

    fn each_gateway(
        &mut self,
        mut act: impl FnMut(Key, &mut Gateway, &mut Desk, &mut ReadBuffer) -> Result<(), Broken>,
    ) {
        for index in 0..self.gateways.slots.end() {
            if let Some(key) = self.gateways.slots.key_at(index) {
                self.with_gateway(key, |gateway, desk, buffer| act(key, gateway, desk, buffer));
            }
        }
    }

    /// A link for which `act` fails is closed.
    fn with_gateway(
        &mut self,
        key: Key,
        act: impl FnOnce(&mut Gateway, &mut Desk, &mut ReadBuffer) -> Result<(), Broken>,
    ) {
        if let Some(gateway) = self.gateways.slots.get_mut(key)
            && let Err(broken) = act(gateway, &mut self.desk, &mut self.buffer)
        {
            self.close(key, broken);
        }
    }

    fn close(&mut self, key: Key, broken: Broken) {
        let Some(gateway) = self.gateways.slots.get_mut(key) else { return };
        let phase = std::mem::replace(&mut gateway.phase, Phase::Closing);
        gateway.ticket.stand();
        match phase {
            Phase::Trusted if broken.code != Some(CloseCode::Shutdown) => {
                tracing::warn!(
                    "lost a gateway with {} clients: {}",
                    gateway.riders.len(),
                    broken.text
                );
            }
            Phase::Greeting => tracing::debug!("refused a gateway: {}", broken.text),
            _ => {}
        }
        for (_, rider) in gateway.riders.drain() {
            self.desk.drop_rider(Some(rider), broken.code);
        }
        if let Some(code) = broken.code.filter(|_| phase != Phase::Closing) {
            gateway.heard = Instant::now();
            gateway.link.send(Head::Close(code, &broken.text));
            if gateway.link.connection.finish().is_ok() {
                return;
            }
        }
        self.gateways.slots.remove(key);
    }
}
