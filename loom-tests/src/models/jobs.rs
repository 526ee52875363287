//! A thief races the shard whose frames it helps to make.

use nearcast::Kind::{Npc, Player};
use nearcast::probe::Framer;
use nearcast::{Audience, Spawn};

use super::outcomes::Outcomes;
use super::spawn;
use super::table::Told::{Enter, Message};
use super::table::{Table, at, model_with_jobs};

/// Runs `ticks` with no wait for the thief, which tries for one job from the first tick on. `game` is
/// called before each. Says what became of the theft.
fn rob(table: &mut Table, ticks: u8, mut game: impl FnMut(&mut Table, u8)) -> &'static str {
    let mut framers = Framer::for_workers(2);
    let (mut owner, mut thief) = (framers.next().unwrap(), framers.next());
    let (mut theft, mut was_overdue) = (None, false);
    for round in 1..=ticks {
        game(table, round);
        table.tick += 1;
        let shard = &mut table.shards[0];
        shard.begin(table.tick);
        shard.publish();
        owner.make_frames(shard);
        theft = theft.or_else(|| thief.take().map(|mut thief| spawn(move || thief.steal())));
        owner.run_own();
        was_overdue |= !shard.take_back();
        shard.end_tick();
    }
    let has_stolen = theft.unwrap().join().unwrap();
    (0..3).for_each(|_| table.step());
    match (has_stolen, was_overdue) {
        (false, _) => "not stolen",
        (true, false) => "back in time",
        (true, true) => "overdue",
    }
}

#[test]
fn a_stolen_jobs_viewers_get_every_message_once_and_in_order_and_the_true_view() {
    static OUTCOMES: Outcomes = Outcomes::new();
    model_with_jobs(2, |table| {
        let [first, second, walker] = table.seat([(Player, 10), (Player, 20), (Npc, 30)]);
        OUTCOMES.note(rob(table, 3, |table, round| {
            table.world.place(walker, at(30 + i32::from(round))).unwrap();
            table.world.send(Audience::Viewers(walker), &[round]).unwrap();
            for player in [first, second] {
                table.world.send(Audience::Player(player), &[10 + round]).unwrap();
            }
        }));
        for player in [first, second] {
            assert_eq!(table.told(player), [1, 11, 2, 12, 3, 13].map(Message));
            assert_eq!(table.view(player), [(1, 10), (2, 20), (3, 33)]);
        }
    });
    OUTCOMES.assert_are(["not stolen", "back in time", "overdue"]);
}

#[test]
fn a_stolen_frame_never_follows_one_for_its_ids_next_holder() {
    static OUTCOMES: Outcomes = Outcomes::new();
    model_with_jobs(2, |table| {
        let players = table.seat([(Player, 10), (Player, 20)]);
        OUTCOMES.note(rob(table, 3, |table, round| {
            for player in players {
                if round == 1 {
                    table.world.send(Audience::Player(player), &[1]).unwrap();
                } else if round == 2 {
                    table.world.despawn(player).unwrap();
                    table.world.spawn(Spawn::new(player.id(), Player, table.map, at(40))).unwrap();
                }
            }
        }));
        for player in players {
            assert_eq!(table.told(player)[..2], [Message(1), Enter]);
            assert_eq!(table.view(player), [(1, 40), (2, 40)]);
        }
    });
    OUTCOMES.assert_are(["not stolen", "back in time", "overdue"]);
}
