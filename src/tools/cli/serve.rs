//! `nearcast serve`.

use std::io::Write;
use std::process::ExitCode;

use super::config::{Flags, Reloader, Running};
use super::drive::{drive, finish};
use super::listen;
use super::memory::Trimmer;
use super::process::{self, ReloadSignal, StopSignal};
use super::{Failure, data, host, record};
use crate::{Admin, Backend, BackendBuilder, Server};

/// Run the server; with no settings, guests join the built-in map on loopback
///
/// The first line on stdout is `listening on ADDR`. SIGTERM and Ctrl-C tell the clients, and exit 0.
/// SIGHUP reads the settings again.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let reload = ReloadSignal::install()?;
    let plan = args.flags.plan()?;
    let mut world = plan.world().real_time()?;
    // It ends when it is dropped, after the world has stopped.
    let _recording = plan.record().map(|path| record::start(&world, path)).transpose()?;
    if let Some(host) = plan.host()? {
        return host::serve((&args.flags, &plan), host, world, &reload);
    }
    let store = data::open(&plan, &mut world)?;
    plan.open_maps(&mut world)?;
    plan.warn_of_portals();
    // Before any client can connect, so that each is told.
    let stop =
        if store.is_some() { StopSignal::install_for_saving() } else { StopSignal::install() }?;
    let admin = plan.admin().map(|admin| admin.start(&world)).transpose()?;
    let server = plan.server(&world, admin.as_ref().map(Admin::address))?.start(&world)?;
    admin.iter().for_each(|admin| admin.watch(&server));
    admin.iter().zip(&store).for_each(|(admin, store)| admin.watch_store(store));
    let backend = plan.backend().map(|backend| store.iter().fold(backend, BackendBuilder::store));
    let backend = backend.map(|backend| backend.start(&world)).transpose()?;
    admin.iter().zip(&backend).for_each(|(admin, backend)| admin.watch_backend(backend));
    process::raise_descriptor_limit();
    plan.hint_at_populate();
    announce(&server, admin.as_ref(), plan.has_guests());
    if let Some(backend) = &backend {
        let _ = writeln!(std::io::stdout(), "backend on {}", backend.address());
    }
    let mut reloader = Reloader::new(&args.flags, &plan);
    let running =
        Running { server: &server, backend: backend.as_ref(), admin: admin.as_ref(), host: None };
    let mut trimmer = Trimmer::new();
    let outcome = drive(&mut world, &server, backend.as_ref(), |world, _| {
        store.iter().filter(|_| backend.is_none()).for_each(|store| store.save_if_due(world));
        reload.answer(|| reloader.reload(world, &running));
        trimmer.trim_if_due();
        !stop.has_come() && !store.as_ref().is_some_and(data::is_replaced)
    });
    Ok(match store {
        Some(store) => data::finish(outcome, (server, backend), world, store),
        None => finish(outcome.and(backend.map_or(Ok(()), Backend::shutdown)), server, world),
    })
}

pub(super) fn announce(server: &Server, admin: Option<&Admin>, has_guests: bool) {
    listen::announce(server.addresses(), server.websocket_addresses(), server.gateway_address());
    let Some(address) = admin.map(|admin| listen::reachable(admin.address())) else { return };
    let mut out = std::io::stdout().lock();
    let _ = writeln!(out, "live map on http://{address}/");
    if has_guests && !server.websocket_addresses().is_empty() {
        let _ = writeln!(out, "play on http://{address}/play");
    }
}
