//! What an LDtk entity stands for.

use serde_json::Value;

use super::model::Entity;
use crate::map::load::common::names::words;
use crate::map::load::common::{Class, Properties};

/// LDtk's names are of several words, like `SlimeSpawner` or `TriggerArea`. The first row to match wins.
const CLASSES: [(Class, &[&str]); 4] = [
    (Class::Spawn, &["spawn", "spawner"]),
    (Class::Portal, &["portal", "warp", "teleport", "teleporter"]),
    (Class::SafeZone, &["safezone"]),
    (Class::Region, &["region", "zone", "area"]),
];
/// These lead somewhere only if they say so: a door may just as well refer to its key.
const WAYS_OUT: [&str; 6] = ["door", "exit", "stairs", "gate", "entrance", "ladder"];
const DESTINATIONS: [&str; 3] = ["destination", "dest", "to"];

/// The entity that a field refers to.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) level_iid: &'a str,
    pub(super) entity_iid: &'a str,
}

fn all_words(entity: &Entity) -> Vec<String> {
    std::iter::once(&entity.class).chain(&entity.tags).flat_map(|it| words(it)).collect()
}

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&&**word))
}

/// By its name or one of its tags.
pub(super) fn class_of(entity: &Entity) -> Option<Class> {
    let words = all_words(entity);
    let by_word = CLASSES.iter().find(|it| has_any(&words, it.1)).map(|it| it.0);
    match Class::named(&entity.class).or(by_word) {
        None | Some(Class::Region)
            if entity.tags.iter().any(|it| it.eq_ignore_ascii_case("safe")) =>
        {
            Some(Class::SafeZone)
        }
        Some(Class::Region) if has_any(&words, &["safe"]) => Some(Class::SafeZone),
        class => class,
    }
}

/// Where an entity on the level with this iid sends a player, if it is a portal with a reference.
pub(super) fn target_of<'a>(entity: &'a Entity, level_iid: &str) -> Option<Target<'a>> {
    let is_portal = class_of(entity) == Some(Class::Portal);
    if !is_portal && !has_any(&all_words(entity), &WAYS_OUT) {
        return None;
    }
    let targets = entity.field_instances.iter().filter_map(|field| {
        let text = |key: &str| field.value.get(key)?.as_str();
        let target = Target { level_iid: text("levelIid")?, entity_iid: text("entityIid")? };
        Some((target, has_any(&words(&field.name), &DESTINATIONS)))
    });
    let leading =
        targets.filter(|(it, is_named)| is_portal || *is_named || it.level_iid != level_iid);
    leading.min_by_key(|(_, is_named)| !is_named).map(|it| it.0)
}

/// Its fields as text. A point, a reference or a list stays JSON.
pub(super) fn properties(entity: &Entity) -> Properties {
    let mut properties = Properties::default();
    for field in &entity.field_instances {
        match &field.value {
            Value::Null => {}
            Value::String(text) => properties.insert(&field.name, text),
            other => properties.insert(&field.name, &other.to_string()),
        }
    }
    properties
}
