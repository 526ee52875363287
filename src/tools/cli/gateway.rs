//! `nearcast gateway`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::listen::{self, Listeners};
use super::memory::Trimmer;
use super::process::{self, ReloadSignal, StopSignal};
use super::secrets::{self, GATEWAY_SECRET};
use super::{Failure, config};
use crate::Error;
use crate::net::server::front::Front;
use crate::net::server::gateway::{Gateway, LinkTarget};
use crate::net::transport::Trust;

/// Take clients' connections, and carry them to a server over one link for each I/O thread
///
/// Clients cannot tell it from the server. When a link ends it tells them and exits with status 1,
/// unless it is to reconnect.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The server's gateway listener (`serve --gateway`)
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    connect: SocketAddr,
    /// The secret that the server asks of gateways [default: $NEARCAST_GATEWAY_SECRET]
    #[arg(long, value_name = "FILE")]
    gateway_secret_file: Option<PathBuf>,
    /// Link over TLS, to a server whose certificate is, or leads to, one in this PEM file
    #[arg(long, value_name = "FILE")]
    server_ca: Option<PathBuf>,
    /// The name in the server's certificate [default: its IP address]
    #[arg(long, value_name = "NAME", requires = "server_ca")]
    server_name: Option<String>,
    /// Keep the clients for this long while the server is away, and resume them [if bare: 60s]
    #[arg(long, value_name = "TIME", num_args = 0..=1, default_missing_value = "60s", value_parser = config::duration)]
    reconnect: Option<Duration>,
    #[command(flatten)]
    listeners: Listeners,
}

impl Args {
    /// Reads the files that the flags name.
    fn read(&self) -> Result<(Front, LinkTarget), Failure> {
        let secret = secrets::secret(self.gateway_secret_file.as_deref(), GATEWAY_SECRET)?;
        let name = self.server_name.clone().unwrap_or_else(|| self.connect.ip().to_string());
        let roots = self.server_ca.as_deref().map(secrets::read_small).transpose()?;
        let target = LinkTarget {
            address: self.connect,
            secret: secret.ok_or_else(|| secrets::missing_secret("gateway", GATEWAY_SECRET))?,
            trust: roots.map(|roots| Trust::new(&roots, &name)).transpose()?,
            reconnect: self.reconnect,
        };
        Ok((self.listeners.over(Front::default())?, target))
    }
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let reload = ReloadSignal::install()?;
    let (front, target) = args.read()?;
    let mut gateway = Gateway::start(&front, target)?;
    process::raise_descriptor_limit();
    let stop = StopSignal::install()?;
    listen::announce(&gateway.addresses.tcp, &gateway.addresses.websocket, None);
    let mut trimmer = Trimmer::new();
    while !stop.has_come() && gateway.threads.are_running() {
        reload
            .answer(|| args.read().and_then(|(front, target)| Ok(gateway.reload(&front, target)?)));
        trimmer.trim_if_due();
        std::thread::sleep(Duration::from_millis(50));
    }
    match gateway.threads.stop() {
        Ok(()) => return Ok(ExitCode::SUCCESS),
        Err(Error::Stopped { cause }) => tracing::error!("{cause}"),
        Err(error) => tracing::error!("{error}"),
    }
    Ok(ExitCode::FAILURE)
}
