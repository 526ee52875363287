//! `nearcast gateway`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::config::{self, BACKEND_SECRET, SECRET_OVERLAP};
use super::listen::{self, Listeners};
use super::memory::Trimmer;
use super::process::{self, ReloadSignal, StopSignal};
use super::secrets::{self, GATEWAY_SECRET};
use super::{Failure, etcd};
use crate::net::admin::ClusterPage;
use crate::net::backend::Switch;
use crate::net::cluster::Follower;
use crate::net::server::front::Front;
use crate::net::server::gateway::{Destination, Gateway, LinkTarget};
use crate::net::session::Secret;
use crate::net::transport::Trust;
use crate::{Backend, BackendBuilder, Error};

/// How long a cluster's gateway holds a client whose map has no host, unless it is told otherwise.
const FAILOVER_PATIENCE: Duration = Duration::from_secs(60);

/// Take clients' connections, and carry them to a server, or to the hosts of a cluster
///
/// Clients cannot tell it from the server. When the link to a server ends it tells them and exits with
/// status 1, unless it is to reconnect.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The server's gateway listener (`serve --gateway`)
    #[arg(long, value_name = "ADDR", value_parser = listen::address, required_unless_present = "cluster")]
    connect: Option<SocketAddr>,
    /// In place of --connect: the etcd of a cluster, like `http://127.0.0.1:2379`
    #[arg(long, value_name = "URL", conflicts_with = "connect")]
    cluster: Option<String>,
    /// Where a game connects to the cluster; a port alone means loopback
    #[arg(long, value_name = "ADDR", value_parser = listen::private_address, conflicts_with = "connect")]
    backend: Option<SocketAddr>,
    /// The secret that the game must show [default: $NEARCAST_BACKEND_SECRET, or else the gateways' secret]
    #[arg(long, value_name = "FILE", requires = "backend")]
    backend_secret_file: Option<PathBuf>,
    /// Serve a live page of which host runs what; a port alone means loopback
    #[arg(long, value_name = "ADDR", value_parser = listen::private_address, conflicts_with = "connect")]
    admin: Option<SocketAddr>,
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
    /// What it shows a server, and expects of one.
    fn credentials(&self) -> Result<(Secret, Option<Trust>), Failure> {
        let secret = secrets::secret(self.gateway_secret_file.as_deref(), GATEWAY_SECRET)?;
        let roots = self.server_ca.as_deref().map(secrets::read_small).transpose()?;
        let secret = secret.ok_or_else(|| secrets::missing_secret("gateway", GATEWAY_SECRET))?;
        Ok((
            secret,
            roots.map(|roots| Trust::new(&roots, self.server_name.as_deref())).transpose()?,
        ))
    }

    /// Reads the files that the flags name.
    fn read(
        &self,
        follower: Option<&Follower>,
    ) -> Result<(Front, LinkTarget, Option<BackendBuilder>), Failure> {
        let ((secret, trust), front) =
            (self.credentials()?, self.listeners.over(Front::default())?);
        let own_secret = self
            .backend
            .map(|_| secrets::secret(self.backend_secret_file.as_deref(), BACKEND_SECRET));
        let backend = self.backend.zip(own_secret.transpose()?).map(|(address, own)| {
            let mut backend = Backend::builder(address, own.as_ref().unwrap_or(&secret).expose());
            backend.tls.clone_from(&front.tls);
            backend
        });
        let (destination, reconnect) = match (follower, self.connect) {
            (Some(it), _) => {
                (Destination::Cluster(it.feed.clone()), self.reconnect.or(Some(FAILOVER_PATIENCE)))
            }
            (None, Some(server)) => (Destination::Server(server), self.reconnect),
            (None, None) => return Err(Failure::new("give --connect or --cluster")),
        };
        Ok((front, LinkTarget { destination, secret, trust, reconnect }, backend))
    }
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let reload = ReloadSignal::install()?;
    args.credentials()?;
    let cluster = args.cluster.as_deref().map(etcd::cluster).transpose()?;
    let follower = cluster.as_ref().map(Follower::start).transpose()?;
    let (front, target, backend) = args.read(follower.as_ref())?;
    let mut gateway = Gateway::start(&front, target)?;
    let (mut switch, mut page) = (None, None);
    if let Some(Follower { feed, .. }) = &follower {
        let credentials = args.credentials()?;
        switch = backend.map(|backend| Switch::start(&backend, feed, credentials)).transpose()?;
        page = args.admin.map(|address| ClusterPage::start(address, feed.clone())).transpose()?;
    }
    process::raise_descriptor_limit();
    let stop = StopSignal::install()?;
    listen::announce(&gateway.addresses.tcp, &gateway.addresses.websocket, None);
    if let Some(switch) = &switch {
        let _ = writeln!(std::io::stdout(), "backend on {}", switch.address);
    }
    if let Some(page) = &page {
        let _ =
            writeln!(std::io::stdout(), "cluster on http://{}/", listen::reachable(page.address()));
    }
    let mut trimmer = Trimmer::new();
    while !stop.has_come()
        && gateway.threads.are_running()
        && switch.iter().all(|it| it.threads.are_running())
    {
        reload.answer(|| {
            let ((front, target, backend), credentials) =
                (args.read(follower.as_ref())?, args.credentials()?);
            gateway.reload(&front, target)?;
            let reloaded = switch
                .as_ref()
                .zip(backend)
                .map(|(it, backend)| it.reload(&backend, credentials, SECRET_OVERLAP));
            Ok(reloaded.unwrap_or(Ok(()))?)
        });
        trimmer.trim_if_due();
        std::thread::sleep(Duration::from_millis(50));
    }
    match gateway.threads.stop().and(switch.map_or(Ok(()), |mut switch| switch.threads.stop())) {
        Ok(()) => return Ok(ExitCode::SUCCESS),
        Err(Error::Stopped { cause }) => tracing::error!("{cause}"),
        Err(error) => tracing::error!("{error}"),
    }
    Ok(ExitCode::FAILURE)
}
