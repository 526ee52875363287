//! The cluster's saves in the store that all hosts share. Every call here may block.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::protocol::{Blob, Contents, Ledger};
use crate::base::error::{Error, Result};
use crate::map::Map;
use crate::net::session::Secret;
use crate::net::store::objects::Objects;
use crate::world::{MapOptions, Restore, Save, World, WorldBuilder};

const SECTION: &str = "cluster";
const GUEST_KEY: &str = "guest.key";
/// A lost host's maps are all in one save, or nearly.
const CACHED: usize = 2;

/// What a save has beside the world.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Annex {
    pub(super) ledger: Ledger,
    pub(super) sessions: Vec<(u64, Blob)>,
}

struct Opened {
    save: Save,
    ledger: Ledger,
    numbers: FxHashMap<u64, u64>,
    sessions: FxHashMap<u64, Blob>,
}

/// One map of a save, which has been restored once on trial.
pub(super) struct Loaded {
    pub(super) save: Save,
    pub(super) sessions: Vec<(u64, Blob)>,
    pub(super) options: Arc<Restore>,
}

pub(super) struct Shelf {
    objects: Objects,
    /// Each cluster has its own, since another's revisions would give the same names.
    folder: String,
    /// For worlds that only make or try a save.
    scratch: WorldBuilder,
    cache: Mutex<VecDeque<(String, Arc<Opened>)>>,
    /// The last save, if the store would not take it.
    unwritten: Mutex<Option<(String, Vec<u8>)>>,
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::Invalid(error.to_string())
}

impl Shelf {
    pub(super) fn new(place: &Path, cluster: u64, world: &World) -> Result<Shelf> {
        let (objects, folder) =
            (Objects::open(place).map_err(invalid)?, format!("cluster-{cluster:016x}"));
        let (scratch, (cache, unwritten)) =
            (World::builder().tick(world.tick_length()), Default::default());
        Ok(Shelf { objects, folder, scratch, cache, unwritten })
    }

    fn name(&self, file: &str) -> String {
        format!("{}/{file}", self.folder)
    }

    pub(super) fn make_guest_key(&self) -> Result<()> {
        let mut key = vec![0; 32];
        getrandom::fill(&mut key).map_err(invalid)?;
        self.objects.put(&self.name(GUEST_KEY), key).map_err(invalid)
    }

    /// Another host has founded the cluster first.
    pub(super) fn abandon(self) {
        self.delete(GUEST_KEY);
        if self.objects.is_on_disk() {
            let _ = std::fs::remove_dir(self.objects.place().join(&self.folder));
        }
    }

    pub(super) fn guest_key(&self) -> Result<Secret> {
        let Some(key) = self.objects.get(&self.name(GUEST_KEY)).map_err(invalid)? else {
            let place = self.objects.place().display();
            return Err(invalid(format_args!(
                "{place} lacks {}; all hosts must share one store",
                self.folder
            )));
        };
        Secret::new(&key)
    }

    /// Writes a new map's first save. Its monsters' ids start at `number`.
    pub(super) fn draft(
        &self,
        file: &str,
        (map, options): (Map, MapOptions),
        number: u64,
    ) -> Result<()> {
        let mut world = self.scratch.clone().stepped()?;
        world.raise_numbers(number);
        world.open_map(&map, options)?;
        self.objects.put(&self.name(file), world.save()?.into_bytes()).map_err(invalid)
    }

    pub(super) fn write(
        &self,
        file: &str,
        save: &Save,
        annex: &Annex,
        has_closed_maps: bool,
    ) -> Result<()> {
        let bytes =
            save.with_section(SECTION, serde_json::to_vec(annex).map_err(invalid)?).into_bytes();
        let copy = has_closed_maps.then(|| (file.to_owned(), bytes.clone()));
        let written = self.objects.put(&self.name(file), bytes).map_err(invalid);
        *self.unwritten.lock() = copy.filter(|_| written.is_err());
        written
    }

    fn open(&self, file: &str) -> Result<Arc<Opened>> {
        let mut cache = self.cache.lock();
        if let Some((_, opened)) = cache.iter().find(|it| it.0 == file) {
            return Ok(Arc::clone(opened));
        }
        let name = self.name(file);
        let failed = |why: &dyn std::fmt::Display| {
            invalid(format_args!("{}: {why}", self.objects.locate(&name)))
        };
        let kept = self.unwritten.lock().as_ref().filter(|it| it.0 == file).map(|it| it.1.clone());
        let bytes = if kept.is_some() { kept } else { self.objects.get(&name).map_err(invalid)? };
        let save = Save::from_bytes(bytes.ok_or_else(|| failed(&"it is missing"))?)
            .map_err(|it| failed(&it))?;
        let annex = save
            .section(SECTION)
            .map(serde_json::from_slice)
            .transpose()
            .map_err(|it| failed(&it))?;
        let Annex { mut ledger, sessions } = annex.unwrap_or_default();
        let numbers = std::mem::take(&mut ledger.numbers).into_iter().collect();
        let opened =
            Arc::new(Opened { save, ledger, numbers, sessions: sessions.into_iter().collect() });
        cache.truncate(CACHED - 1);
        cache.push_front((file.into(), Arc::clone(&opened)));
        Ok(opened)
    }

    /// None if the save lacks the map. Once the protocol counts a map as open it must be, so whatever
    /// could fail is tried here.
    pub(super) fn load(
        &self,
        file: &str,
        map: &str,
        options: Arc<Restore>,
    ) -> Result<Option<(Contents, Loaded)>> {
        let opened = self.open(file)?;
        let Some(save) = opened.save.part(map) else { return Ok(None) };
        self.scratch.clone().stepped()?.open_saved(&save, &options, &|_| true)?;
        let entities = save.entities_on(map)?;
        let frozen =
            Vec::from_iter(opened.ledger.frozen.iter().filter(|it| it.from == map).cloned());
        let ids = entities.iter().map(|it| &it.0).chain(frozen.iter().flat_map(|it| &it.ids));
        let numbers = ids.filter_map(|id| Some((*id, *opened.numbers.get(id)?))).collect();
        let sessions = entities
            .iter()
            .filter_map(|(id, _)| Some((*id, opened.sessions.get(id)?.clone())))
            .collect();
        let ledger = Ledger { numbers, releases: opened.ledger.releases.clone(), frozen };
        Ok(Some((Contents { ledger, entities }, Loaded { save, sessions, options })))
    }

    pub(super) fn forget_cache(&self) {
        self.cache.try_lock().iter_mut().for_each(|cache| cache.clear());
    }

    pub(super) fn files(&self) -> Vec<String> {
        let listed = self.objects.list(&self.folder).unwrap_or_default();
        listed.iter().filter_map(|it| Some(it.name.rsplit_once('/')?.1.to_owned())).collect()
    }

    /// What stays is only clutter, and is tried again.
    pub(super) fn delete(&self, file: &str) {
        if let Err(error) = self.objects.delete(&self.name(file)) {
            tracing::debug!("{error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::cluster::protocol::Parcel;

    /// The kept saves in `tests/store` have no one frozen. Never edit the text.
    #[test]
    fn an_annex_of_version_1_is_read_with_its_frozen_parcels() {
        let text = r#"{"ledger":{"numbers":[[2,31]],"releases":[[9,12]],"frozen":[{"ids":[2,3],
            "from":"yard","bytes":"AQID","sessions":[[3,"BAU="]]}]},"sessions":[[1,"Bg=="]]}"#;
        let Annex { ledger, sessions } = serde_json::from_str(text).unwrap();
        let frozen = vec![Parcel {
            ids: vec![2, 3],
            from: "yard".into(),
            bytes: Blob(vec![1, 2, 3]),
            sessions: vec![(3, Blob(vec![4, 5]))],
        }];
        assert_eq!(ledger, Ledger { numbers: vec![(2, 31)], releases: vec![(9, 12)], frozen });
        assert_eq!(sessions, [(1, Blob(vec![6]))]);
    }
}
