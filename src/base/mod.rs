//! The words and numbers that every layer shares.

pub(crate) mod entity;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod geom;
pub(crate) mod limits;
pub(crate) mod motion;
pub(crate) mod portal;
pub(crate) mod pose;
pub(crate) mod prefetch;
pub(crate) mod projectile;
pub(crate) mod ride;
pub(crate) mod shape;
pub(crate) mod simd;
pub(crate) mod slot;
pub(crate) mod step_rules;
pub(crate) mod task;
pub(crate) mod tile_class;
pub(crate) mod trie;
pub(crate) mod wants;
