//! The newest owner of each map that a gateway has heard of, from etcd or from the hosts themselves.

use std::collections::HashMap;
use std::sync::Arc;

use crate::net::directory::{Directory, ListedMap};

#[derive(Default)]
pub(super) struct Chart {
    listed: Arc<Directory>,
    /// What hosts have said that the directory does not know yet.
    ahead: HashMap<Arc<str>, ListedMap>,
    /// Some map's epoch has risen since this was last taken.
    pub(super) has_risen: bool,
}

impl Chart {
    pub(super) fn owner(&self, map: &str) -> Option<ListedMap> {
        self.ahead.get(map).or(self.listed.maps.get(map)).copied()
    }

    pub(super) fn is_outdated(&self, map: &str, epoch: u64) -> bool {
        self.owner(map).is_some_and(|owner| owner.epoch > epoch)
    }

    pub(super) fn read(&mut self, directory: Arc<Directory>) {
        let is_news = |(map, listed): (&Arc<str>, &ListedMap)| {
            self.owner(map).is_none_or(|known| known.epoch < listed.epoch)
        };
        self.has_risen |= directory.maps.iter().any(is_news);
        self.ahead
            .retain(|map, said| directory.maps.get(map).is_some_and(|it| it.epoch < said.epoch));
        self.listed = directory;
    }

    /// A host says that it runs `map`. Gives whether that still counts.
    pub(super) fn hear(&mut self, map: &Arc<str>, claim: ListedMap) -> bool {
        if self.owner(map).is_none_or(|known| known.epoch < claim.epoch) {
            self.ahead.insert(Arc::clone(map), claim);
            self.has_risen = true;
        }
        !self.is_outdated(map, claim.epoch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_epoch_wins_whoever_tells_of_it_and_in_whatever_order() {
        let (mut chart, cave) = (Chart::default(), Arc::<str>::from("cave"));
        let owner = |host, epoch| ListedMap { host, epoch };
        let listing = |owner| {
            Arc::new(Directory { maps: [(cave.clone(), owner)].into(), ..Directory::default() })
        };
        chart.read(listing(owner(1, 5)));
        assert!(chart.hear(&cave, owner(1, 5)));
        chart.has_risen = false;
        assert!(chart.hear(&cave, owner(2, 7)) && chart.has_risen);
        assert!(!chart.hear(&cave, owner(1, 5)));
        chart.read(listing(owner(3, 6)));
        assert_eq!(chart.owner("cave"), Some(owner(2, 7)));
        chart.read(listing(owner(3, 8)));
        assert!(!chart.hear(&cave, owner(2, 7)) && chart.ahead.is_empty());
    }
}
