//! Writes a `Frame` by hand. The FlatBuffers builder works back to front and cannot share bytes. This
//! writes front to back, and refers to whatever several frames have in common.

mod additions;
mod asides;
mod contents;
mod layout;
mod rope;

pub(crate) use additions::Posed;
pub(crate) use contents::{Aside, Draft, Omitted};
