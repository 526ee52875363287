//! How a map with nothing to do falls asleep, and is woken, with no lock and no lost wake-up.
//!
//! Each idle shard *votes*, and the map is asleep once all have. Whoever gives it work *rings*,
//! which strikes out the votes, and if the map was asleep tells the workers that keep its shards.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::base::limits;
use crate::sync::primitives::{self, AtomicBool, AtomicU32, AtomicU64, Ordering};

const WORDS: usize = if cfg!(loom) { 1 } else { limits::MAPS / 64 };
/// In `Sleep::votes`, below the round.
const COUNT: u64 = 0xFF;
/// In a bed, above the worker.
const IN_BED: u32 = 1 << 31;
const _: () = assert!(limits::SHARDS as u64 <= COUNT);

/// How one worker learns which of its sleeping maps have work.
pub(crate) struct Bell {
    /// A bit for each map's index.
    maps: Box<[AtomicU64]>,
    has_rung: AtomicBool,
    /// The last tick that the worker's sleeping shards had no part in. Only the worker writes it.
    passed: CachePadded<AtomicU64>,
}

impl Bell {
    pub(crate) fn for_workers(count: usize) -> Arc<[Bell]> {
        let bell = |_| Bell {
            maps: (0..WORDS).map(|_| AtomicU64::new(0)).collect(),
            has_rung: AtomicBool::new(false),
            passed: CachePadded::new(AtomicU64::new(0)),
        };
        (0..count).map(bell).collect()
    }

    fn ring(&self, map: u16) {
        // Both pair with the Acquires in `answer`: the woken shard finds its work.
        self.maps[usize::from(map) / 64].fetch_or(1 << (map % 64), Ordering::Release);
        self.has_rung.swap(true, Ordering::Release);
    }

    /// Visits the maps that it was rung for since the last call. Some may be awake.
    pub(crate) fn answer(&self, mut wake: impl FnMut(u16)) {
        if !self.has_rung.swap(false, Ordering::Acquire) {
            return;
        }
        for (index, word) in self.maps.iter().enumerate() {
            if word.load(Ordering::Relaxed) != 0 {
                let bits = word.swap(0, Ordering::Acquire);
                let rung = (0..64).filter(|bit| bits & 1 << bit != 0);
                rung.for_each(|bit| wake((index * 64 + bit) as u16));
            }
        }
    }

    /// Says that the shards which still sleep are done with `tick`.
    pub(crate) fn pass(&self, tick: u64) {
        // Pairs with the Acquire in `slept_through`: who reads the tick finds who got up for it.
        self.passed.store(tick, Ordering::Release);
    }

    /// For the worker itself.
    pub(crate) fn passed(&self) -> u64 {
        self.passed.load(Ordering::Relaxed)
    }
}

/// The round in which a shard last voted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ballot(Option<u64>);

/// One map's sleep.
pub(crate) struct Sleep {
    map: u16,
    /// A round, and how many strips have voted in it.
    votes: AtomicU64,
    /// For each strip, the worker that it last voted on. Only that worker writes it.
    beds: Box<[AtomicU32]>,
    bells: Arc<[Bell]>,
}

impl Sleep {
    pub(crate) fn new(map: u16, strips: usize, bells: &Arc<[Bell]>) -> Sleep {
        let beds = (0..strips).map(|_| AtomicU32::new(0)).collect();
        Sleep { map, votes: AtomicU64::new(0), beds, bells: Arc::clone(bells) }
    }

    /// Call it after the work is where the shard will look. On a busy map it writes nothing.
    #[inline]
    pub(crate) fn ring(&self) {
        // With the fence in `vote`: either this finds the vote, or the voter finds the work.
        primitives::fence(Ordering::SeqCst);
        let votes = self.votes.load(Ordering::Acquire);
        if votes & COUNT != 0 {
            self.strike_out(votes);
        }
    }

    #[cold]
    fn strike_out(&self, mut votes: u64) {
        while votes & COUNT != 0 {
            // First, since another caller who finds no votes takes it that the workers know.
            self.ring_bells(votes);
            let next = (votes | COUNT) + 1;
            match self.votes.compare_exchange(votes, next, Ordering::AcqRel, Ordering::Acquire) {
                // And again, since a shard may have gone to bed after its worker answered.
                Ok(_) => return self.ring_bells(votes),
                Err(newer) => votes = newer,
            }
        }
    }

    fn ring_bells(&self, votes: u64) {
        if self.is_unanimous(votes) {
            self.beds.iter().for_each(|bed| self.bell(bed.load(Ordering::Relaxed)).ring(self.map));
        }
    }

    fn bell(&self, bed: u32) -> &Bell {
        &self.bells[(bed & !IN_BED) as usize]
    }

    fn is_unanimous(&self, votes: u64) -> bool {
        votes & COUNT == self.beds.len() as u64
    }

    pub(crate) fn is_asleep(&self) -> bool {
        self.is_unanimous(self.votes.load(Ordering::Acquire))
    }

    /// Votes for a strip, if `is_idle` holds once the vote is in. Says whether the map is asleep, in
    /// which case the worker's bell will ring when that ends.
    pub(crate) fn vote(
        &self,
        (strip, worker): (usize, usize),
        ballot: &mut Ballot,
        is_idle: impl FnOnce() -> bool,
    ) -> bool {
        let mut votes = self.votes.load(Ordering::Acquire);
        if ballot.0 != Some(votes & !COUNT) {
            self.beds[strip].store(worker as u32, Ordering::Release);
            // Pairs with the Acquire in `ring`: who finds the vote finds the worker.
            votes = self.votes.fetch_add(1, Ordering::AcqRel) + 1;
            ballot.0 = Some(votes & !COUNT);
            primitives::fence(Ordering::SeqCst);
        }
        if !is_idle() {
            self.ring();
            return false;
        }
        self.is_unanimous(votes)
    }

    /// From now on the strip's ticks are those that its worker passes.
    pub(crate) fn lie_down(&self, strip: usize) {
        self.beds[strip].fetch_or(IN_BED, Ordering::Release);
    }

    pub(crate) fn get_up(&self, strip: usize) {
        // Pairs with the Acquires in `slept_through`: who finds it up finds the ticks that it slept.
        self.beds[strip].fetch_and(!IN_BED, Ordering::Release);
    }

    /// The last tick that a strip has slept through; none if it is up.
    #[inline]
    pub(crate) fn slept_through(&self, strip: usize) -> Option<u64> {
        let bed = self.beds[strip].load(Ordering::Acquire);
        if bed & IN_BED == 0 {
            return None;
        }
        let tick = self.bell(bed).passed.load(Ordering::Acquire);
        // The second look rules out a tick that it got up for.
        (self.beds[strip].load(Ordering::Acquire) == bed).then_some(tick)
    }
}
