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

#[cfg(feature = "net")]
mod backend;
#[cfg(feature = "cli")]
mod bots;
mod cells;
#[cfg(feature = "cli")]
mod cli;
pub mod client;
mod entity;
mod error;
mod event;
#[cfg(all(fuzzing, feature = "net"))]
#[doc(hidden)]
pub mod fuzzing;
mod geom;
mod handoff;
mod limits;
mod map;
mod metrics;
mod movement;
mod npc;
mod prefetch;
#[cfg(loom)]
#[doc(hidden)]
pub mod probe;
mod record;
#[cfg(feature = "cli")]
mod replay;
mod runtime;
#[cfg(feature = "net")]
mod server;
#[cfg(feature = "net")]
mod session;
mod shape;
mod shard;
#[cfg(feature = "cli")]
mod sim;
#[cfg(feature = "cli")]
mod stress;
mod sync;
mod view;
#[cfg(feature = "admin")]
mod viewer;
mod wire;
#[cfg(feature = "cli")]
mod workload;

#[cfg(feature = "net")]
pub use backend::{Backend, BackendBuilder};
pub use cells::{Eye, Sight};
pub use entity::{Entity, Face, Kind, Kinds, MapId, Mode, Reason, Step};
pub use error::{Error, Result};
pub use event::{Event, HazardId};
pub use geom::{Dir, Pos, Rect, Tile};
pub use map::{Map, MapError, MapLoader, Portal, Region, SpawnArea, TilePath};
pub use movement::Hazard;
pub use npc::{Behaviour, Mind, Monster};
pub use record::Recording;
pub use runtime::{Audience, MapOptions, Query, ShardStats, World, WorldBuilder};
#[cfg(feature = "tls")]
pub use server::Tls;
#[cfg(feature = "net")]
pub use server::{Server, ServerBuilder, ServerLimits, ServerStats};
#[cfg(feature = "net")]
pub use session::TokenKey;
pub use shape::Shape;
pub use shard::Spawn;
pub use view::Found;
#[cfg(feature = "admin")]
pub use viewer::{Admin, AdminBuilder};
pub use wire::Frame;

/// For this package's own command, tests and benchmarks. It is no part of the API, and changes freely.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod __private {
    pub use crate::backend::answer_batch;
    pub use crate::cli::main;

    pub mod bots {
        pub use crate::bots::*;
    }
    pub mod replay {
        pub use crate::replay::*;
    }
    pub mod workload {
        pub use crate::workload::*;
    }
}

#[cfg(all(doctest, feature = "net"))]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
