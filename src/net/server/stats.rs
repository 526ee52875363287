//! What the I/O threads count.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::wire::control::CloseCode;

/// A connection that ended with no close from this side counts after those that had one.
const LOST: usize = CloseCode::Shutdown as usize + 1;

#[derive(Clone, Copy)]
pub(crate) enum Count {
    Accepted,
    BytesIn,
    BytesOut,
    Requests,
    Frames,
    FramesDropped,
    Holds,
    Writes,
    /// The first of one for each [`CloseCode`] and one for [`LOST`].
    Disconnects,
}

const COUNTS: usize = Count::Disconnects as usize + LOST + 1;

/// One thread writes these, and any reads them.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Counters([AtomicU64; COUNTS]);

impl Counters {
    pub(crate) fn add(&self, count: Count, amount: u64) {
        self.raise(count as usize, amount);
    }

    /// With no code, the other side closed or vanished.
    pub(crate) fn disconnect(&self, code: Option<CloseCode>) {
        self.raise(Count::Disconnects as usize + code.map_or(LOST, |code| code as usize), 1);
    }

    fn raise(&self, index: usize, amount: u64) {
        // With a single writer, no locked instruction is needed.
        self.0[index].store(self.0[index].load(Relaxed) + amount, Relaxed);
    }
}

/// A server's counts at one moment. The `u64`s among them only grow.
#[derive(Clone, Debug)]
pub struct ServerStats {
    pub(super) connections: usize,
    pub(super) pending_connections: usize,
    pub(super) gateway_links: usize,
    pub(super) sessions: usize,
    pub(super) queued_views: usize,
    counts: [u64; COUNTS],
}

impl ServerStats {
    pub(super) fn sum<'a>(threads: impl Iterator<Item = &'a Counters>) -> ServerStats {
        let mut counts = [0; COUNTS];
        for counters in threads {
            for (sum, count) in counts.iter_mut().zip(&counters.0) {
                *sum += count.load(Relaxed);
            }
        }
        ServerStats {
            connections: 0,
            pending_connections: 0,
            gateway_links: 0,
            sessions: 0,
            queued_views: 0,
            counts,
        }
    }

    /// Clients that have said hello and are connected now, directly or through a gateway.
    pub fn connections(&self) -> usize {
        self.connections
    }

    /// Clients' sockets that have yet to say hello, or are closing.
    pub fn pending_connections(&self) -> usize {
        self.pending_connections
    }

    /// Links from gateways that have shown the secret.
    pub fn gateway_links(&self) -> usize {
        self.gateway_links
    }

    /// Players logged in now, those in their grace period included.
    pub fn sessions(&self) -> usize {
        self.sessions
    }

    /// Clients that wait their turn for a whole view, after a login or a refresh.
    pub fn queued_views(&self) -> usize {
        self.queued_views
    }

    /// Clients that have connected.
    pub fn accepted(&self) -> u64 {
        self.counts[Count::Accepted as usize]
    }

    /// Bytes read from sockets.
    pub fn bytes_in(&self) -> u64 {
        self.counts[Count::BytesIn as usize]
    }

    /// Bytes written to sockets.
    pub fn bytes_out(&self) -> u64 {
        self.counts[Count::BytesOut as usize]
    }

    /// Clients' requests that were acted on.
    pub fn requests(&self) -> u64 {
        self.counts[Count::Requests as usize]
    }

    /// The world's frames that were sent.
    pub fn frames(&self) -> u64 {
        self.counts[Count::Frames as usize]
    }

    /// The writes that carried those frames.
    pub fn writes(&self) -> u64 {
        self.counts[Count::Writes as usize]
    }

    /// Frames dropped at [`ServerLimits::backlog_bytes`](crate::ServerLimits::backlog_bytes), or on a
    /// gateway link that is far behind.
    pub fn frames_dropped(&self) -> u64 {
        self.counts[Count::FramesDropped as usize]
    }

    /// How often a client's view was held back for a slow link.
    pub fn holds(&self) -> u64 {
        self.counts[Count::Holds as usize]
    }

    /// Ended connections by reason: the name of each close code, and `lost` for those that the client
    /// or the network ended.
    pub fn disconnects(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let name = |code| CloseCode::from_code(code).map_or("lost", CloseCode::name);
        (0..).map(name).zip(self.counts[Count::Disconnects as usize..].iter().copied())
    }
}
