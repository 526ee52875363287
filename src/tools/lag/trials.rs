//! Four players behind one proxy, drawn at 60 frames a second: one wanders among walls, one walks into
//! a door, and one watches another and an NPC on a road.

use std::error::Error;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use super::proxy::Proxy;
use crate::client::{Player, Point};
use crate::{Dir, Entity, Kind, Map, MapId, MapOptions, Mode, Pos, Server, Spawn, Tile};
use crate::{TokenKey, World};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const FRAME: Duration = Duration::from_micros(16_667);
/// For the terrain to come and the clock to settle.
const SETTLING: Duration = Duration::from_millis(1500);
/// In px/s.
const WALK: f64 = 160.0;
const DOOR: Tile = Tile::new(4, 0);
const DOOR_X: i32 = 32 * DOOR.x;
const BEFORE_THE_DOOR: Pos = Pos::new(DOOR_X - 64, 16);
/// How long the walker pushes against the shut door, and then stands.
const PUSHING: Duration = Duration::from_millis(800);

/// Times are in milliseconds.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) frames: u64,
    /// Those with a free way ahead.
    pub(crate) key_presses: u64,
    pub(crate) moved_in_that_frame: u64,
    pub(crate) frames_at_a_wall: u64,
    pub(crate) corrections: u64,
    /// For each door: its corrections, and the time until the client was on the server's side for good.
    pub(crate) doors: Vec<(u64, f64)>,
    /// Doors after which the two did not end on the same pixel.
    pub(crate) disagreements: u64,
    pub(crate) others_drawn: u64,
    pub(crate) backwards: u64,
    /// Frames in which another was drawn at over twice its speed.
    pub(crate) jumps: u64,
    pub(crate) standstills: u64,
    pub(crate) clock_errors: Vec<f64>,
    pub(crate) round_trips: Vec<f64>,
    pub(crate) violations: u64,
}

struct Actor {
    entity: Entity,
    player: Player,
}

impl Actor {
    /// Returns how many corrections came.
    fn listen(&mut self, tally: &mut Tally) -> Outcome<u64> {
        let mut corrections = 0;
        while let Some((update, _)) = self.player.poll()? {
            corrections += u64::from(update.correction.is_some());
            tally.violations += u64::from(update.violation.is_some());
        }
        Ok(corrections)
    }

    fn drawn(&self) -> Point {
        self.player.position(self.entity.id()).unwrap_or_default()
    }
}

struct Wanderer {
    actor: Actor,
    walls: Map,
    key: Option<(Dir, Mode)>,
    frames_left: u32,
    rng: fastrand::Rng,
}

impl Wanderer {
    fn play(&mut self, elapsed: Duration, tally: &mut Tally) -> Outcome {
        tally.corrections += self.actor.listen(tally)?;
        let is_pressed = self.frames_left == 0;
        if is_pressed {
            let mode = if self.rng.bool() { Mode::Walk } else { Mode::Run };
            self.key = Dir::from_index(self.rng.u8(..9)).map(|dir| (dir, mode));
            self.frames_left = self.rng.u32(3..60);
        }
        self.frames_left -= 1;
        let ((dx, dy), mode) = self.key.map_or(((0, 0), Mode::Walk), |it| (it.0.offset(), it.1));
        let (before, from) = (self.actor.drawn(), self.actor.player.pos());
        self.actor.player.walk((dx.into(), dy.into()), mode, elapsed);
        let is_free = self.walls.can_walk(from, Pos::new(from.x + 8 * dx, from.y + 8 * dy));
        tally.frames_at_a_wall += u64::from(!is_free);
        if is_pressed && is_free && self.key.is_some() {
            let after = self.actor.drawn();
            let gained =
                (after.x - before.x) * f64::from(dx) + (after.y - before.y) * f64::from(dy);
            tally.key_presses += 1;
            tally.moved_in_that_frame += u64::from(gained > 0.0);
        }
        Ok(())
    }
}

/// The door shuts when the walker, on its own screen, has just stepped through.
struct DoorWalker {
    actor: Actor,
    hall: MapId,
    /// When it shut, the corrections since, and when the walker was last beyond it.
    shut: Option<(Instant, u64, Instant)>,
    is_sent_back: bool,
}

impl DoorWalker {
    fn play(&mut self, world: &mut World, elapsed: Duration, tally: &mut Tally) -> Outcome {
        let was_beyond = self.actor.player.pos().x >= DOOR_X;
        let (corrections, now) = (self.actor.listen(tally)?, Instant::now());
        let player = &mut self.actor.player;
        self.is_sent_back &= player.pos() != BEFORE_THE_DOOR;
        let rests = self.is_sent_back || self.shut.is_some_and(|it| now - it.0 > PUSHING);
        player.walk((if rests { 0.0 } else { 1.0 }, 0.0), Mode::Walk, elapsed);
        let Some((at, count, beyond)) = &mut self.shut else {
            tally.corrections += corrections;
            if player.pos().x >= DOOR_X + 8 && !self.is_sent_back {
                world.set_tile(self.hall, DOOR, true)?;
                self.shut = Some((now, 0, now));
            }
            return Ok(());
        };
        *count += corrections;
        if was_beyond {
            *beyond = now;
        }
        if now - *at > 2 * PUSHING {
            let truth = world.find(self.actor.entity).map(|found| found.pos());
            // Unless the step was quicker than the door, which then shut behind the walker.
            if truth.is_none_or(|truth| truth.x < DOOR_X) {
                tally.doors.push((*count, (*beyond - *at).as_secs_f64() * 1e3));
            }
            tally.disagreements += u64::from(truth != Some(player.pos()));
            world.set_tile(self.hall, DOOR, false)?;
            world.teleport(self.actor.entity, BEFORE_THE_DOOR)?;
            (self.shut, self.is_sent_back) = (None, true);
        }
        Ok(())
    }
}

/// All go east.
struct Road {
    watcher: Actor,
    mate: Actor,
    npc: Entity,
    /// When the watcher last drew, and how far east the mate and the NPC were.
    last: Option<(Instant, [f64; 2])>,
}

impl Road {
    fn play(&mut self, world: &World, elapsed: Duration, tally: &mut Tally) -> Outcome {
        for actor in [&mut self.mate, &mut self.watcher] {
            tally.corrections += actor.listen(tally)?;
            actor.player.walk((1.0, 0.0), Mode::Walk, elapsed);
        }
        let (player, now) = (&self.watcher.player, Instant::now());
        let others = [self.mate.entity, self.npc];
        let drawn = others.map(|it| player.position(it.id()).map_or(f64::NAN, |at| at.x));
        if let Some((then, before)) = self.last.replace((now, drawn)) {
            let most = 2.0 * WALK * (now - then).as_secs_f64() + 1.0;
            for (x, before) in drawn.into_iter().zip(before).filter(|it| it.0 > 16.0) {
                tally.others_drawn += 1;
                tally.backwards += u64::from(x < before);
                tally.jumps += u64::from(x - before > most);
                tally.standstills += u64::from(x == before);
            }
        }
        // The client's estimate lies between two readings of the server's clock.
        let (before, tick, after) = (world.micros(), player.server_tick(), world.micros());
        let estimate = tick * world.tick_length().as_secs_f64() * 1e6;
        let error = estimate - estimate.clamp(before as f64, after.max(before) as f64);
        tally.clock_errors.push(error.abs() / 1e3);
        tally.round_trips.extend(player.round_trip().map(|it| it.as_secs_f64() * 1e3));
        Ok(())
    }
}

/// Every fifth tile is a wall, but for the one in the middle.
fn ruins(rng: &mut fastrand::Rng) -> Outcome<Map> {
    let mut map = Map::new("ruins", 4096, 4096)?;
    for tile in (0..128 * 128).map(|at| Tile::new(at % 128, at / 128)) {
        map.set_blocked(
            tile,
            rng.u8(..5) == 0 && tile.x.abs_diff(64).max(tile.y.abs_diff(64)) > 1,
        )?;
    }
    Ok(map)
}

/// Plays for `length`, which is an hour at most. `on_frame` is told how long it has played.
pub(crate) fn measure(
    length: Duration,
    (round_trip, jitter): (Duration, Duration),
    mut on_frame: impl FnMut(Duration),
) -> Outcome<Tally> {
    let (mut rng, mut secret) = (fastrand::Rng::with_seed(1), [0; 32]);
    getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
    let (key, walls) = (TokenKey::new(secret)?, ruins(&mut rng)?);
    let mut world = World::builder().checksum_every(10).real_time()?;
    let ruins = world.open_map(&walls, MapOptions::new())?;
    let hall = world.open_map(&Map::new("hall", 1024, 32)?, MapOptions::new())?;
    let road = world.open_map(&Map::new("road", 1 << 20, 96)?, MapOptions::new())?;
    let server = Server::builder().listen((Ipv4Addr::LOCALHOST, 0)).io_threads(1);
    let server = server.logins(key.clone()).start(&world)?;
    let proxy = Proxy::start(server.addresses()[0], round_trip, jitter)?;

    let mut join = |id, map, pos| -> Outcome<Actor> {
        let entity = world.spawn(Spawn::new(id, Kind::Player, map, pos))?;
        let player = Player::builder().token(key.issue(id, Duration::from_secs(60)));
        Ok(Actor { entity, player: player.connect(proxy.address())? })
    };
    let actor = join(1, ruins, Pos::new(2064, 2064))?;
    let mut wanderer = Wanderer { actor, walls, key: None, frames_left: 0, rng };
    let actor = join(2, hall, BEFORE_THE_DOOR)?;
    let mut walker = DoorWalker { actor, hall, shut: None, is_sent_back: false };
    let (watcher, mate) = (join(3, road, Pos::new(16, 16))?, join(4, road, Pos::new(16, 48))?);
    let npc = world.spawn(Spawn::new(5, Kind::Npc, road, Pos::new(16, 80)))?;
    for other in [mate.entity, npc] {
        world.pin(watcher.entity, other, true)?;
    }
    let mut road = Road { watcher, mate, npc, last: None };

    let (mut tally, settled) = (Tally::default(), Instant::now() + SETTLING + 2 * round_trip);
    while Instant::now() < settled {
        for actor in [&mut wanderer.actor, &mut walker.actor, &mut road.watcher, &mut road.mate] {
            actor.listen(&mut tally)?;
        }
        std::thread::sleep(FRAME);
    }
    world.walk_to(npc, Pos::new((1 << 20) - 16, 80))?;
    let mut game = world.try_clone()?;
    let began = Instant::now();
    std::thread::scope(|scope| {
        // The events are of no use here, but must be taken.
        scope.spawn(|| while began.elapsed() < length && world.tick().is_ok() {});
        let mut last = began;
        while last - began < length {
            std::thread::sleep((last + FRAME).saturating_duration_since(Instant::now()));
            let now = Instant::now();
            let elapsed = now - std::mem::replace(&mut last, now);
            tally.frames += 1;
            wanderer.play(elapsed, &mut tally)?;
            walker.play(&mut game, elapsed, &mut tally)?;
            road.play(&game, elapsed, &mut tally)?;
            on_frame(now - began);
        }
        Ok(tally)
    })
}
