//! `demo`, `soak` and `completions`.

use std::process::{Command, Stdio};

use crate::http::{get, get_until};
use crate::process::{NEARCAST, Process};

#[cfg(unix)]
#[test]
fn two_demos_run_at_once_with_monsters_a_safe_zone_a_fire_wall_and_a_portal() {
    let folder = tempfile::tempdir().unwrap();
    let demo =
        || Process::start(Command::new(NEARCAST).args(["demo", "--bots=20"]).current_dir(&folder));
    for mut demo in [demo(), demo()] {
        assert!(demo.address.ip().is_loopback() && demo.announced("websocket").ip().is_loopback());
        let admin = demo.live_map();
        // It prints to no terminal, so it goes on.
        demo.signal("HUP");
        get_until(admin, "/api/maps/meadow", |it| it.json()["hazards"][0]["name"] == "fire wall");
        get_until(admin, "/api/maps/meadow/places", |it| {
            it.json()["regions"][0]["safe"] == true && it.json()["portals"][0]["to"] == "cave"
        });
        get_until(admin, "/api/maps", |it| {
            let entities = |map: usize| it.json()["maps"][map]["entities"].as_u64().unwrap();
            it.json()["connections"] == 20 && entities(0) > 250 && entities(1) > 0
        });
        demo.signal("INT");
        let summary: Vec<_> = demo.lines.by_ref().map(Result::unwrap).collect();
        assert_eq!(
            summary.last().unwrap().split_whitespace().collect::<Vec<_>>(),
            ["violations", "0"]
        );
        assert!(demo.child.wait().unwrap().success());
    }
}

#[test]
fn the_demo_listens_where_it_is_told_or_refuses_to_start() {
    let anywhere = ["--listen=0.0.0.0:0", "--websocket=0.0.0.0:0", "--admin=0"];
    let demo = || {
        let mut command = Command::new(NEARCAST);
        command.args(["demo", "--bots=0", "--seconds=60"]);
        command
    };
    let refusal = |flags: &[&str]| {
        let output = demo().args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{flags:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal(&anywhere).contains("--allow-public-guests"));

    let mut first = Process::start(demo().args(["--listen=0", "--websocket=0", "--admin=0"]));
    let taken = [
        ("--listen", first.address),
        ("--websocket", first.announced("websocket")),
        ("--admin", first.live_map()),
    ];
    for (flag, address) in taken {
        assert!(address.ip().is_loopback() && ![7400, 7480].contains(&address.port()), "{flag}");
        let said = refusal(&[flag, &address.port().to_string()]);
        assert!(said.contains(&address.to_string()), "{flag}: {said}");
    }
}

#[test]
fn the_demos_seams_move_by_themselves() {
    let mut demo = Process::start(Command::new(NEARCAST).args(["demo", "--admin=0"]));
    demo.announced("websocket");
    let admin = demo.live_map();
    let first = get(admin, "/api/maps/meadow").json()["seams"].clone();
    get_until(admin, "/api/maps/meadow", |it| it.json()["seams"] != first);
}

#[test]
#[cfg(unix)]
fn serve_hints_at_populate_only_where_spawn_areas_stay_empty() {
    for (flags, hints) in [(&[][..], true), (&["--populate"], false)] {
        let mut serve = Command::new(NEARCAST);
        serve.args(["serve", "--listen=127.0.0.1:0", "--admin=0", "--log=info"]).args(flags);
        let mut server = Process::start(serve.stderr(Stdio::piped()));
        let unspawned = get(server.live_map(), "/api/maps/cave").json()["unspawned"].clone();
        assert_eq!(unspawned, if hints { 16 } else { 0 });
        let log = server.child.stderr.take().unwrap();
        // Its log is written on another thread, which a kill would cut short.
        server.signal("TERM");
        assert_eq!(std::io::read_to_string(log).unwrap().contains("--populate"), hints);
    }
}

#[test]
fn the_demo_ends_by_itself_when_told_how_long() {
    let output =
        Command::new(NEARCAST).args(["demo", "--bots=0", "--seconds=0.2"]).output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("monsters")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_short_soak_gets_every_descriptor_back() {
    let flags = ["soak", "--seconds=0", "--clients=20", "--round=0"];
    let output = Command::new(NEARCAST).args(flags).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let descriptors = |when: &str| report["descriptors"][when].as_u64().unwrap();
    assert!(descriptors("last_quarter") >= descriptors("idle") + 20, "{report}");
    assert!(descriptors("after") == descriptors("idle") && report["violations"] == 0, "{report}");
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flag_with_the_printed_script() {
    let script = "eval \"$(\"$0\" completions bash)\"; COMP_WORDS=(nearcast serve --conf); COMP_CWORD=2; \
                  _nearcast nearcast --conf serve; echo $COMPREPLY";
    let output = Command::new("bash").args(["-c", script, NEARCAST]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--config\n");
}
