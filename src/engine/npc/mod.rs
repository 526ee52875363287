//! Entities that move by themselves.

mod detour;
mod errand;
mod mind;
mod monster;
mod planner;
mod trip;
mod way;

pub(crate) use errand::Errand;
pub use mind::{Behaviour, Mind};
pub(crate) use mind::{Brain, Order};
pub use monster::Monster;
pub(crate) use planner::{Effort, Planner, Route};
pub(crate) use trip::{Progress, Trip};
pub(crate) use way::{Obstacle, Way};
