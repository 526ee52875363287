//! The batches of a gateway link, written and taken apart: `schemas/gateway.fbs`.

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::control::{CloseCode, write_close};
use super::framing::{BadMessage, verified};
#[cfg(feature = "cli")]
use super::generated::frame::{Frame, Hazard};
use super::generated::gateway::{self as schema, Batch, Part, PartKind, ReopenCause};
use super::link_error::LinkError;

/// Of what a cluster adds to its links. Hosts and gateways with the same work together.
pub(crate) const CLUSTER_VERSION: u32 = 1;

/// What a batch says about the link itself.
pub(crate) enum Head<'a> {
    None,
    #[cfg(feature = "cli")]
    Hello {
        secret: &'a [u8],
        reconnects: bool,
        cluster_version: u32,
    },
    Welcome(schema::LinkWelcomeArgs),
    Close(CloseCode, &'a str),
}

/// Gathers the parts of the next batch.
#[derive(Default)]
pub(crate) struct BatchWriter {
    parts: Vec<Part>,
    payload: Vec<u8>,
    builder: FlatBufferBuilder<'static>,
}

impl BatchWriter {
    pub(crate) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// About the size of the batch so far.
    pub(crate) fn bytes(&self) -> usize {
        self.payload.len() + size_of_val(&self.parts[..])
    }

    pub(crate) fn push<'a>(
        &mut self,
        session: u64,
        kind: PartKind,
        pieces: impl IntoIterator<Item = &'a [u8]>,
    ) {
        let start = self.payload.len();
        pieces.into_iter().for_each(|piece| self.payload.extend_from_slice(piece));
        self.parts.push(Part::new(session, (self.payload.len() - start) as u32, kind));
    }

    /// The size-prefixed batch. The writer is empty afterwards.
    pub(crate) fn finish(&mut self, head: Head<'_>) -> &[u8] {
        let builder = &mut self.builder;
        builder.reset();
        let mut batch = schema::BatchArgs::default();
        if !self.parts.is_empty() {
            // The same layout as a vector of bytes, and one copy where that pushes each byte.
            batch.payload = Some(WIPOffset::new(builder.create_byte_string(&self.payload).value()));
            batch.parts = Some(builder.create_vector(&self.parts));
            self.payload.clear();
            self.parts.clear();
        }
        match head {
            Head::None => {}
            #[cfg(feature = "cli")]
            Head::Hello { secret, reconnects, cluster_version } => {
                let secret = Some(builder.create_vector(secret));
                let version = super::VERSION;
                let hello = schema::LinkHelloArgs { version, secret, reconnects, cluster_version };
                batch.hello = Some(schema::LinkHello::create(builder, &hello));
            }
            Head::Welcome(welcome) => {
                batch.welcome = Some(schema::LinkWelcome::create(builder, &welcome));
            }
            Head::Close(code, text) => batch.close = Some(write_close(builder, code, text)),
        }
        let root = Batch::create(builder, &batch);
        builder.finish_size_prefixed(root, None);
        builder.finished_data()
    }
}

/// How far a client's stream has come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delivered {
    pub(crate) tick: u32,
    pub(crate) reset: u32,
}

/// The bytes of a `Reopen` part.
pub(crate) struct Reopen<'a> {
    pub(crate) hello: &'a [u8],
    pub(crate) ticket: &'a [u8],
    pub(crate) delivered: Delivered,
    pub(crate) cause: ReopenCause,
}

impl<'a> Reopen<'a> {
    pub(crate) fn decode(message: &'a [u8]) -> Result<Reopen<'a>, BadMessage> {
        let reopen = verified::<schema::Reopen>(message, 1)?;
        Ok(Reopen {
            hello: reopen.hello().unwrap_or_default().bytes(),
            ticket: reopen.ticket().unwrap_or_default().bytes(),
            delivered: Delivered { tick: reopen.tick(), reset: reopen.reset() },
            cause: reopen.cause(),
        })
    }

    #[cfg(feature = "cli")]
    pub(crate) fn encode<'b>(&self, builder: &'b mut FlatBufferBuilder<'_>) -> &'b [u8] {
        builder.reset();
        let [hello, ticket] = [self.hello, self.ticket].map(|it| Some(builder.create_vector(it)));
        let Delivered { tick, reset } = self.delivered;
        let args = schema::ReopenArgs { hello, ticket, tick, reset, cause: self.cause };
        let root = schema::Reopen::create(builder, &args);
        builder.finish_size_prefixed(root, None);
        builder.finished_data()
    }
}

/// A copy of `frame` in `out`, with `shift` added to every tick that it names.
#[cfg(feature = "cli")]
pub(crate) fn shift_ticks<'a>(frame: Frame<'_>, shift: u32, out: &'a mut Vec<u8>) -> &'a [u8] {
    let (table, message) = (frame._tab, frame._tab.buf());
    out.clear();
    out.extend_from_slice(message);
    let mut overwrite = |at: usize, bytes: &[u8]| {
        out.get_mut(at..at + bytes.len()).into_iter().for_each(|it| it.copy_from_slice(bytes));
    };
    match usize::from(table.vtable().get(Frame::VT_TICK)) {
        0 => {}
        field => overwrite(table.loc() + field, &frame.tick().wrapping_add(shift).to_le_bytes()),
    }
    for hazard in frame.hazards().into_iter().flatten() {
        let mut shifted: Hazard = *hazard;
        shifted.set_ends(hazard.ends().wrapping_add(shift));
        overwrite(hazard.0.as_ptr().addr() - message.as_ptr().addr(), &shifted.0);
    }
    out
}

pub(crate) fn verified_batch(message: &[u8]) -> Result<Batch<'_>, BadMessage> {
    verified::<Batch>(message, 4)
}

/// Each part of `batch` with its bytes.
pub(crate) fn parts(batch: Batch<'_>) -> impl Iterator<Item = Result<(&Part, &[u8]), LinkError>> {
    let mut payload = batch.payload().unwrap_or_default().bytes();
    batch.parts().into_iter().flatten().map(move |part| {
        let bytes = payload.split_off(..part.length() as usize);
        let short =
            || LinkError::new(CloseCode::Malformed, "a batch's parts are longer than its payload");
        Ok((part, bytes.ok_or_else(short)?))
    })
}
