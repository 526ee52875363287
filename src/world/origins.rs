//! On which map each of the last tick's events happened. An event does not say, and by the time that a
//! backend link sees it, its entity may be elsewhere or gone.

use std::sync::Arc;

use parking_lot::Mutex;

/// So many events in a row, and the name of their map if they have one.
pub(crate) type Run = (usize, Option<Arc<str>>);

#[derive(Clone, Default)]
pub(crate) struct Origins(pub(super) Arc<Mutex<Vec<Run>>>);

#[cfg(feature = "net")]
impl Origins {
    /// Those of the last tick, if it had `count` events. Otherwise these are not its events as they came.
    pub(crate) fn take(&self, count: usize) -> Vec<Run> {
        let runs = Vec::from_iter(self.0.lock().drain(..));
        if runs.iter().map(|run| run.0).sum::<usize>() == count {
            runs
        } else {
            vec![(count, None)]
        }
    }
}
