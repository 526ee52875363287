//! Everything that listens on a socket: for clients, for gateways, for the game and for operators.

#[cfg(feature = "admin")]
pub(crate) mod admin;
pub(crate) mod backend;
mod live;
mod lobby;
pub(crate) mod server;
pub(crate) mod session;
pub(crate) mod store;
pub(crate) mod threads;
pub(crate) mod transport;
