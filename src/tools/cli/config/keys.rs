//! Every key, and what it sets. `docs/operations.md` lists them; a test holds the two together.

use std::net::SocketAddr;
use std::time::Duration;

use super::settings::{Config, LinkConfig, MapConfig, MapSource};
use super::value::{Read, Value, address, suggestion};
use crate::Map;
use crate::base::limits;
use crate::net::admin::host_name;
use crate::net::transport::Origins;
use crate::tools::cli::listen::private_address;

type Setter<T> = fn(&mut T, &Value<'_>) -> Read<()>;
const ANY: usize = u32::MAX as usize;

/// Stores a value that was read.
fn set<T, V: Into<T>>(field: &mut T, value: Read<V>) -> Read<()> {
    value.map(|value| *field = value.into())
}

/// Passes a value that was read to one of a builder's methods.
fn with<B: Clone, V>(builder: &mut B, method: impl Fn(B, V) -> B, value: Read<V>) -> Read<()> {
    value.map(|value| *builder = method(builder.clone(), value))
}

/// Like [`with`] for a limit at the edge, which must leave the limits valid.
fn limit<V>(
    it: &mut Config,
    method: fn(crate::ServerLimits, V) -> crate::ServerLimits,
    value: Read<V>,
) -> Read<()> {
    with(&mut it.front.limits, method, value)?;
    Ok(it.front.limits.check()?)
}

fn link(it: &mut LinkConfig, address: Option<SocketAddr>) -> Read<()> {
    it.is_off = address.is_none();
    set(&mut it.address, Ok(address))
}

fn private_listener(value: &Value<'_>) -> Read<SocketAddr> {
    Ok(private_address(value.text()?)?)
}

fn heights(value: &Value<'_>) -> Read<(i16, i16)> {
    match value.list(|item| Ok(item.parse().ok()))?[..] {
        [Some(lowest), Some(highest)] if lowest <= highest => Ok((lowest, highest)),
        _ => Err("expected [lowest, highest], as whole numbers from -32768 to 32767".into()),
    }
}

/// As `section.key`.
pub(super) const KEYS: &[(&str, Setter<Config>)] = {
    use crate::{ServerLimits as L, WorldBuilder as W};
    &[
        ("world.shards", |it, v| with(&mut it.world, W::shards, v.number(1..=limits::SHARDS))),
        ("world.threads", |it, v| with(&mut it.world, W::threads, v.number(1..=limits::SHARDS))),
        ("world.tick", |it, v| match v.duration()? {
            tick if (1..=limits::TICK_MS as u128).contains(&tick.as_millis()) => {
                with(&mut it.world, W::tick, Ok(tick))
            }
            _ => Err(format!("a tick lasts from 1 to {} ms", limits::TICK_MS).into()),
        }),
        ("world.view", |it, v| set(&mut it.view, v.sight())),
        ("world.populate", |it, v| set(&mut it.populate, v.flag())),
        ("world.record", |it, v| set(&mut it.record, v.unless_off(Value::file))),
        ("world.data", |it, v| set(&mut it.data, v.unless_off(Value::place))),
        ("world.save_every", |it, v| match v.unless_off(Value::duration)? {
            Some(Duration::ZERO) => Err("give a time above 0, or `off`".into()),
            period => set(&mut it.save_every, Ok(Some(period))),
        }),
        ("world.keep_saves", |it, v| set(&mut it.keep_saves, v.number::<usize>(1..=500))),
        ("world.rebalance", |it, v| with(&mut it.world, W::rebalance, v.flag())),
        ("world.checksum_every", |it, v| with(&mut it.world, W::checksum_every, v.number(0..=ANY))),
        ("clients.listen", |it, v| match v.list(address)? {
            none if none.is_empty() => Err("give at least one address; loopback will do".into()),
            addresses => set(&mut it.front.tcp, Ok(addresses)),
        }),
        ("clients.websocket", |it, v| {
            set(&mut it.front.websocket, v.list(|text| Ok((address(text)?, Vec::new()))))
        }),
        ("clients.origins", |it, v| {
            it.origins = v.list(|text| Ok(text.to_owned()))?;
            Ok(Origins::new(&it.origins).map(drop)?)
        }),
        ("clients.terrain", |it, v| set(&mut it.sends_terrain, v.flag())),
        ("clients.io_threads", |it, v| set(&mut it.front.io_threads, v.number::<usize>(1..=256))),
        ("login.secret_file", |it, v| set(&mut it.login_secret, v.file())),
        ("login.grace", |it, v| set(&mut it.grace, v.duration())),
        ("login.guests", |it, v| set(&mut it.guests, v.flag())),
        ("login.guest_map", |it, v| {
            set(&mut it.guest_map, v.text().map(|name| (name.to_owned(), v.origin.clone())))
        }),
        ("login.allow_public_guests", |it, v| set(&mut it.public_guests, v.flag())),
        ("limits.request_bytes", |it, v| limit(it, L::request_bytes, v.number(0..=ANY))),
        ("limits.requests_per_second", |it, v| {
            limit(it, L::requests_per_second, v.number(1..=ANY))
        }),
        ("limits.connections", |it, v| limit(it, L::connections, v.number(1..=ANY))),
        ("limits.connections_per_address", |it, v| {
            limit(it, |to, most: usize| to.connections_per_address(most), v.number(1..=ANY))
        }),
        ("limits.hello_timeout", |it, v| limit(it, L::hello_timeout, v.duration())),
        ("limits.idle_timeout", |it, v| limit(it, L::idle_timeout, v.duration())),
        ("limits.stall_timeout", |it, v| limit(it, L::stall_timeout, v.duration())),
        ("limits.backlog_bytes", |it, v| limit(it, L::backlog_bytes, v.number(0..=ANY))),
        ("tls.cert", |it, v| set(&mut it.tls_cert, v.file())),
        ("tls.key", |it, v| set(&mut it.tls_key, v.file())),
        ("gateway.listen", |it, v| link(&mut it.gateway, v.unless_off(|v| address(v.text()?))?)),
        ("gateway.secret_file", |it, v| set(&mut it.gateway.secret, v.file())),
        ("backend.listen", |it, v| link(&mut it.backend, v.unless_off(private_listener)?)),
        ("backend.secret_file", |it, v| set(&mut it.backend.secret, v.file())),
        ("backend.map_folder", |it, v| set(&mut it.map_folder, v.unless_off(Value::file))),
        ("cluster.etcd", |it, v| {
            set(&mut it.cluster.etcd, v.unless_off(|v| v.text().map(str::to_owned)))
        }),
        ("cluster.host", |it, v| set(&mut it.cluster.host, v.text().map(str::to_owned))),
        ("cluster.lease", |it, v| set(&mut it.cluster.lease, v.duration())),
        ("cluster.advertise", |it, v| match v.text()?.trim().parse::<std::net::IpAddr>() {
            Ok(address) => set(&mut it.cluster.advertise, Ok(address)),
            Err(_) => Err("give an IP address, with no port".into()),
        }),
        ("admin.listen", |it, v| set(&mut it.admin, v.unless_off(private_listener))),
        ("admin.hosts", |it, v| set(&mut it.admin_hosts, v.list(|name| Ok(host_name(name)?)))),
        ("admin.stall_after", |it, v| set(&mut it.stall_after, v.duration())),
        ("reload.secret_overlap", |it, v| set(&mut it.secret_overlap, v.duration())),
    ]
};

/// Those of one `[[maps]]` entry.
pub(super) const MAP_KEYS: &[(&str, Setter<MapConfig>)] = {
    use crate::{MapLoader as F, MapOptions as O};
    &[
        ("maps.file", |it, v| it.set_source(MapSource::File(v.file()?.path))),
        ("maps.builtin", |it, v| match &*v.text()?.to_ascii_lowercase() {
            "meadow" => it.set_source(MapSource::Builtin(Map::demo)),
            "cave" => it.set_source(MapSource::Builtin(Map::demo_cave)),
            other => {
                let hint = suggestion(other, ["meadow", "cave"]).unwrap_or_default();
                Err(format!("the built-in maps are meadow and cave, not {other:?}{hint}").into())
            }
        }),
        ("maps.name", |it, v| set(&mut it.name, v.text().map(str::to_owned))),
        ("maps.view", |it, v| set(&mut it.view, v.sight())),
        ("maps.block", |it, v| set(&mut it.block, v.pair(1..=limits::MAP_SIDE as usize))),
        ("maps.radius", |it, v| set(&mut it.radius, v.pair(0..=limits::RADIUS_BLOCKS))),
        ("maps.margin", |it, v| {
            set(&mut it.margin, v.number::<u32>(0..=limits::MAP_SIDE as usize))
        }),
        ("maps.shards", |it, v| with(&mut it.options, O::shards, v.number(1..=limits::SHARDS))),
        ("maps.populate", |it, v| set(&mut it.populate, v.flag())),
        ("maps.occupancy", |it, v| with(&mut it.options, O::occupancy, v.flag())),
        ("maps.euclidean", |it, v| with(&mut it.options, O::euclidean, v.flag())),
        ("maps.cut_corners", |it, v| with(&mut it.options, O::cut_corners, v.flag())),
        ("maps.solid_actors", |it, v| with(&mut it.options, O::solid_actors, v.flag())),
        ("maps.occupancy_by_layer", |it, v| with(&mut it.options, O::occupancy_by_layer, v.flag())),
        ("maps.aggro_needs_sight", |it, v| with(&mut it.options, O::aggro_needs_sight, v.flag())),
        ("maps.pose", |it, v| with(&mut it.options, O::pose, v.flag())),
        ("maps.z_range", |it, v| with(&mut it.options, |to, (a, b)| to.z_range(a, b), heights(v))),
        ("maps.z_rate", |it, v| with(&mut it.options, O::z_rate, v.number(0..=u16::MAX.into()))),
        ("maps.z_from_game", |it, v| with(&mut it.options, O::z_from_game, v.flag())),
        ("maps.walls_hide", |it, v| with(&mut it.options, O::walls_hide, v.flag())),
        ("maps.look_ahead", |it, v| {
            with(&mut it.options, O::look_ahead, v.number(0..=limits::MAP_SIDE as usize))
        }),
        ("maps.history", |it, v| {
            with(&mut it.options, O::history, v.number(0..=limits::HISTORY_TICKS))
        }),
        ("maps.queue", |it, v| with(&mut it.options, O::queue, v.number(1..=limits::QUEUE))),
        ("maps.collision_layer", |it, v| with(&mut it.loader, F::collision_layers, v.names())),
        ("maps.collision_property", |it, v| {
            with(&mut it.loader, F::collision_properties, v.names())
        }),
        ("maps.collision_value", |it, v| with(&mut it.loader, F::collision_properties, v.names())),
        ("maps.collision_object", |it, v| with(&mut it.loader, F::collision_objects, v.names())),
        ("maps.collision_shapes", |it, v| with(&mut it.loader, F::collision_shapes, v.flag())),
        ("maps.conventions", |it, v| with(&mut it.loader, F::conventions, v.flag())),
        ("maps.follow_exits", |it, v| with(&mut it.loader, F::follow_exits, v.flag())),
        ("maps.level", |it, v| with(&mut it.loader, F::level, v.text())),
    ]
};

pub(super) fn all_names() -> impl Iterator<Item = &'static str> + Clone {
    KEYS.iter().map(|key| key.0).chain(MAP_KEYS.iter().map(|key| key.0))
}

pub(super) fn sections() -> Vec<&'static str> {
    let mut sections: Vec<_> = all_names().map(|name| parts(name).0).collect();
    sections.dedup();
    sections
}

fn parts(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or(("", name))
}

/// The variable that stands for `section.key`.
pub(super) fn variable(name: &str) -> String {
    format!("NEARCAST_{}", name.replace('.', "_").to_ascii_uppercase())
}

impl Config {
    pub(super) fn apply(&mut self, name: &str, value: &Value<'_>) -> Read<()> {
        self.given.insert(name.into(), value.given.clone());
        apply(KEYS, self, name, value)
    }
}

impl MapConfig {
    pub(super) fn apply(&mut self, name: &str, value: &Value<'_>) -> Read<()> {
        self.given.insert(name.into(), value.given.clone());
        apply(MAP_KEYS, self, name, value)
    }
}

/// Sets `name` on `target`, or says which key was probably meant. An unknown key's value is never
/// repeated: it may be a secret.
fn apply<T>(keys: &[(&str, Setter<T>)], target: &mut T, name: &str, value: &Value<'_>) -> Read<()> {
    if let Some((_, set)) = keys.iter().find(|key| key.0 == name) {
        return set(target, value);
    }
    if all_names().any(|known| known.strip_suffix("_file") == Some(name)) {
        let variable = variable(name);
        return Err(
            format!("a secret may not stand here; give {name}_file, or set {variable}").into()
        );
    }
    let (section, key) = parts(name);
    if all_names().any(|known| known == name) {
        return Err("a map's keys can only be given in the file, under [[maps]]".into());
    }
    let siblings = all_names().map(parts).filter(|it| it.0 == section).map(|it| it.1);
    let homes: Vec<_> = all_names().map(parts).filter(|it| it.1 == key).map(|it| it.0).collect();
    let hint = if !homes.is_empty() {
        format!("; `{key}` belongs under {}", headings(&homes, " or "))
    } else if siblings.clone().next().is_none() {
        let nearest = suggestion(name, all_names()).or_else(|| suggestion(name, sections()));
        nearest.unwrap_or_else(|| format!("; the sections are {}", headings(&sections(), ", ")))
    } else {
        suggestion(key, siblings.clone()).unwrap_or_else(|| {
            format!("; the keys here are {}", Vec::from_iter(siblings).join(", "))
        })
    };
    Err(format!("unknown key{hint}").into())
}

pub(super) fn headings(sections: &[&str], between: &str) -> String {
    let heading =
        |&name: &&str| if name == "maps" { "[[maps]]".into() } else { format!("[{name}]") };
    sections.iter().map(heading).collect::<Vec<String>>().join(between)
}

#[test]
fn the_manual_lists_exactly_the_keys() {
    let manual = include_str!("../../../../docs/operations.md");
    let (manual, _) = manual.split_once("### Reloading").unwrap();
    let cells = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split_once(" |"));
    let names = cells.flat_map(|(cell, _)| cell.split(", ")).map(|name| name.trim_matches('`'));
    let mut listed: Vec<_> = names.filter(|name| sections().contains(&parts(name).0)).collect();
    let mut known: Vec<_> = all_names().collect();
    listed.sort_unstable();
    known.sort_unstable();
    assert_eq!(listed, known);
}
