//! A client gets the additions that its hello asks for, and no others.

use nearcast::client::{Client, Login};
use nearcast::{Event, Kind, Map, MapOptions, Wants};

use crate::stage::*;

both_ways!(wants_last_through_a_change_of_map_and_end_with_their_connection);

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

    patiently(|| stage.world.set_wants(player, Wants::ALL));
    let refused = |event: &Event| matches!(event, Event::Refused { .. }).then_some(());
    eventually(|| stage.events(refused).len() == 1);
    let cave = Map::new("cave", 4096, 4096).unwrap();
    let cave = stage.world.open_map(&cave, MapOptions::new()).unwrap();
    patiently(|| stage.world.change_map(player, cave, MIDDLE));
    until_view(&mut client, |view| view.map().unwrap().name == "cave");
    assert_eq!(client.view().wants(), wants);

    assert_eq!(stage.join(7, MIDDLE).view().wants(), Wants::NONE);
}
