//! etcd, hosts and gateways as child processes on loopback.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::seaweed::Seaweed;
use crate::{PATIENCE, SECRET};

pub const NEARCAST: &str = env!("CARGO_BIN_EXE_nearcast");
pub const MAPS: [&str; 6] = ["m0", "m1", "m2", "m3", "m4", "m5"];
pub const HOSTS: [&str; 3] = ["a", "b", "c"];

#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Dropping it is `kill -9`.
pub struct Process(pub Child, Lines<BufReader<ChildStdout>>);

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Process {
        let log = File::options().create(true).append(true).open(log).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Process(child, lines)
    }

    /// The rest of the next line that starts so.
    pub fn says(&mut self, start: &str) -> String {
        let rest = self.1.find_map(|line| Some(line.unwrap().strip_prefix(start)?.to_owned()));
        rest.unwrap_or_else(|| panic!("it ended before it said {start:?}"))
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Etcd {
    pub process: Option<Process>,
    pub address: SocketAddr,
    pub url: String,
    command: Command,
    log: PathBuf,
}

impl Etcd {
    pub fn is_installed() -> bool {
        Command::new("etcd").arg("--version").output().is_ok()
    }

    pub fn new(folder: &Path, scheme: &str, flags: &[String]) -> Etcd {
        // It takes no port 0. These are below the range from which other tests get theirs meanwhile.
        let free = || {
            until("a port is free", || {
                TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..30_000))).ok()
            })
        };
        let [address, peer] = [free(), free()].map(|it| it.local_addr().unwrap());
        let (url, mut command) = (format!("{scheme}://{address}"), Command::new("etcd"));
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]).args(flags);
        command
            .args(["--listen-peer-urls", &format!("http://{peer}"), "--data-dir"])
            .arg(folder.join("etcd"));
        let mut etcd = Etcd { process: None, address, url, command, log: folder.join("etcd.txt") };
        etcd.start();
        etcd
    }

    pub fn start(&mut self) {
        self.process = None;
        self.process = Some(Process::start(&mut self.command, &self.log));
        until("etcd listens", || TcpStream::connect(self.address).ok());
    }
}

pub struct Gateway {
    pub process: Process,
    pub clients: SocketAddr,
    pub websocket: SocketAddr,
    pub backend: SocketAddr,
    pub page: SocketAddr,
}

pub struct Rig {
    pub gateways: Vec<Gateway>,
    pub hosts: BTreeMap<&'static str, Process>,
    pub etcd: Etcd,
    pub binary: PathBuf,
    pub env: Vec<(&'static str, String)>,
    pub save_every: &'static str,
    /// `HOST` in one stands for the host's name.
    pub host_flags: Vec<String>,
    pub gateway_flags: Vec<String>,
    /// The store, in place of a folder.
    pub s3: Option<Seaweed>,
    pub folder: TempDir,
}

/// 64 tiles square. Tile (8 + 8 n, 8) is a portal to the middle of map n.
pub fn map_file(own: &str) -> Value {
    let portals = MAPS.iter().enumerate().filter(|it| *it.1 != own).map(|(n, map)| {
        let property = |name, kind, value: Value| json!({ "name": name, "type": kind, "value": value });
        let goal = |name| property(name, "int", json!(32));
        let properties = [property("dest_map", "string", json!(map)), goal("dest_x"), goal("dest_y")];
        json!({ "id": n + 1, "type": "portal", "x": 256 + 256 * n, "y": 256, "width": 32, "height": 32, "properties": properties })
    });
    let layers =
        [json!({ "type": "objectgroup", "name": "portals", "objects": Vec::from_iter(portals) })];
    json!({ "type": "map", "orientation": "orthogonal", "width": 64, "height": 64, "tilewidth": 32, "tileheight": 32, "tilesets": [], "layers": layers })
}

impl Rig {
    /// Only etcd runs.
    pub fn bare() -> Rig {
        Rig::around(|folder| Etcd::new(folder, "http", &[]))
    }

    pub fn around(etcd: impl FnOnce(&Path) -> Etcd) -> Rig {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("maps")).unwrap();
        for map in MAPS {
            fs::write(folder.path().join(format!("maps/{map}.tmj")), map_file(map).to_string())
                .unwrap();
        }
        let secrets = ["NEARCAST_GATEWAY_SECRET", "NEARCAST_LOGIN_SECRET"];
        let (env, etcd) = (secrets.map(|it| (it, SECRET.to_owned())).into(), etcd(folder.path()));
        let (gateways, hosts, host_flags, gateway_flags, s3) = Default::default();
        let (binary, save_every) = (NEARCAST.into(), "1s");
        Rig {
            gateways,
            hosts,
            etcd,
            binary,
            env,
            save_every,
            host_flags,
            gateway_flags,
            s3,
            folder,
        }
    }

    /// Three hosts and two gateways. Map n is on host n mod 3.
    pub fn filled(mut self) -> Rig {
        HOSTS.into_iter().for_each(|name| self.start_host(name));
        (0..2).for_each(|_| self.start_gateway());
        self.spread();
        self
    }

    pub fn spread(&self) {
        until("all maps run", || MAPS.iter().all(|map| self.host_of(map).is_some()).then_some(()));
        for (map, host) in MAPS.iter().zip(HOSTS.iter().cycle()) {
            self.operate(&["move", map, host]);
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self, name: &str) -> String {
        fs::read_to_string(self.path(&format!("{name}.log"))).unwrap_or_default()
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(words).args(["--cluster", &self.etcd.url]).envs(self.env.iter().cloned());
        command
    }

    pub fn host_command(&self, name: &str) -> Command {
        let mut command = self.command(&[
            "serve",
            "--host",
            name,
            "--gateway",
            "127.0.0.1:0",
            "--io-threads",
            "1",
        ]);
        command.args(["--set", "login.guests=true", "--set", "world.threads=1", "--set"]);
        command.arg(format!("world.save_every={}", self.save_every));
        let data = self.s3.as_ref().map_or(self.path("data"), |_| "s3://saves/world".into());
        command.arg("--data").arg(data).arg("--map").arg(self.path("maps"));
        command.args(self.host_flags.iter().map(|flag| flag.replace("HOST", name)));
        self.s3.iter().fold(command, |command, s3| s3.reached_by(command))
    }

    pub fn start_host(&mut self, name: &'static str) {
        self.hosts.remove(name);
        let mut host =
            Process::start(&mut self.host_command(name), &self.path(&format!("{name}.log")));
        host.says("gateways on ");
        self.hosts.insert(name, host);
    }

    pub fn start_gateway(&mut self) {
        let mut command =
            self.command(&["gateway", "--io-threads", "1", "--connections-per-address", "100000"]);
        command.args(
            ["--listen", "--backend", "--admin"].iter().flat_map(|flag| [flag, "127.0.0.1:0"]),
        );
        command.args(["--websocket", "127.0.0.1:0"]).args(&self.gateway_flags);
        let mut process = Process::start(&mut command, &self.path("gateways.log"));
        let [clients, websocket, backend, page] =
            ["listening on ", "websocket on ", "backend on ", "cluster on http://"]
                .map(|start| process.says(start).trim_end_matches('/').parse().unwrap());
        self.gateways.push(Gateway { process, clients, websocket, backend, page });
    }

    pub fn attempt(&self, words: &[&str]) -> Output {
        self.command(&["cluster"]).args(words).arg("--json").output().unwrap()
    }

    #[track_caller]
    pub fn operate(&self, words: &[&str]) -> Value {
        let output = self.attempt(words);
        assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn host_of(&self, map: &str) -> Option<String> {
        let status = self.operate(&["status"]);
        let runs_it = |host: &&Value| host["maps"].as_array().unwrap().contains(&json!(map));
        Some(status["hosts"].as_array()?.iter().find(runs_it)?["name"].as_str()?.to_owned())
    }

    /// Guests that go through portals. The one line of its output is their report.
    pub fn bots(&self, gateway: usize, count: u32, seconds: u64) -> Bots {
        let mut command = Command::new(&self.binary);
        command
            .args(["bots", "--portals", "--partial-views", "--json", "--threads", "1", "--map"])
            .arg(self.path("maps"));
        command.args(["--connect", &self.gateways[gateway].clients.to_string()]);
        command.args(
            [("count", count.into()), ("seconds", seconds), ("seed", fastrand::u64(..))]
                .map(|(flag, value)| format!("--{flag}={value}")),
        );
        Bots(Process::start(&mut command, &self.path("bots.log")))
    }

    pub fn players(&self) -> u64 {
        let status = self.operate(&["status"]);
        status["hosts"].as_array().unwrap().iter().map(|it| it["players"].as_u64().unwrap()).sum()
    }
}

pub struct Bots(Process);

impl Bots {
    pub fn report(mut self) -> Value {
        serde_json::from_str(&self.0.says("")).unwrap()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let logs = HOSTS.iter().chain(&["gateways", "bots"]).filter(|_| std::thread::panicking());
        for name in logs {
            let log = self.log(name);
            let last =
                Vec::from_iter(log.lines().rev().filter(|it| !it.contains("walls")).take(12));
            last.iter().rev().for_each(|line| eprintln!("{name}: {line}"));
        }
    }
}
