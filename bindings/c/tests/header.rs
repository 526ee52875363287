//! The committed header against the source.

use std::path::Path;

use nearcast::{Face, Goal, Kind, Mode, ProjectileEnd, Readers, Reason, TaskEnd, TileClass};
use nearcast_c::{
    NcFace, NcGoal, NcKind, NcMode, NcProjectileEnd, NcReaders, NcReason, NcTaskEnd, NcTileClass,
};

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let (mut made, path) = (Vec::new(), root.join("include/nearcast.h"));
    builder.generate().unwrap().write(&mut made);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &made).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(committed.as_bytes() == made, "run `UPDATE_HEADER=1 cargo test -p nearcast-c`");
}

#[test]
fn the_headers_enums_have_the_engines_codes() {
    macro_rules! same {
        ($ours:ident $theirs:ident: $($value:ident)*) => {
            let codes = [$(($ours::$value as u8, $theirs::$value as u8)),*];
            assert!(codes.iter().all(|(ours, theirs)| ours == theirs));
            assert_eq!($theirs::from_code(codes.len() as u8), None, "the header lacks a value");
        };
    }
    same!(NcKind Kind: Player Npc Monster Item Decoration);
    same!(NcMode Mode: Turn Walk Run Charge Teleport);
    same!(NcFace Face: Forward Backward Jump);
    same!(NcReason Reason: Outside NotGranted TooFar Blocked Occupied);
    same!(NcGoal Goal: Stop Face Follow Flee Patrol Target);
    same!(NcTaskEnd TaskEnd: Lost NoPath Leash Left);
    same!(NcProjectileEnd ProjectileEnd: Range Wall Hit Removed);
    same!(NcReaders Readers: Owner Group All);
    same!(NcTileClass TileClass: Ground Wall Door Water Fence Pit Lava Thicket);
}
