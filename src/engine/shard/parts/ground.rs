//! The version of the map's ground that a shard goes by.

use crate::engine::movement::Ground;
use crate::sync::{Shared, Versions};

pub(crate) struct GroundInUse {
    pub(crate) shared: Shared<Ground>,
    version: u64,
    /// The last tick in which a hazard is live or has just ended.
    pub(crate) hazards_until: u64,
    /// Room for the zones near a move, or the slots in a hazard.
    pub(crate) scratch: Vec<u32>,
}

impl GroundInUse {
    pub(crate) fn new(versions: &Versions<Ground>) -> GroundInUse {
        GroundInUse { shared: versions.get(0), version: 0, hazards_until: 0, scratch: Vec::new() }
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
        let old = std::mem::replace(&mut self.shared, versions.get(version));
        self.hazards_until = self.hazards.iter().map(|it| it.ends).max().unwrap_or(0);
        Some(old)
    }
}

impl std::ops::Deref for GroundInUse {
    type Target = Ground;

    #[inline]
    fn deref(&self) -> &Ground {
        &self.shared
    }
}
