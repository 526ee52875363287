//! `nearcast serve`.

use std::io::Write;
use std::process::ExitCode;

use super::config::{Flags, Reloader, Running};
use super::listen;
use super::memory::Trimmer;
use super::process::{self, ReloadSignal, StopSignal};
use super::{Failure, data, record};
use crate::{Admin, Backend, BackendBuilder, Error, Event, Server, World};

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
    let running = Running { server: &server, backend: backend.as_ref(), admin: admin.as_ref() };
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

/// Gives each tick's events to the backend, or else to `go_on`, until that says no, a worker panics or
/// an I/O thread fails.
pub(super) fn drive(
    world: &mut World,
    server: &Server,
    backend: Option<&Backend>,
    mut go_on: impl FnMut(&mut World, Vec<Event>) -> bool,
) -> crate::Result<()> {
    while server.is_running() && backend.is_none_or(Backend::is_running) {
        let mut events = match world.tick() {
            Err(lost @ Error::EventsLost { count }) => {
                backend.inspect(|backend| backend.forward_lost(count));
                tracing::warn!("{lost}");
                Vec::new()
            }
            events => events?,
        };
        if let Some(backend) = backend {
            backend.forward(world.now(), std::mem::take(&mut events));
        }
        if !go_on(world, events) {
            break;
        }
    }
    Ok(())
}

/// Shuts down in order, whatever [`drive`] ended with. The status is 1 after any failure.
pub(super) fn finish(outcome: crate::Result<()>, server: Server, world: World) -> ExitCode {
    tracing::info!("shutting down with {} clients", server.stats().connections());
    match outcome.and(server.shutdown()).and(world.shutdown()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::{Client, ClientError, CloseCode};
    use crate::{Behaviour, Kind, Map, MapOptions, Mind, Spawn};

    struct Bomb;

    impl Behaviour for Bomb {
        fn think(&mut self, _: &mut Mind<'_>) {
            panic!("a bug in the game");
        }
    }

    #[test]
    fn a_workers_panic_tells_the_clients_and_ends_with_a_failure() {
        let mut world = World::builder().real_time().unwrap();
        let map = world.open_map(&Map::demo(), MapOptions::new()).unwrap();
        let server =
            Server::builder().listen(([127, 0, 0, 1], 0)).guests(map).start(&world).unwrap();
        let mut client = Client::connect(server.addresses()[0], None).unwrap();
        let beside = client.view().me().unwrap().pos;
        world.spawn(Spawn::new(1, Kind::Monster, map, beside).behaviour(Bomb)).unwrap();

        let outcome = drive(&mut world, &server, None, |world, _| world.now() < 2000);
        assert!(
            outcome.as_ref().is_err_and(|error| error.to_string().contains("a bug in the game"))
        );
        assert_eq!(finish(outcome, server, world), ExitCode::FAILURE);
        let wait = std::time::Duration::from_secs(60);
        let end = std::iter::repeat_with(|| client.wait(wait).err()).take(100).flatten().next();
        assert!(
            matches!(end, Some(ClientError::Closed(close)) if close.code == CloseCode::Shutdown)
        );
    }
}
