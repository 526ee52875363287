//! Counts connections, in all and by address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use parking_lot::Mutex;

/// Connections past a limit stay to be told why, but only this many at once.
const TURNED_AWAY: usize = 256;

pub(crate) struct Admission {
    most: usize,
    most_per_address: Option<usize>,
    present: Mutex<Present>,
}

#[derive(Default)]
struct Present {
    admitted: usize,
    turned_away: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One connection's place in the count, given up when this is dropped.
pub(crate) struct Ticket {
    admission: Arc<Admission>,
    counted_as: Option<IpAddr>,
    /// Why the holder may not play.
    pub(crate) refusal: Option<&'static str>,
}

impl Admission {
    pub(crate) fn new(most: usize, most_per_address: Option<usize>) -> Arc<Admission> {
        Arc::new(Admission { most, most_per_address, present: Mutex::default() })
    }

    pub(crate) fn count(&self) -> usize {
        self.present.lock().admitted
    }

    /// Gives none if there is no room even to explain.
    pub(crate) fn enter(self: &Arc<Self>, address: Option<IpAddr>) -> Option<Ticket> {
        let mut present = self.present.lock();
        let counted_as = self.most_per_address.and(address).map(subscriber);
        let from_there = counted_as.and_then(|address| present.by_address.get(&address));
        let refusal = if present.admitted >= self.most {
            Some("the server is full")
        } else if from_there.is_some_and(|&count| Some(count) >= self.most_per_address) {
            Some("too many connections from this address")
        } else {
            None
        };
        if refusal.is_none() {
            present.admitted += 1;
            if let Some(address) = counted_as {
                *present.by_address.entry(address).or_default() += 1;
            }
        } else if present.turned_away < TURNED_AWAY {
            present.turned_away += 1;
        } else {
            return None;
        }
        Some(Ticket { admission: Arc::clone(self), counted_as, refusal })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut present = self.admission.present.lock();
        if self.refusal.is_some() {
            present.turned_away -= 1;
            return;
        }
        present.admitted -= 1;
        if let Some(address) = self.counted_as
            && let Some(count) = present.by_address.get_mut(&address)
        {
            *count -= 1;
            if *count == 0 {
                present.by_address.remove(&address);
            }
        }
    }
}

/// One IPv6 subscriber has a whole /64 to pick addresses from.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_once_however_it_is_spelled_and_is_forgotten_when_it_leaves() {
        let admission = Admission::new(10, Some(1));
        let enter = |address: &str| admission.enter(address.parse().ok()).unwrap();
        let first = [enter("192.0.2.1"), enter("2001:db8::1"), enter("2001:db8:0:1::1")];
        assert!(first.iter().all(|ticket| ticket.refusal.is_none()));
        assert!(enter("::ffff:192.0.2.1").refusal.is_some());
        assert!(enter("2001:db8::2").refusal.is_some());
        drop(first);
        assert!(admission.present.lock().by_address.is_empty());
    }

    #[test]
    fn those_turned_away_are_bounded_too() {
        let admission = Admission::new(2, None);
        let tickets: Vec<Ticket> = std::iter::from_fn(|| admission.enter(None)).collect();
        assert_eq!((tickets.len(), admission.count()), (2 + TURNED_AWAY, 2));
    }
}
