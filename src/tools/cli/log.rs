//! The log on stderr. A line that cannot be written is dropped, and the command goes on.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

/// The lines that may wait for a reader that has fallen behind.
const WAITING_LINES: usize = 4096;
/// How long the end of the process waits for them.
const PATIENCE: Duration = Duration::from_secs(1);

/// Dropping it writes the lines that wait.
pub(super) struct Log(Option<Queue>);

impl Log {
    /// A command that `serves` clients never waits for its log, so it writes on another thread.
    pub(super) fn start(level: LevelFilter, serves: bool) -> Log {
        let queue = serves.then(Queue::start).and_then(Result::ok);
        let writer = match queue.clone() {
            Some(queue) => BoxMakeWriter::new(move || queue.clone()),
            None => BoxMakeWriter::new(io::stderr),
        };
        tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(writer)
            .with_ansi(io::stderr().is_terminal())
            .with_target(false)
            // It would report a failed write on stderr, and panic when that fails too.
            .log_internal_errors(false)
            .init();
        Log(queue)
    }

    /// The command's last line, whatever the level.
    pub(super) fn end_with(mut self, line: &str) {
        // With stderr closed, the exit status is all that is left to say it with.
        let _ = match &mut self.0 {
            Some(queue) => queue.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let (sender, written) = mpsc::channel();
        if let Some(queue) = &self.0 {
            let _ = queue.sender.send_timeout(Entry::End(sender), PATIENCE);
            let _ = written.recv_timeout(PATIENCE);
        }
    }
}

enum Entry {
    Line(Vec<u8>),
    /// Dropped once all before it is written.
    End(#[expect(dead_code, reason = "its drop is the message")] mpsc::Sender<()>),
}

#[derive(Clone)]
struct Queue {
    sender: Sender<Entry>,
    dropped: Arc<AtomicU64>,
}

impl Queue {
    fn start() -> io::Result<Queue> {
        let (sender, entries) = crossbeam_channel::bounded(WAITING_LINES);
        let queue = Queue { sender, dropped: Arc::default() };
        let dropped = Arc::clone(&queue.dropped);
        let thread = std::thread::Builder::new().name("nearcast-log".into());
        thread.spawn(move || write_entries(&entries, &dropped))?;
        Ok(queue)
    }
}

fn write_entries(entries: &Receiver<Entry>, dropped: &AtomicU64) {
    for entry in entries {
        if let Entry::Line(line) = &entry {
            let _ = io::stderr().write_all(line);
        }
        if entries.is_empty()
            && let count @ 1.. = dropped.swap(0, Relaxed)
        {
            let _ = writeln!(io::stderr(), "{count} log lines were dropped: stderr was not read");
        }
    }
}

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.sender.try_send(Entry::Line(line.to_vec())).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
