//! A project's levels: their names, their own files, and the entities that portals can lead to.

use std::collections::{HashMap, HashSet};

use super::model::{Document, Entity, Layer, Level};
use crate::map::load::common::names::{folded, quoted_list};
use crate::map::load::common::{Files, Point, parse_json};
use crate::map::load::error::{Fault, Parsed, quoted};

pub(super) struct Project {
    pub(super) levels: Vec<Level>,
    by_iid: HashMap<String, usize>,
    /// The middle of each entity in the levels that have been fetched.
    middles: HashMap<String, Point>,
    fetched: HashSet<usize>,
}

/// An entity's top left corner on its level.
pub(super) fn corner(layer: &Layer, entity: &Entity) -> Point {
    Point::new(
        entity.px.0 - entity.pivot.0 * entity.width + f64::from(layer.offset_x),
        entity.px.1 - entity.pivot.1 * entity.height + f64::from(layer.offset_y),
    )
}

impl Project {
    /// A level whose name occurs in several worlds is called `World.Level`.
    pub(super) fn new(document: Document) -> Project {
        let mut uses = HashMap::<String, usize>::new();
        for level in document.worlds.iter().flat_map(|world| &world.levels) {
            *uses.entry(level.identifier.clone()).or_default() += 1;
        }
        let mut levels = document.levels;
        for world in document.worlds {
            let prefix: String = world.identifier.chars().take(255).collect();
            for mut level in world.levels {
                if uses[&level.identifier] > 1 {
                    level.identifier = format!("{prefix}.{}", level.identifier);
                }
                levels.push(level);
            }
        }
        let by_iid = levels.iter().map(|level| level.iid.clone()).zip(0..).collect();
        Project { levels, by_iid, middles: HashMap::new(), fetched: HashSet::new() }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.levels.iter().map(|level| &*level.identifier)
    }

    pub(super) fn named(&self, name: &str) -> Parsed<usize> {
        let (exact, wanted) = (self.names().position(|it| it == name), folded(name));
        exact.or_else(|| self.names().position(|it| folded(it) == wanted)).ok_or_else(|| {
            let all = quoted_list(self.names());
            Fault::new(format!("no level is named {}; its levels are {all}", quoted(name)))
        })
    }

    pub(super) fn with_iid(&self, iid: &str) -> Option<usize> {
        self.by_iid.get(iid).copied()
    }

    pub(super) fn layers(&self, level: usize) -> &[Layer] {
        self.levels[level].layer_instances.as_deref().unwrap_or_default()
    }

    pub(super) fn middle_of(&self, entity_iid: &str) -> Option<Point> {
        self.middles.get(entity_iid).copied()
    }

    /// Makes a level's layers and entities known, from its own file if it has one.
    pub(super) fn fetch(&mut self, index: usize, files: &mut Files<'_>) -> Parsed<()> {
        if !self.fetched.insert(index) {
            return Ok(());
        }
        let level = &mut self.levels[index];
        if level.layer_instances.is_none() {
            let label = format!("level {}", quoted(&level.identifier));
            let missing = || Fault::new("it has neither layers nor a file").within(&label);
            let source = level.external_rel_path.as_deref().ok_or_else(missing)?;
            let own = files.read(source, |text| parse_json::<Level>("LDtk", text));
            let own =
                own.map_err(|it| it.within(format_args!("{label}: file {}", quoted(source))))?;
            level.layer_instances = own.layer_instances;
        }
        for layer in level.layer_instances.iter().flatten() {
            for entity in &layer.entity_instances {
                let half = Point::new(entity.width / 2.0, entity.height / 2.0);
                self.middles.insert(entity.iid.clone(), corner(layer, entity) + half);
            }
        }
        Ok(())
    }
}
