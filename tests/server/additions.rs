//! A client gets the additions that its hello asks for, and no others.

use nearcast::client::{Client, Login};
use nearcast::{Event, Kind, Map, MapOptions, Mode, Pose, Slot, Step, Wants};

use crate::stage::*;

both_ways!(wants_last_through_a_change_of_map_and_end_with_their_connection);
both_ways!(a_client_gets_its_own_slots_its_groups_and_poses);

pub fn join_wanting(stage: &Stage, id: u64, wants: Wants) -> Client {
    let login = Login::new().token(token(id)).wants(wants);
    entered(Client::over_with(socket(stage.address), &login).unwrap())
}

fn wants_last_through_a_change_of_map_and_end_with_their_connection(way: Way) {
    let (mut stage, wants) = (Stage::new(way), Wants::SLOTS | Wants::RIDES);
    let player = stage.spawn(7, Kind::Player, MIDDLE);
    let mut client = join_wanting(&stage, 7, wants);
    assert_eq!(client.view().wants(), wants);
    assert_eq!(stage.join(8, MIDDLE).view().wants(), Wants::NONE);

    patiently(|| stage.world.set_wants(player, Wants::VIEW));
    let refused = |event: &Event| matches!(event, Event::Refused { .. }).then_some(());
    eventually(|| stage.events(refused).len() == 1);
    let cave = Map::new("cave", 4096, 4096).unwrap();
    let cave = stage.world.open_map(&cave, MapOptions::new()).unwrap();
    patiently(|| stage.world.change_map(player, cave, MIDDLE));
    until_view(&mut client, |view| view.map().unwrap().name == "cave");
    assert_eq!(client.view().wants(), wants);

    assert_eq!(stage.join(7, MIDDLE).view().wants(), Wants::NONE);
}

fn a_client_gets_its_own_slots_its_groups_and_poses(way: Way) {
    let mut stage = Stage::new(way);
    let hill = Map::new("hill", 4096, 4096).unwrap();
    let hill = stage.world.open_map(&hill, MapOptions::new().pose(true)).unwrap();
    let [mut ann, mut bob, mut eve] = [(1, 5), (2, 5), (3, 6)].map(|(id, group)| {
        let player = stage.spawn(id, Kind::Player, MIDDLE);
        patiently(|| stage.world.set_group(player, group));
        for slot in [Slot::owner(0), Slot::group(0), Slot::all(0)] {
            patiently(|| stage.world.set_slot(player, slot, &[id as u8; 200]));
        }
        patiently(|| stage.world.change_map(player, hill, MIDDLE));
        join_wanting(&stage, id, Wants::VIEW)
    });
    until_view(&mut ann, |view| view.map().unwrap().heights.is_some());
    ann.step(Step::new(Mode::Turn, MIDDLE).z(-8).yaw(12.5)).unwrap();
    for (client, readable) in [(&mut ann, 3), (&mut bob, 2), (&mut eve, 1)] {
        until_view(client, |view| view.get(1).is_some_and(|it| it.pose == Pose::new(-8, 12.5)));
        let slots = [Slot::owner(0), Slot::group(0), Slot::all(0)].map(|it| (it, [1; 200].into()));
        assert_eq!(client.view().get(1).unwrap().slots, slots[3 - readable..]);
    }
}
