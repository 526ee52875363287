//! `/metrics`, in Prometheus's text format.

use std::fmt::{Display, Write};

use super::http::Response;
use super::status::Part;
use crate::net::backend::LinkStats;
use crate::net::server::ServerStats;
use crate::net::store::SaveStats;
use crate::world::{ShardStats, World};

/// A metric's name, its help and how to read it. A name that ends in `_total` is a counter.
type Metric<T> = (&'static str, &'static str, fn(&T) -> f64);

const OF_SHARDS: &[Metric<ShardStats>] = &[
    ("entities", "Entities that the shard owns.", |it| it.entities as f64),
    ("players", "Players that the shard owns.", |it| it.players as f64),
    ("queued_commands", "Commands that wait for the shard.", |it| it.queued as f64),
    ("ticks_behind", "Finished ticks that the shard has not published.", |it| {
        it.ticks_behind as f64
    }),
    ("last_tick_busy_seconds", "The work of the shard's last tick.", |it| {
        it.tick_time.as_secs_f64()
    }),
    ("busy_seconds_total", "The work of all its ticks.", |it| it.busy_time.as_secs_f64()),
    ("missed_ticks_total", "Ticks that the shard skipped.", |it| it.missed_ticks as f64),
    ("partial_ticks_total", "Ticks finished without a late neighbour.", |it| {
        it.partial_ticks as f64
    }),
    ("migrations_total", "Entities handed to another shard.", |it| it.migrations as f64),
    ("frame_bytes_total", "Bytes of the frames that the shard made.", |it| it.frame_bytes as f64),
];

const OF_SERVER: &[Metric<ServerStats>] = &[
    ("connections", "Clients connected, directly or through a gateway.", |it| {
        it.connections() as f64
    }),
    ("pending_connections", "Clients' sockets that have yet to say hello, or are closing.", |it| {
        it.pending_connections() as f64
    }),
    ("sessions", "Players logged in, or in their grace period.", |it| it.sessions() as f64),
    ("queued_views", "Clients that wait their turn for a whole view.", |it| {
        it.queued_views() as f64
    }),
    ("gateway_links", "Links from gateways.", |it| it.gateway_links() as f64),
    ("accepted_connections_total", "Clients that have connected.", |it| it.accepted() as f64),
    ("received_bytes_total", "Bytes read from sockets.", |it| it.bytes_in() as f64),
    ("sent_bytes_total", "Bytes written to sockets.", |it| it.bytes_out() as f64),
    ("requests_total", "Requests acted on.", |it| it.requests() as f64),
    ("sent_frames_total", "Frames sent.", |it| it.frames() as f64),
    ("frame_writes_total", "Writes that carried frames.", |it| it.writes() as f64),
    ("dropped_frames_total", "Frames dropped for a fresh view.", |it| it.frames_dropped() as f64),
    ("holds_total", "Views held back for a slow link.", |it| it.holds() as f64),
];

const OF_LINKS: &[Metric<LinkStats>] = &[
    ("backend_connected", "1 while the link is connected.", |it| u8::from(it.is_connected).into()),
    ("backend_connections_total", "Times that the link has connected.", |it| it.connections as f64),
    ("backend_requests_total", "Its requests that were dealt with.", |it| it.requests as f64),
    ("backend_refusals_total", "Those that were refused at once.", |it| it.refusals as f64),
    ("backend_events_total", "Events sent to it.", |it| it.events as f64),
    ("backend_missed_events_total", "Events that it was away for, or left undone.", |it| {
        it.missed as f64
    }),
    ("backend_backlog_bytes", "Bytes that wait for it to read.", |it| it.backlog as f64),
];

const OF_SAVES: &[Metric<SaveStats>] = &[
    ("saves_total", "Saves that were made durable.", |it| it.written as f64),
    ("save_failures_total", "Saves that failed.", |it| it.failed as f64),
    ("saves_passed_over", "Damaged saves that the restore passed over.", |it| {
        it.passed_over.into()
    }),
    ("save_age_seconds", "How much of the world a crash would lose.", |it| it.age.as_secs_f64()),
    ("last_save_seconds", "From the newest save's cut until it was durable.", |it| {
        it.write_time.as_secs_f64()
    }),
    ("last_save_bytes", "The newest save's length.", |it| {
        it.newest.as_ref().map_or(0.0, |newest| newest.bytes as f64)
    }),
];

#[derive(Default)]
struct Page {
    text: String,
    metric: &'static str,
}

impl Page {
    fn begin(&mut self, name: &'static str, help: &str) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(self.text, "# HELP nearcast_{name} {help}\n# TYPE nearcast_{name} {kind}");
        self.metric = name;
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        let _ = write!(self.text, "nearcast_{}", self.metric);
        for (index, (key, text)) in labels.iter().enumerate() {
            let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let _ = write!(self.text, "{}{key}=\"{text}\"", if index == 0 { '{' } else { ',' });
        }
        let _ = writeln!(self.text, "{} {value}", if labels.is_empty() { "" } else { "}" });
    }
}

pub(super) fn metrics(
    world: &World,
    server: Option<&ServerStats>,
    saves: Option<&SaveStats>,
    links: &[LinkStats],
    parts: &[Part],
) -> Response {
    let (mut page, shards) = (Page::default(), world.stats());
    page.begin("build_info", "Always 1; the label has the version.");
    page.sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
    page.begin("ticks_total", "Ticks finished.");
    page.sample(&[], world.now());
    page.begin("tick_length_seconds", "How long a tick lasts.");
    page.sample(&[], world.tick_length().as_secs_f64());
    page.begin("problems", "What /statusz has to say against each part; 0 if all is well.");
    parts.iter().for_each(|part| page.sample(&[("part", part.name)], part.problems.len()));
    if let Some(state) = world.recording_state() {
        page.begin("recording_stopped", "1 once an error has stopped the recording.");
        page.sample(&[], u8::from(state.is_err()));
    }
    if let Some(saves) = saves {
        for (name, help, read) in OF_SAVES {
            page.begin(name, help);
            page.sample(&[], read(saves));
        }
    }
    for (name, help, read) in OF_LINKS.iter().filter(|_| !links.is_empty()) {
        page.begin(name, help);
        links.iter().for_each(|it| page.sample(&[("link", &it.name)], read(it)));
    }
    for (name, help, read) in OF_SHARDS {
        page.begin(name, help);
        for it in &shards {
            page.sample(&[("map", &it.map_name), ("shard", &it.shard.to_string())], read(it));
        }
    }
    page.begin("corrections_total", "Steps refused, by reason.");
    for of_map in shards.chunk_by(|a, b| a.map == b.map) {
        for (index, (reason, _)) in of_map[0].corrections().enumerate() {
            let counts = of_map.iter().filter_map(|shard| shard.corrections().nth(index));
            let labels = [("map", &*of_map[0].map_name), ("reason", reason.name())];
            page.sample(&labels, counts.map(|(_, count)| count).sum::<u64>());
        }
    }
    if let Some(server) = server {
        for (name, help, read) in OF_SERVER {
            page.begin(name, help);
            page.sample(&[], read(server));
        }
        page.begin("disconnects_total", "Connections ended, by reason.");
        server.disconnects().for_each(|(reason, count)| page.sample(&[("reason", reason)], count));
    }
    Response::ok("text/plain; version=0.0.4; charset=utf-8", page.text.into_bytes())
}
