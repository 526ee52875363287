//! A game that gives a real-time world random commands, and writes each in the ledger.

use fastrand::Rng;

use super::client::{Client, LETTER, POST};
use super::ledger::{BLOCK, Fact, Spot, Track};
use super::{Fault, Tally};
use crate::base::entity::{Entity, Kind, MapId};
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::engine::cells::Sight;
use crate::engine::op::Audience;
use crate::engine::op::Spawn;
use crate::map::Map;
use crate::world::{MapOptions, World};

/// An id gets no more commands while this many of its facts are open.
const MOST_OPEN: usize = 64;

/// A map, in blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arena {
    pub(crate) columns: i32,
    pub(crate) rows: i32,
    pub(crate) radius: i32,
    pub(crate) strips: usize,
    pub(crate) queue: usize,
}

/// What the game keeps of one id.
#[derive(Clone, Copy, Default)]
pub(super) struct Role {
    pub(super) entity: Option<Entity>,
    /// Messages sent to its client in this life.
    pub(super) letters: u64,
    /// Messages sent in its name over all its lives, which come back as events.
    pub(super) echoes: u64,
}

pub(crate) struct Game {
    pub(crate) world: World,
    pub(crate) rng: Rng,
    pub(crate) tally: Tally,
    /// Has the last word on each spawn.
    pub(crate) dress: Box<dyn Fn(Spawn) -> Spawn>,
    pub(super) maps: Vec<MapId>,
    pub(super) arenas: Vec<Arena>,
    pub(super) radii: Vec<i32>,
    pub(super) roles: Vec<Role>,
    pub(super) tracks: Vec<Track>,
    /// The lowest ids are players.
    pub(super) clients: Vec<Client>,
    /// For each entity, the numbers of the echoes that have not come back.
    pub(super) echoes: rustc_hash::FxHashMap<Entity, std::ops::Range<u64>>,
    /// A post, and a player that gets it if that stay of its lasts.
    pub(crate) owed_posts: Vec<(u64, usize, u32)>,
    posts: u64,
}

fn message(kind: u8, number: u64) -> [u8; 9] {
    let mut bytes = [kind; 9];
    bytes[1..].copy_from_slice(&number.to_le_bytes());
    bytes
}

impl Game {
    pub(crate) fn new(
        mut world: World,
        arenas: &[Arena],
        (players, ids): (usize, usize),
        rng: Rng,
    ) -> Result<Game, Fault> {
        let mut maps = Vec::new();
        for (index, arena) in arenas.iter().enumerate() {
            let size = ((arena.columns * BLOCK) as u32, (arena.rows * BLOCK) as u32);
            let sight = Sight::new(
                (BLOCK as u32, BLOCK as u32),
                (arena.radius as u32, arena.radius as u32),
            );
            let options = MapOptions::new().sight(sight).shards(arena.strips).queue(arena.queue);
            maps.push(world.open_map(&Map::new(index.to_string(), size.0, size.1)?, options)?);
        }
        Ok(Game {
            world,
            rng,
            tally: Tally::default(),
            dress: Box::new(|spawn| spawn),
            maps,
            arenas: arenas.to_vec(),
            radii: arenas.iter().map(|arena| arena.radius).collect(),
            roles: vec![Role::default(); ids],
            tracks: (0..ids).map(|_| Track::new()).collect(),
            clients: (0..players).map(|_| Client::default()).collect(),
            echoes: rustc_hash::FxHashMap::default(),
            owed_posts: Vec::new(),
            posts: 0,
        })
    }

    /// One random command for one of the first `cast` ids.
    pub(crate) fn play(&mut self, cast: usize) -> Result<(), Fault> {
        let id = self.rng.usize(..cast);
        self.attempt(id, |game| match game.roles[id].entity {
            None => {
                let map = game.rng.usize(..game.maps.len());
                game.spawn(id, map)
            }
            Some(entity) => game.command(id, entity, cast),
        })
    }

    /// Teleports `id` to anywhere on the first map, which it never leaves.
    pub(crate) fn scatter(&mut self, id: usize) -> Result<(), Fault> {
        self.attempt(id, |game| match game.roles[id].entity {
            None => game.spawn(id, 0),
            Some(entity) => game.teleport(id, entity, Game::anywhere),
        })
    }

    /// Puts each of a map's seams up to `reach` strips from its even place, so that some meet or cross.
    pub(crate) fn move_seams(&mut self, map: usize, reach: i32) -> Result<(), Fault> {
        let Arena { rows, strips, .. } = self.arenas[map];
        let strip = rows * BLOCK / strips as i32;
        let height = |seam: i32| self.rng.i32((seam - reach) * strip..=(seam + reach) * strip);
        let heights: Vec<i32> = (1..strips as i32).map(height).collect();
        Ok(self.world.set_seams(self.maps[map], &heights)?)
    }

    fn attempt(
        &mut self,
        id: usize,
        act: impl FnOnce(&mut Game) -> Result<()>,
    ) -> Result<(), Fault> {
        if self.tracks[id].open_facts() >= MOST_OPEN {
            return Ok(());
        }
        match act(self) {
            Ok(()) => self.tally.commands += 1,
            Err(Error::Busy) => self.tally.full_queues += 1,
            Err(error) => return Err(format!("a command for {id} was refused: {error}").into()),
        }
        Ok(())
    }

    fn command(&mut self, id: usize, entity: Entity, cast: usize) -> Result<()> {
        let is_player = id < self.clients.len();
        match self.rng.u32(..100) {
            0..4 => self.despawn(id, entity),
            4..10 => self.change_map(id, entity),
            10..18 => self.teleport(id, entity, Game::anywhere),
            18..32 => self.teleport(id, entity, Game::by_a_seam),
            32..48 => self.change_sight(id, entity, cast),
            48..56 => self.echo(id, entity),
            56..66 if is_player => {
                let bytes = message(LETTER, self.roles[id].letters);
                self.world.send(Audience::Player(entity), &bytes)?;
                self.roles[id].letters += 1;
                Ok(())
            }
            66..70 => self.post(id, entity),
            _ => self.walk(id, entity),
        }
    }

    fn spawn(&mut self, id: usize, map: usize) -> Result<()> {
        let (last, pos) = (self.tracks[id].last(), self.fresh_pos(id, map, Game::by_a_seam));
        let kind = if id < self.clients.len() { Kind::Player } else { Kind::Npc };
        let (life, stay) = (last.life + 1, last.stay + 1);
        let spawn = Spawn::new(id as u64, kind, self.maps[map], pos);
        let spawn = if life > 1 { spawn.state(&life.to_le_bytes()) } else { spawn };
        self.roles[id].entity = Some(self.world.spawn((self.dress)(spawn))?);
        self.roles[id].letters = 0;
        self.tracks[id].push(Fact::spawned(Spot { map, pos }, life, stay));
        self.tally.reused_ids += u64::from(life > 1);
        Ok(())
    }

    fn despawn(&mut self, id: usize, entity: Entity) -> Result<()> {
        let last = self.tracks[id].last();
        self.world.despawn(entity)?;
        self.roles[id].entity = None;
        self.tracks[id].amend(|fact| fact.spot = None);
        match last.spot.filter(|_| self.rng.bool()) {
            Some(spot) => self.spawn(id, spot.map),
            None => Ok(()),
        }
    }

    fn change_map(&mut self, id: usize, entity: Entity) -> Result<()> {
        let map = self.rng.usize(..self.maps.len());
        let pos = self.fresh_pos(id, map, Game::by_a_seam);
        self.world.change_map(entity, self.maps[map], pos)?;
        if !self.tracks[id].last().is_on(map) {
            self.tracks[id].amend(|fact| (fact.spot, fact.stay) = (None, fact.stay + 1));
            self.tally.map_changes += 1;
        }
        self.tracks[id].amend(|fact| fact.spot = Some(Spot { map, pos }));
        Ok(())
    }

    fn spot_of(&self, id: usize) -> Spot {
        self.tracks[id].last().spot.expect("an entity that takes commands ends up on a map")
    }

    fn teleport(
        &mut self,
        id: usize,
        entity: Entity,
        pick: fn(&mut Game, usize) -> Pos,
    ) -> Result<()> {
        let map = self.spot_of(id).map;
        let pos = self.fresh_pos(id, map, pick);
        self.world.teleport(entity, pos)?;
        self.tracks[id].amend(|fact| fact.spot = Some(Spot { map, pos }));
        Ok(())
    }

    fn walk(&mut self, id: usize, entity: Entity) -> Result<()> {
        let Spot { map, pos: from } = self.spot_of(id);
        let pos = self.fresh_pos(id, map, |game, _| {
            Pos::new(from.x + game.rng.i32(-40..=40), from.y + game.rng.i32(-56..=56))
        });
        self.world.place(entity, pos)?;
        self.tracks[id].amend(|fact| fact.spot = Some(Spot { map, pos }));
        Ok(())
    }

    fn change_sight(&mut self, id: usize, entity: Entity, cast: usize) -> Result<()> {
        match self.rng.u32(..if id < self.clients.len() { 4 } else { 1 }) {
            0 => {
                let mut mask = || [1, 1, 1, 1, 2, 3, 3, 0][self.rng.usize(..8)];
                let (is_in, sees): (u8, u8) = (mask(), mask());
                self.world.set_layers(entity, is_in.into(), sees.into())?;
                self.tracks[id].amend(|fact| (fact.is_in, fact.sees) = (is_in, sees));
            }
            1 => {
                let cap =
                    [None, None, None, Some(0), Some(2), Some(5), Some(24)][self.rng.usize(..7)];
                self.world.set_cap(entity, cap.map(u32::from))?;
                self.tracks[id].amend(|fact| fact.cap = cap);
            }
            _ => self.pin(id, entity, cast)?,
        }
        // Only a move shows that the change has been applied, which narrows the later checks.
        if self.rng.bool() { self.walk(id, entity) } else { Ok(()) }
    }

    /// Empties one of the player's pins, or fills it.
    fn pin(&mut self, id: usize, entity: Entity, cast: usize) -> Result<()> {
        let (pins, index) = (self.tracks[id].last().pins, self.rng.usize(..2));
        let other = pins[index].map_or_else(|| self.rng.usize(..cast), |(other, _)| other as usize);
        let pin = Some((other as u32, self.tracks[other].last().life));
        let Some(subject) = self.roles[other].entity.filter(|_| other != id) else { return Ok(()) };
        if pins[1 - index] != pin {
            self.world.pin(entity, subject, pins[index].is_none())?;
            // The pin of an earlier life can make way once nothing shows that life any more.
            if pins[index].is_none() || pins[index] == pin || self.tracks[other].is_settled() {
                self.tracks[id]
                    .amend(|fact| fact.pins[index] = pin.filter(|_| pins[index].is_none()));
            }
        }
        Ok(())
    }

    fn echo(&mut self, id: usize, entity: Entity) -> Result<()> {
        let number = self.roles[id].echoes;
        self.world.client_message(entity, &number.to_le_bytes())?;
        self.roles[id].echoes += 1;
        self.echoes.entry(entity).or_insert(number..number).end += 1;
        Ok(())
    }

    fn post(&mut self, id: usize, entity: Entity) -> Result<()> {
        let (map, is_to_all) = (self.spot_of(id).map, self.rng.bool());
        let audience =
            if is_to_all { Audience::Map(self.maps[map]) } else { Audience::Viewers(entity) };
        self.world.send(audience, &message(POST, self.posts))?;
        for (player, track) in self.tracks[..self.clients.len()].iter().enumerate() {
            let has_entered = self.clients[player].stay() == Some(track.last().stay);
            if (is_to_all || player == id) && track.last().is_on(map) && has_entered {
                self.owed_posts.push((self.posts, player, track.last().stay));
            }
        }
        self.posts += 1;
        Ok(())
    }

    /// A position on the map that tells this fact from the id's other open ones.
    fn fresh_pos(&mut self, id: usize, map: usize, pick: impl Fn(&mut Game, usize) -> Pos) -> Pos {
        let Arena { columns, rows, .. } = self.arenas[map];
        loop {
            let Pos { x, y } = pick(self, map);
            let pos = Pos::new(x.clamp(0, columns * BLOCK - 1), y.clamp(0, rows * BLOCK - 1));
            if !self.tracks[id].has_been_at(pos) {
                return pos;
            }
        }
    }

    fn anywhere(&mut self, map: usize) -> Pos {
        let Arena { columns, rows, .. } = self.arenas[map];
        Pos::new(self.rng.i32(0..columns * BLOCK), self.rng.i32(0..rows * BLOCK))
    }

    /// Crowds gather where the seams meet the map's left edge.
    fn by_a_seam(&mut self, map: usize) -> Pos {
        let seam = self.rng.choice(self.world.seams(self.maps[map])).unwrap_or(BLOCK);
        Pos::new(self.rng.i32(0..3 * BLOCK), seam + self.rng.i32(-BLOCK..BLOCK))
    }
}
