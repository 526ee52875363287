//! What the server does with the parts that a gateway sends.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use flatbuffers::FlatBufferBuilder;

use super::link::{Head, Link};
use crate::net::server::admission::{Admission, FULL, RiderSeat, Ticket};
use crate::net::server::broken::Broken;
use crate::net::server::edge::Refusal;
use crate::net::server::host::Host;
use crate::net::server::limits::ServerLimits;
use crate::net::server::slots::Key;
use crate::net::server::stats::{Count, Counters};
use crate::net::session::{Pace, Secret};
use crate::wire::VERSION;
use crate::wire::control::{CloseCode, Control};
use crate::wire::generated::gateway::{Batch, LinkWelcomeArgs, Part, PartKind};
use crate::wire::request::Request;

/// The longest batch from a gateway that has shown the secret.
const BATCH_BYTES: usize = 16 << 20;
/// One session's requests that may wait for a full queue: room for those sent before `Pause` arrived.
const WAITING_BYTES: usize = 1 << 20;

/// A link, and the gateway's number for a session on it.
pub(super) type Route = (Key, u64);

/// What a server asks of its gateways and tells them.
#[derive(Clone)]
pub(in crate::net::server) struct Terms {
    pub(in crate::net::server) secret: Secret,
    pub(in crate::net::server) loopback_only: bool,
    pub(in crate::net::server) limits: ServerLimits,
    /// The count of clients, which those behind a gateway join.
    pub(in crate::net::server) clients: Arc<Admission>,
}

/// A client behind a gateway.
pub(super) struct Rider {
    /// None until the hello is accepted.
    pub(super) session: Option<Key>,
    /// Whole requests that met a full queue. They wait here so that the link is read on for the others.
    waiting: VecDeque<Box<[u8]>>,
    waiting_bytes: usize,
    _seat: RiderSeat,
}

pub(super) fn tell(link: &mut Link, tag: u64, control: Control<'_>) {
    let kind =
        if matches!(control, Control::Close(..)) { PartKind::Close } else { PartKind::Frame };
    link.push(tag, kind, &[control.encode(&mut FlatBufferBuilder::new())]);
}

/// Takes riders' requests to the world.
pub(super) struct Desk {
    pub(super) host: Host<Route>,
    pub(super) terms: Terms,
    pub(super) counters: Arc<Counters>,
    /// Riders whose requests wait.
    pub(super) paused: Vec<Route>,
}

/// One link, as the desk sees it.
pub(super) struct Ride<'a> {
    pub(super) key: Key,
    pub(super) link: &'a mut Link,
    pub(super) riders: &'a mut HashMap<u64, Rider>,
    pub(super) congested: bool,
}

impl Desk {
    pub(super) fn greet(
        &self,
        link: &mut Link,
        batch: Batch<'_>,
        ticket: &mut Ticket,
    ) -> Result<(), Broken> {
        let no_hello = || Broken::new(CloseCode::Malformed, "the first batch must have a hello");
        let hello = batch.hello().ok_or_else(no_hello)?;
        if !self.terms.secret.matches(hello.secret().unwrap_or_default().bytes()) {
            return Err(Broken::new(CloseCode::Login, "the gateway secret is wrong"));
        }
        if hello.version() != VERSION {
            let text =
                format!("the server speaks protocol version {VERSION}, not {}", hello.version());
            return Err(Broken::new(CloseCode::Version, text));
        }
        if ticket.sit().is_err() {
            return Err(Broken::new(CloseCode::Full, "the server takes no more gateway links"));
        }
        let idle_ms = u32::try_from(self.terms.limits.idle_timeout.as_millis()).unwrap_or(u32::MAX);
        link.allow(BATCH_BYTES);
        link.send(Head::Welcome(LinkWelcomeArgs {
            loopback_only: self.terms.loopback_only,
            idle_ms,
        }));
        Ok(())
    }

    pub(super) fn take(
        &mut self,
        ride: &mut Ride<'_>,
        part: &Part,
        bytes: &[u8],
    ) -> Result<(), Broken> {
        let tag = part.session();
        let session = ride.riders.get(&tag).map(|rider| rider.session);
        let outcome = match (part.kind(), session) {
            (PartKind::Open, Some(_)) => {
                return Err(Broken::new(
                    CloseCode::Malformed,
                    format!("session {tag} is open already"),
                ));
            }
            (PartKind::Open, None) => {
                self.board(ride, tag).and_then(|()| self.submit(ride, tag, bytes))
            }
            (PartKind::Request, Some(_)) => self.submit(ride, tag, bytes),
            (PartKind::Lost, Some(_)) => {
                self.drop_rider(ride.riders.remove(&tag), None);
                Ok(())
            }
            (PartKind::Hold | PartKind::Flow, Some(Some(session))) => {
                let rate = bytes.first_chunk().map(|rate| u32::from_le_bytes(*rate));
                let holds = part.kind() == PartKind::Hold;
                self.counters.add(Count::Holds, holds.into());
                self.host.pace(session, if holds { Pace::Hold } else { Pace::Flow(rate) });
                Ok(())
            }
            // The part crossed the session's close, or is of a later version.
            _ => Ok(()),
        };
        if let Err(Refusal::Close(code, text)) = outcome {
            self.expel(ride, tag, code, &text);
        }
        Ok(())
    }

    fn board(&mut self, ride: &mut Ride<'_>, tag: u64) -> Result<(), Refusal> {
        self.counters.add(Count::Accepted, 1);
        let seat = self.terms.clients.board();
        let _seat = seat.ok_or_else(|| Refusal::close(CloseCode::Full, FULL))?;
        ride.riders.insert(
            tag,
            Rider { session: None, waiting: VecDeque::new(), waiting_bytes: 0, _seat },
        );
        Ok(())
    }

    /// Acts on a request, or keeps it.
    fn submit(&mut self, ride: &mut Ride<'_>, tag: u64, message: &[u8]) -> Result<(), Refusal> {
        if ride.riders.get(&tag).is_some_and(|rider| rider.waiting.is_empty()) {
            match self.act(ride, tag, message) {
                Err(Refusal::Busy) => self.paused.push((ride.key, tag)),
                outcome => return outcome,
            }
            ride.link.push(tag, PartKind::Pause, &[]);
        }
        let Some(rider) = ride.riders.get_mut(&tag) else { return Ok(()) };
        rider.waiting_bytes += message.len() + size_of::<Box<[u8]>>();
        rider.waiting.push_back(message.into());
        if rider.waiting_bytes > WAITING_BYTES {
            return Err(Refusal::close(CloseCode::Flood, "too many requests wait for the world"));
        }
        Ok(())
    }

    pub(super) fn retry(&mut self, ride: &mut Ride<'_>, tag: u64) {
        let Some(rider) = ride.riders.get_mut(&tag) else { return };
        let mut waiting = std::mem::take(&mut rider.waiting);
        let mut freed = 0;
        while let Some(message) = waiting.front() {
            match self.act(ride, tag, message) {
                Ok(()) => freed += message.len() + size_of::<Box<[u8]>>(),
                Err(Refusal::Busy) => break,
                Err(Refusal::Close(code, text)) => return self.expel(ride, tag, code, &text),
            }
            waiting.pop_front();
        }
        let Some(rider) = ride.riders.get_mut(&tag) else { return };
        rider.waiting_bytes -= freed;
        if waiting.is_empty() {
            ride.link.push(tag, PartKind::Resume, &[]);
        } else {
            rider.waiting = waiting;
            self.paused.push((ride.key, tag));
        }
    }

    fn act(&mut self, ride: &mut Ride<'_>, tag: u64, message: &[u8]) -> Result<(), Refusal> {
        let Some(rider) = ride.riders.get_mut(&tag) else { return Ok(()) };
        match (rider.session, Request::decode(message)?) {
            (None, request) => {
                let session = self.host.open((ride.key, tag), Refusal::unless_hello(request)?)?;
                rider.session = Some(session);
                if ride.congested {
                    self.host.set_congested(session, true);
                }
            }
            (Some(_), Request::Ping(nonce)) => tell(ride.link, tag, Control::Pong(nonce)),
            (Some(session), request) => self.host.request(session, request)?,
        }
        self.counters.add(Count::Requests, 1);
        Ok(())
    }

    fn expel(&mut self, ride: &mut Ride<'_>, tag: u64, code: CloseCode, text: &str) {
        self.drop_rider(ride.riders.remove(&tag), Some(code));
        tell(ride.link, tag, Control::Close(code, text));
    }

    pub(super) fn drop_rider(&mut self, rider: Option<Rider>, code: Option<CloseCode>) {
        self.counters.disconnect(code);
        if let Some(session) = rider.and_then(|rider| rider.session) {
            self.host.lost(session);
        }
    }
}
