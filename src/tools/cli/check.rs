//! `nearcast check`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::config::Flags;
use super::map::broken_portals;
use super::{Context, Failure};

/// Check what `serve` would be given, with its maps, certificates and secrets, and open no port
///
/// It takes the same flags and environment. The exit status is 2 if `serve` would refuse them. Only
/// `serve` finds out whether it may open a port or write a file. It also lists the portals that lead
/// nowhere or into a wall.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The same as --config
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(Args { file, mut flags }: Args) -> Result<ExitCode, Failure> {
    flags.config = file.or(flags.config);
    let plan = flags.plan()?;
    let mut world = plan.world().threads(1).stepped()?;
    let maps = plan.open_maps(&mut world)?;
    plan.server(&world, None)?.check()?;
    // For its warning.
    drop(plan.admin());

    let mut lines = Vec::new();
    for (id, map) in maps {
        lines.push(format!(
            "map {:?}: {} x {} px; shards {}, regions {}, portals {}, monsters {}",
            world.map_name(id).unwrap_or_default(),
            map.width(),
            map.height(),
            world.seams(id).len() + 1,
            map.regions().len(),
            map.portals().len(),
            world.query(id)?.all(crate::Kind::Monster).len(),
        ));
    }
    lines.extend(broken_portals(&plan.maps()).iter().map(ToString::to_string));
    let front = plan.front();
    let tls = if front.tls.is_some() { ", with TLS" } else { "" };
    lines.extend(front.tcp.iter().map(|address| format!("clients on {address}{tls}")));
    lines.extend(front.websocket.iter().map(|(address, _)| format!("websocket on {address}{tls}")));
    let [gateway, backend, admin] = plan.private_addresses();
    lines.extend(gateway.map(|address| format!("gateways on {address}{tls}")));
    lines.extend(backend.map(|address| format!("backend on {address}{tls}")));
    lines.extend(admin.map(|address| format!("admin on {address}")));
    let ways = [(plan.has_logins(), "tokens"), (plan.has_guests(), "guests")];
    let ways: Vec<_> = ways.iter().filter(|way| way.0).map(|way| way.1).collect();
    lines.push(format!("logins: {}", ways.join(" and ")));
    lines.extend(plan.data().map(|place| format!("saves in {}", place.display())));
    lines.push(format!("tick: {} ms", world.tick_length().as_millis()));
    writeln!(std::io::stdout(), "{}\nok", lines.join("\n")).context("cannot print the result")?;
    Ok(ExitCode::SUCCESS)
}
