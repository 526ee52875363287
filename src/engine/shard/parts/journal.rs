//! What a shard did, as ops for a recording. With none under way, each op costs one branch.
//!
//! A shard sends its page before any entity leaves it, so the order in which pages arrive is the
//! order in which things happened to each entity.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::movement::{Ground, Hazard};
use crate::engine::op::{MapOp, Op};
use crate::engine::shard::shared::{Instance, JournalQueue, Page};

pub(crate) struct Journal(Option<Box<Open>>);

struct Open {
    queue: Arc<JournalQueue>,
    instance: Arc<Instance>,
    ops: Vec<Op>,
    is_late: bool,
    /// Its first page goes even if it is empty, so that a map that nobody enters is recorded.
    announces_map: bool,
}

impl Open {
    fn send(&mut self, tick: u64, is_last: bool) {
        let is_news = std::mem::take(&mut self.announces_map) || self.is_late || is_last;
        if self.queue.is_closed() || self.ops.is_empty() && !is_news {
            return;
        }
        let ops = std::mem::replace(&mut self.ops, self.queue.blank_ops());
        let (instance, is_late) = (Arc::clone(&self.instance), std::mem::take(&mut self.is_late));
        self.queue.put(Page { instance, tick, ops, is_late, is_last });
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if self.instance.is_retired() {
            self.send(self.queue.newest_tick(), true);
        }
    }
}

impl Journal {
    pub(crate) fn new(
        queue: Option<&Arc<JournalQueue>>,
        instance: &Arc<Instance>,
        strip: usize,
    ) -> Journal {
        Journal(queue.map(|queue| {
            let (queue, instance) = (Arc::clone(queue), Arc::clone(instance));
            Box::new(Open {
                queue,
                instance,
                ops: Vec::new(),
                is_late: false,
                announces_map: strip == 0,
            })
        }))
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub(crate) fn write(&mut self, op: impl FnOnce() -> Op) {
        if let Some(open) = &mut self.0 {
            open.ops.push(op());
        }
    }

    /// Writes the ops that lead from one version of the ground to the next.
    pub(crate) fn write_ground(&mut self, [old, new]: [&Ground; 2], tick: u64, tick_ms: u32) {
        let Some(open) = &mut self.0 else { return };
        let mut write = |op| open.ops.push(Op::Map(open.instance.id, op));
        let doors = new.doors_since(old.last_door());
        doors.for_each(|door| write(MapOp::Door(door.tile, door.class())));
        old.for_each_hazard_not_in(new, |gone| {
            if tick < gone.ends {
                write(MapOp::RemoveHazard(gone.id));
            }
        });
        let time = |ticks: u64| Duration::from_millis(ticks * u64::from(tick_ms));
        new.for_each_hazard_not_in(old, |added| {
            if tick < added.ends {
                let (lasts, every) = (time(added.ends - tick), time(added.every_ticks));
                let hazard = Hazard { rect: added.area, lasts, every, ..added.given.clone() };
                write(MapOp::AddHazard(added.id, Box::new(hazard)));
            }
        });
    }

    /// Marks the page if some shard of the map is in another tick, or was woken too late for this one.
    pub(crate) fn note_lateness(&mut self, tick: u64) {
        if let Some(open) = &mut self.0 {
            let instance = &*open.instance;
            let sleeps = |strip| instance.sleep.slept_through(strip).is_some();
            open.is_late |= instance.published_ticks().any(|published| published != tick)
                || !open.ops.is_empty() && (0..instance.strips.len()).any(sleeps);
        }
    }

    /// Must come before any entity is handed over.
    pub(crate) fn send(&mut self, tick: u64) {
        if let Some(open) = &mut self.0 {
            open.send(tick, false);
        }
    }

    pub(crate) fn finish_tick(&mut self, tick: u64) {
        self.note_lateness(tick);
        self.send(tick);
        self.0.iter().for_each(|open| open.queue.finish_tick(tick));
        self.0.take_if(|open| open.queue.is_closed());
    }
}
