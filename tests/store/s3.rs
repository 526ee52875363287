//! Saves on a real S3 server: seaweedfs, on loopback.

use crate::schema::backend::*;
use crate::seaweed::Seaweed;
use crate::served::*;

const PLACE: &str = "s3://saves/worlds/first";

pub fn a_newcomer_takes_a_bucket_over_and_the_old_servers_later_saves_are_ignored() {
    let s3 = Seaweed::start();
    let start = || Served::start(&mut s3.reached_by(serve(PLACE)));
    let old = start();
    let (mut old_game, _) = old.link();
    save(&mut old_game, "before").unwrap();

    let new = start();
    let (_, welcome) = new.link();
    assert_eq!(restored_text(welcome), "before");
    let bytes = old_game.bytes("too late");
    put!(old_game, 0, Save(SaveArgs { bytes: bytes }));
    old_game.flush(false);
    let reports = std::iter::repeat_with(|| old_game.read()).take(6000);
    assert!(reports.take_while(|it| it.close().is_none()).all(|it| it.saved().is_none()));
    assert!(welcome.tick() > old_game.tick);
    let (status, log) = old.end();
    assert!(status == Some(3) && log.contains("another server has taken over"), "{log}");

    // The newcomer dies before its first save, so the late one is the last that was written.
    drop(new);
    let info = json(&mut s3.reached_by(save_info(PLACE)));
    assert_eq!(info["file"], format!("{PLACE}/000001-000000001.save"));
    assert_eq!(info["saves"][0]["state"], "ignored");
    let third = start();
    assert_eq!(restored_text(third.link().1), "before");
    assert_eq!(third.stop().0, Some(0));
    let info = json(&mut s3.reached_by(save_info(PLACE)));
    assert_eq!(info["file"], format!("{PLACE}/000003-000000001.save"));
}

pub fn a_server_that_cannot_start_says_why_and_leaves_the_running_one_alone() {
    let s3 = Seaweed::start();
    let running = Served::start(&mut s3.reached_by(serve(PLACE)));
    let said = refusal(s3.reached_by(serve(PLACE)).env("AWS_SECRET_ACCESS_KEY", "mistyped"));
    assert!(said.contains(PLACE) && said.contains("403") && !said.contains("mistyped"), "{said}");
    let said = refusal(&mut s3.reached_by(save_info("s3://misnamed")));
    assert!(said.contains("NoSuchBucket"), "{said}");
    let taken = format!("--websocket={}", running.clients);
    for (flag, cause) in [(&*taken, "cannot listen"), ("--set=login.guest_map=attic", "attic")] {
        let said = refusal(s3.reached_by(serve(PLACE)).arg(flag));
        assert!(said.contains(cause), "{said}");
    }
    assert_eq!(s3.ask_filer("PUT", "/buckets/saves/worlds/first/brought.save", "torn"), 201);
    assert!(refusal(&mut s3.reached_by(serve(PLACE))).contains("is good, of 1"));
    save(&mut running.link().0, "still the writer").unwrap();
}

pub fn every_kill_restores_a_whole_save_from_a_bucket() {
    let s3 = Seaweed::start();
    let flags = ["crashes", "--kills", "6", "--items", "500", "--slack", "600", "--json", "--data"];
    let report = json(s3.reached_by(nearcast()).args(flags).arg("s3://saves"));
    assert!(report["kills"] == 6 && report["restores"].as_u64() > Some(2), "{report}");
}
