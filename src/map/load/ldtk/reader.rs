//! Reads the levels of an LDtk project.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::entities::{self, Target};
use super::model::{Document, Entity, Layer, is_int_grid};
use super::project::{Project, corner};
use super::walls::{self, Legend};
use crate::base::error::within_limit;
use crate::base::geom::{Pos, Rect};
use crate::base::limits;
use crate::map::load::common::names::{COLLISION, listed, quoted_list};
use crate::map::load::common::{
    Budget, Class, Draft, Files, Lookup, Mark, Marker, Origin, Outline, Place, Rank, Source,
    box_around, choose, is_gated, named_and_gated, parse_json,
};
use crate::map::load::error::{Fault, Parsed, quoted};
use crate::map::load::ground::check_size;
use crate::map::load::settings::Settings;
use crate::map::{Map, Portal};

const RANKS: [Rank; 6] =
    [Rank::Added, Rank::Given, Rank::Named, Rank::Worded, Rank::Last, Rank::Suggested];

/// Tells JSON of LDtk's from Tiled's. Within a string, a key's closing quote would be escaped.
pub(crate) fn is_ldtk(text: &str) -> bool {
    let has = |key| text.contains(key);
    (has("\"jsonVersion\"") || has("\"layerInstances\"") || has("\"__header__\""))
        && !has("\"tilewidth\"")
}

/// Reads the level that the settings name, or else all of them or the first.
pub(crate) fn parse(
    settings: &Settings,
    text: &str,
    mut files: Files<'_>,
    all: bool,
    rename: Option<&str>,
) -> Parsed<Vec<Map>> {
    let mut document: Document = parse_json("LDtk", text)?;
    let definitions = document.defs.take().ok_or_else(|| match &document.identifier {
        Some(level) => Fault::new(format!(
            "it is one level of an LDtk project; give the project's .ldtk file, and the level {}",
            quoted(level)
        )),
        None => Fault::new("the LDtk project has no `defs`"),
    })?;
    let legend = Legend::new(&definitions, settings);
    let side = legend.tile_side.or(document.default_grid_size).unwrap_or(16);
    let round =
        definitions.entities.iter().filter(|it| it.render_mode.eq_ignore_ascii_case("Ellipse"));
    let mut project = Project::new(document);
    let wanted = match (&settings.level, project.levels.len()) {
        (_, 0) => return Err(Fault::new("the LDtk project has no levels")),
        (Some(name), _) => project.named(name).map(|index| index..index + 1)?,
        (None, count) => 0..if all { count } else { 1 },
    };
    within_limit("the number of levels", wanted.len(), limits::MAPS)?;
    for index in wanted.clone() {
        fetch_with_destinations(&mut project, index, &mut files)?;
    }

    let round = round.map(|it| it.uid).collect();
    let reader = Reader { settings, project: &project, legend, side, round };
    let (mut budget, is_only_first) = (Budget::default(), !all && settings.level.is_none());
    let read = |index: usize| {
        let level = &project.levels[index].identifier;
        let map = reader.read(index, rename.unwrap_or(level), is_only_first, &mut budget);
        map.map_err(|fault| fault.within(format_args!("level {}", quoted(level))))
    };
    wanted.map(read).collect()
}

fn fetch_with_destinations(
    project: &mut Project,
    index: usize,
    files: &mut Files<'_>,
) -> Parsed<()> {
    project.fetch(index, files)?;
    let all = project.layers(index).iter().flat_map(|layer| &layer.entity_instances);
    let targets = all.filter_map(|it| entities::target_of(it, &project.levels[index].iid));
    let levels: BTreeSet<usize> = targets.filter_map(|it| project.with_iid(it.level_iid)).collect();
    levels.into_iter().try_for_each(|level| project.fetch(level, files))
}

struct Reader<'a> {
    settings: &'a Settings,
    project: &'a Project,
    legend: Legend,
    /// Of a tile, on every level.
    side: u32,
    /// The uids of the entities that are drawn as ellipses.
    round: HashSet<i64>,
}

/// One level while it is being read.
struct Work<'a> {
    index: usize,
    draft: Draft<'a>,
    sources: BTreeMap<Rank, Source>,
    /// The values that are in use and are not walls.
    unused: BTreeSet<Origin>,
}

impl Reader<'_> {
    fn read(
        &self,
        index: usize,
        name: &str,
        is_only_first: bool,
        budget: &mut Budget,
    ) -> Parsed<Map> {
        let (level, layers) = (&self.project.levels[index], self.project.layers(index));
        let tiles =
            (level.px_wid.div_ceil(self.side.max(1)), level.px_hei.div_ceil(self.side.max(1)));
        check_size(tiles, (level.px_wid, level.px_hei))?;
        budget.spend(tiles.0 as usize * tiles.1 as usize)?;
        let map = Map::with_tiles(name, level.px_wid, level.px_hei, (self.side, self.side))?;
        let sources = RANKS.map(|rank| (rank, Source::new(rank, &map.terrain))).into();
        let draft = Draft::new(map, self.settings, false);
        let mut work = Work { index, draft, sources, unused: BTreeSet::new() };

        for layer in layers {
            let label = format!("layer {}", quoted(&layer.name));
            if is_int_grid(&layer.kind) {
                self.read_values(layer, &label, &mut work, budget)
                    .map_err(|it| it.within(&label))?;
            } else if !layer.kind.eq_ignore_ascii_case("Entities") {
                work.draft.pass_over_layer(&layer.name);
            }
            let rank = walls::layer_rank(&layer.name, self.settings);
            for entity in &layer.entity_instances {
                let label = format!("{label}, entity {} at {:?}", quoted(&entity.class), entity.px);
                self.read_entity((layer, rank), entity, &label, &mut work)
                    .map_err(|it| it.within(&label))?;
            }
        }

        let Work { mut draft, sources, unused, .. } = work;
        if !choose(&mut draft, sources.into_values().collect())? {
            warn_of_no_walls(&mut draft, layers, &unused);
        }
        draft.warn_of_unused_names(layers.iter().map(|layer| &*layer.name));
        unused.iter().for_each(|value| draft.leave_out(value.describe()));
        let neighbours =
            level.neighbours.iter().filter_map(|it| self.project.with_iid(&it.level_iid));
        let neighbours: Vec<&str> =
            neighbours.map(|it| &*self.project.levels[it].identifier).collect();
        if !neighbours.is_empty() {
            draft.leave_out(format!("its borders with the levels {}", quoted_list(neighbours)));
        }
        if is_only_first && self.project.levels.len() > 1 {
            let others = quoted_list(self.project.names().skip(1));
            draft.leave_out(format!("the levels {others}; --level NAME reads one"));
        }
        Ok(draft.finish())
    }

    fn read_values(
        &self,
        layer: &Layer,
        label: &str,
        work: &mut Work<'_>,
        budget: &mut Budget,
    ) -> Parsed<()> {
        let is_shifted = [layer.offset_x, layer.offset_y]
            .iter()
            .any(|&px| walls::whole_tiles(px, self.side) != px);
        let mut has_walls = false;
        for (value, figure) in walls::runs(layer, self.side)? {
            let meaning = self.legend.meaning(layer, value);
            let origin = meaning.origin(layer);
            if let Some(class) = meaning.class {
                work.draft.classes.painting(class).add_figure(&figure)?;
                has_walls = true;
            } else if let Some(source) = meaning.rank.and_then(|rank| work.sources.get_mut(&rank)) {
                let (bounds, side) = (figure.area.bounds(), self.side as usize);
                budget.spend(
                    (bounds.width as usize / side).saturating_mul(bounds.height as usize / side),
                )?;
                source.draw(&origin, |cover| cover.add_figure(&figure));
                has_walls = true;
            } else if work.unused.len() < 40 {
                work.unused.insert(origin);
            }
        }
        if has_walls && is_shifted {
            work.draft.warn(format!(
                "{label}: its offset is rounded to whole tiles, because walls lie on the map's tiles"
            ));
        }
        Ok(())
    }

    fn read_entity(
        &self,
        (layer, layer_rank): (&Layer, Option<Rank>),
        entity: &Entity,
        label: &str,
        work: &mut Work<'_>,
    ) -> Parsed<()> {
        let properties = entities::properties(entity);
        let lookup = Lookup::new(Some(&entity.class), &properties);
        let size = (entity.width, entity.height);
        let is_round = self.round.contains(&entity.def_uid) && size.0 * size.1 > 0.0;
        let outline = if is_round { Outline::ellipse(size) } else { Outline::rectangle(size) };
        let outline = outline.shifted(corner(layer, entity));
        let area = || outline.figure().map(|figure| figure.area);

        let tile_class = lookup.tile_class()?;
        if let Some(class) = tile_class {
            work.draft.classes.painting(class).add_figure(&outline.figure()?)?;
        }
        let target = entities::target_of(entity, &self.project.levels[work.index].iid);
        let class =
            if is_gated(lookup)? { Some(Class::Portal) } else { entities::class_of(entity) };
        if let Some(target) = target {
            let place = match self.portal(target, box_around(&area()?), work) {
                Place::Portal(it) => {
                    named_and_gated(it, lookup.get("name").or(lookup.class), lookup)?
                }
                incomplete => incomplete,
            };
            work.draft.add_place(place, label)?;
        } else if let Some(class) = class {
            let name = lookup.get("name").or(lookup
                .class
                .filter(|_| class != Class::Spawn || lookup.get("monster_id").is_none()));
            // A field `spawn` or `death` is the game's own here, such as what to spawn.
            let (unnamed, delays) = ("region", &["respawn_ms"]);
            let marker =
                Marker { name, unnamed, lookup, area: &area, is_everywhere: false, delays };
            let place = match marker.place(class)? {
                Place::Incomplete(_) if class == Class::Portal => Place::Incomplete(
                    "a reference to an entity, or `dest_map`, `dest_x` and `dest_y`",
                ),
                place => place,
            };
            work.draft.add_place(place, label)?;
        }

        let layer_name = || layer.name.chars().take(limits::NAME_BYTES).collect();
        let marked = |rank: Rank, mark: &str| {
            let origin = || Origin::Objects { mark: mark.to_owned(), layer: layer_name() };
            (Mark::new(mark).on_object(lookup) == Some(true)).then(|| (rank, origin()))
        };
        let asked = self.settings.objects.iter().find_map(|mark| marked(Rank::Added, mark));
        if asked.is_none() && (target.is_some() || class.is_some()) {
            return Ok(());
        }
        let wall = asked
            .or_else(|| COLLISION.iter().find_map(|mark| marked(Rank::Named, mark)))
            .or_else(|| layer_rank.map(|rank| (rank, Origin::Layer(layer_name()))));
        match wall.and_then(|(rank, origin)| Some((work.sources.get_mut(&rank)?, origin))) {
            Some((source, origin)) => {
                source.draw(&origin, |cover| {
                    outline
                        .figure()
                        .and_then(|it| cover.add_figure(&it))
                        .map_err(|it| it.within(label))
                });
            }
            None if tile_class.is_some() => {}
            None => work.draft.pass_over(lookup.class, &layer.name),
        }
        Ok(())
    }

    /// It leads to the tile under the middle of its target.
    fn portal(&self, target: Target<'_>, area: Rect, work: &Work<'_>) -> Place {
        let level = self.project.with_iid(target.level_iid);
        let Some((level, middle)) = level.zip(self.project.middle_of(target.entity_iid)) else {
            return Place::Incomplete("a reference to an entity that exists");
        };
        let map = &work.draft.map;
        let name =
            if level == work.index { map.name() } else { &self.project.levels[level].identifier };
        let tile = map.tile_of(Pos::new(middle.x.floor() as i32, middle.y.floor() as i32));
        Place::Portal(Portal::new(area, name, tile))
    }
}

fn warn_of_no_walls(draft: &mut Draft<'_>, layers: &[Layer], unused: &BTreeSet<Origin>) {
    if unused.is_empty() && layers.iter().any(|layer| is_int_grid(&layer.kind)) {
        return;
    }
    let names = quoted_list(layers.iter().map(|layer| &*layer.name));
    draft.warn(format!("no walls were found, so the map is open ground; its layers are {names}"));
    draft.warn(if unused.is_empty() {
        "walls come from an IntGrid layer, or from entities with --collision-object NAME".into()
    } else {
        let choices = unused.iter().map(|value| value.flags().join(" "));
        format!("to make an IntGrid value a wall, use {}", listed(choices, ", or "))
    });
}
