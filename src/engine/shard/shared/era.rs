//! The time from one save to the next, which tells a save when it is whole.
//!
//! Each shard holds the era that it is in, and so does each convoy that it sends. A save puts a *cut* in
//! every shard's queue. There the shard copies its entities, and enters the next era. Whoever was on the
//! way is copied where it arrives. The save is whole once nothing holds the old era.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::FxHashSet;

use crate::base::entity::MapId;
use crate::base::error::{Error, Result};
use crate::engine::saved::{SavedEntity, SavedShard};

#[derive(Default)]
pub(crate) struct Era {
    pub(crate) number: u64,
    previous: Weak<Era>,
    /// Set before any shard is told that the era is over.
    end: OnceLock<(Scope, Sender<Copied>)>,
}

/// What a save is of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// None for all.
    pub(crate) maps: Option<FxHashSet<MapId>>,
    /// Those among them whose entities leave this world.
    pub(crate) closing: FxHashSet<MapId>,
}

impl Scope {
    pub(crate) fn has(&self, map: MapId) -> bool {
        self.maps.as_ref().is_none_or(|maps| maps.contains(&map))
    }
}

pub(crate) struct Copied {
    pub(crate) map: MapId,
    /// The tick that was under way.
    pub(crate) tick: u64,
    pub(crate) entities: Entities,
}

pub(crate) enum Entities {
    OfShard(Box<SavedShard>),
    /// One that was on its way at the cut. It may be copied again later; the first copy counts.
    Latecomer(Box<SavedEntity>),
}

impl Era {
    /// Whether the save with which it began is not whole yet.
    pub(crate) fn is_saving(&self) -> bool {
        self.previous.strong_count() > 0
    }

    /// That of the save which ends it, if the save has this map.
    pub(crate) fn scope_with(&self, map: MapId) -> Option<&Scope> {
        self.end.get().map(|end| &end.0).filter(|scope| scope.has(map))
    }

    pub(crate) fn send(&self, copied: Copied) {
        // The save may have been dropped.
        self.end.get().inspect(|end| drop(end.1.send(copied)));
    }
}

#[derive(Default)]
pub(crate) struct Eras {
    pub(crate) current: Arc<Era>,
}

impl Eras {
    /// Begins the next era. The queue gets the copies, and hangs up after the last.
    pub(crate) fn advance(&mut self, scope: Scope) -> Result<(Receiver<Copied>, Weak<Era>)> {
        if self.current.is_saving() {
            return Err(Error::Busy);
        }
        let (number, previous) = (self.current.number + 1, Arc::downgrade(&self.current));
        let next = Arc::new(Era { number, previous, end: OnceLock::new() });
        let (ended, (sender, copies)) =
            (std::mem::replace(&mut self.current, next), mpsc::channel());
        ended.end.get_or_init(|| (scope, sender));
        Ok((copies, Arc::downgrade(&ended)))
    }
}
