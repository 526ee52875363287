//! How much one client may send.

use std::time::{Duration, Instant};

/// A client may run this far ahead of its rate, as one does after lag.
const BURST: Duration = Duration::from_secs(3);
/// This many bytes count as one more request, whatever they hold.
const BYTES_PER_REQUEST: u64 = 1024;

/// A leaky bucket, kept as the time up to which the client's rate is used up.
#[derive(Debug)]
pub(crate) struct Allowance {
    used_until: Instant,
    nanos_per_request: u32,
}

impl Allowance {
    pub(crate) fn new(requests_per_second: u32, now: Instant) -> Allowance {
        Allowance { used_until: now, nanos_per_request: 1_000_000_000 / requests_per_second.max(1) }
    }

    pub(crate) fn set_rate(&mut self, requests_per_second: u32) {
        *self = Allowance::new(requests_per_second, self.used_until);
    }

    /// Whether the client is still within its allowance after this much more, which it may have sent
    /// at any time from `since` to `now`.
    pub(crate) fn spend(
        &mut self,
        requests: u32,
        bytes: usize,
        since: Instant,
        now: Instant,
    ) -> bool {
        let weight = u64::from(requests) * BYTES_PER_REQUEST + bytes as u64;
        let cost = weight * u64::from(self.nanos_per_request) / BYTES_PER_REQUEST;
        self.used_until = self.used_until.max(since) + Duration::from_nanos(cost);
        self.used_until <= now + BURST
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_rate_passes_and_silence_saves_only_one_burst() {
        let mut now = Instant::now();
        let mut allowance = Allowance::new(100, now);
        for _ in 0..10_000 {
            now += Duration::from_millis(10);
            assert!(allowance.spend(1, 0, now, now));
        }
        now += Duration::from_secs(3600);
        assert_eq!((0..1000).take_while(|_| allowance.spend(1, 0, now, now)).count(), 300);
    }

    #[test]
    fn what_waited_for_the_server_is_no_burst() {
        let since = Instant::now();
        let (mut allowance, now) = (Allowance::new(100, since), since + Duration::from_secs(60));
        assert_eq!((0..9999).take_while(|_| allowance.spend(1, 0, since, now)).count(), 6300);
    }

    #[test]
    fn bytes_count_even_when_they_hold_no_request() {
        let now = Instant::now();
        let mut allowance = Allowance::new(100, now);
        assert!(allowance.spend(0, 300 * 1024, now, now));
        assert!(!allowance.spend(0, 1, now, now));
    }
}
