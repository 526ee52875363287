//! What the commands that listen have in common: their flags and addresses.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use super::Failure;
use super::secrets::read_small;
use crate::net::server::front::Front;
use crate::net::transport::Tls;

pub(super) const CLIENT_PORT: u16 = 7400;
pub(super) const ADMIN_PORT: u16 = 7480;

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

/// Refuses listeners that could not all be opened, among the clients' and the named `others`.
pub(super) fn refuse_shared_port(
    front: &Front,
    others: impl IntoIterator<Item = (&'static str, SocketAddr)>,
) -> Result<(), Failure> {
    let tcp = front.tcp.iter().map(|&address| ("TCP clients", address));
    let websocket = front.websocket.iter().map(|&(address, _)| ("WebSocket clients", address));
    let all = Vec::from_iter(tcp.chain(websocket).chain(others));
    for (index, &(name, address)) in all.iter().enumerate() {
        let clashes = |other| takes_port_of(address, other) || takes_port_of(other, address);
        if let Some((earlier, at)) = all[..index].iter().find(|it| clashes(it.1)) {
            return Err(Failure::new(format_args!(
                "cannot listen on {address} for {name}: the port is in use for {earlier}, on {at}"
            )));
        }
    }
    Ok(())
}

fn takes_port_of(one: SocketAddr, other: SocketAddr) -> bool {
    let (mine, its) = (one.ip().to_canonical(), other.ip().to_canonical());
    // Other systems let a single address be bound beside all addresses. `[::]` takes IPv4 too.
    let covers =
        cfg!(target_os = "linux") && mine.is_unspecified() && (mine.is_ipv6() || its.is_ipv4());
    one.port() != 0 && one.port() == other.port() && (mine == its || covers)
}

/// Parses `HOST:PORT`.
pub(super) fn address(text: &str) -> Result<SocketAddr, String> {
    let hint = "write it like 127.0.0.1:7400 or [::1]:7400";
    let found = text.trim().to_socket_addrs().map_err(|error| format!("{error}; {hint}"))?;
    // `localhost` must mean the same to the side that listens and the side that connects.
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| format!("the name has no address; {hint}"))
}

/// A port alone means loopback.
pub(super) fn private_address(text: &str) -> Result<SocketAddr, String> {
    match text.trim().parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => address(text),
    }
}

pub(super) fn warn_of_public_admin(address: SocketAddr) {
    if !address.ip().to_canonical().is_loopback() {
        tracing::warn!("the admin listener on {address} shows every player to whoever reaches it");
    }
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
