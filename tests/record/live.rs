//! Recordings of real-time worlds. A busy machine misses deadlines, so each test tries longer ticks
//! until enough of them were on time. Any tick that was on time must match in every try.

use std::net::TcpStream;
use std::time::Duration;

use nearcast::client::Client;
use nearcast::{
    Dir, Event, Kind, Map, MapOptions, Mode, Monster, Pos, Recording, Server, Spawn, Step, World,
};

use crate::film::Film;
use crate::game::Game;
use crate::{Tape, replay};

fn with_long_enough_ticks(shortest_ms: u64, is_enough: impl Fn(Duration) -> bool) {
    let mut ticks = (0..4).map(|slower| Duration::from_millis(shortest_ms << slower));
    assert!(ticks.any(is_enough), "too few ticks were on time, however long");
}

/// Ends the recording once it has `last` whole.
fn replayed(world: &mut World, recording: Recording, tape: &Tape, last: u64) -> Film {
    while world.now() < last + 3 {
        world.tick().unwrap();
    }
    recording.finish().unwrap();
    let script = tape.text();
    let ticks = script.lines().filter_map(|line| line.strip_prefix(r#"{"op":"tick""#));
    let count = |keys: &str| keys.strip_prefix(r#","n":"#)?.trim_end_matches('}').parse().ok();
    assert!(ticks.map(|keys| count(keys).unwrap_or(1)).sum::<u64>() > last);
    Film::of_replay(&replay(script, 1).unwrap())
}

#[test]
fn a_random_game_in_real_time_replays_to_the_same_frames() {
    with_long_enough_ticks(40, |tick| {
        let world = World::builder().shards(2).tick(tick).frames(true).real_time().unwrap();
        let tape = Tape::default();
        let recording = Recording::start(&world, tape.clone()).unwrap();
        let mut game = Game::new(world, 7, false);
        (0..80).for_each(|_| game.play(30));
        let last = game.world.now();
        (0..3).for_each(|_| game.play(0));
        let replayed = replayed(&mut game.world, recording, &tape, last);
        game.film.assert_matches(&replayed, last).iter().sum::<usize>() > 300
    });
}

#[test]
fn five_hundred_bots_among_monsters_replay_to_the_views_that_they_held() {
    const BOTS: usize = 500;
    const TICKS: usize = 16;
    rlimit::increase_nofile_limit(4096).unwrap();
    with_long_enough_ticks(200, |tick| {
        let mut world = World::builder().shards(2).tick(tick).real_time().unwrap();
        let (tape, mut rng) = (Tape::default(), fastrand::Rng::with_seed(1));
        let recording = Recording::start(&world, tape.clone()).unwrap();
        let map = Map::new("steppe", 14_336, 14_336).unwrap();
        let map = world.open_map(&map, MapOptions::new()).unwrap();
        for id in 0..300 {
            let pos = Pos::new(rng.i32(0..14_336), rng.i32(0..14_336));
            world.spawn(Spawn::new(id, Kind::Monster, map, pos).behaviour(Monster::new())).unwrap();
        }
        let server =
            Server::builder().listen(([127, 0, 0, 1], 0)).guests(map).start(&world).unwrap();
        let connect = |_| {
            let stream = TcpStream::connect(server.addresses()[0]).unwrap();
            stream.set_nodelay(true).and(stream.set_nonblocking(true)).unwrap();
            Client::over(stream, None).unwrap()
        };
        let mut bots: Vec<Client> = (0..BOTS).map(connect).collect();

        let (mut film, mut rounds, mut monster_moves) = (Film::default(), 0, 0);
        while rounds < TICKS {
            let is_monsters =
                |it: &&Event| matches!(it, Event::Moved { entity, .. } if entity.id() < 300);
            monster_moves += world.tick().unwrap().iter().filter(is_monsters).count();
            for bot in &mut bots {
                while let Some((update, view)) = bot.poll().unwrap() {
                    assert_eq!(update.violation, None);
                    film.shoot(view);
                }
                if let Some(me) = bot.view().me().filter(|_| rng.bool()) {
                    // Now and then too far, for a correction.
                    let (dir, px) =
                        (Dir::ALL[rng.usize(..8)], if rng.u8(..20) == 0 { 900 } else { 32 });
                    let to =
                        Pos::new(me.pos.x + dir.offset().0 * px, me.pos.y + dir.offset().1 * px);
                    bot.step(Step::new(Mode::Walk, to).dir(dir)).unwrap();
                }
            }
            rounds += usize::from(bots.iter().all(|bot| bot.view().me().is_some()));
            assert!(world.now() < 1000, "not all bots got in");
        }
        assert!(monster_moves > 100);

        let last = world.now();
        let compared = film.assert_matches(&replayed(&mut world, recording, &tape, last), last);
        println!("{} views compared at {tick:?} a tick", compared.iter().sum::<usize>());
        assert_eq!(compared.len(), BOTS);
        compared.iter().sum::<usize>() > BOTS * TICKS / 2
    });
}
