//! Saves: a whole world as one run of bytes, and back. `docs/saves.md` describes them.

mod blocks;
mod file;
mod options;
mod projectiles;
mod read_entities;
mod read_maps;
mod restore;
mod single;
mod take;
#[cfg(any(fuzzing, all(test, not(loom))))]
mod trial;
mod write_entities;
mod write_maps;

pub use blocks::SaveError;
pub use file::Save;
pub use options::{Restore, SaveOptions};
pub use restore::Restored;
pub(crate) use single::PendingEntity;
#[cfg(feature = "cluster")]
pub(crate) use single::{Spot, check_alive, ids_in};
pub use take::PendingSave;
#[cfg(fuzzing)]
pub use trial::restore_and_run;
