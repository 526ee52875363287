//! One list of a frame: bytes of its own, and between them runs that are in the batch already.

use std::ops::Range;

use crate::wire::batch::{Batch, FrameWriter, Piece};
use crate::wire::tape::Tape;

#[derive(Default)]
pub(super) struct Rope {
    pub(super) own: Tape,
    /// Each with the place in `own` that it comes before.
    shared: Vec<(usize, Piece)>,
    shared_len: usize,
    /// Where the batch has a copy of `own`.
    stored: Option<Piece>,
}

impl Rope {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.own.len() + self.shared_len
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.own.truncate(0);
        self.shared.clear();
        (self.shared_len, self.stored) = (0, None);
    }

    /// For the game's bytes. Long ones are kept once in the batch, however many frames have them.
    #[inline]
    pub(super) fn push_payload(&mut self, bytes: &[u8], batch: &mut Batch) {
        if bytes.len() < Piece::WORTH_SHARING {
            self.own.push(bytes)
        } else {
            self.refer(batch.keep_once(bytes))
        }
    }

    #[inline]
    fn refer(&mut self, piece: Piece) {
        self.shared_len += piece.len;
        match self.shared.last_mut() {
            Some((at, last)) if *at == self.own.len() && last.end() == piece.start => {
                last.len += piece.len
            }
            _ => self.shared.push((self.own.len(), piece)),
        }
    }

    /// Lets other ropes refer to its bytes, if there are enough to be worth it. It must not change after.
    pub(super) fn store(&mut self, batch: &mut Batch) {
        if self.own.len() >= Piece::WORTH_SHARING {
            self.stored = Some(batch.keep(self.own.bytes()));
        }
    }

    #[inline]
    pub(super) fn extend(&mut self, other: &Rope) {
        if other.shared.is_empty() && other.stored.is_none() {
            self.own.append(&other.own);
        } else {
            self.extend_with(other, 0..other.len());
        }
    }

    /// Appends these of `other`'s bytes.
    #[inline]
    pub(super) fn extend_with(&mut self, other: &Rope, wanted: Range<usize>) {
        if other.shared.is_empty() {
            return self.extend_with_own(other, wanted);
        }
        let (mut own_done, mut passed) = (0, 0);
        let mut next = |len: usize| {
            let part = |end: usize| end.saturating_sub(passed).min(len);
            let part = part(wanted.start)..part(wanted.end);
            passed += len;
            part
        };
        for &(at, piece) in other.shared.iter().chain([&(other.own.len(), Piece::default())]) {
            let own = next(at - own_done);
            self.extend_with_own(other, own_done + own.start..own_done + own.end);
            own_done = at;
            Some(next(piece.len))
                .filter(|it| !it.is_empty())
                .into_iter()
                .for_each(|it| self.refer(piece.part(it)));
        }
    }

    #[inline]
    fn extend_with_own(&mut self, other: &Rope, wanted: Range<usize>) {
        match other.stored {
            Some(piece) if wanted.len() >= Piece::WORTH_SHARING => self.refer(piece.part(wanted)),
            _ => self.own.push(&other.own.bytes()[wanted]),
        }
    }

    #[inline(always)]
    pub(super) fn write(&self, out: &mut FrameWriter<'_>) {
        if self.shared.is_empty() { out.append(&self.own) } else { self.write_pieces(out) }
    }

    fn write_pieces(&self, out: &mut FrameWriter<'_>) {
        let (own, mut done) = (self.own.bytes(), 0);
        for &(at, piece) in self.shared.iter() {
            if done < at {
                out.copy(&own[done..at]);
            }
            out.refer(piece);
            done = at;
        }
        if done < own.len() {
            out.copy(&own[done..]);
        }
    }
}
