//! The usual way to a frame, for a viewer that holds all that its lens shows.

mod class;
mod earshot;
mod follow;
mod lanes;
mod notices;
mod serve;
mod sieve;

pub(super) use notices::{Look, Notices, Sink};
pub(super) use serve::SharedFrames;
