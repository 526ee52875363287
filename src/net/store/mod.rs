//! Saves that outlive the process, in a folder or on S3. `docs/deploying.md` describes them.
//!
//! Whoever commands the world takes each save's cut (`saver`), so that it falls between two of its
//! requests. A thread (`handle`) encodes it and gives it to the store's one `writer`. The link and the
//! admin listener know only the `Saver`, which needs none of the `store` feature's crates.

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "store")]
mod builder;
mod error;
mod floor;
#[cfg(feature = "store")]
mod handle;
#[cfg(feature = "store")]
mod names;
#[cfg(feature = "store")]
pub(crate) mod objects;
#[cfg(feature = "store")]
mod reader;
#[cfg(feature = "store")]
mod s3;
mod saver;
#[cfg(feature = "store")]
mod writer;

#[cfg(feature = "store")]
pub use self::{builder::StoreBuilder, handle::Store};
pub use error::StoreError;
#[cfg(feature = "store")]
pub(crate) use reader::survey;
pub use saver::Saved;
pub(crate) use saver::{NamedRequests, Origin, SaveStats, Saver};
