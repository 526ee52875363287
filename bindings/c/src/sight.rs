//! Who sees whom, and what clients are told.

use nearcast::{Audience, Entity, Eye, Kinds, Shape, Wants};

use crate::codes::{NcPoint, NcRect, unless_none};
use crate::pointers::list;
use crate::registry::{NcEntity, NcMap, NcWorld, command, with_game};
use crate::status::{Fault, NcStatus, Outcome};

/// Whether the game gets an event for each entity that enters or leaves this one's view.
#[unsafe(no_mangle)]
pub extern "C" fn nc_watch(world: NcWorld, viewer: NcEntity, on: bool) -> NcStatus {
    command(world, viewer, |world, viewer| world.watch(viewer, on))
}

/// `nc_watch`, for only the entities of these `kinds` that are at most `range` px from the viewer's eye.
/// Either may be 0 for all.
#[unsafe(no_mangle)]
pub extern "C" fn nc_watch_within(
    world: NcWorld,
    viewer: NcEntity,
    range: u32,
    kinds: u8,
) -> NcStatus {
    let kinds = if kinds == 0 { Kinds::ALL } else { Kinds::from_bits(kinds) };
    command(world, viewer, |world, viewer| world.watch_within(viewer, range, kinds))
}

/// Sets two bit masks, both 1 at first: A sees B only if `A.sees & B.is_in` is not 0.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_layers(
    world: NcWorld,
    entity: NcEntity,
    is_in: u32,
    sees: u32,
) -> NcStatus {
    command(world, entity, |world, entity| world.set_layers(entity, is_in, sees))
}

/// Keeps `entity` in `viewer`'s view wherever it is on the same map, or ends that.
#[unsafe(no_mangle)]
pub extern "C" fn nc_pin(world: NcWorld, viewer: NcEntity, entity: NcEntity, on: bool) -> NcStatus {
    with_game(world, |game| {
        Ok(game.world.pin(game.entities.get(viewer)?, game.entities.get(entity)?, on)?)
    })
}

/// Gives a viewer its own radius in blocks, or with `NC_NONE` the map's again.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_radius(world: NcWorld, viewer: NcEntity, x: u32, y: u32) -> NcStatus {
    command(world, viewer, |world, viewer| {
        world.set_radius(viewer, unless_none(x).zip(unless_none(y)))
    })
}

/// Makes an entity visible from this many blocks away as well. `NC_NONE` ends that.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_far_visible(world: NcWorld, entity: NcEntity, blocks: u32) -> NcStatus {
    command(world, entity, |world, entity| world.set_far_visible(entity, unless_none(blocks)))
}

/// Makes a player a spectator, whom no one sees. It looks from `at`, or through the eyes of `through`.
/// With null and 0 it is a player like any other again.
#[unsafe(no_mangle)]
pub extern "C" fn nc_spectate(
    world: NcWorld,
    player: NcEntity,
    at: Option<&NcPoint>,
    through: NcEntity,
) -> NcStatus {
    with_game(world, |game| {
        let eye = match (at, through) {
            (None, 0) => Eye::Own,
            (Some(&at), 0) => Eye::At(at.into()),
            (None, other) => Eye::Through(game.entities.get(other)?),
            _ => return Err(Fault::new(NcStatus::Invalid, "give `at` or `through`, not both")),
        };
        Ok(game.world.spectate(game.entities.get(player)?, eye)?)
    })
}

/// Limits a player's frames to the nearest `cap` entities or so. `NC_NONE` ends that.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_cap(world: NcWorld, player: NcEntity, cap: u32) -> NcStatus {
    command(world, player, |world, player| world.set_cap(player, unless_none(cap)))
}

/// Under a cap, entities with a higher priority get a place first. It is 0 at first.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_priority(world: NcWorld, entity: NcEntity, priority: u8) -> NcStatus {
    command(world, entity, |world, entity| world.set_priority(entity, priority))
}

/// Whether a player hears less often of the steps of those who are far away.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_detail(world: NcWorld, player: NcEntity, on: bool) -> NcStatus {
    command(world, player, |world, player| world.set_detail(player, on))
}

/// Limits a player's frames to about this many bytes a tick. `NC_NONE` ends that.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_budget(world: NcWorld, player: NcEntity, bytes: u32) -> NcStatus {
    command(world, player, |world, player| world.set_budget(player, unless_none(bytes)))
}

/// Makes a player's next frame start afresh, as a client that has just connected needs.
#[unsafe(no_mangle)]
pub extern "C" fn nc_refresh(world: NcWorld, player: NcEntity) -> NcStatus {
    command(world, player, |world, player| world.refresh(player))
}

/// Frames have the slots of entities' states.
pub const NC_WANTS_SLOTS: u32 = 1;
/// Frames have height and yaw.
pub const NC_WANTS_POSE: u32 = 2;
/// Frames say what rides what.
pub const NC_WANTS_RIDES: u32 = 4;
/// Frames have projectiles.
pub const NC_WANTS_PROJECTILES: u32 = 8;

/// Chooses the additions to a player's frames, and refreshes it. `wants` has `NC_WANTS_` bits, as a
/// client's hello has; unknown ones are ignored. There are none at first.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_wants(world: NcWorld, player: NcEntity, wants: u32) -> NcStatus {
    command(world, player, |world, player| world.set_wants(player, Wants::from_bits(wants)))
}

/// Replaces the game's own bytes about an entity, which its viewers get.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_set_state(
    world: NcWorld,
    entity: NcEntity,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        Ok(game
            .world
            .set_state(game.entities.get(entity)?, unsafe { list("bytes", bytes, size) }?)?)
    })
}

/// Adds the game's own bytes to one player's next frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send(
    world: NcWorld,
    player: NcEntity,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send(world, (Audience::Player, player), unsafe { list("bytes", bytes, size) })
}

/// Adds the game's own bytes to the next frames of an entity and of all who see it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_viewers(
    world: NcWorld,
    entity: NcEntity,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send(world, (Audience::Viewers, entity), unsafe { list("bytes", bytes, size) })
}

/// Adds the game's own bytes to the next frames of the players at most `radius` px from `centre`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_circle(
    world: NcWorld,
    map: NcMap,
    centre: NcPoint,
    radius: u32,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send_on(world, (map, Some(Shape::circle(centre.into(), radius)), 0), unsafe {
        list("bytes", bytes, size)
    })
}

/// Adds the game's own bytes to the next frames of the players in a rectangle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_rect(
    world: NcWorld,
    map: NcMap,
    area: NcRect,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send_on(world, (map, Some(Shape::rect(area.into())), 0), unsafe { list("bytes", bytes, size) })
}

/// Adds the game's own bytes to the next frames of every player on a map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_map(
    world: NcWorld,
    map: NcMap,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send_on(world, (map, None, 0), unsafe { list("bytes", bytes, size) })
}

/// `nc_send_to_circle`, for only the players that see one of these `layers`; with 0, for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_circle_in(
    world: NcWorld,
    map: NcMap,
    centre: NcPoint,
    radius: u32,
    layers: u32,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send_on(world, (map, Some(Shape::circle(centre.into(), radius)), layers), unsafe {
        list("bytes", bytes, size)
    })
}

/// `nc_send_to_rect`, for only the players that see one of these `layers`; with 0, for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_rect_in(
    world: NcWorld,
    map: NcMap,
    area: NcRect,
    layers: u32,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send_on(world, (map, Some(Shape::rect(area.into())), layers), unsafe {
        list("bytes", bytes, size)
    })
}

/// `nc_send_to_map`, for only the players that see one of these `layers`; with 0, for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_send_to_map_in(
    world: NcWorld,
    map: NcMap,
    layers: u32,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    // SAFETY: the crate's rule.
    send_on(world, (map, None, layers), unsafe { list("bytes", bytes, size) })
}

fn send_on(
    world: NcWorld,
    (map, area, layers): (NcMap, Option<Shape>, u32),
    bytes: Outcome<&[u8]>,
) -> NcStatus {
    with_game(world, |game| {
        Ok(game.world.send(Audience::InLayers(game.map(map)?, area, layers), bytes?)?)
    })
}

fn send(
    world: NcWorld,
    (audience, entity): (fn(Entity) -> Audience, NcEntity),
    bytes: Outcome<&[u8]>,
) -> NcStatus {
    with_game(world, |game| Ok(game.world.send(audience(game.entities.get(entity)?), bytes?)?))
}
