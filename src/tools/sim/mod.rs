//! A seeded simulation: the real-time world on one thread, its shards' phases run in any order.
//!
//! [`Game`] gives random commands and checks all that comes back; the stress run uses it too.

mod audit;
mod client;
mod game;
#[cfg(all(test, not(loom)))]
mod late_crowd;
#[cfg(all(test, not(loom)))]
mod late_travel;
mod ledger;
mod schedule;

pub(crate) use game::{Arena, Game};
pub(crate) use schedule::simulate;

/// A broken promise, in words.
pub(crate) type Fault = Box<dyn std::error::Error>;

macro_rules! ensure {
    ($holds:expr, $($text:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($text)+).into());
        }
    };
}
pub(crate) use ensure;

macro_rules! tally {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        /// What a run covered.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub(crate) struct Tally {
            $($(#[$doc])* pub(crate) $name: u64,)+
        }

        impl Tally {
            pub(crate) fn add(&mut self, other: &Tally) {
                $(self.$name += other.$name;)+
            }

            pub(crate) fn rows(&self) -> Vec<(&'static str, u64)> {
                vec![$((stringify!($name), self.$name),)+]
            }
        }
    };
}

tally! {
    ticks,
    commands,
    /// Commands refused as `Busy`.
    full_queues,
    migrations,
    map_changes,
    reused_ids,
    seam_moves,
    stalls,
    /// Times that a shard fell asleep. Only the simulation counts them.
    sleeps,
    missed_ticks,
    /// Ticks in which a shard made frames while another was late.
    partial_ticks,
    frames,
    /// Checks in which only one view was right. In the others, some commands were still under way.
    exact_views,
    /// Times that the world came to rest and everything was checked.
    rests,
}
