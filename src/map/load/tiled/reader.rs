//! Reads a Tiled map layer by layer.

use std::collections::HashMap;

use super::classes::Classes;
use super::exits::{DEFAULT_ENTRY, Entries, ExitTiles, add_exit};
use super::hints;
use super::layers::{self, Placed};
use super::marks::Marks;
use super::model::{Document, Object, Template, first_given};
use super::objects::Instance;
use super::projection::Projection;
use super::shapes::Inherited;
use super::tilesets::{self, Meaning, Tilesets, Traits, exit_of};
use super::walls::{Laid, Walls};
use super::xml::parse_either;
use crate::base::geom::Tile;
use crate::map::Map;
use crate::map::load::common::{
    Budget, Class, Cover, Draft, Files, Marker, Point, box_around, choose, is_gated,
};
use crate::map::load::error::{Fault, Parsed, quoted};
use crate::map::load::ground::open_ground;
use crate::map::load::settings::Settings;
use crate::map::load::text::line_at;

/// Each template's object, and the tileset in which its tile counts.
type Templates<'a> = HashMap<&'a str, (Object, Tilesets)>;

pub(crate) fn parse(
    settings: &Settings,
    name: &str,
    text: &str,
    mut files: Files<'_>,
) -> Parsed<Map> {
    let mut document: Document = parse_either(text)?;
    let listed = std::mem::take(&mut document.tilesets);
    let (first, cells) = layers::extent(&document);
    let mut projection = Projection::new(&document, first, cells)?;
    let map = open_ground(name, projection.tiles, projection.tile_size)?;
    let mut draft = Draft::new(map, settings, settings.no_conventions);
    warn_about_coordinates(&mut draft, &projection);

    let (marks, classes) = (Marks::new(settings), Classes::find(&mut files, &mut draft));
    let mut tilesets = Tilesets::default();
    for entry in listed {
        tilesets.add(tilesets::fetch(entry, "", &mut files)?, &marks, &classes)?;
    }
    let layers = layers::place(&document.layers, None, 0, (&marks, &classes))?;
    let templates = read_templates((&layers, text), (&marks, &classes), &mut files, &mut draft)?;
    if document.infinite && !projection.is_staggered() {
        let cells = room_for_walls(&document, &layers, &tilesets, &projection);
        // If that is too large, a warning counts the walls that are lost.
        if let Ok(map) = open_ground(name, cells, projection.tile_size) {
            projection = Projection::new(&document, first, cells)?;
            (draft.walls, draft.map) = (Cover::new(&map.terrain), map);
        }
    }

    let mut reader = Reader {
        settings,
        text,
        document: &document,
        projection: &projection,
        classes: &classes,
        tilesets: &tilesets,
        templates: &templates,
        walls: Walls::new((settings, &marks), &projection, &tilesets, &draft.map.terrain),
        entries: Entries::default(),
        budget: Budget::default(),
        draft,
    };
    layers.iter().try_for_each(|&placed| reader.read_layer(placed))?;

    let Reader { mut draft, walls, entries, .. } = reader;
    if !choose(&mut draft, walls.into_sources())? {
        hints::warn(&mut draft, &layers, &tilesets);
    }
    draft.warn_of_unused_names(layers.iter().map(|placed| &*placed.layer.name));
    if projection.is_staggered() {
        block_surroundings(&mut draft, &projection);
    }
    entries.settle(&mut draft)?;
    Ok(draft.finish())
}

/// The columns and rows that also hold the walls which an offset moves beyond the last chunk.
fn room_for_walls(
    document: &Document,
    layers: &[Placed<'_>],
    tilesets: &Tilesets,
    projection: &Projection,
) -> (u32, u32) {
    let ((mut columns, mut rows), mut budget) = (projection.tiles, Budget::default());
    for placed in layers.iter().filter(|it| layers::has_tiles(it.layer)) {
        let shift = projection.in_whole_tiles(placed.offset);
        if shift.x <= 0.0 && shift.y <= 0.0 {
            continue;
        }
        // A fault is met again when the layer is read, and is told with its place then.
        _ = layers::visit_cells(document, placed.layer, &mut budget, |cell, gid| {
            let is_wall = placed.walls.is_some() && tilesets.meaning(gid) == Meaning::Wall
                || tilesets.find(gid).and_then(|it| it.traits).is_some_and(Traits::is_marked);
            let Tile { x, y } = projection.tile(cell, shift);
            if is_wall && x >= 0 && y >= 0 {
                (columns, rows) = (columns.max(x as u32 + 1), rows.max(y as u32 + 1));
            }
            Ok(())
        });
    }
    (columns, rows)
}

fn warn_about_coordinates(draft: &mut Draft<'_>, projection: &Projection) {
    let first = projection.first_cell();
    if projection.is_staggered() {
        let Tile { x, y } = projection.tile(first, Point::default());
        draft.warn(format!(
            "the staggered map is turned onto a square grid and surrounded by walls, so the file's tile {first:?} is tile ({x}, {y}) here; portals that lead here must count on that grid"
        ));
    } else if first != (0, 0) {
        draft.warn(format!(
            "the map reaches into negative coordinates, so the file's tile {first:?} is tile (0, 0) here; portals that lead here must count from it"
        ));
    }
}

fn block_surroundings(draft: &mut Draft<'_>, projection: &Projection) {
    let mut inside = Cover::new(&draft.map.terrain);
    projection.all_cells().for_each(|cell| inside.add(projection.tile(cell, Point::default())));
    let (columns, rows) = projection.tiles;
    let tiles = (0..rows as i32).flat_map(|y| (0..columns as i32).map(move |x| Tile::new(x, y)));
    tiles.filter(|&tile| !inside.has(tile)).for_each(|tile| draft.walls.add(tile));
}

fn label_of(placed: Placed<'_>, object: Option<&Object>) -> String {
    let layer = format!("layer {}", quoted(&placed.layer.name));
    object.map_or(layer.clone(), |it| format!("{layer}, object {} {}", it.id, quoted(&it.name)))
}

/// `at` is an offset into `text`, which only TMX gives.
fn locate(fault: Fault, label: &str, text: &str, at: Option<usize>) -> Fault {
    let fault = fault.within(label);
    match at {
        Some(at) => fault.at_line(line_at(text, at)),
        None => fault,
    }
}

fn read_templates<'a>(
    (layers, text): (&[Placed<'a>], &str),
    (marks, classes): (&Marks, &Classes),
    files: &mut Files<'_>,
    draft: &mut Draft<'_>,
) -> Parsed<Templates<'a>> {
    let mut templates = Templates::new();
    for (placed, own) in
        layers.iter().flat_map(|it| it.layer.objects.iter().map(move |own| (*it, own)))
    {
        let Some(source) = own.template.as_deref().filter(|it| !templates.contains_key(it)) else {
            continue;
        };
        let label = format!("{}: template {}", label_of(placed, Some(own)), quoted(source));
        let template = files.read(source, parse_either);
        let Template { tileset, object } =
            template.map_err(|it| locate(it, &label, text, own.at))?;
        let mut tilesets = Tilesets::default();
        let fetched = tileset.map(|entry| tilesets::fetch(entry, source, files));
        if let Some(Err(fault)) = fetched.map(|it| tilesets.add(it?, marks, classes)) {
            draft.warn(format!("{label}: what its tile says is left out: {fault}"));
        }
        templates.insert(source, (object, tilesets));
    }
    Ok(templates)
}

struct Reader<'a> {
    settings: &'a Settings,
    text: &'a str,
    document: &'a Document,
    projection: &'a Projection,
    classes: &'a Classes,
    tilesets: &'a Tilesets,
    templates: &'a Templates<'a>,
    draft: Draft<'a>,
    walls: Walls<'a>,
    entries: Entries,
    budget: Budget,
}

impl<'a> Reader<'a> {
    fn read_layer(&mut self, placed: Placed<'a>) -> Parsed<()> {
        let (layer, text) = (placed.layer, self.text);
        if layers::has_tiles(layer) {
            let label = label_of(placed, None);
            self.read_tiles(placed, &label).map_err(|it| locate(it, &label, text, layer.at))?;
        }
        for object in &layer.objects {
            let label = label_of(placed, Some(object));
            self.read_object(placed, object, &label)
                .map_err(|it| locate(it, &label, text, object.at))?;
        }
        Ok(())
    }

    fn read_tiles(&mut self, placed: Placed<'a>, label: &str) -> Parsed<()> {
        let (tilesets, projection) = (self.tilesets, self.projection);
        let mut layer = self.walls.begin_layer(placed);
        let (mut exits, layer_exit) = (ExitTiles::default(), exit_of(placed.lookup));
        // Tiles are sorted by their URL, which takes as long as it is.
        let layer_exit = layer_exit.map(|url| &url[..url.floor_char_boundary(1024)]);
        let (mut filled, mut starts) = (Vec::new(), Vec::new());
        let mut has_classes = false;
        let mut last = (0, None, Meaning::Free);
        layers::visit_cells(self.document, placed.layer, &mut self.budget, |cell, gid| {
            if gid != last.0 {
                last = (gid, tilesets.find(gid), tilesets.meaning(gid));
            }
            let (tile, (_, found, meaning)) = (projection.tile(cell, layer.shift), last);
            let traits = found.and_then(|found| found.traits);
            if let Some(url) = traits.and_then(|it| it.exit.as_deref()).or(layer_exit) {
                exits.add(url, tile)?;
            }
            if traits.is_some_and(|it| it.is_start) {
                Entries::keep(&mut starts, tile);
            }
            if let Some(class) = traits.and_then(|it| it.tile_class).or(placed.tile_class) {
                self.draft.classes.painting(class).add(tile);
                has_classes = true;
            }
            Entries::keep(&mut filled, tile);
            self.walls.add_tile(&mut layer, &Laid { cell, tile, gid, found, meaning })
        })?;
        let is_art = !layer.may_block() && exits.is_empty() && !has_classes;
        self.walls.end_layer(layer, label, &mut self.draft);
        if is_art && !filled.is_empty() {
            self.draft.pass_over_layer(&placed.layer.name);
        }

        self.entries.add(&placed.layer.name, filled);
        self.entries.add(DEFAULT_ENTRY, starts);
        for (url, areas) in exits.into_areas(projection.tile_size) {
            if self.settings.no_conventions {
                self.draft.leave_out(format!("the exit to {} on {label}", quoted(url)));
                continue;
            }
            let mut add = |area| add_exit(&mut self.draft, self.settings, (url, area), label);
            let added = areas.into_iter().try_for_each(&mut add);
            self.tolerate(added, label);
        }
        Ok(())
    }

    /// Another game's convention may only seem to apply, so what it cannot read does not stop the map.
    fn tolerate(&mut self, outcome: Parsed<()>, label: &str) {
        if let Err(fault) = outcome {
            self.draft.warn(format!("{label}: it is left out: {fault}"));
        }
    }

    fn instance(&self, placed: Placed<'a>, own: &'a Object) -> Instance<'a> {
        let template = own.template.as_deref().and_then(|source| self.templates.get(source));
        let object = Inherited { own, template: template.map(|it| &it.0) };
        let tile = match own.gid {
            Some(gid) => self.tilesets.find(gid),
            None => template.and_then(|(object, tilesets)| tilesets.find(object.gid?)),
        };
        let traits = tile.and_then(|tile| tile.traits);
        let class = object.get(|it| first_given([&it.kind, &it.class])).or_else(|| traits?.class());
        let inherited =
            [object.template.map(|it| &it.properties), traits.map(|it| it.properties())];
        let lookup = self.classes.lookup(class, &own.properties, inherited);
        Instance { object, tile, lookup, offset: placed.offset, projection: self.projection }
    }

    fn read_object(&mut self, placed: Placed<'a>, own: &'a Object, label: &str) -> Parsed<()> {
        let instance = self.instance(placed, own);
        let (lookup, text) = (instance.lookup, self.text);
        // One template can lend its points and properties to any number of objects, which keep them.
        self.budget.spend(16 * instance.object.listed_points().map_or(0, <[_]>::len))?;
        let marker = Marker {
            name: instance.name(),
            unnamed: &format!("region-{}", own.id),
            lookup,
            area: &|| instance.figure().map(|figure| figure.area),
            is_everywhere: instance.is_everywhere(),
            delays: &["respawn_ms", "death", "spawn"],
        };
        let class = if is_gated(lookup)? {
            Some(Class::Portal)
        } else {
            lookup.class.and_then(Class::named)
        };
        if let Some(class) = class {
            self.budget.spend(if class == Class::Spawn { 64 * lookup.count() } else { 0 })?;
            self.draft.add_place(marker.place(class)?, label)?;
        }

        let has_conventions = !self.settings.no_conventions;
        let is_area =
            has_conventions && lookup.class.is_some_and(|it| it.eq_ignore_ascii_case("area"));
        if is_area {
            let added = marker.place(Class::Region).and_then(|it| self.draft.add_place(it, label));
            self.tolerate(added, label);
        }
        let exit = exit_of(lookup).filter(|_| has_conventions && class != Some(Class::Portal));
        let bounds = || (marker.area)().map(|area| box_around(&area));
        if let Some(url) = exit {
            let added =
                bounds().and_then(|it| add_exit(&mut self.draft, self.settings, (url, it), label));
            self.tolerate(added, label);
        }
        let is_start = lookup.is_true("start")
            || marker.name.is_some_and(|it| it.eq_ignore_ascii_case(DEFAULT_ENTRY));
        if (is_start || is_area)
            && let Ok(bounds) = bounds()
        {
            let tiles = Entries::spots(bounds).map(|pos| self.draft.map.tile_of(pos));
            self.entries.add(marker.name.unwrap_or(DEFAULT_ENTRY), tiles);
        }

        if let Some(class) = lookup.tile_class()?.or(placed.tile_class) {
            return self.draft.classes.painting(class).add_figure(&instance.figure()?);
        }
        let is_place = is_area || exit.is_some();
        let locate = |fault| locate(fault, label, text, own.at);
        if (class.is_none() || self.walls.is_asked_for(lookup))
            && !self.walls.add_object(placed, &instance, is_place, (&mut self.draft, &locate))
            && !is_place
        {
            self.draft.pass_over(lookup.class, &placed.layer.name);
        }
        Ok(())
    }
}
