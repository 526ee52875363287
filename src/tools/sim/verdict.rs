//! What a run comes to: a fault, or a tally of what it covered.

use crate::engine::op::OpKind;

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
            /// A bit for each kind of op that the world took.
            pub(crate) kinds: u128,
        }

        impl Tally {
            pub(crate) fn add(&mut self, other: &Tally) {
                $(self.$name += other.$name;)+
                self.kinds |= other.kinds;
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
    /// Those that were restored and checked. Only the simulation makes them.
    saves,
    missed_ticks,
    /// Ticks in which a shard made frames while another was late.
    partial_ticks,
    /// Those that frames were cut into, and those of them that were not back within their tick.
    jobs,
    overdue_jobs,
    frames,
    messages,
    watch_events,
    /// Checks in which a level of detail or a budget was holding something back.
    lagging_views,
    /// Checks in which only one view was right. In the others, some commands were still under way.
    exact_views,
    /// Times that a view had a rider and its carrier, and so was checked for the offset.
    riders_held,
    /// Times that the world came to rest and everything was checked.
    rests,
}

impl Tally {
    pub(super) fn count(&mut self, kind: OpKind) {
        self.commands += 1;
        self.kinds |= 1 << kind as u32;
    }

    pub(crate) fn unused_ops(&self) -> Vec<String> {
        let unused = OpKind::ALL.iter().filter(|&&kind| self.kinds & 1 << kind as u32 == 0);
        unused.map(|kind| format!("{kind:?}")).collect()
    }
}
