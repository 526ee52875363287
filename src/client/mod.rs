//! The player's side. A [`View`] follows the server's frames and checks each one; with the `net`
//! feature, a `Client` keeps one over a connection.

mod apply;
#[cfg(feature = "net")]
mod connection;
#[cfg(feature = "net")]
mod login;
mod update;
mod view;
mod violation;

pub use crate::wire::control::CloseCode;
#[cfg(feature = "net")]
pub use connection::{Client, ClientError};
#[cfg(feature = "net")]
pub use login::Login;
pub use update::{Close, Correction, Hazard, MapInfo, Message, Move, Ride, Seen, Speeds, Update};
pub use view::View;
pub use violation::{Rule, Violation};
