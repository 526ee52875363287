//! All that the shards of one open map share with each other and with the game's threads.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::convoy::{Convoy, ConvoyInbox, ConvoyQueue};
use super::quota::Quota;
use super::{Action, Command, Era};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::projectile::Launch;
use crate::engine::cells::{Grid, Scene, SharedMove, Snapshot, Timeline};
use crate::engine::metrics::{Gauge, Gauges, RowLoad};
use crate::engine::movement::{Ground, Rules};
use crate::map::Map;
use crate::map::chart::Chart;
use crate::sync::primitives::{AtomicU32, AtomicU64, Ordering, Receiver, TrySendError};
use crate::sync::{Bell, Occupancy, Owner, Queue, Shared, Sleep, SnapshotCell, Versions};

/// In `Instance::residents`: the map takes no one new.
const CLOSED: u64 = 1 << 63;

pub(crate) struct InstancePlan<'a> {
    pub(crate) id: MapId,
    pub(crate) name: &'a str,
    pub(crate) map: &'a Map,
    pub(crate) grid: Grid,
    pub(crate) rules: Rules,
    pub(crate) occupancy: bool,
    /// At least 1, and at most the grid's rows.
    pub(crate) strips: usize,
    pub(crate) queue: usize,
    pub(crate) history: usize,
    pub(crate) shares_scenes: bool,
    pub(crate) era: Arc<Era>,
}

pub(crate) struct Strip {
    pub(crate) commands: Queue<Command>,
    convoys: ConvoyQueue,
    pub(crate) snapshot: SnapshotCell<Snapshot>,
    /// The last tick that `snapshot` holds for. An idle shard raises only this.
    published: AtomicU64,
    /// The least of its shard's last delays. It only advises whom to wait for.
    pub(crate) usual_delay: Gauge,
    /// The real-time worker that should run it.
    pub(crate) worker: Gauge,
    pub(crate) gauges: CachePadded<Gauges>,
}

pub(crate) struct Instance {
    pub(crate) id: MapId,
    pub(crate) name: Arc<str>,
    /// The name of the map that it is an instance of.
    pub(crate) map_name: Box<str>,
    pub(crate) grid: Grid,
    pub(crate) rules: Rules,
    pub(crate) strips: Box<[Strip]>,
    /// The first row of each strip after the first. They only advise whom to hand an entity to, so a
    /// shard may read them in the middle of a change.
    seams: Box<[AtomicU32]>,
    pub(crate) seam_moves: Gauge,
    /// The monsters of its spawn areas, if it was opened without them.
    pub(crate) unspawned: Gauge,
    /// Those in flight, or in the queue of its last strip.
    pub(crate) projectiles: Quota,
    /// 1 once a viewer has wanted projectiles. It only advises whether to index them.
    pub(crate) shows_projectiles: Gauge,
    pub(crate) ground: Versions<Ground>,
    /// The tiles that it was opened with. Clients are told of each later change as of a door.
    pub(crate) chart: Chart,
    pub(crate) occupancy: Option<Occupancy>,
    pub(crate) timeline: Timeline,
    /// Whether anyone reads `timeline`'s scenes.
    pub(crate) shares_scenes: bool,
    pub(crate) history: usize,
    /// None with one strip.
    pub(crate) load: Option<RowLoad>,
    /// Whoever gives a shard work rings this afterwards.
    pub(crate) sleep: Sleep,
    /// The entities on the map or on their way to it.
    residents: CachePadded<AtomicU64>,
    /// The era that its shards are in, or that a cut on its way will take them to.
    era: AtomicU64,
}

type Inboxes = Vec<(Receiver<Command>, ConvoyInbox)>;

impl Instance {
    pub(crate) fn new(
        plan: &InstancePlan<'_>,
        bells: &Arc<[Bell]>,
        tick: u64,
    ) -> (Instance, Inboxes) {
        let strip = |_| {
            let (commands, command_inbox) = Queue::new(plan.queue);
            let (convoys, convoy_inbox) = ConvoyQueue::new(plan.strips);
            let snapshot = SnapshotCell::new(Shared::new(Snapshot::default()));
            let (published, gauges) = (AtomicU64::new(tick), CachePadded::default());
            (
                Strip {
                    commands,
                    convoys,
                    snapshot,
                    published,
                    usual_delay: Gauge::default(),
                    worker: Gauge::default(),
                    gauges,
                },
                (command_inbox, convoy_inbox),
            )
        };
        let (strips, inboxes): (Vec<_>, Vec<_>) = (0..plan.strips).map(strip).unzip();
        let rows = plan.grid.rows();
        let even_seam = |strip| AtomicU32::new((strip * rows as usize / plan.strips) as u32);
        let instance = Instance {
            id: plan.id,
            name: plan.name.into(),
            map_name: plan.map.name().into(),
            grid: plan.grid,
            rules: plan.rules,
            strips: strips.into(),
            seams: (1..plan.strips).map(even_seam).collect(),
            seam_moves: Gauge::default(),
            unspawned: Gauge::default(),
            projectiles: Quota::default(),
            shows_projectiles: Gauge::default(),
            ground: Versions::new(Shared::new(Ground::new(plan.map)), tick),
            chart: Chart::new(plan.map.terrain()),
            occupancy: plan
                .occupancy
                .then(|| Occupancy::new(plan.map.tiles(), plan.rules.occupancy_by_layer)),
            timeline: Timeline::new(tick, plan.history),
            shares_scenes: plan.shares_scenes,
            history: plan.history,
            load: (plan.strips > 1).then(|| RowLoad::new(rows)),
            sleep: Sleep::new(plan.id.index, plan.strips, bells),
            era: AtomicU64::new(plan.era.number),
            residents: CachePadded::new(AtomicU64::new(0)),
        };
        (instance, inboxes)
    }

    pub(crate) fn owner(&self, strip: usize) -> Owner {
        Owner { map: self.id.index, strip: strip as u8 }
    }

    pub(crate) fn enqueue(&self, strip: usize, command: Command) -> Result<()> {
        // The entity's map may have ended since its route was read, and a smaller one have its index.
        let strip = self.strips.get(strip).ok_or(Error::UnknownEntity { id: command.entity.id })?;
        strip.commands.try_send(command).map_err(|refused| match refused {
            TrySendError::Full(_) => Error::Busy,
            TrySendError::Disconnected(_) => Error::UnknownMap,
        })?;
        self.sleep.ring();
        Ok(())
    }

    /// For a spawn whose entities have been admitted and have their handles.
    pub(crate) fn enqueue_past_limit(&self, strip: usize, command: Command) {
        self.strips[strip].commands.send_past_limit(command);
        self.sleep.ring();
    }

    /// Call it for every map before any gets its [`Instance::cut`].
    pub(crate) fn announce(&self, era: &Era) {
        // A shard reads it after a convoy of this era or the map's closing, which both come later.
        self.era.store(era.number, Ordering::Release);
    }

    pub(crate) fn era(&self) -> u64 {
        self.era.load(Ordering::Acquire)
    }

    /// A full queue takes it too: a world has one cut under way at most.
    pub(crate) fn cut(&self, era: &Arc<Era>) {
        for strip in &self.strips {
            let action = Action::Cut(Arc::clone(era));
            strip.commands.send_past_limit(Command { entity: Entity::default(), action });
        }
        self.sleep.ring();
    }

    pub(crate) fn send_convoy(&self, strip: usize, convoy: Box<Convoy>) {
        self.strips[strip].convoys.send(convoy);
        self.sleep.ring();
    }

    pub(crate) fn snapshots(
        &self,
    ) -> impl ExactSizeIterator<Item = &SnapshotCell<Snapshot>> + Clone {
        self.strips.iter().map(|strip| &strip.snapshot)
    }

    pub(crate) fn raise_tick(&self, strip: usize, tick: u64) {
        // Pairs with the Acquire in `published_tick`: who reads the tick finds its snapshot.
        self.strips[strip].published.store(tick, Ordering::Release);
    }

    pub(crate) fn published_tick(&self, strip: usize) -> u64 {
        let slept_through = self.sleep.slept_through(strip).unwrap_or(0);
        self.strips[strip].published.load(Ordering::Acquire).max(slept_through)
    }

    /// The last tick that the timeline's latest scene is known to hold for.
    pub(crate) fn finished_tick(&self) -> u64 {
        let slept_through = (0..self.strips.len()).map(|strip| self.sleep.slept_through(strip));
        slept_through.min().flatten().unwrap_or(0).max(self.timeline.finished())
    }

    /// The last finished tick, and its scene.
    pub(crate) fn latest_scene(&self) -> (u64, Shared<Scene>) {
        let finished = self.finished_tick();
        let scene = self.timeline.latest();
        (finished.max(scene.tick), scene)
    }

    /// Whether queries show all that each shard had published by the end of `tick`. A late one publishes
    /// after the others have made that tick's scene.
    #[cfg(feature = "net")]
    pub(crate) fn shows(&self, tick: u64) -> bool {
        if self.finished_tick() < tick || self.published_ticks().any(|it| it < tick) {
            return false;
        }
        let scene = self.timeline.latest();
        self.snapshots().enumerate().all(|(strip, latest)| {
            scene.sources.get(strip).is_some_and(|it| it.tick >= tick)
                || scene.serial(strip) == latest.load().serial
        })
    }

    pub(crate) fn published_ticks(&self) -> impl Iterator<Item = u64> {
        (0..self.strips.len()).map(|strip| self.published_tick(strip))
    }

    pub(crate) fn strip_of_row(&self, row: i32) -> usize {
        self.seams.partition_point(|seam| seam.load(Ordering::Relaxed) as i32 <= row)
    }

    pub(crate) fn strip_at(&self, pos: Pos) -> usize {
        self.strip_of_row(self.grid.block_nearest(pos).row)
    }

    /// A strip's first row, and the first after it.
    pub(crate) fn rows_of(&self, strip: usize) -> (i32, i32) {
        let seam = |index: usize| self.seams.get(index).map(|it| it.load(Ordering::Relaxed) as i32);
        (seam(strip.wrapping_sub(1)).unwrap_or(0), seam(strip).unwrap_or(i32::MAX))
    }

    pub(crate) fn seams(&self) -> impl Iterator<Item = u32> {
        self.seams.iter().map(|seam| seam.load(Ordering::Relaxed))
    }

    /// `rows` rise. Strips that they leave over get no rows.
    pub(crate) fn set_seams(&self, rows: &[u32]) {
        for (index, seam) in self.seams.iter().enumerate() {
            let row = rows.get(index).copied().unwrap_or(self.grid.rows());
            if seam.swap(row, Ordering::Relaxed) != row {
                self.seam_moves.add(1);
            }
        }
        self.sleep.ring();
    }

    pub(crate) fn count_work(&self, row: i32, work: u64) {
        if let Some(load) = &self.load {
            load.add(row, work);
        }
    }

    pub(crate) fn count_moves(&self, mut moves: &[SharedMove]) {
        while let (Some(load), Some(first)) = (&self.load, moves.first()) {
            let belt = |it: &SharedMove| it.block.row >> self.grid.belt_shift;
            let count = moves.partition_point(|it| belt(it) == belt(first));
            load.add(first.block.row, RowLoad::MOVE * count as u64);
            moves = &moves[count..];
        }
    }

    /// Counts one more entity, unless the map is closed. Its shards keep running until it has left.
    pub(crate) fn admit(&self) -> bool {
        let admit = |residents| (residents & CLOSED == 0).then(|| residents + 1);
        self.residents.fetch_update(Ordering::AcqRel, Ordering::Acquire, admit).is_ok()
    }

    /// Checks a launch, and counts it.
    pub(crate) fn admit_projectile(&self, launch: &Launch) -> Result<()> {
        let on_map =
            |pos| if self.grid.contains(pos) { Ok(()) } else { Err(Error::OffMap { pos }) };
        launch.projectile.check()?;
        on_map(launch.projectile.from)?;
        on_map(launch.pos())?;
        let (what, limit) = ("the number of a map's projectiles", limits::PROJECTILES);
        self.projectiles.take(limit).then_some(()).ok_or(Error::Limit { what, limit: limit as u64 })
    }

    pub(crate) fn dismiss(&self) {
        self.residents.fetch_sub(1, Ordering::AcqRel);
    }

    pub(crate) fn close(&self) {
        self.residents.fetch_or(CLOSED, Ordering::AcqRel);
        self.sleep.ring();
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.residents.load(Ordering::Acquire) & CLOSED != 0
    }

    /// Closed and empty, which is for good.
    pub(crate) fn is_retired(&self) -> bool {
        self.residents.load(Ordering::Acquire) == CLOSED
    }
}
