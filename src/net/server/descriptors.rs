//! How many of the process's descriptors clients' sockets may take.

/// For files, and for the admin, backend and gateway listeners with all the strangers that they keep.
const RESERVE: usize = 512;
/// An edge's poll and bell, and a hub's.
const PER_IO_THREAD: usize = 4;

/// Descriptors that are kept from clients.
#[derive(Clone, Copy)]
pub(super) struct Reserve(usize);

impl Reserve {
    pub(super) fn new(io_threads: usize, links: usize) -> Reserve {
        Reserve(RESERVE + PER_IO_THREAD * io_threads + links)
    }

    /// What is left under the limit as it is now, since a program may raise that after it has started
    /// a server. A low limit is shared evenly.
    pub(super) fn leaves(self) -> usize {
        let limit = limit();
        limit - self.0.min(limit / 2)
    }
}

#[cfg(unix)]
fn limit() -> usize {
    let soft = rlimit::Resource::NOFILE.get().ok().and_then(|(soft, _)| soft.try_into().ok());
    soft.unwrap_or(usize::MAX)
}

/// Windows has no such limit on sockets.
#[cfg(not(unix))]
fn limit() -> usize {
    usize::MAX
}
