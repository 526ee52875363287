//! What the names in a store mean. Everything but a save is an empty object that says all in its
//! name, so one listing reads it, nothing can tear it, and a full disk still has room for it.

use std::fmt;

use super::floor::Floor;
use super::objects::Listed;

/// A save's place in the order of saves. Each writer has an epoch, and counts its saves from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Serial {
    pub(super) epoch: u32,
    pub(super) number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name {
    Save(Serial),
    /// This save could not be restored, and is kept for a person to look at.
    Damaged(Serial),
    /// A writer has claimed this epoch.
    Epoch(u32),
    /// This was its epoch's last save when a newcomer took over.
    Last(Serial),
    Floor(u32, Floor),
}

impl Name {
    /// None for anything that [`Name`] would not write just so.
    pub(super) fn parse(text: &str) -> Option<Name> {
        let (stem, kind) = text.rsplit_once('.')?;
        let parts: Vec<_> = stem.split('-').collect();
        let epoch = parts.first()?.parse().ok()?;
        let serial = |number: &str| Some(Serial { epoch, number: number.parse().ok()? });
        let name = match (kind, &parts[1..]) {
            ("save", [number]) => Name::Save(serial(number)?),
            ("damaged", [number]) => Name::Damaged(serial(number)?),
            ("last", [number]) => Name::Last(serial(number)?),
            ("epoch", []) => Name::Epoch(epoch),
            ("floor", ["tick", tick, "id", id]) => {
                Name::Floor(epoch, Floor { tick: tick.parse().ok()?, id: id.parse().ok()? })
            }
            _ => return None,
        };
        (name.to_string() == text).then_some(name)
    }

    pub(super) fn epoch(self) -> u32 {
        match self {
            Name::Save(serial) | Name::Damaged(serial) | Name::Last(serial) => serial.epoch,
            Name::Epoch(epoch) | Name::Floor(epoch, _) => epoch,
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:06}", self.epoch())?;
        match self {
            Name::Save(serial) => write!(out, "-{:09}.save", serial.number),
            Name::Damaged(serial) => write!(out, "-{:09}.damaged", serial.number),
            Name::Last(serial) => write!(out, "-{:09}.last", serial.number),
            Name::Epoch(_) => write!(out, ".epoch"),
            Name::Floor(_, Floor { tick, id }) => write!(out, "-tick-{tick}-id-{id}.floor"),
        }
    }
}

/// What a store held at one moment.
#[derive(Debug)]
pub(super) struct Contents {
    pub(super) names: Vec<Name>,
    /// Newest first. Those that a person brought in under another name have no serial, and come last.
    pub(super) saves: Vec<(Option<Serial>, Listed)>,
}

impl Contents {
    pub(super) fn of(listing: Vec<Listed>) -> Contents {
        let names = listing.iter().filter_map(|it| Name::parse(&it.name)).collect();
        let as_save = |it: Listed| match Name::parse(&it.name) {
            Some(Name::Save(serial)) => Some((Some(serial), it)),
            // A Mac leaves `._NAME` beside the files that it copies.
            _ if it.name.starts_with('.') => None,
            _ => it.name.to_ascii_lowercase().ends_with(".save").then_some((None, it)),
        };
        let mut saves: Vec<_> = listing.into_iter().filter_map(as_save).collect();
        saves.sort_by_key(|(serial, it)| std::cmp::Reverse((*serial, it.written)));
        Contents { names, saves }
    }

    pub(super) fn epoch(&self) -> u32 {
        self.names.iter().map(|name| name.epoch()).max().unwrap_or(0)
    }

    pub(super) fn floor(&self) -> Floor {
        self.names.iter().fold(Floor::default(), |highest, name| match name {
            Name::Floor(_, floor) => highest.max(*floor),
            _ => highest,
        })
    }

    /// Whether its writer had been replaced by the time that it was written.
    pub(super) fn is_late(&self, save: Serial) -> bool {
        self.marked_last(save.epoch).is_some_and(|last| save > last)
    }

    pub(super) fn is_damaged(&self, save: Serial) -> bool {
        self.names.contains(&Name::Damaged(save))
    }

    pub(super) fn marked_last(&self, epoch: u32) -> Option<Serial> {
        let last = |name: &Name| match *name {
            Name::Last(last) if last.epoch == epoch => Some(last),
            _ => None,
        };
        self.names.iter().filter_map(last).max()
    }

    /// Newest first.
    pub(super) fn serials(&self) -> impl Iterator<Item = Serial> {
        self.saves.iter().filter_map(|(serial, _)| *serial)
    }

    /// What can go, if the newest `keep` saves stay. Damaged ones stay besides.
    pub(super) fn outdated(&self, keep: usize) -> Vec<Name> {
        let counted = self.serials().filter(|&save| !self.is_damaged(save) && !self.is_late(save));
        let oldest_kept = counted.take(keep).last().unwrap_or_default();
        let has_saves = |epoch| self.serials().any(|save| save.epoch == epoch);
        let is_outdated = |name: &Name| match *name {
            Name::Save(save) => save < oldest_kept && !self.is_damaged(save),
            Name::Damaged(save) => !self.names.contains(&Name::Save(save)),
            Name::Last(last) => last.epoch < oldest_kept.epoch && !has_saves(last.epoch),
            Name::Epoch(_) | Name::Floor(..) => false,
        };
        self.names.iter().copied().filter(is_outdated).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(names: &[&str]) -> Contents {
        let written = std::time::UNIX_EPOCH;
        Contents::of(
            names.iter().map(|&it| Listed { name: it.into(), bytes: 0, written }).collect(),
        )
    }

    #[test]
    fn saves_are_ordered_by_their_numbers_and_strangers_come_last() {
        let newest_first = [
            "1000000-000000001.save",
            "999999-1000000000.save",
            "999999-999999999.save",
            "Brought.SAVE",
        ];
        let mut names = [&newest_first[..], &["notes.txt", "._Brought.SAVE", ".epoch"]].concat();
        names.sort_unstable();
        let found = contents(&names);
        assert_eq!(Vec::from_iter(found.saves.iter().map(|it| &*it.1.name)), newest_first);
        assert_eq!(found.epoch(), 1_000_000);
    }

    #[test]
    fn neither_a_damaged_save_nor_a_late_one_pushes_a_good_one_out() {
        let found = contents(&[
            "000001-000000001.save",
            "000001-000000001.damaged",
            "000001-000000002.save",
            "000001-000000003.save",
            "000001-000000003.last",
            "000001-000000004.save",
            "000002-000000001.save",
            "000002-000000001.damaged",
            "000003-000000001.save",
            "2-2.save",
        ]);
        assert_eq!(found.outdated(2), [Name::Save(Serial { epoch: 1, number: 2 })]);
    }
}
