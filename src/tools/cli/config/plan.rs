//! From settings to a world, a server and an admin listener. `serve` and `check` share all of it.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;

use super::maps::{self, PlannedMap};
use super::settings::{Config, LinkConfig, MapConfig, MapSource};
use super::value::{File, suggestion};
use crate::net::server::front::Front;
use crate::net::session::Secret;
use crate::net::transport::{Listener, Tls};
use crate::tools::cli::{Context, Failure, etcd, listen, record, secrets};
use crate::{
    Admin, AdminBuilder, Backend, BackendBuilder, Host, HostBuilder, Map, MapId, Restore, Server,
    ServerBuilder, Store, StoreBuilder, TokenKey, World, WorldBuilder,
};

pub(super) const LOGIN_SECRET: &str = "NEARCAST_LOGIN_SECRET";
pub(in crate::tools::cli) const BACKEND_SECRET: &str = "NEARCAST_BACKEND_SECRET";

/// Settings whose files have all been read.
pub(in crate::tools::cli) struct Plan {
    pub(super) config: Config,
    pub(super) maps: Vec<PlannedMap>,
    login_secret: Option<Secret>,
    gateway_secret: Option<Secret>,
    backend_secret: Option<Secret>,
}

impl Plan {
    pub(super) fn new(mut config: Config) -> Result<Plan, Failure> {
        if config.maps.is_empty() {
            let builtin = |map| MapConfig::new(Some(MapSource::Builtin(map)), "a built-in map");
            config.maps = vec![builtin(Map::demo), builtin(Map::demo_cave)];
        }
        let maps = maps::load(&config)?;
        if let Some(File { path, origin }) =
            config.map_folder.as_ref().filter(|it| !it.path.is_dir())
        {
            return Err(format!("{} is not a folder", path.display())).context(origin);
        }
        if let Some(File { path, origin }) = &config.record {
            record::check(path).context(origin)?;
        }
        if config.front.tls.is_none() {
            config.front.tls = tls(config.tls_cert.as_ref(), config.tls_key.as_ref())?;
        }
        for (_, origins) in config.front.websocket.iter_mut().filter(|(_, it)| it.is_empty()) {
            origins.clone_from(&config.origins);
        }
        let gateway_secret = link_secret("gateway", &config.gateway, secrets::GATEWAY_SECRET)?;
        let backend_secret = if config.cluster.etcd.is_some() {
            // Clients and games come through gateways, so that is all that a host listens for.
            (config.front.tcp, config.front.websocket) = Default::default();
            let beside_gateways = config.gateway.address.map(|it| SocketAddr::new(it.ip(), 0));
            config.backend.address = config.backend.address.or(beside_gateways);
            gateway_secret.clone()
        } else {
            link_secret("backend", &config.backend, BACKEND_SECRET)?
        };
        let login_secret = secret(config.login_secret.as_ref(), LOGIN_SECRET)?;
        let plan = Plan { config, maps, login_secret, gateway_secret, backend_secret };
        let names = ["gateways", "the backend", "the admin listener"];
        let private = names.into_iter().zip(plan.private_addresses());
        listen::refuse_shared_port(
            plan.front(),
            private.filter_map(|(name, it)| Some((name, it?))),
        )?;
        plan.host()?;
        Ok(plan)
    }

    pub(in crate::tools::cli) fn world(&self) -> WorldBuilder {
        self.config.world.clone()
    }

    pub(in crate::tools::cli) fn record(&self) -> Option<&Path> {
        self.config.record.as_ref().map(|file| &*file.path)
    }

    pub(in crate::tools::cli) fn data(&self) -> Option<&Path> {
        self.config.data.as_deref()
    }

    pub(in crate::tools::cli) fn store(&self) -> Option<StoreBuilder> {
        let store = Store::builder(self.data()?);
        let store = self.config.save_every.into_iter().fold(store, StoreBuilder::save_every);
        Some(self.config.keep_saves.into_iter().fold(store, StoreBuilder::keep))
    }

    /// None without a cluster.
    pub(in crate::tools::cli) fn host(&self) -> Result<Option<HostBuilder>, Failure> {
        let (config, cluster) = (&self.config, &self.config.cluster);
        let needs = |what: &str| Failure::new(format_args!("a host of a cluster needs {what}"));
        let Some(url) = &cluster.etcd else {
            let is_off = config.given.contains_key("cluster.etcd");
            if cluster.host.is_some() && !is_off {
                return Err(needs("etcd's URL: give --cluster"));
            }
            return Ok(None);
        };
        let name = cluster.host.as_ref().ok_or_else(|| needs("a name: give --host"))?;
        let place =
            self.data().ok_or_else(|| needs("the store that all hosts share: give --data"))?;
        config.gateway.address.ok_or_else(|| needs("a listener for gateways: give --gateway"))?;
        let period = config
            .save_every
            .map(|it| it.ok_or_else(|| needs("a world.save_every that is not off")));
        let host = Host::builder(etcd::cluster(url)?, name, place).restore(self.restore());
        let host = period.transpose()?.into_iter().fold(host, HostBuilder::save_every);
        let host = cluster.lease.into_iter().fold(host, HostBuilder::lease);
        let host = cluster.advertise.into_iter().fold(host, HostBuilder::advertise);
        let guest_map = self.has_guests().then(|| self.guest_map_name()).transpose()?;
        let host = guest_map.into_iter().fold(host, HostBuilder::guests);
        host.check()?;
        Ok(Some(host))
    }

    /// Opens the maps that the cluster lacks.
    pub(in crate::tools::cli) fn open_maps_in(&self, host: &Host) -> Result<(), Failure> {
        for PlannedMap { map, name, options, origin, .. } in &self.maps {
            map.warnings().iter().for_each(|warning| tracing::warn!("{name}: {warning}"));
            match host.open_map(map, options.clone()) {
                Err(crate::Error::DuplicateMap { .. }) => {}
                opened => opened.context(origin)?,
            }
        }
        Ok(())
    }

    fn guest_map_name(&self) -> Result<&str, Failure> {
        let names = || self.maps.iter().map(|it| &*it.name);
        let Some((name, origin)) = &self.config.guest_map else {
            return names().next().ok_or_else(|| Failure::new("no map is open"));
        };
        names().find(|it| it == name).ok_or_else(|| {
            let hint = suggestion(name, names()).unwrap_or_default();
            Failure::new(format_args!("{origin}: no map is named {name:?}{hint}"))
        })
    }

    /// The maps and their settings, which win over those in a save. Of maps with one name, a game's
    /// instances are of the first.
    pub(in crate::tools::cli) fn restore(&self) -> Restore {
        self.maps.iter().rfold(Restore::new(), |all, it| all.map(&it.map, it.options.clone()))
    }

    pub(in crate::tools::cli) fn front(&self) -> &Front {
        &self.config.front
    }

    pub(in crate::tools::cli) fn has_guests(&self) -> bool {
        self.config.guests.unwrap_or(self.login_secret.is_none() || self.config.guest_map.is_some())
    }

    pub(in crate::tools::cli) fn has_logins(&self) -> bool {
        self.login_secret.is_some()
    }

    /// Opens the maps that no restore has, in their order, and warns of what is doubtful in them.
    pub(in crate::tools::cli) fn open_maps(
        &self,
        world: &mut World,
    ) -> Result<Vec<(MapId, &Map)>, Failure> {
        let mut opened = Vec::new();
        let mut restored: HashMap<_, _> =
            self.maps.iter().filter_map(|it| Some((&*it.name, world.map(&it.name)?))).collect();
        for PlannedMap { map, name, options, origin, .. } in &self.maps {
            map.warnings().iter().for_each(|warning| tracing::warn!("{name}: {warning}"));
            let id = match restored.remove(name.as_str()) {
                Some(id) => id,
                None => world.open_map(map, options.clone()).context(origin)?,
            };
            opened.push((id, map));
        }
        Ok(opened)
    }

    /// Fails as a start would for its settings, or for a port that is taken.
    pub(in crate::tools::cli) fn rehearse(&self) -> Result<(), Failure> {
        let mut trial = self.world().threads(1).stepped()?;
        for PlannedMap { map, options, origin, .. } in &self.maps {
            trial.open_map(map, options.clone().populate(false)).context(origin)?;
        }
        self.server(&trial, None)?.check()?;
        let front = self.front();
        let public = front.tcp.iter().copied().chain(front.websocket.iter().map(|it| it.0));
        for address in public.chain(self.private_addresses().into_iter().flatten()) {
            Listener::bind(address, None)?;
        }
        Ok(())
    }

    /// Says why a map has no monsters, unless its own settings say so or a game may bring its own.
    pub(in crate::tools::cli) fn hint_at_populate(&self) {
        let maps =
            self.maps.iter().filter(|it| !it.sets_populate && !it.map.spawn_areas().is_empty());
        let empty: Vec<_> = maps.map(|it| &it.name).collect();
        if !empty.is_empty() && !self.config.populate && self.config.backend.address.is_none() {
            tracing::info!("the spawn areas of {empty:?} are empty; --populate fills them");
        }
    }

    /// Each map with the name that it is opened under.
    pub(in crate::tools::cli) fn maps(&self) -> Vec<(&str, &Map)> {
        maps::by_name(&self.maps)
    }

    pub(in crate::tools::cli) fn warn_of_portals(&self) {
        maps::warn_of_portals(&self.maps);
    }

    /// `admin` is where the play page is, whose guests the WebSocket listeners then let in.
    pub(in crate::tools::cli) fn server(
        &self,
        world: &World,
        admin: Option<SocketAddr>,
    ) -> Result<ServerBuilder, Failure> {
        let (config, mut front) = (&self.config, self.config.front.clone());
        if let Some(admin) = admin.filter(|_| self.has_guests()) {
            front.websocket.iter_mut().for_each(|(_, it)| it.extend(listen::origins_of(admin)));
        }
        let mut server = Server::builder().front(front);
        // A host's world has no map yet, and the host says where guests join.
        if self.has_guests() && !(config.cluster.etcd.is_some() && world.maps().is_empty()) {
            server = server.guests(self.guest_map(world)?);
        }
        if config.public_guests {
            server = server.allow_public_guests();
        }
        if let Some(secret) = &self.login_secret {
            server = server.logins(TokenKey::new(secret.expose())?);
        }
        if let Some(on) = config.sends_terrain {
            server = server.send_terrain(on);
        }
        if let Some(grace) = config.grace {
            server = server.grace(grace);
        }
        if let Some((address, secret)) = config.gateway.address.zip(self.gateway_secret.as_ref()) {
            server = server.gateway(address, secret.expose());
        }
        Ok(server)
    }

    /// Those of the gateway, backend and admin listeners.
    pub(in crate::tools::cli) fn private_addresses(&self) -> [Option<SocketAddr>; 3] {
        [self.config.gateway.address, self.config.backend.address, self.config.admin]
    }

    pub(in crate::tools::cli) fn backend(&self) -> Option<BackendBuilder> {
        let (address, secret) = self.config.backend.address.zip(self.backend_secret.as_ref())?;
        let mut backend = Backend::builder(address, secret.expose());
        backend.tls.clone_from(&self.config.front.tls);
        let folder = self.config.map_folder.iter().map(|it| &it.path);
        let backend = folder.fold(backend, BackendBuilder::map_folder);
        Some(self.maps.iter().map(|it| &it.map).fold(backend, BackendBuilder::offer))
    }

    fn guest_map(&self, world: &World) -> Result<MapId, Failure> {
        let Some((name, origin)) = &self.config.guest_map else {
            // A restored world has its maps in the order of the save.
            let first = self.maps.first().and_then(|it| world.map(&it.name));
            return first.ok_or_else(|| Failure::new("no map is open"));
        };
        world.map(name).ok_or_else(|| {
            let open: Vec<_> =
                world.maps().into_iter().filter_map(|it| world.map_name(it)).collect();
            let hint = suggestion(name, open.iter().map(String::as_str)).unwrap_or_default();
            Failure::new(format_args!("{origin}: no map is named {name:?}{hint}"))
        })
    }

    pub(in crate::tools::cli) fn admin(&self) -> Option<AdminBuilder> {
        let address = self.config.admin?;
        listen::warn_of_public_admin(address);
        let admin =
            self.config.admin_hosts.iter().fold(Admin::builder(address), AdminBuilder::allow_host);
        Some(self.config.stall_after.into_iter().fold(admin, AdminBuilder::stall_after))
    }
}

fn tls(cert: Option<&File>, key: Option<&File>) -> Result<Option<Tls>, Failure> {
    let read = |file: &File| secrets::read_small(&file.path).context(&file.origin);
    match (cert, key) {
        (None, None) => Ok(None),
        (Some(cert), Some(key)) => {
            Tls::from_pem(read(cert)?, read(key)?).map(Some).context(&cert.origin)
        }
        (Some(only), None) | (None, Some(only)) => {
            Err("TLS needs both tls.cert and tls.key").context(&only.origin)
        }
    }
}

/// A trusted link's listener and its secret come together or not at all.
fn link_secret(link: &str, given: &LinkConfig, variable: &str) -> Result<Option<Secret>, Failure> {
    match (given.address, given.secret.as_ref()) {
        (None, _) if given.is_off => Ok(None),
        (None, None) => Ok(None),
        (None, Some(file)) => Err(format!("there is no {link} listener")).context(&file.origin),
        (Some(_), file) => {
            secret(file, variable)?.map(Some).ok_or_else(|| secrets::missing_secret(link, variable))
        }
    }
}

fn secret(file: Option<&File>, variable: &str) -> Result<Option<Secret>, Failure> {
    match file {
        Some(file) => secrets::secret(Some(&file.path), variable).context(&file.origin),
        None => secrets::secret(None, variable),
    }
}
