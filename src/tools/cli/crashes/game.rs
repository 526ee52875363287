//! A game whose whole state follows from the number of its last turn, so any save can be checked.
//!
//! A turn is one batch, and the id of its last request. It gives every runner a new state and place.

#![allow(clippy::needless_update, reason = "the schema's tables only grow")]

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::link::{Head, Link};
use super::server::{Addresses, Server};
use crate::client::Client;
use crate::tools::cli::{Context, Failure};
use crate::wire::generated::backend::{self as schema, Body, EventKind, Point, Report, Size};
use crate::wire::generated::frame::Kind;

const RUNNERS: u64 = 32;
const MAPS: [&str; 2] = ["east", "west"];
const SIDE: u32 = 8192;
/// The game asks for a save in one turn of this many, besides those that the server makes by itself.
const ASKS_EVERY: u64 = 37;
const MADE_UP: u64 = 1 << 63;

/// Runners cross seams in most turns, and change maps in every fourth. Items stay.
fn place(id: u64, turn: u64) -> (&'static str, Point) {
    let turn = if id <= RUNNERS { turn } else { 0 };
    let [x, y] = [id * 61, id * 127 + turn * 3001].map(|it| (it % u64::from(SIDE)) as i32);
    (MAPS[((id + turn) / 4 % 2) as usize], Point::new(x, y))
}

macro_rules! expect {
    ($holds:expr, $($fault:tt)*) => {
        if !$holds {
            return Err(Failure::new(format_args!($($fault)*)));
        }
    };
}

#[derive(Default)]
pub(super) struct Game {
    entities: u64,
    turn: u64,
    /// When each turn of the last run was sent.
    sent: HashMap<u64, Instant>,
    killed: Option<Instant>,
    durable_turn: u64,
    last_tick: u64,
    last_guest: u64,
    monsters: Option<usize>,
    pub(super) restores: u32,
    /// From sending a save's last turn until hearing that it is durable.
    pub(super) longest_write: Duration,
    /// From sending the first turn that a restore lacked until the kill.
    pub(super) most_lost: Duration,
}

impl Game {
    pub(super) fn new(items: u32) -> Game {
        Game { entities: RUNNERS + u64::from(items), ..Game::default() }
    }

    /// Links to a server that has just started, and checks its world.
    pub(super) fn join(&mut self, server: &Server, at: Addresses) -> Result<Link, Failure> {
        let mut link = Link::connect(at.backend, &server.secret).context("cannot link")?;
        self.check_welcome(link.receive()?)?;
        let guest = Client::connect(at.clients, None).context("a guest cannot join")?;
        let guest = guest.view().me().map_or(0, |me| me.id);
        expect!(guest > self.last_guest, "guest {guest} came after guest {}", self.last_guest);
        self.last_guest = guest;
        self.check_entities(&mut link)?;
        Ok(link)
    }

    fn check_welcome(&mut self, report: Report<'_>) -> Result<(), Failure> {
        let welcome = report.welcome().ok_or_else(|| Failure::new("there was no welcome"))?;
        let (tick, turn) = (welcome.tick(), welcome.restored().map_or(0, |it| it.request()));
        expect!(tick >= self.last_tick, "tick {tick} came after tick {}", self.last_tick);
        let known = self.durable_turn..=self.turn;
        expect!(known.contains(&turn), "turn {turn} was restored, not one of {known:?}");
        if let Some(restored) = welcome.restored() {
            expect!(restored.passed_over() == 0, "a save was damaged");
            let bytes = restored.bytes().unwrap_or_default().bytes();
            let asked = bytes.try_into().map_or(0, u64::from_le_bytes);
            expect!(asked == turn - turn % ASKS_EVERY, "turn {turn} has the bytes of turn {asked}");
            self.restores += 1;
        }
        if let Some((sent, killed)) = self.sent.get(&(turn + 1)).zip(self.killed) {
            self.most_lost = self.most_lost.max(killed.saturating_duration_since(*sent));
        }
        (self.turn, self.durable_turn) = (turn, turn);
        self.sent.clear();
        Ok(())
    }

    fn check_entities(&mut self, link: &mut Link) -> Result<(), Failure> {
        let (turn, mut after, mut own, mut monsters) = (self.turn, None, 0, 0);
        link.put(Head::default(), Body::Settle, |out| schema::Settle::create(out, &<_>::default()));
        // Under the last turn's id, so that saves go on naming that. Before any, there is nothing to list.
        let mut has_more = turn > 0;
        while has_more {
            link.put(Head { id: turn, ..Head::default() }, Body::ListEntities, |out| {
                schema::ListEntities::create(out, &schema::ListEntitiesArgs { after, count: 0 })
            });
            link.send()?;
            let page = loop {
                let report = link.receive()?;
                self.hear(report)?;
                if let Some(page) = report.answers().and_then(|all| all.iter().next()) {
                    break page;
                }
            };
            for found in page.entities().unwrap_or_default() {
                let id = *after.insert(found.id());
                if id >= MADE_UP {
                    monsters += usize::from(found.kind() == Kind::Monster);
                    continue;
                }
                own += 1;
                let (map, at) = place(id, turn);
                let state = if id <= RUNNERS { &turn.to_le_bytes()[..] } else { &[] };
                let is_right = (found.map(), found.at()) == (Some(map), Some(&at))
                    && found.state().unwrap_or_default().bytes() == state;
                expect!(is_right, "turn {turn} leaves entity {id} on {map} at {at:?}: {found:?}");
            }
            has_more = page.more();
        }
        if turn > 0 {
            expect!(own == self.entities, "{own} entities came back, of {}", self.entities);
            let first = *self.monsters.get_or_insert(monsters);
            expect!(monsters == first, "{monsters} monsters came back, of {first}");
        }
        Ok(())
    }

    /// Takes a turn in each tick, until `is_done` or the link breaks.
    pub(super) fn play(
        &mut self,
        link: &mut Link,
        is_done: fn(&Game) -> bool,
    ) -> Result<(), Failure> {
        while !is_done(self)
            && let Ok(report) = link.receive()
        {
            self.hear(report)?;
            if report.tick() != 0 {
                self.turn += 1;
                self.put_turn(link);
                self.sent.insert(self.turn, Instant::now());
                // The reports that came before the kill are still to be read.
                let _ = link.send();
            }
        }
        Ok(())
    }

    pub(super) fn has_been_saved(&self) -> bool {
        self.durable_turn > 0
    }

    pub(super) fn note_kill(&mut self, moment: Instant) {
        self.killed = Some(moment);
    }

    fn hear(&mut self, report: Report<'_>) -> Result<(), Failure> {
        if report.tick() != 0 {
            let (tick, last) = (report.tick(), self.last_tick);
            expect!(tick > last, "tick {tick} came after tick {last}");
            self.last_tick = tick;
        }
        if let Some(saved) = report.saved().filter(|it| it.request() > self.durable_turn) {
            self.durable_turn = saved.request();
            let time = self.sent.get(&saved.request()).map(Instant::elapsed);
            self.longest_write = self.longest_write.max(time.unwrap_or_default());
        }
        expect!(report.save_failed().is_none(), "{:?}", report.save_failed());
        let (answers, events) = (report.answers(), report.events());
        let at_once = answers.iter().flatten().filter_map(|it| it.refusal());
        let later = events.iter().flatten().filter(|it| it.kind() == EventKind::Refused);
        let refusal = at_once.chain(later.filter_map(|it| it.refusal())).next();
        expect!(refusal.is_none(), "in turn {}: {refusal:?}", self.turn);
        Ok(())
    }

    fn put_turn(&self, link: &mut Link) {
        let turn = self.turn;
        if turn == 1 {
            self.put_world(link);
        }
        for entity in 1..=RUNNERS {
            let (map, to) = place(entity, turn);
            link.put(Head { id: 0, entity, map: Some(map) }, Body::Teleport, |out| {
                schema::Teleport::create(
                    out,
                    &schema::TeleportArgs { to: Some(&to), ..<_>::default() },
                )
            });
            let id = if entity == RUNNERS { turn } else { 0 };
            link.put(Head { id, entity, map: None }, Body::SetState, |out| {
                let state = Some(out.create_vector(&turn.to_le_bytes()));
                schema::SetState::create(out, &schema::SetStateArgs { state, ..<_>::default() })
            });
        }
        if turn.is_multiple_of(ASKS_EVERY) {
            link.put(Head::default(), Body::Save, |out| {
                let bytes = Some(out.create_vector(&turn.to_le_bytes()));
                schema::Save::create(out, &schema::SaveArgs { bytes })
            });
        }
    }

    fn put_world(&self, link: &mut Link) {
        for map in MAPS {
            link.put(Head { map: Some(map), ..Head::default() }, Body::OpenMap, |out| {
                let size = Some(&Size::new(SIDE, SIDE));
                schema::OpenMap::create(out, &schema::OpenMapArgs { size, ..<_>::default() })
            });
        }
        for entity in 1..=self.entities {
            let (map, at) = place(entity, 0);
            let kind = Some(if entity <= RUNNERS { Kind::Npc } else { Kind::Item });
            link.put(Head { id: 0, entity, map: Some(map) }, Body::Spawn, |out| {
                schema::Spawn::create(
                    out,
                    &schema::SpawnArgs { kind, at: Some(&at), ..<_>::default() },
                )
            });
        }
    }
}
