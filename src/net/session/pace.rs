//! Fits a client's frames to what its link carries.
//!
//! While unsent bytes wait for long, the world holds the client's view back; it then sends one diff
//! from state. Each such spell measures the link, and sets a rate a little under it, which grows back
//! while all is calm. Frames that come past the hard limit are dropped for a fresh view.

use std::time::{Duration, Instant};

/// A backlog that clears sooner is a burst, such as a first view, and no sign of a slow link.
const PATIENCE: Duration = Duration::from_millis(250);
/// In bytes a second: under this a frame would hold little but its header.
const MIN_RATE: u32 = 1280;
/// In bytes a second: a rate that has grown to this limits nothing, and is lifted.
const FREE_RATE: u32 = 1 << 20;
/// After this long without a backlog, the rate grows fast: the link may have recovered.
const RECOVERY: Duration = Duration::from_secs(10);

/// What a link asks of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// Send no view updates for now.
    Hold,
    /// Send again, at no more than this many bytes a second.
    Flow(Option<u32>),
    /// Frames were dropped: start the view again.
    Refresh,
}

/// How far a connection's writing has come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteProgress {
    pub(crate) at: Instant,
    /// All the bytes that the kernel has taken.
    pub(crate) written: u64,
    /// The bytes that it has not.
    pub(crate) backlog: usize,
}

impl WriteProgress {
    fn rate_since(self, earlier: WriteProgress) -> u32 {
        let seconds = (self.at - earlier.at).as_secs_f64().max(0.001);
        ((self.written - earlier.written) as f64 / seconds) as u32
    }
}

/// One link's pace. It is a null pointer for a link that keeps up.
#[derive(Debug, Default)]
pub(crate) struct Pacer(Option<Box<Strain>>);

#[derive(Debug)]
struct Strain {
    /// When the present backlog began.
    blocked: Option<WriteProgress>,
    /// When the backlog that led to the last hold began.
    blocked_before: Option<WriteProgress>,
    /// When the kernel last took bytes of a backlog.
    advanced: WriteProgress,
    held: bool,
    rate: Option<u32>,
    /// A frame was dropped, so none is of use but one that restarts the view.
    broken: bool,
}

impl Pacer {
    /// Whether to send a frame that has just come, with `limit` as the most backlog to add to.
    pub(crate) fn admit(
        &mut self,
        now: WriteProgress,
        limit: usize,
        restarts: bool,
        mut ask: impl FnMut(Pace),
    ) -> bool {
        let Some(strain) = &mut self.0 else { return true };
        let late = strain.blocked.is_some_and(|began| now.at - began.at > PATIENCE);
        if !strain.held && (late || now.backlog > limit / 2) {
            strain.held = true;
            ask(Pace::Hold);
        }
        strain.broken = now.backlog > limit || strain.broken && !restarts;
        !strain.broken
    }

    /// To be told after every write.
    pub(crate) fn wrote(&mut self, now: WriteProgress, mut ask: impl FnMut(Pace)) {
        if now.backlog > 0 {
            let strain = self.0.get_or_insert_with(|| Box::new(Strain::new(now)));
            if strain.blocked.is_none() || now.written > strain.advanced.written {
                strain.advanced = now;
            }
            strain.blocked.get_or_insert(now);
        } else if let Some(strain) = &mut self.0
            && let Some(began) = strain.blocked.take()
        {
            strain.advanced = now;
            if std::mem::take(&mut strain.held) {
                strain.slow_down(began, now);
                ask(Pace::Flow(strain.rate));
            }
            if strain.broken {
                ask(Pace::Refresh);
            }
        }
    }

    /// To be called about once a second.
    pub(crate) fn review(&mut self, now: Instant, mut ask: impl FnMut(Pace)) {
        let Some(strain) = self.0.as_mut().filter(|strain| strain.blocked.is_none()) else {
            return;
        };
        if let Some(rate) = strain.rate {
            let growth = if now - strain.advanced.at > RECOVERY { rate / 2 } else { rate / 32 };
            strain.rate = Some(rate + growth).filter(|&rate| rate < FREE_RATE);
            ask(Pace::Flow(strain.rate));
        } else if !strain.broken {
            self.0 = None;
        }
    }

    /// How long bytes have waited with none of them taken; none if no bytes wait.
    pub(crate) fn stuck_for(&self, now: Instant) -> Option<Duration> {
        let strain = self.0.as_ref()?;
        strain.blocked.map(|_| now - strain.advanced.at)
    }
}

impl Strain {
    fn new(advanced: WriteProgress) -> Strain {
        Strain {
            blocked: None,
            blocked_before: None,
            advanced,
            held: false,
            rate: None,
            broken: false,
        }
    }

    fn slow_down(&mut self, began: WriteProgress, now: WriteProgress) {
        // The kernel's queue is equally full whenever a backlog begins, so the bytes written from one
        // beginning to the next have crossed the link. The link may have idled in either span.
        let between = self.blocked_before.replace(began).map_or(0, |then| began.rate_since(then));
        let measured = now.rate_since(began).max(between);
        let ceiling = self.rate.unwrap_or(FREE_RATE);
        self.rate = Some((measured.min(ceiling) / 4 * 3).max(MIN_RATE));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(50);
    const LIMIT: usize = 1 << 20;

    /// A world that obeys the pacer, and a kernel that queues 8 KiB for a link of a given speed.
    struct Model {
        pacer: Pacer,
        now: WriteProgress,
        queued: usize,
        asked: Vec<Pace>,
        ticks: u32,
    }

    impl Model {
        fn new() -> Model {
            let now = WriteProgress { at: Instant::now(), written: 0, backlog: 0 };
            Model { pacer: Pacer::default(), now, queued: 0, asked: Vec::new(), ticks: 0 }
        }

        fn frame(&mut self, bytes: usize, restarts: bool) -> bool {
            let sent = self.pacer.admit(self.now, LIMIT, restarts, |pace| self.asked.push(pace));
            self.now.backlog += if sent { bytes } else { 0 };
            self.carry(0);
            sent
        }

        fn carry(&mut self, bytes: usize) {
            let taken = self.now.backlog.min(8192 + bytes - self.queued);
            self.queued = (self.queued + taken).saturating_sub(bytes);
            self.now.backlog -= taken;
            self.now.written += taken as u64;
            self.pacer.wrote(self.now, |pace| self.asked.push(pace));
        }

        /// Runs a world that would send `wanted` bytes a second. Gives the bytes carried a second.
        fn run(&mut self, seconds: u32, wanted: usize, link: usize) -> usize {
            let before = self.now.written;
            for _ in 0..seconds * 20 {
                match self.asked.last() {
                    Some(Pace::Hold) => {}
                    Some(&Pace::Flow(Some(rate))) => {
                        assert!(self.frame(wanted.min(rate as usize) / 20, false));
                    }
                    _ => assert!(self.frame(wanted / 20, false)),
                }
                self.now.at += TICK;
                self.carry(link / 20);
                self.ticks += 1;
                if self.ticks.is_multiple_of(20) {
                    self.pacer.review(self.now.at, |pace| self.asked.push(pace));
                }
            }
            (self.now.written - before) as usize / seconds as usize
        }
    }

    #[test]
    fn a_fast_link_is_never_paced_for_a_burst() {
        let mut model = Model::new();
        model.frame(100_000, true);
        model.run(5, 100_000, 1_000_000);
        assert_eq!(model.asked, []);
        assert!(model.pacer.0.is_none());
    }

    #[test]
    fn a_slow_link_is_kept_nearly_full_and_freed_once_it_recovers() {
        let mut model = Model::new();
        model.run(20, 100_000, 4000);
        for _ in 0..30 {
            assert!(model.run(10, 100_000, 4000) > 2500);
            assert!(model.now.backlog < 8000, "{}", model.now.backlog);
        }
        model.run(40, 100_000, 1_000_000);
        assert_eq!(model.asked.last(), Some(&Pace::Flow(None)));
        assert!(model.pacer.0.is_none());
    }

    #[test]
    fn past_the_limit_frames_are_dropped_until_the_view_restarts() {
        let mut model = Model::new();
        assert!(model.frame(2 * LIMIT, true));
        assert!(!model.frame(10, false) && !model.frame(10, true));
        model.carry(3 * LIMIT);
        assert!(matches!(model.asked[..], [Pace::Hold, Pace::Flow(_), Pace::Refresh]));
        assert!(!model.frame(10, false));
        assert!(model.frame(10, true) && model.frame(10, false));
    }

    #[test]
    fn only_a_link_that_takes_nothing_counts_as_stuck() {
        let mut model = Model::new();
        model.run(10, 100_000, 100);
        assert_eq!(model.pacer.stuck_for(model.now.at), Some(Duration::ZERO));
        model.run(10, 100_000, 0);
        assert_eq!(model.pacer.stuck_for(model.now.at), Some(Duration::from_secs(10)));
    }
}
