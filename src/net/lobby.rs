//! Connections that have not proved themselves, and which of them gives way to a new one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, Ipv6Addr};

/// An address as it is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Source(IpAddr);

impl From<IpAddr> for Source {
    fn from(address: IpAddr) -> Source {
        Source(match address.to_canonical() {
            // One subscriber has a whole /64 to pick addresses from.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

/// The oldest from the source that has the most gives way. By age alone, a fast flood would push out
/// an honest peer before its handshake could end.
pub(super) struct Lobby<T> {
    /// By serial number, which is lower for an older one. No queue is empty.
    queues: HashMap<Source, BTreeMap<u64, T>>,
    /// Each queue's length and oldest.
    ranks: BTreeSet<(usize, Reverse<u64>, Source)>,
    len: usize,
}

impl<T> Default for Lobby<T> {
    fn default() -> Lobby<T> {
        Lobby { queues: HashMap::new(), ranks: BTreeSet::new(), len: 0 }
    }
}

impl<T> Lobby<T> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn most_from_one_source(&self) -> usize {
        self.ranks.last().map_or(0, |rank| rank.0)
    }

    pub(super) fn insert(&mut self, source: Source, serial: u64, value: T) {
        self.edit(source, |queue| queue.insert(serial, value));
    }

    pub(super) fn remove(&mut self, source: Source, serial: u64) -> Option<T> {
        self.edit(source, |queue| queue.remove(&serial))
    }

    /// Takes out the one that gives way.
    pub(super) fn pop(&mut self) -> Option<T> {
        let &(_, Reverse(serial), source) = self.ranks.last()?;
        self.remove(source, serial)
    }

    fn edit<R>(&mut self, source: Source, change: impl FnOnce(&mut BTreeMap<u64, T>) -> R) -> R {
        let rank = |queue: &BTreeMap<u64, T>| {
            queue.keys().next().map(|&oldest| (queue.len(), Reverse(oldest), source))
        };
        let mut queue = self.queues.remove(&source).unwrap_or_default();
        if let Some(rank) = rank(&queue) {
            self.ranks.remove(&rank);
            self.len -= queue.len();
        }
        let outcome = change(&mut queue);
        if let Some(rank) = rank(&queue) {
            self.ranks.insert(rank);
            self.len += queue.len();
            self.queues.insert(source, queue);
        }
        outcome
    }
}

/// The same choice for a short list that is in order of age: the index of the one that gives way.
pub(crate) fn gives_way(few: impl Iterator<Item = (usize, Source)>) -> Option<usize> {
    let mut lobby = Lobby::default();
    few.for_each(|(index, source)| lobby.insert(source, index as u64, index));
    lobby.pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_busiest_source_gives_way_and_among_equals_the_oldest() {
        let mut lobby = Lobby::default();
        let addresses =
            ["192.0.2.9", "2001:db8::1", "192.0.2.1", "2001:db8::2", "::ffff:192.0.2.1"];
        for (serial, address) in (0..).zip(addresses) {
            lobby.insert(address.parse::<IpAddr>().unwrap().into(), serial, serial);
        }
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| lobby.pop())), [1, 2, 0, 3, 4]);
        assert!(lobby.len() == 0 && lobby.queues.is_empty());
    }
}
