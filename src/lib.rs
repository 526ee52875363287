//! Knows where everything in an online game is, and who can see it.
//!
//! A [`World`] holds maps and their entities, checks each move, and every tick makes one frame for each
//! player whose view changed: what appeared, left and moved near it.
//!
//! ```
//! use nearcast::client::View;
//! use nearcast::{Kind, Map, MapOptions, Mode, Pos, Spawn, Step, World};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut world = World::builder().shards(4).stepped()?;
//! let map = world.open_map(&Map::new("plain", 8192, 8192)?, MapOptions::new())?;
//! let player = world.spawn(Spawn::new(1, Kind::Player, map, Pos::new(100, 2000)))?;
//! let wolf = world.spawn(Spawn::new(2, Kind::Monster, map, Pos::new(300, 1900)))?;
//!
//! let mut view = View::new(); // what the player's client holds
//! for step in 1..=10 {
//!     world.step(player, Step::new(Mode::Walk, Pos::new(100 + 8 * step, 2000)))?;
//!     world.place(wolf, Pos::new(300, 1900 + 8 * step))?;
//!     world.tick()?;
//!     for frame in world.frames() {
//!         view.apply(&frame.parts().concat())?;
//!     }
//! }
//! assert_eq!(view.get(2).map(|wolf| wolf.pos), Some(Pos::new(300, 1980)));
//! # Ok(())
//! # }
//! ```

mod base;
pub mod client;
mod engine;
mod map;
#[cfg(feature = "net")]
mod net;
mod sync;
mod tools;
mod wire;
mod world;

pub use base::entity::{Entity, Face, Kind, Kinds, MapId, Mode, Reason, Step};
pub use base::error::{Error, Result};
pub use base::event::{Event, HazardId};
pub use base::geom::{Dir, Pos, Rect, Tile};
pub use base::pose::{Heights, Pose};
pub use base::projectile::{Projectile, ProjectileEnd, ProjectileId};
pub use base::ride::Ride;
pub use base::shape::Shape;
pub use base::slot::{Readers, Slot};
pub use base::task::{Goal, Task, TaskEnd};
pub use base::tile_class::{Crosses, TileClass};
pub use base::wants::Wants;
pub use engine::cells::{Eye, Sight};
pub use engine::movement::Hazard;
pub use engine::npc::{Behaviour, Mind, Monster};
pub use engine::op::{Audience, Spawn};
pub use engine::sight::Found;
pub use map::{Map, MapError, MapLoader, Portal, Region, SpawnArea, TilePath};
#[cfg(feature = "admin")]
pub use net::admin::{Admin, AdminBuilder};
#[cfg(feature = "net")]
pub use net::backend::{Backend, BackendBuilder};
#[cfg(feature = "cluster")]
pub use net::cluster::{Cluster, Host, HostBuilder};
#[cfg(feature = "tls")]
pub use net::server::Tls;
#[cfg(feature = "net")]
pub use net::server::{Server, ServerBuilder, ServerLimits, ServerStats};
#[cfg(feature = "net")]
pub use net::session::TokenKey;
#[cfg(feature = "store")]
pub use net::store::{Saved, Store, StoreBuilder, StoreError};
#[cfg(all(fuzzing, feature = "net"))]
#[doc(hidden)]
pub use tools::fuzzing;
#[cfg(loom)]
#[doc(hidden)]
pub use tools::probe;
pub use wire::Frame;
pub use world::record::Recording;
pub use world::{EntityInfo, GrantInfo, HazardInfo, MapInfo, ProjectileInfo};
pub use world::{
    MapOptions, PendingSave, Query, Restore, Restored, Save, SaveError, SaveOptions, ShardStats,
    World, WorldBuilder,
};

/// For this package's own command, tests and benchmarks. It is no part of the API, and changes freely.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod __private {
    pub use crate::net::backend::answer_batch;
    pub use crate::tools::cli::main;

    pub mod bots {
        pub use crate::tools::bots::*;
    }
    pub mod lag {
        pub use crate::tools::lag::*;
    }
    pub mod replay {
        pub use crate::tools::replay::*;
    }
    pub mod workload {
        pub use crate::tools::workload::*;
    }
}

#[cfg(all(doctest, feature = "net"))]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../docs/saves.md")]
struct Saves;

#[cfg(all(doctest, feature = "cluster"))]
#[doc = include_str!("../docs/cluster.md")]
struct ClusterManual;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
