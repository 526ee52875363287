//! The calls that games in process use to keep track of entities and refusals.

use nearcast::{Event, Kind, Map, MapOptions, Pos, Spawn, World};

use crate::TICK;

#[test]
fn an_entity_is_found_on_whichever_map_it_is_until_it_is_despawned() {
    let mut world = World::builder().stepped().unwrap();
    let [here, there] = ["here", "there"]
        .map(|name| world.open_map(&Map::new(name, 512, 512).unwrap(), MapOptions::new()).unwrap());
    let npc = world.spawn(Spawn::new(1, Kind::Npc, here, Pos::new(1, 2))).unwrap();
    assert_eq!(world.find(npc).unwrap().pos(), Pos::new(1, 2));
    world.change_map(npc, there, Pos::new(3, 4)).unwrap();
    assert_eq!(world.find(npc).unwrap().pos(), Pos::new(3, 4));
    world.despawn(npc).unwrap();
    assert_eq!(world.find(npc), None);
}

#[test]
fn a_late_refusal_carries_the_tag_of_its_command() {
    let mut world = World::builder().tick(TICK).real_time().unwrap();
    let map = world.open_map(&Map::new("plain", 512, 512).unwrap(), MapOptions::new()).unwrap();
    let npc = world.spawn(Spawn::new(1, Kind::Npc, map, Pos::new(1, 2))).unwrap();
    for (tag, x) in [(7, -1), (8, 1), (9, -1), (0, -1)] {
        world.set_tag(tag);
        world.place(npc, Pos::new(x, 0)).unwrap();
    }
    let events = (0..6000).flat_map(|_| world.tick().unwrap());
    let tags = events.filter_map(|event| match event {
        Event::Refused { tag, .. } => Some(tag),
        _ => None,
    });
    assert_eq!(tags.take(3).collect::<Vec<_>>(), [7, 9, 0]);
}
