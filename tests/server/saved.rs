//! Sessions go on in a world that was saved.

use std::net::SocketAddr;
use std::time::Duration;

use nearcast::client::Client;
use nearcast::{Event, Kind, MapOptions, Restore, Save, Server, ServerBuilder, Spawn, World};

use crate::process::{GATEWAY_SECRET, Process, gateway_command};
use crate::stage::*;

const TICK: Duration = Duration::from_millis(10);

fn settings(world: &World, link: SocketAddr) -> ServerBuilder {
    Server::builder().guests(world.maps()[0]).logins(key()).gateway(link, GATEWAY_SECRET)
}

fn new_world() -> World {
    let mut world = World::builder().tick(TICK).real_time().unwrap();
    world.open_map(&plain(), MapOptions::new()).unwrap();
    world
}

fn restored(save: &Save) -> World {
    let mut world = World::builder().tick(TICK).real_time().unwrap();
    world.restore(save, &Restore::new()).unwrap();
    world
}

fn spawn(world: &mut World, id: u64) {
    world.spawn(Spawn::new(id, Kind::Player, world.maps()[0], MIDDLE)).unwrap();
}

fn join(address: SocketAddr, token: &str) -> Client {
    entered(Client::over(socket(address), Some(token)).unwrap())
}

fn me(client: &Client) -> (u64, nearcast::Pos) {
    client.view().me().map(|me| (me.id, me.pos)).unwrap()
}

#[cfg(unix)]
#[test]
fn after_a_rollback_those_in_the_save_go_on_from_there_and_the_game_is_asked_for_the_rest() {
    let mut world = new_world();
    let server = settings(&world, LOOPBACK.into()).start(&world).unwrap();
    let link = server.gateway_address().unwrap();
    let gateway = Process::start(gateway_command(link).arg("--reconnect"));
    spawn(&mut world, 1);
    let mut saved = [join(gateway.address, ""), join(gateway.address, &token(1))];
    let before = saved.each_ref().map(me);
    let save = world.save().unwrap();
    spawn(&mut world, 2);
    let mut late = join(gateway.address, &token(2));
    let mut late_guest = join(gateway.address, "");
    saved.iter_mut().for_each(|client| _ = stroll(client));
    gateway.signal("STOP");
    drop((server, world));

    let mut world = restored(&save);
    let server = settings(&world, link).listen(LOOPBACK).start(&world).unwrap();
    let newcomer = join(server.addresses()[0], "");
    gateway.signal("CONT");
    until(&mut late_guest, |update, _| update.enter);
    assert_ne!(me(&late_guest).0, me(&newcomer).0);
    saved.iter_mut().for_each(|client| until(client, |update, _| update.enter));
    assert_eq!(saved.each_ref().map(me), before);
    eventually(|| {
        world.tick().unwrap().iter().any(|it| matches!(it, Event::Missing { id: 2, .. }))
    });
    spawn(&mut world, 2);
    until(&mut late, |update, _| update.enter);
    stroll(&mut late);
}

#[test]
fn a_grace_period_stands_still_while_the_server_is_down_and_then_runs_out() {
    const GRACE: Duration = Duration::from_secs(3);
    let mut world = new_world();
    let server = settings(&world, LOOPBACK.into()).listen(LOOPBACK).grace(GRACE);
    let server = server.start(&world).unwrap();
    [1, 2].into_iter().for_each(|id| spawn(&mut world, id));
    let guest = join(server.addresses()[0], "");
    drop(join(server.addresses()[0], &token(1)));
    eventually(|| world.tick().unwrap().iter().any(|it| matches!(it, Event::Left { .. })));
    server.suspend().unwrap();
    std::thread::sleep(GRACE);
    let save = world.save().unwrap();

    let mut world = restored(&save);
    let server = settings(&world, LOOPBACK.into()).grace(Duration::MAX).start(&world).unwrap();
    assert_eq!(server.stats().sessions(), 2);
    eventually(|| world.tick().unwrap().iter().any(|it| matches!(it, Event::Expired { .. })));
    assert!(world.now() > save.tick() + 50, "its grace period ran while the server was down");
    let is_there = [1, 2, me(&guest).0].map(|id| world.entity(id).is_some());
    assert_eq!(is_there, [false, true, true]);
}

#[cfg(unix)]
mod command {
    use std::path::Path;
    use std::process::Command;
    use std::sync::atomic::AtomicBool;

    use nearcast::__private::bots::{Bots, Counters, Options};

    use super::*;
    use crate::process::NEARCAST;

    fn serve(data: &Path, link: SocketAddr) -> (Process, SocketAddr) {
        let mut command = Command::new(NEARCAST);
        command.args(["serve", "--listen=127.0.0.1:0", "--set=world.save_every=1s", "--data"]);
        command.arg(data).arg(format!("--gateway={link}"));
        let mut server = Process::start(command.env("NEARCAST_GATEWAY_SECRET", GATEWAY_SECRET));
        let link = server.announced("gateways");
        (server, link)
    }

    /// Ends the server with `signal` under walking bots, and starts it again.
    fn restart_under(count: usize, signal: &str) -> Counters {
        let data = tempfile::tempdir().unwrap();
        let (mut server, link) = serve(data.path(), LOOPBACK.into());
        let gateway = Process::start(gateway_command(link).arg("--reconnect"));
        let settle = Duration::from_secs(60);
        let bots = Bots::start(Options { settle, ..Options::new(gateway.address, count) }).unwrap();
        let walk = || bots.walk_for(Duration::from_secs(2), &AtomicBool::new(false), |_, _| {});
        walk();
        server.signal(signal);
        server.child.wait().unwrap();
        let _server = serve(data.path(), link);
        let frames = bots.counters().frames;
        eventually(|| bots.counters().frames > frames + 10 * count as u64);
        walk();
        let report = bots.finish();
        assert_eq!(report.problems, [""; 0]);
        assert_eq!((report.counters.connected, report.counters.dropped), (count as u64, 0));
        report.counters
    }

    #[test]
    fn sigterm_and_a_new_start_drop_and_displace_no_bot() {
        let counters = restart_under(50, "TERM");
        assert_eq!((counters.id_changes, counters.displaced), (0, 0));
    }

    #[test]
    fn after_a_crash_only_guests_that_the_save_lacks_are_displaced_and_each_has_a_new_id() {
        let counters = restart_under(50, "KILL");
        assert!(counters.displaced <= counters.id_changes, "{counters:?}");
    }

    #[test]
    #[ignore = "a measurement, for a release build"]
    fn measure_a_restart_under_two_thousand_bots() {
        let Counters { id_changes, displaced, longest_gap, .. } = restart_under(2000, "TERM");
        println!("longest gap {longest_gap:.0?}, {displaced} displaced, {id_changes} id changes");
        assert_eq!((id_changes, displaced), (0, 0));
    }
}
