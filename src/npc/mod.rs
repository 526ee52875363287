//! Entities that move by themselves.

mod mind;
mod monster;
mod trip;

pub(crate) use mind::Order;
pub use mind::{Behaviour, Mind};
pub use monster::Monster;
pub(crate) use trip::{Planner, Trip};
