//! Settings, the admin listener, the demo and the soak, as an operator meets them.
#![cfg(feature = "cli")]

mod admin;
mod commands;
mod config;
mod http;
#[expect(dead_code, reason = "the server's tests use the rest")]
#[path = "../server/process.rs"]
mod process;
mod status;
mod why;

impl process::Process {
    /// The admin listener, which the next line must name.
    fn live_map(&mut self) -> std::net::SocketAddr {
        let line = self.lines.next().unwrap().unwrap();
        line.strip_prefix("live map on http://")
            .expect(&line)
            .trim_end_matches('/')
            .parse()
            .unwrap()
    }
}
