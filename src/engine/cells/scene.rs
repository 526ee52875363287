//! A whole map at one moment: a snapshot of each shard, with their migrations reconciled.

use super::{Parts, Seen, Snapshot, State, Volley};
use crate::sync::primitives::{AtomicU64, Ordering};
use crate::sync::{Buffer, Place, Shared, SnapshotCell};

#[derive(Debug, Default)]
pub(crate) struct Scene {
    pub(crate) tick: u64,
    pub(crate) sources: Vec<Shared<Snapshot>>,
    in_transit: Buffer<Place>,
    superseded: Buffer<Place>,
}

impl Parts for Scene {
    #[inline]
    fn count(&self) -> usize {
        self.sources.len()
    }

    #[inline]
    fn state(&self, strip: usize) -> &State {
        &self.sources[strip].state
    }

    #[inline]
    fn in_transit(&self) -> &[Place] {
        &self.in_transit
    }

    #[inline]
    fn superseded(&self) -> &[Place] {
        &self.superseded
    }
}

impl Scene {
    /// Whether no shard has published since this was loaded.
    pub(crate) fn is_latest<'a>(
        &self,
        cells: impl ExactSizeIterator<Item = &'a SnapshotCell<Snapshot>>,
    ) -> bool {
        cells.len() == self.sources.len()
            && cells.zip(&self.sources).all(|(cell, source)| cell.holds(source))
    }

    pub(crate) fn load<'a>(
        &mut self,
        tick: u64,

        cells: impl ExactSizeIterator<Item = &'a SnapshotCell<Snapshot>> + Clone,
    ) {
        self.release();
        self.tick = tick;
        // A second look that finds nothing new proves that these were all current at once. Without
        // it, an entity could be in a snapshot from before its migration and in one from after.
        while !self.is_latest(cells.clone()) {
            self.sources.clear();
            self.sources.extend(cells.clone().map(SnapshotCell::load));
        }
        for (strip, source) in self.sources.iter().enumerate() {
            for ghost in source.ghosts.iter() {
                let arrived = self.sources[usize::from(ghost.to)].has_received(strip, ghost.convoy);
                if arrived == ghost.is_listed {
                    let list = if arrived { &mut self.superseded } else { &mut self.in_transit };
                    list.push(Place::new(strip, ghost.slot));
                }
            }
        }
        self.superseded.sort_unstable();
    }

    pub(crate) fn release(&mut self) {
        self.sources.clear();
        self.in_transit.recycle();
        self.superseded.recycle();
    }

    /// Whether both have the same snapshots.
    pub(crate) fn is_same_as(&self, other: &Scene) -> bool {
        (0..self.count().max(other.count())).all(|strip| self.serial(strip) == other.serial(strip))
    }

    /// None if no projectile flies, and none has just ended.
    #[inline]
    pub(crate) fn volley(&self) -> Option<&Volley> {
        self.sources.last()?.volley.as_deref().filter(|it| !it.is_empty())
    }

    pub(crate) fn has_riders(&self) -> bool {
        self.sources.iter().any(|source| !source.state.riders.is_empty())
    }

    pub(crate) fn riders(&self) -> impl Iterator<Item = Seen<'_>> {
        let of_strip = move |strip| {
            self.state(strip).riders.iter().map(move |&slot| self.at(Place::new(strip, slot)))
        };
        (0..self.count()).flat_map(of_strip).filter(|&seen| self.counts(seen))
    }

    /// That of a strip's snapshot. A map's first scene has none.
    pub(crate) fn serial(&self, strip: usize) -> u64 {
        self.sources.get(strip).map_or(0, |source| source.serial)
    }

    /// Rises with every publish on the map, so it orders the map's scenes.
    pub(crate) fn age(&self) -> u64 {
        self.sources.iter().map(|source| source.serial).sum()
    }
}

/// A map's finished ticks, for queries from any thread. The first shard to load a scene shares it.
pub(crate) struct Timeline {
    latest: SnapshotCell<Scene>,
    /// At most the age of `latest`. It spares the other shards the attempt.
    age: AtomicU64,
    /// The last tick that `latest` is known to hold for: an idle map only raises this.
    finished: AtomicU64,
    past: Box<[SnapshotCell<Scene>]>,
    recorded: AtomicU64,
}

impl Timeline {
    pub(crate) fn new(tick: u64, history: usize) -> Timeline {
        let empty = || SnapshotCell::new(Shared::new(Scene::default()));
        // A late shard can make two scenes of one tick, hence the room to spare.
        let kept = if history == 0 { 0 } else { history + history / 4 + 2 };
        Timeline {
            latest: empty(),
            age: AtomicU64::new(0),
            finished: AtomicU64::new(tick),
            past: (0..kept).map(|_| empty()).collect(),
            recorded: AtomicU64::new(0),
        }
    }

    pub(crate) fn is_behind(&self, scene: &Scene) -> bool {
        self.age.load(Ordering::Acquire) < scene.age()
    }

    pub(crate) fn offer(&self, scene: Shared<Scene>) {
        let is_new = self.latest.publish_newer(&scene, Scene::age);
        self.age.fetch_max(scene.age(), Ordering::AcqRel);
        if is_new && !self.past.is_empty() {
            let index = self.recorded.fetch_add(1, Ordering::Relaxed) as usize % self.past.len();
            self.past[index].publish_newer(&scene, Scene::age);
        }
    }

    pub(crate) fn finish(&self, tick: u64) {
        // Pairs with the Acquire in `finished`: who reads the tick finds its scene.
        self.finished.fetch_max(tick, Ordering::Release);
    }

    pub(crate) fn finished(&self) -> u64 {
        self.finished.load(Ordering::Acquire)
    }

    pub(crate) fn latest(&self) -> Shared<Scene> {
        self.latest.load()
    }

    /// The scene that held at the end of `tick`, if it is still kept.
    pub(crate) fn at(&self, tick: u64) -> Option<Shared<Scene>> {
        let kept = self.past.iter().chain([&self.latest]).map(SnapshotCell::load);
        kept.filter(|scene| scene.tick <= tick).max_by_key(|scene| scene.age())
    }
}
