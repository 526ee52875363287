//! Crowds whose shards are late, with the rules of sight that the simulation's game leaves out.

use std::collections::HashSet;
use std::ops::Range;

use crate::client::View;
use crate::engine::shard::Shard;
use crate::world::ManualDriver;
use crate::{
    Audience, Entity, Kind, Kinds, Map, MapId, MapOptions, Mode, Pos, Sight, Spawn, World,
};

const PLAYERS: usize = 20;
/// The layers that each sees.
const TEAMS: [u32; 3] = [1, 1 | 4, 1 | 8];
const SIDE: i32 = 384;

/// Three shards, and players with the ids from 0, whose every frame has a checksum.
struct Square {
    world: World,
    map: MapId,
    manual: ManualDriver,
    shards: Vec<Box<Shard>>,
    tick: u64,
    entities: Vec<Entity>,
    views: Vec<View>,
}

impl Square {
    fn new(sight: Sight, mut place: impl FnMut() -> Pos) -> Square {
        let (mut world, manual) = World::builder().checksum_every(1).by_hand().unwrap();
        let ground = Map::new("square", SIDE as u32, SIDE as u32).unwrap();
        let map = world.open_map(&ground, MapOptions::new().sight(sight).shards(3)).unwrap();
        let (shards, views) =
            (manual.take_shards().collect(), (0..PLAYERS).map(|_| View::new()).collect());
        let mut square =
            Square { world, map, manual, shards, tick: 0, entities: Vec::new(), views };
        for team in TEAMS.into_iter().cycle().take(PLAYERS) {
            let player = square.spawn(Kind::Player, place());
            square.world.set_layers(player, 1, team).unwrap();
        }
        square
    }

    fn spawn(&mut self, kind: Kind, pos: Pos) -> Entity {
        let spawn = Spawn::new(self.entities.len() as u64, kind, self.map, pos);
        self.entities.push(self.world.spawn(spawn).unwrap());
        self.entities[self.entities.len() - 1]
    }

    /// One tick without the shards that are late. Returns where each frame has its moves.
    fn run(&mut self, is_late: [bool; 3]) -> Vec<Range<*const u8>> {
        self.tick += 1;
        let on_time = self.shards.iter_mut().zip(is_late).filter(|it| !it.1);
        let mut on_time = Vec::from_iter(on_time.map(|it| it.0));
        for shard in &mut on_time {
            shard.begin(self.manual.set_tick(self.tick));
            shard.publish();
        }
        on_time.into_iter().for_each(|shard| shard.finish());
        assert_eq!(self.world.tick().unwrap(), []);
        let apply = |frame: crate::Frame<'_>| {
            self.views[frame.player() as usize].apply(&frame.parts().concat()).unwrap();
            frame.parts()[1].as_ptr_range()
        };
        self.world.frames().map(apply).collect()
    }

    fn assert_views_are_exact(&self) {
        let query = self.world.query(self.map).unwrap();
        for (view, &player) in self.views.iter().zip(&self.entities) {
            let held = view.entities().chain(view.me()).map(|it| (it.id, it.pos, &it.state[..]));
            let seen = query.view(player, Kinds::ALL).into_iter().chain(query.get(player));
            let seen = seen.map(|it| (it.id(), it.pos(), query.state(it.entity()).unwrap()));
            assert_eq!(HashSet::<_>::from_iter(held), HashSet::from_iter(seen));
        }
    }
}

/// With a frame of their own to work out, a crowd's players would make their shard late for good.
#[test]
fn a_crowd_that_missed_snapshots_is_told_all_of_it_and_still_shares_its_moves() {
    let (above, below) = (Pos::new(100, 120), Pos::new(100, 140));
    for has_mail in [false, true] {
        let mut square = Square::new(Sight::new((64, 64), (1, 1)), || above);
        let [walks, jumps, changes, hides, goes] = [0; 5].map(|_| square.spawn(Kind::Npc, below));
        square.run([false; 3]);

        square.world.place(walks, Pos::new(108, 140)).unwrap();
        square.world.teleport(jumps, Pos::new(104, 140)).unwrap();
        square.world.set_state(changes, b"new").unwrap();
        square.world.set_layers(hides, 4, 1).unwrap();
        square.world.despawn(goes).unwrap();
        square.run([true, false, false]);
        square.spawn(Kind::Npc, below);
        square.run([true, false, false]);
        if has_mail {
            square.world.send(Audience::Map(square.map), b"hello").unwrap();
        }
        let moves = square.run([false; 3]);

        assert!(moves.len() == PLAYERS && moves.iter().all(|it| !it.is_empty()));
        assert_eq!(HashSet::<_>::from_iter(moves).len(), TEAMS.len());
        square.assert_views_are_exact();
        for update in square.views.iter().map(View::update) {
            let mut teleports = update.moves.iter().filter(|it| it.mode == Mode::Teleport);
            assert_eq!(
                (teleports.next().map(|it| it.id), teleports.next()),
                (Some(jumps.id()), None)
            );
        }
    }
}

#[test]
fn a_late_shard_tells_a_handles_new_holder_apart_and_shows_no_player_to_itself() {
    let (above, below) = (Pos::new(100, 120), Pos::new(100, 140));
    let mut square = Square::new(Sight::new((64, 64), (1, 1)), || above);
    let (player, goes) = (square.entities[0], square.spawn(Kind::Npc, below));
    square.world.set_layers(player, 2, 1).unwrap();
    square.run([false; 3]);

    square.world.despawn(goes).unwrap();
    // A handle rests for a while.
    assert!((0..500).any(|_| {
        square.run([true, false, false]);
        square.spawn(Kind::Npc, below).handle == goes.handle
    }));
    square.world.set_layers(player, 1, 1).unwrap();
    square.run([false; 3]);
    square.assert_views_are_exact();
}

#[test]
fn margins_budgets_detail_and_far_sight_keep_views_exact_among_late_shards() {
    for seed in 0..30 {
        println!("seed {seed}");
        let rng = &mut fastrand::Rng::with_seed(seed);
        let sight = Sight::new((64, 64), (1, 1)).margin(rng.u32(..3) * 12);
        let mut places =
            Vec::from_iter((0..60).map(|_| Pos::new(rng.i32(0..160), rng.i32(0..SIDE))));
        let mut first = places.iter().copied();
        let mut square = Square::new(sight, || first.next().unwrap());
        first.for_each(|pos| _ = square.spawn(Kind::Npc, pos));
        for _ in 0..80 {
            for _ in 0..10 {
                let (index, world) = (rng.usize(..places.len()), &mut square.world);
                let (anyone, player) =
                    (square.entities[index], square.entities[rng.usize(..PLAYERS)]);
                let mut near = |at: i32| (at + rng.i32(-20..=20)).clamp(0, SIDE - 1);
                places[index] = Pos::new(near(places[index].x), near(places[index].y));
                let is_on = rng.u8(..4) == 0;
                match rng.u8(..24) {
                    0 => world.set_budget(player, is_on.then_some(256)),
                    1 => world.set_detail(player, is_on),
                    2 => world.set_far_visible(anyone, is_on.then_some(3)),
                    3 if anyone != player => world.pin(player, anyone, is_on),
                    4 => world.set_layers(anyone, if is_on { 4 } else { 1 }, TEAMS[rng.usize(..3)]),
                    5 => world.set_state(anyone, &[rng.u8(..)]),
                    6 => world.teleport(anyone, places[index]),
                    _ => world.place(anyone, places[index]),
                }
                .unwrap();
            }
            square.run([0; 3].map(|_| rng.u8(..3) == 0));
        }
        // Level of detail and budgets take their time.
        (0..30).for_each(|_| _ = square.run([false; 3]));
        square.assert_views_are_exact();
    }
}
