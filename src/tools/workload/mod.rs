//! The standard workloads and styles of play, for `nearcast bench` and the benchmarks.

mod audit;
mod crowd;
mod game;
mod rules;
mod sample;
mod setup;
mod style;
mod walk;

pub use self::audit::{Received, check_player, check_watcher, sample};
pub use self::crowd::{Crowd, Laps, Traffic, with_tiny_jobs};
pub use self::game::{AREA_RADIUS, Game, MESSAGE_BYTES, Reach, STATE_BYTES};
pub use self::rules::{Rules, TILE};
pub use self::style::{Part, Style};
pub use self::walk::{BLOCK, RADIUS, Walkers, Workload, in_view, median};
