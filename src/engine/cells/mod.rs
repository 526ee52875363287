//! Where entities are: the block grid, a shard's cell lists, and the snapshots made of them.

mod belts;
mod buckets;
mod bytes;
mod changes;
mod chunks;
mod grid;
mod hiding;
mod mail;
mod parts;
mod past;
mod profile;
mod range;
mod scene;
mod shelves;
mod slots;
mod snapshot;
mod state;
mod strays;
mod volley;

pub(crate) use belts::{Belt, BeltEditor, Edit, Member};
pub(crate) use buckets::Buckets;
pub(crate) use bytes::{BytesEditor, StateBytes};
pub(crate) use changes::{Change, FarChange, SharedMove, SharedPose, Touches, news};
pub(crate) use chunks::ChunkPool;
pub(crate) use grid::{Block, Grid, Spot, Window};
pub(crate) use hiding::Hiding;
pub(crate) use mail::{Broadcast, Letter, Mail, Text};
pub(crate) use parts::{Parts, Seen};
pub(crate) use past::Past;
pub use profile::Eye;
pub(crate) use profile::{Profile, Traits};
pub use range::Sight;
pub(crate) use scene::{Scene, Timeline};
pub(crate) use shelves::Shelves;
pub(crate) use slots::{Filling, Slots, is_since};
pub(crate) use snapshot::{Adoption, Ghost, Snapshot};
pub(crate) use state::State;
pub(crate) use strays::{StrayKey, Strays};
pub(crate) use volley::{Flight, Volley};

pub(crate) use crate::base::motion::{Gait, Motion, Presence};
