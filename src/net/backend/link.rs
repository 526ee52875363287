//! One connection to the backend listener, from its hello to its end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::Token;

use super::reports::{Ending, NextReport};
use super::subscription::Subscription;
use crate::base::limits::NAME_BYTES;
use crate::map::Map;
use crate::net::lobby::{Source, gives_way};
use crate::net::session::{Secret, Secrets};
use crate::net::transport::{Connection, ReadBuffer, Tls};
use crate::wire::control::CloseCode;
use crate::wire::framing::{self, BadMessage, Splitter};
use crate::wire::gateway::CLUSTER_VERSION;
use crate::wire::generated::backend::Batch;
use crate::wire::link_error::LinkError;

pub(super) const VERSION: u32 = 1;
/// The longest batch before the secret is shown, and after.
const HELLO_BYTES: usize = Secret::MAX_BYTES + 1024;
const BATCH_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub(super) struct GameTerms {
    pub(super) secrets: Secrets,
    pub(super) tls: Option<Tls>,
    /// Those of which the game may open instances.
    pub(super) maps: Vec<Map>,
    pub(super) backlog_bytes: usize,
    pub(super) hello_timeout: Duration,
    pub(super) stall_timeout: Duration,
}

impl GameTerms {
    pub(super) fn followed_by(&self, next: GameTerms, overlap: Duration) -> GameTerms {
        GameTerms {
            secrets: self.secrets.followed_by(next.secrets.current(), overlap, Instant::now()),
            tls: self.tls.as_ref().map(|tls| next.tls.as_ref().unwrap_or(tls).clone()),
            ..next
        }
    }
}

/// What a game's hello asks for.
pub(super) struct Wishes {
    pub(super) name: Arc<str>,
    pub(super) subscription: Subscription,
    pub(super) moves: bool,
    pub(super) repeats: bool,
    /// 0 unless it is a cluster's gateway.
    cluster_version: u32,
}

impl Wishes {
    /// A cluster's host takes only its gateways, and anything else only games.
    pub(super) fn check(self, is_host: bool) -> Result<Wishes, LinkError> {
        let text = match (is_host, self.cluster_version) {
            (false, 0) | (true, CLUSTER_VERSION) => return Ok(self),
            (false, _) => "this is no host of a cluster".into(),
            (true, 0) => "this is a host of a cluster; link to a gateway's --backend".into(),
            (true, other) => {
                format!("the host speaks cluster version {CLUSTER_VERSION}, not {other}")
            }
        };
        Err(LinkError::new(CloseCode::Version, text))
    }
}

pub(super) fn verified(batch: &[u8]) -> Result<Batch<'_>, BadMessage> {
    // No table is shorter than 4 bytes, so only a batch that repeats itself meets this limit.
    framing::verified::<Batch>(batch, batch.len() / 4 + 1)
}

pub(super) struct GameLink {
    pub(super) connection: Connection,
    /// No other connection has had it.
    pub(super) token: Token,
    pub(super) source: Source,
    splitter: Splitter,
    /// When it was accepted or closed, or else last took bytes or had none waiting.
    since: Instant,
    written: u64,
}

impl GameLink {
    pub(super) fn new(connection: Connection, token: Token, source: Source) -> GameLink {
        let splitter = Splitter::new(HELLO_BYTES);
        GameLink { connection, token, source, splitter, since: Instant::now(), written: 0 }
    }

    /// Reads once, and adds the batches that are whole to `batches`.
    pub(super) fn receive(
        &mut self,
        buffer: &mut ReadBuffer,
        batches: &mut VecDeque<Vec<u8>>,
    ) -> Result<(), LinkError> {
        let mut input = self.connection.read(buffer)?;
        while let Some(batch) = self.splitter.next(&mut input)? {
            batches.push_back(batch.to_vec());
        }
        Ok(())
    }

    /// Reads once. After a good hello, says what the game wants to hear of.
    pub(super) fn greet(
        &mut self,
        buffer: &mut ReadBuffer,
        terms: &GameTerms,
    ) -> Result<Option<Wishes>, LinkError> {
        let mut input = self.connection.read(buffer)?;
        let Some(batch) = self.splitter.next(&mut input)? else {
            if self.since.elapsed() > terms.hello_timeout {
                return Err(LinkError::new(CloseCode::Timeout, "no hello came in time"));
            }
            return Ok(None);
        };
        let batch = verified(batch)?;
        let is_alone = batch.requests().is_none_or(|requests| requests.is_empty());
        let Some(hello) = batch.hello().filter(|_| is_alone) else {
            let text = "the first batch must have a hello and no requests";
            return Err(LinkError::new(CloseCode::Malformed, text));
        };
        if hello.version() != VERSION {
            let text = format!("the server speaks version {VERSION}, not {}", hello.version());
            return Err(LinkError::new(CloseCode::Version, text));
        }
        if !terms.secrets.accept(hello.secret().unwrap_or_default().bytes(), Instant::now()) {
            return Err(LinkError::new(CloseCode::Login, "the secret is wrong"));
        }
        let name = hello.name().unwrap_or_default();
        if name.len() > NAME_BYTES {
            let text = format!("the link's name has {} bytes, over {NAME_BYTES}", name.len());
            return Err(LinkError::new(CloseCode::TooLarge, text));
        }
        let wishes = Wishes {
            name: name.into(),
            subscription: Subscription::of(hello),
            moves: !hello.no_moves(),
            repeats: hello.repeats(),
            cluster_version: hello.cluster_version(),
        };
        self.connection.put_back([input, &[]]);
        // A gateway passes a game's batch on within one of its own.
        self.splitter =
            Splitter::new(BATCH_BYTES * if wishes.cluster_version == 0 { 1 } else { 2 });
        Ok(Some(wishes))
    }

    /// Refuses to add to a backlog that is over its limit or does not move.
    pub(super) fn check_pace(&mut self, terms: &GameTerms) -> Result<(), LinkError> {
        let (backlog, written) = (self.connection.backlog(), self.connection.bytes_written());
        if written > std::mem::replace(&mut self.written, written) || backlog == 0 {
            self.since = Instant::now();
        }
        let sign = if backlog > terms.backlog_bytes {
            format!("{backlog} bytes wait for it, over the limit of {}", terms.backlog_bytes)
        } else if self.since.elapsed() > terms.stall_timeout {
            format!("it has taken nothing for {:?}", terms.stall_timeout)
        } else {
            return Ok(());
        };
        Err(LinkError::new(CloseCode::Slow, format!("the backend does not keep up: {sign}")))
    }

    /// Sends what `report` holds and the reason. Gives the link back if it should be kept until the
    /// peer has read that.
    pub(super) fn close(mut self, report: &mut NextReport, error: &LinkError) -> Option<GameLink> {
        let close = Some((error.code?, error.text.as_str()));
        self.connection.send(report.finish(Ending { close, ..Ending::default() })).ok()?;
        self.connection.finish().ok()?;
        (self.since, self.splitter) = (Instant::now(), Splitter::new(0));
        Some(self)
    }

    /// Whether a closed link is still worth keeping. Dropping one with unread input would reset the
    /// connection, and the reason might never be read.
    pub(super) fn linger(&mut self, buffer: &mut ReadBuffer, patience: Duration) -> bool {
        self.connection.discard(buffer).is_ok() && self.since.elapsed() < patience
    }
}

/// Adds `link`, and drops the one that gives way if that makes more than `most`.
pub(super) fn keep(links: &mut VecDeque<GameLink>, link: Option<GameLink>, most: usize) {
    links.extend(link);
    if links.len() > most
        && let Some(index) = gives_way(links.iter().map(|link| link.source).enumerate())
    {
        links.remove(index);
    }
}
