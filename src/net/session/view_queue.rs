//! Spreads whole views out in time, so that a crowd that logs in at once costs no more memory than a
//! few of them. Each of 2,000 players in one place is sent all the others: a gigabyte in one tick.
//!
//! A view's size is known only once it has come, so those asked for are counted at the size of the last.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A server's views that are asked for and have not come. Its queues share this evenly.
const ASKED_BYTES: usize = 24 << 20;
/// With this much unsent to clients, views only trickle. It is shared likewise.
const UNSENT_BYTES: usize = 96 << 20;
/// In bytes a second. Clients that do not read must not stop all logins.
const TRICKLE: usize = 2 << 20;
/// What a view counts as before any has come, and at least.
const FIRST_GUESS: usize = 512 << 10;
const LEAST_GUESS: usize = 48 << 10;
/// After this long, the last view says nothing about the next.
const MEMORY: Duration = Duration::from_secs(2);

/// Whether one of a server's `queues` is too far behind for more than a trickle of views.
pub(crate) fn is_backed_up(unsent: usize, queues: usize) -> bool {
    unsent > UNSENT_BYTES / queues
}

/// Those who wait for a whole view, first come first served.
#[derive(Debug)]
pub(crate) struct ViewQueue<T> {
    waiting: VecDeque<T>,
    /// Each with the time at which it stops counting: a stalled shard must not hold up the others.
    asked: VecDeque<(T, Instant)>,
    patience: Duration,
    queues: usize,
    guess: usize,
    last_came: Option<Instant>,
    /// While views trickle, when the next is due.
    trickle_at: Option<Instant>,
}

impl<T: Copy + PartialEq> ViewQueue<T> {
    /// One of a server's `queues`, in a world with ticks of this length.
    pub(crate) fn new(queues: usize, tick: Duration) -> ViewQueue<T> {
        ViewQueue {
            waiting: VecDeque::new(),
            asked: VecDeque::new(),
            patience: Duration::from_secs(1).max(3 * tick),
            queues,
            guess: FIRST_GUESS,
            last_came: None,
            trickle_at: None,
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether a new queue would do the same as this one.
    pub(crate) fn is_idle(&self, now: Instant) -> bool {
        self.waiting.is_empty()
            && self.asked.back().is_none_or(|&(_, until)| until <= now)
            && self.last_came.is_none_or(|last| now - last > MEMORY)
            && self.trickle_at.is_none_or(|due| due <= now)
    }

    pub(crate) fn push(&mut self, who: T) {
        self.waiting.push_back(who);
    }

    /// The next one whose view may be asked for, while `unsent` bytes wait for clients.
    pub(crate) fn pop(&mut self, unsent: usize, now: Instant) -> Option<T> {
        while self.asked.pop_front_if(|&mut (_, until)| until <= now).is_some() {}
        let is_backed_up = is_backed_up(unsent, self.queues);
        self.trickle_at = is_backed_up.then(|| self.trickle_at.unwrap_or(now));
        let room = if is_backed_up { TRICKLE / 2 } else { ASKED_BYTES } / self.queues;
        let is_full = !self.asked.is_empty() && (self.asked.len() + 1) * self.guess > room;
        if is_full || self.trickle_at.is_some_and(|due| due > now) {
            return None;
        }
        let who = self.waiting.pop_front()?;
        self.asked.push_back((who, now + self.patience));
        Some(who)
    }

    /// A whole view has come, whether it was asked for here or not.
    pub(crate) fn came(&mut self, who: T, bytes: usize, now: Instant) {
        if !self.cancel(who) {
            return;
        }
        // One odd view neither lets a crowd's loose nor holds everyone else's back for long.
        self.guess = bytes.clamp(self.guess - self.guess / 16, 4 * self.guess).max(LEAST_GUESS);
        self.last_came = Some(now);
        if let Some(due) = &mut self.trickle_at {
            let seconds = (bytes * self.queues) as f64 / TRICKLE as f64;
            *due = now.max(*due) + Duration::from_secs_f64(seconds).min(MEMORY);
        }
    }

    /// No view will come for one that [`pop`](Self::pop) gave. Says whether any was expected.
    pub(crate) fn cancel(&mut self, who: T) -> bool {
        let at = self.asked.iter().position(|&(asked, _)| asked == who);
        at.and_then(|at| self.asked.remove(at)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(50);

    /// Serves `count` views of `bytes` to clients that together read `speed` bytes a tick. Gives the
    /// ticks that it took, and the most bytes that were unsent in the first 30 s.
    fn serve(count: usize, bytes: usize, speed: usize) -> (u32, usize) {
        let (mut queue, began) = (ViewQueue::new(1, TICK), Instant::now());
        (0..count).for_each(|who| queue.push(who));
        let (mut ticks, mut unsent, mut peak, mut served) = (0, 0, 0, Vec::new());
        while queue.is_waiting() {
            let asked =
                Vec::from_iter(std::iter::from_fn(|| queue.pop(unsent, began + ticks * TICK)));
            ticks += 1;
            asked.iter().for_each(|&who| queue.came(who, bytes, began + ticks * TICK));
            unsent += asked.len() * bytes;
            peak = if ticks <= 600 { peak.max(unsent) } else { peak };
            unsent = unsent.saturating_sub(speed);
            served.extend(asked);
        }
        assert!(served.into_iter().eq(0..count));
        (ticks, peak)
    }

    #[test]
    fn large_views_come_a_few_at_a_time_and_small_ones_by_the_thousand_a_second() {
        let (ticks, peak) = serve(2000, 560_000, usize::MAX);
        assert!(ticks < 60 && peak < 2 * ASKED_BYTES, "{ticks} {peak}");
        assert!(serve(10_000, 2000, usize::MAX).0 < 25);
    }

    #[test]
    fn clients_that_do_not_read_bound_memory_and_do_not_stop_the_queue() {
        let (_, peak) = serve(2000, 560_000, 0);
        assert!(peak < 2 * UNSENT_BYTES, "{peak}");
    }

    #[test]
    fn views_that_never_come_stop_counting() {
        let (mut queue, now) = (ViewQueue::new(1, TICK), Instant::now());
        (0..1000).for_each(|who| queue.push(who));
        let first = std::iter::from_fn(|| queue.pop(0, now)).count();
        assert_eq!(queue.pop(0, now + TICK), None);
        assert_eq!(queue.pop(0, now + Duration::from_secs(1)), Some(first));
    }
}
