//! The `nearcast` command, and the checks that need the crate's internals.

#[cfg(feature = "cli")]
pub(crate) mod bots;
#[cfg(feature = "cli")]
pub(crate) mod cli;
#[cfg(feature = "cli")]
pub(crate) mod cluster_sim;
#[cfg(all(fuzzing, feature = "net"))]
pub mod fuzzing;
#[cfg(feature = "cli")]
pub(crate) mod lag;
#[cfg(loom)]
pub mod probe;
#[cfg(feature = "cli")]
pub(crate) mod replay;
#[cfg(feature = "cli")]
pub(crate) mod sim;
#[cfg(feature = "cli")]
pub(crate) mod stress;
#[cfg(feature = "cli")]
pub(crate) mod workload;
