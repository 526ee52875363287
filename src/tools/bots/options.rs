//! The settings of a run.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use super::walker::Gait;
use crate::map::Map;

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
    /// Each heads for a portal, again and again.
    pub portals: bool,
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
            portals: false,
            seed: 1,
            partial_views: false,
            settle: Duration::from_secs(10),
        }
    }
}
