//! How long peers get to take their last bytes.

use std::time::{Duration, Instant};

/// How long a closed peer has to take the reason and close its own side.
pub(super) const LINGER: Duration = Duration::from_secs(2);

/// The clock of a shutdown, which waits for peers to take their last bytes, but not for long.
pub(super) struct Shutdown(Instant);

impl Shutdown {
    pub(super) fn begin() -> Shutdown {
        Shutdown(Instant::now())
    }

    /// A socket that is closed with bytes unread is reset, which can cost the peer the reason. So even
    /// when all is `written`, peers get a moment to close first.
    pub(super) fn is_over(&self, written: bool, all_closed: bool) -> bool {
        written && all_closed || self.0.elapsed() >= if written { LINGER / 10 } else { LINGER }
    }
}
