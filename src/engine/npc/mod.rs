//! Entities that move by themselves.

mod mind;
mod monster;
mod trip;

pub use mind::{Behaviour, Mind};
pub(crate) use mind::{Brain, Order};
pub use monster::Monster;
pub(crate) use trip::{Planner, Trip};
