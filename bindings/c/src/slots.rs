//! The slots of an entity's state, and the groups that share some.

use std::mem::MaybeUninit;

use nearcast::{Readers, Slot};

use crate::codes::decode;
use crate::pointers::{Results, list};
use crate::queries::ask_about;
use crate::registry::{NcEntity, NcWorld, command, with_game};
use crate::status::NcStatus;

/// Whose clients get a slot: the entity's own, its group's too, or every viewer's.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcReaders {
    Owner,
    Group,
    All,
}

/// Replaces one slot of an entity's state, for clients with `NC_WANTS_SLOTS`. Each of the `NcReaders`
/// has the numbers 0 to 7. All of an entity's slots together hold 4,096 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_set_slot(
    world: NcWorld,
    entity: NcEntity,
    readers: u8,
    number: u8,
    bytes: *const u8,
    size: usize,
) -> NcStatus {
    with_game(world, |game| {
        let slot = Slot::new(decode("readers", readers, Readers::from_code)?, number);
        // SAFETY: the crate's rule.
        let bytes = unsafe { list("bytes", bytes, size) }?;
        Ok(game.world.set_slot(game.entities.get(entity)?, slot, bytes)?)
    })
}

/// The bytes in one slot of an entity's state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_slot(
    world: NcWorld,
    entity: NcEntity,
    readers: u8,
    number: u8,
    out: *mut u8,
    capacity: usize,
    size: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    ask_about(world, entity, |query, entity| {
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, size) }?;
        let slot = Slot::new(decode("readers", readers, Readers::from_code)?, number);
        results.end_with(query.slot(entity, slot).unwrap_or_default().iter().copied())
    })
}

/// Puts an entity in a group, whose players get its `NC_READERS_GROUP` slots. 0 is none.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_group(world: NcWorld, entity: NcEntity, group: u32) -> NcStatus {
    command(world, entity, |world, entity| world.set_group(entity, group))
}

/// Those of a group who share sight see each other, and all that any of them sees.
#[unsafe(no_mangle)]
pub extern "C" fn nc_share_sight(world: NcWorld, entity: NcEntity, on: bool) -> NcStatus {
    command(world, entity, |world, entity| world.share_sight(entity, on))
}
