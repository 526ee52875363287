//! The public `World`, and the two drivers that run shards for it.

mod balance;
mod builder;
mod commands;
mod crew;
mod directory;
mod ground;
mod inspect;
mod journals;
#[cfg(feature = "net")]
mod link;
mod maps;
mod query;
mod realtime;
mod sight;
mod stepped;
mod world;

pub use builder::WorldBuilder;
pub use inspect::ShardStats;
#[cfg(feature = "admin")]
pub(crate) use inspect::Still;
#[cfg(feature = "net")]
pub(crate) use link::{Delivery, Outlet};
pub use maps::MapOptions;
pub use query::Query;
#[cfg(any(feature = "cli", loom))]
pub(crate) use realtime::Crank;
pub use sight::Audience;
pub use world::World;
