//! The C ABI of the embedded [`nearcast::World`]. `README.md` is its manual.
//!
//! # Safety
//! One rule holds for every pointer that a caller passes, also inside a struct: it is null, or for the
//! length of the call it is valid for its type and count. Text ends with a zero byte.

mod codes;
mod entities;
mod events;
mod maps;
mod pointers;
mod portals;
mod poses;
mod projectiles;
mod queries;
mod registry;
mod riders;
mod saves;
mod sight;
mod slots;
mod spawn_areas;
mod status;
mod tasks;
mod terrain;
mod world;

pub use codes::*;
pub use entities::*;
pub use events::*;
pub use maps::*;
pub use portals::*;
pub use poses::*;
pub use projectiles::*;
pub use queries::*;
pub use registry::{NcEntity, NcMap, NcWorld};
pub use riders::*;
pub use saves::*;
pub use sight::*;
pub use slots::*;
pub use spawn_areas::*;
pub use status::{NcStatus, nc_error_message};
pub use tasks::*;
pub use terrain::*;
pub use world::*;
