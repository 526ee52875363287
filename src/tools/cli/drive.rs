//! The loop of a command that serves a world, and its end.

use std::process::ExitCode;

use crate::{Backend, Error, Event, Server, World};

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
