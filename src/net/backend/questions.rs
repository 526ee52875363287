//! Requests that read the entities: queries about one map, and the list of them all.

use rustc_hash::FxHashSet;

use super::outcome::{ANSWER_BYTES, EntityRow, Outcome};
use super::values::{self, body, entity_with, map_in, pos, required, tile, unknown};
use crate::base::entity::{Entity, Kinds};
use crate::base::error::{Result, within_limit};
use crate::base::tile_class::Crosses;
use crate::engine::sight::Found;
use crate::wire::generated::backend::{Question, Request};
use crate::world::{Query, World};

/// The most entities on a page of the list.
const PAGE: usize = 65_536;

pub(super) fn ask(world: &World, request: Request<'_>) -> Result<Outcome> {
    let (given, map) = (body(request.body_as_query())?, map_in(world, request)?);
    let query = match given.ticks_ago() {
        0 => world.query(map)?,
        ticks => world.query_past(map, ticks)?,
    };
    let query = query.crossing(Crosses::from_bits(given.crosses()));
    let query = query.z_range(given.min_z().unwrap_or(i16::MIN), given.max_z().unwrap_or(i16::MAX));
    let kinds = Kinds::from_bits(given.kinds());
    let subject = || entity_with(world, request.entity());
    let (at, to) = (|| required("at", given.at()), || required("to", given.to()));
    let blank = Outcome { tick: query.tick(), ..Outcome::default() };
    let found = match given.question() {
        Question::Get => Vec::from_iter(query.get(subject()?)),
        Question::Within => query.within(values::shape(required("shape", given.shape())?)?, kinds),
        Question::Nearest => query.nearest(pos(at()?), given.count() as usize, kinds),
        Question::OnTile => query.on_tile(tile(at()?), kinds),
        Question::All => query.all(kinds),
        Question::View => query.view(subject()?, kinds),
        Question::Viewers => query.viewers(subject()?, kinds),
        Question::CanWalk => {
            return Ok(Outcome { yes: query.can_walk(pos(at()?), pos(to()?)), ..blank });
        }
        Question::LineOfSight => {
            return Ok(Outcome { yes: query.line_of_sight(pos(at()?), pos(to()?)), ..blank });
        }
        Question::Distance => {
            let distance = query.distance(subject()?, entity_with(world, given.other())?);
            return Ok(Outcome { distance, ..blank });
        }
        Question::Path => {
            let path = query.path(pos(at()?), pos(to()?));
            return Ok(Outcome { yes: path.is_some(), points: path.unwrap_or_default(), ..blank });
        }
        Question::FreeSpot => {
            let spot = query.free_spot(given.seed());
            return Ok(Outcome { yes: spot.is_some(), points: Vec::from_iter(spot), ..blank });
        }
        other => return Err(unknown("question", other.0)),
    };
    let mut weight = 0;
    let rows = found.into_iter().map(|found| {
        let row = row(found.id(), Some(found), given.states().then_some(&query));
        weight += row.weight();
        within_limit("an answer in bytes", weight, ANSWER_BYTES).map(|()| row)
    });
    Ok(Outcome { entities: rows.collect::<Result<_>>()?, ..blank })
}

/// It starts from the ids and not from the maps, which do not show one that is killed or between two.
pub(super) fn list(
    world: &World,
    request: Request<'_>,
    connected: &FxHashSet<Entity>,
) -> Result<Outcome> {
    let given = body(request.body_as_list_entities())?;
    let count = if given.count() == 0 { PAGE } else { PAGE.min(given.count() as usize) };
    let (mut page, mut after) = (Outcome::default(), given.after());
    let (mut weight, mut source) = (0, None);
    // Ids can turn out to be stale, and a page with more after it must not be empty.
    loop {
        let ids = world.ids(after, count + 1);
        for entity in ids.iter().filter_map(|&id| world.entity(id)) {
            if page.entities.len() == count || weight > ANSWER_BYTES / 2 {
                return Ok(Outcome { more: true, ..page });
            }
            let Some(map) = world.map_of(entity) else { continue };
            if source.as_ref().is_none_or(|(held, _)| *held != map) {
                source = world.query(map).ok().map(|query| (map, query));
            }
            let Some((_, query)) = &source else { continue };
            let row = EntityRow {
                map: world.map_name(map),
                connected: connected.contains(&entity),
                ..row(entity.id(), query.get(entity), Some(query))
            };
            weight += row.weight();
            page.entities.push(row);
        }
        if ids.len() <= count {
            return Ok(page);
        }
        after = ids.last().copied();
    }
}

fn row(id: u64, found: Option<Found>, states: Option<&Query<'_>>) -> EntityRow {
    let state = found.zip(states).and_then(|(found, query)| query.state(found.entity()));
    EntityRow { id, found, state: state.unwrap_or_default().into(), map: None, connected: false }
}
