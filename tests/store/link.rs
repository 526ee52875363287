//! Saves as a game in another process sees them.

use std::fs;

use nearcast::Kind;
use nearcast::client::Client;

use crate::http::{get, get_until};
use crate::peer::Peer;
use crate::schema::backend::*;
use crate::served::*;

pub fn a_game_is_told_when_its_save_is_durable_and_what_was_restored() {
    let folder = tempfile::tempdir().unwrap();
    let server = Served::start(&mut serve(folder.path()));
    let (mut game, first) = server.link();
    put!(game, "arena", OpenMap(OpenMapArgs { size: Some(&Size::new(640, 320)) }));
    game.spawn((1, "arena"), Kind::Item, 40, 40);
    let asked = put!(game, 0, Save(SaveArgs { bytes: game.bytes("the sword lies there") }));
    // In the same batch, and so most likely in the same tick.
    put!(game, 1, Despawn(DespawnArgs {}));
    game.spawn((2, "arena"), Kind::Item, 80, 80);
    game.settle();
    let mut next_game = server.link().0;
    wait_for(|| save_info(folder.path()).output().unwrap().status.success());
    next_game.settle();
    drop(server);

    let server = Served::start(&mut serve(folder.path()));
    let (mut game, welcome) = server.link();
    let restored = welcome.restored().unwrap();
    assert_eq!((restored.request(), welcome.last_request()), (asked, asked));
    assert_eq!(restored_text(welcome), "the sword lies there");
    assert!(welcome.run() != first.run() && welcome.tick() > next_game.tick);
    game.settle();
    assert_eq!(Vec::from_iter(game.list(0).iter().map(|it| it.id())), [1]);
    put!(game, "arena-2", OpenMap(OpenMapArgs { source: game.text("arena") }));
    game.settle();

    let asked = put!(game, 0, Save(SaveArgs {}));
    game.flush(false);
    let saved = std::iter::repeat_with(|| game.read().saved()).take(6000).flatten().next().unwrap();
    drop(server);
    let info = json(&mut save_info(folder.path()));
    assert_eq!((saved.request(), &info["request"]), (asked, &asked.into()));
    assert_eq!((&info["tick"], &info["maps"]), (&saved.tick().into(), &4.into()));
    assert_eq!(info["game_bytes"], "the sword lies there".len());
}

pub fn each_named_link_learns_how_far_a_save_holds_its_own_requests() {
    let folder = tempfile::tempdir().unwrap();
    let server = Served::start(&mut serve(folder.path()));
    let mut links = ["", "chat", "combat"].map(|name| Peer::named(server.backend, name, &[], &[]));
    for (link, last_id) in links.iter_mut().zip([10, 20, 30]) {
        link.last_id = last_id;
        link.settle();
    }
    put!(links[2], 0, Save(SaveArgs {}));
    links[2].flush(false);
    let saved = links.each_mut().map(|link| {
        std::iter::repeat_with(|| link.read().saved())
            .take(6000)
            .flatten()
            .next()
            .unwrap()
            .request()
    });
    assert_eq!(saved, [11, 21, 32]);
    links[1].settle();
    drop(server);

    let server = Served::start(&mut serve(folder.path()));
    for (name, held) in [("", 11), ("chat", 21), ("combat", 32), ("new", 0)] {
        let report = Peer::named(server.backend, name, &[], &[]).read();
        let (welcome, saved) = (report.welcome().unwrap(), report.saved().unwrap());
        let told = [welcome.last_request(), welcome.restored().unwrap().request(), saved.request()];
        assert_eq!(told, [held; 3], "{name}");
    }
}

pub fn a_save_is_refused_without_a_store_and_with_too_many_bytes() {
    let folder = tempfile::tempdir().unwrap();
    for (place, size, code, cause) in [
        ("off".as_ref(), 1, RefusalCode::Invalid, "start it with --data"),
        (folder.path(), (8 << 20) + 1, RefusalCode::Limit, "the game's bytes"),
    ] {
        let server = Served::start(&mut serve(place));
        let (mut game, _) = server.link();
        let answer = ask!(game, 0, Save(SaveArgs { bytes: game.bytes(vec![7; size]) }));
        let refusal = answer.refusal().unwrap();
        assert!(refusal.code() == code && refusal.text().unwrap().contains(cause), "{refusal:?}");
    }
}

pub fn changed_walls_win_and_the_game_learns_who_was_moved() {
    let folder = tempfile::tempdir().unwrap();
    let (map, data) = (folder.path().join("hall.map"), folder.path().join("data"));
    let start = |row: &str| {
        fs::write(&map, format!("type octile\nheight 1\nwidth 6\nmap\n{row}\n")).unwrap();
        Served::start(serve(&data).arg("--map").arg(&map))
    };
    let server = start("......");
    let (mut game, _) = server.link();
    game.spawn((1, "hall"), Kind::Npc, 48, 16);
    game.spawn((2, "hall"), Kind::Npc, 176, 16);
    save(&mut game, "").unwrap();
    drop(server);

    let server = start("@@....");
    let (mut game, welcome) = server.link();
    assert_eq!(Vec::from_iter(welcome.restored().unwrap().moved().unwrap()), [1]);
    game.settle();
    assert_eq!((game.pos(1).0 / 32, game.pos(2)), (2, (176, 16)));
}

pub fn the_games_own_walls_and_portals_outlast_a_restart_and_its_plain_copies_follow_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (map, data) = (folder.path().join("hall.map"), folder.path().join("data"));
    let start = |row: &str| {
        fs::write(&map, format!("type octile\nheight 1\nwidth 6\nmap\n{row}\n")).unwrap();
        Served::start(serve(&data).arg("--map").arg(&map))
    };
    let server = start("......");
    let (mut game, _) = server.link();
    let exit = PortalArgs {
        area: Some(&Rect::new(0, 0, 32, 32)),
        map: game.text("hall"),
        tile: Some(&Point::new(0, 0)),
        entry: game.text("porch"),
        inactive: true,
        ..Default::default()
    };
    let exit = Portal::create(&mut game.out, &exit);
    let portals = Some(game.out.create_vector(&[exit]));
    let walls = Some(game.out.create_vector(&[Point::new(2, 0)]));
    put!(game, "copy", OpenMap(OpenMapArgs { source: game.text("hall") }));
    put!(game, "walled", OpenMap(OpenMapArgs { source: game.text("hall"), walls: walls }));
    put!(game, "linked", OpenMap(OpenMapArgs { source: game.text("hall"), portals: portals }));
    put!(game, "walled-2", OpenMap(OpenMapArgs { source: game.text("walled") }));
    save(&mut game, "").unwrap();
    drop(server);

    for _ in 0..2 {
        let server = start(".....@");
        let (mut game, _) = server.link();
        let maps = ["hall", "copy", "walled", "walled-2", "linked"].map(|name| {
            let read = ask!(game, name, ReadMap(ReadMapArgs { opening: true, walls: true }));
            read.maps().unwrap().get(0)
        });
        assert_eq!(maps.map(|it| it.walls().unwrap().get(0)), [1 << 5, 1 << 5, 1 << 2, 1 << 2, 0]);
        let exit = maps[4].opening().unwrap().portals().unwrap().get(0);
        assert_eq!(
            (exit.map(), exit.entry(), exit.inactive()),
            (Some("hall"), Some("porch"), true)
        );
        save(&mut game, "").unwrap();
    }
}

pub fn guests_join_the_first_map_of_the_settings_and_not_that_of_the_save() {
    let folder = tempfile::tempdir().unwrap();
    let (map, data) = (folder.path().join("hall.map"), folder.path().join("data"));
    save(&mut Served::start(&mut serve(&data)).link().0, "").unwrap();
    fs::write(&map, "type octile\nheight 1\nwidth 2\nmap\n..\n").unwrap();
    let server = Served::start(serve(&data).arg("--map").arg(&map));
    let _guest = Client::connect(server.clients, None).unwrap();
    let (mut game, _) = server.link();
    game.settle();
    assert_eq!(Vec::from_iter(game.list(0).iter().map(|it| it.map())), [Some("hall")]);
}

/// A limit on the size of files stands in for the disk.
pub fn a_full_disk_stops_saves_and_not_the_game() {
    let folder = tempfile::tempdir().unwrap();
    let limit_files = |server: &Served, bytes| {
        #[cfg(target_os = "linux")]
        {
            let (id, limit) = (server.child.id() as i32, Some((bytes, rlimit::INFINITY)));
            rlimit::prlimit(id, rlimit::Resource::FSIZE, limit, None).unwrap();
        }
    };
    let server = Served::start(&mut serve(folder.path()));
    let (mut game, _) = server.link();
    save(&mut game, "before").unwrap();
    limit_files(&server, 64);
    for _ in 0..7 {
        assert!(save(&mut game, "lost").unwrap_err().contains("cannot write"));
    }
    game.spawn((1, "meadow"), Kind::Item, 40, 40);
    game.settle();
    assert_eq!(game.pos(1), (40, 40));
    let status = get(server.admin, "/statusz").json();
    assert_eq!((&status["ok"], &status["parts"]["saves"]["failed"]), (&false.into(), &7.into()));
    assert!(status["problems"][0].as_str().unwrap().starts_with("saves fail: cannot write"));
    let metrics = get(server.admin, "/metrics");
    for line in ["save_failures_total 7", "saves_total 1", "problems{part=\"saves\"} 1"] {
        assert!(metrics.text().contains(&format!("\nnearcast_{line}\n")), "{}", metrics.text());
    }
    assert_eq!(get(server.admin, "/healthz").status, 200);
    assert_eq!(json(&mut save_info(folder.path()))["game_bytes"], "before".len());

    limit_files(&server, rlimit::INFINITY);
    save(&mut game, "after").unwrap();
    get_until(server.admin, "/statusz", |answer| answer.json()["ok"] == true);
    limit_files(&server, 64);
    let (status, log) = server.stop();
    assert!(status == Some(1) && log.contains("the world was not saved: cannot write"), "{log}");
    assert_eq!(log.matches("a save failed").count(), 2, "{log}");
    assert_eq!(restored_text(Served::start(&mut serve(folder.path())).link().1), "after");
}
