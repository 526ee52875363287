//! The bytes that wait for one socket.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

/// Shorter writes are joined up to this size. Longer ones are kept whole, and may be shared.
const LARGE_BYTES: usize = 32 << 10;

/// A crowd in one place is sent the same large frame, and its backlogs keep one copy of it.
#[derive(Default)]
pub(super) struct Backlog {
    chunks: VecDeque<Chunk>,
    len: usize,
}

struct Chunk {
    bytes: Arc<Vec<u8>>,
    written: usize,
}

impl Backlog {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Keeps `bytes`, of which the first `written` are gone already.
    pub(super) fn push(&mut self, bytes: &[u8], written: usize) {
        let rest = &bytes[written..];
        self.len += rest.len();
        if rest.len() >= LARGE_BYTES {
            return self.chunks.push_back(Chunk { bytes: shared(bytes), written });
        }
        let last = self.chunks.back_mut().and_then(|chunk| Arc::get_mut(&mut chunk.bytes));
        match last.filter(|last| last.len() < LARGE_BYTES) {
            Some(last) => last.extend_from_slice(rest),
            None => self.chunks.push_back(Chunk { bytes: Arc::new(rest.to_vec()), written: 0 }),
        }
    }

    /// The next bytes to write.
    pub(super) fn front(&self) -> Option<&[u8]> {
        self.chunks.front().map(|chunk| &chunk.bytes[chunk.written..])
    }

    /// Forgets `count` bytes of [`front`](Self::front). An empty backlog holds no memory.
    pub(super) fn advance(&mut self, count: usize) {
        self.len -= count;
        if self.len == 0 {
            self.chunks = VecDeque::new();
        }
        self.chunks.pop_front_if(|chunk| {
            chunk.written += count;
            chunk.written == chunk.bytes.len()
        });
    }
}

/// Equal frames are written one after another, so the thread need remember only the last.
fn shared(bytes: &[u8]) -> Arc<Vec<u8>> {
    thread_local! {
        static LAST: RefCell<Weak<Vec<u8>>> = const { RefCell::new(Weak::new()) };
    }
    LAST.with_borrow_mut(|last| {
        let same = last.upgrade().filter(|last| **last == bytes);
        let chunk = same.unwrap_or_else(|| Arc::new(bytes.to_vec()));
        *last = Arc::downgrade(&chunk);
        chunk
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_out_as_they_went_in_whatever_the_sizes() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter((0..3 * LARGE_BYTES).map(|_| random.u8(..)));
        let (mut backlog, mut expected, mut found) = (Backlog::default(), Vec::new(), Vec::new());
        for round in 0.. {
            if round < 300 {
                let bytes = &noise[..[1, 900, LARGE_BYTES, noise.len()][random.usize(..4)]];
                let written = random.usize(..bytes.len());
                backlog.push(bytes, written);
                expected.extend_from_slice(&bytes[written..]);
            }
            let Some(front) = backlog.front() else { break };
            let count = random.usize(..2 * LARGE_BYTES).min(front.len());
            found.extend_from_slice(&front[..count]);
            backlog.advance(count);
            assert_eq!(backlog.len(), expected.len() - found.len());
        }
        assert!(found == expected && backlog.chunks.capacity() == 0);
    }

    #[test]
    fn backlogs_keep_one_copy_of_the_same_large_frame() {
        let frame = vec![7; 2 * LARGE_BYTES];
        let mut backlogs: [Backlog; 50] = std::array::from_fn(|_| Backlog::default());
        (0..).zip(&mut backlogs).for_each(|(written, backlog)| backlog.push(&frame, written));
        assert_eq!(Arc::strong_count(&backlogs[0].chunks[0].bytes), 50);
    }
}
