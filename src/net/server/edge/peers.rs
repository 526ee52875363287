//! One thread's clients, each from its first byte to its last.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use flatbuffers::FlatBufferBuilder;
use mio::event::Event;
use mio::{Registry, Token};

use crate::net::server::admission::Permit;
use crate::net::server::limits::ServerLimits;
use crate::net::server::refusal::{EVICTED, Refusal};
use crate::net::server::shutdown::LINGER;
use crate::net::server::slots::{Key, Slots};
use crate::net::server::stats::{Count, Counters};
use crate::net::session::{Allowance, Pace, Pacer, WriteProgress};
use crate::net::transport::{Connection, ReadBuffer, recycle};
use crate::wire::control::{CloseCode, Control};
use crate::wire::framing::Splitter;

/// Timers are checked for a tenth of the clients at a time, so for each once a second.
const REVIEW_SHARES: usize = 10;
const REVIEW_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PeerPhase {
    /// Before the hello.
    Greeting,
    /// It has this session, and no frame yet.
    Joining(Key),
    Playing(Key),
    /// It was told why. What it still sends is thrown away.
    Closing,
}

impl PeerPhase {
    fn session(self) -> Option<Key> {
        match self {
            PeerPhase::Joining(session) | PeerPhase::Playing(session) => Some(session),
            PeerPhase::Greeting | PeerPhase::Closing => None,
        }
    }
}

/// What the upstream must hear about a session.
pub(super) enum Notice {
    Pace(Pace),
    Lost,
}

pub(super) struct Peer {
    connection: Connection,
    pacer: Pacer,
    pub(super) phase: PeerPhase,
    pub(super) phase_began: Instant,
    /// When its last whole request came.
    pub(super) heard: Instant,
    /// When it was pinged, if that was after `heard`.
    pinged: Option<Instant>,
    pub(super) splitter: Splitter,
    pub(super) permit: Permit,
    allowance: Allowance,
    /// Since when the server has been behind with its requests, for a full queue.
    behind_since: Option<Instant>,
    /// It is listed for a read, now or after a pause.
    listed: bool,
}

impl Peer {
    fn progress(&self, at: Instant) -> WriteProgress {
        WriteProgress {
            at,
            written: self.connection.bytes_written(),
            backlog: self.connection.backlog(),
        }
    }
}

pub(crate) struct Peers {
    slots: Slots<Peer>,
    limits: ServerLimits,
    pub(super) counters: Arc<Counters>,
    pub(super) now: Instant,
    pub(super) readable: Vec<Key>,
    pub(super) notices: Vec<(Key, Notice)>,
    /// Frames for one client, which go out in one write.
    staged: Vec<u8>,
    staged_for: Option<Key>,
    builder: FlatBufferBuilder<'static>,
    /// The sum of all backlogs.
    unsent: usize,
    /// When a client last got its first view after a long wait.
    queue_moved: Option<Instant>,
    next_review: Instant,
    next_share: usize,
}

/// Where a pacer's wishes go.
fn asker(notices: &mut Vec<(Key, Notice)>, phase: PeerPhase) -> impl FnMut(Pace) {
    move |pace| notices.extend(phase.session().map(|session| (session, Notice::Pace(pace))))
}

impl Peers {
    pub(super) fn new(limits: ServerLimits, counters: Arc<Counters>) -> Peers {
        let now = Instant::now();
        Peers {
            slots: Slots::new(),
            limits,
            counters,
            now,
            readable: Vec::new(),
            notices: Vec::new(),
            staged: Vec::new(),
            staged_for: None,
            builder: FlatBufferBuilder::new(),
            unsent: 0,
            queue_moved: None,
            next_review: now,
            next_share: 0,
        }
    }

    pub(super) fn set_limits(&mut self, limits: ServerLimits) {
        for key in self.slots.keys() {
            if let Some(peer) = self.get(key) {
                peer.splitter.set_limit(limits.request_bytes);
                peer.allowance.set_rate(limits.requests_per_second);
            }
        }
        self.limits = limits;
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    /// The bytes that wait for all the clients.
    pub(crate) fn unsent(&self) -> usize {
        self.unsent
    }

    pub(super) fn get(&mut self, key: Key) -> Option<&mut Peer> {
        self.slots.get_mut(key)
    }

    pub(super) fn adopt(
        &mut self,
        mut connection: Connection,
        permit: Permit,
        registry: &Registry,
    ) {
        self.counters.add(Count::Accepted, 1);
        connection.expose_backlog();
        let key = self.slots.insert(Peer {
            connection,
            pacer: Pacer::default(),
            phase: PeerPhase::Greeting,
            phase_began: self.now,
            heard: self.now,
            pinged: None,
            splitter: Splitter::new(self.limits.request_bytes),
            permit,
            allowance: Allowance::new(self.limits.requests_per_second, self.now),
            behind_since: None,
            listed: true,
        });
        if let Some(peer) = self.get(key) {
            peer.permit.file_under(key);
        }
        self.readable.push(key);
        self.with_connection(key, |connection| connection.register(registry, Token(key.index())));
    }

    pub(super) fn ready(&mut self, event: &Event) {
        let Some(key) = self.slots.key_at(event.token().0) else { return };
        self.with_connection(key, |connection| connection.ready(event));
        if let Some(peer) = self.slots.get_mut(key)
            && peer.connection.is_readable()
            && !std::mem::replace(&mut peer.listed, true)
        {
            self.readable.push(key);
        }
    }

    /// One read's worth of the client's stream.
    pub(super) fn read<'a>(
        &mut self,
        key: Key,
        buffer: &'a mut ReadBuffer,
    ) -> Result<&'a [u8], Refusal> {
        let Some(peer) = self.slots.get_mut(key) else { return Ok(&[]) };
        let (closing, before) = (peer.phase == PeerPhase::Closing, peer.connection.bytes_read());
        let mut bytes = 0;
        let input = self.with_connection(key, |connection| {
            let input = if closing {
                connection.discard(buffer).map(|()| &[][..])
            } else {
                connection.read(buffer)
            };
            bytes = connection.bytes_read() - before;
            input
        });
        self.counters.add(Count::BytesIn, bytes);
        self.charge(key, 0, bytes as usize)?;
        Ok(input.unwrap_or_default())
    }

    pub(super) fn charge(&mut self, key: Key, requests: u32, bytes: usize) -> Result<(), Refusal> {
        let Some(peer) = self.slots.get_mut(key) else { return Ok(()) };
        if peer.allowance.spend(requests, bytes, peer.behind_since.unwrap_or(self.now), self.now) {
            return Ok(());
        }
        let limit = self.limits.requests_per_second;
        Err(Refusal::close(CloseCode::Flood, format!("more than {limit} requests a second")))
    }

    /// Keeps requests that met a full queue.
    pub(super) fn pause(&mut self, key: Key, unread: [&[u8]; 2]) {
        if let Some(peer) = self.slots.get_mut(key) {
            peer.connection.put_back(unread);
            peer.behind_since.get_or_insert(self.now);
        }
    }

    /// Lists the client for another read if it has more.
    pub(super) fn end_read(&mut self, key: Key) {
        let Some(peer) = self.slots.get_mut(key) else { return };
        if peer.phase == PeerPhase::Closing && !peer.allowance.spend(0, 0, self.now, self.now) {
            // It stays marked as listed, so a flood is never read again.
        } else if peer.connection.is_readable() {
            self.readable.push(key);
        } else {
            peer.listed = false;
            peer.behind_since = None;
        }
    }

    /// Sends a frame of the world's. One client's frames in a row share a write, which the next
    /// client's frame or [`commit`](Self::commit) makes.
    pub(crate) fn frame<'a>(
        &mut self,
        key: Key,
        pieces: impl IntoIterator<Item = &'a [u8]>,
        restarts: bool,
    ) {
        if self.staged_for != Some(key) {
            self.commit();
        }
        let Some(peer) = self.slots.get_mut(key) else { return };
        let Some(session) = peer.phase.session() else { return };
        if std::mem::replace(&mut peer.phase, PeerPhase::Playing(session))
            == PeerPhase::Joining(session)
            && self.now - peer.phase_began > self.limits.hello_timeout / 2
        {
            self.queue_moved = Some(self.now);
        }
        let ask = |pace| {
            self.counters.add(Count::Holds, 1);
            self.notices.push((session, Notice::Pace(pace)));
        };
        if peer.pacer.admit(peer.progress(self.now), self.limits.backlog_bytes, restarts, ask) {
            pieces.into_iter().for_each(|piece| self.staged.extend_from_slice(piece));
            self.staged_for = Some(key);
            self.counters.add(Count::Frames, 1);
        } else {
            self.counters.add(Count::FramesDropped, 1);
        }
    }

    pub(super) fn commit(&mut self) {
        let Some(key) = self.staged_for.take() else { return };
        let mut staged = std::mem::take(&mut self.staged);
        self.with_connection(key, |connection| connection.send(&staged));
        self.counters.add(Count::Writes, 1);
        recycle(&mut staged);
        self.staged = staged;
    }

    /// Sends a ping or pong, unless the client is too far behind for one to mean anything.
    pub(super) fn control(&mut self, key: Key, control: Control<'_>) {
        let limit = self.limits.backlog_bytes;
        if self.get(key).is_some_and(|peer| peer.connection.backlog() <= limit) {
            self.send_control(key, control);
        }
    }

    fn send_control(&mut self, key: Key, control: Control<'_>) {
        self.commit();
        let mut builder = std::mem::take(&mut self.builder);
        self.with_connection(key, |connection| connection.send(control.encode(&mut builder)));
        self.builder = builder;
    }

    /// Ends the client's session, and tells it why after the frames that it is owed.
    pub(crate) fn close(&mut self, key: Key, code: CloseCode, text: &str) {
        self.commit();
        if self.begin_closing(key, Some(code)) {
            tracing::debug!("closing a client ({}): {text:?}", code.name());
            self.send_control(key, Control::Close(code, text));
            self.with_connection(key, Connection::finish);
        }
    }

    /// Drops a client that has no seat. It cannot linger, since its socket is what is wanted.
    pub(super) fn evict(&mut self, key: Key) {
        if self.get(key).is_some_and(|peer| !peer.permit.is_seated()) {
            self.close(key, CloseCode::Full, EVICTED);
            self.remove(key);
        }
    }

    pub(super) fn close_all(&mut self, code: CloseCode, text: &str) {
        for key in self.slots.keys() {
            self.close(key, code, text);
        }
    }

    fn remove(&mut self, key: Key) {
        self.unsent -= self.slots.remove(key).map_or(0, |peer| peer.connection.backlog());
    }

    /// Says whether the client was not closing yet.
    fn begin_closing(&mut self, key: Key, code: Option<CloseCode>) -> bool {
        let Some(peer) = self.slots.get_mut(key) else { return false };
        let phase = std::mem::replace(&mut peer.phase, PeerPhase::Closing);
        if phase != PeerPhase::Closing {
            peer.phase_began = self.now;
            peer.permit.stand();
            self.counters.disconnect(code);
            self.notices.extend(phase.session().map(|session| (session, Notice::Lost)));
        }
        phase != PeerPhase::Closing
    }

    /// Does `action`, which may write, and accounts for it. A client for which it fails is dropped.
    fn with_connection<T>(
        &mut self,
        key: Key,
        action: impl FnOnce(&mut Connection) -> io::Result<T>,
    ) -> Option<T> {
        let peer = self.slots.get_mut(key)?;
        let before = peer.progress(self.now);
        let outcome = action(&mut peer.connection);
        let progress = peer.progress(self.now);
        self.counters.add(Count::BytesOut, progress.written - before.written);
        self.unsent = self.unsent + progress.backlog - before.backlog;
        peer.pacer.wrote(progress, asker(&mut self.notices, peer.phase));
        match outcome {
            Ok(value) => return Some(value),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                self.close(key, CloseCode::Malformed, &error.to_string());
            }
            Err(_) => {
                self.begin_closing(key, None);
                self.remove(key);
            }
        }
        None
    }

    /// Checks the timers of those whose turn it is, and says when the next are due.
    pub(super) fn review(&mut self) -> Option<Duration> {
        if self.now >= self.next_review {
            self.next_review = self.now + REVIEW_EVERY;
            self.next_share = (self.next_share + 1) % REVIEW_SHARES;
            for index in (self.next_share..self.slots.end()).step_by(REVIEW_SHARES) {
                if let Some(key) = self.slots.key_at(index)
                    && let Some((code, text)) = self.overdue(key)
                {
                    self.close(key, code, text);
                }
            }
        }
        (!self.slots.is_empty()).then(|| self.next_review - self.now)
    }

    fn overdue(&mut self, key: Key) -> Option<(CloseCode, &'static str)> {
        let (now, limits) = (self.now, &self.limits);
        let peer = self.slots.get_mut(key)?;
        let waited = now - peer.phase_began;
        match peer.phase {
            PeerPhase::Closing if waited > LINGER => self.remove(key),
            PeerPhase::Greeting if waited > limits.hello_timeout && peer.behind_since.is_none() => {
                return Some((CloseCode::Timeout, "no hello came in time"));
            }
            // It is in the queue for a whole view, and that is moving.
            PeerPhase::Joining(_)
                if self.queue_moved.is_some_and(|at| now - at < limits.hello_timeout) => {}
            PeerPhase::Greeting | PeerPhase::Joining(_) if waited > limits.hello_timeout => {
                return Some((CloseCode::Timeout, "the world did not take the player in time"));
            }
            PeerPhase::Playing(_) => {
                peer.pacer.review(now, asker(&mut self.notices, peer.phase));
                let pinged = peer.pinged.filter(|&pinged| pinged >= peer.heard);
                if let Some(stuck) = peer.pacer.stuck_for(now) {
                    // A ping waits behind the backlog, so its time runs only once that is gone.
                    peer.pinged = pinged.and(Some(now));
                    let too_long = stuck > limits.stall_timeout;
                    return too_long.then_some((CloseCode::Slow, "the client stopped reading"));
                }
                if now - pinged.unwrap_or(peer.heard) >= limits.idle_timeout / 2 {
                    if pinged.is_some() {
                        return Some((CloseCode::Timeout, "the client did not answer a ping"));
                    }
                    peer.pinged = Some(now);
                    self.control(key, Control::Ping(waited.as_millis() as u32));
                }
            }
            _ => {}
        }
        None
    }
}
