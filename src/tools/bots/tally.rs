//! What the bots count.

use std::fmt::Display;
use std::ops::Add;
use std::time::Duration;

/// Latency is counted in steps of this, up to [`LATENCY_STEPS`] of them.
const LATENCY_STEP: Duration = Duration::from_micros(100);
const LATENCY_STEPS: u128 = 600_000;
/// One fault tends to repeat in every bot.
const PROBLEMS_KEPT: usize = 10;

/// Totals over all bots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Bots that got into the world.
    pub connected: u64,
    /// Bots that never did.
    pub failed: u64,
    /// Bots that got in, and lost their connection before the end.
    pub dropped: u64,
    /// Those among the dropped whose player the game removed.
    pub removed: u64,
    /// Frames about the world.
    pub frames: u64,
    /// Bytes received.
    pub bytes: u64,
    /// Steps sent.
    pub steps: u64,
    /// Moves received, a bot's own included.
    pub moves_seen: u64,
    /// Steps refused.
    pub corrections: u64,
    /// Frames that carried a checksum of the view.
    pub checksums: u64,
    /// Times that a bot came to another map.
    pub map_changes: u64,
    /// Times that a bot came back as another entity.
    pub id_changes: u64,
    /// Times that a bot came back, on a map where it had been and not by a portal, at a place where it
    /// never stood.
    pub displaced: u64,
    /// The longest that a walking bot went without a frame of the world.
    pub longest_gap: Duration,
    /// Frames that broke a rule, and faults that the final check found.
    pub violations: u64,
}

impl Add for Counters {
    type Output = Counters;

    fn add(self, other: Counters) -> Counters {
        Counters {
            connected: self.connected + other.connected,
            failed: self.failed + other.failed,
            dropped: self.dropped + other.dropped,
            removed: self.removed + other.removed,
            frames: self.frames + other.frames,
            bytes: self.bytes + other.bytes,
            steps: self.steps + other.steps,
            moves_seen: self.moves_seen + other.moves_seen,
            corrections: self.corrections + other.corrections,
            checksums: self.checksums + other.checksums,
            map_changes: self.map_changes + other.map_changes,
            id_changes: self.id_changes + other.id_changes,
            displaced: self.displaced + other.displaced,
            longest_gap: self.longest_gap.max(other.longest_gap),
            violations: self.violations + other.violations,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) counters: Counters,
    pub(super) problems: Vec<String>,
    /// From a step to its echo.
    pub(super) echoes: Latencies,
    /// From a step into a portal to the first frame of the far map.
    pub(super) portals: Latencies,
}

#[derive(Debug, Default)]
pub(super) struct Latencies(Vec<u64>);

impl Latencies {
    pub(super) fn note(&mut self, latency: Duration) {
        let steps = latency.as_nanos().div_ceil(LATENCY_STEP.as_nanos()).min(LATENCY_STEPS);
        self.count(steps as usize, 1);
    }

    fn count(&mut self, steps: usize, count: u64) {
        if self.0.len() <= steps {
            self.0.resize(steps + 1, 0);
        }
        self.0[steps] += count;
    }

    /// The least latency that `share` of them did not exceed, rounded up to a step.
    pub(super) fn percentile(&self, share: f64) -> Option<Duration> {
        let rank = (self.0.iter().sum::<u64>() as f64 * share).ceil() as u64;
        let mut counted = 0;
        let steps = self.0.iter().position(|count| {
            counted += count;
            counted >= rank
        })?;
        Some(LATENCY_STEP * steps as u32)
    }

    fn absorb(&mut self, other: &Latencies) {
        other.0.iter().enumerate().for_each(|(steps, count)| self.count(steps, *count));
    }
}

impl Tally {
    pub(super) fn violation(&mut self, what: impl Display) {
        self.counters.violations += 1;
        self.problem(what);
    }

    pub(super) fn problem(&mut self, what: impl Display) {
        if self.problems.len() < PROBLEMS_KEPT {
            let text = what.to_string();
            if !self.problems.contains(&text) {
                self.problems.push(text);
            }
        }
    }

    pub(super) fn note_gap(&mut self, gap: Duration) {
        self.counters.longest_gap = self.counters.longest_gap.max(gap);
    }

    pub(super) fn absorb(&mut self, other: &Tally) {
        self.counters = self.counters + other.counters;
        other.problems.iter().for_each(|problem| self.problem(problem));
        self.echoes.absorb(&other.echoes);
        self.portals.absorb(&other.portals);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_span_the_tallies_that_were_joined() {
        let (mut odd, mut even) = (Tally::default(), Tally::default());
        assert_eq!(odd.echoes.percentile(0.5), None);
        for ms in 1..=100 {
            if ms % 2 == 1 { &mut odd } else { &mut even }.echoes.note(Duration::from_millis(ms));
        }
        odd.absorb(&even);
        assert_eq!(odd.echoes.percentile(0.5), Some(Duration::from_millis(50)));
        assert_eq!(odd.echoes.percentile(0.99), Some(Duration::from_millis(99)));
    }
}
