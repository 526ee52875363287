//! A map while it is being read, and what its author should be told.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cover::{Budget, Cover};
use super::names::{fits, folded, listed};
use super::places::Place;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::tile_class::TileClass;
use crate::map::load::error::{Parsed, quoted};
use crate::map::load::settings::Settings;
use crate::map::model::Notes;
use crate::map::{Area, Map};

/// The most warnings that a map keeps, and likewise the most notes of each other kind.
pub(super) const MOST_NOTES: usize = 100;

pub(crate) struct Draft<'a> {
    pub(super) settings: &'a Settings,
    /// Walls come only from what the settings name.
    pub(super) is_plain: bool,
    pub(crate) map: Map,
    pub(crate) walls: Cover,
    /// The tiles that the file gives a class, which counts whatever `walls` has.
    pub(crate) classes: Cover,
    pub(super) notes: Notes,
    /// How many objects of each description mean nothing here.
    passed_over: BTreeMap<String, usize>,
    /// The layers that are only art.
    art: Vec<String>,
    /// Where in the file each spawn area is.
    spawn_labels: Vec<String>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(map: Map, settings: &'a Settings, is_plain: bool) -> Draft<'a> {
        let (notes, passed_over, art, spawn_labels) = Default::default();
        let (walls, classes) = (Cover::new(&map.terrain), Cover::new(&map.terrain));
        Draft { settings, is_plain, map, walls, classes, notes, passed_over, art, spawn_labels }
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if self.notes.warnings.len() < MOST_NOTES && !self.notes.warnings.contains(&warning) {
            self.notes.warnings.push(warning);
        }
    }

    pub(crate) fn leave_out(&mut self, what: String) {
        if self.notes.left_out.len() < MOST_NOTES {
            self.notes.left_out.push(what);
        }
    }

    /// Warns of each layer that the settings name and the map lacks.
    pub(crate) fn warn_of_unused_names<'n>(&mut self, layers: impl Iterator<Item = &'n str>) {
        let layers: Vec<String> = layers.map(folded).collect();
        for name in &self.settings.layers {
            let pattern = folded(name);
            if !layers.iter().any(|layer| fits(&pattern, layer)) {
                self.warn(format!("no layer is named {}", quoted(name)));
            }
        }
    }

    /// Notes a layer whose tiles are neither walls nor places.
    pub(crate) fn pass_over_layer(&mut self, name: &str) {
        self.art.push(quoted(name));
    }

    /// Counts an object or entity that is neither a wall nor a place.
    pub(crate) fn pass_over(&mut self, class: Option<&str>, layer: &str) {
        let class = class.map_or("with no class".into(), |it| format!("of class {}", quoted(it)));
        let mut kind = format!("{class} on the layer {}", quoted(layer));
        if self.passed_over.len() >= MOST_NOTES / 2 && !self.passed_over.contains_key(&kind) {
            kind = "with other classes or layers".into();
        }
        *self.passed_over.entry(kind).or_default() += 1;
    }

    /// `label` says where in the file it is.
    pub(crate) fn add_place(&mut self, place: Place, label: &str) -> Parsed<()> {
        let bounds = match &place {
            Place::Region(region) => Some(region.bounds()),
            Place::Portal(portal) => Some(portal.area()),
            Place::SpawnArea(_) | Place::Incomplete(_) => None,
        };
        match place {
            Place::Region(region) => self.map.add_region(region)?,
            Place::Portal(portal) => self.map.add_portal(portal)?,
            Place::SpawnArea(area) => {
                self.map.add_spawn_area(area)?;
                self.spawn_labels.push(label.to_owned());
            }
            Place::Incomplete(needed) => {
                self.warn(format!("{label}: it is left out, because it needs {needed}"));
            }
        }
        if bounds.is_some_and(|bounds| !self.touches(bounds)) {
            self.warn(format!("{label}: it is off the map"));
        }
        Ok(())
    }

    fn touches(&self, rect: Rect) -> bool {
        Area::Rect(rect).covers(Tile::new(0, 0), (self.map.width(), self.map.height()))
    }

    pub(crate) fn finish(mut self) -> Map {
        if self.classes.is_painted() {
            let plain = |tile| TileClass::of(self.walls.has(tile), None);
            let class_of = |tile| self.classes.class_of(tile).unwrap_or_else(|| plain(tile));
            self.map.terrain = self.map.terrain.with_classes(class_of);
            self.notes.wall_sources.push("what is given a class of tile".into());
        } else {
            self.map.terrain = self.map.terrain.with_walls(|tile| self.walls.has(tile));
        }
        self.check_spawn_areas();
        if !self.art.is_empty() {
            let layers = listed(std::mem::take(&mut self.art), ", ");
            self.leave_out(format!("the tiles of {layers}"));
        }
        for (kind, count) in std::mem::take(&mut self.passed_over) {
            self.leave_out(format!("{count} object{} {kind}", if count == 1 { "" } else { "s" }));
        }
        self.map.notes = self.notes.into();
        self.map
    }

    fn check_spawn_areas(&mut self) {
        let (terrain, rng) = (self.map.terrain.clone(), &mut fastrand::Rng::with_seed(0));
        let has_room_anywhere = terrain.free_spot(rng, None).is_some();
        let mut budget = Budget::default();
        for (index, label) in std::mem::take(&mut self.spawn_labels).into_iter().enumerate() {
            let area = self.map.spawn_areas[index].clone();
            // A search of nearly solid rock reads every word of its rows.
            let (columns, rows) = terrain.tiles();
            if budget.spend(rows as usize * columns.div_ceil(64) as usize).is_err() {
                return self
                    .warn(format!("{label}: from here on, spawn areas are too many to check"));
            }
            if area.count() == 0 || terrain.free_spot(rng, area.rect()).is_some() {
                continue;
            }
            let is_in_corner = |rect: Rect| {
                let last = terrain.tile_of(rect.last());
                terrain.tile_of(Pos::new(rect.x, rect.y)) == Tile::new(0, 0)
                    && last.x.max(last.y) < 2
            };
            let (count, rect) = (area.count(), area.rect());
            if has_room_anywhere && rect.is_some_and(is_in_corner) {
                // The Mana World's server takes an area there to mean the whole map.
                Arc::make_mut(&mut self.map.spawn_areas)[index] = area.anywhere();
                self.warn(format!(
                    "{label}: it is a speck in the walls at (0, 0), so its monsters spawn anywhere"
                ));
                continue;
            }
            let (cause, fate) = if rect.is_some_and(|rect| !self.touches(rect)) {
                ("it is off the map", "never spawn")
            } else {
                ("all its tiles are walls", "spawn beside it or not at all")
            };
            self.warn(format!(
                "{label}: {cause}, so its monsters ({count}) {fate}; move or enlarge it"
            ));
        }
    }
}
