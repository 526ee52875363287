//! Saves on a real S3 server: seaweedfs, on loopback.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::http;
use crate::schema::backend::*;
use crate::served::*;

const KEY: &str = "tests";
const SECRET_KEY: &str = "a-secret-for-tests";
const PLACE: &str = "s3://saves/worlds/first";
const SERVERS: [&str; 4] = ["master", "volume", "filer", "s3"];

pub fn is_installed() -> bool {
    Command::new("weed").arg("version").output().is_ok()
}

/// With a bucket named `saves`. Dropping it kills it.
struct Seaweed {
    child: Child,
    /// Each server's two.
    ports: [[u16; 2]; 4],
    _folder: tempfile::TempDir,
}

impl Seaweed {
    fn start() -> Seaweed {
        let folder = tempfile::tempdir().unwrap();
        let credentials = [serde_json::json!({ "accessKey": KEY, "secretKey": SECRET_KEY })];
        let user =
            serde_json::json!({ "name": KEY, "credentials": credentials, "actions": ["Admin"] });
        let users = serde_json::json!({ "identities": [user] });
        fs::write(folder.path().join("users.json"), users.to_string()).unwrap();
        // It takes no port 0. These are below the range from which other tests get theirs meanwhile.
        let free = || loop {
            if let Ok(listener) = TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..30_000))) {
                break listener;
            }
        };
        let held = SERVERS.map(|_| [free(), free()]);
        let ports = held.map(|pair| pair.map(|it| it.local_addr().unwrap().port()));
        let mut weed = Command::new("weed");
        weed.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.peers=none",
        ]);
        weed.args(["-master.telemetry=false", "-volume.max=32", "-volume.minFreeSpace=0"]);
        weed.args(["-s3", "-s3.config=users.json", "-s3.port.iceberg=0"]);
        weed.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        for (server, [http, grpc]) in SERVERS.iter().zip(ports) {
            weed.args([format!("-{server}.port={http}"), format!("-{server}.port.grpc={grpc}")]);
        }
        weed.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null());
        let seaweed = Seaweed { child: weed.spawn().unwrap(), ports, _folder: folder };
        wait_for(|| TcpStream::connect(seaweed.address("s3")).is_ok());
        assert_eq!(seaweed.ask_filer("POST", "/buckets/saves/", ""), 201);
        // In its first 15 s, the write after the first waits for more volumes. A store waits only 10 s.
        for name in ["a", "b", "c"] {
            assert_eq!(seaweed.ask_filer("PUT", &format!("/buckets/saves/warm/{name}"), name), 201);
        }
        seaweed
    }

    fn address(&self, server: &str) -> SocketAddr {
        ([127, 0, 0, 1], self.ports[SERVERS.iter().position(|&it| it == server).unwrap()][0]).into()
    }

    /// The filer has the buckets as folders.
    fn ask_filer(&self, method: &str, path: &str, body: &str) -> u16 {
        let (filer, length) = (self.address("filer"), body.len());
        let head = format!("Host: {filer}\r\nContent-Length: {length}\r\nConnection: close");
        http::send(filer, &format!("{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{body}")).status
    }

    /// Points `command` at this server, and at nothing that the tests' own environment names.
    fn reached_by(&self, mut command: Command) -> Command {
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"AWS_") {
                command.env_remove(name);
            }
        }
        command.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
        command.env("AWS_ENDPOINT_URL", format!("http://{}", self.address("s3")));
        command
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        // No flag moves these.
        for (server, [_, grpc]) in SERVERS.iter().zip(self.ports) {
            let _ = fs::remove_file(format!("/tmp/seaweedfs-{server}-grpc-{grpc}.sock"));
        }
    }
}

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
