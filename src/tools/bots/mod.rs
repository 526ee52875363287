//! Honest players by the thousand, over real sockets. Each checks its own frames, and at the end they
//! check each other.

mod census;
mod group;
mod options;
mod socket;
mod tally;
mod trail;
mod trip;
mod walker;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::client::View;
use group::Group;
pub use options::Options;
pub use tally::Counters;
use tally::Tally;
pub use walker::Gait;

/// How often the caller's thread looks in on the groups.
const GLANCE: Duration = Duration::from_millis(100);

/// How a run went.
#[derive(Debug)]
pub struct Report {
    /// The totals.
    pub counters: Counters,
    /// From a step sent to its echo in a frame: the median, if any step was echoed.
    pub latency_p50: Option<Duration>,
    /// The same, at the 99th percentile.
    pub latency_p99: Option<Duration>,
    /// From a step into a portal to the first frame of the far map, at the 99th percentile.
    pub portal_p99: Option<Duration>,
    /// How many times a bot was found, rightly, in another's view at the end.
    pub sightings: u64,
    /// The first few violations and lost connections, in words.
    pub problems: Vec<String>,
    /// The last view of each bot that stayed to the end.
    pub views: Vec<View>,
}

/// Bots at work. Dropping it disconnects them.
pub struct Bots {
    options: Arc<Options>,
    /// A group's thread holds its lock except while it sleeps, so whoever takes it sees whole frames.
    groups: Vec<Arc<Mutex<Group>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Bots {
    /// Starts to connect them. Each walks from the moment it is in the world.
    pub fn start(options: Options) -> io::Result<Bots> {
        allow_descriptors(options.count)?;
        let threads = options.threads.clamp(1, options.count.max(1));
        let mut bots = Bots { options: Arc::new(options), groups: Vec::new(), threads: Vec::new() };
        for index in 0..threads {
            let (group, thread) = Group::spawn(&bots.options, index, threads)?;
            bots.groups.push(group);
            bots.threads.push(thread);
        }
        Ok(bots)
    }

    /// The totals so far.
    pub fn counters(&self) -> Counters {
        self.groups.iter().fold(Counters::default(), |sum, group| sum + group.lock().tally.counters)
    }

    /// Waits until every bot is in or has failed, and then for `time`. It ends early once `stop` is
    /// set, or no bot is left that can walk. `progress` is told the totals and how long all have walked.
    pub fn walk_for(
        &self,
        time: Duration,
        stop: &AtomicBool,
        mut progress: impl FnMut(Counters, Duration),
    ) {
        let mut all_in = None;
        while !stop.load(Relaxed) {
            let counters = self.counters();
            let is_over = counters.connected + counters.failed >= self.options.count as u64;
            let walked = is_over.then(|| all_in.get_or_insert_with(Instant::now).elapsed());
            progress(counters, walked.unwrap_or_default());
            let is_idle = || self.groups.iter().all(|group| !group.lock().can_walk());
            if walked.is_some_and(|walked| walked >= time || is_idle()) {
                return;
            }
            thread::sleep(GLANCE);
        }
    }

    /// The first few violations and lost connections so far, in words.
    pub fn problems(&self) -> Vec<String> {
        self.groups.iter().flat_map(|group| group.lock().tally.problems.clone()).collect()
    }

    /// Has them stand still and check each other, and disconnects them.
    pub fn finish(self) -> Report {
        self.groups.iter().for_each(|group| group.lock().halt());
        let began = Instant::now();
        loop {
            // The last steps are still on their way, so only a disagreement that lasts is a violation.
            thread::sleep(GLANCE + began.elapsed() / 4);
            let mut groups: Vec<_> = self.groups.iter().map(|group| group.lock()).collect();
            let standing = groups.iter().flat_map(|group| group.standing()).collect();
            let mut tally = Tally::default();
            let sightings = census::check(standing, self.options.partial_views, &mut tally);
            if tally.counters.violations > 0 && began.elapsed() < self.options.settle {
                continue;
            }
            let views = groups.iter_mut().flat_map(|group| group.dismiss()).collect();
            let mut total = Tally::default();
            groups
                .iter()
                .map(|group| &group.tally)
                .chain([&tally])
                .for_each(|part| total.absorb(part));
            return Report {
                counters: total.counters,
                latency_p50: total.echoes.percentile(0.5),
                latency_p99: total.echoes.percentile(0.99),
                portal_p99: total.portals.percentile(0.99),
                sightings,
                problems: total.problems,
                views,
            };
        }
    }
}

impl Drop for Bots {
    fn drop(&mut self) {
        self.groups.iter().for_each(|group| drop(group.lock().dismiss()));
        for thread in self.threads.drain(..) {
            if thread.join().is_err() {
                tracing::error!("a thread of bots panicked");
            }
        }
    }
}

fn allow_descriptors(count: usize) -> io::Result<()> {
    // As many as the system gives: a server in the same process needs one for each bot too.
    let allowed = rlimit::increase_nofile_limit(u64::MAX)?;
    let needed = count as u64 + 32;
    if allowed < needed {
        let text =
            format!("{count} bots need {needed} open files, and `ulimit -Hn` allows {allowed}");
        return Err(io::Error::other(text));
    }
    Ok(())
}
