//! The rules of the world, as plain values with no thread, socket or clock inside.

pub(crate) mod cells;
pub(crate) mod metrics;
pub(crate) mod movement;
pub(crate) mod npc;
pub(crate) mod op;
pub(crate) mod saved;
pub(crate) mod shard;
pub(crate) mod sight;
pub(crate) mod view;
