//! Either end of a gateway link: batches over a connection.

use std::io;

use crate::net::transport::{Connection, ReadBuffer};
use crate::wire::framing::{PREFIX, Splitter};
use crate::wire::gateway::{BatchWriter, Head, verified_batch};
use crate::wire::generated::gateway::{Batch, PartKind};
use crate::wire::link_error::LinkError;

/// The most that is read from a link in one turn.
pub(super) const READ_BYTES: usize = 256 * 1024;
/// A batch is sent once it is this large, so that neither end holds a whole siege twice.
const FULL_BYTES: usize = 1 << 20;
/// The longest frame that a link carries, with its prefix. The project's clients take no more.
pub(super) const FRAME_BYTES: usize = (64 << 20) + PREFIX;

pub(super) struct GatewayLink {
    pub(super) connection: Connection,
    splitter: Splitter,
    next_limit: Option<usize>,
    writer: BatchWriter,
    /// Kept for the next flush, so that adding a part cannot fail.
    failure: Option<io::Error>,
    /// Batches of parts sent since the owner last took this count.
    pub(super) batches: u64,
    /// What the gateway last said waits for its clients.
    pub(super) unsent_beyond: usize,
    /// The gateway has said that it keeps its clients when the link ends.
    pub(super) reconnects: bool,
    /// That of the cluster's host, when it welcomed the gateway.
    pub(super) incarnation: u64,
}

impl GatewayLink {
    /// Refuses a batch of more than `limit` bytes.
    pub(super) fn new(connection: Connection, limit: usize) -> GatewayLink {
        GatewayLink {
            connection,
            splitter: Splitter::new(limit),
            next_limit: None,
            writer: BatchWriter::default(),
            failure: None,
            batches: 0,
            unsent_beyond: 0,
            reconnects: false,
            incarnation: 0,
        }
    }

    /// Changes the limit for the batches after the one that is being received.
    pub(super) fn allow(&mut self, limit: usize) {
        self.next_limit = Some(limit);
    }

    pub(super) fn push<'a>(
        &mut self,
        session: u64,
        kind: PartKind,
        pieces: impl IntoIterator<Item = &'a [u8]>,
    ) {
        self.writer.push(session, kind, pieces);
        if self.writer.bytes() >= FULL_BYTES {
            self.send(Head::None);
        }
    }

    /// Sends the parts that wait, if any.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        if !self.writer.is_empty() {
            self.send(Head::None);
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Sends a batch even if no parts wait.
    pub(super) fn send(&mut self, head: Head<'_>) {
        let is_huge = self.writer.bytes() > 4 * FULL_BYTES;
        self.batches += u64::from(!self.writer.is_empty());
        if let Err(error) = self.connection.send(self.writer.finish(head)) {
            self.failure = Some(error);
        }
        if is_huge {
            self.writer = BatchWriter::default();
        }
    }

    /// Reads once, and gives `act` each batch that is whole now.
    pub(super) fn receive(
        &mut self,
        buffer: &mut ReadBuffer,
        mut act: impl FnMut(&mut GatewayLink, Batch<'_>) -> Result<(), LinkError>,
    ) -> Result<(), LinkError> {
        if !self.connection.is_readable() {
            return Ok(());
        }
        let mut input = self.connection.read(buffer)?;
        let mut splitter = std::mem::replace(&mut self.splitter, Splitter::new(0));
        while let Some(message) = splitter.next(&mut input)? {
            act(self, verified_batch(message)?)?;
            if let Some(limit) = self.next_limit.take() {
                splitter = Splitter::new(limit);
            }
        }
        self.splitter = splitter;
        Ok(())
    }
}
