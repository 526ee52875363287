//! What late, stalled and failing shards must not break: on real threads, and in the simulation.

mod balance;
#[cfg(feature = "cli")]
mod commands;
mod live;
mod stalls;
