//! One player's frame, as the game and the servers get it.

use super::batch::{Batch, Span};
use crate::sync::Shared;

/// What one player is told in one tick: a size-prefixed `Frame` of `schemas/frame.fbs`.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    batch: &'a Batch,
    address: u64,
    span: &'a Span,
}

impl Batch {
    #[inline]
    pub(crate) fn frames_for(&self, outlet: u16) -> impl Iterator<Item = Frame<'_>> {
        self.addressed_to(outlet).iter().map(|(address, span)| Frame {
            batch: self,
            address: *address,
            span,
        })
    }
}

/// The frames that `batches` have for one outlet.
#[inline]
pub(crate) fn frames_in(batches: &[Shared<Batch>], outlet: u16) -> impl Iterator<Item = Frame<'_>> {
    // By hand, since `flat_map` is too big to be inlined into the game's loop.
    let (mut batches, mut batch, mut frames) = (batches.iter(), None, [].iter());
    std::iter::from_fn(move || {
        loop {
            if let (Some(batch), Some((address, span))) = (batch, frames.next()) {
                return Some(Frame { batch, address: *address, span });
            }
            let next: &Batch = batches.next()?;
            (batch, frames) = (Some(next), next.addressed_to(outlet).iter());
        }
    })
}

impl<'a> Frame<'a> {
    /// The id of the player that it is for.
    pub fn player(&self) -> u64 {
        self.address
    }

    /// Its size in bytes, the prefix included.
    #[expect(clippy::len_without_is_empty, reason = "no frame is empty")]
    #[inline]
    pub fn len(&self) -> usize {
        self.span.bytes()
    }

    /// Appends its bytes to `out`.
    #[inline(always)]
    pub fn write_to(&self, out: &mut Vec<u8>) {
        self.batch.write_to(*self.span, out);
    }

    /// Its bytes, in the pieces that it shares with other frames, for a vectored write. Most frames
    /// have two. Some pieces may be empty.
    #[inline]
    pub fn pieces(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.batch.pieces(*self.span)
    }

    /// Its bytes, in two pieces. A frame that has more is joined first, so [`Frame::pieces`] and
    /// [`Frame::write_to`] are faster in a crowd that gets many messages.
    #[inline]
    pub fn parts(&self) -> [&'a [u8]; 2] {
        self.batch.parts(*self.span)
    }

    #[cfg(feature = "net")]
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// Whether it has `enter`, and so needs no earlier frame.
    #[cfg(feature = "net")]
    pub(crate) fn restarts(&self) -> bool {
        self.span.restarts()
    }
}

impl std::fmt::Debug for Frame<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Frame").field("player", &self.address).field("len", &self.len()).finish()
    }
}
