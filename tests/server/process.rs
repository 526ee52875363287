//! The `nearcast` command as a child process.

use std::io::{BufRead, BufReader, Lines};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, Stdio};

pub const NEARCAST: &str = env!("CARGO_BIN_EXE_nearcast");
pub const GATEWAY_SECRET: &str = "a secret for gateways in tests";

/// A child that has said where it listens. Dropping it kills it.
pub struct Process {
    pub child: Child,
    pub address: SocketAddr,
    pub lines: Lines<BufReader<ChildStdout>>,
}

impl Process {
    pub fn start(command: &mut Command) -> Process {
        let mut child = command.env("NEARCAST_LOG", "off").stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut process = Process { child, address: ([127, 0, 0, 1], 0).into(), lines };
        process.address = process.announced("listening");
        process
    }

    /// The address in the next line, which must be `WHAT on ADDR`.
    pub fn announced(&mut self, what: &str) -> SocketAddr {
        let line = self.lines.next().expect("the process ended").unwrap();
        line.strip_prefix(&format!("{what} on ")).expect(&line).parse().unwrap()
    }

    /// Sends it a signal by name, such as `TERM`.
    #[cfg(unix)]
    #[allow(dead_code, reason = "not every suite that shares this file sends signals")]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sets the child's soft limit while it runs, and gives the one before.
    #[cfg(target_os = "linux")]
    #[allow(dead_code, reason = "not every suite that shares this file runs out of descriptors")]
    pub fn limit_descriptors(&self, limit: u64) -> u64 {
        let (id, files) = (self.child.id() as i32, rlimit::Resource::NOFILE);
        let (mut soft, mut hard) = (0, 0);
        rlimit::prlimit(id, files, None, Some((&mut soft, &mut hard))).unwrap();
        rlimit::prlimit(id, files, Some((limit, hard)), None).unwrap();
        soft
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `nearcast gateway` on a free port, linked to `server`.
pub fn gateway_command(server: SocketAddr) -> Command {
    let mut command = Command::new(NEARCAST);
    command.args(["gateway", "--listen", "127.0.0.1:0", "--io-threads", "1", "--connect"]);
    command.arg(server.to_string()).env("NEARCAST_GATEWAY_SECRET", GATEWAY_SECRET);
    command
}
