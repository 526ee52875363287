//! A gateway's listeners and threads.

use std::sync::Arc;

use super::relay::Relay;
use super::uplink::LinkTarget;
use crate::base::error::Result;
use crate::net::server::edge::Edge;
use crate::net::server::front::{Addresses, Front};
use crate::net::threads::{Reactor, Threads};

/// A running gateway. Each of its I/O threads has a link of its own.
pub(crate) struct Gateway {
    pub(crate) addresses: Addresses,
    pub(crate) threads: Threads,
}

impl Gateway {
    pub(crate) fn start(front: &Front, target: LinkTarget) -> Result<Gateway> {
        let (mut acceptor, addresses) = front.bind(front.io_threads)?;
        let (mut threads, target) = (Threads::default(), Arc::new(target));
        for index in 0..front.io_threads {
            let mut reactor = Reactor::new()?;
            let relay = Relay::connect(&target, front, &mut reactor)?;
            let arrivals = acceptor.share_with(&reactor);
            let edge = Edge::new(relay, arrivals, front.limits.clone(), Arc::default());
            threads.spawn(format!("nearcast-io-{index}"), reactor, |reactor| edge.run(reactor))?;
        }
        acceptor.open(&mut threads)?;
        Ok(Gateway { addresses, threads })
    }
}
