//! The frames that were made together, and the bytes that they share.

use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::tape::Tape;
use crate::sync::Buffer;

/// A run of a batch's bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Piece {
    pub(super) start: usize,
    pub(super) len: usize,
}

impl Piece {
    /// Fewer bytes are quicker to copy than to refer to.
    pub(super) const WORTH_SHARING: usize = 128;

    #[inline]
    pub(super) fn end(self) -> usize {
        self.start + self.len
    }

    #[inline]
    pub(super) fn part(self, range: Range<usize>) -> Piece {
        Piece { start: self.start + range.start, len: range.end - range.start }
    }
}

/// Where a frame is: a head, and then a slice of the batch's moves. Players often share both.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    /// Among the batch's bytes if the head is in one piece, and else among its pieces.
    head: usize,
    head_len: u32,
    /// How many, if there are several; with the top bit for a frame that has `enter`.
    pieces: u32,
    moves: u32,
    moves_len: u32,
}

const RESTARTS: u32 = 1 << 31;

impl Span {
    #[inline]
    pub(crate) fn bytes(self) -> usize {
        self.head_len as usize + 8 * self.moves_len as usize
    }

    #[cfg(feature = "net")]
    pub(super) fn restarts(self) -> bool {
        self.pieces & RESTARTS != 0
    }

    #[inline]
    fn piece_count(self) -> usize {
        (self.pieces & !RESTARTS) as usize
    }
}

/// The heads that are in several pieces, each in one.
#[derive(Debug, Default)]
struct Joined {
    bytes: Buffer<u8>,
    /// Where each of the batch's pieces begins.
    starts: Buffer<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub(crate) tick: u64,
    bytes: Tape,
    pieces: Buffer<Piece>,
    /// Runs of moves that are sorted by column, so that a window's are one slice.
    pub(crate) moves: Buffer<[u8; 8]>,
    /// What `keep_once` has kept, by its address and length.
    kept: FxHashMap<(usize, usize), Piece>,
    /// For each outlet, its addresses and their frames.
    pub(crate) frames: Vec<Vec<(u64, Span)>>,
    /// The sum of their sizes.
    pub(crate) frame_bytes: u64,
    /// The outlets and addresses of players that were despawned.
    pub(crate) ended: Vec<(u16, u64)>,
    /// Made when the game first asks for a frame's `parts`. No shard and no server does.
    joined: OnceLock<Joined>,
    spare: Mutex<Joined>,
}

impl Batch {
    pub(crate) fn begin(&mut self, tick: u64) {
        (self.tick, self.frame_bytes) = (tick, 0);
        self.bytes.recycle();
        self.pieces.recycle();
        self.moves.recycle();
        self.kept.clear();
        self.frames.iter_mut().for_each(Vec::clear);
        self.ended.clear();
        if let Some(joined) = self.joined.take() {
            *self.spare.get_mut() = joined;
        }
    }

    pub(super) fn keep(&mut self, bytes: &[u8]) -> Piece {
        let start = self.bytes.len();
        self.bytes.push(bytes);
        Piece { start, len: bytes.len() }
    }

    /// For bytes that stay as they are, and where they are, while the batch is being made.
    pub(super) fn keep_once(&mut self, bytes: &[u8]) -> Piece {
        let key = (bytes.as_ptr().addr(), bytes.len());
        self.kept.get(&key).copied().unwrap_or_else(|| {
            let piece = self.keep(bytes);
            self.kept.insert(key, piece);
            piece
        })
    }

    #[inline]
    pub(super) fn writer(&mut self) -> FrameWriter<'_> {
        let (start, first_piece) = (self.bytes.len(), self.pieces.len());
        FrameWriter { batch: self, start, run: start, first_piece, shared_len: 0 }
    }

    #[inline(always)]
    pub(crate) fn address(&mut self, outlet: u16, address: u64, span: Span) {
        self.frame_bytes += span.bytes() as u64;
        match self.frames.get_mut(usize::from(outlet)) {
            Some(frames) => frames.push((address, span)),
            None => self.add_outlet(outlet).push((address, span)),
        }
    }

    #[cold]
    fn add_outlet(&mut self, outlet: u16) -> &mut Vec<(u64, Span)> {
        self.frames.resize_with(usize::from(outlet) + 1, Vec::new);
        &mut self.frames[usize::from(outlet)]
    }

    pub(crate) fn addressed_to(&self, outlet: u16) -> &[(u64, Span)] {
        self.frames.get(usize::from(outlet)).map_or(&[], Vec::as_slice)
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.moves[..]) + size_of_val(&self.pieces[..])
    }

    #[inline(always)]
    fn moves_of(&self, span: Span) -> &[u8] {
        self.moves[span.moves as usize..][..span.moves_len as usize].as_flattened()
    }

    #[inline]
    fn bytes_of(&self, piece: &Piece) -> &[u8] {
        &self.bytes.bytes()[piece.start..][..piece.len]
    }

    /// The head if it is in one piece, and else its pieces.
    #[inline(always)]
    fn head_of(&self, span: Span) -> (&[u8], &[Piece]) {
        match span.piece_count() {
            0 => (&self.bytes.bytes()[span.head..][..span.head_len as usize], &[]),
            count => (&[], &self.pieces[span.head..][..count]),
        }
    }

    #[inline]
    pub(super) fn pieces(&self, span: Span) -> impl Iterator<Item = &[u8]> {
        let (whole, pieces) = self.head_of(span);
        let pieces = pieces.iter().map(|piece| self.bytes_of(piece));
        [whole].into_iter().chain(pieces).chain([self.moves_of(span)])
    }

    #[inline(always)]
    pub(super) fn write_to(&self, span: Span, out: &mut Vec<u8>) {
        match self.head_of(span) {
            (whole, []) => out.extend_from_slice(whole),
            (_, pieces) => self.write_pieces_to(pieces, out),
        }
        out.extend_from_slice(self.moves_of(span));
    }

    fn write_pieces_to(&self, pieces: &[Piece], out: &mut Vec<u8>) {
        pieces.iter().for_each(|piece| out.extend_from_slice(self.bytes_of(piece)));
    }

    #[inline]
    pub(super) fn parts(&self, span: Span) -> [&[u8]; 2] {
        let head = match self.head_of(span) {
            (whole, []) => whole,
            _ => {
                let joined = self.joined.get_or_init(|| self.join());
                &joined.bytes[joined.starts[span.head]..][..span.head_len as usize]
            }
        };
        [head, self.moves_of(span)]
    }

    fn join(&self) -> Joined {
        let mut joined = std::mem::take(&mut *self.spare.lock());
        joined.bytes.recycle();
        joined.starts.recycle();
        for piece in self.pieces.iter() {
            joined.starts.push(joined.bytes.len());
            joined.bytes.extend_from_slice(self.bytes_of(piece));
        }
        joined
    }
}

/// Writes one frame's head at the end of a batch.
pub(super) struct FrameWriter<'a> {
    batch: &'a mut Batch,
    start: usize,
    /// Where the bytes begin that are in no piece yet.
    run: usize,
    first_piece: usize,
    shared_len: usize,
}

impl FrameWriter<'_> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.batch.bytes.len() - self.start + self.shared_len
    }

    #[inline(always)]
    pub(super) fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.batch.bytes.put(bytes);
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, bytes: &[u8]) {
        self.batch.bytes.push(bytes);
    }

    #[inline(always)]
    pub(super) fn append(&mut self, tape: &Tape) {
        self.batch.bytes.append(tape);
    }

    /// Adds up to 8 zeros.
    #[inline]
    pub(super) fn pad(&mut self, count: usize) {
        let end = self.batch.bytes.len() + count;
        self.put([0; 8]);
        self.batch.bytes.truncate(end);
    }

    /// Overwrites bytes that come before any shared ones.
    #[inline]
    pub(super) fn patch(&mut self, at: usize, bytes: &[u8]) {
        self.batch.bytes.bytes_mut()[self.start + at..][..bytes.len()].copy_from_slice(bytes);
    }

    #[inline]
    pub(super) fn refer(&mut self, piece: Piece) {
        self.end_run();
        self.batch.pieces.push(piece);
        self.shared_len += piece.len;
    }

    #[inline]
    fn end_run(&mut self) {
        let start = std::mem::replace(&mut self.run, self.batch.bytes.len());
        if start < self.run {
            self.batch.pieces.push(Piece { start, len: self.run - start });
        }
    }

    #[inline(always)]
    pub(super) fn finish(mut self, moves: Range<usize>, restarts: bool) -> Span {
        let (head_len, mut head, mut pieces) = (self.len() as u32, self.start, 0);
        if self.shared_len > 0 {
            self.end_run();
            (head, pieces) =
                (self.first_piece, (self.batch.pieces.len() - self.first_piece) as u32);
        }
        pieces |= if restarts { RESTARTS } else { 0 };
        let (moves, moves_len) = (moves.start as u32, (moves.end - moves.start) as u32);
        Span { head, head_len, pieces, moves, moves_len }
    }
}
