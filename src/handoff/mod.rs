//! What threads share: snapshot cells, the table of owners, pools, and the workers' alarm.

mod alarm;
mod cell;
mod pool;
mod routes;
mod versions;

pub(crate) use alarm::Alarm;
pub(crate) use cell::{SnapshotCell, reclaim};
pub(crate) use pool::{Buffer, Pool, Spares};
pub(crate) use routes::{Owner, Place, Routes};
pub(crate) use triomphe::Arc as Shared;
pub(crate) use versions::Versions;
