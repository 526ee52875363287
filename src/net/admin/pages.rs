//! The two pages. Each is one file, made in `bindings/typescript`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use super::http::Response;

pub(super) fn live_map() -> Response {
    page(include_str!("map.html"), "")
}

pub(super) fn play(websocket: Option<&str>) -> Response {
    // A policy has no way to name an IPv6 address.
    let source = |url| if str::contains(url, '[') { "ws: wss:" } else { url };
    page(include_str!("play.html"), websocket.map_or("", source))
}

/// Only the page's own script and style may run, so a name that did become markup could do nothing.
pub(super) fn page(html: &'static str, also_connect: &str) -> Response {
    let (script, style) = (hash_of(html, "script"), hash_of(html, "style"));
    Response::ok("text/html; charset=utf-8", html.as_bytes()).allowing(format!(
        "; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; \
         connect-src 'self' {also_connect}"
    ))
}

fn hash_of(html: &str, tag: &str) -> String {
    let after_start = html.split_once(&format!("<{tag}")).and_then(|(_, it)| it.split_once('>'));
    let inner = after_start.and_then(|(_, it)| it.split_once(&format!("</{tag}>")));
    // A checkout may have CRLF, which a browser turns into LF before it hashes.
    STANDARD.encode(Sha256::digest(inner.unwrap_or_default().0.replace("\r\n", "\n")))
}
