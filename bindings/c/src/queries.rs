//! The game's questions. A stepped world answers with every call so far applied, and a real-time
//! one as of its last finished tick.

use std::mem::MaybeUninit;

use nearcast::{Entity, Found, Kinds, Query, Shape};

use crate::codes::{NC_NO_DIR, NcPoint, NcRect};
use crate::pointers::{Results, needed};
use crate::registry::{NcEntity, NcMap, NcWorld, with_game};
use crate::status::{Fault, NcStatus, Outcome};
use crate::terrain::nc_path_crossing;

/// An entity as a query found it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct NcFound {
    /// The game's id for it.
    pub id: u64,
    /// Where it is.
    pub at: NcPoint,
    /// An `NcKind`.
    pub kind: u8,
    /// 0 to 7, or `NC_NO_DIR`.
    pub dir: u8,
}

impl From<Found> for NcFound {
    #[inline]
    fn from(found: Found) -> NcFound {
        let dir = found.dir().map_or(NC_NO_DIR, |dir| dir as u8);
        NcFound { id: found.id(), at: found.pos().into(), kind: found.kind() as u8, dir }
    }
}

fn ask_map(world: NcWorld, map: NcMap, ask: impl FnOnce(&Query<'_>) -> Outcome) -> NcStatus {
    with_game(world, |game| ask(&game.world.query(game.map(map)?)?))
}

pub(crate) fn ask_about(
    world: NcWorld,
    entity: NcEntity,
    ask: impl FnOnce(&Query<'_>, Entity) -> Outcome,
) -> NcStatus {
    with_game(world, |game| {
        let entity = game.entities.get(entity)?;
        let map = game.world.map_of(entity).ok_or(nearcast::Error::UnknownMap)?;
        ask(&game.world.query(map)?, entity)
    })
}

pub(crate) fn within(
    query: &Query<'_>,
    shape: Shape,
    kinds: u8,
    mut results: Results<'_, NcFound>,
) -> Outcome {
    query.for_each_within(shape, Kinds::from_bits(kinds), |found| results.push(found.into()));
    results.end_with([])
}

/// Where an entity is. `NC_STATUS_OFF_MAP` if it waits to respawn, or in real time has not arrived.
#[unsafe(no_mangle)]
pub extern "C" fn nc_get(
    world: NcWorld,
    entity: NcEntity,
    found: Option<&mut MaybeUninit<NcFound>>,
) -> NcStatus {
    ask_about(world, entity, |query, entity| {
        let absent =
            || Fault::new(NcStatus::OffMap, format!("entity {} is on no map now", entity.id()));
        needed("found", found)?.write(query.get(entity).ok_or_else(absent)?.into());
        Ok(())
    })
}

/// Whether an entity is a spectator. Questions about a place find those too, so leave them out of a hit.
#[unsafe(no_mangle)]
pub extern "C" fn nc_is_spectator(
    world: NcWorld,
    entity: NcEntity,
    yes: Option<&mut MaybeUninit<bool>>,
) -> NcStatus {
    ask_about(world, entity, |query, entity| {
        needed("yes", yes)?.write(query.get(entity).is_some_and(|found| found.is_spectator()));
        Ok(())
    })
}

/// The entities at most `radius` px from `centre`, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_within_circle(
    world: NcWorld,
    map: NcMap,
    centre: NcPoint,
    radius: u32,
    kinds: u8,
    out: *mut NcFound,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    let shape = Shape::circle(centre.into(), radius);
    ask_map(world, map, |query| {
        // SAFETY: the crate's rule.
        within(query, shape, kinds, unsafe { Results::new(out, capacity, count) }?)
    })
}

/// The entities in a rectangle, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_within_rect(
    world: NcWorld,
    map: NcMap,
    area: NcRect,
    kinds: u8,
    out: *mut NcFound,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    ask_map(world, map, |query| {
        // SAFETY: the crate's rule.
        within(query, Shape::rect(area.into()), kinds, unsafe {
            Results::new(out, capacity, count)
        }?)
    })
}

/// Up to `capacity` entities, nearest first and ties to the lower id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_nearest(
    world: NcWorld,
    map: NcMap,
    to: NcPoint,
    kinds: u8,
    out: *mut NcFound,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    ask_map(world, map, |query| {
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, count) }?;
        let nearest = query.nearest(to.into(), capacity, Kinds::from_bits(kinds));
        results.end_with(nearest.into_iter().map(NcFound::from))
    })
}

/// What an entity sees, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_view(
    world: NcWorld,
    entity: NcEntity,
    kinds: u8,
    out: *mut NcFound,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    ask_about(world, entity, |query, entity| {
        let found = query.view(entity, Kinds::from_bits(kinds)).into_iter().map(NcFound::from);
        // SAFETY: the crate's rule.
        unsafe { Results::new(out, capacity, count) }?.end_with(found)
    })
}

/// Those who see an entity, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_viewers(
    world: NcWorld,
    entity: NcEntity,
    kinds: u8,
    out: *mut NcFound,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    ask_about(world, entity, |query, entity| {
        let found = query.viewers(entity, Kinds::from_bits(kinds)).into_iter().map(NcFound::from);
        // SAFETY: the crate's rule.
        unsafe { Results::new(out, capacity, count) }?.end_with(found)
    })
}

/// Whether no wall is between two points.
#[unsafe(no_mangle)]
pub extern "C" fn nc_line_of_sight(
    world: NcWorld,
    map: NcMap,
    from: NcPoint,
    to: NcPoint,
    is_clear: Option<&mut MaybeUninit<bool>>,
) -> NcStatus {
    ask_map(world, map, |query| {
        needed("is_clear", is_clear)?.write(query.line_of_sight(from.into(), to.into()));
        Ok(())
    })
}

/// The waypoints of a shortest walk, ending with `to`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_path(
    world: NcWorld,
    map: NcMap,
    from: NcPoint,
    to: NcPoint,
    out: *mut NcPoint,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    // SAFETY: the crate's rule.
    unsafe { nc_path_crossing(world, map, from, to, 0, out, capacity, count) }
}
