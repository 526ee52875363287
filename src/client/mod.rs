//! The player's side. A [`View`] follows the server's frames and checks each one; with the `net`
//! feature, a `Client` keeps one over a connection, and a `Player` adds all that a game's screen needs:
//! prediction, a clock, smooth motion, the walls and reconnecting.

mod apply;
mod check;
#[cfg(feature = "net")]
mod connection;
#[cfg(feature = "net")]
mod login;
#[cfg(feature = "net")]
mod play;
mod terrain;
mod update;
mod view;
mod violation;

pub use crate::base::step_rules::StepRules;
pub use crate::wire::control::CloseCode;
#[cfg(feature = "net")]
pub use connection::{Client, ClientError};
#[cfg(feature = "net")]
pub use login::Login;
#[cfg(feature = "net")]
pub use play::{Player, PlayerBuilder, Point};
pub use terrain::Terrain;
pub use update::{
    Close, Correction, Hazard, MapInfo, Message, Move, Projectile, ProjectileGone, Ride, Seen,
    Speeds, Update,
};
pub use view::View;
pub use violation::{Rule, Violation};
