//! What the server does with the parts that a gateway sends.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use flatbuffers::FlatBufferBuilder;

use super::link::GatewayLink;
use crate::net::live::Live;
use crate::net::server::admission::{Admission, FULL, Permit, RemoteSeat};
use crate::net::server::comeback::Comeback;
use crate::net::server::front::Front;
use crate::net::server::logins::Reservation;
use crate::net::server::refusal::Refusal;
use crate::net::server::route::{LinkKey, Route};
use crate::net::server::sessions::Sessions;
use crate::net::server::slots::Key;
use crate::net::server::stats::{Count, Counters};
use crate::net::session::{Pace, Secrets};
use crate::wire::VERSION;
use crate::wire::control::{CloseCode, Control};
use crate::wire::gateway::{CLUSTER_VERSION, Head, Reopen};
use crate::wire::generated::gateway::{Batch, LinkWelcomeArgs, Part, PartKind};
use crate::wire::link_error::LinkError;
use crate::wire::request::Request;

/// The longest batch from a gateway that has shown the secret.
const BATCH_BYTES: usize = 16 << 20;
/// One session's requests that may wait for a full queue: room for those sent before `Pause` arrived.
const WAITING_BYTES: usize = 1 << 20;

/// A link, and the gateway's number for a session on it.
pub(super) type RemoteRoute = (Key, u64);

impl Route for RemoteRoute {
    const IS_REMOTE: bool = true;

    fn link(self) -> LinkKey {
        Some(self.0)
    }
}

/// What a server asks of its gateways and tells them.
#[derive(Clone)]
pub(in crate::net::server) struct GatewayTerms {
    pub(in crate::net::server) secrets: Live<Secrets>,
    pub(in crate::net::server) loopback_only: bool,
    pub(in crate::net::server) front: Live<Front>,
    /// The count of clients, which those behind a gateway join.
    pub(in crate::net::server) clients: Arc<Admission>,
}

/// A client behind a gateway.
pub(super) struct RemoteClient {
    /// None until the hello is accepted.
    pub(super) session: Option<Key>,
    /// What a `Reopen` said, until the world can take the client.
    comeback: Option<Box<Comeback>>,
    /// Whole requests that met a full queue. They wait here so that the link is read on for the others.
    waiting: VecDeque<Box<[u8]>>,
    waiting_bytes: usize,
    reserved: Option<Reservation>,
    /// Its gateway has been told to take it to another host.
    is_leaving: bool,
    _seat: RemoteSeat,
}

impl RemoteClient {
    /// Sends it to the host of `map`, or with no name back here, with the requests that wait.
    pub(super) fn send_away(&mut self, link: &mut GatewayLink, tag: u64, map: &str) {
        (self.session, self.comeback, self.reserved, self.is_leaving) = (None, None, None, true);
        link.push(tag, PartKind::Leave, [map.as_bytes()]);
        self.waiting.drain(..).for_each(|request| link.push(tag, PartKind::Returned, [&*request]));
        self.waiting_bytes = 0;
    }
}

pub(super) fn send_control(link: &mut GatewayLink, tag: u64, control: Control<'_>) {
    let kind =
        if matches!(control, Control::Close(..)) { PartKind::Close } else { PartKind::Frame };
    link.push(tag, kind, [control.encode(&mut FlatBufferBuilder::new())]);
}

/// Takes remote clients' requests to the world.
pub(super) struct Dispatcher {
    pub(super) sessions: Sessions<RemoteRoute>,
    pub(super) terms: GatewayTerms,
    pub(super) counters: Arc<Counters>,
    /// Clients whose requests wait.
    pub(super) paused: Vec<RemoteRoute>,
}

/// One link, as the dispatcher sees it.
pub(super) struct OpenLink<'a> {
    pub(super) key: Key,
    pub(super) link: &'a mut GatewayLink,
    pub(super) clients: &'a mut HashMap<u64, RemoteClient>,
    pub(super) congested: bool,
}

impl Dispatcher {
    pub(super) fn greet(
        &self,
        link: &mut GatewayLink,
        batch: Batch<'_>,
        permit: &mut Permit,
    ) -> Result<(), LinkError> {
        let no_hello = || LinkError::new(CloseCode::Malformed, "the first batch must have a hello");
        let hello = batch.hello().ok_or_else(no_hello)?;
        let offered = hello.secret().unwrap_or_default().bytes();
        if !self.terms.secrets.accept(offered, Instant::now()) {
            return Err(LinkError::new(CloseCode::Login, "the gateway secret is wrong"));
        }
        if hello.version() != VERSION {
            let text =
                format!("the server speaks protocol version {VERSION}, not {}", hello.version());
            return Err(LinkError::new(CloseCode::Version, text));
        }
        let member = self.sessions.member();
        match (member, hello.cluster_version()) {
            (None, 0) | (Some(_), CLUSTER_VERSION) => {}
            (None, _) => {
                return Err(LinkError::new(CloseCode::Version, "this server is in no cluster"));
            }
            (Some(_), 0) => {
                let text = "this server is a host of a cluster; start the gateway with --cluster";
                return Err(LinkError::new(CloseCode::Version, text));
            }
            (Some(_), other) => {
                let text =
                    format!("the host speaks cluster version {CLUSTER_VERSION}, not {other}");
                return Err(LinkError::new(CloseCode::Version, text));
            }
        }
        if permit.sit().is_err() {
            return Err(LinkError::new(CloseCode::Full, "the server takes no more gateway links"));
        }
        let idle_ms =
            u32::try_from(self.terms.front.limits.idle_timeout.as_millis()).unwrap_or(u32::MAX);
        link.allow(BATCH_BYTES);
        link.reconnects = hello.reconnects();
        link.incarnation = member.map_or(0, |member| member.incarnation());
        link.send(Head::Welcome(LinkWelcomeArgs {
            loopback_only: self.terms.loopback_only,
            idle_ms,
            can_reopen: true,
            incarnation: link.incarnation,
        }));
        Ok(())
    }

    pub(super) fn take(
        &mut self,
        open: &mut OpenLink<'_>,
        part: &Part,
        bytes: &[u8],
    ) -> Result<(), LinkError> {
        let tag = part.session();
        let session = open.clients.get(&tag).map(|client| client.session);
        let number = || bytes.first_chunk().map(|number| u32::from_le_bytes(*number));
        let outcome = match (part.kind(), session) {
            (PartKind::Backlog, _) => {
                open.link.unsent_beyond = number().unwrap_or(0) as usize;
                Ok(())
            }
            (PartKind::Open | PartKind::Reopen, Some(_)) => {
                return Err(LinkError::new(
                    CloseCode::Malformed,
                    format!("session {tag} is open already"),
                ));
            }
            (PartKind::Open, None) => {
                self.admit(open, tag).and_then(|()| self.submit(open, tag, bytes))
            }
            (PartKind::Reopen, None) => {
                self.admit(open, tag).and_then(|()| self.reopen(open, tag, bytes))
            }
            (PartKind::Request, Some(_)) => self.submit(open, tag, bytes),
            (PartKind::Lost, Some(_)) => {
                match open.clients.remove(&tag) {
                    Some(client) if client.is_leaving => open.link.push(tag, PartKind::Left, []),
                    client => self.drop_client(client, None),
                }
                Ok(())
            }
            (PartKind::Hold | PartKind::Flow, Some(Some(session))) => {
                let holds = part.kind() == PartKind::Hold;
                self.counters.add(Count::Holds, holds.into());
                self.sessions.pace(session, if holds { Pace::Hold } else { Pace::Flow(number()) });
                Ok(())
            }
            // The part crossed the session's close, or is of a later version.
            _ => Ok(()),
        };
        if let Err(refusal) = outcome {
            self.refuse(open, tag, refusal);
        }
        Ok(())
    }

    fn refuse(&mut self, open: &mut OpenLink<'_>, tag: u64, refusal: Refusal) {
        match (refusal, open.clients.get_mut(&tag)) {
            (Refusal::Close(code, text), _) => self.expel(open, tag, code, &text),
            (Refusal::Busy, Some(_)) => self.paused.push((open.key, tag)),
            (Refusal::Elsewhere(map), Some(client)) => client.send_away(open.link, tag, &map),
            (_, None) => {}
        }
    }

    fn admit(&mut self, open: &mut OpenLink<'_>, tag: u64) -> Result<(), Refusal> {
        self.counters.add(Count::Accepted, 1);
        let seat = self.terms.clients.seat_remote();
        let _seat = seat.ok_or_else(|| Refusal::close(CloseCode::Full, FULL))?;
        let waiting = VecDeque::new();
        let client = RemoteClient {
            session: None,
            comeback: None,
            waiting,
            waiting_bytes: 0,
            reserved: None,
            is_leaving: false,
            _seat,
        };
        open.clients.insert(tag, client);
        Ok(())
    }

    fn reopen(&mut self, open: &mut OpenLink<'_>, tag: u64, bytes: &[u8]) -> Result<(), Refusal> {
        let Some(client) = open.clients.get_mut(&tag) else { return Ok(()) };
        client.comeback = Some(Box::new(self.sessions.comeback(&Reopen::decode(bytes)?)?));
        self.take_back(open, tag)
    }

    /// Gives a session to a client that has come back and has none yet.
    fn take_back(&mut self, open: &mut OpenLink<'_>, tag: u64) -> Result<(), Refusal> {
        let Some(RemoteClient { comeback: Some(comeback), reserved, .. }) =
            open.clients.get_mut(&tag)
        else {
            return Ok(());
        };
        let session = self.sessions.reopen((open.key, tag), comeback, reserved)?;
        self.begin(open, tag, session);
        Ok(())
    }

    fn begin(&mut self, open: &mut OpenLink<'_>, tag: u64, session: Key) {
        let Some(client) = open.clients.get_mut(&tag) else { return };
        (client.session, client.comeback) = (Some(session), None);
        if open.congested {
            self.sessions.set_congested(session, true);
        }
        self.send_ticket(open.link, tag, session);
    }

    pub(super) fn send_ticket(&mut self, link: &mut GatewayLink, tag: u64, session: Key) {
        if link.reconnects
            && let Some(ticket) = self.sessions.ticket(session)
        {
            link.push(tag, PartKind::Ticket, [&ticket[..]]);
        }
    }

    /// Acts on a request, or keeps it.
    fn submit(&mut self, open: &mut OpenLink<'_>, tag: u64, message: &[u8]) -> Result<(), Refusal> {
        if open.clients.get(&tag).is_some_and(|client| client.is_leaving) {
            open.link.push(tag, PartKind::Returned, [message]);
            return Ok(());
        }
        let is_next =
            |client: &RemoteClient| client.waiting.is_empty() && client.comeback.is_none();
        if open.clients.get(&tag).is_some_and(is_next) {
            match self.act(open, tag, message) {
                Err(Refusal::Busy) => self.paused.push((open.key, tag)),
                outcome => return outcome,
            }
            open.link.push(tag, PartKind::Pause, []);
        }
        let Some(client) = open.clients.get_mut(&tag) else { return Ok(()) };
        client.waiting_bytes += message.len() + size_of::<Box<[u8]>>();
        client.waiting.push_back(message.into());
        if client.waiting_bytes > WAITING_BYTES {
            return Err(Refusal::close(CloseCode::Flood, "too many requests wait for the world"));
        }
        Ok(())
    }

    pub(super) fn retry(&mut self, open: &mut OpenLink<'_>, tag: u64) {
        if let Err(refusal) = self.take_back(open, tag) {
            return self.refuse(open, tag, refusal);
        }
        let Some(client) = open.clients.get_mut(&tag) else { return };
        let mut waiting = std::mem::take(&mut client.waiting);
        let (mut freed, mut refusal) = (0, None);
        while let Some(message) = waiting.front() {
            match self.act(open, tag, message) {
                Ok(()) => freed += message.len() + size_of::<Box<[u8]>>(),
                Err(error) => {
                    refusal = Some(error);
                    break;
                }
            }
            waiting.pop_front();
        }
        let Some(client) = open.clients.get_mut(&tag) else { return };
        client.waiting_bytes -= freed;
        match refusal {
            None => open.link.push(tag, PartKind::Resume, []),
            Some(refusal) => {
                client.waiting = waiting;
                self.refuse(open, tag, refusal);
            }
        }
    }

    fn act(&mut self, open: &mut OpenLink<'_>, tag: u64, message: &[u8]) -> Result<(), Refusal> {
        let Some(client) = open.clients.get_mut(&tag) else { return Ok(()) };
        match (client.session, Request::decode(message)?) {
            (None, request) => {
                let hello = Refusal::unless_hello(request)?;
                let session = self.sessions.open((open.key, tag), hello, &mut client.reserved)?;
                self.begin(open, tag, session);
            }
            (Some(_), Request::Ping(nonce)) => send_control(open.link, tag, Control::Pong(nonce)),
            (Some(session), request) => self.sessions.request(session, request)?,
        }
        self.counters.add(Count::Requests, 1);
        Ok(())
    }

    fn expel(&mut self, open: &mut OpenLink<'_>, tag: u64, code: CloseCode, text: &str) {
        self.drop_client(open.clients.remove(&tag), Some(code));
        send_control(open.link, tag, Control::Close(code, text));
    }

    pub(super) fn drop_client(&mut self, client: Option<RemoteClient>, code: Option<CloseCode>) {
        self.counters.disconnect(code);
        if let Some(session) = client.and_then(|client| client.session) {
            self.sessions.lost(session);
        }
    }
}
