//! The cluster's protocol under crashes, pauses, lost links and delays, from one seed.
//!
//! The nodes are the real ones. Around them stand models of `etcd`, of a `host`'s world and driver, and
//! of the store. An `oracle` that knows nothing of the protocol judges what the worlds hold.

mod etcd;
mod faults;
mod host;
mod oracle;
mod run;

pub(crate) use faults::Fault;
pub(crate) use run::{Tally, simulate};
