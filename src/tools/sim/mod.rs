//! A seeded simulation: the real-time world on one thread, its shards' phases run in any order.
//!
//! [`Game`] gives random commands and checks all that comes back; the stress run uses it too.

mod additions;
mod arena;
mod audit;
mod client;
mod draw;
mod foresight;
mod game;
#[cfg(all(test, not(loom)))]
mod late_crowd;
#[cfg(all(test, not(loom)))]
mod late_jobs;
#[cfg(all(test, not(loom)))]
mod late_travel;
mod ledger;
mod mail;
mod riders;
mod saves;
mod schedule;
mod script;
mod seats;
mod shots;
mod shrink;
#[cfg(all(test, not(loom)))]
mod surfaces;
mod truth;
mod verdict;
mod views;
mod weather;

pub(crate) use arena::Arena;
pub(crate) use game::Game;
pub(crate) use script::play_script;
pub(crate) use shrink::shrink_seed;
pub(crate) use verdict::{Fault, Tally, ensure};
pub(crate) use weather::simulate;
