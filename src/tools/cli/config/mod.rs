//! A server's settings: the defaults, under a file, under the environment, under the flags.

mod file;
mod keys;
mod maps;
mod plan;
mod reload;
mod settings;
mod value;

use std::path::{Path, PathBuf};

pub(super) use self::plan::{BACKEND_SECRET, Plan};
pub(super) use self::reload::{Reloader, Running, SECRET_OVERLAP};
use self::settings::{Config, MapConfig, MapSource, spelling};
pub(super) use self::value::duration;
use self::value::{File, Given, Refusal, Value};
use super::Failure;
use super::listen::{self, Listeners};
use super::map::Reading;
use crate::Sight;

/// The flags of `serve` and `check`.
#[derive(clap::Args)]
pub(super) struct Flags {
    /// A TOML file of settings; the environment and the other flags go on top of it
    #[arg(long, value_name = "FILE", env = "NEARCAST_CONFIG")]
    pub(super) config: Option<PathBuf>,
    /// Any key of that file but those of [[maps]], like world.tick=100ms
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// A file, folder or pattern of maps to open; guests start on the first [default: the built-in ones]
    #[arg(long, value_name = "PATH")]
    map: Vec<PathBuf>,
    /// Shards for each map that is taller than a view
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// Who sees whom: blocks, grid, nine-screen, tiles or tiles:RX,RY [default: blocks]
    #[arg(long, value_name = "PRESET")]
    view: Option<Sight>,
    /// Fill the maps' spawn areas with monsters
    #[arg(long)]
    populate: bool,
    /// Keep the world in this folder, or in s3://BUCKET/PREFIX: restore it from there, and save it
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// Write all that happens to a script for `nearcast replay`
    #[arg(long, value_name = "FILE")]
    record: Option<String>,
    /// Let guests in even on an address that is not loopback
    #[arg(long)]
    allow_public_guests: bool,
    #[command(flatten)]
    listeners: Listeners,
    /// Serve metrics, health and the live map; a port alone means loopback [default: off; 7480 if bare]
    #[arg(long, value_name = "ADDR")]
    admin: Option<Option<String>>,
    /// Where gateways connect
    #[arg(long, value_name = "ADDR")]
    gateway: Option<String>,
    /// The secret that gateways must show [default: $NEARCAST_GATEWAY_SECRET]
    #[arg(long, value_name = "FILE")]
    gateway_secret_file: Option<PathBuf>,
    /// Where a game in another process connects; a port alone means loopback
    #[arg(long, value_name = "ADDR")]
    backend: Option<String>,
    /// The secret that the game must show [default: $NEARCAST_BACKEND_SECRET]
    #[arg(long, value_name = "FILE")]
    backend_secret_file: Option<PathBuf>,
    /// The folder from which the game may open maps [default: none]
    #[arg(long, value_name = "FOLDER")]
    backend_map_folder: Option<String>,
    /// Be one host of a cluster, whose etcd is at this URL, like `http://127.0.0.1:2379`
    #[arg(long, value_name = "URL")]
    cluster: Option<String>,
    /// This host's name in the cluster
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// The address at which gateways reach this host [default: that of --gateway]
    #[arg(long, value_name = "IP")]
    advertise: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Flags {
    /// Lays the layers over each other, and reads every file that they name.
    pub(super) fn plan(&self) -> Result<Plan, Failure> {
        let mut config = Config::default();
        if let Some(path) = &self.config {
            file::read(&mut config, path)?;
        }
        config.read_environment()?;
        for pair in &self.set {
            let wrong = || Failure::new("--set takes KEY=VALUE, like world.tick=100ms");
            let (key, text) = pair.split_once('=').ok_or_else(wrong)?;
            let name = spelling(key);
            config.set(&name, text, format!("--set {name}"))?;
        }
        self.lay_over(&mut config)?;
        Plan::new(config)
    }

    fn lay_over(&self, config: &mut Config) -> Result<(), Failure> {
        if !self.map.is_empty() {
            let map = |path: &PathBuf| MapConfig::new(Some(MapSource::File(path.clone())), "--map");
            config.maps = self.map.iter().map(map).collect();
        }
        for map in &mut config.maps {
            map.loader = self.reading.over(std::mem::take(&mut map.loader));
        }
        let bare_admin = || listen::ADMIN_PORT.to_string();
        for (flag, key, text) in [
            ("--shards", "world.shards", self.shards.map(|shards| shards.to_string())),
            ("--data", "world.data", self.data.clone()),
            ("--record", "world.record", self.record.clone()),
            ("--admin", "admin.listen", self.admin.clone().map(|it| it.unwrap_or_else(bare_admin))),
            ("--gateway", "gateway.listen", self.gateway.clone()),
            ("--backend", "backend.listen", self.backend.clone()),
            ("--cluster", "cluster.etcd", self.cluster.clone()),
            ("--host", "cluster.host", self.host.clone()),
            ("--advertise", "cluster.advertise", self.advertise.clone()),
            ("--backend-map-folder", "backend.map_folder", self.backend_map_folder.clone()),
        ] {
            text.map_or(Ok(()), |text| config.set(key, &text, flag.into()))?;
        }
        config.view = self.view.unwrap_or(config.view);
        config.populate |= self.populate;
        config.public_guests |= self.allow_public_guests;
        config.front = self.listeners.over(std::mem::take(&mut config.front))?;
        if let Some(path) = self.gateway_secret_file.clone() {
            config.gateway.secret = Some(File { path, origin: "--gateway-secret-file".into() });
        }
        if let Some(path) = self.backend_secret_file.clone() {
            config.backend.secret = Some(File { path, origin: "--backend-secret-file".into() });
        }
        Ok(())
    }
}

impl Config {
    fn set(&mut self, name: &str, text: &str, origin: String) -> Result<(), Failure> {
        let value = Value { given: Given::One(text.to_owned()), origin, folder: Path::new("") };
        self.apply(name, &value)
            .map_err(|Refusal(why)| Failure::new(format_args!("{}: {why}", value.origin)))
    }

    fn read_environment(&mut self) -> Result<(), Failure> {
        let variables: Vec<_> = keys::KEYS.iter().map(|key| keys::variable(key.0)).collect();
        let secrets = [
            (plan::LOGIN_SECRET, &mut self.login_secret),
            (super::secrets::GATEWAY_SECRET, &mut self.gateway.secret),
            (plan::BACKEND_SECRET, &mut self.backend.secret),
        ];
        for (variable, file) in secrets {
            file.take_if(|_| std::env::var_os(variable).is_some_and(|secret| !secret.is_empty()));
        }
        for ((name, _), variable) in keys::KEYS.iter().zip(&variables) {
            // A compose file or a unit sets a variable that it has no value for to nothing.
            if let Some(text) = std::env::var_os(variable).filter(|text| !text.is_empty()) {
                let not_text = || Failure::new(format_args!("{variable}: it is not UTF-8"));
                self.set(name, text.to_str().ok_or_else(not_text)?, variable.clone())?;
            }
        }
        warn_of_misspelt(&variables);
        Ok(())
    }
}

/// Only a warning: an orchestrator makes up variables from a service's name.
fn warn_of_misspelt(known: &[String]) {
    let known = || known.iter().flat_map(|it| [&**it, it.strip_suffix("_FILE").unwrap_or(it)]);
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let nearest = known().min_by_key(|it| strsim::damerau_levenshtein(it, &name));
        if let Some(nearest) =
            nearest.filter(|it| (1..=2).contains(&strsim::damerau_levenshtein(it, &name)))
        {
            tracing::warn!("{name} means nothing to this command; did you mean {nearest}?");
        }
    }
}
