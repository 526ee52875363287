//! Where entities are: the block grid, a shard's cell lists, and the snapshots made of them.

mod buckets;
mod chunks;
mod grid;
mod parts;
mod past;
mod profile;
mod range;
mod rows;
mod scene;
mod snapshot;

pub(crate) use buckets::Buckets;
pub(crate) use chunks::ChunkPool;
pub(crate) use grid::{Block, Grid, Window};
pub(crate) use parts::{Parts, Seen};
pub(crate) use past::Past;
pub use profile::Eye;
pub(crate) use profile::{Profile, Traits};

pub(crate) use crate::base::motion::{Gait, Motion, Presence};
pub use range::Sight;
pub(crate) use rows::{Edit, Member, RowEditor};
pub(crate) use scene::{Scene, Timeline};
pub(crate) use snapshot::{Change, Ghost, Post, Reach, SharedMove, Snapshot, State, in_rows};
