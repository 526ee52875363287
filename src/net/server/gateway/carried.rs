//! A client's session as its gateway holds it, apart from any link: all that a server needs to take
//! it up, and all that keeps the client's stream whole when one does.

use std::sync::Arc;
use std::time::Instant;

use flatbuffers::FlatBufferBuilder;

use crate::net::server::refusal::Refusal;
use crate::net::server::slots::Key;
use crate::net::session::Pace;
use crate::wire::framing::{BadMessage, verified};
use crate::wire::gateway::{Delivered, Reopen, shift_ticks};
use crate::wire::generated::frame::Frame;
use crate::wire::generated::gateway::{PartKind, ReopenCause};
use crate::wire::request::Request;

/// Once so much of a client's messages waits for a server, the client is not read.
const KEPT_BYTES: usize = 32 << 10;
/// `Frame`, `Enter` and `Close`.
const FRAME_TABLES: usize = 3;

/// The link to a server or a host, and a session's number on it.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub(super) host: u64,
    pub(super) number: Key,
}

/// What a cluster's hosts have said of where a player is.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) map: Option<Arc<str>>,
    /// Under which its frames are made; none while it has no host.
    pub(super) epoch: Option<u64>,
    /// The host that it has just left, which knows where it is going.
    pub(super) left: Option<u64>,
}

pub(super) struct CarriedSession {
    /// The client, at the edge.
    pub(super) peer: Key,
    /// On the link that carries it now.
    pub(super) tag: Option<Tag>,
    pub(super) trace: Trace,
    /// That link's server has asked that the client not be read.
    pub(super) is_paused: bool,
    /// Empty until a server has given one.
    pub(super) ticket: Box<[u8]>,
    /// The last hold or rate that the client's own connection asked for.
    pub(super) pace: Pace,
    hello: Box<[u8]>,
    /// None before its first frame.
    delivered: Option<Delivered>,
    /// What is added to the server's ticks, so that the client's rise.
    shift: u32,
    /// From the loss of a server to the next one's `enter`.
    wait: Option<Box<Wait>>,
}

struct Wait {
    since: Instant,
    messages: Vec<Box<[u8]>>,
    /// How many of those a host has given back. They are older than the rest.
    returned: usize,
    bytes: usize,
    /// A link has ended under it.
    has_lost: bool,
    /// How often a host has sent it on.
    hops: u32,
}

impl CarriedSession {
    pub(super) fn new(peer: Key, hello: &[u8]) -> CarriedSession {
        CarriedSession {
            peer,
            tag: None,
            trace: Trace::default(),
            is_paused: false,
            ticket: Box::default(),
            pace: Pace::Flow(None),
            hello: hello.into(),
            delivered: None,
            shift: 0,
            wait: None,
        }
    }

    /// The part that opens it on the link to `host`, which may not know of `Reopen`.
    pub(super) fn opening<'a>(
        &'a self,
        (host, can_reopen): (u64, bool),
        builder: &'a mut FlatBufferBuilder<'_>,
    ) -> (PartKind, &'a [u8]) {
        match self.delivered.filter(|_| can_reopen) {
            None => (PartKind::Open, &self.hello),
            Some(delivered) => {
                let cause = match &self.wait {
                    Some(wait) if wait.has_lost => ReopenCause::Loss,
                    _ if self.trace.left == Some(host) => ReopenCause::Ended,
                    _ => ReopenCause::Sent,
                };
                let reopen = Reopen { hello: &self.hello, ticket: &self.ticket, delivered, cause };
                (PartKind::Reopen, reopen.encode(builder))
            }
        }
    }

    /// No link carries it any more. Gives the number that it had.
    pub(super) fn unlink(&mut self, now: Instant) -> Option<Tag> {
        self.begin_wait(now).has_lost = true;
        self.tag.take()
    }

    /// Its host says that the player is on `map`, or with no name that it has just gone.
    pub(super) fn leave(&mut self, map: &str, now: Instant) {
        self.begin_wait(now).hops += 1;
        self.trace.left = self.tag.filter(|_| map.is_empty()).map(|tag| tag.host);
        if !map.is_empty() {
            self.trace.map = Some(map.into());
        }
    }

    fn begin_wait(&mut self, since: Instant) -> &mut Wait {
        (self.is_paused, self.trace.epoch) = (false, None);
        self.wait.get_or_insert_with(|| {
            Box::new(Wait {
                since,
                messages: Vec::new(),
                returned: 0,
                bytes: 0,
                has_lost: false,
                hops: 0,
            })
        })
    }

    /// Since it last played.
    pub(super) fn hops(&self) -> u32 {
        self.wait.as_ref().map_or(0, |wait| wait.hops)
    }

    /// Keeps a request that its last host has not acted on.
    pub(super) fn take_back(&mut self, message: &[u8]) {
        if let Some(wait) = &mut self.wait
            && Request::decode(message).is_ok_and(is_worth_keeping)
        {
            wait.bytes += message.len() + size_of::<Box<[u8]>>();
            wait.messages.insert(wait.returned, message.into());
            wait.returned += 1;
        }
    }

    pub(super) fn waits_since(&self) -> Option<Instant> {
        self.wait.as_ref().map(|wait| wait.since)
    }

    /// The number under which requests go to the server, unless the session waits.
    pub(super) fn playing_tag(&self) -> Option<Tag> {
        self.tag.filter(|_| self.wait.is_none())
    }

    /// Takes a request that comes while it waits.
    pub(super) fn keep(&mut self, request: Request<'_>, message: &[u8]) -> Result<(), Refusal> {
        let is_kept = is_worth_keeping(request);
        let Some(wait) = self.wait.as_mut().filter(|_| is_kept) else { return Ok(()) };
        if wait.bytes >= KEPT_BYTES {
            return Err(Refusal::Busy);
        }
        wait.bytes += message.len() + size_of::<Box<[u8]>>();
        wait.messages.push(message.into());
        Ok(())
    }

    /// Notes a server's frame, and gives it as the client must get it.
    pub(super) fn pass<'a>(
        &mut self,
        bytes: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], BadMessage> {
        let frame = verified::<Frame>(bytes, FRAME_TABLES)?;
        if self.wait.is_some()
            && let Some(last) = self.delivered
        {
            let rises = frame.tick().wrapping_sub(last.tick).cast_signed() > 0;
            self.shift = if rises { 0 } else { last.tick.wrapping_sub(frame.tick()) + 1 };
        }
        self.delivered = Some(Delivered {
            tick: frame.tick().wrapping_add(self.shift),
            reset: frame.reset().or(self.delivered.map(|last| last.reset)).unwrap_or(0),
        });
        Ok(if self.shift == 0 { bytes } else { shift_ticks(frame, self.shift, scratch) })
    }

    /// A server's `enter` has been passed on. Gives the requests that were kept, if it was waiting.
    pub(super) fn end_wait(&mut self) -> Option<Vec<Box<[u8]>>> {
        self.wait.take().map(|wait| wait.messages)
    }
}

/// The `enter` that ends a wait answers a refresh, and its `reset` would void a step. The session has
/// its own copy of the hello.
fn is_worth_keeping(request: Request<'_>) -> bool {
    !matches!(
        request,
        Request::Step(_)
            | Request::Refresh
            | Request::Hello { .. }
            | Request::Probe(_)
            | Request::Pieces(_)
    )
}
