//! What the commands that listen have in common: flags, secrets, signals and the descriptor limit.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::{Context, Failure};
use crate::server::front::Front;
use crate::server::transport::Tls;
use crate::session::Secret;

pub(super) const CLIENT_PORT: u16 = 7400;
pub(super) const ADMIN_PORT: u16 = 7480;
/// Enough for ten thousand clients and the server's reserve.
const DESCRIPTORS_WANTED: u64 = 12_288;
/// The longest secret, certificate chain or key file.
const FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub(super) struct Listeners {
    /// Where TCP clients connect; port 0 picks a free one [default: 127.0.0.1:7400]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Vec<SocketAddr>,
    /// Where WebSocket clients connect
    #[arg(long, value_name = "ADDR", value_parser = address)]
    websocket: Vec<SocketAddr>,
    /// A site whose pages may use the WebSocket, like `https://play.example.com`, or * for any
    #[arg(long, value_name = "URL")]
    origin: Vec<String>,
    /// Speak TLS on every listener, with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM private key for --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Threads that serve sockets [default: half the cores]
    #[arg(long, value_name = "N")]
    io_threads: Option<usize>,
    /// The most clients at once [default: 100000]
    #[arg(long, value_name = "N")]
    connections: Option<usize>,
    /// The most clients at once from one address [default: no limit]
    #[arg(long, value_name = "N")]
    connections_per_address: Option<usize>,
}

impl Listeners {
    /// Lays the flags that were given over `front`.
    pub(super) fn over(&self, mut front: Front) -> Result<Front, Failure> {
        if !self.listen.is_empty() {
            front.tcp.clone_from(&self.listen);
        } else if front.tcp.is_empty() {
            front.tcp.push(([127, 0, 0, 1], CLIENT_PORT).into());
        }
        if !self.websocket.is_empty() {
            front.websocket = self.websocket.iter().map(|&address| (address, Vec::new())).collect();
        }
        if !self.origin.is_empty() {
            if front.websocket.is_empty() {
                return Err(Failure::new("--origin needs a WebSocket listener: give --websocket"));
            }
            front.websocket.iter_mut().for_each(|(_, origins)| origins.clone_from(&self.origin));
        }
        if let Some((chain, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            front.tls = Some(Tls::from_pem(read_small(chain)?, read_small(key)?)?);
        }
        front.io_threads = self.io_threads.unwrap_or(front.io_threads);
        let limits = &mut front.limits;
        limits.connections = self.connections.unwrap_or(limits.connections);
        limits.connections_per_address =
            self.connections_per_address.or(limits.connections_per_address);
        Ok(front)
    }
}

/// Parses `HOST:PORT`.
pub(super) fn address(text: &str) -> Result<SocketAddr, String> {
    let hint = "write it like 127.0.0.1:7400 or [::1]:7400";
    let found = text.trim().to_socket_addrs().map_err(|error| format!("{error}; {hint}"))?;
    // `localhost` must mean the same to the side that listens and the side that connects.
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| format!("the name has no address; {hint}"))
}

/// The origins under which a browser on this machine finds an admin listener's pages.
pub(super) fn origins_of(admin: SocketAddr) -> [String; 2] {
    [format!("http://{}", reachable(admin)), format!("http://localhost:{}", admin.port())]
}

/// Loopback in place of an unspecified address.
pub(super) fn reachable(address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        _ => address,
    }
}

pub(super) fn read_small(path: &Path) -> Result<Vec<u8>, Failure> {
    use std::io::Read;
    let (mut bytes, attempt) = (Vec::new(), format!("cannot read {}", path.display()));
    let file = std::fs::File::open(path).context(&attempt)?;
    file.take(FILE_BYTES + 1).read_to_end(&mut bytes).context(&attempt)?;
    if bytes.len() as u64 > FILE_BYTES {
        return Err(Failure::new(format!("{attempt}: it is over the limit of {FILE_BYTES} bytes")));
    }
    Ok(bytes)
}

/// The text in `file`, or else in the environment's `variable`, without the white space around it.
/// A flag's value would show in the list of processes.
pub(super) fn secret(file: Option<&Path>, variable: &str) -> Result<Option<Secret>, Failure> {
    let (bytes, source) = match (file, std::env::var_os(variable).filter(|it| !it.is_empty())) {
        (Some(file), _) => (read_small(file)?, file.display().to_string()),
        (None, Some(value)) => (value.into_encoded_bytes(), variable.to_owned()),
        (None, None) => return Ok(None),
    };
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("a secret must be UTF-8 text").context(&source)?;
    Secret::new(text.trim_start_matches('\u{feff}').trim().as_bytes()).map(Some).context(source)
}

pub(super) fn missing_secret(link: &str, variable: &str) -> Failure {
    Failure::new(format!(
        "a {link} link needs a secret: give --{link}-secret-file or set {variable}"
    ))
}

/// Prints a line for each address, TCP clients' first.
pub(super) fn announce(tcp: &[SocketAddr], websocket: &[SocketAddr], gateway: Option<SocketAddr>) {
    let mut out = std::io::stdout().lock();
    for (what, addresses) in
        [("listening", tcp), ("websocket", websocket), ("gateways", gateway.as_slice())]
    {
        for address in addresses {
            // A server goes on though no one reads its output.
            let _ = writeln!(out, "{what} on {address}");
        }
    }
}

/// Each client takes a descriptor, and many systems start a process with 1,024.
pub(super) fn raise_descriptor_limit() {
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(limit) if limit < DESCRIPTORS_WANTED => tracing::warn!(
            "the descriptor limit of {limit} allows fewer clients than that; raise it with \
             `ulimit -n` or systemd's LimitNOFILE"
        ),
        Ok(_) => {}
        Err(error) => tracing::warn!("cannot raise the descriptor limit: {error}"),
    }
}

/// Whether SIGTERM or Ctrl-C has come. A second one ends the process at once, with status 1.
pub(super) struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    pub(super) fn install() -> Result<StopSignal, Failure> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&flag))
                .and_then(|_| signal_hook::flag::register(signal, Arc::clone(&flag)))
                .context("cannot handle signals")?;
        }
        Ok(StopSignal(flag))
    }

    pub(super) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
