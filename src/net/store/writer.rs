//! The one writer of a store. It deals in opaque bytes.
//!
//! On a disk, a lock keeps others out. S3 has none, so a newcomer claims the next epoch and then lists
//! the store, while a writer puts an object and then looks for a newer epoch. Whatever a writer has
//! called durable was therefore there before the claim, and the newcomer sees it.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use super::error::StoreError;
use super::floor::Floor;
use super::names::{Contents, Name, Serial};
use super::objects::Objects;

type Result<T> = std::result::Result<T, StoreError>;

/// A process that was killed a moment ago may still hold the lock.
const LOCK_WAIT: Duration = Duration::from_secs(1);
/// Each that fails was beaten by another newcomer.
const CLAIMS: usize = 8;

/// A store that no other process on this disk can write to. Nothing in it has changed yet.
#[derive(Debug)]
pub(super) struct Locked {
    pub(super) objects: Objects,
    _lock: Option<File>,
}

impl Locked {
    pub(super) fn open(place: &Path) -> Result<Locked> {
        let objects = Objects::open(place)?;
        let lock = objects.is_on_disk().then(|| lock(place)).transpose()?;
        Ok(Locked { objects, _lock: lock })
    }

    /// Takes over from any earlier writer, and gives all that it left.
    pub(super) fn claim(self) -> Result<(Writer, Contents)> {
        let epoch = self.claim_epoch()?;
        let writer = Writer { store: self, newest: Serial { epoch, number: 0 } };
        let found = writer.check()?;
        if writer.objects().is_on_disk() {
            remove_unfinished(writer.objects().place());
        }
        for &name in &found.names {
            if let Name::Epoch(earlier) = name
                && earlier < epoch
            {
                writer.end_epoch(earlier, &found)?;
            }
        }
        Ok((writer, found))
    }

    fn claim_epoch(&self) -> Result<u32> {
        let place = self.objects.place().display();
        for _ in 0..CLAIMS {
            let epoch = Contents::of(self.objects.list("")?).epoch().checked_add(1);
            let epoch =
                epoch.ok_or_else(|| StoreError::new(format!("{place} has no epoch left")))?;
            let name = Name::Epoch(epoch).to_string();
            if self.objects.is_on_disk() {
                // A create-only put needs hard links, which not every file system has.
                return self.objects.put(&name, Vec::new()).map(|()| epoch);
            } else if self.objects.create(&name, Vec::new())? {
                return Ok(epoch);
            }
        }
        Err(StoreError::new(format!("other servers keep starting on {place}; stop them first")))
    }
}

#[derive(Debug)]
pub(super) struct Writer {
    store: Locked,
    newest: Serial,
}

impl Writer {
    pub(super) fn objects(&self) -> &Objects {
        &self.store.objects
    }

    /// Makes `bytes` the newest save, durably, and gives its name and what the store holds then.
    pub(super) fn save(&mut self, bytes: Vec<u8>) -> Result<(Name, Contents)> {
        // A put that fails may still arrive, so no number is tried twice.
        let number = self.newest.number.checked_add(1);
        self.newest.number = number.ok_or_else(|| StoreError::new("restart to go on saving"))?;
        let name = Name::Save(self.newest);
        self.objects().put(&name.to_string(), bytes)?;
        Ok((name, self.check()?))
    }

    /// Puts `floor` in the place of all earlier ones, which it may be lower than.
    pub(super) fn set_floor(&self, floor: Floor) -> Result<()> {
        let name = Name::Floor(self.newest.epoch, floor);
        self.mark(name)?;
        let names = self.check()?.names.into_iter();
        self.remove(names.filter(|it| matches!(it, Name::Floor(..)) && *it != name));
        Ok(())
    }

    pub(super) fn mark(&self, name: Name) -> Result<()> {
        self.objects().put(&name.to_string(), Vec::new())
    }

    /// What stays is only clutter, and is tried again the next time.
    pub(super) fn remove(&self, names: impl IntoIterator<Item = Name>) {
        let mut names = names.into_iter();
        if let Err(error) = names.try_for_each(|name| self.objects().delete(&name.to_string())) {
            tracing::warn!("{error}");
        }
    }

    fn end_epoch(&self, epoch: u32, found: &Contents) -> Result<()> {
        if !self.objects().is_on_disk() && found.marked_last(epoch).is_none() {
            let last = found.serials().find(|save| save.epoch == epoch);
            self.mark(Name::Last(last.unwrap_or(Serial { epoch, number: 0 })))?;
        }
        self.remove([Name::Epoch(epoch)]);
        Ok(())
    }

    /// Lists the store, unless a newcomer has taken it over.
    fn check(&self) -> Result<Contents> {
        let found = Contents::of(self.objects().list("")?);
        let is_newer = |name: &Name| matches!(name, Name::Epoch(it) if *it > self.newest.epoch);
        match found.names.iter().any(is_newer) {
            true => Err(StoreError::replaced(self.objects().place())),
            false => Ok(found),
        }
    }
}

/// The operating system lets go of it when the process ends, however it ends.
fn lock(folder: &Path) -> Result<File> {
    let failed = |error| StoreError::during(format!("cannot lock {}", folder.display()), &error);
    let file = File::options().append(true).create(true).open(folder.join("lock"));
    let (file, began) = (file.map_err(failed)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_WAIT => {
                std::thread::sleep(Duration::from_millis(10));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(StoreError::new(format!(
                    "{} is in use by another server; stop that one, or give another folder",
                    folder.display()
                )));
            }
        }
    }
}

/// An object is written as `NAME#1` and then renamed. A crash leaves that file, which no listing shows.
fn remove_unfinished(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let file = entry.file_name();
        let parts = file.to_str().and_then(|it| it.split_once('#'));
        if parts.is_some_and(|(name, n)| Name::parse(name).is_some() && n.parse::<u32>().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
