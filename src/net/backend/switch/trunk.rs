//! One game's link to one host, from dialling to its end, and again.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flatbuffers::WIPOffset;
use mio::{Registry, Token};

use super::schedule::Wave;
use super::splice::Splicer;
use crate::net::backend::link::{VERSION, Wishes};
use crate::net::session::Secret;
use crate::net::transport::{Connection, ReadBuffer, Trust};
use crate::wire::framing::Splitter;
use crate::wire::gateway::CLUSTER_VERSION;
use crate::wire::generated::backend::{self as schema, Batch, BatchArgs, Body, Request};
use crate::wire::link_error::LinkError;

/// An answer has 16 MiB at most, and a report is sent once it has one.
const REPORT_BYTES: usize = 64 << 20;
const REDIAL: Duration = Duration::from_millis(50);
const REDIAL_AFTER_REFUSAL: Duration = Duration::from_millis(500);
/// A host reports every tick. One that is silent for this much longer counts as away.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);

/// What a gateway shows the hosts, and expects of them.
pub(super) struct Credentials {
    pub(super) secret: Secret,
    pub(super) trust: Option<Trust>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Dialling,
    Greeting,
    Up,
}

pub(super) struct Trunk {
    address: SocketAddr,
    /// Each of its connections has its own.
    pub(super) token: Token,
    pub(super) connection: Option<Connection>,
    phase: Phase,
    splitter: Splitter,
    /// When it was dialled or, once up, when its last report came.
    heard: Instant,
    redial_at: Instant,
    /// Why its last connection ended, until the next is up.
    pub(super) failure: Option<String>,
    /// The events of this connection: all, those that the game has dealt with, and those that the host
    /// knows it has.
    pub(super) events: u64,
    pub(super) events_done: u64,
    told_done: u64,
}

impl Trunk {
    pub(super) fn new(address: SocketAddr) -> Trunk {
        Trunk {
            address,
            token: Token(0),
            connection: None,
            phase: Phase::Dialling,
            splitter: Splitter::new(REPORT_BYTES),
            heard: Instant::now(),
            redial_at: Instant::now(),
            failure: None,
            events: 0,
            events_done: 0,
            told_done: 0,
        }
    }

    /// None if the host is away; otherwise whether the link is up.
    pub(super) fn presence(&self, tick: Duration) -> Option<bool> {
        let is_present = self.failure.is_none() && self.heard.elapsed() < LONGEST_SILENCE + tick;
        is_present.then_some(self.phase == Phase::Up)
    }

    pub(super) fn is_readable(&self) -> bool {
        self.phase != Phase::Dialling
            && self.connection.as_ref().is_some_and(Connection::is_readable)
    }

    /// Dials and says hello, as far as that is due.
    pub(super) fn connect(
        &mut self,
        (registry, tokens): (&Registry, &mut usize),
        credentials: &Credentials,
        wishes: &Wishes,
    ) -> Result<(), LinkError> {
        let Some(connection) = &mut self.connection else {
            if Instant::now() >= self.redial_at {
                *tokens += 1;
                let mut connection = Connection::dial(self.address, credentials.trust.as_ref())?;
                connection.register(registry, Token(*tokens))?;
                (self.connection, self.token, self.heard) =
                    (Some(connection), Token(*tokens), Instant::now());
            }
            return Ok(());
        };
        if self.phase == Phase::Dialling && connection.is_established()? {
            self.phase = Phase::Greeting;
            let mut splicer = Splicer::default();
            let (out, subscription) = (&mut splicer.out, &wishes.subscription);
            let maps = Vec::from_iter(subscription.maps.iter().map(|map| out.create_string(map)));
            let hello = schema::HelloArgs {
                version: VERSION,
                secret: Some(out.create_vector(credentials.secret.expose())),
                no_moves: !wishes.moves,
                repeats: wishes.repeats,
                name: Some(out.create_string(&wishes.name)),
                maps: Some(out.create_vector(&maps)),
                kinds: Some(out.create_vector(&subscription.kinds)),
                cluster_version: CLUSTER_VERSION,
            };
            let hello = Some(schema::Hello::create(out, &hello));
            let batch = Batch::create(out, &BatchArgs { hello, ..Default::default() });
            splicer.finish(batch, |bytes| connection.send(bytes))?;
        }
        if self.phase != Phase::Up && self.heard.elapsed() > WELCOME_TIMEOUT {
            return Err(LinkError { code: None, text: "it does not answer".into() });
        }
        Ok(())
    }

    /// Reads once, and adds the reports that are whole to `reports`.
    pub(super) fn receive(
        &mut self,
        buffer: &mut ReadBuffer,
        reports: &mut Vec<Arc<[u8]>>,
    ) -> Result<(), LinkError> {
        let Some(connection) = self.connection.as_mut().filter(|_| self.phase != Phase::Dialling)
        else {
            return Ok(());
        };
        let mut input = connection.read(buffer)?;
        if !input.is_empty() {
            self.heard = Instant::now();
        }
        while let Some(report) = self.splitter.next(&mut input)? {
            reports.push(report.into());
        }
        Ok(())
    }

    pub(super) fn welcome(&mut self) {
        (self.phase, self.failure) = (Phase::Up, None);
    }

    /// Sends a wave, if there is one, and tells the host how far the game has got.
    pub(super) fn send(
        &mut self,
        wave: Option<Wave>,
        splicer: &mut Splicer,
    ) -> Result<(), LinkError> {
        let has_news = wave.is_some() || self.told_done != self.events_done;
        let Some(connection) = self.connection.as_mut().filter(|_| has_news) else { return Ok(()) };
        let (prompt, wave) = (wave.is_some(), wave.unwrap_or_default());
        let mut requests: Vec<WIPOffset<Request<'_>>> = Vec::new();
        if !wave.locate.is_empty() {
            let ids = Some(splicer.out.create_vector(&wave.locate));
            let body = Some(
                schema::Locate::create(&mut splicer.out, &schema::LocateArgs { ids })
                    .as_union_value(),
            );
            let request =
                schema::RequestArgs { body_type: Body::Locate, body, ..Default::default() };
            requests.push(Request::create(&mut splicer.out, &request));
        }
        requests.extend(wave.requests.iter().map(|request| splicer.table(request)));
        let requests = Some(splicer.out.create_vector(&requests));
        self.told_done = self.events_done;
        let batch =
            BatchArgs { requests, prompt, events_done: self.events_done, ..Default::default() };
        let batch = Batch::create(&mut splicer.out, &batch);
        Ok(splicer.finish(batch, |bytes| connection.send(bytes))?)
    }

    /// To be called after any error. It dials again soon.
    pub(super) fn hang_up(&mut self, error: &LinkError) {
        let pause = if self.phase != Phase::Up && error.code.is_some() {
            REDIAL_AFTER_REFUSAL
        } else {
            REDIAL
        };
        if self.failure.as_ref() != Some(&error.text) {
            tracing::warn!("a game has no link to the host at {}: {}", self.address, error.text);
        }
        let (redial_at, failure) = (Instant::now() + pause, Some(error.text.clone()));
        *self = Trunk { redial_at, failure, ..Trunk::new(self.address) };
    }
}
