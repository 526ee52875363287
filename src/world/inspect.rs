//! Looking into a running world without delaying it: each shard's numbers, and a map held still.

use std::sync::Arc;
use std::time::Duration;

use super::handle::World;
use crate::base::entity::{MapId, Reason};
use crate::engine::shard::Instance;

/// One shard's numbers at one moment. Totals count from when its map was opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardStats {
    /// The map that it runs a strip of.
    pub map: MapId,
    /// That map's name.
    pub map_name: Arc<str>,
    /// Which strip, from 0 at the top.
    pub shard: usize,
    /// The entities that it owns.
    pub entities: u64,
    /// The players among them.
    pub players: u64,
    /// The commands that wait for it.
    pub queued: u64,
    /// The finished ticks that it has not published. A healthy shard has none.
    pub ticks_behind: u64,
    /// The work of its last tick, without waits: none while its map sleeps. It includes the frames
    /// that other threads made for it, so it can exceed a tick. Measured in real time only.
    pub tick_time: Duration,
    /// The total of its ticks' work. When stepped, measured only on a map with several shards.
    pub busy_time: Duration,
    /// The ticks that it skipped because it was late.
    pub missed_ticks: u64,
    /// The ticks whose frames it made while another shard of the map was late.
    pub partial_ticks: u64,
    /// The entities that it handed to another shard, of this map or another.
    pub migrations: u64,
    /// The bytes of the frames that it made.
    pub frame_bytes: u64,
    corrections: [u64; 5],
}

impl ShardStats {
    /// The steps that it refused, for each reason.
    pub fn corrections(&self) -> impl Iterator<Item = (Reason, u64)> {
        (0..).map_while(Reason::from_code).zip(self.corrections)
    }
}

impl World {
    /// The numbers of every shard of every open map. It takes no lock and delays no shard.
    pub fn stats(&self) -> Vec<ShardStats> {
        let instances = self.maps().into_iter().filter_map(|map| self.instance(map).ok());
        instances.flat_map(|instance| self.stats_of(&instance)).collect()
    }

    pub(crate) fn stats_of(&self, instance: &Instance) -> Vec<ShardStats> {
        let now = self.now();
        let strips = instance.strips.iter().enumerate();
        strips
            .map(|(shard, strip)| ShardStats {
                map: instance.id,
                map_name: Arc::clone(&instance.name),
                shard,
                entities: strip.gauges.entities.get(),
                players: strip.gauges.players.get(),
                queued: strip.commands.len() as u64,
                ticks_behind: now.saturating_sub(instance.published_tick(shard)),
                tick_time: Duration::from_nanos(strip.gauges.tick_nanos.get()),
                busy_time: Duration::from_nanos(strip.gauges.busy_nanos.get()),
                missed_ticks: strip.gauges.missed_ticks.get(),
                partial_ticks: strip.gauges.partial_ticks.get(),
                migrations: strip.gauges.migrations.get(),
                frame_bytes: strip.gauges.frame_bytes.get(),
                corrections: strip.gauges.corrections.each_ref().map(|count| count.get()),
            })
            .collect()
    }
}

#[cfg(feature = "admin")]
pub(crate) use for_admin::FrozenMap;

#[cfg(feature = "admin")]
mod for_admin {
    use std::sync::{Arc, OnceLock};
    use std::time::{Duration, Instant};

    use crate::base::entity::{Entity, MapId};
    use crate::base::error::Result;
    use crate::engine::cells::Scene;
    use crate::engine::movement::Ground;
    use crate::engine::shard::{Action, Instance};
    use crate::engine::sight::{Survey, Walls};
    use crate::engine::view::Holding;
    use crate::sync::{Routes, Shared};
    use crate::world::handle::{Driver, World};

    /// A real-time map at the end of its last finished tick.
    pub(crate) struct FrozenMap<'a> {
        pub(crate) instance: Arc<Instance>,
        pub(crate) tick: u64,
        scene: Shared<Scene>,
        ground: Shared<Ground>,
        routes: &'a Routes,
    }

    impl FrozenMap<'_> {
        pub(crate) fn survey(&self) -> Survey<'_, Scene> {
            let (grid, map) = (&self.instance.grid, self.instance.id.index);
            Survey {
                parts: &*self.scene,
                grid,
                routes: self.routes,
                map,
                walls: Walls::of(grid, &self.ground.terrain),
            }
        }
    }

    impl World {
        pub(crate) fn frozen(&self, map: MapId) -> Result<FrozenMap<'_>> {
            let instance = self.instance(map)?;
            let (tick, scene) = instance.latest_scene();
            let ground = instance.ground.in_use();
            Ok(FrozenMap { instance, tick, scene, ground, routes: &self.core.env.routes })
        }

        /// The cause, once the workers have stopped.
        pub(crate) fn check_running(&self) -> Result<()> {
            match &self.driver {
                Driver::Stepped(driver) => driver.check_running(),
                Driver::RealTime(driver) => driver.check_running(),
            }
        }

        /// What a player's client holds. Only its shard knows, so this waits for the next tick; none
        /// if the shard is late.
        pub(crate) fn holding(&mut self, player: Entity) -> Option<Holding> {
            let instance = self.instance(self.map_of(player)?).ok()?;
            // Questions that piled up for a stalled shard would use up the player's share of its queue.
            if self.stats_of(&instance).iter().any(|shard| shard.ticks_behind > 2) {
                return None;
            }
            let answer = Arc::new(OnceLock::new());
            self.command(player, Action::Probe(Arc::clone(&answer))).ok()?;
            let deadline = Instant::now() + 2 * self.tick_length() + Duration::from_millis(500);
            while Arc::strong_count(&answer) > 1 && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(4));
            }
            answer.get().cloned()
        }
    }
}
