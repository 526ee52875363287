//! A world together with its players' clients.

use std::collections::BTreeMap;

use nearcast::client::{Move, Update, View};
use nearcast::{
    Entity, Event, Kind, Map, MapId, MapOptions, Mode, Pos, Reason, Spawn, Step, Tile, World,
};

/// The side of the usual map.
pub const SIDE: u32 = 7680;
/// Where two shards meet on the usual map.
pub const SEAM: i32 = 3840;

pub fn at(x: i32, y: i32) -> Pos {
    Pos::new(x, y)
}

pub fn open_ground() -> Map {
    Map::new("ground", SIDE, SIDE).unwrap()
}

/// Every player's view, fed with real frames. A frame that breaks a rule fails the test.
#[derive(Default)]
pub struct Clients {
    views: BTreeMap<u64, View>,
    /// The last tick's frames.
    pub frames: BTreeMap<u64, Vec<u8>>,
}

impl Clients {
    pub fn receive(&mut self, world: &World) {
        self.frames.clear();
        for frame in world.frames() {
            let (player, mut bytes) = (frame.player(), Vec::new());
            frame.write_to(&mut bytes);
            assert_eq!(bytes.len(), frame.len());
            if let Err(violation) = self.views.entry(player).or_default().apply(&bytes) {
                panic!("tick {}, player {player}: {violation}", world.now());
            }
            self.frames.insert(player, bytes);
        }
    }

    pub fn view(&self, player: u64) -> Option<&View> {
        self.views.get(&player)
    }

    /// What the last tick told `player`: nothing, if it had no frame.
    pub fn told(&self, player: u64) -> Update {
        let view = self.view(player).filter(|_| self.frames.contains_key(&player));
        view.map(|view| view.update().clone()).unwrap_or_default()
    }
}

pub struct Game {
    pub world: World,
    pub map: MapId,
    pub clients: Clients,
}

impl Game {
    /// Open ground, cut in two at [`SEAM`].
    pub fn new() -> Game {
        Game::on(&open_ground(), MapOptions::new())
    }

    /// The usual map with these tiles blocked.
    pub fn walled(walls: &[(i32, i32)], options: MapOptions) -> Game {
        let mut map = open_ground();
        walls.iter().for_each(|&(x, y)| map.set_blocked(Tile::new(x, y), true).unwrap());
        Game::on(&map, options)
    }

    pub fn on(map: &Map, options: MapOptions) -> Game {
        Game::sharded(2, map, options)
    }

    pub fn sharded(shards: usize, map: &Map, options: MapOptions) -> Game {
        let world = World::builder().shards(shards).threads(1).rebalance(false).stepped();
        Game::within(world.unwrap(), map, options.shards(shards))
    }

    pub fn within(mut world: World, map: &Map, options: MapOptions) -> Game {
        let map = world.open_map(map, options).unwrap();
        Game { world, map, clients: Clients::default() }
    }

    pub fn spawn(&mut self, id: u64, kind: Kind, pos: Pos) -> Entity {
        self.world.spawn(Spawn::new(id, kind, self.map, pos)).unwrap()
    }

    pub fn player(&mut self, id: u64, pos: Pos) -> Entity {
        self.spawn(id, Kind::Player, pos)
    }

    pub fn npc(&mut self, id: u64, pos: Pos) -> Entity {
        self.spawn(id, Kind::Npc, pos)
    }

    pub fn tick(&mut self) -> Vec<Event> {
        let events = self.world.tick().unwrap();
        self.clients.receive(&self.world);
        events
    }

    pub fn ticks(&mut self, count: usize) -> Vec<Event> {
        (0..count).flat_map(|_| self.tick()).collect()
    }

    /// Ticks until `is_done`, and gives the events meanwhile.
    #[track_caller]
    pub fn until(&mut self, most_ticks: usize, is_done: impl Fn(&Game) -> bool) -> Vec<Event> {
        let mut events = Vec::new();
        for _ in 0..most_ticks {
            events.extend(self.tick());
            if is_done(self) {
                return events;
            }
        }
        panic!("still not so after {most_ticks} ticks");
    }

    pub fn view(&self, player: Entity) -> &View {
        self.clients.view(player.id()).expect("the player has had a frame")
    }

    /// The ids in the player's view, in order.
    pub fn sees(&self, player: Entity) -> Vec<u64> {
        let view = self.clients.view(player.id());
        let mut ids: Vec<u64> =
            view.iter().flat_map(|v| v.entities()).map(|seen| seen.id).collect();
        ids.sort_unstable();
        ids
    }

    pub fn told(&self, player: Entity) -> Update {
        self.clients.told(player.id())
    }

    /// The move of `mover` that the last tick told `player`.
    pub fn told_move(&self, player: Entity, mover: Entity) -> Option<Move> {
        self.told(player).moves.into_iter().find(|step| step.id == mover.id())
    }

    /// Where the server has it.
    pub fn pos(&self, entity: Entity) -> Pos {
        let query = self.world.query(self.world.map_of(entity).unwrap()).unwrap();
        query.get(entity).expect("the entity is on its map").pos()
    }

    pub fn walk(&mut self, entity: Entity, to: Pos) {
        self.world.step(entity, Step::new(Mode::Walk, to)).unwrap();
    }

    /// Sends a step and ends the tick. Gives the reason of the correction, if one came.
    #[track_caller]
    pub fn attempt(&mut self, player: Entity, mode: Mode, to: Pos) -> Result<(), Reason> {
        self.world.step(player, Step::new(mode, to)).unwrap();
        self.tick();
        let correction = self.told(player).correction;
        assert_eq!(self.pos(player), correction.map_or(to, |correction| correction.pos));
        correction.map_or(Ok(()), |correction| Err(correction.reason))
    }
}
