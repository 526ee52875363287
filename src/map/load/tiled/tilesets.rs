//! What a global tile id stands for.

use std::collections::BTreeMap;

use super::classes::Classes;
use super::gids::ID_BITS;
use super::marks::{Marks, is_trigger};
use super::model::{TileNotes, Tileset, first_given};
use super::shapes::Shapes;
use super::xml::parse_either;
use crate::base::tile_class::TileClass;
use crate::map::load::common::{Files, Lookup, Origin, Properties, truth};
use crate::map::load::error::{Parsed, quoted};

/// What a tileset says of one tile, worked out once for all the cells that hold it.
#[derive(Default)]
pub(super) struct Traits {
    notes: TileNotes,
    /// The mark from the settings that it has, and whether that makes it a wall.
    pub(super) given: Option<(Origin, bool)>,
    /// Likewise by a common convention.
    pub(super) common: Option<(Origin, bool)>,
    /// That convention is RPG-JS's property, which a tile above can overrule.
    pub(super) can_be_bridged: bool,
    pub(super) is_closed: bool,
    /// Its height above the ground, in RPG-JS.
    pub(super) z: Option<i32>,
    pub(super) is_start: bool,
    pub(super) tile_class: Option<TileClass>,
    pub(super) exit: Option<String>,
    pub(super) shapes: Shapes,
}

impl Traits {
    pub(super) fn class(&self) -> Option<&str> {
        first_given([&self.notes.kind, &self.notes.class])
    }

    /// Whether a property or class says that it is a wall.
    pub(super) fn is_marked(&self) -> bool {
        [&self.given, &self.common].into_iter().flatten().any(|it| it.1)
    }

    pub(super) fn properties(&self) -> &Properties {
        &self.notes.properties
    }
}

/// A tile in its tileset.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub(super) tileset: &'a Tileset,
    pub(super) traits: Option<&'a Traits>,
}

impl Found<'_> {
    /// The size of its image; zero if the file does not say.
    pub(super) fn size(self) -> (f64, f64) {
        image_size(self.tileset, self.traits.map(|it| &it.notes))
    }
}

fn image_size(tileset: &Tileset, tile: Option<&TileNotes>) -> (f64, f64) {
    (
        tile.and_then(|it| it.width.or(it.imagewidth)).unwrap_or(tileset.tilewidth),
        tile.and_then(|it| it.height.or(it.imageheight)).unwrap_or(tileset.tileheight),
    )
}

/// What a tile is on a layer of walls.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Wall,
    /// Its collision property is false.
    Free,
    /// The first of several tiles in a tileset named `collision`, which stands for open ground.
    Eraser,
    /// No tileset has it.
    Unknown,
}

#[derive(Default)]
pub(super) struct Tilesets(BTreeMap<u32, (Tileset, BTreeMap<u32, Traits>)>);

/// Reads the file of a tileset that has one. `holder` is the file that lists it.
pub(super) fn fetch(entry: Tileset, holder: &str, files: &mut Files<'_>) -> Parsed<Tileset> {
    let Some(source) = &entry.source else { return Ok(entry) };
    let fetched = files.read(&Files::named_in(holder, source), parse_either);
    let fetched = fetched.map_err(|fault| fault.within(label(&entry)))?;
    Ok(Tileset { firstgid: entry.firstgid, source: entry.source, ..fetched })
}

fn label(tileset: &Tileset) -> String {
    format!("tileset {}", quoted(tileset.source.as_ref().unwrap_or(&tileset.name)))
}

/// WorkAdventure's name for where an exit leads, and its older one.
pub(super) fn exit_of<'a>(thing: Lookup<'a>) -> Option<&'a str> {
    thing.get("exiturl").or_else(|| thing.get("exitsceneurl"))
}

fn traits(notes: TileNotes, tileset: &Tileset, marks: &Marks, classes: &Classes) -> Parsed<Traits> {
    for name in marks.tiles.iter().filter_map(|mark| mark.switch()) {
        Lookup::new(None, &notes.properties).get(name).map(|it| truth(name, it)).transpose()?;
    }
    let tile =
        classes.lookup(first_given([&notes.kind, &notes.class]), &notes.properties, [None; 2]);
    let given = marks.tiles.iter().filter_map(|mark| Some((mark, mark.on(tile)?)));
    let common = marks.common(tile);
    let objects = notes.objectgroup.iter().flat_map(|group| &group.objects).filter(|shape| {
        let class = first_given([&shape.kind, &shape.class]);
        let shape = classes.lookup(class, &shape.properties, [None; 2]);
        !is_trigger(shape) && marks.common(shape).is_none_or(|it| it.1)
    });
    Ok(Traits {
        given: given.max_by_key(|it| it.1).map(|it| (Origin::Tiles(it.0.text.clone()), it.1)),
        common: common.map(|it| (Origin::Tiles(it.0.text.clone()), it.1)),
        can_be_bridged: common.is_some_and(|it| it.0.switch() == Some("collision")),
        is_closed: marks.closed.on(tile).is_some(),
        z: tile.number(&["z"]).ok().flatten(),
        tile_class: tile.tile_class()?,
        is_start: tile.is_true("start") || tile.is_true("startlayer"),
        exit: exit_of(tile).map(|url| url.chars().take(1024).collect()),
        shapes: Shapes::new(objects, image_size(tileset, Some(&notes)), &tileset.grid),
        notes,
    })
}

impl Tilesets {
    pub(super) fn add(
        &mut self,
        mut tileset: Tileset,
        marks: &Marks,
        classes: &Classes,
    ) -> Parsed<()> {
        let mut tiles = std::mem::take(&mut tileset.tiles.0);
        for (id, properties) in std::mem::take(&mut tileset.tileproperties) {
            tiles.entry(id).or_default().properties.extend(properties);
        }
        let read = |(id, notes)| match traits(notes, &tileset, marks, classes) {
            Ok(traits) => Ok((id, traits)),
            Err(fault) => Err(fault.within(format_args!("{}: tile {id}", label(&tileset)))),
        };
        let tiles = tiles.into_iter().map(read).collect::<Parsed<_>>()?;
        self.0.insert(tileset.firstgid, (tileset, tiles));
        Ok(())
    }

    pub(super) fn traits(&self) -> impl Iterator<Item = &Traits> {
        self.0.values().flat_map(|(_, tiles)| tiles.values())
    }

    /// An id belongs to the last tileset that starts at or before it, however far the others reach.
    pub(super) fn find(&self, gid: u32) -> Option<Found<'_>> {
        let (first_gid, (tileset, tiles)) = self.0.range(..=gid & ID_BITS).next_back()?;
        Some(Found { tileset, traits: tiles.get(&((gid & ID_BITS) - first_gid)) })
    }

    pub(super) fn meaning(&self, gid: u32) -> Meaning {
        let Some(Found { tileset, traits }) = self.find(gid) else {
            // A map written by a script may have walls and no art at all.
            return if self.0.is_empty() { Meaning::Wall } else { Meaning::Unknown };
        };
        let id = (gid & ID_BITS) - tileset.firstgid;
        // Tiled goes by the image, which may have grown since the count was written.
        let count = tileset.tilecount.map(|count| count.max(tileset.tiles_in_image().unwrap_or(0)));
        let has_eraser =
            tileset.tilecount != Some(1) && tileset.name.eq_ignore_ascii_case("collision");
        match traits.and_then(|it| it.given.as_ref()) {
            Some((_, true)) => Meaning::Wall,
            Some((_, false)) => Meaning::Free,
            // A collection of images keeps its ids when some are removed, so they can pass the count.
            None if traits.is_none() && count.is_some_and(|count| id >= count) => Meaning::Unknown,
            None if id == 0 && has_eraser => Meaning::Eraser,
            None => Meaning::Wall,
        }
    }
}
