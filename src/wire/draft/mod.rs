//! Writes a `Frame` by hand. The FlatBuffers builder works back to front and cannot share bytes. This
//! writes front to back, and refers to whatever several frames have in common.

mod asides;
mod contents;
mod layout;
mod rope;

pub(crate) use contents::{Draft, Omitted};
