//! LDtk projects, each of whose levels is a map.
//!
//! The crates for LDtk are generated from one version of its schema and demand every field of the
//! editor's own, so they refuse older and trimmed files. The few fields that matter are read here.

mod entities;
mod model;
mod project;
mod reader;
mod walls;

pub(super) use self::reader::{is_ldtk, parse};
