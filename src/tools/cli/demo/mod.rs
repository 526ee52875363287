//! `nearcast demo`: a small game on the built-in maps, with all that there is to watch.

mod fair;
mod game;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use self::game::Game;
use super::listen::{self, private_address};
use super::process::StopSignal;
use super::{Context, Failure, Progress, serve};
use crate::tools::bots::{Bots, Options};
use crate::tools::cli::drive::{drive, finish};
use crate::{Admin, Server, World};

/// Run a server with monsters and bots, to watch and play in a browser
///
/// Unless told where, it listens on loopback, and on free ports where the usual ones are taken. In an
/// address, a port alone means loopback. At the end the bots check each other's views, and the exit
/// status is 1 after a violation.
#[derive(clap::Args)]
pub(super) struct Args {
    /// End after this long [default: at Ctrl-C]
    #[arg(long, value_name = "S", value_parser = super::bots::seconds)]
    seconds: Option<Duration>,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 400, value_parser = clap::value_parser!(u32).range(..=20_000))]
    bots: u32,
    /// Into how many strips the map is cut
    #[arg(long, value_name = "N", default_value_t = 4)]
    shards: usize,
    /// Send no player those whom walls hide from it
    #[arg(long)]
    walls_hide: bool,
    /// Where TCP clients connect [default: 7400]
    #[arg(long, value_name = "ADDR", value_parser = private_address)]
    listen: Option<SocketAddr>,
    /// Where the play page connects [default: a free port]
    #[arg(long, value_name = "ADDR", value_parser = private_address)]
    websocket: Option<SocketAddr>,
    /// Where the live map and the play page are served [default: 7480]
    #[arg(long, value_name = "ADDR", value_parser = private_address)]
    admin: Option<SocketAddr>,
    /// Let anyone who reaches these addresses play, from a page at any address
    #[arg(long)]
    allow_public_guests: bool,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut world = World::builder().shards(args.shards).real_time()?;
    let mut game = Game::open(&mut world, args.bots, args.walls_hide)?;
    let admin = start_at(args.admin, listen::ADMIN_PORT, |at| Admin::builder(at).start(&world))?;
    listen::warn_of_public_admin(admin.address());
    let server = start_at(args.listen, listen::CLIENT_PORT, |at| {
        let server = Server::builder().listen(at).guests(game.meadow);
        let websocket = args.websocket.unwrap_or((admin.address().ip(), 0).into());
        match args.allow_public_guests {
            true => server.websocket(websocket, ["*"]).allow_public_guests().start(&world),
            false => server.websocket(websocket, listen::origins_of(admin.address())).start(&world),
        }
    })?;
    admin.watch(&server);
    let stop = StopSignal::install()?.or_closed_terminal()?;
    let bots =
        Bots::start(Options::new(listen::reachable(server.addresses()[0]), args.bots as usize))
            .context("cannot start the bots")?;
    serve::announce(&server, Some(&admin), true);

    let (began, mut progress) = (Instant::now(), Progress::new());
    let outcome = drive(&mut world, &server, None, |world, events| {
        game.play(world, events);
        let (counters, seconds) = (bots.counters(), began.elapsed().as_secs());
        progress.show(format_args!(
            "{seconds} s: {} players, {} moves seen, {} burnt, {} through the portal, {} violations",
            server.stats().connections(),
            counters.moves_seen,
            game.burnt,
            game.portal_trips,
            counters.violations,
        ));
        !stop.has_come() && args.seconds.is_none_or(|limit| began.elapsed() < limit)
    });
    drop(progress);
    let report = bots.finish();
    report.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
    let rows = [
        ("bots", report.counters.connected),
        ("monsters", game.monsters),
        ("ticks", world.now()),
        ("moves seen", report.counters.moves_seen),
        ("seam crossings", world.stats().iter().map(|shard| shard.migrations).sum()),
        ("bound to the safe zone", game.bound),
        ("burnt by a fire wall", game.burnt),
        ("through the portal", game.portal_trips),
        ("violations", report.counters.violations),
    ];
    let status = finish(outcome, server, world);
    let mut out = std::io::stdout().lock();
    (rows.iter().try_for_each(|(name, count)| writeln!(out, "{name:<23} {count}")))
        .context("cannot print the summary")?;
    Ok(if report.counters.violations > 0 { ExitCode::FAILURE } else { status })
}

/// An address that was asked for must be free. Without one, any port stands in for the usual one.
fn start_at<T>(
    given: Option<SocketAddr>,
    usual_port: u16,
    start: impl Fn(SocketAddr) -> crate::Result<T>,
) -> crate::Result<T> {
    let on_loopback = |port| start((Ipv4Addr::LOCALHOST, port).into());
    given.map_or_else(|| on_loopback(usual_port).or_else(|_| on_loopback(0)), &start)
}
