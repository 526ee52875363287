//! An open map's portals: those of its file that the game has not removed, and the game's own.

use std::collections::HashSet;
use std::sync::Arc;

use super::zones::Zone;
use crate::base::limits;
use crate::base::trie::{Trie, key_of_name};
use crate::map::{Map, Portal};

/// A file's portals are numbered by their place in it. The game's come after any that a file can have.
const FIRST_ADDED: u64 = limits::MAP_PLACES as u64;

/// Each has a number. Of two on one tile, a player takes the one with the lower.
#[derive(Clone, Default)]
pub(crate) struct Portals {
    /// By name.
    numbered: Trie<(u64, Arc<Portal>)>,
    ever_added: u64,
}

impl Portals {
    pub(super) fn len(&self) -> usize {
        self.numbered.len()
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.ever_added += 1;
        FIRST_ADDED + self.ever_added
    }

    pub(super) fn insert(&mut self, number: u64, portal: &Arc<Portal>) {
        self.numbered.insert(key_of_name(portal.name(), number), (number, Arc::clone(portal)));
    }

    /// Gives the zone that it was, if it is there.
    pub(super) fn remove(&mut self, number: u64, name: &str) -> Option<Zone> {
        let (_, portal) = self.numbered.remove(key_of_name(name, number))?;
        Some(Zone::Portal(number, portal))
    }

    pub(super) fn numbers_named(&self, name: &str) -> impl Iterator<Item = u64> {
        let namesakes = self.numbered.entries_named(name).map(|entry| &entry.value);
        namesakes.filter(move |it| it.1.name() == name).map(|it| it.0)
    }

    fn from(&self, first: u64) -> Vec<&Portal> {
        let mut later = Vec::from_iter(self.numbered.values().filter(|it| it.0 >= first));
        later.sort_unstable_by_key(|it| it.0);
        later.into_iter().map(|it| &*it.1).collect()
    }

    /// In the order of their numbers.
    pub(crate) fn all(&self) -> Vec<&Portal> {
        self.from(0)
    }

    /// The game's own, oldest first.
    pub(crate) fn added(&self) -> Vec<&Portal> {
        self.from(FIRST_ADDED)
    }

    /// The names of the portals of `map` that the game has removed, each once.
    pub(crate) fn removed<'a>(&self, map: &'a Map) -> Vec<&'a str> {
        let (named, mut met) = ((0..).zip(map.portals().iter().map(Portal::name)), HashSet::new());
        let gone = named.filter(|&(at, name)| self.numbered.get(key_of_name(name, at)).is_none());
        gone.map(|it| it.1).filter(|&name| met.insert(name)).collect()
    }
}
