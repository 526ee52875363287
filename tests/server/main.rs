//! The network's edge, over real loopback sockets.
#![cfg(all(feature = "cli", feature = "tls"))]

mod additions;
mod backpressure;
mod bursts;
mod command;
mod edge;
mod gateway;
mod logins;
mod mischief;
mod playing;
mod process;
mod reload;
mod restart;
mod saved;
#[path = "../../src/wire/generated/mod.rs"]
mod schema;
mod slow;
mod stage;
mod strangers;
mod transports;
mod walls;
