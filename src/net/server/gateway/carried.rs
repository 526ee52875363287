//! A client's session as its gateway holds it, apart from any link: all that a server needs to take
//! it up, and all that keeps the client's stream whole when one does.

use std::time::Instant;

use flatbuffers::FlatBufferBuilder;

use crate::net::server::refusal::Refusal;
use crate::net::server::slots::Key;
use crate::net::session::Pace;
use crate::wire::framing::{BadMessage, verified};
use crate::wire::gateway::{Delivered, Reopen, shift_ticks};
use crate::wire::generated::frame::Frame;
use crate::wire::generated::gateway::PartKind;
use crate::wire::request::Request;

/// Once so much of a client's messages waits for a server, the client is not read.
const KEPT_BYTES: usize = 32 << 10;
/// `Frame`, `Enter` and `Close`.
const FRAME_TABLES: usize = 3;

pub(super) struct CarriedSession {
    /// The client, at the edge.
    pub(super) peer: Key,
    /// Its number on the link that carries it now.
    pub(super) tag: Option<Key>,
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
    bytes: usize,
}

impl CarriedSession {
    pub(super) fn new(peer: Key, hello: &[u8]) -> CarriedSession {
        CarriedSession {
            peer,
            tag: None,
            is_paused: false,
            ticket: Box::default(),
            pace: Pace::Flow(None),
            hello: hello.into(),
            delivered: None,
            shift: 0,
            wait: None,
        }
    }

    /// The part that opens it on a link, whose server may not know of `Reopen`.
    pub(super) fn opening<'a>(
        &'a self,
        can_reopen: bool,
        builder: &'a mut FlatBufferBuilder<'_>,
    ) -> (PartKind, &'a [u8]) {
        match self.delivered.filter(|_| can_reopen) {
            None => (PartKind::Open, &self.hello),
            Some(delivered) => {
                let reopen = Reopen { hello: &self.hello, ticket: &self.ticket, delivered };
                (PartKind::Reopen, reopen.encode(builder))
            }
        }
    }

    /// No link carries it any more. Gives the number that it had.
    pub(super) fn unlink(&mut self, now: Instant) -> Option<Key> {
        self.wait
            .get_or_insert_with(|| Box::new(Wait { since: now, messages: Vec::new(), bytes: 0 }));
        self.is_paused = false;
        self.tag.take()
    }

    pub(super) fn waits_since(&self) -> Option<Instant> {
        self.wait.as_ref().map(|wait| wait.since)
    }

    /// The number under which requests go to the server, unless the session waits.
    pub(super) fn playing_tag(&self) -> Option<Key> {
        self.tag.filter(|_| self.wait.is_none())
    }

    /// Takes a request that comes while it waits. The `enter` that ends the wait answers a refresh, and
    /// its `reset` would void a step.
    pub(super) fn keep(&mut self, request: Request<'_>, message: &[u8]) -> Result<(), Refusal> {
        let is_kept = !matches!(request, Request::Step(_) | Request::Refresh);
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
