//! What it takes to record a world's outcomes, and to play them back.

use std::sync::Arc;

use super::world::{Driver, World};
use crate::error::{Error, Result};
use crate::shard::Tray;

impl World {
    /// Makes every shard send its outcomes to `tray`.
    pub(crate) fn keep_journals(&self, tray: &Arc<Tray>) -> Result<()> {
        let opened = self.core.opened_maps.lock();
        if *opened > 0 || self.core.env.tray.set(Arc::clone(tray)).is_err() {
            let text =
                "a world can have one recording, which starts before its first map is opened";
            return Err(Error::Invalid(text.into()));
        }
        Ok(())
    }

    pub(crate) fn is_stepped(&self) -> bool {
        matches!(self.driver, Driver::Stepped(_))
    }
}

#[cfg(feature = "cli")]
mod playback {
    use super::{Result, World};
    use crate::cells::Gait;
    use crate::entity::{Entity, Reason};
    use crate::geom::Pos;
    use crate::shard::Action;

    impl World {
        /// A move that was checked when it was recorded.
        pub(crate) fn repeat_move(&mut self, entity: Entity, to: Pos, gait: Gait) -> Result<()> {
            self.command(entity, Action::Move(to, gait))
        }

        /// Tells a client that a step was refused.
        pub(crate) fn correct(&mut self, entity: Entity, reason: Reason) -> Result<()> {
            self.command(entity, Action::Correct(reason))
        }
    }
}
