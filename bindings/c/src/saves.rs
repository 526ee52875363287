//! Saving a world, and restoring it.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use nearcast::{Restore, Save, SaveError, SaveOptions};

use crate::pointers::{list, needed};
use crate::registry::{NcWorld, new_handle, with_game};
use crate::status::{Fault, NcStatus, Outcome, guard};

/// A saved world, which outlives the world itself. 0 is none.
pub type NcSave = u64;

/// It is made by the first call that needs it.
type Lazy = LazyLock<nearcast::Result<Save>, Box<dyn FnOnce() -> nearcast::Result<Save> + Send>>;

static SAVES: Mutex<BTreeMap<NcSave, Arc<Lazy>>> = Mutex::new(BTreeMap::new());

/// What a save has. The bytes last until `nc_save_destroy`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NcSaveInfo {
    /// The whole save: what to store.
    pub bytes: *const u8,
    /// Their number.
    pub size: usize,
    /// What `nc_save` was given.
    pub game_bytes: *const u8,
    /// Their number.
    pub game_size: usize,
    /// What `nc_save` was given.
    pub request: u64,
    /// The last tick that had finished.
    pub tick: u64,
    /// How many it has.
    pub maps: u64,
    /// How many it has.
    pub entities: u64,
    /// Zero.
    pub reserved: [u64; 4],
}

fn register(make: impl FnOnce() -> nearcast::Result<Save> + Send + 'static) -> NcSave {
    let (handle, save) = (new_handle(), Arc::new(Lazy::new(Box::new(make))));
    SAVES.lock().unwrap_or_else(PoisonError::into_inner).insert(handle, save);
    handle
}

fn unknown_save() -> Fault {
    Fault::new(NcStatus::UnknownSave, "unknown save: it was destroyed or never made")
}

fn find(handle: NcSave) -> Outcome<Arc<Lazy>> {
    SAVES
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .get(&handle)
        .cloned()
        .ok_or_else(unknown_save)
}

fn finished(save: &Lazy) -> Outcome<&Save> {
    LazyLock::force(save).as_ref().map_err(|error| error.clone().into())
}

/// Starts a save that has every call made before this one, and none made after it. `request` and the
/// bytes are the game's own. In real time it is `NC_STATUS_BUSY` for a tick or two after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_save(
    world: NcWorld,
    request: u64,
    game_bytes: *const u8,
    game_size: usize,
    save: Option<&mut MaybeUninit<NcSave>>,
) -> NcStatus {
    with_game(world, |game| {
        let handle = needed("save", save)?.write(0);
        // SAFETY: the crate's rule.
        let bytes = unsafe { list("game_bytes", game_bytes, game_size) }?;
        let pending =
            game.world.start_save(SaveOptions::new().request(request).game_bytes(bytes))?;
        *handle = register(|| pending.wait());
        Ok(())
    })
}

/// Makes a save from a copy of stored bytes, and checks them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_save_open(
    bytes: *const u8,
    size: usize,
    save: Option<&mut MaybeUninit<NcSave>>,
) -> NcStatus {
    guard(|| {
        let handle = needed("save", save)?.write(0);
        // SAFETY: the crate's rule.
        let opened = Save::from_bytes(unsafe { list("bytes", bytes, size) }?.into());
        let opened = opened.map_err(|error| match error {
            SaveError::LaterVersion { .. } => Fault::new(NcStatus::LaterVersion, error),
            _ => Fault::new(NcStatus::Damaged, error),
        })?;
        *handle = register(|| Ok(opened));
        Ok(())
    })
}

/// The first call waits for the shards and encodes the save, and holds up no other thread's calls
/// meanwhile. Call it before a real-time world is destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn nc_save_read(
    save: NcSave,
    info: Option<&mut MaybeUninit<NcSaveInfo>>,
) -> NcStatus {
    guard(|| {
        let (info, save) = (needed("info", info)?, find(save)?);
        let save = finished(&save)?;
        info.write(NcSaveInfo {
            bytes: save.bytes().as_ptr(),
            size: save.bytes().len(),
            game_bytes: save.game_bytes().as_ptr(),
            game_size: save.game_bytes().len(),
            request: save.request(),
            tick: save.tick(),
            maps: save.maps() as u64,
            entities: save.entities(),
            reserved: [0; 4],
        });
        Ok(())
    })
}

/// Frees a save.
#[unsafe(no_mangle)]
pub extern "C" fn nc_save_destroy(save: NcSave) -> NcStatus {
    guard(|| {
        let removed = SAVES.lock().unwrap_or_else(PoisonError::into_inner).remove(&save);
        removed.map(drop).ok_or_else(unknown_save)
    })
}

/// Makes a world that has opened no map go on from a save. `nc_map_find` and `nc_find` give the new
/// handles. `without_behaviour`, which may be null, gets the number of entities that have lost a
/// behaviour which a Rust game gave them.
#[unsafe(no_mangle)]
pub extern "C" fn nc_restore(
    world: NcWorld,
    save: NcSave,
    without_behaviour: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        let save = find(save)?;
        let restored = game.world.restore(finished(&save)?, &Restore::new())?;
        restored.entities.iter().for_each(|&entity| _ = game.entities.add(entity));
        let (now, tick_ms) = (game.world.now(), game.world.tick_length().as_millis());
        for &map in &restored.maps {
            let info = game.world.read_map(map)?;
            game.add_map(map, &info.map);
            for hazard in info.hazards {
                let over_by = now + 2 + hazard.ends_in.as_millis().div_ceil(tick_ms) as u64;
                game.hazards.insert(hazard.id.get(), (hazard.id, over_by));
            }
        }
        if let Some(count) = without_behaviour {
            count.write(restored.without_behaviour.len());
        }
        Ok(())
    })
}
