//! What becomes of a folder through restarts, crashes and damage.

use std::fs;
use std::path::{Path, PathBuf};

use nearcast::client::Client;

use crate::served::*;

/// Runs a server that saves each of `texts`, and kills it.
fn folder_with(texts: &[&str]) -> (tempfile::TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let server = Served::start(&mut serve(folder.path()));
    let (mut game, _) = server.link();
    texts.iter().for_each(|text| _ = save(&mut game, text).unwrap());
    let saves = saves_in(folder.path());
    (folder, saves)
}

fn change(file: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    edit(&mut bytes);
    fs::write(file, bytes).unwrap();
}

pub fn sigterm_saves_and_the_world_is_not_populated_twice() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("not yet/there #1 100%");
    let mut runs = Vec::new();
    for shards in ["1", "3"] {
        let server = Served::start(serve(&folder).args(["--populate", "--shards", shards]));
        let (mut game, welcome) = server.link();
        game.settle();
        let ids = Vec::from_iter(game.list(0).iter().map(|it| it.id()));
        assert_eq!(server.stop().0, Some(0));
        let info = json(&mut save_info(&folder));
        assert_eq!((&info["maps"], &info["entities"]), (&2.into(), &ids.len().into()));
        assert_eq!(info["request"], game.last_id);
        assert_eq!(info["file"].as_str(), saves_in(&folder).last().unwrap().to_str());
        runs.push((ids, welcome.tick(), info["tick"].as_u64().unwrap()));
    }
    assert!(!runs[0].0.is_empty() && runs[0].0 == runs[1].0);
    let (saved, restarted) = (runs[0].2, runs[1].1);
    assert!((saved..saved + 10_000).contains(&restarted), "the reserve was not given back");
}

pub fn a_repeated_sigterm_does_not_cost_the_last_save() {
    let folder = tempfile::tempdir().unwrap();
    // So that the second comes long before the save is written.
    let server = Served::start(serve(folder.path()).env("NEARCAST_WORLD_TICK", "250ms"));
    server.send_sigterm();
    assert_eq!(server.stop().0, Some(0));
    assert_eq!(saves_in(folder.path()).len(), 1);
}

pub fn ticks_and_made_up_ids_rise_across_a_crash_before_the_first_save() {
    let (folder, mut last) = (tempfile::tempdir().unwrap(), (0, 0));
    for _ in 0..3 {
        let server = Served::start(&mut serve(folder.path()));
        let guest = Client::connect(server.clients, None).unwrap();
        let (tick, id) = (guest.view().tick(), guest.view().me().unwrap().id);
        assert!(tick > last.0 && id > last.1, "{:?} after {last:?}", (tick, id));
        let (mut game, welcome) = server.link();
        assert_eq!(welcome.restored(), None);
        game.until(|game| game.tick > u64::from(tick) + 20);
        last = (game.tick as u32, id);
    }
    assert!(saves_in(folder.path()).is_empty());
}

pub fn only_the_last_few_saves_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let settings = ["--set", "world.save_every=20ms", "--set", "world.keep_saves=2"];
    for run in 1..=3 {
        let server = Served::start(serve(folder.path()).args(settings));
        let fifth = folder.path().join(format!("00000{run}-000000005.save"));
        wait_for(|| saves_in(folder.path()).last() >= Some(&fifth));
        // It may be about to delete the oldest.
        assert!((2..=3).contains(&saves_in(folder.path()).len()));
        drop(server);
        fs::write(folder.path().join("000001-000000099.save#1"), "unfinished").unwrap();
    }
    let server = Served::start(serve(folder.path()).args(&settings[2..]));
    save(&mut server.link().0, "").unwrap();
    let files: Vec<_> = fs::read_dir(folder.path()).unwrap().collect();
    assert_eq!(files.len(), 5, "two saves, the lock, an epoch and a floor: {files:?}");
}

pub fn a_folder_has_one_writer_until_that_dies() {
    let folder = tempfile::tempdir().unwrap();
    let first = Served::start(&mut serve(folder.path()));
    assert!(refusal(&mut serve(folder.path())).contains("is in use by another server"));
    save(&mut first.link().0, "first").unwrap();
    assert_eq!(json(&mut save_info(folder.path()))["game_bytes"], 5);
    drop(first);
    assert_eq!(restored_text(Served::start(&mut serve(folder.path())).link().1), "first");
}

pub fn a_damaged_save_is_passed_over_with_a_warning_and_kept() {
    let (folder, saves) = folder_with(&["older", "good", "flipped", "torn", "empty"]);
    change(&saves[2], |bytes| *bytes.last_mut().unwrap() ^= 1);
    change(&saves[3], |bytes| bytes.truncate(bytes.len() / 2));
    change(&saves[4], Vec::clear);
    let info = json(&mut save_info(folder.path()));
    assert_eq!(info["file"].as_str(), saves[1].to_str());
    let states = Vec::from_iter(info["saves"].as_array().unwrap().iter().map(|it| &it["state"]));
    assert_eq!(states, ["damaged", "damaged", "damaged", "newest", "older"]);

    for (restored, passed_over) in [("good", 3), ("later", 0)] {
        let mut server = Served::start(serve(folder.path()).args(["--set", "world.keep_saves=1"]));
        let (mut game, welcome) = server.link();
        assert_eq!(restored_text(welcome), restored);
        assert_eq!(welcome.restored().unwrap().passed_over(), passed_over);
        save(&mut game, "later").unwrap();
        server.child.kill().unwrap();
        let log = server.end().1;
        let is_named = |save: &&PathBuf| log.contains(&format!("and kept: {}", save.display()));
        assert_eq!(saves.iter().filter(is_named).count(), passed_over as usize, "{log}");
        let left = saves_in(folder.path());
        assert_eq!(left[..left.len() - 1], saves[2..]);
    }
}

pub fn the_server_never_starts_empty_over_saves_that_it_cannot_use() {
    let (folder, saves) = folder_with(&["good", "from a later release"]);
    let files = || fs::read_dir(folder.path()).unwrap().count();
    let before = files();
    change(&saves[1], |bytes| {
        bytes[8..12].copy_from_slice(&999u32.to_le_bytes());
        let checksum = crc32fast::hash(&bytes[..12]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    });
    for mut command in [serve(folder.path()), save_info(folder.path())] {
        let said = refusal(&mut command);
        assert!(
            said.contains("version 999") && said.contains(saves[1].to_str().unwrap()),
            "{said}"
        );
    }
    saves.iter().for_each(|save| change(save, |bytes| bytes.truncate(5)));
    for mut command in [serve(folder.path()), save_info(folder.path())] {
        assert!(refusal(&mut command).contains("is good, of 2"));
    }
    assert_eq!(files(), before);
}

pub fn a_save_under_any_name_starts_a_new_folder() {
    let ((_old, saves), folder) = (folder_with(&["brought"]), tempfile::tempdir().unwrap());
    let brought = folder.path().join("From Friday.SAVE");
    fs::copy(&saves[0], &brought).unwrap();
    assert_eq!(json(&mut save_info(&brought))["game_bytes"], 7);
    for expected in ["brought", "own"] {
        let server = Served::start(serve(folder.path()).args(["--set", "world.keep_saves=1"]));
        let (mut game, welcome) = server.link();
        assert_eq!(restored_text(welcome), expected);
        save(&mut game, "own").unwrap();
    }
    assert!(brought.exists());
}

pub fn info_says_so_if_there_is_no_save() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing");
    assert!(refusal(&mut save_info(folder.path())).contains("there is no save in"));
    assert!(refusal(&mut save_info(&missing)).contains("cannot open"));
    assert!(refusal(&mut save_info("gs://bucket")).contains("give a folder, or s3://"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

pub fn every_kill_restores_a_whole_save() {
    // How much a crash loses depends on the machine's load, and is the full run's to judge.
    let flags = ["crashes", "--kills", "12", "--items", "500", "--slack", "600", "--json"];
    let report = json(nearcast().args(flags));
    assert!(report["kills"] == 12 && report["restores"].as_u64() > Some(5), "{report}");
}
