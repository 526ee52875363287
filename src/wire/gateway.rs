//! The batches of a gateway link, written and taken apart: `schemas/gateway.fbs`.

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::control::{CloseCode, write_close};
use super::framing::{BadMessage, verified};
use super::generated::gateway::{self as schema, Batch, Part, PartKind};
use super::link_error::LinkError;

/// What a batch says about the link itself.
pub(crate) enum Head<'a> {
    None,
    #[cfg(feature = "cli")]
    Hello(&'a [u8]),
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
            Head::Hello(secret) => {
                let secret = Some(builder.create_vector(secret));
                let hello = schema::LinkHelloArgs { version: super::VERSION, secret };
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
