//! The arena's rules for players, in a game that has nothing but the link to `nearcast serve`.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nearcast::TokenKey;
use parking_lot::FairMutex;

use crate::command::Served;
use crate::peer::{Peer, ids};
use crate::play::{StopOnDrop, play};
use crate::schema::backend::*;
use crate::schema::frame::Kind;
use crate::{PATIENCE, SECRET};

const MAP: &str = "arena";
const CAMP: i32 = 288;

#[derive(Default)]
struct Fighter {
    name: String,
    health: u32,
    gold: u32,
    in_camp: bool,
    ready_at: u64,
}

struct Remote {
    link: Peer,
    fighters: HashMap<u64, Fighter>,
    last_id: u64,
}

fn state(entity: Entity<'_>) -> String {
    String::from_utf8(entity.state().unwrap().bytes().to_vec()).unwrap()
}

impl Remote {
    /// Opens the arena, or takes over the one that is there.
    fn start(address: SocketAddr) -> Remote {
        let mut link = Peer::link(address);
        let opened = ask!(link, MAP, OpenMap(OpenMapArgs { size: Some(&Size::new(2048, 2048)) }));
        if opened.refusal().is_none() {
            let rect = Rect::new(0, 0, CAMP as u32, CAMP as u32);
            let camp = RegionArgs {
                name: link.text("camp"),
                rect: Some(&rect),
                polygon: None,
                safe: true,
            };
            let camp = Some(Region::create(&mut link.out, &camp));
            put!(link, MAP, AddRegion(AddRegionArgs { area: camp }));
        }
        link.settle();
        let all = link.list(0);
        let fighters = all.iter().filter(|it| it.kind() == Kind::Player).map(|player| {
            let (state, at) = (state(*player), player.at().unwrap());
            let [health, gold, name] = Vec::from_iter(state.split(' ')).try_into().unwrap();
            let (health, gold) = (health.parse().unwrap(), gold.parse().unwrap());
            let in_camp = at.x().max(at.y()) < CAMP;
            (player.id(), Fighter { name: name.into(), health, gold, in_camp, ready_at: 0 })
        });
        Remote { fighters: fighters.collect(), last_id: all.last().map_or(0, Entity::id), link }
    }

    fn log_in(&mut self, name: &str) -> String {
        let known = self.fighters.iter().find(|(_, fighter)| fighter.name == name);
        let id = known.map(|(id, _)| *id).unwrap_or_else(|| {
            let fighter =
                Fighter { name: name.into(), health: 100, gold: 10, ..Default::default() };
            let id = self.spawn(Kind::Player, Point::new(144, 144), &format!("100 10 {name}"));
            self.fighters.insert(id, fighter);
            id
        });
        TokenKey::new(SECRET).unwrap().issue(id, PATIENCE)
    }

    fn spawn(&mut self, kind: Kind, at: Point, state: &str) -> u64 {
        self.last_id += 1;
        let (link, about) = (&mut self.link, (self.last_id, MAP));
        put!(
            link,
            about,
            Spawn(SpawnArgs { kind: Some(kind), at: Some(&at), state: link.bytes(state) })
        );
        link.settle();
        self.last_id
    }

    fn tick(&mut self) {
        let last = self.link.tick;
        self.link.until(|link| link.tick > last);
        while let Some(event) = self.link.events.pop_front() {
            let id = event.entity();
            match event.kind() {
                EventKind::RegionEnter => self.fighter(id).in_camp = true,
                EventKind::RegionLeave => self.fighter(id).in_camp = false,
                EventKind::HazardHit => self.hurt(id, 10),
                EventKind::Message => {
                    self.obey(id, str::from_utf8(event.bytes().unwrap().bytes()).unwrap());
                }
                kind => assert_ne!(kind, EventKind::Refused, "{event:?}"),
            }
            self.link.events_done += 1;
        }
        self.link.flush(false);
    }

    fn obey(&mut self, id: u64, order: &str) {
        let (verb, rest) = order.split_once(' ').unwrap_or((order, ""));
        let numbers: Vec<i32> = rest.split(' ').filter_map(|word| word.parse().ok()).collect();
        let ((x, y), now) = (self.link.pos(id), self.link.tick);
        let (at, fighter) = (Point::new(x, y), self.fighter(id));
        if matches!(verb, "hit" | "sweep" | "fire") {
            if fighter.in_camp || now < fighter.ready_at {
                return self.send(id, Audience::Player, "not now");
            }
            fighter.ready_at = now + 10;
        }
        let reach = ShapeArgs { at: Some(&at), radius: 64, ..Default::default() };
        match (verb, &numbers[..]) {
            ("hit", &[only]) => self.strike(id, reach, |victim| victim == only as u64, 40),
            ("sweep", &[x, y]) => {
                let to = Some(&Point::new(x, y));
                let cone = ShapeArgs { form: Form::Cone, to, radius: 256, degrees: 90.0, ..reach };
                self.strike(id, cone, |_| true, 25);
            }
            ("fire", &[x, y]) => {
                let (name, wall) = (self.link.text("fire"), Rect::new(x - 32, y, 65, 1));
                put!(
                    self.link,
                    MAP,
                    AddHazard(AddHazardArgs {
                        name: name,
                        rect: Some(&wall),
                        lasts_ms: 8000,
                        every_ms: 500,
                    })
                );
            }
            ("take", _) => {
                for item in self.within(reach, Kind::Item).entities().unwrap_or_default() {
                    put!(self.link, item.id(), Despawn(DespawnArgs {}));
                    self.fighter(id).gold += state(item).parse::<u32>().unwrap();
                }
                self.show(id);
            }
            ("say", _) => {
                let line = format!("{}: {rest}", fighter.name);
                let (area, payload) = (self.link.circle(&at, 400), self.link.bytes(line));
                put!(
                    self.link,
                    id,
                    Tell(TellArgs { to: Audience::Area, area: area, bytes: payload })
                );
            }
            _ => self.send(id, Audience::Player, "no such order"),
        }
    }

    fn within(&mut self, shape: ShapeArgs<'_>, kind: Kind) -> Answer<'static> {
        ask!(
            self.link,
            MAP,
            Query(QueryArgs {
                question: Question::Within,
                shape: self.link.shape(shape),
                kinds: 1 << kind.0,
                states: true,
            })
        )
    }

    fn strike(
        &mut self,
        by: u64,
        area: ShapeArgs<'_>,
        is_meant: impl Fn(u64) -> bool,
        damage: u32,
    ) {
        let mut victims = ids(self.within(area, Kind::Player));
        victims.retain(|&victim| victim != by && is_meant(victim));
        if victims.is_empty() {
            self.send(by, Audience::Player, "missed");
        }
        victims.into_iter().for_each(|victim| self.hurt(victim, damage));
    }

    fn hurt(&mut self, id: u64, damage: u32) {
        let fighter = self.fighter(id);
        fighter.health = fighter.health.saturating_sub(if fighter.in_camp { 0 } else { damage });
        if fighter.health == 0 {
            let (gold, news) = (fighter.gold, format!("{} died", fighter.name));
            (fighter.health, fighter.gold, fighter.in_camp) = (100, 0, true);
            let (x, y) = self.link.pos(id);
            put!(self.link, id, Recall(RecallArgs {}));
            self.spawn(Kind::Item, Point::new(x, y), &gold.to_string());
            self.send(id, Audience::Map, &news);
        }
        self.show(id);
    }

    fn show(&mut self, id: u64) {
        let Fighter { health, gold, name, .. } = &self.fighters[&id];
        let state = self.link.bytes(format!("{health} {gold} {name}"));
        put!(self.link, id, SetState(SetStateArgs { state: state }));
    }

    fn send(&mut self, id: u64, to: Audience, text: &str) {
        put!(self.link, id, Tell(TellArgs { to: to, bytes: self.link.bytes(text) }));
    }

    fn fighter(&mut self, id: u64) -> &mut Fighter {
        self.fighters.get_mut(&id).unwrap()
    }
}

#[test]
fn bots_play_the_arena_through_the_link_with_a_restart_of_the_game_in_the_fight() {
    let served = Served::start();
    let (game, is_over) = (FairMutex::new(Remote::start(served.backend)), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                game.lock().tick();
            }
        });
        let _stop = StopOnDrop(&is_over);
        let restart = || {
            let mut game = game.lock();
            *game = Remote::start(served.backend);
        };
        play(served.clients, |name| game.lock().log_in(name), restart);
    });
}
