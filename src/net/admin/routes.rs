//! Which request gets which answer.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::http::{Handler, Request, Response};
use super::{api, feed, pages, prometheus, status, why};
use crate::base::error::Error;
use crate::net::backend::LinkStats;
use crate::net::member::Member;
use crate::net::server::ServerStats;
use crate::net::store::{SaveStats, Saver};
use crate::net::transport::Tls;
use crate::world::FrozenMap;
use crate::world::World;

/// What is known of the server, if there is one.
pub(super) struct Served {
    pub(super) tls: Box<dyn Fn() -> Option<Tls> + Send + Sync>,
    pub(super) stats: Box<dyn Fn() -> ServerStats + Send + Sync>,
    pub(super) websocket: Option<SocketAddr>,
    pub(super) has_guests: bool,
}

pub(super) type LinksReader = Box<dyn Fn() -> Vec<LinkStats> + Send>;

pub(super) struct Routes {
    pub(super) hosts: Vec<String>,
    pub(super) stall_after: Duration,
    /// Random, so that a page that outlives the server can tell the next one's maps from these.
    pub(super) run: u64,
    /// Locked only to be cloned.
    pub(super) world: Mutex<World>,
    pub(super) served: Arc<Mutex<Option<Arc<Served>>>>,
    pub(super) links: Arc<Mutex<Option<LinksReader>>>,
    pub(super) saver: Arc<Mutex<Option<Arc<Saver>>>>,
    pub(super) member: Arc<Mutex<Option<Arc<Member>>>>,
}

impl From<Error> for Response {
    fn from(error: Error) -> Response {
        match error {
            Error::UnknownMap | Error::UnknownEntity { .. } => Response::not_found(error),
            _ => Response::text(StatusCode::SERVICE_UNAVAILABLE, error),
        }
    }
}

impl Handler for Routes {
    /// A load balancer's check may come under any name, and learns nothing worth stealing.
    fn answer_at_once(&self, request: &Request) -> Option<Response> {
        (request.path == "/healthz").then(|| self.health().unwrap_or_else(|refusal| refusal))
    }

    fn answer(&self, request: &Request) -> Response {
        self.route(request).unwrap_or_else(|refusal| refusal)
    }
}

impl Routes {
    fn route(&self, request: &Request) -> Result<Response, Response> {
        let mut world = self.world.lock().try_clone()?;
        let host = allowed_host(&self.hosts, &request.host)?;
        let served = self.served.lock().clone();
        let stats = || served.as_ref().map(|served| (served.stats)());
        let websocket = served.as_ref().and_then(|served| websocket_url(served, &host));
        let guests = served.as_ref().is_some_and(|served| served.has_guests);
        let parts = request.path.split('/').skip(1);
        let parts: Vec<_> =
            parts.map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        Ok(match parts.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
            [""] => pages::live_map(),
            ["play"] => pages::play(websocket.as_deref()),
            ["api", "play"] => Response::json(&json!({ "websocket": websocket, "guests": guests })),
            ["metrics"] => prometheus::metrics(
                &world,
                stats().as_ref(),
                self.saves().as_ref(),
                &self.links().unwrap_or_default(),
                &self.status(&world, served.as_deref()),
            ),
            ["statusz"] => status::page(self.status(&world, served.as_deref())),
            ["api", "maps"] => {
                world.check_running()?;
                api::maps(&world, stats().as_ref(), guests && websocket.is_some())
            }
            ["api", "maps", name] => api::map(&world, &still(&world, name)?, self.run),
            ["api", "maps", name, "terrain"] => {
                let most = parameter(request, "most")?.unwrap_or(feed::TERRAIN_SIDE);
                feed::terrain(&still(&world, name)?, most)
            }
            ["api", "maps", name, "places"] => api::places(&still(&world, name)?),
            ["api", "maps", name, "entities"] => {
                let side = |name, default| parameter(request, name).map(|it| it.unwrap_or(default));
                let first = crate::base::geom::Pos::new(side("left", 0)?, side("top", 0)?);
                let last = crate::base::geom::Pos::new(
                    side("right", i32::MAX)?,
                    side("bottom", i32::MAX)?,
                );
                feed::entities(&still(&world, name)?, first, last)
            }
            ["api", "maps", name, "handles", handle] => {
                api::id_of(&still(&world, name)?, number(handle)?)?
            }
            ["api", "entities", id] => api::entity(&mut world, number(id)?)?,
            ["api", "entities", viewer, "sees", subject] => {
                why::sees(&mut world, number(viewer)?, number(subject)?)?
            }
            _ => Response::not_found("no such page; try /, /metrics, /healthz or /statusz"),
        })
    }

    fn health(&self) -> Result<Response, Response> {
        let world = self.world.lock().try_clone()?;
        Ok(match &self.failures(&world)[..] {
            [] => Response::text(StatusCode::OK, "ok"),
            failures => Response::text(StatusCode::SERVICE_UNAVAILABLE, failures.join("\n")),
        })
    }

    /// What only a restart may mend: a world that has stopped, or shards that have stalled.
    fn failures(&self, world: &World) -> Vec<String> {
        if let Err(stopped) = world.check_running() {
            return vec![stopped.to_string()];
        }
        let tick_ms = world.tick_length().as_millis();
        let behind =
            world.stats().into_iter().map(|it| (u128::from(it.ticks_behind) * tick_ms, it));
        behind
            .filter(|(ms, _)| *ms > self.stall_after.as_millis())
            .map(|(ms, it)| {
                format!("shard {} of map {:?} is {ms} ms behind", it.shard, it.map_name)
            })
            .collect()
    }

    fn links(&self) -> Option<Vec<LinkStats>> {
        self.links.lock().as_ref().map(|read| read())
    }

    fn saves(&self) -> Option<SaveStats> {
        self.saver.lock().as_deref().map(Saver::stats)
    }

    fn status(&self, world: &World, served: Option<&Served>) -> Vec<status::Part> {
        status::parts(status::Sources {
            world,
            failures: self.failures(world),
            server: served.map(|served| (served.stats)()).as_ref(),
            tls: served.and_then(|served| (served.tls)()).as_ref(),
            saves: self.saves(),
            links: self.links(),
            member: self.member.lock().clone().as_deref(),
        })
    }
}

/// The header's name without its port, if no stranger's DNS record can have led a browser here.
pub(super) fn allowed_host(hosts: &[String], header: &str) -> Result<String, Response> {
    let without_port = header.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = without_port.map_or(header, |(name, _)| name);
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    let bare = name.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(&name);
    if bare.parse::<IpAddr>().is_ok() || name == "localhost" || hosts.contains(&name) {
        return Ok(name);
    }
    let text =
        format!("host {name:?} is not allowed; use the IP address, or add it to admin.hosts");
    Err(Response::text(StatusCode::FORBIDDEN, text))
}

/// The name that reached this listener stands in for an address that is no good to a browser: an
/// unspecified one, or one that a certificate would not match.
fn websocket_url(served: &Served, host: &str) -> Option<String> {
    let address = served.websocket?;
    Some(match (served.tls)().is_some() {
        true => format!("wss://{host}:{}", address.port()),
        false if address.ip().is_unspecified() => format!("ws://{host}:{}", address.port()),
        false => format!("ws://{address}"),
    })
}

fn still<'a>(world: &'a World, name: &str) -> Result<FrozenMap<'a>, Response> {
    let missing = || Response::not_found(format!("no map {name:?} is open"));
    Ok(world.frozen(world.map(name).ok_or_else(missing)?)?)
}

fn number<T: FromStr>(text: &str) -> Result<T, Response> {
    text.parse().map_err(|_| Response::bad_request(format!("{text:?} is no whole number in range")))
}

fn parameter<T: FromStr>(request: &Request, name: &str) -> Result<Option<T>, Response> {
    let mut pairs = request.query.split('&').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| number(value)).transpose()
}
