//! The version of the map's ground that a shard goes by.

use crate::engine::movement::Ground;
use crate::sync::{Shared, Versions};

pub(crate) struct GroundInUse {
    pub(crate) shared: Shared<Ground>,
    version: u64,
    /// The next tick in which a hazard may end or hit someone, even if no one moves. None while no
    /// hazard is live.
    pub(crate) hazards_due: Option<u64>,
    /// Room for the slots in a zone.
    pub(crate) scratch: Vec<u32>,
}

impl GroundInUse {
    pub(crate) fn new(versions: &Versions<Ground>) -> GroundInUse {
        GroundInUse { shared: versions.get(0), version: 0, hazards_due: None, scratch: Vec::new() }
    }

    pub(crate) fn is_latest(&self, versions: &Versions<Ground>) -> bool {
        versions.is_latest(self.version)
    }

    /// Switches to the version that holds in `tick`. If that is another, returns the one before.
    pub(crate) fn follow(
        &mut self,
        versions: &Versions<Ground>,
        tick: u64,
    ) -> Option<Shared<Ground>> {
        let version = versions.choose(tick);
        if std::mem::replace(&mut self.version, version) == version {
            return None;
        }
        self.hazards_due = Some(tick);
        Some(std::mem::replace(&mut self.shared, versions.get(version)))
    }
}

impl std::ops::Deref for GroundInUse {
    type Target = Ground;

    #[inline]
    fn deref(&self) -> &Ground {
        &self.shared
    }
}
