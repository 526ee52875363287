//! A list of bytes that is quick to add short runs to.

use crate::sync::Buffer;

/// The bytes that are copied in one go. A fixed size needs no call and no branch on the length.
const STRIDE: usize = 64;

/// There is initialised room beyond its end, so a short run can be copied with whatever follows it.
#[derive(Debug, Default)]
pub(super) struct Tape {
    room: Buffer<u8>,
    len: usize,
}

impl Tape {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn truncate(&mut self, len: usize) {
        self.len = len;
    }

    /// Empties it, and gives back the room of a burst that is over.
    pub(super) fn recycle(&mut self) {
        self.room.keep_room_for(std::mem::take(&mut self.len) + STRIDE);
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }

    #[inline]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.room[..self.len]
    }

    /// The room for `count` more bytes.
    #[inline(always)]
    fn ahead(&mut self, count: usize) -> &mut [u8] {
        let (start, end) = (self.len, self.len + count);
        if self.room.get(start..end).is_none() {
            self.grow(end);
        }
        &mut self.room[start..end]
    }

    #[cold]
    fn grow(&mut self, end: usize) {
        self.room.resize(end + STRIDE + end / 8, 0);
    }

    #[inline(always)]
    pub(super) fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.ahead(N).copy_from_slice(&bytes);
        self.len += N;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let room = self.ahead(bytes.len());
        // Most states and messages are this short, and two copies that overlap need no call.
        match bytes.len() {
            8..16 => copy_ends::<8>(bytes, room),
            16..32 => copy_ends::<16>(bytes, room),
            32..=64 => copy_ends::<32>(bytes, room),
            _ => room.copy_from_slice(bytes),
        }
        self.len += bytes.len();
    }

    #[inline(always)]
    pub(super) fn append(&mut self, other: &Tape) {
        match other.room.first_chunk::<STRIDE>() {
            Some(stride) if other.len <= STRIDE => {
                self.ahead(STRIDE).copy_from_slice(stride);
                self.len += other.len;
            }
            _ => self.append_long(other),
        }
    }

    fn append_long(&mut self, other: &Tape) {
        if other.len > 0 {
            self.ahead(other.len).copy_from_slice(other.bytes());
            self.len += other.len;
        }
    }
}

/// Copies the first and the last `N` bytes.
#[inline(always)]
fn copy_ends<const N: usize>(from: &[u8], to: &mut [u8]) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..].copy_from_slice(&from[last..]);
}
