//! Honest players by the thousand, over real sockets. Each checks its own frames, and at the end they
//! check each other.

mod census;
mod crew;
mod socket;
mod tally;
mod walker;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::client::View;
use crate::map::Map;
use crew::Crew;
pub use tally::Counters;
use tally::Tally;
pub use walker::Gait;

/// How often the caller's thread looks in on the crews.
const GLANCE: Duration = Duration::from_millis(100);

/// Who the bots are and how they behave.
#[derive(Clone, Debug)]
pub struct Options {
    /// The server's address.
    pub address: SocketAddr,
    /// How many bots.
    pub count: usize,
    /// How many threads carry them.
    pub threads: usize,
    /// The terrain of the server's maps. A bot stands still on a map that is not here.
    pub maps: Vec<Map>,
    /// One login token for each of the first bots. The rest are guests.
    pub tokens: Vec<String>,
    /// How they walk.
    pub gait: Gait,
    /// Decides every turn that they take.
    pub seed: u64,
    /// The server hides some of a window (caps, layers), so a bot that is missing is no violation.
    pub partial_views: bool,
    /// How long the views may take to agree once everyone stands still.
    pub settle: Duration,
}

impl Options {
    /// Guests on the built-in maps.
    pub fn new(address: SocketAddr, count: usize) -> Options {
        Options {
            address,
            count,
            // Half the cores, since the server is often on the same machine.
            threads: thread::available_parallelism()
                .map_or(1, |cores| (cores.get() / 2).clamp(1, 8)),
            maps: vec![Map::demo(), Map::demo_cave()],
            tokens: Vec::new(),
            gait: Gait::default(),
            seed: 1,
            partial_views: false,
            settle: Duration::from_secs(10),
        }
    }
}

/// How a run went.
#[derive(Debug)]
pub struct Report {
    /// The totals.
    pub counters: Counters,
    /// From a step sent to its echo in a frame: the median, if any step was echoed.
    pub latency_p50: Option<Duration>,
    /// The same, at the 99th percentile.
    pub latency_p99: Option<Duration>,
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
    /// A crew's thread holds its lock except while it sleeps, so whoever takes it sees whole frames.
    crews: Vec<Arc<Mutex<Crew>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Bots {
    /// Starts to connect them. Each walks from the moment it is in the world.
    pub fn start(options: Options) -> io::Result<Bots> {
        allow_descriptors(options.count)?;
        let threads = options.threads.clamp(1, options.count.max(1));
        let mut bots = Bots { options: Arc::new(options), crews: Vec::new(), threads: Vec::new() };
        for index in 0..threads {
            let (crew, thread) = Crew::spawn(&bots.options, index, threads)?;
            bots.crews.push(crew);
            bots.threads.push(thread);
        }
        Ok(bots)
    }

    /// The totals so far.
    pub fn counters(&self) -> Counters {
        self.crews.iter().fold(Counters::default(), |sum, crew| sum + crew.lock().tally.counters)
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
            let is_idle = || self.crews.iter().all(|crew| !crew.lock().can_walk());
            if walked.is_some_and(|walked| walked >= time || is_idle()) {
                return;
            }
            thread::sleep(GLANCE);
        }
    }

    /// The first few violations and lost connections so far, in words.
    pub fn problems(&self) -> Vec<String> {
        self.crews.iter().flat_map(|crew| crew.lock().tally.problems.clone()).collect()
    }

    /// Has them stand still and check each other, and disconnects them.
    pub fn finish(self) -> Report {
        self.crews.iter().for_each(|crew| crew.lock().halt());
        let began = Instant::now();
        loop {
            // The last steps are still on their way, so only a disagreement that lasts is a violation.
            thread::sleep(GLANCE + began.elapsed() / 4);
            let mut crews: Vec<_> = self.crews.iter().map(|crew| crew.lock()).collect();
            let standing = crews.iter().flat_map(|crew| crew.standing()).collect();
            let mut tally = Tally::default();
            let sightings = census::check(standing, self.options.partial_views, &mut tally);
            if tally.counters.violations > 0 && began.elapsed() < self.options.settle {
                continue;
            }
            let views = crews.iter_mut().flat_map(|crew| crew.dismiss()).collect();
            let mut total = Tally::default();
            crews
                .iter()
                .map(|crew| &crew.tally)
                .chain([&tally])
                .for_each(|part| total.absorb(part));
            return Report {
                counters: total.counters,
                latency_p50: total.latency(0.5),
                latency_p99: total.latency(0.99),
                sightings,
                problems: total.problems,
                views,
            };
        }
    }
}

impl Drop for Bots {
    fn drop(&mut self) {
        self.crews.iter().for_each(|crew| drop(crew.lock().dismiss()));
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
