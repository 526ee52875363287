//! All the frames that one shard made in one tick.

use std::ops::Range;

use crate::sync::Buffer;

/// Where a frame's two parts are. Players in one block often share both.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    head: usize,
    /// In moves.
    tail: usize,
    /// With the top bit for a frame that has `enter`.
    head_len: u32,
    tail_len: u32,
}

const RESTARTS: u32 = 1 << 31;

impl Span {
    #[inline]
    pub(crate) fn new(head: Range<usize>, tail: Range<usize>, restarts: bool) -> Span {
        let head_len = (head.end - head.start) as u32 | if restarts { RESTARTS } else { 0 };
        Span {
            head: head.start,
            tail: tail.start,
            head_len,
            tail_len: (tail.end - tail.start) as u32,
        }
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        (self.head_len & !RESTARTS) as usize + 8 * self.tail_len as usize
    }
}

#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub(crate) tick: u64,
    pub(crate) heads: Buffer<u8>,
    /// For each row with players, the moves in its reach, by column: a window's are one slice.
    pub(crate) tails: Buffer<[u8; 8]>,
    /// For each outlet, its addresses and their frames.
    pub(crate) frames: Vec<Vec<(u64, Span)>>,
    /// The outlets and addresses of players that were despawned.
    pub(crate) ended: Vec<(u16, u64)>,
}

impl Batch {
    pub(crate) fn begin(&mut self, tick: u64) {
        self.tick = tick;
        self.heads.recycle();
        self.tails.recycle();
        self.frames.iter_mut().for_each(Vec::clear);
        self.ended.clear();
    }

    #[inline]
    pub(crate) fn address(&mut self, outlet: u16, address: u64, span: Span) {
        if self.frames.len() <= usize::from(outlet) {
            self.frames.resize_with(usize::from(outlet) + 1, Vec::new);
        }
        self.frames[usize::from(outlet)].push((address, span));
    }

    pub(crate) fn addressed_to(&self, outlet: u16) -> &[(u64, Span)] {
        self.frames.get(usize::from(outlet)).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn frames_for(&self, outlet: u16) -> impl Iterator<Item = Frame<'_>> {
        let frame = |&(address, span)| Frame { batch: self, address, span };
        self.addressed_to(outlet).iter().map(frame)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.heads.len() + 8 * self.tails.len()
    }
}

/// What one player is told in one tick: a size-prefixed `Frame` of `schemas/frame.fbs`.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    batch: &'a Batch,
    address: u64,
    span: Span,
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
    #[inline]
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let [head, tail] = self.parts();
        out.extend_from_slice(head);
        out.extend_from_slice(tail);
    }

    /// Its bytes, in two pieces.
    #[inline]
    pub fn parts(&self) -> [&'a [u8]; 2] {
        let Span { head, tail, head_len, tail_len } = self.span;
        [
            &self.batch.heads[head..][..(head_len & !RESTARTS) as usize],
            self.batch.tails[tail..][..tail_len as usize].as_flattened(),
        ]
    }

    #[cfg(feature = "net")]
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// Whether it has `enter`, and so needs no earlier frame.
    #[cfg(feature = "net")]
    pub(crate) fn restarts(&self) -> bool {
        self.span.head_len & RESTARTS != 0
    }
}

impl std::fmt::Debug for Frame<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Frame").field("player", &self.address).field("len", &self.len()).finish()
    }
}
