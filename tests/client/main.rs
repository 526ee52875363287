//! The client's side: the view, the connection, the bots and the protocol's test vectors.
#![cfg(feature = "cli")]

mod bots;
mod connection;
mod forge;
#[path = "../../src/wire/generated/mod.rs"]
mod schema;
mod vectors;

/// Far longer than anything takes, even on a loaded machine.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);
