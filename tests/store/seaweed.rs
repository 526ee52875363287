//! A real S3 server on loopback.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::{PATIENCE, http};

const KEY: &str = "tests";
const SECRET_KEY: &str = "a-secret-for-tests";
const SERVERS: [&str; 4] = ["master", "volume", "filer", "s3"];

pub fn is_installed() -> bool {
    Command::new("weed").arg("version").output().is_ok()
}

/// With a bucket named `saves`. Dropping it kills it.
pub struct Seaweed {
    child: Child,
    /// Each server's two.
    ports: [[u16; 2]; 4],
    _folder: tempfile::TempDir,
}

impl Seaweed {
    pub fn start() -> Seaweed {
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
        let began = Instant::now();
        while TcpStream::connect(seaweed.address("s3")).is_err() {
            assert!(began.elapsed() < PATIENCE, "seaweedfs does not listen");
            std::thread::sleep(Duration::from_millis(10));
        }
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
    pub fn ask_filer(&self, method: &str, path: &str, body: &str) -> u16 {
        let (filer, length) = (self.address("filer"), body.len());
        let head = format!("Host: {filer}\r\nContent-Length: {length}\r\nConnection: close");
        http::send(filer, &format!("{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{body}")).status
    }

    /// Points `command` at this server, and at nothing that the tests' own environment names.
    pub fn reached_by(&self, mut command: Command) -> Command {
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
