//! What a global tile id stands for.

use std::collections::BTreeMap;

use super::files::Files;
use super::model::{TileNotes, Tileset, truth};
use crate::map::load::error::{Parsed, quoted};

/// The top four bits of an id flip or turn the tile, which changes nothing for a server.
const ID_BITS: u32 = 0x0FFF_FFFF;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// No tile at all, or one whose collision property is false.
    Free,
    /// Its collision property is true.
    Wall,
    /// A wall only on a collision layer.
    Plain,
    /// The first of several tiles in a tileset named `collision`, which stands for open ground.
    Eraser,
    /// No tileset has it.
    Unknown,
}

pub(super) struct Tilesets {
    by_first_gid: BTreeMap<u32, Tileset>,
    /// The collision property of each id that has one.
    collides: BTreeMap<u32, bool>,
}

impl Tilesets {
    /// `property` is folded.
    pub(super) fn read(
        listed: Vec<Tileset>,
        property: &str,
        files: &mut Files<'_>,
    ) -> Parsed<Tilesets> {
        let mut tilesets = Tilesets { by_first_gid: BTreeMap::new(), collides: BTreeMap::new() };
        for entry in listed {
            let place = format!("tileset {}", quoted(entry.source.as_ref().unwrap_or(&entry.name)));
            tilesets.add(entry, property, files).map_err(|fault| fault.within(place))?;
        }
        Ok(tilesets)
    }

    fn add(&mut self, entry: Tileset, property: &str, files: &mut Files<'_>) -> Parsed<()> {
        let first_gid = entry.firstgid;
        let tileset = match &entry.source {
            Some(source) => files.read(source)?,
            None => entry,
        };
        let noted = tileset.tiles.0.iter().map(|(id, tile)| (id, &tile.properties));
        for (id, properties) in noted.chain(&tileset.tileproperties) {
            if let Some(value) = properties.get(property) {
                let collides =
                    truth(property, value).map_err(|fault| fault.within(format!("tile {id}")))?;
                self.collides.insert(first_gid.saturating_add(*id), collides);
            }
        }
        self.by_first_gid.insert(first_gid, tileset);
        Ok(())
    }

    /// The tileset whose range holds `gid`, and the tile's id in it.
    fn find(&self, gid: u32) -> Option<(&Tileset, u32)> {
        let (first_gid, tileset) = self.by_first_gid.range(..=gid & ID_BITS).next_back()?;
        Some((tileset, (gid & ID_BITS) - first_gid))
    }

    pub(super) fn notes(&self, gid: u32) -> Option<&TileNotes> {
        self.find(gid).and_then(|(tileset, id)| tileset.tiles.0.get(&id))
    }

    pub(super) fn marks_walls(&self) -> bool {
        self.collides.values().any(|&collides| collides)
    }

    pub(super) fn meaning(&self, gid: u32) -> Meaning {
        if gid & ID_BITS == 0 {
            return Meaning::Free;
        }
        if let Some(&collides) = self.collides.get(&(gid & ID_BITS)) {
            return if collides { Meaning::Wall } else { Meaning::Free };
        }
        let Some((tileset, id)) = self.find(gid) else {
            // A map written by a script may have walls and no art at all.
            return if self.by_first_gid.is_empty() { Meaning::Plain } else { Meaning::Unknown };
        };
        // A collection of images keeps its ids when some are removed, so they can pass the count.
        if tileset.tilecount.is_some_and(|count| id >= count) && !tileset.tiles.0.contains_key(&id)
        {
            Meaning::Unknown
        } else if id == 0
            && tileset.tilecount != Some(1)
            && tileset.name.eq_ignore_ascii_case("collision")
        {
            Meaning::Eraser
        } else {
            Meaning::Plain
        }
    }
}
