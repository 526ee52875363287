//! A save's bytes: those of earlier releases, and damaged ones.

use nearcast::{Error, Map, MapOptions, Restore, Save, SaveError, World};

use crate::{furnished, restored};

/// Never write it again: it stands for the saves that users have.
fn version_1() -> Vec<u8> {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/save/version-1.save")).unwrap()
}

#[test]
fn a_save_of_version_1_opens_whole() {
    let save = Save::from_bytes(version_1()).unwrap();
    assert_eq!((save.version(), save.tick(), save.maps(), save.entities()), (1, 2, 2, 7));
    assert_eq!((save.request(), save.game_bytes()), (77, &b"loot"[..]));
    furnished::check(&mut restored(&save, &Restore::new()).0);
}

#[test]
fn any_flipped_bit_any_lost_end_and_any_addition_is_damage() {
    let is_damaged = |bytes| matches!(Save::from_bytes(bytes), Err(SaveError::Damaged { .. }));
    let whole = version_1();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(is_damaged(flipped) && is_damaged(whole[..at].into()), "byte {at}");
    }
    assert!(is_damaged([whole, vec![0]].concat()));
}

#[test]
fn a_later_version_is_told_from_damage() {
    let mut bytes = [&b"NEARSAVE"[..], &9u32.to_le_bytes()].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let error = Save::from_bytes(bytes).unwrap_err();
    assert!(matches!(error, SaveError::LaterVersion { version: 9, .. }));
    assert!(error.to_string().contains("use a newer release"));
}

#[test]
fn a_world_with_a_map_refuses_a_restore_and_stays_as_it_is() {
    let mut world = World::builder().stepped().unwrap();
    let map = world.open_map(&Map::demo(), MapOptions::new()).unwrap();
    assert!(matches!(world.restore(&furnished::save(), &Restore::new()), Err(Error::Invalid(_))));
    assert_eq!((world.now(), world.maps()), (0, vec![map]));
}
