//! Either end of a gateway link: parts gathered into batches, and batches taken apart.

use std::io;

use flatbuffers::FlatBufferBuilder;

use crate::net::server::broken::Broken;
use crate::net::server::transport::{Connection, ReadBuffer};
use crate::wire::control::CloseCode;
use crate::wire::framing::{BadMessage, Splitter, verified};
use crate::wire::generated::frame;
use crate::wire::generated::gateway::{self as schema, Batch, Part, PartKind};

/// The most that is read from a link in one turn.
pub(super) const READ_BYTES: usize = 256 * 1024;
/// A batch is sent once it is this large, so that neither end holds a whole siege twice.
const FULL_BYTES: usize = 1 << 20;

/// What a batch says about the link itself.
pub(super) enum Head<'a> {
    None,
    #[cfg(feature = "cli")]
    Hello(&'a [u8]),
    Welcome(schema::LinkWelcomeArgs),
    Close(CloseCode, &'a str),
}

pub(super) struct Link {
    pub(super) connection: Connection,
    splitter: Splitter,
    next_limit: Option<usize>,
    parts: Vec<Part>,
    payload: Vec<u8>,
    builder: FlatBufferBuilder<'static>,
    /// Kept for the next flush, so that adding a part cannot fail.
    failure: Option<io::Error>,
    /// Batches of parts sent since the owner last took this count.
    pub(super) batches: u64,
}

impl Link {
    /// Refuses a batch of more than `limit` bytes.
    pub(super) fn new(connection: Connection, limit: usize) -> Link {
        Link {
            connection,
            splitter: Splitter::new(limit),
            next_limit: None,
            parts: Vec::new(),
            payload: Vec::new(),
            builder: FlatBufferBuilder::new(),
            failure: None,
            batches: 0,
        }
    }

    /// Changes the limit for the batches after the one that is being received.
    pub(super) fn allow(&mut self, limit: usize) {
        self.next_limit = Some(limit);
    }

    pub(super) fn push(&mut self, session: u64, kind: PartKind, bytes: &[&[u8]]) {
        let start = self.payload.len();
        bytes.iter().for_each(|piece| self.payload.extend_from_slice(piece));
        self.parts.push(Part::new(session, (self.payload.len() - start) as u32, kind));
        if self.payload.len() + size_of_val(&self.parts[..]) >= FULL_BYTES {
            self.send(Head::None);
        }
    }

    /// Sends the parts that wait, if any.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        if !self.parts.is_empty() {
            self.send(Head::None);
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Sends a batch even if no parts wait.
    pub(super) fn send(&mut self, head: Head<'_>) {
        let builder = &mut self.builder;
        builder.reset();
        let mut batch = schema::BatchArgs::default();
        if !self.parts.is_empty() {
            batch.payload = Some(builder.create_vector(&self.payload));
            batch.parts = Some(builder.create_vector(&self.parts));
            self.payload.clear();
            self.parts.clear();
            self.batches += 1;
        }
        match head {
            Head::None => {}
            #[cfg(feature = "cli")]
            Head::Hello(secret) => {
                let secret = Some(builder.create_vector(secret));
                let hello = schema::LinkHelloArgs { version: crate::wire::VERSION, secret };
                batch.hello = Some(schema::LinkHello::create(builder, &hello));
            }
            Head::Welcome(welcome) => {
                batch.welcome = Some(schema::LinkWelcome::create(builder, &welcome));
            }
            Head::Close(code, text) => {
                let text = Some(builder.create_string(text));
                let close = frame::CloseArgs { code: frame::CloseCode(code as u8), text };
                batch.close = Some(frame::Close::create(builder, &close));
            }
        }
        let root = Batch::create(builder, &batch);
        builder.finish_size_prefixed(root, None);
        if let Err(error) = self.connection.send(builder.finished_data()) {
            self.failure = Some(error);
        }
    }

    /// Reads once, and gives `act` each batch that is whole now.
    pub(super) fn receive(
        &mut self,
        buffer: &mut ReadBuffer,
        mut act: impl FnMut(&mut Link, Batch<'_>) -> Result<(), Broken>,
    ) -> Result<(), Broken> {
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

pub(crate) fn verified_batch(message: &[u8]) -> Result<Batch<'_>, BadMessage> {
    verified::<Batch>(message, 4)
}

/// Each part of `batch` with its bytes.
pub(crate) fn parts(batch: Batch<'_>) -> impl Iterator<Item = Result<(&Part, &[u8]), Broken>> {
    let mut payload = batch.payload().unwrap_or_default().bytes();
    batch.parts().into_iter().flatten().map(move |part| {
        let bytes = payload.split_off(..part.length() as usize);
        let short =
            || Broken::new(CloseCode::Malformed, "a batch's parts are longer than its payload");
        Ok((part, bytes.ok_or_else(short)?))
    })
}
