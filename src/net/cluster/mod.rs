//! One world on many hosts. `docs/cluster.md` describes it.
//!
//! `protocol` decides everything, as plain values. The `driver`'s thread carries out its orders against
//! the world, `etcd` and the `shelf` of saves, and answers what the server and the backend link ask.

mod driver;
mod etcd;
#[cfg(feature = "cli")]
mod follower;
mod host;
#[cfg(feature = "cli")]
mod operator;
#[cfg_attr(not(feature = "cli"), allow(unused_imports, dead_code))]
pub(crate) mod protocol;
mod shelf;

pub use etcd::Cluster;
pub use host::{Host, HostBuilder};
#[cfg(feature = "cli")]
pub(crate) use {follower::Follower, operator::Operator};
