//! A copy of what a player's client holds, for an operator who asks. Snapshots do not have it.

use super::viewer::{Held, Viewer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    None,
    BackedUp,
    Flowing,
}

#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub(crate) link: Link,
    pub(crate) cap: Option<u32>,
    pub(crate) budget: Option<u32>,
    /// Sorted handles; none if it holds all that the rules of sight show, or there is no client.
    pub(crate) told: Option<Vec<u32>>,
}

impl Holding {
    pub(crate) fn of(viewer: &Viewer, link: Link) -> Holding {
        let limits = viewer.limits();
        let link = if link == Link::Flowing && limits.paused { Link::BackedUp } else { link };
        let is_listed = link != Link::None && !matches!(viewer.held, Held::Window { .. });
        let told = is_listed.then(|| {
            let mut handles: Vec<u32> = viewer.told.iter().map(|told| told.handle).collect();
            handles.sort_unstable();
            handles
        });
        Holding { link, cap: limits.cap, budget: limits.bytes(), told }
    }

    /// Whether there is a client, and it has not been told of an entity that is in sight.
    pub(crate) fn lacks(&self, handle: u32) -> bool {
        self.told.as_ref().is_some_and(|told| told.binary_search(&handle).is_err())
    }
}
