//! What a shard shares with other threads, in buffers that come back to it.

use std::collections::VecDeque;

use crate::engine::cells::{Mail, Scene, Snapshot};
use crate::sync::{self, Pool, Shared};

/// How long an old snapshot may take to come back.
const UNTIDY_TICKS: u8 = 3;

#[derive(Default)]
pub(crate) struct Publisher {
    snapshots: Pool<Snapshot>,
    scenes: Pool<Scene>,
    mails: Pool<Mail>,
    untidy_ticks: u8,
    /// That of recent publishes, the oldest first.
    recent_mail: VecDeque<Shared<Mail>>,
}

impl Publisher {
    /// Has the snapshots that came back let go of their chunks, so that this tick can use those again.
    pub(crate) fn tidy(&mut self) {
        if self.untidy_ticks > 0 {
            self.untidy_ticks -= 1;
            sync::reclaim();
            self.scenes.sweep(Scene::release);
            self.snapshots.sweep(Snapshot::release);
        }
    }

    /// A snapshot with what `write` puts in it, the `mail` that it returns, and that of the last
    /// `kept_ticks`.
    pub(crate) fn snapshot<'a>(
        &mut self,
        (tick, kept_ticks): (u64, u64),
        write: impl FnOnce(&mut Snapshot) -> &'a mut Mail,
    ) -> Shared<Snapshot> {
        self.untidy_ticks = UNTIDY_TICKS;
        while let Some(old) = self.recent_mail.pop_front_if(|it| it.tick + kept_ticks < tick) {
            self.mails.put(old, 8);
        }
        self.snapshots.lend(|snapshot| {
            let mail = write(snapshot);
            if !mail.is_empty() {
                (mail.serial, mail.tick) = (snapshot.serial, tick);
                self.recent_mail.push_back(self.mails.fill(|empty| std::mem::swap(empty, mail)));
                mail.clear();
            }
            snapshot.mail.clear();
            snapshot.mail.extend(self.recent_mail.iter().cloned());
        })
    }

    pub(crate) fn scene(&mut self, load: impl FnOnce(&mut Scene)) -> Shared<Scene> {
        self.untidy_ticks = UNTIDY_TICKS;
        self.scenes.lend(load)
    }
}
