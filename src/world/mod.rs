//! The public `World`, and the two drivers that run shards for it.

mod apply;
mod away;
mod balance;
mod builder;
mod commands;
mod departures;
mod directory;
mod framer;
mod ground;
mod handle;
#[cfg(feature = "cluster")]
mod hosted;
mod inspect;
mod journals;
mod keepers;
#[cfg(feature = "net")]
mod link;
#[cfg(feature = "net")]
mod listing;
mod map_ids;
mod map_options;
mod maps;
mod origins;
mod populate;
mod poses;
mod projectiles;
mod query;
mod read_back;
mod realtime;
pub(crate) mod record;
#[cfg(feature = "cli")]
mod revise;
mod riders;
mod roster;
mod save;
mod sight;
mod spawn_areas;
mod stepped;

#[cfg(feature = "net")]
pub(crate) use self::keepers::{Keeper, Section};
pub use builder::WorldBuilder;
#[cfg(feature = "net")]
pub(crate) use directory::Registrar;
#[cfg(loom)]
pub(crate) use framer::Framer;
pub use handle::World;
#[cfg(feature = "admin")]
pub(crate) use inspect::FrozenMap;
pub use inspect::ShardStats;
#[cfg(feature = "net")]
pub(crate) use link::{Delivery, Outlet};
pub use map_options::MapOptions;
#[cfg(feature = "net")]
pub(crate) use origins::{Origins, Run};
pub use projectiles::ProjectileInfo;
pub use query::Query;
pub use read_back::{EntityInfo, GrantInfo, HazardInfo, MapInfo};
#[cfg(any(feature = "cli", loom))]
pub(crate) use realtime::ManualDriver;
#[cfg(feature = "net")]
pub(crate) use save::PendingEntity;
#[cfg(fuzzing)]
pub use save::restore_and_run;
pub use save::{PendingSave, Restore, Restored, Save, SaveError, SaveOptions};
#[cfg(feature = "cluster")]
pub(crate) use save::{check_alive, ids_in};
