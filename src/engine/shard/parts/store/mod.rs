//! A shard's entities, and the net effect of a tick on them.

mod dirty;
mod effect;
mod girths;
mod roll;
mod slots;

pub(crate) use slots::{Migrant, Store};
