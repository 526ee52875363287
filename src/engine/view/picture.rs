//! All that one tick's frames were made from.

use crate::engine::cells::Scene;
use crate::engine::movement::Ground;
use crate::sync::Shared;

/// A viewer that holds all that its lens shows needs no list: the last picture says what it holds.
#[derive(Clone)]
pub(crate) struct Picture {
    pub(crate) scene: Shared<Scene>,
    pub(crate) ground: Shared<Ground>,
    pub(crate) tick: u64,
}

impl Picture {
    /// Those of its snapshots, by strip.
    pub(super) fn serials(&self) -> impl Iterator<Item = u64> {
        self.scene.sources.iter().map(|source| source.serial)
    }

    /// Whether a viewer would hold the same after either.
    pub(crate) fn is_same_as(&self, other: &Picture) -> bool {
        let has_hazards = || self.ground.live_hazards(self.tick.min(other.tick)).next().is_some();
        self.scene.is_same_as(&other.scene)
            && Shared::ptr_eq(&self.ground, &other.ground)
            && (self.tick == other.tick || !has_hazards())
    }
}
