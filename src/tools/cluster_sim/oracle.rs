//! What must be true of the entities, by what was saved and what the game did.

use std::collections::{BTreeMap, BTreeSet};

use crate::net::cluster::protocol::{Ledger, Parcel, Record};

/// An entity in a world, a save or a parcel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Being {
    /// Each spawn makes a new one, whatever its id.
    pub(super) life: usize,
    /// Counts its changes.
    pub(super) version: u32,
    pub(super) is_player: bool,
    /// False for a player whose id the cluster has not granted yet.
    pub(super) is_accepted: bool,
}

pub(super) type Beings = BTreeMap<u64, Being>;
pub(super) type Maps = BTreeMap<String, Beings>;

#[derive(Default)]
pub(super) struct Life {
    pub(super) id: u64,
    /// The game has ended it. A rollback may bring it back, but need not.
    pub(super) is_ended: bool,
    /// Its latest version that etcd has pointed to.
    saved: Option<u32>,
    /// The two maps of its last handoff, until it has landed.
    pub(super) way: Option<[String; 2]>,
    /// It was on its way to a map that the game closed.
    pub(super) is_turned_back: bool,
}

#[derive(Default)]
pub(super) struct Oracle {
    pub(super) lives: Vec<Life>,
    /// A parcel's bytes are an index of this.
    pub(super) parcels: Vec<Beings>,
    pub(super) store: BTreeMap<String, (Maps, Ledger)>,
    pub(super) closed: BTreeSet<String>,
    pub(super) has_lost_host: bool,
}

impl Oracle {
    pub(super) fn spawn(&mut self, id: u64, is_player: bool, is_accepted: bool) -> Being {
        self.lives.push(Life { id, ..Life::default() });
        Being { life: self.lives.len() - 1, version: 0, is_player, is_accepted }
    }

    pub(super) fn unwrap(&self, parcel: &Parcel) -> Beings {
        let index = parcel.bytes.0[..].try_into().map_or(0, usize::from_le_bytes);
        parcel.ids.iter().map(|id| (*id, self.parcels[index][id])).collect()
    }

    pub(super) fn note_commit(&mut self, record: &Record) {
        let mut saved = Vec::new();
        match record {
            Record::Handoff(handoff) => saved.extend(self.unwrap(&handoff.parcel).into_values()),
            Record::Save(save) => {
                if let Some((maps, ledger)) = self.store.get(&save.base.file) {
                    saved
                        .extend(maps.values().flat_map(Beings::values).filter(|it| it.is_accepted));
                    let frozen = ledger.frozen.iter().flat_map(|it| self.unwrap(it).into_values());
                    saved.extend(frozen.filter(|it| it.is_accepted));
                }
            }
            _ => {}
        }
        for Being { life, version, .. } in saved {
            self.lives[life].saved = self.lives[life].saved.max(Some(version));
        }
    }

    pub(super) fn close(&mut self, map: &str, beings: Beings) {
        self.closed.insert(map.into());
        beings.values().for_each(|it| self.lives[it.life].is_ended = true);
        for life in &mut self.lives {
            life.is_ended |= life.way.as_ref().is_some_and(|way| way[0] == map);
            life.is_turned_back |= life.way.as_ref().is_some_and(|way| way[1] == map);
        }
    }

    /// Once all is calm: all that was saved is there, and no older than it was saved.
    pub(super) fn check_survivors<'a>(
        &self,
        beings: impl Iterator<Item = &'a Being>,
    ) -> Result<(), String> {
        let versions = BTreeMap::from_iter(beings.map(|it| (it.life, it.version)));
        for (index, life) in self.lives.iter().enumerate() {
            // On its way back it counts as on the closed map.
            let may_be_gone = life.is_ended
                || life.is_turned_back && (self.has_lost_host || self.closed.len() > 1);
            let (id, saved, found) = (life.id, life.saved, versions.get(&index).copied());
            if found < saved && !may_be_gone {
                return Err(format!(
                    "entity {id}, in life {index}, was saved as version {saved:?}, and is now {found:?}"
                ));
            }
        }
        Ok(())
    }
}
