//! Everything that listens on a socket: for clients, for gateways, for the game and for operators.

#[cfg(feature = "admin")]
pub(crate) mod admin;
pub(crate) mod backend;
#[cfg(feature = "cluster")]
pub(crate) mod cluster;
#[cfg(feature = "cli")]
pub(crate) mod directory;
mod live;
mod lobby;
pub(crate) mod member;
pub(crate) mod server;
pub(crate) mod session;
pub(crate) mod store;
pub(crate) mod threads;
pub(crate) mod transport;
