//! Evens out the load: seams between a map's strips, and small maps between workers.
//!
//! Both only advise. Shards and workers follow when they can, and no view depends on it.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::base::entity::MapId;
use crate::engine::shard::{Atlas, Instance};

/// The ticks between two looks.
pub(super) const TICKS: u64 = 20;
/// A change must take this share off the busiest, twice running: that keeps seams from swinging.
const LEAST_GAIN: f64 = 0.08;
/// Less work than this on the busiest, in about nanoseconds a tick, is not worth a migration.
const LEAST_WORK: u64 = 4_000;

#[derive(Default)]
struct History {
    /// By band, each look halving the weight of those before.
    load: Vec<u64>,
    was_uneven: bool,
}

#[derive(Default)]
pub(super) struct SeamBalancer {
    maps: FxHashMap<MapId, History>,
    cuts: Vec<u32>,
}

impl SeamBalancer {
    pub(super) fn run(&mut self, atlas: &Atlas) {
        self.maps.retain(|&map, _| atlas.get(map).is_some());
        awake(atlas).for_each(|instance| self.balance(instance));
    }

    fn balance(&mut self, instance: &Instance) {
        let Some(measured) = &instance.load else { return };
        let History { load, was_uneven } = self.maps.entry(instance.id).or_default();
        let new = measured.take();
        load.resize(new.len(), 0);
        load.iter_mut().zip(new).for_each(|(old, new)| *old = (*old + new) / 2);
        let rows = measured.rows_per_band();
        let now = busiest(load, instance.seams().map(|row| row / rows));
        let best = split(load, instance.strips.len(), &mut self.cuts);
        let is_uneven = now > LEAST_WORK * TICKS && (best as f64) < (1.0 - LEAST_GAIN) * now as f64;
        if is_uneven && *was_uneven {
            self.cuts.iter_mut().for_each(|cut| *cut *= rows);
            instance.set_seams(&self.cuts);
        }
        *was_uneven = is_uneven && !*was_uneven;
    }
}

fn awake(atlas: &Atlas) -> impl Iterator<Item = &Instance> {
    atlas.open_instances().map(|instance| &**instance).filter(|it| !it.sleep.is_asleep())
}

fn busiest(load: &[u64], cuts: impl Iterator<Item = u32>) -> u64 {
    let mut start = 0;
    let part = |end: u32| {
        let end = (end as usize).clamp(start, load.len());
        load[std::mem::replace(&mut start, end)..end].iter().sum()
    };
    cuts.chain([u32::MAX]).map(part).max().unwrap_or(0)
}

/// Cuts `load` into `parts` runs so that the heaviest is as light as can be, and returns that weight.
fn split(load: &[u64], parts: usize, cuts: &mut Vec<u32>) -> u64 {
    let mut cut_at = |most: u64| {
        cuts.clear();
        let mut sum = 0;
        for (band, &work) in load.iter().enumerate() {
            let must_cut = parts.saturating_sub(cuts.len() + 1) >= load.len() - band;
            if band > 0 && (sum + work > most || must_cut) {
                cuts.push(band as u32);
                sum = 0;
            }
            sum += work;
        }
        cuts.len() < parts
    };
    let (mut low, mut high) = (load.iter().copied().max().unwrap_or(0), load.iter().sum());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if cut_at(middle) { (low, middle) } else { (middle + 1, high) };
    }
    cut_at(high);
    high
}

/// Moves maps that have one shard from the busiest workers to the idlest, by the time that they took.
#[derive(Default)]
pub(super) struct WorkerBalancer {
    /// Each strip's total at the last look.
    busy_nanos: FxHashMap<(MapId, usize), u64>,
    was_uneven: bool,
}

impl WorkerBalancer {
    pub(super) fn run(
        &mut self,
        atlas: &Atlas,
        on_time: impl Iterator<Item = bool>,
        period: Duration,
    ) {
        self.busy_nanos
            .retain(|&(map, _), _| atlas.get(map).is_some_and(|it| !it.sleep.is_asleep()));
        let mut workers: Vec<(bool, u64)> = on_time.map(|on_time| (on_time, 0)).collect();
        let mut small = Vec::new();
        for instance in awake(atlas) {
            for (index, strip) in instance.strips.iter().enumerate() {
                let total = strip.gauges.busy_nanos.get();
                let nanos =
                    total - self.busy_nanos.insert((instance.id, index), total).unwrap_or(total);
                workers[strip.worker.get() as usize].1 += nanos;
                if instance.strips.len() == 1 {
                    small.push((nanos, &strip.worker));
                }
            }
        }
        small.sort_unstable_by_key(|&(nanos, _)| std::cmp::Reverse(nanos));
        let (may_move, mut is_uneven) = (self.was_uneven, false);
        for (nanos, worker) in small {
            let idlest =
                (0..workers.len()).filter(|&it| workers[it].0).min_by_key(|&it| workers[it].1);
            let (from, Some(to)) = (worker.get() as usize, idlest) else { break };
            let (high, low) = (workers[from].1, workers[to].1);
            let is_worth_it = high > period.as_nanos() as u64 / 20
                && ((low + nanos) as f64) < (1.0 - 2.0 * LEAST_GAIN) * high as f64
                && nanos > 0;
            is_uneven |= is_worth_it;
            if is_worth_it && may_move {
                worker.set(to as u64);
                (workers[from].1, workers[to].1) = (high - nanos, low + nanos);
            }
        }
        self.was_uneven = is_uneven && !may_move;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_is_as_even_as_any_and_uses_every_strip() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let load: Vec<u64> = (0..rng.usize(3..12)).map(|_| rng.u64(..50).pow(2)).collect();
            let (mut cuts, bands) = (Vec::new(), load.len() as u32);
            let found = split(&load, 3, &mut cuts);
            let pairs = (1..bands).flat_map(|a| (a..bands).map(move |b| [a, b]));
            let best = pairs.map(|pair| busiest(&load, pair.into_iter())).min();
            assert_eq!(Some(found), best, "{load:?}");
            assert_eq!((cuts.len(), busiest(&load, cuts.iter().copied())), (2, found), "{load:?}");
        }
    }
}
