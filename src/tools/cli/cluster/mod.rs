//! `nearcast cluster`: the operator's commands, and the simulation.

mod command;
mod sim;

pub(super) use command::{Args, run};
