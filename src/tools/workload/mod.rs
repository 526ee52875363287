//! The standard workloads on the engine, for `nearcast bench` and the benchmarks.

mod audit;
mod crowd;
mod walk;

pub use self::audit::{check_view, sampled_players};
pub use self::crowd::{Crowd, Traffic};
pub use self::walk::{BLOCK, RADIUS, Walkers, Workload, in_view, median};
