use nearcast::Map;

use crate::{assert_refused, picture};

const CLEAN: &str = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect()
    };
    let saved: [Vec<u8>; 9] = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace('\n', " \n\n").replace("h 4", "h\t 4").into(),
        CLEAN.to_uppercase().into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(picture(&Map::from_bytes("yard", &bytes).unwrap()), "...#/###.");
    }
}

#[test]
fn a_broken_file_is_refused_with_the_line_and_the_cause() {
    for (right, wrong, message) in [
        ("OTW.\n", "", "line 5: the file ends after 1 of 2 rows"),
        ("OTW.", "OTW", "line 6: the row has 3 tiles, but the width is 4"),
        ("OTW.", "OTW.\n....", "line 7: more rows than the height of 2"),
        ("OTW.", "OTé.", "line 6: column 3: 'é' is no terrain"),
        ("height 2", "height -2", "line 2: height must be a whole number"),
        ("height 2", "height 0", "line 4: a map's side in pixels must be at least 1"),
        ("height 2\n", "", "line 3: `width` and `height` must come before `map`"),
        ("width 4", "width 4000000000", "over the limit of 1048576 px a side"),
        ("2\nwidth 4", "9000\nwidth 9000", "over the limit of 67108864 tiles"),
        ("type octile", "version 1", "line 1: expected a Tiled map, or a Moving AI header"),
        (CLEAN, " \n", "the file is empty"),
    ] {
        assert_refused(&CLEAN.replace(right, wrong), message);
    }
}

#[test]
fn a_missing_or_oversized_file_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vast.map");
    assert_eq!(Map::load(&path).unwrap_err().file(), path);
    std::fs::File::create(&path).unwrap().set_len((128 << 20) + 1).unwrap();
    let message = Map::load(&path).unwrap_err().to_string();
    assert!(message.contains("vast.map: the file's size in bytes is over the limit"), "{message}");
}

/// Games ship such files with their clients, which find them by the hash in them.
#[test]
fn exported_terrain_is_as_the_first_release_wrote_it() {
    let pond = b"type octile\nheight 3\nwidth 4\nclass water W\nmap\n..W@\n..W@\n.@..\n";
    let kept = include_bytes!("version-1.terrain");
    assert_eq!(Map::from_bytes("pond", pond).unwrap().export_terrain(), kept);
    assert_eq!(nearcast::client::Terrain::from_bytes(kept).unwrap().to_bytes(), kept);
}
