//! Who sees what, and what each player must be told.
//!
//! There are two ways to a frame. A viewer that holds exactly its window gets slices of the tick's
//! moves and the notices of its block (`window`, or around a late shard `comparison`). Any other holds
//! a list of what it was told, which is compared with the state of the scene (`listed`). A viewer can
//! change between the two in any tick, so the second is also how migration and fresh views are done.

mod cap;
mod comparison;
mod compose;
mod crowd;
#[cfg(feature = "admin")]
mod holding;
mod listed;
mod mail;
mod own;
mod tell;
mod viewer;
mod window;

pub(crate) use compose::{BlockFrame, Composer, Me, PinMoves, Stage};
#[cfg(feature = "admin")]
pub(crate) use holding::{Holding, Link};
pub(crate) use viewer::Viewer;
pub(crate) use window::Group;
