//! Counts a listener's connections. One takes a seat only when it proves itself, by a hello or the
//! secret. Before that, and once it is closed, it is a stranger, and gives way to newcomers.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::descriptors::Reserve;
use super::limits::ServerLimits;
use super::slots::Key;
use crate::net::lobby::{Lobby, Source};

pub(super) const GATEWAY_LINKS: usize = 1024;
const GATEWAY_STRANGERS: usize = 64;
/// Room for strangers when every seat is taken, so that they can be told why.
const SPARE: usize = 256;
/// With this many told to give way and not yet gone, accepting waits.
const LEAVING: usize = 16;
pub(super) const FULL: &str = "the server is full";

pub(crate) struct Admission {
    strangers: usize,
    /// None for a listener that lives on the reserve.
    reserve: Option<Reserve>,
    present: Mutex<Present>,
}

#[derive(Default)]
struct Present {
    seats: usize,
    seats_per_source: usize,
    /// Every socket: seated, in the lobby, or on its way out.
    sockets: usize,
    seated: usize,
    /// Seats without a socket.
    remote: usize,
    seated_from: HashMap<Source, usize>,
    lobby: Lobby<Arc<Location>>,
    serial: u64,
    /// The sockets that the descriptor limit allowed when the last one came.
    descriptors: usize,
    has_warned: bool,
}

impl Present {
    fn staying(&self) -> usize {
        self.seated + self.lobby.len()
    }
}

/// Where a connection is kept.
pub(crate) struct Location {
    pub(super) thread: usize,
    /// Set by that thread.
    pub(super) key: OnceLock<Key>,
}

impl Admission {
    pub(super) fn of_clients(limits: &ServerLimits, reserve: Reserve) -> Arc<Admission> {
        let admission = Arc::new(Admission {
            // A whole server's players may come back at once.
            strangers: usize::MAX,
            reserve: Some(reserve),
            present: Mutex::default(),
        });
        admission.set_limits(limits);
        admission
    }

    /// Those who are seated stay.
    pub(super) fn set_limits(&self, limits: &ServerLimits) {
        let mut present = self.present.lock();
        present.seats = limits.connections;
        present.seats_per_source = limits.connections_per_address.unwrap_or(usize::MAX);
    }

    pub(super) fn of_gateways() -> Arc<Admission> {
        Arc::new(Admission {
            strangers: GATEWAY_STRANGERS,
            reserve: None,
            present: Mutex::new(Present {
                seats: GATEWAY_LINKS,
                seats_per_source: usize::MAX,
                ..Present::default()
            }),
        })
    }

    pub(super) fn seated(&self) -> usize {
        let present = self.present.lock();
        present.seated + present.remote
    }

    pub(super) fn strangers(&self) -> usize {
        let present = self.present.lock();
        present.sockets - present.seated
    }

    /// Counts a new socket, which `thread` will keep, as a stranger.
    pub(super) fn enter(self: &Arc<Self>, address: IpAddr, thread: usize) -> Permit {
        let location = Arc::new(Location { thread, key: OnceLock::new() });
        let descriptors = self.reserve.map_or(usize::MAX, Reserve::leaves);
        let (mut present, source) = (self.present.lock(), address.into());
        present.descriptors = descriptors;
        present.sockets += 1;
        present.serial += 1;
        let serial = present.serial;
        present.lobby.insert(source, serial, Arc::clone(&location));
        Permit { admission: Arc::clone(self), source, serial, location, is_seated: false }
    }

    /// Names the strangers that are too many, and says whether another socket may be accepted now.
    pub(super) fn make_room(&self, evicted: &mut Vec<Arc<Location>>) -> bool {
        let mut present = self.present.lock();
        let room = present.seats.saturating_add(SPARE).min(present.descriptors);
        while (present.staying() > room
            || present.lobby.len() > self.strangers
            || present.lobby.most_from_one_source() > present.seats_per_source.max(SPARE))
            && let Some(stranger) = present.lobby.pop()
        {
            evicted.push(stranger);
        }
        present.sockets - present.staying() < LEAVING
    }

    /// A seat for a client behind a gateway, if one is free.
    pub(super) fn seat_remote(self: &Arc<Self>) -> Option<RemoteSeat> {
        let mut present = self.present.lock();
        (present.seated + present.remote < present.seats).then(|| {
            present.remote += 1;
            RemoteSeat(Arc::clone(self))
        })
    }
}

/// Given up when it is dropped.
pub(super) struct RemoteSeat(Arc<Admission>);

impl Drop for RemoteSeat {
    fn drop(&mut self) {
        self.0.present.lock().remote -= 1;
    }
}

/// One socket's place in the count, given up when this is dropped.
pub(crate) struct Permit {
    admission: Arc<Admission>,
    source: Source,
    serial: u64,
    location: Arc<Location>,
    is_seated: bool,
}

impl Permit {
    /// Says under which key its thread keeps the connection.
    pub(super) fn file_under(&self, key: Key) {
        self.location.key.get_or_init(|| key);
    }

    pub(super) fn is_seated(&self) -> bool {
        self.is_seated
    }

    /// Takes a seat, even after it was told to give way, or says why there is none.
    pub(super) fn sit(&mut self) -> Result<(), &'static str> {
        if self.is_seated {
            return Ok(());
        }
        let mut present = self.admission.present.lock();
        if present.seated + present.remote >= present.seats {
            return Err(FULL);
        }
        if present.seated >= present.descriptors - SPARE.min(present.descriptors / 4) {
            let (seated, has_warned) =
                (present.seated, std::mem::replace(&mut present.has_warned, true));
            drop(present);
            if !has_warned {
                tracing::warn!(
                    "turning clients away: the descriptor limit has room for only {seated}"
                );
            }
            return Err(FULL);
        }
        let seats_per_source = present.seats_per_source;
        let from_there = present.seated_from.entry(self.source).or_default();
        if *from_there >= seats_per_source {
            return Err("too many connections from this address");
        }
        *from_there += 1;
        present.seated += 1;
        present.lobby.remove(self.source, self.serial);
        self.is_seated = true;
        Ok(())
    }

    /// Frees its seat, if it has one, and makes it a stranger again.
    pub(super) fn stand(&mut self) {
        if !std::mem::take(&mut self.is_seated) {
            return;
        }
        let mut present = self.admission.present.lock();
        present.seated -= 1;
        present.lobby.insert(self.source, self.serial, Arc::clone(&self.location));
        if let Some(count) = present.seated_from.get_mut(&self.source) {
            *count -= 1;
            if *count == 0 {
                present.seated_from.remove(&self.source);
            }
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.stand();
        let mut present = self.admission.present.lock();
        present.lobby.remove(self.source, self.serial);
        present.sockets -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_once_however_it_is_spelled_and_is_forgotten_when_it_leaves() {
        let admission = Admission::of_clients(
            &ServerLimits::new().connections_per_address(1),
            Reserve::new(1, 0),
        );
        let enter = |address: &str| admission.enter(address.parse().unwrap(), 0);
        let mut first = [enter("192.0.2.1"), enter("2001:db8::1"), enter("2001:db8:0:1::1")];
        assert!(first.iter_mut().all(|permit| permit.sit().is_ok()));
        assert!(enter("::ffff:192.0.2.1").sit().is_err());
        assert!(enter("2001:db8::2").sit().is_err());
        drop(first);
        let present = admission.present.lock();
        assert!(present.seated_from.is_empty() && present.lobby.len() == 0);
    }

    #[test]
    fn accepting_waits_for_those_that_give_way() {
        let admission =
            Admission::of_clients(&ServerLimits::new().connections(2), Reserve::new(1, 0));
        let (mut permits, mut evicted) = (Vec::new(), Vec::new());
        while admission.make_room(&mut evicted) {
            permits.push(admission.enter([192, 0, 2, 1].into(), 0));
        }
        let room = Reserve::new(1, 0).leaves().min(2 + SPARE);
        assert_eq!((permits.len(), evicted.len()), (room + LEAVING, LEAVING));
        // One that proves itself at the last moment stays, and another goes in its place.
        permits[0].sit().unwrap();
        assert!(!admission.make_room(&mut evicted) && evicted.len() == LEAVING + 1);
        permits.remove(1);
        assert!(admission.make_room(&mut evicted));
    }
}
