//! Ownership, fencing, handoffs and failover as plain values, with no socket, thread or clock.
//! `docs/cluster.md` has the reasoning, and `tools/cluster_sim` runs it under faults.
//!
//! 1. A host works in a *term*. It changes etcd only by *steps*: transactions that go one at a time, each
//!    conditional on the one before. So a step applies at most once, however often and late it is sent,
//!    and none applies after another host has ended the term.
//! 2. A host learns what has happened from its [`Mirror`] of etcd, in the order of the revisions.
//! 3. A save has all of a host's maps as of one revision. A map is its save, and then every later handoff.

mod chores;
mod creating;
mod crossing;
mod mirror;
mod node;
mod opening;
mod orders;
pub(crate) mod placement;
mod records;
mod registry;
mod saving;
mod step;
mod term;

pub(crate) use crossing::{PARCEL_BYTES, PARCEL_IDS};
pub(crate) use mirror::{Census, Mirror, Update};
pub(crate) use node::Node;
pub(crate) use orders::{Contents, Input, Ledger, Order, Refusal};
pub(crate) use records::*;
