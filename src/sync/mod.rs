//! All that threads share, and so all that loom models.

mod alarm;
mod bytes;
mod cell;
mod crew;
mod deque;
mod occupancy;
mod pool;
pub(crate) mod primitives;
mod queue;
mod routes;
mod sleep;
mod versions;

pub(crate) use alarm::Alarm;
pub(crate) use bytes::Bytes;
pub(crate) use cell::{SnapshotCell, reclaim};
pub(crate) use crew::{Crew, Round, Share};
pub(crate) use deque::Deque;
pub(crate) use occupancy::{Footprint, Occupancy};
pub(crate) use pool::{Buffer, Pool, Spares};
pub(crate) use queue::Queue;
pub(crate) use routes::{Owner, Place, Routes};
pub(crate) use sleep::{Ballot, Bell, Sleep};
pub(crate) use triomphe::Arc as Shared;
pub(crate) use versions::Versions;
