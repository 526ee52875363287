//! A copy of what a player's client holds, for an operator who asks. Snapshots do not have it.

use super::viewer::{Held, Viewer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClientState {
    None,
    BackedUp,
    Flowing,
}

#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub(crate) link: ClientState,
    pub(crate) cap: Option<u32>,
    pub(crate) budget: Option<u32>,
    /// Sorted handles; none if it holds all that the rules of sight show, or there is no client.
    pub(crate) told: Option<Vec<u32>>,
}

impl Holding {
    pub(crate) fn of(viewer: &Viewer, link: ClientState) -> Holding {
        let limits = viewer.limits;
        let link = if link == ClientState::Flowing && limits.paused {
            ClientState::BackedUp
        } else {
            link
        };
        let told = (link != ClientState::None && viewer.held != Held::Lens).then(|| {
            let told = viewer
                .list
                .iter()
                .flat_map(|list| list.told.iter().chain(list.pinned.iter().skip(1)));
            let mut handles: Vec<u32> = told.map(|told| told.handle()).collect();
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
