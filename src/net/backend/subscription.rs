//! Which events a link has asked for.

use crate::wire::generated::backend::{EventKind, Hello};

/// The default takes all.
#[derive(Default)]
pub(super) struct Subscription {
    /// Names, or the starts of names with `*`. Empty for all.
    pub(super) maps: Vec<Box<str>>,
    /// Empty for all. One that this server does not know matches nothing.
    pub(super) kinds: Vec<EventKind>,
}

impl Subscription {
    pub(super) fn of(hello: Hello<'_>) -> Subscription {
        let mut kinds = Vec::from_iter(hello.kinds().unwrap_or_default());
        kinds.sort_unstable();
        kinds.dedup();
        let maps = hello.maps().unwrap_or_default().iter().map(Box::from).collect();
        Subscription { maps, kinds }
    }

    pub(super) fn has_kind(&self, kind: EventKind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    pub(super) fn has_all_maps(&self) -> bool {
        self.maps.is_empty()
    }

    /// What happens on no map concerns every link.
    pub(super) fn has_map(&self, name: Option<&str>) -> bool {
        let Some(name) = name else { return true };
        let matches = |pattern: &str| {
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        };
        self.has_all_maps() || self.maps.iter().any(|pattern| matches(pattern))
    }
}
