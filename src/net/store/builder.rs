//! Takes a store over, and restores its world.

use std::path::PathBuf;
use std::time::Duration;

use super::error::StoreError;
use super::floor::Floor;
use super::handle::Store;
use super::names::{Contents, Name};
use super::reader::{self, Search};
use super::saver::{Origin, Saved, Saver};
use super::writer::{Locked, Writer};
use crate::world::{Restore, Save, World};

/// A store's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct StoreBuilder {
    place: PathBuf,
    every: Option<Duration>,
    keep: usize,
}

impl Store {
    /// Settings for the saves in `place`: a folder, which may be new, or `s3://BUCKET/PREFIX`.
    pub fn builder(place: impl Into<PathBuf>) -> StoreBuilder {
        StoreBuilder { place: place.into(), every: Some(Duration::from_secs(10)), keep: 5 }
    }
}

impl StoreBuilder {
    /// How often [`Store::save_if_due`] saves: every 10 s by default, and never with `None`.
    pub fn save_every(self, period: impl Into<Option<Duration>>) -> StoreBuilder {
        StoreBuilder { every: period.into(), ..self }
    }

    /// How many saves are kept: 5 by default. Damaged ones are kept besides.
    pub fn keep(self, saves: usize) -> StoreBuilder {
        StoreBuilder { keep: saves, ..self }
    }

    /// Becomes the place's one writer, and restores its newest good save, if it has any, into `world`,
    /// which must not have opened a map yet. Either way, the world's ticks and made-up ids go on above
    /// all that earlier worlds of this place have used.
    ///
    /// It refuses a folder that another process has open, saves of which none is good, and a save of
    /// a later version.
    pub fn open(self, world: &mut World, options: &Restore) -> Result<Store, StoreError> {
        if self.keep == 0 || self.every.is_some_and(|every| every.is_zero()) {
            return Err(StoreError::new("a store's period and number of saves must be above 0"));
        }
        if !world.maps().is_empty() {
            return Err(StoreError::new("open the store before the world's first map"));
        }
        let (writer, found, search) = take_over(Locked::open(&self.place)?)?;
        world.skip_to(found.floor().tick)?;
        world.raise_numbers(found.floor().id);
        let passed_over = search.damaged.len() as u32;
        let restore = |(name, save): (String, Save)| {
            let saved = Saved::of(&save, writer.objects().locate(&name));
            let restored = (world.restore(&save, options)).map_err(|why| {
                StoreError::during(format!("cannot restore {}", saved.file), &why)
            })?;
            let game_bytes = save.game_bytes().to_vec();
            Ok::<_, StoreError>(Origin { saved, game_bytes, restored, passed_over })
        };
        let origin = search.newest.map(restore).transpose()?;
        let reserved = Floor::of(world).with_reserve();
        writer.set_floor(reserved)?;
        Store::start(Saver::new(origin, self.every, reserved), writer, self.keep)
    }
}

fn take_over(store: Locked) -> Result<(Writer, Contents, Search), StoreError> {
    // Before the claim, so that a server which cannot start leaves a running one alone.
    let before = Contents::of(store.objects.list("")?);
    let mut search = reader::search(&store.objects, &before)?;
    let (writer, found) = store.claim()?;
    let newest = |it: &Contents| reader::candidates(it).next().map(|(_, save)| save.name.clone());
    if newest(&found) != newest(&before) {
        search = reader::search(writer.objects(), &found)?;
    }
    search.warn_of_damage();
    for serial in search.damaged.iter().filter_map(|(serial, _)| *serial) {
        writer.mark(Name::Damaged(serial))?;
    }
    Ok((writer, found, search))
}
