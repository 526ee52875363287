//! A shard's books on the jobs that it has lent out.
//!
//! A job that is not back by the end of its tick is *overdue*, and so are its players. They stay on
//! this shard and get no other frame, which keeps their frames in order. A stand-in takes the edits of
//! each viewer that the job holds. Once it is back they catch up, from the picture of its frames.

use rustc_hash::FxHashSet;

use super::job::Job;
use super::{Body, flag};
use crate::base::limits;
use crate::engine::view::{Facts, Leaver, Limits, Picture, Viewer};
use crate::sync::primitives::{self, Receiver, Sender};

/// One of a tick's jobs. It keeps its index from tick to tick, and so buffers of the right size.
#[derive(Default)]
pub(super) struct Loan {
    /// None while it is out.
    pub(super) job: Option<Box<Job>>,
    /// Those of its seats.
    slots: Vec<u32>,
    /// By slot, for the viewers that have any.
    limits: Vec<(u32, Limits)>,
}

impl Loan {
    /// Notes what the shard must know of `job`, should that be overdue.
    pub(super) fn note(&mut self, job: &Job) {
        self.slots.clear();
        self.slots.extend(job.seating.seats.iter().map(|seat| seat.place.slot()));
        self.limits.clear();
        let limits = job.seating.viewers().map(|(slot, viewer)| (slot, viewer.limits()));
        self.limits.extend(limits.filter(|it| it.1 != Limits::default()));
    }
}

struct Overdue {
    label: (u64, usize),
    picture: Picture,
    /// Those of its seats.
    handles: Vec<u32>,
}

pub(super) struct Loans {
    pub(super) home: Sender<Box<Job>>,
    pub(super) returns: Receiver<Box<Job>>,
    pub(super) all: Vec<Loan>,
    /// How many of `all` this tick has used, and how many of those are out.
    pub(super) lent: usize,
    pub(super) out: usize,
    /// The most that were lent in one tick since the last trim.
    peak: usize,
    overdue: Vec<Overdue>,
    /// Overdue jobs that came back while this tick's were awaited.
    pub(super) stragglers: Vec<Box<Job>>,
    overdue_players: FxHashSet<u32>,
    /// What must follow the overdue frames of players that were despawned, by handle.
    pub(super) leavers: Vec<(u32, Leaver)>,
    pub(super) ended: Vec<(u32, (u16, u64))>,
}

impl Loans {
    const TRIM_TICKS: u64 = 128;

    pub(super) fn new(most_jobs: usize) -> Loans {
        // Each thread holds one overdue job at most.
        let (home, returns) = primitives::bounded(most_jobs + limits::SHARDS);
        Loans {
            home,
            returns,
            all: Vec::new(),
            lent: 0,
            out: 0,
            peak: 0,
            overdue: Vec::new(),
            stragglers: Vec::new(),
            overdue_players: FxHashSet::default(),
            leavers: Vec::new(),
            ended: Vec::new(),
        }
    }

    pub(super) fn has_overdue(&self) -> bool {
        !self.overdue.is_empty()
    }

    pub(super) fn is_overdue(&self, handle: u32) -> bool {
        self.overdue_players.contains(&handle)
    }

    /// Stops waiting for the jobs that are still out, whose frames are of `picture`.
    #[cold]
    pub(super) fn give_up(&mut self, picture: &Picture, bodies: &mut [Body]) {
        let lent = self.all[..self.lent].iter().enumerate();
        for (index, loan) in lent.filter(|(_, loan)| loan.job.is_none()) {
            let stand_in = |limits| Box::new(Viewer::stand_in(limits));
            for &(slot, limits) in &loan.limits {
                bodies[slot as usize].extra().viewer = Some(stand_in(limits));
            }
            let mut handles = Vec::new();
            for &slot in &loan.slots {
                let body = &mut bodies[slot as usize];
                let viewer = body.extra().viewer.get_or_insert_with(|| stand_in(Limits::default()));
                viewer.stay_at(picture);
                body.set(flag::OVERDUE, true);
                handles.push(body.handle);
            }
            self.overdue_players.extend(&handles);
            self.overdue.push(Overdue {
                label: (picture.tick, index),
                picture: picture.clone(),
                handles,
            });
        }
        self.out = 0;
    }

    /// Readies the players of an overdue job for the shard's next frames, which follow on from `last`.
    #[cold]
    pub(super) fn catch_up(
        &mut self,
        job: &mut Job,
        (last, facts): (&Picture, &Facts<'_>),
        bodies: &mut [Body],
    ) {
        let Some(index) = self.overdue.iter().position(|it| it.label == job.label) else { return };
        let Overdue { picture, handles, .. } = self.overdue.swap_remove(index);
        let has_missed_any = !picture.is_same_as(last);
        for (seat, handle) in job.seating.seats.drain(..).zip(handles) {
            self.overdue_players.remove(&handle);
            // As for one that is muted: no last frame follows one that its outlet had no room for.
            if job.full.contains(&seat.outlet) {
                self.leavers.retain(|it| it.0 != handle);
            }
            let body = &mut bodies[seat.place.slot() as usize];
            // One that has left the map starts afresh, if it goes on at all.
            if body.handle != handle {
                continue;
            }
            body.flags = body.flags & !flag::OVERDUE | flag::OWN_FRAME;
            let Some(viewer) = body.viewer_if_any() else { continue };
            if let Some(lent) = seat.viewer {
                viewer.take_over(*lent);
            }
            if has_missed_any {
                viewer.leave_picture(handle, &picture, facts);
            } else {
                viewer.go_on();
            }
        }
    }

    /// The despawned players whose overdue frames have now been sent, and their links.
    pub(super) fn release(&mut self, leavers: &mut Vec<Leaver>, ended: &mut Vec<(u16, u64)>) {
        let is_free = |handle: u32| !self.overdue_players.contains(&handle);
        leavers.extend(self.leavers.extract_if(.., |it| is_free(it.0)).map(|it| it.1));
        ended.extend(self.ended.extract_if(.., |it| is_free(it.0)).map(|it| it.1));
    }

    /// Call it at the end of each tick. It lets go of the jobs that a crowd once needed.
    pub(super) fn tidy(&mut self, tick: u64) {
        self.peak = self.peak.max(std::mem::take(&mut self.lent));
        if tick.is_multiple_of(Loans::TRIM_TICKS) {
            self.all.truncate(std::mem::take(&mut self.peak));
        }
    }
}
