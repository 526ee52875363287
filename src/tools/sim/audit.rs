//! Holds all that comes out of the world to the ledger: frames, events, queries and counts.

use std::sync::Arc;

use super::foresight::Outcome;
use super::game::Game;
use super::ledger::{Footprint, Track};
use super::truth::Truth;
use super::views::{Finding, check_watched};
use super::{Fault, Tally, ensure};
use crate::base::entity::Kinds;
use crate::base::event::Event;
use crate::base::task::TaskEnd;
use crate::engine::shard::Instance;
use crate::world::World;

/// The ticks that level of detail, and the smallest budget, may take to bring a view up to date.
const PATIENCE: (usize, usize) = (8, 150);

impl Game {
    pub(crate) fn instances(&self) -> Vec<Arc<Instance>> {
        self.maps.iter().filter_map(|&map| self.world.instance(map).ok()).collect()
    }

    /// Takes the events and frames that are waiting, and checks each view that a frame leaves.
    pub(crate) fn collect(&mut self) -> Result<(), Fault> {
        self.world.tick()?.into_iter().try_for_each(|event| self.hear(event))?;
        let (mut bytes, footprints) = (Vec::new(), self.footprints());
        let (tracks, arenas) = (&self.tracks[..], &self.arenas[..]);
        let truth = Truth { tracks, footprints: &footprints, arenas, tick: 0, is_at_rest: false };
        for frame in self.world.frames() {
            let id = frame.player() as usize;
            let client = self.clients.get_mut(id).ok_or("a frame is for no player")?;
            bytes.clear();
            frame.write_to(&mut bytes);
            let mut check = || {
                let truth = Truth { tick: client.read(&bytes, frame.restarts(), &truth)?, ..truth };
                if !client.has_last_words(id, &truth) {
                    let has_checksum = client.view.update().checked;
                    ensure!(has_checksum || !self.insists_on_checksums, "it has no checksum");
                    client.follow(&truth)?;
                    client.check_told_additions(id, &truth)?;
                    count(&mut self.tally, client.check(id, &truth)?);
                }
                self.mail.receive(id, client, &truth)
            };
            check().map_err(|fault: Fault| format!("a frame for {id}: {fault}"))?;
            self.tally.frames += 1;
            self.tally.messages += client.view.update().messages.len() as u64;
        }
        Ok(())
    }

    fn hear(&mut self, event: Event) -> Result<(), Fault> {
        let (entity, outcome) = match event {
            Event::Message { entity, ref bytes, .. } => match bytes[..].try_into() {
                Ok(number) => (entity, Outcome::Echo(u64::from_le_bytes(number))),
                Err(_) => (entity, Outcome::NewWatch),
            },
            Event::Moved { entity, to, .. } => (entity, Outcome::Moved(to)),
            Event::Corrected { entity, reason, .. } => (entity, Outcome::Corrected(reason)),
            Event::Refused { entity, .. } => (entity, Outcome::Refused),
            Event::Arrived { entity } => (entity, Outcome::Arrived),
            Event::Respawned { entity } => (entity, Outcome::Respawned),
            Event::Attached { entity, .. } => (entity, Outcome::Attached),
            Event::Detached { entity, .. } => (entity, Outcome::Detached),
            _ => return self.add_up(event),
        };
        let (id, open) = (entity.id(), self.outcomes.entry(entity).or_default());
        let due = open.pop_front();
        ensure!(
            due == Some(outcome),
            "{id} has the wrong event; {event:?} came instead of {due:?}"
        );
        if open.is_empty() {
            self.outcomes.remove(&entity);
        }
        match outcome {
            Outcome::NewWatch => _ = self.watched.insert(entity, Default::default()),
            Outcome::Arrived | Outcome::Respawned | Outcome::Attached => self
                .seats
                .group_of(id as usize)
                .into_iter()
                .for_each(|it| self.tracks[it].confirm()),
            _ => {}
        }
        Ok(())
    }

    /// Takes an event that no one command causes.
    fn add_up(&mut self, event: Event) -> Result<(), Fault> {
        let follows = match event {
            Event::ViewEnter { viewer, entity } | Event::ViewLeave { viewer, entity } => {
                self.tally.watch_events += 1;
                match (self.watched.get_mut(&viewer), self.lives.get(&entity), &event) {
                    (Some(view), Some(&life), Event::ViewEnter { .. }) => view.insert(life),
                    (Some(view), Some(life), _) => view.remove(life),
                    _ => false,
                }
            }
            Event::RegionEnter { entity, ref name } => {
                self.inside.insert((entity, Arc::clone(name)))
            }
            Event::RegionLeave { entity, ref name } => {
                self.inside.remove(&(entity, Arc::clone(name)))
            }
            Event::SafeZoneBound { entity, ref name } => {
                self.inside.contains(&(entity, Arc::clone(name)))
            }
            Event::HazardHit { entity, .. } => self.lives.contains_key(&entity),
            Event::AtPortal { entity, map, ref portal, .. } => {
                let props = self.number_of(map).map(|number| &self.props[number]);
                self.lives.contains_key(&entity)
                    && props.is_some_and(|it| it.portals_ever.contains(portal))
            }
            Event::TaskEnded { entity, cause: TaskEnd::Lost | TaskEnd::Left } => {
                let open = self.open_tasks.entry(entity).or_default();
                open.checked_sub(1).map(|rest| *open = rest).is_some()
            }
            Event::ProjectileHit { entity, projectile, .. } => {
                self.shots.hit(projectile, entity.id())
            }
            Event::ProjectileEnded { projectile, .. } => {
                self.shots.end(projectile, self.world.now())
            }
            _ => false,
        };
        ensure!(follows, "an event does not follow from those before; {event:?}");
        Ok(())
    }

    /// Checks that a query shows each entity once and as the ledger allows. What it shows is then a
    /// bound for all frames from the tick that `next_tick` gives afterwards.
    pub(crate) fn observe(
        &mut self,
        map: usize,
        next_tick: impl Fn(&World) -> u64,
    ) -> Result<(), Fault> {
        self.observe_first(self.tracks.len(), map, next_tick)
    }

    /// Likewise for a map that only the lowest `ids` ever come to.
    pub(crate) fn observe_first(
        &mut self,
        ids: usize,
        map: usize,
        next_tick: impl Fn(&World) -> u64,
    ) -> Result<(), Fault> {
        let query = self.world.query(self.maps[map])?;
        let (ticks, mut found) = ((query.tick(), next_tick(&self.world)), vec![None; ids]);
        for entity in query.all(Kinds::ALL) {
            let (id, pos) = (entity.id(), entity.pos());
            let slot =
                found.get_mut(id as usize).ok_or("a map has an id that was never sent there")?;
            ensure!(slot.replace(pos).is_none(), "map {map} has {id} twice");
        }
        for (id, (track, pos)) in self.tracks.iter_mut().zip(found).enumerate() {
            track.observe((map, pos), ticks).map_err(|fault| format!("entity {id}: {fault}"))?;
        }
        Ok(())
    }

    fn footprints(&self) -> Vec<Footprint> {
        self.tracks.iter().map(Track::footprint).collect()
    }

    pub(crate) fn forget_before(&mut self, tick: u64) {
        self.tracks.iter_mut().for_each(|track| track.forget_before(tick));
    }

    fn truth<'a>(&'a self, footprints: &'a [Footprint], is_at_rest: bool) -> Truth<'a> {
        Truth { tracks: &self.tracks, footprints, arenas: &self.arenas, tick: 0, is_at_rest }
    }

    /// The views of those of `ids` that are players or watch, whether or not they had a frame or an event.
    pub(super) fn check_views(&mut self, ids: &[usize], is_at_rest: bool) -> Result<(), Fault> {
        let (footprints, mut tally) = (self.footprints(), self.tally);
        let truth = self.truth(&footprints, is_at_rest);
        for &id in ids {
            if let Some(client) = self.clients.get(id) {
                let checked = client.check(id, &truth);
                count(&mut tally, checked.map_err(|fault| format!("the view of {id}: {fault}"))?);
            }
            let watcher =
                self.roles[id].entity.filter(|_| truth.facts(id).all(|it| it.looks.watches));
            if let Some(held) = watcher.and_then(|it| self.watched.get(&it)) {
                check_watched(id, held, &truth)?;
            }
        }
        self.tally = tally;
        Ok(())
    }

    /// Whether a respawn, or the end of a walk, is still to come.
    pub(crate) fn is_waiting(&self) -> bool {
        self.tracks.iter().any(|track| track.last().is_awaited)
    }

    /// All commands must have been applied.
    pub(crate) fn settle(&mut self) {
        self.tracks.iter_mut().for_each(Track::settle);
    }

    /// Whether, this many ticks after the world has settled, a view is rightly still behind.
    pub(crate) fn is_catching_up(&self, ticks: usize) -> bool {
        let footprints = self.footprints();
        self.clients.iter().enumerate().any(|(id, client)| {
            let looks = self.tracks[id].last().looks;
            self.roles[id].entity.is_some()
                && (looks.has_detail && ticks < PATIENCE.0
                    || looks.has_budget && ticks < PATIENCE.1)
                && client.check(id, &self.truth(&footprints, true)).is_err()
        })
    }

    /// The most times that any one id may yet leave a map or the world.
    pub(crate) fn most_departures(&self) -> usize {
        self.tracks.iter().map(|track| track.departures()).max().unwrap_or(0)
    }

    /// With no command under way, and every frame up to `tick` read: every view is exact, and nothing
    /// was lost or made twice.
    pub(crate) fn check_at_rest(&mut self, tick: u64) -> Result<(), Fault> {
        (0..self.maps.len()).try_for_each(|map| self.observe(map, |_| 0))?;
        let alive =
            Vec::from_iter((0..self.roles.len()).filter(|&id| self.roles[id].entity.is_some()));
        self.check_views(&alive, true)?;
        for &id in alive.iter().take_while(|&&id| id < self.clients.len()) {
            self.check_client(id, tick).map_err(|fault| format!("player {id} at rest: {fault}"))?;
        }
        self.mail.check_at_rest()?;
        let lost = self.outcomes.first_key_value().map(|(entity, open)| (entity.id(), open));
        ensure!(lost.is_none(), "events never came; {lost:?}");
        self.check_regions(&alive)?;
        let roles = &self.roles;
        self.lives.retain(|&entity, _| roles[entity.id() as usize].entity == Some(entity));
        self.watched.retain(|entity, _| self.lives.contains_key(entity));
        self.open_tasks.retain(|entity, _| self.lives.contains_key(entity));
        self.shots.forget_before(tick);
        self.tally.rests += 1;
        Ok(())
    }

    fn check_client(&self, id: usize, tick: u64) -> Result<(), Fault> {
        let client = &self.clients[id];
        ensure!(!client.awaits_enter, "its refresh never came");
        let mover =
            self.seats.helm_of(id, &|it| self.roles[it].is_rooted).map(|it| self.roles[it.0]);
        let (told, due) =
            (client.view.speeds(), mover.filter(|it| !it.is_rooted).map_or((0, 0), |it| it.speeds));
        ensure!((told.walk, told.run) == due, "it has the wrong speeds; {told:?}, not {due:?}");
        let (map, gaze) = (client.map()?, client.gazes(id, &self.truth(&[], true))?[0]);
        self.shots.check((&client.view, &gaze), (map, &self.arenas[map]), tick)?;
        client.check_ground(id, &self.truth(&[], true), &self.props[client.map()?], tick)
    }

    /// The events add up to the regions that each actor stands in.
    fn check_regions(&self, alive: &[usize]) -> Result<(), Fault> {
        let mut open = self.inside.clone();
        for (role, last) in alive.iter().map(|&id| (self.roles[id], self.tracks[id].last())) {
            let Some((entity, spot)) = role
                .entity
                .zip(last.spot)
                .filter(|_| role.is_actor && last.looks.eye == Default::default())
            else {
                continue;
            };
            for (name, _) in
                self.props[spot.map].regions.iter().filter(|it| it.1.contains(spot.pos))
            {
                let has_entered = open.remove(&(entity, name.as_str().into()));
                ensure!(has_entered, "{} never entered region {name}", entity.id());
            }
        }
        let stuck = open.iter().map(|(entity, name)| (entity.id(), name)).min();
        ensure!(stuck.is_none(), "an actor never left a region; {stuck:?}");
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
                tally.jobs += gauges.jobs.get();
                tally.overdue_jobs += gauges.overdue_jobs.get();
                tally.partial_ticks += gauges.partial_ticks.get();
            }
        }
        tally
    }
}

fn count(tally: &mut Tally, finding: Finding) {
    tally.exact_views += u64::from(finding.is_exact);
    tally.lagging_views += u64::from(finding.is_lagging);
    tally.riders_held += finding.riders_held;
}
