//! `nearcast serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use super::listen::{self, Listeners, StopSignal};
use super::{Failure, gateway};
use crate::server::front::Front;
use crate::{Admin, Error, Event, Map, MapId, MapOptions, Server, ServerBuilder, Sight, World};

/// Run the server, and let guests in at random free tiles
///
/// The first line on stdout is `listening on ADDR`. SIGTERM and Ctrl-C tell the clients, and exit 0.
#[derive(clap::Args)]
pub(super) struct Args {
    /// A map to open; guests start on the first [default: the built-in ones]
    #[arg(long, value_name = "FILE")]
    map: Vec<PathBuf>,
    /// Shards for each map that is taller than a view
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// Who sees whom: blocks, grid, nine-screen, tiles or tiles:RX,RY [default: blocks]
    #[arg(long, value_name = "PRESET")]
    view: Option<Sight>,
    /// Let guests in even on an address that is not loopback
    #[arg(long)]
    allow_public_guests: bool,
    #[command(flatten)]
    listeners: Listeners,
    /// Where gateways connect
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    gateway: Option<SocketAddr>,
    /// The secret that gateways must show [default: $NEARCAST_GATEWAY_SECRET]
    #[arg(long, value_name = "FILE", requires = "gateway")]
    gateway_secret_file: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let (mut world, first_map) = open_world(&args)?;
    let server = configure(&args)?.guests(first_map).start(&world)?;
    listen::raise_descriptor_limit();
    let stop = StopSignal::install()?;
    announce(&server, None);
    let outcome = drive(&mut world, &server, |_, _| !stop.has_come());
    Ok(finish(outcome, server, world))
}

fn open_world(args: &Args) -> Result<(World, MapId), Failure> {
    let mut maps = args.map.iter().map(Map::load).collect::<Result<Vec<Map>, _>>()?;
    if maps.is_empty() {
        maps = vec![Map::demo(), Map::demo_cave()];
    }
    let mut builder = World::builder();
    if let Some(shards) = args.shards {
        builder = builder.shards(shards);
    }
    let mut world = builder.real_time()?;
    let mut opened = Vec::new();
    for map in &maps {
        for warning in map.warnings() {
            tracing::warn!("{}: {warning}", map.name());
        }
        opened.push(world.open_map(map, MapOptions::new().sight(args.view.unwrap_or_default()))?);
    }
    Ok((world, opened[0]))
}

fn configure(args: &Args) -> Result<ServerBuilder, Failure> {
    let mut server = Server::builder().front(args.listeners.over(Front::default())?);
    if args.allow_public_guests {
        server = server.allow_public_guests();
    }
    if let Some(address) = args.gateway {
        let secret = listen::secret(args.gateway_secret_file.as_deref(), gateway::SECRET_VARIABLE)?;
        server = server.gateway(address, secret.ok_or_else(gateway::missing_secret)?.expose());
    }
    Ok(server)
}

pub(super) fn announce(server: &Server, admin: Option<&Admin>) {
    listen::announce(server.addresses(), server.websocket_addresses(), server.gateway_address());
    let Some(address) = admin.map(|admin| listen::reachable(admin.address())) else { return };
    let mut out = std::io::stdout().lock();
    let _ = writeln!(out, "live map on http://{address}/");
    if !server.websocket_addresses().is_empty() {
        let _ = writeln!(out, "play on http://{address}/play");
    }
}

/// Gives `go_on` each tick's events until it says no, a worker panics or an I/O thread fails.
pub(super) fn drive(
    world: &mut World,
    server: &Server,
    mut go_on: impl FnMut(&mut World, Vec<Event>) -> bool,
) -> crate::Result<()> {
    while server.is_running() {
        let events = match world.tick() {
            Err(lost @ Error::EventsLost { .. }) => {
                tracing::warn!("{lost}");
                Vec::new()
            }
            events => events?,
        };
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
    use crate::{Behaviour, Kind, Mind, Spawn};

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

        let outcome = drive(&mut world, &server, |world, _| world.now() < 2000);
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
