//! The maps that other hosts of a cluster run, and the way to them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::entity::Entity;
use crate::base::geom::{Pos, Tile};
use crate::base::pose::Posing;
use crate::sync::SnapshotCell;

pub(crate) struct Abroad {
    /// The names of all the cluster's maps.
    pub(crate) maps: SnapshotCell<FxHashSet<Arc<str>>>,
    /// It must not wait.
    pub(crate) leave: Box<dyn Fn(Exit) + Send + Sync>,
}

/// An entity that is to go to such a map. It stays until its host takes it.
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(crate) struct Exit {
    pub(crate) entity: Entity,
    /// The ids of all who ride it, where those are known.
    pub(crate) riders: Vec<u64>,
    pub(crate) map: Arc<str>,
    pub(crate) goal: Goal,
    /// For the game's refusal.
    pub(crate) tag: u64,
}

/// Where on that map.
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(crate) enum Goal {
    Exact(Pos, Posing),
    /// On a free tile, as are the next two.
    Near(Pos),
    Tile(Tile),
    Entry(String),
}
