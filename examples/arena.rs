//! A small, complete game: login, melee, a cone skill, a fire wall, local chat, death and drops.
//!
//! `cargo run --example arena` starts it. Send a name and a newline to port 7399, and the answer is a
//! token for a client on port 7400. Clients walk as in any game, and send these as messages:
//!
//! | Message | Does |
//! |---|---|
//! | `hit ID` | Strikes one who is within reach. |
//! | `sweep X Y` | Strikes all in a cone towards that point. |
//! | `fire X Y` | Lights a wall of fire there. |
//! | `take` | Picks up the gold within reach. |
//! | `say TEXT` | Is heard by those nearby. |
//!
//! A fighter's state is the text `HEALTH GOLD NAME`, and a drop's is its gold.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use nearcast::{
    Audience, Entity, Event, Found, Hazard, Kind, Kinds, Map, MapId, MapOptions, Monster, Pos,
    Rect, Region, Result, Server, Shape, Spawn, Tile, TokenKey, World,
};

const CAMP: Rect = Rect::new(0, 0, 288, 288);
const CAMPFIRE: Pos = Pos::new(144, 144);
const DENS: [Pos; 3] = [Pos::new(1500, 300), Pos::new(1500, 1500), Pos::new(300, 1500)];

const FULL_HEALTH: u32 = 100;
const REACH: u32 = 64;
const SPELL_RANGE: u32 = 256;
const EARSHOT: u32 = 400;
/// Between one fighter's attacks.
const REST_TICKS: u64 = 10;

struct Fighter {
    name: String,
    health: u32,
    gold: u32,
    in_camp: bool,
    ready_at: u64,
}

impl Fighter {
    fn new(name: &str) -> Fighter {
        Fighter { name: name.into(), health: FULL_HEALTH, gold: 10, in_camp: false, ready_at: 0 }
    }

    fn state(&self) -> Vec<u8> {
        format!("{} {} {}", self.health, self.gold, self.name).into_bytes()
    }

    /// Whether it may attack now. If so, it must rest afterwards.
    fn exert(&mut self, now: u64) -> bool {
        let is_ready = !self.in_camp && now >= self.ready_at;
        if is_ready {
            self.ready_at = now + REST_TICKS;
        }
        is_ready
    }
}

/// All that the game knows. Where things are, and who sees them, is the world's business.
pub struct Arena {
    world: World,
    map: MapId,
    key: TokenKey,
    accounts: HashMap<String, u64>,
    fighters: HashMap<u64, Fighter>,
    drops: HashMap<u64, u32>,
    last_id: u64,
}

impl Arena {
    /// Opens the map, with its camp, a wall to hide behind, and wolves.
    pub fn new(mut world: World, key: TokenKey) -> Result<Arena> {
        let mut field = Map::new("arena", 2048, 2048)?;
        field.add_region(Region::rect("camp", CAMP).safe(true))?;
        (8..16).try_for_each(|row| field.set_blocked(Tile::new(16, row), true))?;
        let map = world.open_map(&field, MapOptions::new())?;

        let (accounts, fighters, drops) = Default::default();
        let mut arena = Arena { world, map, key, accounts, fighters, drops, last_id: 0 };
        for den in DENS {
            let id = arena.enlist("wolf");
            let wolf = Spawn::new(id, Kind::Monster, map, den)
                .state(&arena.fighters[&id].state())
                .behaviour(Monster::new())
                .respawn_after(Duration::from_secs(10));
            arena.world.spawn(wolf)?;
        }
        Ok(arena)
    }

    /// Puts a player in the camp, unless it is still in the world, and gives the token for it.
    pub fn log_in(&mut self, name: &str) -> Result<String> {
        let id = self.accounts.get(name).copied().unwrap_or_else(|| self.enlist(name));
        self.accounts.insert(name.into(), id);
        if self.world.entity(id).is_none() {
            let state = self.fighters[&id].state();
            self.world.spawn(Spawn::new(id, Kind::Player, self.map, CAMPFIRE).state(&state))?;
        }
        Ok(self.key.issue(id, Duration::from_secs(60)))
    }

    /// Waits for the next tick, and plays what happened in it.
    pub fn tick(&mut self) -> Result<()> {
        for event in self.world.tick()? {
            // A refusal, such as for one who has just left, spoils only that move.
            if let Err(error) = self.react(event) {
                eprintln!("{error}");
            }
        }
        if let Err(error) = self.let_wolves_bite() {
            eprintln!("{error}");
        }
        Ok(())
    }

    fn react(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Message { entity, bytes, .. } => {
                if let Some(player) = self.world.find(entity) {
                    self.obey(player, &String::from_utf8_lossy(&bytes))?;
                }
            }
            Event::HazardHit { entity, .. } => self.hurt(entity, 10)?,
            Event::RegionEnter { entity, .. } => self.fighter(entity).in_camp = true,
            Event::RegionLeave { entity, .. } => self.fighter(entity).in_camp = false,
            _ => {}
        }
        Ok(())
    }

    fn obey(&mut self, player: Found, order: &str) -> Result<()> {
        let (verb, rest) = order.split_once(' ').unwrap_or((order, ""));
        let now = self.world.now();
        match (verb, rest.parse(), point(rest)) {
            ("hit" | "sweep" | "fire", ..) if !self.fighter(player.entity()).exert(now) => {
                self.tell(player, "not now")
            }
            ("hit", Ok(id), _) => {
                self.strike(player, Shape::circle(player.pos(), REACH), Some(id), 40)
            }
            ("sweep", _, Some(aim)) => {
                self.strike(player, Shape::cone(player.pos(), aim, SPELL_RANGE, 90.0), None, 25)
            }
            ("fire", _, Some(aim)) => self.light_fire(player, aim),
            ("take", ..) => self.take_gold(player),
            ("say", ..) => {
                let line = format!("{}: {rest}", self.fighter(player.entity()).name);
                let nearby = Audience::Area(self.map, Shape::circle(player.pos(), EARSHOT));
                self.world.send(nearby, line.as_bytes())
            }
            _ => self.tell(player, "no such order"),
        }
    }

    /// Hurts the actors in `area`, or `only` one of them, unless a wall shields them.
    fn strike(&mut self, by: Found, area: Shape, only: Option<u64>, damage: u32) -> Result<()> {
        let query = self.world.query(self.map)?;
        let mut victims = query.within(area, Kinds::ACTORS);
        victims.retain(|it| it.id() != by.id() && only.is_none_or(|id| id == it.id()));
        victims.retain(|it| query.line_of_sight(by.pos(), it.pos()));
        if victims.is_empty() {
            return self.tell(by, "missed");
        }
        victims.iter().try_for_each(|victim| self.hurt(victim.entity(), damage))
    }

    fn light_fire(&mut self, caster: Found, at: Pos) -> Result<()> {
        if caster.pos().distance(at) > SPELL_RANGE.into() {
            return self.tell(caster, "missed");
        }
        let wall = Rect::new(at.x - 32, at.y, 65, 1);
        let fire = Hazard::new("fire", wall, Duration::from_secs(8), Duration::from_millis(500));
        self.world.add_hazard(self.map, fire).map(drop)
    }

    fn take_gold(&mut self, player: Found) -> Result<()> {
        let reach = Shape::circle(player.pos(), REACH);
        for item in self.world.query(self.map)?.within(reach, Kind::Item) {
            // The query shows the last tick, so two players can find the same drop. One gets it.
            if let Some(gold) = self.drops.remove(&item.id()) {
                self.fighter(player.entity()).gold += gold;
                self.world.despawn(item.entity())?;
            }
        }
        self.show(player.entity())
    }

    fn let_wolves_bite(&mut self) -> Result<()> {
        let (query, now) = (self.world.query(self.map)?, self.world.now());
        let bite = |wolf: Found| {
            let prey = query.within(Shape::circle(wolf.pos(), REACH), Kind::Player).pop()?;
            self.fighters.get_mut(&wolf.id())?.exert(now).then_some(prey)
        };
        let bitten: Vec<Found> = query.all(Kind::Monster).into_iter().filter_map(bite).collect();
        bitten.iter().try_for_each(|prey| self.hurt(prey.entity(), 5))
    }

    fn hurt(&mut self, victim: Entity, damage: u32) -> Result<()> {
        let Some(found) = self.world.find(victim) else { return Ok(()) };
        let fighter = self.fighter(victim);
        if fighter.in_camp {
            return Ok(());
        }
        fighter.health = fighter.health.saturating_sub(damage);
        if fighter.health == 0 {
            self.die(found)?;
        }
        self.show(victim)
    }

    /// A wolf comes back at its den after a while, and a player at once in the camp.
    fn die(&mut self, victim: Found) -> Result<()> {
        let fighter = self.fighter(victim.entity());
        let (gold, news) = (fighter.gold, format!("{} died", fighter.name));
        fighter.health = FULL_HEALTH;
        if victim.kind() == Kind::Player {
            (fighter.gold, fighter.in_camp) = (0, true);
            self.world.recall(victim.entity())?;
        } else {
            self.world.kill(victim.entity())?;
        }
        if gold > 0 {
            let id = self.new_id();
            let drop = Spawn::new(id, Kind::Item, self.map, victim.pos());
            self.world.spawn(drop.state(gold.to_string().as_bytes()))?;
            self.drops.insert(id, gold);
        }
        self.world.send(Audience::Map(self.map), news.as_bytes())
    }

    /// Those who see the fighter get its new state, and so does whoever meets it later.
    fn show(&mut self, entity: Entity) -> Result<()> {
        let state = self.fighter(entity).state();
        self.world.set_state(entity, &state)
    }

    fn tell(&mut self, player: Found, text: &str) -> Result<()> {
        self.world.send(Audience::Player(player.entity()), text.as_bytes())
    }

    fn fighter(&mut self, entity: Entity) -> &mut Fighter {
        self.fighters.get_mut(&entity.id()).expect("every actor was enlisted")
    }

    fn enlist(&mut self, name: &str) -> u64 {
        let id = self.new_id();
        self.fighters.insert(id, Fighter::new(name));
        id
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

fn point(text: &str) -> Option<Pos> {
    let (x, y) = text.split_once(' ')?;
    Some(Pos::new(x.parse().ok()?, y.parse().ok()?))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
    let key = TokenKey::new(secret)?;
    let world = World::builder().real_time()?;
    let server =
        Server::builder().listen(([127, 0, 0, 1], 7400)).logins(key.clone()).start(&world)?;
    let mut arena = Arena::new(world, key)?;

    // It stands in for your account service, and believes whatever name it is told.
    let desk = TcpListener::bind("127.0.0.1:7399")?;
    println!("logins on {}, clients on {}", desk.local_addr()?, server.addresses()[0]);
    let (arrived, arrivals) = mpsc::sync_channel(64);
    std::thread::spawn(move || {
        for visitor in desk.incoming().flatten() {
            let mut name = String::new();
            let _ = visitor.set_read_timeout(Some(Duration::from_secs(5)));
            if BufReader::new((&visitor).take(32)).read_line(&mut name).is_ok_and(|read| read > 1) {
                let _ = arrived.send((name, visitor));
            }
        }
    });

    loop {
        arena.tick()?;
        for (name, mut visitor) in arrivals.try_iter() {
            let _ = writeln!(visitor, "{}", arena.log_in(name.trim())?);
        }
    }
}
