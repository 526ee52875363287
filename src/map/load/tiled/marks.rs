//! The names that mark walls in a Tiled map: those in the settings, and those that games commonly use.

use crate::map::load::common::names::{COLLISION, fits, folded};
use crate::map::load::common::{Lookup, Mark};
use crate::map::load::settings::Settings;

pub(super) struct Marks {
    layers: Vec<String>,
    pub(super) tiles: Vec<Mark>,
    objects: Vec<Mark>,
    /// Properties and then classes.
    common: Vec<Mark>,
    /// Tuxemon's tiles that cannot be entered from any side.
    pub(super) closed: Mark,
}

impl Marks {
    pub(super) fn new(settings: &Settings) -> Marks {
        let or = |given: &[String], default: &str| match given {
            [] => vec![default.to_owned()],
            _ => given.to_vec(),
        };
        let classes = COLLISION.map(|word| Mark::new(&format!("class={word}")));
        Marks {
            layers: or(&settings.layers, "Collision").iter().map(|it| folded(it)).collect(),
            tiles: or(&settings.properties, "collides").iter().map(|it| Mark::new(it)).collect(),
            objects: settings.objects.iter().map(|it| Mark::new(it)).collect(),
            common: COLLISION.map(Mark::new).into_iter().chain(classes).collect(),
            closed: Mark::new("enter_from="),
        }
    }

    pub(super) fn has_layer(&self, name: &str) -> bool {
        let name = folded(name);
        self.layers.iter().any(|pattern| fits(pattern, &name))
    }

    /// The first of the settings' marks for objects that this one has.
    pub(super) fn asked(&self, object: Lookup<'_>) -> Option<&Mark> {
        self.objects.iter().find(|mark| mark.on_object(object) == Some(true))
    }

    /// The first common property or class that the thing has, and whether that makes it a wall.
    pub(super) fn common(&self, thing: Lookup<'_>) -> Option<(&Mark, bool)> {
        self.common.iter().find_map(|mark| Some((mark, mark.on(thing)?)))
    }
}

/// A shape that only notices who enters it, by the convention of Unity's importer.
pub(super) fn is_trigger(thing: Lookup<'_>) -> bool {
    thing.is_true("unity:istrigger")
}
