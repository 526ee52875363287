//! A line on stderr that shows that a long run is alive.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const ERASE_LINE: &str = "\r\x1b[K";

/// Rewrites one line on a terminal, and erases it when dropped. Into a file or pipe it writes a
/// plain line now and then. A short run shows nothing.
pub(super) struct Progress {
    terminal: bool,
    last: Instant,
    on_screen: bool,
}

impl Progress {
    pub(super) fn new() -> Progress {
        Progress { terminal: stderr().is_terminal(), last: Instant::now(), on_screen: false }
    }

    /// Cheap to call often: `line` is formatted only when one is due.
    pub(super) fn show(&mut self, line: impl Display) {
        let pause = Duration::from_millis(if self.terminal { 250 } else { 5000 });
        if self.last.elapsed() < pause {
            return;
        }
        self.last = Instant::now();
        self.on_screen = self.terminal;
        // A closed stderr is no reason to stop the run.
        let _ = if self.terminal {
            write!(stderr(), "{ERASE_LINE}{line}")
        } else {
            writeln!(stderr(), "{line}")
        };
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.on_screen {
            let _ = write!(stderr(), "{ERASE_LINE}");
        }
    }
}
