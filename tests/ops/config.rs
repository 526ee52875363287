//! The settings file, the layers over it, and `check`.

use std::process::Command;
use std::time::Duration;

use nearcast::TokenKey;
use nearcast::client::Client;
use tempfile::TempDir;

use crate::http::{get, get_until};
use crate::process::{NEARCAST, Process};

const SECRET: &str = "a secret that no message may repeat";

/// `nearcast COMMAND --config …/game.toml`, run from elsewhere, with a map and a secret beside it.
fn with_config(command: &str, config: impl AsRef<[u8]>) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("game.toml", config.as_ref());
    write("yard.map", b"type octile\nheight 2\nwidth 3\nmap\n...\n.@.\n");
    write("login.secret", format!("{SECRET}\n").as_bytes());
    let mut nearcast = Command::new(NEARCAST);
    nearcast.env_clear().args([command, "--config"]).arg(folder.path().join("game.toml"));
    (nearcast, folder)
}

/// The exit status, and all that was said.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!said.contains(SECRET), "{said}");
    (output.status.code().unwrap(), said)
}

fn check(config: impl AsRef<[u8]>) -> (i32, String) {
    let (mut command, _folder) = with_config("check", config);
    outcome(&mut command)
}

#[test]
fn the_manuals_example_passes_however_it_is_saved() {
    let manual = include_str!("../../docs/operations.md").replace('\r', "");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let (status, clean) = check(example);
    assert!(
        status == 0 && clean.contains("shards 4, regions 5, portals 1, monsters 300"),
        "{clean}"
    );
    let windows = format!("\u{feff}\r\n{}", example.replace('\n', "  \r\n"));
    let spelt = example.replace("[world]", "[World]").replace("allow_public_", "Allow-Public-");
    for variant in [windows, spelt, example.replace("= 4", "= \"4\"")] {
        assert_eq!(check(variant), (0, clean.clone()));
    }
}

#[cfg(feature = "tls")]
#[test]
fn every_key_of_the_first_release_is_still_read() {
    let (mut command, folder) = with_config("check", include_str!("version-1.toml"));
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    write("cert.pem", &made.cert.pem());
    write("key.pem", &made.signing_key.serialize_pem());
    let level = r#"{"identifier":"Hall","pxWid":64,"pxHei":32,"layerInstances":[]}"#;
    write(
        "keep.ldtk",
        &format!(r#"{{"jsonVersion":"1.5.3","defs":{{"layers":[]}},"levels":[{level}]}}"#),
    );
    let (status, said) = outcome(&mut command);
    assert_eq!(status, 0, "{said}");
    for part in ["map \"green\"", "shards 3", "map \"Hall\"", "7401, with TLS", "tick: 40 ms"] {
        assert!(said.contains(part), "{part}: {said}");
    }
}

#[test]
fn each_mistake_is_refused_with_its_line_and_the_nearest_spelling() {
    let secret = format!("[login]\nsecret = \"{SECRET}\"");
    let (misspelt, unquoted) = (secret.replace("secret =", "secrte ="), secret.replace('"', ""));
    let deep = format!("a = {}", "[".repeat(100_000));
    for (config, message) in [
        ("[world]\n\nshard = 4", "toml:3: world.shard: unknown key; did you mean `shards`?"),
        ("# a\n[wrold]\nshards = 4", "toml:2: unknown section \"wrold\"; did you mean `world`?"),
        ("tick = \"5ms\"", "toml:1: tick: unknown key; `tick` belongs under [world]"),
        ("[tls]\nzzz = 1", "toml:2: tls.zzz: unknown key; the keys here are cert, key"),
        ("[world]\nshards = 0", "toml:2: world.shards: expected a whole number from 1 to 255"),
        ("[world]\ntick = 50", "toml:2: world.tick: expected a time"),
        ("[world]\ntick = \"16.667ms\"", "toml:2: world.tick: a time is whole milliseconds"),
        ("[world]\nrecord = true", "toml:2: world.record: say where"),
        ("[clients]\nlisten = []", "toml:2: clients.listen: give at least one address"),
        ("[login]\ngrace = \"1e300h\"", "toml:2: login.grace: expected a time"),
        ("[world]\nview = \"nine_screen\"", "did you mean `nine-screen`?"),
        ("[world]\nshards = 1\nSHARDS = 2", "toml:3: shards is given twice"),
        ("[world]\nshards = [1]\npopulate = 7", "toml:3: world.populate: expected true or false"),
        ("[limits]\nidle_timeout = \"1ms\"", "toml:2: limits.idle_timeout: the limit"),
        ("[clients]\nlisten = [\"7400\"]", "toml:2: clients.listen: \"7400\""),
        ("[clients]\norigins = \"example.com\"", "toml:2: clients.origins: \"example.com\" is no"),
        ("[clients]\nlisten = \"0.0.0.0:1\"", "anyone who reaches 0.0.0.0:1"),
        ("[admin]\nhosts = [\"a:80\"]", "toml:2: admin.hosts: \"a:80\" is no host name"),
        ("[maps]\nfile = \"yard.map\"", "toml:1: write [[maps]]"),
        ("[[map]]\nfile = \"yard.map\"", "did you mean `maps`?"),
        ("\n[[maps]]\nname = \"a\"", "toml:2: a map needs `file` or `builtin`"),
        ("[[maps]]\nfile = \"gone.map\"", "gone.map"),
        ("[[maps]]\nfile = \"yard.map\"\nblock = 64", "toml:1: give a map either `view`, or"),
        ("[[maps]]\nfile = \"yard.map\"\n[[maps]]\nfile = \"yard.map\"", "toml:3: "),
        (
            "[login]\nguest_map = \"cav\"",
            "toml:2: login.guest_map: no map is named \"cav\"; did you",
        ),
        ("[login]\nsecret_file = \"gone\"", "toml:2: login.secret_file: cannot read"),
        ("[tls]\ncert = \"a.pem\"", "toml:2: tls.cert: TLS needs both"),
        ("[world]\nrecord = \"gone/a\"", "toml:2: world.record: cannot record to"),
        (&secret, "toml:2: login.secret: a secret may not stand here"),
        (&misspelt, "toml:2: login.secrte: unknown key"),
        (&unquoted, "toml:2: "),
        (&deep, "toml:1: "),
        ("[\0w\0", "toml:1: this is not UTF-8"),
    ] {
        let (status, said) = check(config);
        assert!(status == 2 && said.contains(message), "{config:.80}\n{said}");
    }
}

#[test]
fn flags_go_over_the_environment_which_goes_over_the_file() {
    let (mut command, _folder) = with_config("check", "[world]\nshards = 2");
    let says = |command: &mut Command, text: &str| {
        let (_, said) = outcome(command);
        assert!(said.contains(text), "{said}");
    };
    says(&mut command, "shards 2");
    says(command.env("NEARCAST_WORLD_SHARD", "9"), "did you mean NEARCAST_WORLD_SHARDS?");
    says(command.env("NEARCAST_WORLD_SHARDS", "many"), "NEARCAST_WORLD_SHARDS: expected a whole");
    says(command.env("NEARCAST_WORLD_SHARDS", "3"), "shards 3");
    says(command.args(["--set", "world.shards=4"]), "shards 4");
    says(command.args(["--shards", "5"]), "shards 5");
    says(command.env("NEARCAST_LOGIN_SECRET", SECRET), "logins: tokens\n");
    says(command.args(["--admin"]), "admin on 127.0.0.1:7480");
    says(command.args(["--set", "world.tik=1s"]), "did you mean `tick`?");
    let (mut command, _folder) = with_config("check", "");
    says(command.args(["--set", "maps.margin=3"]), "only be given in the file");
}

#[test]
fn a_later_layer_turns_off_or_adds_to_what_the_file_turned_on() {
    let config = "world.record = \"gone/a\"\nbackend = { listen = 0, secret_file = \"gone\" }\nclients.websocket = \"[::1]:0\"";
    let (mut command, _folder) = with_config("check", config);
    assert_eq!(outcome(command.args(["--set", "backend.listen=off"])).0, 2);
    command.env("NEARCAST_WORLD_RECORD", "False").args(["--origin", "https://play.example.com"]);
    let (status, said) = outcome(&mut command);
    assert_eq!(status, 0, "{said}");

    let config =
        "world.record = \"gone/a\"\nbackend = { listen = \"off\", secret_file = \"login.secret\" }";
    let (mut command, _folder) = with_config("check", config);
    assert_eq!(outcome(command.args(["--record", "off", "--admin", "off"])).0, 0);
    let (status, said) = outcome(command.args(["--backend", "7402"]));
    assert!(status == 0 && said.contains("127.0.0.1:7402"), "{said}");
}

#[test]
fn a_hosts_name_needs_a_cluster_unless_that_is_turned_off() {
    let (mut command, _folder) = with_config("check", "cluster.host = \"a\"");
    let (status, said) = outcome(&mut command);
    assert!(status == 2 && said.contains("give --cluster"), "{said}");
    let (status, said) = outcome(command.args(["--cluster", "off"]));
    assert_eq!(status, 0, "{said}");
}

#[test]
fn serve_runs_what_the_file_says() {
    let config = r#"
        world.tick = "20ms"
        clients = { listen = "127.0.0.1:0", websocket = "127.0.0.1:0" }
        login = { secret_file = "login.secret", guest_map = "yard-2" }
        world.record = "night.jsonl"
        admin.listen = 0
        maps = [
            { file = "yard.map" },
            { file = "yard.map", name = "yard-2", block = [64, 32], radius = 1 },
        ]"#;
    let (mut command, folder) = with_config("serve", config);
    let mut server = Process::start(&mut command);
    assert!(folder.path().join("night.jsonl").exists());
    let websocket = server.announced("websocket");
    let admin = server.live_map();
    assert_eq!(get(admin, "/api/play").json()["websocket"], format!("ws://{websocket}"));

    let _guest = Client::connect(server.address, None).unwrap();
    let map =
        get_until(admin, "/api/maps/yard-2", |it| it.json()["shards"][0]["players"] == 1).json();
    assert_eq!((&map["tickMs"], &map["block"]), (&20.into(), &serde_json::json!([64, 32])));
    let refusal = |secret: &str| {
        let token = TokenKey::new(secret).unwrap().issue(1, Duration::from_secs(600));
        Client::connect(server.address, Some(&token)).err().unwrap().to_string()
    };
    assert_ne!(refusal(SECRET), refusal("another secret than the server's"));
}
