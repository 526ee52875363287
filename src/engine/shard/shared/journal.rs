//! The way of the shards' journals to the thread that writes a recording.

use std::io;
use std::sync::{Arc, OnceLock};

use super::Instance;
use crate::base::limits;
use crate::engine::op::{EntityOp, Op, Setting};
use crate::sync::primitives::{self, AtomicU64, Ordering, Receiver, Sender};

/// The memory that `op` keeps in use.
fn weight(op: &Op) -> u64 {
    let beyond = match op {
        Op::Spawn(spawn) => size_of_val(&**spawn) + spawn.state.as_ref().map_or(0, |it| it.len()),
        Op::Entity(
            _,
            EntityOp::Set(Setting::SetState { state } | Setting::SetSlot { state, .. }),
        ) => state.len(),
        _ => 0,
    };
    (size_of::<Op>() + beyond) as u64
}

/// The ops that changed one shard's frames in one tick, or a part of them.
pub(crate) struct Page {
    pub(crate) instance: Arc<Instance>,
    pub(crate) tick: u64,
    pub(crate) ops: Vec<Op>,
    /// Its frames were made from another tick of some neighbour's.
    pub(crate) is_late: bool,
    /// The map is closed, and this shard is gone.
    pub(crate) is_last: bool,
}

/// The way from all shards to the thread that writes a recording.
pub(crate) struct JournalQueue {
    pages: (Sender<Page>, Receiver<Page>),
    emptied: (Sender<Vec<Op>>, Receiver<Vec<Op>>),
    unread_bytes: AtomicU64,
    /// The latest tick that any shard has finished.
    newest_tick: AtomicU64,
    /// Why the recording is over. Without an error, it was asked to be.
    end: OnceLock<Option<io::Error>>,
}

impl JournalQueue {
    pub(crate) fn new() -> JournalQueue {
        JournalQueue {
            pages: primitives::bounded(limits::RECORDING_PAGES),
            emptied: primitives::bounded(256),
            unread_bytes: AtomicU64::new(0),
            newest_tick: AtomicU64::new(0),
            end: OnceLock::new(),
        }
    }

    pub(crate) fn blank_ops(&self) -> Vec<Op> {
        self.emptied.1.try_recv().unwrap_or_default()
    }

    pub(crate) fn put(&self, page: Page) {
        let bytes = page.ops.iter().map(weight).sum();
        let unread = self.unread_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if unread > limits::RECORDING_BYTES as u64 || self.pages.0.try_send(page).is_err() {
            self.close(Some(io::Error::other("writing could not keep up with the world")));
        }
    }

    /// The pages that are waiting now.
    pub(crate) fn take(&self) -> impl Iterator<Item = Page> {
        self.pages.1.try_iter().take(self.pages.1.len())
    }

    pub(crate) fn give_back(&self, mut page: Page) {
        self.unread_bytes.fetch_sub(page.ops.iter().map(weight).sum(), Ordering::Relaxed);
        // The buffer of a burst, such as a mass spawn, is not kept.
        if (1..=1 << 16).contains(&page.ops.capacity()) {
            page.ops.clear();
            let _ = self.emptied.0.try_send(page.ops);
        }
    }

    pub(crate) fn finish_tick(&self, tick: u64) {
        self.newest_tick.fetch_max(tick, Ordering::Release);
    }

    pub(crate) fn newest_tick(&self) -> u64 {
        // Pairs with the Release in `finish_tick`: who reads the tick finds the page.
        self.newest_tick.load(Ordering::Acquire)
    }

    /// The first reason stands.
    pub(crate) fn close(&self, error: Option<io::Error>) {
        let _ = self.end.set(error);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.end.get().is_some()
    }

    pub(crate) fn error(&self) -> Option<&io::Error> {
        self.end.get()?.as_ref()
    }
}
