//! Byte streams over non-blocking sockets, with TLS and WebSocket beneath them where asked. Nothing
//! here knows what the bytes mean.

mod backlog;
mod connection;
mod listener;
mod socket;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
#[cfg(feature = "tls")]
mod validity;
#[cfg(all(feature = "tls", feature = "cli"))]
mod verifier;
mod websocket;

use std::io;

pub(crate) use connection::{Connection, ReadBuffer};
pub(crate) use listener::Listener;
#[cfg(feature = "admin")]
pub(crate) use listener::listen;
pub use tls::Tls;
#[cfg(feature = "cli")]
pub(crate) use tls::Trust;
pub(crate) use websocket::Origins;
#[cfg(fuzzing)]
pub(crate) use websocket::WebSocket;

/// Empties a buffer that is used again, and gives back what one huge write made it take.
pub(crate) fn recycle(buffer: &mut Vec<u8>) {
    buffer.clear();
    buffer.shrink_to(2 << 20);
}

fn invalid_data(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}
