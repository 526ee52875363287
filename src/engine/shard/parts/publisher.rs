//! What a shard shares with other threads, in buffers that come back to it.

use std::sync::Arc;

use crate::base::limits;
use crate::engine::cells::{Post, Scene, Snapshot};
use crate::sync::{self, Pool, Shared};

/// How long an old snapshot may take to come back.
const UNTIDY_TICKS: u8 = 3;

#[derive(Default)]
pub(crate) struct Publisher {
    snapshots: Pool<Snapshot>,
    scenes: Pool<Scene>,
    untidy_ticks: u8,
    pub(crate) new_posts: Vec<Post>,
    /// The tick, the serial and the messages of recent publishes that had any.
    recent_posts: Vec<(u64, u64, Arc<[Post]>)>,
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

    /// A snapshot with the recent messages, and whatever `write` puts in it.
    pub(crate) fn snapshot(
        &mut self,
        tick: u64,
        write: impl FnOnce(&mut Snapshot),
    ) -> Shared<Snapshot> {
        self.untidy_ticks = UNTIDY_TICKS;
        let expired = self.recent_posts.partition_point(|it| it.0 + limits::POST_TICKS < tick);
        self.recent_posts.drain(..expired);
        self.snapshots.lend(|snapshot| {
            write(snapshot);
            if !self.new_posts.is_empty() {
                self.recent_posts.push((tick, snapshot.serial, self.new_posts.drain(..).collect()));
            }
            snapshot.posts.clear();
            snapshot.posts.extend(self.recent_posts.iter().map(|it| (it.1, Arc::clone(&it.2))));
        })
    }

    pub(crate) fn share(&mut self, scene: &Scene) -> Shared<Scene> {
        self.untidy_ticks = UNTIDY_TICKS;
        self.scenes.lend(|it| it.share_from(scene))
    }
}
