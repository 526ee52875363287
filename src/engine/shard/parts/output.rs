//! Makes the frames of a shard's players, or has jobs make them, and hands them to their outlets.

use std::sync::Arc;

use super::job::{Common, Errand, Job};
use super::loans::{Loan, Loans};
use super::seating::{SEATS_AT_ONCE, Seating, players_of};
use super::{Body, flag};
use crate::engine::cells::{Block, Ghost, State};
use crate::engine::metrics::{Gauges, RowLoad};
use crate::engine::shard::shared::{Env, Instance, JobSize, OutletId, Outlets};
use crate::engine::view::{Composer, Facts, Leaver, Lookout, Picture, Stage, Viewer};
use crate::sync::{Pool, Shared};
use crate::wire::Batch;

/// Whose frames are made in a tick, and from what.
pub(crate) struct Sitting<'a> {
    pub(crate) env: &'a Arc<Env>,
    pub(crate) instance: &'a Arc<Instance>,
    pub(crate) strip: usize,
    pub(crate) pictures: [&'a Picture; 2],
    pub(crate) common: &'a Shared<Common>,
    pub(crate) state: &'a State,
    /// Those who leave for another strip at the tick's end.
    pub(crate) emigrants: &'a [Ghost],
}

impl Sitting<'_> {
    pub(crate) fn stage(&self) -> Stage<'_> {
        Stage::new(self.env.facts(self.instance), self.pictures, &self.common.progress)
    }
}

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) common: Option<Shared<Common>>,
    pub(crate) lookout: Lookout,
    seating: Seating,
    /// Someone may need a frame, or a watcher its events, even if no shard has published.
    pub(crate) is_due: bool,
    pub(crate) batches: Pool<Batch>,
    /// The last tick's, for a driver that takes the game's frames itself.
    pub(crate) kept: Vec<Shared<Batch>>,
    pub(crate) leavers: Vec<Leaver>,
    ended: Vec<(u16, u64)>,
    /// The outlets that had no room, and those whose players have yet to be muted for that.
    muted: Vec<u16>,
    full: Vec<u16>,
    /// What its last frames took, which decides into how many jobs the next are cut.
    work: u64,
    /// Made when it first needs jobs.
    loans: Option<Box<Loans>>,
    emigrants: Vec<(Block, u32)>,
}

impl Output {
    /// Whether the player's last frame is in an overdue job. Until that is back, no other shard may
    /// have the player, nor another entity its id.
    #[inline]
    pub(crate) fn is_overdue(&self, handle: u32) -> bool {
        self.loans.as_ref().is_some_and(|loans| loans.is_overdue(handle))
    }

    /// Tells a despawned player's outlet, after its last frame.
    pub(crate) fn end(&mut self, handle: u32, outlet: u16, address: u64) {
        match &mut self.loans {
            Some(loans) if loans.is_overdue(handle) => {
                loans.ended.push((handle, (outlet, address)))
            }
            _ => self.ended.push((outlet, address)),
        }
    }

    pub(crate) fn see_off(&mut self, handle: u32, leaver: Leaver) {
        match &mut self.loans {
            Some(loans) if loans.is_overdue(handle) => loans.leavers.push((handle, leaver)),
            _ => self.leavers.push(leaver),
        }
    }

    pub(crate) fn note_muted(&mut self, outlet: u16) {
        if !self.muted.contains(&outlet) {
            self.muted.push(outlet);
        }
    }

    /// Whether a despawned player, or its outlet, is to be told something.
    pub(crate) fn has_farewells(&self) -> bool {
        !self.ended.is_empty() || !self.leavers.is_empty()
    }

    pub(crate) fn is_clear(&self) -> bool {
        !self.has_farewells() && !self.has_overdue_jobs()
    }

    pub(crate) fn has_overdue_jobs(&self) -> bool {
        self.loans.as_ref().is_some_and(|loans| loans.has_overdue())
    }

    /// Whether it owes no one anything. A new one would then do in its place.
    pub(crate) fn is_idle(&self, outlets: &Outlets) -> bool {
        let is_closed = |&outlet: &u16| outlets.get(outlet).is_none_or(|it| it.is_closed());
        !self.is_due && self.is_clear() && self.muted.iter().all(is_closed)
    }

    pub(crate) fn unmute(&mut self, outlets: &Outlets, bodies: &mut [Body]) {
        let has_room = |outlet: &mut u16| outlets.get(*outlet).is_some_and(|it| it.has_room());
        for outlet in self.muted.extract_if(.., has_room) {
            for body in bodies.iter_mut().filter(|it| it.is(flag::MUTED) && it.outlet == outlet) {
                body.flags = body.flags & !flag::MUTED | flag::OWN_FRAME;
                self.is_due = true;
            }
        }
    }

    /// The players of an outlet that has no room start afresh once it has: no queue grows, and no
    /// client holds a view with a frame missing.
    fn mute_full(&mut self, bodies: &mut [Body]) {
        self.full.sort_unstable();
        self.full.dedup();
        while let Some(outlet) = self.full.pop() {
            self.note_muted(outlet);
            for body in bodies.iter_mut().filter(|it| it.is(flag::LINKED) && it.outlet == outlet) {
                body.set(flag::MUTED, true);
                body.edit_viewer(Viewer::restart);
            }
        }
    }

    /// Into how many jobs the frames of so many players would be cut. One means none.
    pub(crate) fn job_count(&self, players: usize, size: JobSize) -> usize {
        let work = self.work.max(RowLoad::SHARED_FRAME * players as u64);
        ((work / size.least_work) as usize).min(size.most_jobs).min(players).max(1)
    }

    /// Makes and sends the frames, but for those that it gives to `lend` as jobs.
    pub(crate) fn compose(
        &mut self,
        sitting: &Sitting<'_>,
        (bodies, composer): (&mut [Body], &mut Composer),
        lend: &mut dyn FnMut(Box<Job>),
    ) {
        let &Sitting { env, instance, strip, state, common, .. } = sitting;
        let players = state.belts.iter().map(|belt| belt.cells.players.len()).sum();
        let jobs = self.job_count(players, env.settings.jobs);
        self.work = 0;
        if jobs > 1 {
            self.seat_emigrants(sitting, bodies);
            // Those who have a seat take no second one.
            let mark = |bodies: &mut [Body], seated: &[(Block, u32)], on| {
                seated.iter().for_each(|it| bodies[it.1 as usize].set(flag::OVERDUE, on));
            };
            mark(bodies, &self.emigrants, true);
            self.lend_all(sitting, (players, jobs), bodies, lend);
            mark(bodies, &self.emigrants, false);
        }
        let (stage, belts) = (sitting.stage(), if jobs > 1 { &[] } else { &state.belts[..] });
        let batch = self.batches.lend(|batch| {
            batch.begin(sitting.pictures[1].tick);
            batch.ended.append(&mut self.ended);
            let mut belts = belts.iter().peekable();
            while !self.seating.seats.is_empty() || belts.peek().is_some() {
                while let Some(belt) = belts.next_if(|_| self.seating.seats.len() < SEATS_AT_ONCE) {
                    self.seating.add(players_of(belt, 0..belt.cells.players.len()), strip, bodies);
                }
                let seats = &mut self.seating.seats;
                self.work += common.compose((&stage, env, instance), seats, (composer, batch));
                self.is_due |= self.seating.give_back(bodies, &instance.grid);
            }
            self.leavers.drain(..).for_each(|leaver| Composer::see_off(&stage, &leaver, batch));
        });
        instance.strips[strip].gauges.frame_bytes.add(batch.frame_bytes);
        env.outlets.deliver(&batch, &mut self.full);
        let is_open = |outlet| env.outlets.get(outlet).is_some_and(|it| !it.is_closed());
        self.ended
            .extend(batch.ended.iter().filter(|it| self.full.contains(&it.0) && is_open(it.0)));
        self.kept.extend(is_kept(&env.outlets).then_some(batch));
    }

    /// Their convoy cannot wait for a job, so the shard makes their frames itself.
    fn seat_emigrants(&mut self, sitting: &Sitting<'_>, bodies: &mut [Body]) {
        let grid = &sitting.instance.grid;
        let slots = sitting.emigrants.iter().map(|ghost| ghost.slot);
        let players = slots.filter(|&slot| bodies[slot as usize].is(flag::PLAYER));
        self.emigrants.clear();
        self.emigrants.extend(players.map(|it| (grid.block_of(sitting.state.motions.at(it)), it)));
        self.emigrants.sort_unstable_by_key(|(block, _)| (block.row >> grid.belt_shift, block.col));
        self.seating.add(self.emigrants.iter().copied(), sitting.strip, bodies);
    }

    /// Cuts the players, in the order of belts and columns, into runs of the same length.
    fn lend_all(
        &mut self,
        sitting: &Sitting<'_>,
        (players, jobs): (usize, usize),
        bodies: &mut [Body],
        lend: &mut dyn FnMut(Box<Job>),
    ) {
        let &Sitting { env, instance, strip, pictures, .. } = sitting;
        let loans =
            self.loans.get_or_insert_with(|| Box::new(Loans::new(env.settings.jobs.most_jobs)));
        loans.all.resize_with(loans.all.len().max(jobs), Loan::default);
        (loans.lent, loans.out) = (jobs, jobs);
        let (mut belts, mut first) = (&sitting.state.belts[..], 0);
        for (index, loan) in loans.all[..jobs].iter_mut().enumerate() {
            let mut job = loan.job.take().unwrap_or_else(|| Box::new(Job::new(env, instance)));
            let mut room = players * (index + 1) / jobs - players * index / jobs;
            while room > 0 {
                let (belt, all) = (&belts[0], belts[0].cells.players.len());
                let end = all.min(first + room);
                job.seating.add(players_of(belt, first..end), strip, bodies);
                room -= end - first;
                (belts, first) = if end == all { (&belts[1..], 0) } else { (belts, end) };
            }
            // Only in real time can a job be overdue.
            if env.reports.is_some() {
                loan.note(&job);
            }
            let (common, home) = (Shared::clone(sitting.common), loans.home.clone());
            job.errand = Some(Errand { pictures: pictures.map(Picture::clone), common, home });
            job.label = (pictures[1].tick, index);
            lend(job);
        }
    }

    /// Takes in the jobs that are back, and says whether all of this tick's are.
    pub(crate) fn take_back(
        &mut self,
        (tick, instance, gauges): (u64, &Instance, &Gauges),
        bodies: &mut [Body],
    ) -> bool {
        let Some(loans) = &mut self.loans else { return true };
        while let Ok(mut job) = loans.returns.try_recv() {
            gauges.jobs.add(1);
            gauges.job_nanos.add(job.nanos);
            gauges.busy_nanos.add(job.nanos);
            gauges.frame_bytes.add(job.batch.as_ref().map_or(0, |batch| batch.frame_bytes));
            self.work += std::mem::take(&mut job.work);
            if loans.out == 0 || job.label.0 != tick {
                loans.stragglers.push(job);
                continue;
            }
            self.full.append(&mut job.full);
            self.is_due |= job.seating.give_back(bodies, &instance.grid);
            let index = job.label.1;
            loans.all[index].job = Some(job);
            loans.out -= 1;
        }
        loans.out == 0
    }

    /// Before a tick's frames, which follow on from `last`: for the players whose overdue jobs are back.
    pub(crate) fn catch_up(&mut self, last: (&Picture, &Facts<'_>), bodies: &mut [Body]) {
        let Some(loans) = self.loans.as_mut().filter(|it| !it.stragglers.is_empty()) else {
            return;
        };
        while let Some(mut job) = loans.stragglers.pop() {
            loans.catch_up(&mut job, last, bodies);
            self.full.append(&mut job.full);
        }
        loans.release(&mut self.leavers, &mut self.ended);
        self.mute_full(bodies);
        self.is_due = true;
    }

    /// Ends the making of the frames of `picture`. The jobs that are still out are overdue.
    pub(crate) fn close(
        &mut self,
        (picture, outlets, gauges): (&Picture, &Outlets, &Gauges),
        bodies: &mut [Body],
    ) {
        if let Some(loans) = &mut self.loans {
            if loans.out > 0 {
                gauges.overdue_jobs.add(loans.out as u64);
                loans.give_up(picture, bodies);
            }
            let batches =
                loans.all[..loans.lent].iter_mut().filter_map(|it| it.job.as_mut()?.batch.take());
            self.kept.extend(batches.filter(|_| is_kept(outlets)));
            loans.tidy(picture.tick);
        }
        match self.common.as_mut().and_then(Shared::get_mut) {
            Some(common) => common.progress.release(),
            None => self.common = None,
        }
        self.mute_full(bodies);
    }
}

/// Whether the driver takes the game's frames from the shards itself.
fn is_kept(outlets: &Outlets) -> bool {
    outlets.get(OutletId::GAME.index()).is_none()
}
