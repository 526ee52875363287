//! Saves that outlive the process, in a folder or on S3. `docs/deploying.md` describes them.

#![expect(dead_code, unused_imports)]

mod error;
mod objects;
mod s3;

pub use error::StoreError;
pub(crate) use objects::{Listed, Objects};
