//! `nearcast crashes`: kills a server again and again, as its game, and checks what comes back.

mod command;
mod game;
mod link;
mod server;

pub(super) use command::{Args, run};
