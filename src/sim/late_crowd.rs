//! A crowd whose shard is late, on a schedule set by hand.

use std::collections::HashSet;

use crate::client::View;
use crate::{Audience, Kind, Map, MapOptions, Pos, Spawn, World};

const PLAYERS: usize = 20;
/// The layers that each sees.
const TEAMS: [u32; 3] = [1, 1 | 4, 1 | 8];
const ABOVE: Pos = Pos::new(100, 700);
const BELOW: Pos = Pos::new(100, 800);

/// With a frame of their own to work out, a crowd's players would make their shard late for good.
#[test]
fn a_crowd_that_missed_snapshots_is_told_all_of_it_and_still_shares_its_moves() {
    for has_mail in [false, true] {
        let (mut world, crank) = World::builder().checksum_every(1).by_hand().unwrap();
        let ground = Map::new("square", 384, 4 * 384).unwrap();
        let map = world.open_map(&ground, MapOptions::new().shards(2)).unwrap();
        let mut shards = Vec::from_iter(crank.take_shards());
        let (mut views, mut tick) = (Vec::from_iter((0..PLAYERS).map(|_| View::new())), 0);
        // Runs the shards from `first` on, and returns where each frame has its moves.
        let mut run = |world: &mut World, first: usize| {
            tick += 1;
            for shard in &mut shards[first..] {
                shard.begin(crank.set_tick(tick));
                shard.publish();
            }
            shards[first..].iter_mut().for_each(|shard| shard.finish());
            assert_eq!(world.tick().unwrap(), []);
            let apply = |frame: crate::Frame<'_>| {
                views[frame.player() as usize].apply(&frame.parts().concat()).unwrap();
                frame.parts()[1].as_ptr_range()
            };
            Vec::from_iter(world.frames().map(apply))
        };
        for id in 0..PLAYERS as u64 {
            let player = world.spawn(Spawn::new(id, Kind::Player, map, ABOVE)).unwrap();
            world.set_layers(player, 1, TEAMS[id as usize % TEAMS.len()]).unwrap();
        }
        let npc =
            |world: &mut World, id| world.spawn(Spawn::new(id, Kind::Npc, map, BELOW)).unwrap();
        let [walks, jumps, changes, hides, goes] =
            [50, 51, 52, 53, 54].map(|id| npc(&mut world, id));
        run(&mut world, 0);

        world.place(walks, Pos::new(108, 800)).unwrap();
        world.teleport(jumps, Pos::new(300, 1100)).unwrap();
        world.set_state(changes, b"new").unwrap();
        world.set_layers(hides, 2, 1).unwrap();
        world.despawn(goes).unwrap();
        run(&mut world, 1);
        npc(&mut world, 55);
        run(&mut world, 1);
        if has_mail {
            world.send(Audience::Map(map), b"hello").unwrap();
        }
        let moves = run(&mut world, 0);

        assert!(moves.len() == PLAYERS && moves.iter().all(|it| !it.is_empty()));
        assert_eq!(HashSet::<_>::from_iter(moves).len(), TEAMS.len());
        for view in &views {
            let npcs = view.entities().filter(|it| it.kind == Kind::Npc);
            let mut held = Vec::from_iter(npcs.map(|it| (it.id, it.pos.x, &it.state[..])));
            held.sort_unstable();
            assert_eq!(
                held,
                [(50, 108, &b""[..]), (51, 300, b""), (52, 100, b"new"), (55, 100, b"")]
            );
        }
    }
}
