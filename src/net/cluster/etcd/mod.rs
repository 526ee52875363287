//! etcd through the JSON gateway that every member serves, so that the build needs no `protoc`.

mod client;
mod layout;
mod lease;
mod records;
mod settings;
mod watch;

pub(super) use client::{Etcd, Trouble};
pub(super) use layout::Range;
pub(super) use lease::Lease;
pub use settings::Cluster;
pub(super) use watch::News;
