//! SIGHUP reads the settings again.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use nearcast::client::{Client, CloseCode};
use nearcast::{MapOptions, Server, TokenKey};
use tempfile::TempDir;

use crate::process::{GATEWAY_SECRET, NEARCAST, Process, gateway_command};
use crate::stage::*;
use crate::transports::{Identity, upgrade};

const YARD: &str = "type octile\nheight 2\nwidth 3\nmap\n...\n...\n";

/// `nearcast serve` with a folder of its own, which has `game.toml` and `yard.map`.
struct Served {
    process: Process,
    folder: TempDir,
    log: Receiver<String>,
}

impl Served {
    fn start(files: &[(&str, &str)]) -> Served {
        let folder = tempfile::tempdir().unwrap();
        write(&folder, &[("yard.map", YARD)]);
        write(&folder, files);
        let mut command = Command::new(NEARCAST);
        command.args(["serve", "--log=info", "--listen=127.0.0.1:0", "--config=game.toml"]);
        let mut process = Process::start(command.current_dir(&folder).stderr(Stdio::piped()));
        let (stderr, (sender, log)) = (process.child.stderr.take().unwrap(), channel());
        std::thread::spawn(move || {
            BufReader::new(stderr).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Served { process, folder, log }
    }

    /// Changes these files, and gives what was logged up to the reload's outcome.
    fn reload(&self, files: &[(&str, &str)]) -> String {
        write(&self.folder, files);
        self.process.signal("HUP");
        let mut said = String::new();
        while !said.contains("reloaded the settings") && !said.contains("has changed nothing") {
            said += &(self.log.recv_timeout(Duration::from_secs(90)).unwrap() + "\n");
        }
        said
    }

    fn knock(&self) -> Client {
        Client::over(socket(self.process.address), None).unwrap()
    }
}

fn write(folder: &TempDir, files: &[(&str, &str)]) {
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
}

#[test]
fn new_limits_hold_at_once_a_bad_config_changes_nothing_and_a_fixed_key_is_named() {
    let served = Served::start(&[("game.toml", "[limits]\nconnections = 1")]);
    let mut first = entered(served.knock());
    assert_eq!(closed(&mut served.knock()).code, CloseCode::Full);

    for (mistake, why) in [
        ("conections_per_address = 5", "game.toml:3: limits.conections_per_address: unknown key"),
        ("[login]\nguest_map = \"moon\"", "no map is named \"moon\""),
        ("[[maps]]\nfile = \"none.map\"", "none.map"),
    ] {
        let said =
            served.reload(&[("game.toml", &format!("[limits]\nconnections = 9\n{mistake}"))]);
        assert!(said.contains("has changed nothing") && said.contains(why), "{said}");
        assert_eq!(closed(&mut served.knock()).code, CloseCode::Full);
    }

    let config = "[limits]\nconnections = 9\nrequest_bytes = 256\n[world]\ntick = \"20ms\"";
    let said = served.reload(&[("game.toml", config)]);
    assert!(said.contains("world.tick needs a restart") && !said.contains("limits"), "{said}");
    let second = entered(served.knock());
    assert_eq!(second.view().map().unwrap().tick, Duration::from_millis(50));
    stroll(&mut first);
    first.send(&[0; 300]).unwrap();
    assert_eq!(closed(&mut first).code, CloseCode::TooLarge);
}

#[test]
fn new_connections_meet_the_new_certificate_and_origins_and_old_ones_stay() {
    let config = |origin: &str| {
        format!(
            "[tls]\ncert = \"tls.pem\"\nkey = \"tls.pem\"\n\
             [clients]\nwebsocket = \"127.0.0.1:0\"\norigins = \"{origin}\""
        )
    };
    let (old, new) = (Identity::new(), Identity::new());
    let mut served =
        Served::start(&[("game.toml", &config("https://old.example")), ("tls.pem", &old.pem())]);
    let websocket = served.process.announced("websocket");
    let stream = upgrade(old.connect(websocket), Some("https://old.example")).unwrap();
    let mut client = entered(Client::over(stream, None).unwrap());

    served.reload(&[("game.toml", &config("https://new.example")), ("tls.pem", &new.pem())]);
    assert_eq!(upgrade(new.connect(websocket), Some("https://old.example")).err(), Some(403));
    assert!(upgrade(new.connect(websocket), Some("https://new.example")).is_ok());
    entered(Client::over(new.connect(served.process.address), None).unwrap());
    stroll(&mut client);
}

#[test]
fn a_gateway_secret_that_was_replaced_is_good_until_the_overlap_is_over() {
    const NEW: &str = "the secret for gateways from now on";
    let config = "[gateway]\nlisten = \"127.0.0.1:0\"\nsecret_file = \"gateway.secret\"\n";
    let mut served = Served::start(&[("game.toml", config), ("gateway.secret", GATEWAY_SECRET)]);
    let link = served.process.announced("gateways");
    served.reload(&[("gateway.secret", NEW)]);
    let old = Process::start(&mut gateway_command(link));
    Process::start(gateway_command(link).env("NEARCAST_GATEWAY_SECRET", NEW));

    served.reload(&[("game.toml", &format!("{config}[reload]\nsecret_overlap = \"0s\""))]);
    assert_eq!(gateway_command(link).output().unwrap().status.code(), Some(2));
    Client::connect(old.address, None).unwrap();
}

#[test]
fn tokens_of_both_login_secrets_are_good_and_a_held_client_outlasts_the_old_one() {
    let new_key = TokenKey::new([7; 32]).unwrap();
    let start = |link, key: TokenKey| {
        Stage::with(Way::Direct, MapOptions::new(), |it| {
            it.gateway(link, GATEWAY_SECRET).logins(key)
        })
    };
    let mut stage = start(LOOPBACK.into(), key());
    let link = stage.server().gateway_address().unwrap();
    let gateway = Process::start(gateway_command(link).arg("--reconnect"));
    stage.address = gateway.address;
    let mut held = stage.join(1, MIDDLE);

    let settings = Server::builder().listen(LOOPBACK).logins(new_key.clone());
    stage.server().reload(&settings, Duration::from_secs(600)).unwrap();
    stage.join(2, MIDDLE);
    entered(stage.knock(&new_key.issue(2, Duration::from_secs(600))));
    stage.server().reload(&settings, Duration::ZERO).unwrap();
    assert_eq!(closed(&mut stage.knock(&token(2))).code, CloseCode::Login);

    drop(stage);
    let mut stage = start(link, new_key);
    stage.spawn(1, nearcast::Kind::Player, MIDDLE);
    until(&mut held, |update, _| update.enter);
}

#[test]
fn a_map_that_was_added_is_opened_and_one_that_was_removed_is_named() {
    let yard = "[[maps]]\nfile = \"yard.map\"\n";
    let served = Served::start(&[("game.toml", yard)]);
    let said = served.reload(&[("game.toml", &format!("{yard}[[maps]]\nbuiltin = \"cave\""))]);
    assert!(said.contains("opened map \"cave\"") && !said.contains("restart"), "{said}");
    let said = served.reload(&[("game.toml", &format!("{yard}occupancy = true"))]);
    assert!(said.contains("removing map \"cave\" needs a restart"), "{said}");
    assert!(said.contains("maps.occupancy of map \"yard\" needs a restart"), "{said}");
}

#[test]
fn a_changed_map_tells_its_clients_of_the_walls_and_moves_them_out_of_new_ones() {
    let hall = |row: &str| format!("type octile\nheight 1\nwidth {}\nmap\n{row}\n", row.len());
    let config = "[[maps]]\nfile = \"yard.map\"\n";
    let served = Served::start(&[("game.toml", config), ("yard.map", &hall(".@@"))]);
    let mut client = entered(served.knock());
    assert!(!served.reload(&[]).contains("changed map"));
    assert!(served.reload(&[("yard.map", &hall("@.@"))]).contains("changed map \"yard\""));
    until_view(&mut client, |view| view.me().unwrap().pos == nearcast::Pos::new(48, 16));
    let tiles = [0, 1, 2].map(|x| client.view().tile(nearcast::Tile::new(x, 0)));
    assert_eq!(tiles, [Some(true), Some(false), None]);
    stroll(&mut client);
    let said = served.reload(&[("yard.map", &hall("...."))]);
    assert!(said.contains("map \"yard\" needs a restart: its size has changed"), "{said}");
}

#[test]
fn a_gateway_reads_its_certificate_again() {
    let stage = Stage::new(Way::Gateway);
    let (old, new, file) =
        (Identity::new(), Identity::new(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, old.pem()).unwrap();
    let mut command = gateway_command(stage.server().gateway_address().unwrap());
    command.arg("--tls-cert").arg(file.path()).arg("--tls-key").arg(file.path());
    let mut gateway = Process::start(command.arg("--log=info").stderr(Stdio::piped()));
    let mut client = entered(Client::over(old.connect(gateway.address), None).unwrap());
    std::fs::write(&file, new.pem()).unwrap();
    gateway.signal("HUP");
    let mut log = BufReader::new(gateway.child.stderr.take().unwrap()).lines();
    assert!(
        log.find(|it| it.as_ref().unwrap().contains("reload"))
            .unwrap()
            .unwrap()
            .contains("reloaded")
    );
    entered(Client::over(new.connect(gateway.address), None).unwrap());
    stroll(&mut client);
}
