//! The queues by which frames leave the shards: one for each I/O thread, and one for the game.

use std::sync::Arc;

use once_cell::race::OnceBox;

use crate::base::error::{Result, within_limit};
use crate::base::limits;
use crate::engine::view::Pressure;
use crate::sync::Shared;
use crate::sync::primitives::{self, AtomicBool, AtomicU32, AtomicU64, Ordering, Receiver, Sender};
use crate::wire::Batch;

/// The batches that a queue has room for: at least these, and those of so many ticks' jobs.
const LEAST_ROOM: usize = 8192;
const TICKS_OF_JOBS: usize = 16;
/// The batches that one outlet may keep alive. Past this its players' views are restarted later.
const MOST_BYTES: u64 = 256 << 20;
/// With this much unread, the outlet's thread is behind.
const BEHIND_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OutletId(pub(crate) u16);

impl OutletId {
    /// Its addresses are the players' ids.
    pub(crate) const GAME: OutletId = OutletId(0);

    pub(crate) fn index(self) -> u16 {
        self.0
    }
}

pub(crate) struct Inlet {
    queue: Sender<Shared<Batch>>,
    room: usize,
    queued_bytes: AtomicU64,
    is_closed: AtomicBool,
    /// Its clients are far behind with reading. Only a hint, so it needs no model.
    has_backlog: std::sync::atomic::AtomicBool,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl Inlet {
    pub(crate) fn has_room(&self) -> bool {
        self.queued_bytes.load(Ordering::Relaxed) < MOST_BYTES
            && self.queue.len() < self.room
            && !self.is_closed()
    }

    fn is_backed_up(&self) -> bool {
        self.has_backlog.load(Ordering::Relaxed)
            || self.queued_bytes.load(Ordering::Relaxed) > BEHIND_BYTES
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    fn send(&self, batch: &Shared<Batch>) -> bool {
        let bytes = batch.bytes() as u64;
        let is_sent = self.queued_bytes.fetch_add(bytes, Ordering::Relaxed) < MOST_BYTES
            && self.queue.try_send(Shared::clone(batch)).is_ok();
        if is_sent {
            (self.wake)();
        } else {
            self.queued_bytes.fetch_sub(bytes, Ordering::Relaxed);
        }
        is_sent
    }
}

/// An outlet's receiving end.
#[cfg_attr(not(feature = "net"), allow(dead_code))]
pub(crate) struct OutletQueue {
    id: OutletId,
    queue: Receiver<Shared<Batch>>,
    inlet: Arc<Inlet>,
}

impl OutletQueue {
    #[cfg(feature = "net")]
    pub(crate) fn id(&self) -> OutletId {
        self.id
    }

    #[cfg(feature = "net")]
    pub(crate) fn set_backlog(&self, has_backlog: bool) {
        self.inlet.has_backlog.store(has_backlog, Ordering::Relaxed);
    }

    pub(crate) fn try_recv(&self) -> Option<Shared<Batch>> {
        let batch = self.queue.try_recv().ok()?;
        self.inlet.queued_bytes.fetch_sub(batch.bytes() as u64, Ordering::Relaxed);
        Some(batch)
    }
}

impl Drop for OutletQueue {
    fn drop(&mut self) {
        self.inlet.is_closed.store(true, Ordering::Relaxed);
    }
}

pub(crate) struct Outlets {
    inlets: Box<[OnceBox<Arc<Inlet>>]>,
    opened: AtomicU32,
    room: usize,
}

impl Outlets {
    pub(crate) fn new(jobs_a_tick: usize) -> Outlets {
        let room = if cfg!(loom) { 8 } else { LEAST_ROOM.max(TICKS_OF_JOBS * jobs_a_tick) };
        let inlets = (0..limits::OUTLETS).map(|_| OnceBox::new()).collect();
        Outlets { inlets, opened: AtomicU32::new(0), room }
    }

    /// The first one opened is the game's.
    pub(crate) fn open(&self, wake: Box<dyn Fn() + Send + Sync>) -> Result<OutletQueue> {
        let index = self.opened.fetch_add(1, Ordering::Relaxed) as usize;
        within_limit("the number of I/O threads that a world has had", index + 1, limits::OUTLETS)?;
        let (sender, queue) = primitives::bounded(self.room);
        let (queued_bytes, is_closed) = (AtomicU64::new(0), AtomicBool::new(false));
        let inlet = Arc::new(Inlet {
            queue: sender,
            room: self.room,
            queued_bytes,
            is_closed,
            has_backlog: false.into(),
            wake,
        });
        self.inlets[index].get_or_init(|| Box::new(Arc::clone(&inlet)));
        Ok(OutletQueue { id: OutletId(index as u16), queue, inlet })
    }

    /// Sends `batch` to each outlet that it has news for, and lists those that had no room.
    pub(crate) fn deliver(&self, batch: &Shared<Batch>, full: &mut Vec<u16>) {
        let last = batch.ended.iter().map(|&(outlet, _)| usize::from(outlet) + 1).max();
        for outlet in 0..batch.frames.len().max(last.unwrap_or(0)) as u16 {
            let has_news = !batch.addressed_to(outlet).is_empty()
                || batch.ended.iter().any(|it| it.0 == outlet);
            if has_news && self.get(outlet).is_some_and(|inlet| !inlet.send(batch)) {
                full.push(outlet);
            }
        }
    }

    pub(crate) fn pressure(&self, index: u16) -> Pressure {
        match self.get(index) {
            _ if index == OutletId::GAME.index() => Pressure::Unpaced,
            Some(inlet) if inlet.is_backed_up() => Pressure::BackedUp,
            _ => Pressure::Flowing,
        }
    }

    pub(crate) fn get(&self, index: u16) -> Option<&Inlet> {
        self.inlets.get(usize::from(index))?.get().map(|inlet| &**inlet)
    }
}
