//! What it takes to record a world's outcomes, and to play them back.

use std::sync::Arc;

use super::handle::{Driver, World};
use crate::base::error::{Error, Result};
use crate::engine::shard::JournalQueue;

impl World {
    /// Makes every shard send its outcomes to `journals`.
    pub(crate) fn keep_journals(&self, journals: &Arc<JournalQueue>) -> Result<()> {
        let opened = self.core.opened_maps.lock();
        if *opened > 0 || self.core.env.journals.set(Arc::clone(journals)).is_err() {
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
    use crate::base::entity::{Entity, Reason};
    use crate::base::geom::Pos;
    use crate::engine::cells::Gait;
    use crate::engine::shard::Action;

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
