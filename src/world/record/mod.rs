//! Writes what happens in a world as a replay script. `docs/recordings.md` describes it.

mod ledger;
mod lines;
mod text;
mod writer;

use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

#[cfg(feature = "cli")]
pub(crate) use self::lines::VERSION;
#[cfg(feature = "cli")]
pub(crate) use self::text::line_of;
use self::writer::{Writer, copy_of};
use crate::base::error::{Error, Result};
use crate::engine::shard::JournalQueue;
use crate::world::World;

/// A world's outcomes on their way to a script, from which `nearcast replay` gives every player's
/// frames again.
///
/// A thread of its own does the writing, and no tick waits for it. If a write fails or falls too far
/// behind, the recording stops and the world goes on.
///
/// ```
/// use nearcast::{Kind, Map, MapOptions, Pos, Recording, Spawn, World};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("raid.jsonl");
/// let mut world = World::builder().stepped()?;
/// let recording = Recording::start(&world, std::fs::File::create(&path)?)?;
/// let map = world.open_map(&Map::new("plain", 4096, 4096)?, MapOptions::new())?;
/// world.spawn(Spawn::new(1, Kind::Player, map, Pos::new(100, 100)))?;
/// world.tick()?;
/// recording.finish()?;
/// # assert!(std::fs::read_to_string(&path)?.ends_with("{\"op\":\"tick\"}\n"));
/// # Ok(())
/// # }
/// ```
#[must_use = "dropping a recording ends it"]
pub struct Recording {
    journals: Arc<JournalQueue>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Recording {
    /// Starts to record `world`, which must not have opened a map yet. `output` needs no buffer.
    pub fn start(world: &World, output: impl Write + Send + 'static) -> Result<Recording> {
        let journals = Arc::new(JournalQueue::new());
        world.keep_journals(&journals)?;
        let writer = Writer::new(world, Arc::clone(&journals), Box::new(output));
        let thread = thread::Builder::new().name("nearcast-record".into()).spawn(|| writer.run());
        let thread = thread.map_err(Error::no_thread).inspect_err(|_| journals.close(None))?;
        Ok(Recording { journals, thread: Some(thread) })
    }

    /// What has stopped the recording, if anything has. The ticks written before still replay.
    pub fn error(&self) -> Option<&io::Error> {
        self.journals.error()
    }

    /// Writes the ticks that are over, and ends the recording. Dropping it does too, but cannot
    /// report an error.
    pub fn finish(mut self) -> io::Result<()> {
        self.end()
    }

    fn end(&mut self) -> io::Result<()> {
        self.journals.close(None);
        let Some(thread) = self.thread.take() else { return Ok(()) };
        thread.thread().unpark();
        let deadline = std::time::Instant::now() + PATIENCE;
        while !thread.is_finished() && self.error().is_none() {
            if std::time::Instant::now() > deadline {
                let text = "the recording's file does not take the last ticks";
                return Err(io::Error::new(io::ErrorKind::TimedOut, text));
            }
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        match self.error() {
            // The thread may be stuck in a write, so it is not waited for.
            Some(error) => Err(copy_of(error)),
            None => thread.join().unwrap_or_else(|_| Err(io::Error::other("the writer panicked"))),
        }
    }
}

/// How long the end of a recording waits for its file: a pipe that no one reads must not hold up a shutdown.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);

impl Drop for Recording {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

impl std::fmt::Debug for Recording {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Recording").field("error", &self.error()).finish_non_exhaustive()
    }
}
