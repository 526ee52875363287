//! `nearcast demo`: a small game on the built-in maps, with all that there is to watch.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::listen;
use super::process::StopSignal;
use super::{Context, Failure, Progress, serve};
use crate::tools::bots::{Bots, Options};
use crate::{Admin, Entity, Event, Hazard, Kind, Map, MapId, MapOptions, Rect, Server, World};

/// Where the fire walls go up in turn, in tiles: on a bridge, in the woods, in the ruins' gate.
const FIRES: [(i32, i32, u32, u32); 4] =
    [(99, 59, 2, 3), (38, 24, 18, 2), (116, 89, 2, 4), (118, 52, 2, 14)];
const FIRE_EVERY: Duration = Duration::from_secs(5);
const FIRE_LASTS: Duration = Duration::from_secs(14);

/// Run a server with monsters and bots, to watch and play in a browser
///
/// It listens on loopback, on free ports where the usual ones are taken. At the end the bots check
/// each other's views, and the exit status is 1 after a violation.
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
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut world = World::builder().shards(args.shards).real_time()?;
    let mut game = Game::open(&mut world, args.bots)?;
    let admin = on_port_or_any(listen::ADMIN_PORT, |at| Admin::builder(at).start(&world))?;
    let server = on_port_or_any(listen::CLIENT_PORT, |at| {
        let pages = listen::origins_of(admin.address());
        Server::builder()
            .listen(at)
            .websocket((at.ip(), 0), pages)
            .guests(game.meadow)
            .start(&world)
    })?;
    admin.watch(&server);
    let stop = StopSignal::install()?;
    let bots = Bots::start(Options::new(server.addresses()[0], args.bots as usize))
        .context("cannot start the bots")?;
    serve::announce(&server, Some(&admin), true);

    let (began, mut progress) = (Instant::now(), Progress::new());
    let outcome = serve::drive(&mut world, &server, None, |world, events| {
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
    let status = serve::finish(outcome, server, world);
    let mut out = std::io::stdout().lock();
    (rows.iter().try_for_each(|(name, count)| writeln!(out, "{name:<23} {count}")))
        .context("cannot print the summary")?;
    Ok(if report.counters.violations > 0 { ExitCode::FAILURE } else { status })
}

fn on_port_or_any<T>(
    port: u16,
    start: impl Fn(SocketAddr) -> crate::Result<T>,
) -> crate::Result<T> {
    start((Ipv4Addr::LOCALHOST, port).into()).or_else(|_| start((Ipv4Addr::LOCALHOST, 0).into()))
}

/// The part that a real game would write: what follows from the world's events.
struct Game {
    map: Map,
    meadow: MapId,
    rng: fastrand::Rng,
    next_fire: Instant,
    fires: usize,
    bots: u32,
    joined: u32,
    monsters: u64,
    bound: u64,
    burnt: u64,
    portal_trips: u64,
}

impl Game {
    fn open(world: &mut World, bots: u32) -> crate::Result<Game> {
        let (map, cave) = (Map::demo(), Map::demo_cave());
        // Small blocks, so that a window is a good deal smaller than the map and seams move finely.
        let options = MapOptions::new().sight(crate::Sight::new((192, 192), (3, 2))).populate(true);
        let meadow = world.open_map(&map, options.clone())?;
        world.open_map(&cave, options.shards(1))?;
        let areas = map.spawn_areas().iter().chain(cave.spawn_areas());
        Ok(Game {
            monsters: areas.map(|area| u64::from(area.count())).sum(),
            map,
            meadow,
            rng: fastrand::Rng::new(),
            next_fire: Instant::now(),
            fires: 0,
            bots,
            joined: 0,
            bound: 0,
            burnt: 0,
            portal_trips: 0,
        })
    }

    fn play(&mut self, world: &mut World, events: Vec<Event>) {
        let lit = self.light_fire(world);
        let outcomes = events.into_iter().map(|event| self.follow(world, event));
        // An entity may have left since its event, which is no fault.
        for refusal in outcomes.chain([lit]).filter_map(Result::err) {
            tracing::debug!("{refusal}");
        }
    }

    fn follow(&mut self, world: &mut World, event: Event) -> crate::Result<()> {
        match event {
            Event::Joined { entity } => return self.welcome(world, entity),
            Event::SafeZoneBound { .. } => self.bound += 1,
            Event::Portal { .. } => self.portal_trips += 1,
            Event::HazardHit { entity, .. } => {
                self.burnt += 1;
                let kind = world.query(self.meadow)?.get(entity).map(|found| found.kind());
                match kind {
                    Some(Kind::Monster) => world.kill(entity)?,
                    Some(Kind::Player) => world.recall(entity)?,
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Bots walk at random, so some start where there is something to walk into. People, who come
    /// after them, start in the town.
    fn welcome(&mut self, world: &mut World, player: Entity) -> crate::Result<()> {
        self.joined = self.joined.saturating_add(1);
        let town = self.map.regions().iter().find(|it| it.is_safe()).map(|it| it.bounds());
        let start = match self.joined % 20 {
            _ if self.joined > self.bots => town,
            1 => self.map.portals().first().map(|portal| {
                let Rect { x, y, width, height } = portal.area();
                Rect::new(x - 64, y, 64, height.max(width))
            }),
            2..=6 => town,
            _ => None,
        };
        let spot = start.and_then(|area| self.map.terrain().free_spot(&mut self.rng, Some(area)));
        spot.map_or(Ok(()), |spot| world.teleport(player, spot))
    }

    fn light_fire(&mut self, world: &mut World) -> crate::Result<()> {
        if Instant::now() < self.next_fire {
            return Ok(());
        }
        self.fires += 1;
        self.next_fire = Instant::now() + FIRE_EVERY;
        let ((x, y, width, height), (tile, _)) =
            (FIRES[self.fires % FIRES.len()], self.map.tile_size());
        let rect = Rect::new(x * tile as i32, y * tile as i32, width * tile, height * tile);
        let fire = Hazard::new("fire wall", rect, FIRE_LASTS, Duration::from_secs(1));
        world.add_hazard(self.meadow, fire).map(drop)
    }
}
