//! Whether a move may happen, and what it touches on the ground.

mod check;
mod ground;
mod hazard;

pub(crate) use check::{Mover, Rules, Speeds};
pub(crate) use ground::{Ground, NamedRegion, Zone};
pub use hazard::Hazard;
pub(crate) use hazard::LiveHazard;
