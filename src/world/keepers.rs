//! What a server and a backend link know of a world, which it carries from one of them to the next, and
//! through its saves.

use std::sync::Arc;

use parking_lot::Mutex;

/// One part of that.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Sessions,
    Expiries,
}

impl Section {
    pub(super) const ALL: [Section; 2] = [Section::Sessions, Section::Expiries];

    /// In a save.
    pub(super) fn name(self) -> &'static str {
        match self {
            Section::Sessions => "sessions",
            Section::Expiries => "expiries",
        }
    }
}

/// Whoever has a section's contents.
pub(crate) trait Keeper: Send + Sync {
    /// Gives `take` the bytes, and keeps them true of the world until that returns.
    fn lend(&self, take: &mut dyn FnMut(Vec<u8>));

    /// If so, they are not for a successor.
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    fn is_at_work(&self) -> bool {
        false
    }
}

/// Those of a save that was restored.
impl Keeper for Vec<u8> {
    fn lend(&self, take: &mut dyn FnMut(Vec<u8>)) {
        take(self.clone());
    }
}

#[derive(Default)]
pub(super) struct Keepers(Mutex<[Option<Arc<dyn Keeper>>; Section::ALL.len()]>);

impl Keepers {
    pub(super) fn get(&self, section: Section) -> Option<Arc<dyn Keeper>> {
        self.0.lock()[section as usize].clone()
    }

    pub(super) fn set(&self, section: Section, keeper: Arc<dyn Keeper>) {
        self.0.lock()[section as usize] = Some(keeper);
    }
}
