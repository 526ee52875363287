//! Whether a move may happen, and what it touches on the ground.

mod check;
mod ground;
mod hazard;
mod portals;
mod room;
mod zones;

pub(crate) use check::{Approval, Grant, Mover, Pace, Rules, Speeds};
pub(crate) use ground::{Door, Ground};
pub use hazard::Hazard;
pub(crate) use hazard::LiveHazard;
pub(crate) use room::{Sides, nearest_room, nearest_room_by};
pub(crate) use zones::{Bounds, NamedRegion, Zone};
