//! The public store, and the thread that writes its saves.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::error::StoreError;
use super::floor::Floor;
use super::saver::{Job, Saved, Saver};
use super::writer::Writer;
use crate::base::error::{Error, Result};
use crate::world::{PendingSave, Restored, World};

/// Keeps a world's saves in a folder or on S3, as `nearcast serve --data` does. A thread of its own
/// encodes and writes them, and no tick waits for it. If a write fails, the world goes on.
///
/// ```
/// use nearcast::{Kind, Map, MapOptions, Pos, Restore, Spawn, Store, World};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let temporary = tempfile::tempdir()?;
/// # let folder = temporary.path();
/// for run in 0..2 {
///     let mut world = World::builder().real_time()?;
///     let store = Store::builder(folder).open(&mut world, &Restore::new())?;
///     if store.restored().is_none() {
///         let map = world.open_map(&Map::new("plain", 4096, 4096)?, MapOptions::new())?;
///         world.spawn(Spawn::new(1, Kind::Item, map, Pos::new(100, 100)))?;
///     }
///     assert_eq!(store.restored().is_some(), run == 1);
///     assert!(world.entity(1).is_some());
///     for _ in 0..3 {
///         world.tick()?;
///         store.save_if_due(&mut world);
///     }
///     store.shutdown(world)?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
#[must_use = "dropping a store ends its saves"]
pub struct Store {
    pub(crate) saver: Arc<Saver>,
    thread: Option<JoinHandle<Writer>>,
}

impl Store {
    pub(super) fn start(saver: Saver, writer: Writer, keep: usize) -> Result<Store, StoreError> {
        let saver = Arc::new(saver);
        let (shared, thread) = (Arc::clone(&saver), thread::Builder::new());
        let thread = thread.name("nearcast-save".into()).spawn(move || work(&shared, writer, keep));
        Ok(Store { saver, thread: Some(thread.map_err(Error::no_thread)?) })
    }

    /// What came back, and what did not. None if there was no save, and the world is new.
    pub fn restored(&self) -> Option<&Restored> {
        self.saver.origin.as_ref().map(|origin| &origin.restored)
    }

    /// The game's own bytes in the save that was restored.
    pub fn restored_game_bytes(&self) -> &[u8] {
        self.saver.origin.as_ref().map_or(&[], |origin| &origin.game_bytes)
    }

    /// The newest save that is durable. At first it is the one that was restored.
    pub fn newest(&self) -> Option<Saved> {
        self.saver.stats().newest
    }

    /// Why the last write failed, until one succeeds.
    pub fn error(&self) -> Option<StoreError> {
        self.saver.error()
    }

    /// Names the last request that the game has given to the world. Later saves record it as
    /// [`Saved::request`].
    pub fn set_request(&self, request: u64) {
        self.saver.set_request(request);
    }

    /// Bytes of the game's own, up to 64 MiB. Every later save holds them, across restarts too.
    pub fn set_game_bytes(&self, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.saver.set_game_bytes(bytes.into())
    }

    /// Call it in every tick, at a point where the game's state and the world's agree. It starts a
    /// save if the period is over, and keeps ticks and ids reserved ahead. It does not wait.
    ///
    /// A [`Backend`](crate::Backend) that was given the store calls it between the game's batches.
    pub fn save_if_due(&self, world: &mut World) {
        self.saver.save_if_due(world);
    }

    /// Starts a save of all the commands given so far. It does not wait; [`Store::newest`] and
    /// [`Store::wait`] tell when the save, or a later one, is durable. It is [`Error::Busy`] for a tick
    /// or two after another save.
    pub fn save(&self, world: &mut World) -> Result<()> {
        self.saver.save(world)
    }

    /// Waits until the last save that was started is durable, or has failed.
    pub fn wait(&self) -> Result<Saved, StoreError> {
        self.saver.wait()
    }

    /// Saves once more, stops the world, and gives back the ticks and ids that it did not use. First
    /// [suspend](crate::Server::suspend) the world's server, or [its backend](crate::Backend::suspend)
    /// and server, so that the save holds all that they did, and their sessions.
    ///
    /// Dropping the store only finishes the saves that were started.
    pub fn shutdown(mut self, mut world: World) -> Result<Saved, StoreError> {
        let saved = loop {
            match self.save(&mut world) {
                Err(Error::Busy) => thread::sleep(world.tick_length() / 8),
                Err(error) => break Err(error.into()),
                Ok(()) => break self.wait(),
            }
        };
        let saved = self.error().filter(StoreError::is_replaced).map_or(saved, Err);
        // A real-time world goes on until it is stopped.
        let (before, clone) = (Floor::of(&world), world.try_clone());
        world.shutdown()?;
        let saved = saved?;
        let used = clone.map_or(before, |world| Floor::of(&world));
        if let Some(Err(error)) = self.stop().map(|writer| writer.set_floor(used)) {
            tracing::warn!("the next start will skip some ticks: {error}");
        }
        Ok(saved)
    }

    fn stop(&mut self) -> Option<Writer> {
        self.saver.close();
        self.thread.take()?.join().ok()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.stop();
    }
}

fn work(saver: &Saver, mut writer: Writer, keep: usize) -> Writer {
    while let Some(job) = saver.next_job() {
        match job {
            Job::Reserve(floor) => saver.report_reserve(writer.set_floor(floor).map(|()| floor)),
            Job::Write(pending, cut) => saver.report_write(cut, write(&mut writer, *pending, keep)),
        }
    }
    writer
}

fn write(writer: &mut Writer, pending: PendingSave, keep: usize) -> Result<Saved, StoreError> {
    let save = pending.wait()?;
    let saved = Saved::of(&save, String::new());
    let (name, found) = writer.save(save.into_bytes())?;
    writer.remove(found.outdated(keep));
    Ok(Saved { file: writer.objects().locate(&name.to_string()), ..saved })
}
