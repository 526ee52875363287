//! The spawn areas of a map's file, for the game to fill.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use nearcast::{Map, Rect};

use crate::codes::NcRect;
use crate::pointers::Results;
use crate::registry::{NcMap, NcWorld, with_game};
use crate::status::{Fault, NcStatus, c_text};

/// Where monsters of one sort live, and how many.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcSpawnArea {
    /// It lasts until the map is closed.
    pub name: *const c_char,
    pub area: NcRect,
    pub count: u32,
    /// `NC_NONE` if they do not come back.
    pub respawn_ms: u32,
    /// For later fields.
    pub reserved: [u64; 2],
}

/// A property such as `monster_id`. Both texts last until the map is closed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcProperty {
    pub name: *const c_char,
    pub value: *const c_char,
}

/// A spawn area, with the texts that are handed out for it.
pub(crate) struct SpawnArea {
    source: nearcast::SpawnArea,
    area: Rect,
    name: CString,
    /// Made when first asked for, since a template's texts are shared by all its areas until then.
    properties: Option<Vec<(CString, CString)>>,
}

pub(crate) fn spawn_areas_of(map: &Map) -> Vec<SpawnArea> {
    let keep = |source: &nearcast::SpawnArea| SpawnArea {
        source: source.clone(),
        area: source.rect().unwrap_or(Rect::new(0, 0, map.width(), map.height())),
        name: c_text(source.name()),
        properties: None,
    };
    map.spawn_areas().iter().map(keep).collect()
}

/// The spawn areas that the map's file has, in its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_spawn_areas(
    world: NcWorld,
    map: NcMap,
    out: *mut NcSpawnArea,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, count) }?;
        let areas = game.spawn_areas.get(&map).ok_or(nearcast::Error::UnknownMap)?;
        results.end_with(areas.iter().map(|SpawnArea { source, area, name, .. }| NcSpawnArea {
            name: name.as_ptr(),
            area: NcRect { x: area.x, y: area.y, width: area.width, height: area.height },
            count: source.count(),
            respawn_ms: source.respawn().map_or(crate::NC_NONE, |it| it.as_millis() as u32),
            reserved: [0; 2],
        }))
    })
}

/// The properties of the spawn area that has this index in the results of `nc_spawn_areas`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_spawn_area_properties(
    world: NcWorld,
    map: NcMap,
    index: usize,
    out: *mut NcProperty,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, count) }?;
        let areas = game.spawn_areas.get_mut(&map).ok_or(nearcast::Error::UnknownMap)?;
        let missing = || Fault::new(NcStatus::Invalid, format!("there is no spawn area {index}"));
        let SpawnArea { source, properties, .. } = areas.get_mut(index).ok_or_else(missing)?;
        let properties = properties.get_or_insert_with(|| {
            source.properties().map(|(name, value)| (c_text(name), c_text(value))).collect()
        });
        let properties = properties.iter();
        results
            .end_with(properties.map(|it| NcProperty { name: it.0.as_ptr(), value: it.1.as_ptr() }))
    })
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::time::Duration;

    use super::*;
    use crate::registry::Game;

    #[test]
    fn spawn_areas_reach_the_game_with_their_properties() {
        let mut map = Map::new("den", 640, 480).unwrap();
        let bats = nearcast::SpawnArea::new("bat", 3).within(Rect::new(32, 0, 64, 32));
        map.add_spawn_area(nearcast::SpawnArea::new("rat", 1)).unwrap();
        let bats = bats.respawn_after(Duration::from_secs(2)).with_property("monster_id", "7");
        map.add_spawn_area(bats).unwrap();
        let world = Game::register(nearcast::World::builder().stepped().unwrap());
        with_game(world, |game| {
            game.spawn_areas.insert(1, spawn_areas_of(&map));
            Ok(())
        });

        let (mut areas, mut pair) =
            (MaybeUninit::<[NcSpawnArea; 2]>::uninit(), MaybeUninit::uninit());
        let mut count = MaybeUninit::uninit();
        // SAFETY: the buffers are as long as stated, and are read only after calls that filled them.
        unsafe {
            let status = nc_spawn_areas(world, 1, areas.as_mut_ptr().cast(), 2, Some(&mut count));
            assert_eq!((status, count.assume_init()), (NcStatus::Ok, 2));
            let told = areas
                .assume_init()
                .map(|it| (CStr::from_ptr(it.name), Rect::from(it.area), it.count, it.respawn_ms));
            let expected = [
                (c"rat", Rect::new(0, 0, 640, 480), 1, crate::NC_NONE),
                (c"bat", Rect::new(32, 0, 64, 32), 3, 2000),
            ];
            assert_eq!(told, expected);

            let status =
                nc_spawn_area_properties(world, 1, 1, pair.as_mut_ptr(), 1, Some(&mut count));
            assert_eq!((status, count.assume_init()), (NcStatus::Ok, 1));
            let NcProperty { name, value } = pair.assume_init();
            assert_eq!((CStr::from_ptr(name), CStr::from_ptr(value)), (c"monster_id", c"7"));
        }
        assert_eq!(crate::nc_world_destroy(world), NcStatus::Ok);
    }

    #[test]
    fn a_restored_map_has_its_spawn_areas() {
        let mut map = Map::new("den", 640, 480).unwrap();
        map.add_spawn_area(nearcast::SpawnArea::new("rat", 4)).unwrap();
        let [mut first, later] = [(); 2].map(|()| nearcast::World::builder().stepped().unwrap());
        first.open_map(&map, nearcast::MapOptions::new()).unwrap();
        let (bytes, world) = (first.save().unwrap().into_bytes(), Game::register(later));
        let (mut save, mut den) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (mut area, mut count) = (MaybeUninit::<NcSpawnArea>::uninit(), MaybeUninit::uninit());
        // SAFETY: the buffers are as long as stated, and are read only after calls that filled them.
        unsafe {
            assert_eq!(
                crate::nc_save_open(bytes.as_ptr(), bytes.len(), Some(&mut save)),
                NcStatus::Ok
            );
            assert_eq!(crate::nc_restore(world, save.assume_init(), None), NcStatus::Ok);
            assert_eq!(crate::nc_map_find(world, c"den".as_ptr(), Some(&mut den)), NcStatus::Ok);
            let status =
                nc_spawn_areas(world, den.assume_init(), area.as_mut_ptr(), 1, Some(&mut count));
            assert_eq!(status, NcStatus::Ok);
            let NcSpawnArea { name, count: rats, .. } = area.assume_init();
            assert_eq!((count.assume_init(), CStr::from_ptr(name), rats), (1, c"rat", 4));
            assert_eq!(crate::nc_save_destroy(save.assume_init()), NcStatus::Ok);
        }
        assert_eq!(crate::nc_world_destroy(world), NcStatus::Ok);
    }
}
