//! Finds the newest good save of a store. It changes nothing, so it may run beside the writer.

use std::path::Path;

use super::error::StoreError;
use super::names::{Contents, Serial};
use super::objects::{Listed, Objects};
use crate::world::{Save, SaveError};

/// Each that fails saw the writer replace every save between a listing and a read.
const SURVEYS: usize = 8;

pub(super) struct Search {
    /// With its name.
    pub(super) newest: Option<(String, Save)>,
    /// The newer ones, each with what is wrong with it.
    pub(super) damaged: Vec<(Option<Serial>, String)>,
}

/// The saves that count, newest first.
pub(super) fn candidates(found: &Contents) -> impl Iterator<Item = &(Option<Serial>, Listed)> {
    found.saves.iter().filter(|(serial, _)| !serial.is_some_and(|it| found.is_late(it)))
}

/// A save that cannot be read is an error, since it may be good: going back further would lose it.
pub(super) fn search(objects: &Objects, found: &Contents) -> Result<Search, StoreError> {
    let mut damaged = Vec::new();
    for (serial, Listed { name, .. }) in candidates(found) {
        let file = objects.locate(name);
        match objects.get(name)?.map(Save::from_bytes) {
            None => {}
            Some(Ok(save)) => return Ok(Search { newest: Some((name.clone(), save)), damaged }),
            Some(Err(error @ SaveError::LaterVersion { .. })) => {
                return Err(StoreError::new(format_args!("{file}: {error}")));
            }
            Some(Err(error)) => damaged.push((*serial, format!("{file}: {error}"))),
        }
    }
    match damaged.first() {
        None => Ok(Search { newest: None, damaged }),
        Some((_, first)) => Err(StoreError::new(format_args!(
            "no save in {} is good, of {} ({first}); put a good one there, or move them away to start \
             a new world",
            objects.place().display(),
            damaged.len(),
        ))),
    }
}

impl Search {
    pub(super) fn warn_of_damage(&self) {
        self.damaged.iter().for_each(|(_, why)| tracing::warn!("passed over, and kept: {why}"));
    }
}

/// What a server that started now would find.
pub(crate) struct Survey {
    pub(crate) save: Save,
    pub(crate) file: String,
    /// Every save, newest first, with its path or URL as its name, and a word for its state.
    pub(crate) all: Vec<(Listed, &'static str)>,
}

pub(crate) fn survey(place: &Path) -> Result<Survey, StoreError> {
    let objects = Objects::open_existing(place)?;
    for _ in 0..SURVEYS {
        let found = Contents::of(objects.list("")?);
        let search = search(&objects, &found)?;
        search.warn_of_damage();
        let Some((newest, save)) = search.newest else { continue };
        let place_of_newest = found.saves.iter().position(|(_, it)| it.name == newest);
        let describe = |(index, (serial, it)): (usize, &(Option<Serial>, Listed))| {
            let state = match *serial {
                _ if it.name == newest => "newest",
                Some(serial) if found.is_late(serial) => "ignored",
                Some(serial) if found.is_damaged(serial) => "damaged",
                _ if Some(index) < place_of_newest => "damaged",
                _ => "older",
            };
            (Listed { name: objects.locate(&it.name), ..it.clone() }, state)
        };
        let all = found.saves.iter().enumerate().map(describe).collect();
        return Ok(Survey { save, file: objects.locate(&newest), all });
    }
    Err(StoreError::new(format_args!("there is no save in {}", place.display())))
}
