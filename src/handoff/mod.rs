//! What threads share: snapshot cells, the table of owners, and pools. Nothing here blocks.

mod cell;
mod pool;
mod routes;
mod versions;

pub(crate) use cell::{SnapshotCell, reclaim};
pub(crate) use pool::{Pool, Spares};
pub(crate) use routes::{Owner, Place, Routes};
pub(crate) use triomphe::Arc as Shared;
pub(crate) use versions::Versions;
