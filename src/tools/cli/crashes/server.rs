//! The server that gets killed.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::tools::cli::{Context, Failure};

pub(super) const PERIOD: Duration = Duration::from_millis(100);

pub(super) struct Addresses {
    pub(super) clients: SocketAddr,
    pub(super) backend: SocketAddr,
}

/// Dropping it kills it.
pub(super) struct Server {
    child: Child,
    pub(super) secret: String,
}

impl Server {
    pub(super) fn spawn(place: &Path) -> Result<Server, Failure> {
        let secret = format!("{:032x}", getrandom::u64().context("cannot make a secret")?);
        let mut command = Command::new(std::env::current_exe()?);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"NEARCAST_") {
                command.env_remove(name);
            }
        }
        command.args(["serve", "--log", "warn", "--listen", "127.0.0.1:0", "--backend", "0"]);
        command.args(["--shards", "2", "--populate", "--set", "world.tick=10ms", "--set"]);
        command.arg(format!("world.save_every={}ms", PERIOD.as_millis())).arg("--data").arg(place);
        let child = command.env("NEARCAST_BACKEND_SECRET", &secret).stdout(Stdio::piped()).spawn();
        Ok(Server { child: child.context("cannot start a server")?, secret })
    }

    /// Waits until it listens.
    pub(super) fn addresses(&mut self) -> Result<Addresses, Failure> {
        let mut lines =
            self.child.stdout.take().into_iter().flat_map(|it| BufReader::new(it).lines());
        let mut next = |start| {
            let address =
                lines.next().and_then(|line| line.ok()?.strip_prefix(start)?.parse().ok());
            address.ok_or_else(|| Failure::new("the server did not start"))
        };
        Ok(Addresses { clients: next("listening on ")?, backend: next("backend on ")? })
    }

    /// Gives the moment of the kill.
    pub(super) fn kill(&mut self) -> Result<Instant, Failure> {
        if let Some(status) = self.child.try_wait()? {
            return Err(Failure::new(format_args!("the server ended by itself, with {status}")));
        }
        let moment = Instant::now();
        self.child.kill()?;
        self.child.wait()?;
        Ok(moment)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

/// Only a folder shows it: a save is `NAME.save#1` until it is whole.
pub(super) fn has_unfinished_save(place: &Path) -> bool {
    let mut files = std::fs::read_dir(place).into_iter().flatten().flatten();
    files.any(|file| file.file_name().to_string_lossy().contains(".save#"))
}
