//! What it takes to record a world's outcomes.

use std::sync::Arc;

use super::handle::{Driver, World};
use crate::base::error::{Error, Result};
use crate::engine::shard::JournalQueue;

impl World {
    /// Makes every shard send its outcomes to `journals`.
    pub(crate) fn keep_journals(&self, journals: &Arc<JournalQueue>) -> Result<()> {
        let ids = self.core.map_ids.lock();
        if ids.opened > 0 || self.core.env.journals.set(Arc::clone(journals)).is_err() {
            let text =
                "a world can have one recording, which starts before its first map is opened";
            return Err(Error::Invalid(text.into()));
        }
        Ok(())
    }

    /// Whether its recording goes on, or the error that stopped it. None if it never had one.
    #[cfg(feature = "admin")]
    pub(crate) fn recording_state(&self) -> Option<Result<bool, &std::io::Error>> {
        let journals = self.core.env.journals.get()?;
        Some(journals.error().map_or(Ok(!journals.is_closed()), Err))
    }

    pub(crate) fn is_stepped(&self) -> bool {
        matches!(self.driver, Driver::Stepped(_))
    }
}
