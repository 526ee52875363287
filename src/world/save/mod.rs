//! Saves: a whole world as one run of bytes, and back. `docs/saves.md` describes them.

mod blocks;
mod file;
mod options;
mod read_entities;
mod read_maps;
mod restore;
mod single;
mod take;
mod write_entities;
mod write_maps;

pub use blocks::SaveError;
pub use file::Save;
pub use options::{Restore, SaveOptions};
pub use restore::Restored;
#[allow(unused_imports)]
pub(crate) use single::PendingEntity;
pub use take::PendingSave;
