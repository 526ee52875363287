//! Holds all that comes out of the world to the ledger: frames, events, queries and counts.

use super::client::Truth;
use super::game::Game;
use super::ledger::Footprint;
use super::{Fault, Tally, ensure};
use crate::base::entity::Kinds;
use crate::base::event::Event;
use crate::engine::shard::Instance;
use crate::world::World;

impl Game {
    pub(crate) fn instances(&self) -> Vec<std::sync::Arc<Instance>> {
        self.maps.iter().filter_map(|&map| self.world.instance(map).ok()).collect()
    }

    /// Takes the events and frames that are waiting, and checks each view that a frame leaves.
    pub(crate) fn collect(&mut self) -> Result<(), Fault> {
        for event in self.world.tick()? {
            let Event::Message { entity, bytes } = event else {
                return Err(format!("unexpected event {event:?}").into());
            };
            let number = u64::from_le_bytes(bytes[..].try_into()?);
            let open = self.echoes.entry(entity).or_default();
            let (due, id) = (open.next(), entity.id());
            ensure!(due == Some(number), "command {number} of {id} applied instead of {due:?}");
            if open.is_empty() {
                self.echoes.remove(&entity);
            }
        }
        let (mut bytes, footprints) = (Vec::new(), self.footprints());
        for frame in self.world.frames() {
            let id = frame.player() as usize;
            let client = self.clients.get_mut(id).ok_or("a frame is for no player")?;
            bytes.clear();
            frame.write_to(&mut bytes);
            let checked = client.read(&bytes, frame.restarts(), &self.tracks).and_then(|tick| {
                let (tracks, radii) = (&self.tracks, &self.radii);
                client.check(id, &Truth { tracks, footprints: &footprints, radii, tick })
            });
            let is_exact = checked.map_err(|fault| format!("a frame for {id}: {fault}"))?;
            self.tally.frames += 1;
            self.tally.exact_views += u64::from(is_exact);
        }
        Ok(())
    }

    /// Checks that a query shows each entity once and as the ledger allows. What it shows is then a
    /// bound for all frames from the tick that `next_tick` gives afterwards.
    pub(crate) fn observe(
        &mut self,
        map: usize,
        next_tick: impl Fn(&World) -> u64,
    ) -> Result<(), Fault> {
        let query = self.world.query(self.maps[map])?;
        let (ticks, mut found) =
            ((query.tick(), next_tick(&self.world)), vec![None; self.tracks.len()]);
        for entity in query.all(Kinds::ALL) {
            let (id, pos) = (entity.id(), entity.pos());
            let slot = found.get_mut(id as usize).ok_or("an id was never spawned")?;
            ensure!(slot.replace(pos).is_none(), "map {map} has {id} twice");
        }
        for (id, (track, pos)) in self.tracks.iter_mut().zip(found).enumerate() {
            track.observe((map, pos), ticks).map_err(|fault| format!("entity {id}: {fault}"))?;
        }
        Ok(())
    }

    fn footprints(&self) -> Vec<Footprint> {
        self.tracks.iter().map(|track| track.footprint(0)).collect()
    }

    pub(crate) fn forget_before(&mut self, tick: u64) {
        self.tracks.iter_mut().for_each(|track| track.forget_before(tick));
    }

    /// For a player that may have had no frame.
    pub(super) fn check_view(&mut self, id: usize) -> Result<(), Fault> {
        let footprints = &self.footprints();
        let truth = Truth { tracks: &self.tracks, footprints, radii: &self.radii, tick: 0 };
        let checked = self.clients[id].check(id, &truth);
        let is_exact = checked.map_err(|fault| format!("the view of {id}: {fault}"))?;
        self.tally.exact_views += u64::from(is_exact);
        Ok(())
    }

    /// The most times that any one id may yet leave a map or the world.
    pub(crate) fn most_departures(&self) -> usize {
        self.tracks.iter().map(|track| track.departures()).max().unwrap_or(0)
    }

    /// With no command under way: every view is exact, and nothing was lost or made twice.
    pub(crate) fn check_at_rest(&mut self) -> Result<(), Fault> {
        self.tracks.iter_mut().for_each(|track| track.settle());
        (0..self.maps.len()).try_for_each(|map| self.observe(map, |_| 0))?;
        for id in 0..self.clients.len() {
            let (role, last) = (self.roles[id], self.tracks[id].last());
            if role.entity.is_some() {
                self.check_view(id)?;
                let (got, sent) = (self.clients[id].letters, role.letters);
                ensure!(got == sent, "player {id} got {got} of {sent} letters");
            }
            let owed = self.owed_posts.iter().filter(|it| (it.1, it.2) == (id, last.stay));
            for (post, ..) in owed.filter(|_| role.entity.is_some()) {
                ensure!(self.clients[id].posts.contains(post), "player {id} never got post {post}");
            }
            self.clients[id].posts.clear();
        }
        self.owed_posts.clear();
        let lost = self.echoes.iter().min_by_key(|(entity, _)| entity.id());
        ensure!(lost.is_none(), "commands were never applied: {lost:?}");
        self.tally.rests += 1;
        Ok(())
    }

    /// What was covered so far, with the shards' own counts.
    pub(crate) fn coverage(&self) -> Tally {
        let mut tally = self.tally;
        for instance in self.instances() {
            tally.seam_moves += instance.seam_moves.get();
            for gauges in instance.strips.iter().map(|strip| &strip.gauges) {
                tally.migrations += gauges.migrations.get();
                tally.missed_ticks += gauges.missed_ticks.get();
                tally.partial_ticks += gauges.partial_ticks.get();
            }
        }
        tally
    }
}
