//! The places in a file that could hold its walls, and the choice between them.

use std::collections::BTreeSet;

use super::cover::Cover;
use super::draft::{Draft, MOST_NOTES};
use super::names::{listed, typed};
use crate::map::Terrain;
use crate::map::load::error::{Fault, Parsed, quoted};

/// The order in which sources are tried. Those of the first rank that has any walls win.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Asked for on top of whatever wins.
    Added,
    /// What the settings name, or their defaults.
    Given,
    /// Called `collision`, `collisions` or `collides`.
    Named,
    /// With such a word in its name.
    Worded,
    /// Tiles' collision shapes, or IntGrid values that are called walls.
    Last,
    /// Only ever suggested.
    Suggested,
}

/// One part of a file, as its author would name it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Layer(String),
    Tiles(String),
    /// Tiles marked `collision` that another tile frees, or that lie above the ground.
    BridgedTiles,
    Objects {
        mark: String,
        layer: String,
    },
    Value {
        name: String,
        layer: String,
    },
    Shapes,
}

impl Origin {
    pub(crate) fn describe(&self) -> String {
        match self {
            Origin::Layer(name) => format!("the layer {}", quoted(name)),
            Origin::Tiles(mark) => format!("tiles marked {}", quoted(mark)),
            Origin::BridgedTiles => {
                "tiles marked \"collision\" that lie under a bridge or above the ground".into()
            }
            Origin::Objects { mark, layer } => {
                format!("objects marked {} on the layer {}", quoted(mark), quoted(layer))
            }
            Origin::Value { name, layer } => {
                format!("the value {} of the layer {}", quoted(name), quoted(layer))
            }
            Origin::Shapes => "tiles' collision shapes".into(),
        }
    }

    pub(crate) fn flags(&self) -> Vec<String> {
        let flag = |kind: &str, name: &str| format!("--collision-{kind} {}", typed(name));
        match self {
            Origin::Layer(name) => vec![flag("layer", name)],
            Origin::Tiles(mark) => vec![flag("property", mark)],
            Origin::BridgedTiles => vec![flag("property", "collision")],
            Origin::Objects { mark, .. } => vec![flag("object", mark)],
            Origin::Value { name, layer } => vec![flag("layer", layer), flag("value", name)],
            Origin::Shapes => vec!["--collision-shapes".into()],
        }
    }

    /// Whether its flag leaves the other walls in place.
    fn adds(&self) -> bool {
        matches!(self, Origin::Objects { .. } | Origin::Shapes)
    }
}

pub(crate) struct Source {
    rank: Rank,
    pub(crate) cover: Cover,
    origins: BTreeSet<Origin>,
    /// Warnings, and a refusal, that count only if the source is used.
    doubts: Vec<String>,
    fault: Option<Fault>,
}

impl Source {
    pub(crate) fn new(rank: Rank, ground: &Terrain) -> Source {
        let (origins, doubts) = Default::default();
        Source { rank, cover: Cover::new(ground), origins, doubts, fault: None }
    }

    /// Without the tiles that `other` has.
    pub(crate) fn without(mut self, other: &Source) -> Source {
        self.cover.remove_all(&other.cover);
        self
    }

    pub(crate) fn credit(&mut self, origin: &Origin) {
        if self.origins.len() < MOST_NOTES && !self.origins.contains(origin) {
            self.origins.insert(origin.clone());
        }
    }

    pub(crate) fn doubt(&mut self, warning: String) {
        if self.doubts.len() < MOST_NOTES {
            self.doubts.push(warning);
        }
    }

    /// Adds walls from `origin`. A fault is kept for later, and ends all work on this source.
    pub(crate) fn draw(&mut self, origin: &Origin, add: impl FnOnce(&mut Cover) -> Parsed<()>) {
        if self.fault.is_none() {
            self.credit(origin);
            self.fault = add(&mut self.cover).err();
        }
    }
}

/// Gives the draft the walls of the sources that win, and warns of what the others would add.
/// Returns whether it has any walls, or at least a flag for some.
pub(crate) fn choose(draft: &mut Draft<'_>, sources: Vec<Source>) -> Parsed<bool> {
    let settings = draft.settings;
    let is_given = !settings.layers.is_empty() || !settings.properties.is_empty();
    let last = if is_given || draft.is_plain { Rank::Given } else { Rank::Last };
    let with_walls = sources.iter().filter(|it| it.fault.is_some() || !it.cover.is_empty());
    let winner = with_walls.map(|it| it.rank).filter(|it| (Rank::Given..=last).contains(it)).min();
    let (used, others): (Vec<_>, Vec<_>) = sources
        .into_iter()
        .partition(|it| it.rank <= Rank::Given || it.rank == winner.unwrap_or(Rank::Given));

    let mut origins = BTreeSet::new();
    for source in used {
        source.fault.map_or(Ok(()), Err)?;
        source.doubts.into_iter().for_each(|doubt| draft.warn(doubt));
        if !source.cover.is_empty() {
            draft.walls.add_all(&source.cover);
            origins.extend(source.origins);
        }
    }
    draft.notes.wall_sources.extend(origins.iter().map(Origin::describe));

    let has_walls = !draft.walls.is_empty();
    let mut has_flag = false;
    for source in &others {
        let more = source.cover.count_beyond(&draft.walls);
        if more > 0 && has_walls && settings.no_conventions {
            // Whoever turned the conventions off needs no warning of them.
            source.origins.iter().for_each(|origin| draft.leave_out(origin.describe()));
        } else if more > 0 {
            let kept = origins.iter().filter(|_| !source.origins.iter().all(Origin::adds));
            let flags: BTreeSet<_> = kept.chain(&source.origins).flat_map(Origin::flags).collect();
            draft.warn(format!(
                "{more} more {} blocked by {}; for that, use {}",
                if more == 1 { "tile would be" } else { "tiles would be" },
                listed(source.origins.iter().map(Origin::describe), " and "),
                listed(flags, " "),
            ));
            has_flag = true;
        }
    }
    Ok(has_walls || has_flag || draft.classes.is_painted())
}
