//! The public `World`, and the two drivers that run shards for it.

mod balance;
mod builder;
mod commands;
mod crew;
mod directory;
#[cfg(feature = "net")]
mod link;
mod maps;
mod query;
mod realtime;
mod sight;
mod stepped;
mod world;

pub use builder::WorldBuilder;
#[cfg(feature = "net")]
pub(crate) use link::{Delivery, Outlet};
pub use maps::MapOptions;
pub use query::Query;
pub use sight::Audience;
pub use world::World;
