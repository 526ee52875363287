//! The slots of a state. The model has who reads what.

use nearcast::{Error, Slot, Wants};

use crate::game::{Game, at};

#[test]
fn a_slot_is_sent_alone_and_a_private_one_makes_no_frame_for_others() {
    let mut game = Game::new();
    let [ann, bob, old] = [1, 2, 3].map(|id| game.player(id, at(500, 500)));
    [ann, bob].into_iter().for_each(|it| game.world.set_wants(it, Wants::SLOTS).unwrap());
    game.world.set_state(ann, &[1; 500]).unwrap();
    game.world.set_slot(ann, Slot::all(0), &[2; 500]).unwrap();
    game.tick();
    assert_eq!(game.view(old).get(1).unwrap().slots, []);

    game.world.set_slot(ann, Slot::all(1), b"hurt").unwrap();
    game.tick();
    assert_eq!(Vec::from_iter(game.clients.frames.keys().copied()), [1, 2]);
    assert_eq!(game.told(bob).slots, [(1, Slot::all(1))]);
    assert!(game.clients.frames[&2].len() < 200);

    game.world.set_slot(ann, Slot::owner(0), b"gold").unwrap();
    game.world.set_slot(ann, Slot::group(0), b"mana").unwrap();
    game.tick();
    assert_eq!(Vec::from_iter(game.clients.frames.keys().copied()), [1]);
    assert_eq!(game.view(ann).me().unwrap().slot(Slot::owner(0)), b"gold");
}

#[test]
fn slots_past_the_limits_are_refused_and_change_nothing() {
    let mut game = Game::new();
    let npc = game.npc(1, at(5, 5));
    let mut set = |slot, size| game.world.set_slot(npc, slot, &vec![7; size]);
    set(Slot::owner(7), 4096).unwrap();
    set(Slot::owner(7), 4000).unwrap();
    set(Slot::all(0), 96).unwrap();
    for (slot, size) in [(Slot::owner(8), 0), (Slot::group(0), 1), (Slot::owner(7), 4097)] {
        assert!(matches!(set(slot, size), Err(Error::Limit { .. })), "{slot:?}");
    }
    let slots = game.world.read_entity(npc).unwrap().slots;
    assert_eq!(slots, [(Slot::owner(7), vec![7; 4000]), (Slot::all(0), vec![7; 96])]);
}
