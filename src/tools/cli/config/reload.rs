//! Reads the settings again, and gives a running server those that it can take.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::Flags;
use super::maps::PlannedMap;
use super::plan::Plan;
use super::settings::GivenKeys;
use crate::tools::cli::{Context, Failure};
use crate::{Admin, Backend, Host, Server, World};

pub(in crate::tools::cli) const SECRET_OVERLAP: Duration = Duration::from_secs(600);

/// The keys that a reload puts in force, or their beginnings. Any other needs a restart.
const LIVE_KEYS: &[&str] = &[
    "limits.",
    "clients.origins",
    "tls.",
    "login.secret_file",
    "login.grace",
    "gateway.secret_file",
    "backend.secret_file",
    "reload.",
    "maps.file",
    "maps.builtin",
    "maps.name",
    "maps.collision_",
    "maps.conventions",
    "maps.follow_exits",
    "maps.level",
];

/// What `serve` has started.
pub(in crate::tools::cli) struct Running<'a> {
    pub(in crate::tools::cli) server: &'a Server,
    pub(in crate::tools::cli) backend: Option<&'a Backend>,
    pub(in crate::tools::cli) admin: Option<&'a Admin>,
    pub(in crate::tools::cli) host: Option<&'a Host>,
}

pub(in crate::tools::cli) struct Reloader<'a> {
    flags: &'a Flags,
    started: &'a Plan,
    /// The keys with which each of the settings' maps was opened, by its name.
    opened: HashMap<String, GivenKeys>,
}

impl<'a> Reloader<'a> {
    pub(in crate::tools::cli) fn new(flags: &'a Flags, started: &'a Plan) -> Reloader<'a> {
        let opened = started.maps.iter().map(|it| (it.name.clone(), it.given.clone())).collect();
        Reloader { flags, started, opened }
    }

    /// Changes nothing if a start would refuse the settings.
    pub(in crate::tools::cli) fn reload(
        &mut self,
        world: &mut World,
        running: &Running<'_>,
    ) -> Result<(), Failure> {
        let plan = self.flags.plan()?;
        let mut trial = plan.world().threads(1).stepped()?;
        plan.open_maps(&mut trial)?;
        let server = plan.server(&trial, running.admin.map(Admin::address))?;
        drop(trial);

        let overlap = plan.config.secret_overlap.unwrap_or(SECRET_OVERLAP);
        running.server.reload(&server, overlap)?;
        if let Some((backend, settings)) = running.backend.zip(plan.backend()) {
            backend.reload(&settings, overlap)?;
        }
        running.host.inspect(|host| host.set_restore(plan.restore()));
        for map in &plan.maps {
            if let Err(failure) = self.load((world, running.host), map).context(&map.origin) {
                tracing::warn!("{failure}");
            }
        }
        plan.warn_of_portals();
        self.left_over(&plan, world)
            .iter()
            .for_each(|what| tracing::warn!("{what} needs a restart"));
        Ok(())
    }

    fn load(
        &mut self,
        (world, host): (&mut World, Option<&Host>),
        wanted: &PlannedMap,
    ) -> Result<(), String> {
        let name = &wanted.name;
        match world.map(name) {
            Some(id) => {
                let is_changed = world.revise_map(id, &wanted.map);
                if is_changed.map_err(|why| format!("map {name:?} needs a restart: {why}"))? {
                    tracing::info!("changed map {name:?}");
                }
            }
            // The game has closed it, or another host runs it.
            None if self.opened.contains_key(name) => {}
            None => {
                let opened =
                    match host.map(|host| host.open_map(&wanted.map, wanted.options.clone())) {
                        Some(Err(crate::Error::DuplicateMap { .. })) => Ok(()),
                        Some(opened) => opened,
                        None => world.open_map(&wanted.map, wanted.options.clone()).map(drop),
                    };
                opened.map_err(|why| format!("cannot open map {name:?}: {why}"))?;
                self.opened.insert(name.clone(), wanted.given.clone());
                tracing::info!("opened map {name:?}");
            }
        }
        Ok(())
    }

    /// Names what `plan` asks for and a reload cannot give.
    fn left_over(&self, plan: &Plan, world: &World) -> Vec<String> {
        let mut left = changed(&self.started.config.given, &plan.config.given);
        if self.started.front().tls.is_some() != plan.front().tls.is_some() {
            left.push("turning tls.cert on or off".into());
        }
        if self.started.has_logins() != plan.has_logins() {
            left.push("turning login.secret_file on or off".into());
        }
        for (name, given) in self.opened.iter().filter(|(name, _)| world.map(name).is_some()) {
            match plan.maps.iter().find(|wanted| wanted.name == *name) {
                None => left.push(format!("removing map {name:?}")),
                Some(wanted) => {
                    let keys = changed(given, &wanted.given).into_iter();
                    left.extend(keys.map(|key| format!("{key} of map {name:?}")));
                }
            }
        }
        left
    }
}

/// The keys that differ and are not live.
fn changed(before: &GivenKeys, after: &GivenKeys) -> Vec<String> {
    let keys = BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter();
    let fixed = keys.filter(|key| !LIVE_KEYS.iter().any(|live| key.starts_with(live)));
    fixed.filter(|&key| before.get(key) != after.get(key)).cloned().collect()
}
