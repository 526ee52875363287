//! A gateway's backend listener, by which a game sees a cluster as one world.
//!
//! Each game's connection is a `line`, with a `trunk` to every host under the game's own name and
//! subscription. So the hosts count what it misses, and keep what it is owed, as one server would.
//! The line's `schedule` decides where and when each request goes.

mod answers;
mod bulletin;
mod fleet;
mod job;
mod line;
mod reply;
mod schedule;
mod search;
mod service;
mod splice;
mod trunk;

pub(crate) use service::Switch;
