//! `/statusz`: how each part of the process is doing, for a person or a monitor.
//!
//! A part is a function that gives a [`Part`], and a line in [`parts`]. It then shows in the metrics too.

use serde_json::{Map, Value, json};

use super::http::Response;
use crate::net::backend::LinkStats;
use crate::net::member::Member;
use crate::net::server::ServerStats;
use crate::net::store::SaveStats;
use crate::net::transport::Tls;
use crate::world::World;

/// Something that can be in trouble on its own.
pub(super) struct Part {
    pub(super) name: &'static str,
    /// What an operator must know, in words.
    pub(super) problems: Vec<String>,
    facts: Value,
}

/// What the parts are read from.
pub(super) struct Sources<'a> {
    pub(super) world: &'a World,
    /// Why `/healthz` fails.
    pub(super) failures: Vec<String>,
    pub(super) server: Option<&'a ServerStats>,
    pub(super) tls: Option<&'a Tls>,
    pub(super) saves: Option<SaveStats>,
    pub(super) links: Option<Vec<LinkStats>>,
    pub(super) member: Option<&'a Member>,
}

/// The parts that this process has.
pub(super) fn parts(sources: Sources<'_>) -> Vec<Part> {
    let parts = [
        Some(world(sources.world, sources.failures)),
        sources.server.map(clients),
        sources.tls.map(tls),
        recording(sources.world),
        sources.saves.map(saves),
        sources.links.map(backend),
        sources.member.map(cluster),
    ];
    parts.into_iter().flatten().collect()
}

fn world(world: &World, problems: Vec<String>) -> Part {
    let shards = world.stats();
    let facts = json!({
        "tick": world.now(),
        "maps": world.maps().len(),
        "entities": shards.iter().map(|shard| shard.entities).sum::<u64>(),
        "players": shards.iter().map(|shard| shard.players).sum::<u64>(),
    });
    Part { name: "world", problems, facts }
}

fn clients(stats: &ServerStats) -> Part {
    let facts = json!({
        "connections": stats.connections(),
        "sessions": stats.sessions(),
        "queued_views": stats.queued_views(),
        "gateway_links": stats.gateway_links(),
    });
    Part { name: "clients", problems: Vec::new(), facts }
}

fn backend(links: Vec<LinkStats>) -> Part {
    let link = |it: &LinkStats| json!({ "name": &*it.name, "connected": it.is_connected });
    let facts = json!({ "links": Vec::from_iter(links.iter().map(link)) });
    Part { name: "backend", problems: Vec::new(), facts }
}

fn cluster(member: &Member) -> Part {
    let book = member.book.lock();
    let facts = json!({ "epoch": book.incarnation, "revision": book.horizon.seen, "saved_tick": book.saves.saved.1 });
    Part { name: "cluster", problems: book.problems.clone(), facts }
}

fn tls(tls: &Tls) -> Part {
    let facts = json!({ "expires": tls.expires() });
    Part { name: "tls", problems: Vec::from_iter(tls.problem()), facts }
}

fn recording(world: &World) -> Option<Part> {
    let (state, error) = match world.recording_state()? {
        Ok(true) => ("writing", None),
        Ok(false) => ("finished", None),
        Err(error) => ("stopped", Some(format!("the recording has stopped: {error}"))),
    };
    let facts = json!({ "state": state });
    Some(Part { name: "recording", problems: Vec::from_iter(error), facts })
}

fn saves(stats: SaveStats) -> Part {
    let facts = json!({
        "tick": stats.newest.as_ref().map(|newest| newest.tick),
        "file": stats.newest.as_ref().map(|newest| &newest.file),
        "age_seconds": stats.age.as_secs(),
        "written": stats.written,
        "failed": stats.failed,
        "passed_over": stats.passed_over,
    });
    Part { name: "saves", problems: stats.problems, facts }
}

/// The status is 200 even with problems: most of them are no reason for a restart.
pub(super) fn page(parts: Vec<Part>) -> Response {
    let problems = Vec::from_iter(parts.iter().flat_map(|part| &part.problems));
    let mut page = json!({
        "ok": problems.is_empty(),
        "problems": problems,
        "version": env!("CARGO_PKG_VERSION"),
    });
    let described = parts.into_iter().map(|Part { name, problems, mut facts }| {
        facts["ok"] = problems.is_empty().into();
        (name.to_owned(), facts)
    });
    page["parts"] = Map::from_iter(described).into();
    Response::json(&page)
}
