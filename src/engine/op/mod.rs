//! Everything that can be asked of a world, as plain values.
//!
//! The Rust API, the backend link and scripts each make an [`Op`], and the world carries it out. A
//! shard's journal keeps ops as they are, and a recording is their text.

mod kind;
mod setting;
mod spawn;
mod value;

#[cfg(feature = "net")]
pub(crate) use kind::OpKind;
pub(crate) use setting::{Setting, check_body, with_settings};
pub use spawn::Spawn;
pub use value::Audience;
pub(crate) use value::{EntityOp, MapOp, Op};
