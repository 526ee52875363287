//! The bytes between server and client. `docs/protocol.md` describes them.

mod batch;
pub(crate) mod control;
mod draft;
mod frame;
pub(crate) mod framing;
#[cfg(feature = "net")]
pub(crate) mod gateway;
pub(crate) mod generated;
#[cfg(feature = "net")]
pub(crate) mod link_error;
mod record;
#[cfg(feature = "net")]
pub(crate) mod request;
mod tape;

pub(crate) use self::batch::{Batch, Span};
pub(crate) use self::draft::{Aside, Draft, Omitted, Posed};
pub use self::frame::Frame;
pub(crate) use self::frame::frames_in;
pub(crate) use self::record::{handle_of, is_short, short_move};
use crate::base::geom::Pos;

/// The protocol version that a hello must name.
#[cfg(feature = "net")]
pub(crate) const VERSION: u32 = 1;

/// One entity's share of a view's checksum, which is the wrapping sum of these over the view and the
/// player itself. A sum needs no order, so the server can add up whole blocks.
#[inline]
pub(crate) fn checksum_term(handle: u32, pos: Pos) -> u32 {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    let packed = u64::from(handle) << 40 | (pos.x as u64) << 20 | pos.y as u64;
    let mixed = packed.wrapping_mul(GOLDEN);
    ((mixed ^ mixed >> 32).wrapping_mul(GOLDEN) >> 32) as u32
}
