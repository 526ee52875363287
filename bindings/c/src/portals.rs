//! Portals.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use nearcast::{Portal, Tile};

use crate::codes::{NcPoint, NcRect, unused};
use crate::pointers::{Results, needed, text, text_if_any};
use crate::registry::{NcMap, NcWorld, with_game};
use crate::status::{NcStatus, c_text};

/// A way to another map, or to another spot of its own.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NcPortal {
    /// What events and `nc_remove_portal` know it by.
    pub name: *const c_char,
    /// It covers each tile that this overlaps.
    pub area: NcRect,
    /// The name of the map that it leads to. That of a gated one may be null.
    pub map: *const c_char,
    /// The tile that it leads to.
    pub tile: NcPoint,
    /// Unless null, that map's entry of this name, in place of `tile`.
    pub entry: *const c_char,
    /// It moves nobody, and gives `NC_EVENT_KIND_AT_PORTAL`. No other portal takes anyone on its tiles.
    pub gated: bool,
    /// It does nothing, and only says where an exit is.
    pub inactive: bool,
    /// Must be zero.
    pub reserved: [u64; 4],
}

/// Adds a portal. Whoever stands on it must step off first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_add_portal(
    world: NcWorld,
    map: NcMap,
    portal: Option<&NcPortal>,
) -> NcStatus {
    with_game(world, |game| {
        let given = needed("portal", portal)?;
        unused(given.reserved)?;
        // SAFETY: the crate's rule.
        let (name, to, entry) = unsafe {
            (
                text("name", given.name)?,
                text_if_any("map", given.map)?,
                text_if_any("entry", given.entry)?,
            )
        };
        let (area, to) = (given.area.into(), needed("map", to.or(given.gated.then_some("")))?);
        let portal = match entry {
            Some(entry) => Portal::to_entry(area, to, entry),
            None => Portal::new(area, to, Tile::new(given.tile.x, given.tile.y)),
        };
        let portal = portal.named(name).gated(given.gated).active(!given.inactive);
        Ok(game.world.add_portal(game.map(map)?, portal)?)
    })
}

/// Removes every portal with this name, also those of the map's file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_remove_portal(
    world: NcWorld,
    map: NcMap,
    name: *const c_char,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        Ok(game.world.remove_portal(game.map(map)?, unsafe { text("name", name) }?)?)
    })
}

/// A map's portals: its file's, and then the game's. Their texts last until the next call of this for
/// that world, or its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_portals(
    world: NcWorld,
    map: NcMap,
    out: *mut NcPortal,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, count) }?;
        let (portals, texts) =
            (game.world.read_map(game.map(map)?)?.portals, &mut game.inbox.portal_texts);
        texts.clear();
        let mut keep = |text: &str| {
            texts.push(c_text(text));
            texts[texts.len() - 1].as_ptr()
        };
        results.end_with(portals.iter().map(|it| {
            let (nearcast::Rect { x, y, width, height }, tile) = (it.area(), it.destination());
            NcPortal {
                name: keep(it.name()),
                area: NcRect { x, y, width, height },
                map: keep(it.destination_map()),
                tile: NcPoint { x: tile.x, y: tile.y },
                entry: it.entry().map_or(std::ptr::null(), &mut keep),
                gated: it.is_gated(),
                inactive: !it.is_active(),
                reserved: [0; 4],
            }
        }))
    })
}
