//! The settings as they were given, before any file that they name is read.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use super::value::{File, Given, Read};
use crate::net::server::front::Front;
use crate::{Map, MapLoader, MapOptions, Sight, WorldBuilder};

/// The text of each key that was set, by which a reload sees what has changed.
pub(super) type GivenKeys = BTreeMap<String, Given>;

#[derive(Default)]
pub(super) struct Config {
    pub(super) given: GivenKeys,
    pub(super) world: WorldBuilder,
    pub(super) view: Sight,
    pub(super) populate: bool,
    pub(super) record: Option<File>,
    pub(super) data: Option<PathBuf>,
    /// Given as `off`, it is `Some(None)`.
    pub(super) save_every: Option<Option<Duration>>,
    pub(super) keep_saves: Option<usize>,
    pub(super) maps: Vec<MapConfig>,
    pub(super) front: Front,
    pub(super) origins: Vec<String>,
    pub(super) sends_terrain: Option<bool>,
    pub(super) login_secret: Option<File>,
    pub(super) grace: Option<Duration>,
    pub(super) guests: Option<bool>,
    /// The name, and where it was given.
    pub(super) guest_map: Option<(String, String)>,
    pub(super) public_guests: bool,
    pub(super) tls_cert: Option<File>,
    pub(super) tls_key: Option<File>,
    pub(super) gateway: LinkConfig,
    pub(super) backend: LinkConfig,
    pub(super) map_folder: Option<File>,
    pub(super) cluster: ClusterConfig,
    pub(super) admin: Option<SocketAddr>,
    pub(super) admin_hosts: Vec<String>,
    pub(super) stall_after: Option<Duration>,
    pub(super) secret_overlap: Option<Duration>,
}

#[derive(Default)]
pub(super) struct ClusterConfig {
    pub(super) etcd: Option<String>,
    pub(super) host: Option<String>,
    pub(super) lease: Option<Duration>,
    pub(super) advertise: Option<IpAddr>,
}

/// A listener for a trusted peer.
#[derive(Default)]
pub(super) struct LinkConfig {
    pub(super) address: Option<SocketAddr>,
    pub(super) secret: Option<File>,
    /// It was turned off in so many words, so a secret without it is no mistake.
    pub(super) is_off: bool,
}

pub(super) enum MapSource {
    File(PathBuf),
    Builtin(fn() -> Map),
}

#[derive(Default)]
pub(super) struct MapConfig {
    pub(super) given: GivenKeys,
    pub(super) source: Option<MapSource>,
    /// Where it was asked for.
    pub(super) origin: String,
    pub(super) name: Option<String>,
    pub(super) loader: MapLoader,
    pub(super) options: MapOptions,
    pub(super) view: Option<Sight>,
    pub(super) block: Option<(u32, u32)>,
    pub(super) radius: Option<(u32, u32)>,
    pub(super) margin: u32,
    pub(super) populate: Option<bool>,
}

impl MapConfig {
    pub(super) fn new(source: Option<MapSource>, origin: impl Into<String>) -> MapConfig {
        MapConfig { source, origin: origin.into(), ..MapConfig::default() }
    }

    pub(super) fn set_source(&mut self, source: MapSource) -> Read<()> {
        match self.source.replace(source) {
            Some(_) => Err("a map has a `file` or is `builtin`, not both".into()),
            None => Ok(()),
        }
    }
}

/// Keys are read whatever their case, and with `-` for `_`.
pub(super) fn spelling(key: &str) -> String {
    key.trim().to_ascii_lowercase().replace('-', "_").escape_debug().to_string()
}
