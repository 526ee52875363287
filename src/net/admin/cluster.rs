//! A gateway's admin listener: a live page that says which host runs what.

use std::net::SocketAddr;

use hyper::StatusCode;

use super::http::{self, Handler, HttpListener, Request, Response};
use super::pages;
use super::routes::allowed_host;
use crate::base::error::{Error, Result};
use crate::net::directory::DirectoryFeed;

/// Dropping it closes the listener.
pub(crate) struct ClusterPage(HttpListener);

impl ClusterPage {
    pub(crate) fn start(address: SocketAddr, feed: DirectoryFeed) -> Result<ClusterPage> {
        let listener = HttpListener::start(address, http::PATIENCE, feed);
        listener
            .map(ClusterPage)
            .map_err(|error| Error::Invalid(format!("cannot listen on {address}: {error}")))
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.0.address()
    }
}

impl Handler for DirectoryFeed {
    fn answer_at_once(&self, request: &Request) -> Option<Response> {
        (request.path == "/healthz").then(|| Response::text(StatusCode::OK, "ok"))
    }

    fn answer(&self, request: &Request) -> Response {
        match allowed_host(&[], &request.host).map(|_| &*request.path) {
            Ok("/") => pages::page(include_str!("cluster.html"), ""),
            Ok("/api/cluster") => Response::json(&self.newest().describe()),
            Ok(_) => Response::not_found("no such page; try /, /api/cluster or /healthz"),
            Err(refusal) => refusal,
        }
    }
}
