//! The structs of `schemas/frame.fbs`, as bytes.

use crate::base::entity::Mode;
use crate::base::geom::Pos;
use crate::base::motion::Motion;

/// Lays 32-bit words out as a wire struct of `N` bytes.
#[inline]
pub(super) fn words<const W: usize, const N: usize>(words: [u32; W]) -> [u8; N] {
    const { assert!(4 * W == N) };
    let mut bytes = [0; N];
    for (chunk, word) in bytes.chunks_exact_mut(4).zip(words) {
        chunk.copy_from_slice(&word.to_le_bytes());
    }
    bytes
}

/// Whether a client that holds the entity at `held` can be told `motion` in 8 bytes.
#[inline]
pub(crate) fn is_short(held: Pos, motion: &Motion) -> bool {
    is_near(held, motion.pos) & (motion.speed < 4096) & (motion.mode_code() != Mode::Teleport as u8)
}

#[inline]
fn is_near(held: Pos, to: Pos) -> bool {
    (to.x - held.x + 512) as u32 | ((to.y - held.y + 512) as u32) < 1024
}

#[inline]
pub(crate) fn short_move(handle: u32, motion: &Motion) -> [u8; 8] {
    let how = motion.mode_code() | motion.face_code() << 2 | motion.dir_code() << 4;
    let (x, y) = (motion.pos.x as u32 & 1023, motion.pos.y as u32 & 1023);
    words([handle | u32::from(how) << 24, x | y << 10 | u32::from(motion.speed) << 20])
}

/// Whom a short move is about.
#[inline]
pub(crate) fn handle_of(record: [u8; 8]) -> u32 {
    u64::from_le_bytes(record) as u32 & 0xFF_FFFF
}
