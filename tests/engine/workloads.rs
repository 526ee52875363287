//! The benchmarks' workloads and styles do what they are said to, and their audit can fail.

use std::process::Command;

use nearcast::__private::workload::{
    Crowd, Game, Part, Style, Traffic, Walkers, Workload, with_tiny_jobs,
};
use nearcast::{Audience, Entity, Kind, Pos, Spawn, World};

/// Enough in one window for a cap and a budget to bite.
const MELEE: Workload = Workload { side: 2400, players: 160, npcs: 120, ..Workload::ROOM };

fn start(workload: Workload, style: Style, shards: usize) -> Crowd {
    let world = World::builder().shards(shards).stepped().unwrap();
    Crowd::new(world, shards, Game::new(Walkers::new(workload), style)).unwrap()
}

/// Audits every tick, and returns the last one's traffic and its number of events.
fn play(crowd: &mut Crowd, ticks: u32) -> (Traffic, usize) {
    for tick in 1..=ticks {
        crowd.plan();
        crowd.tick().unwrap();
        let style = crowd.game().rules().style;
        crowd.audit().unwrap_or_else(|fault| panic!("{style}, tick {tick}: {fault}"));
    }
    (crowd.traffic().unwrap(), crowd.events().len())
}

#[test]
fn room_and_a_small_siege_deliver_their_stated_amounts() {
    let (room, _) = play(&mut start(Workload::ROOM, Style::WALK, 3), 8);
    assert!((3800..4600).contains(&room.moves));
    let siege = Workload { players: 200, ..Workload::SIEGE };
    let style = "steps+messages".parse().unwrap();
    let (siege, events) = play(&mut start(siege, style, 2), 8);
    assert_eq!((siege.moves, siege.messages, events), (200 * 50, 200 * 5, 50));
}

#[test]
fn caps_take_from_a_throng() {
    let (traffic, _) = play(&mut start(Workload::THRONG.scaled(0.03), Style::WALK, 2), 8);
    assert!(traffic.moves <= 300 * 151 / 4);
}

#[test]
fn slots_and_poses_change_nothing_for_clients_that_do_not_ask() {
    let traffic = |style: &str| play(&mut start(MELEE, style.parse().unwrap(), 1), 4);
    assert_eq!(traffic("steps+slots+pose"), traffic("steps"));
}

#[test]
fn each_part_that_players_or_the_game_can_notice_changes_what_they_get() {
    let stepping = Style::WALK.with(Part::Steps).with(Part::Asking);
    let plain = play(&mut start(MELEE, stepping, 1), 4);
    for &part in Part::ALL {
        let is_silent =
            matches!(part, Part::Steps | Part::Asking | Part::History | Part::Recording);
        assert_eq!(
            play(&mut start(MELEE, stepping.with(part), 1), 4) == plain,
            is_silent,
            "{part:?}"
        );
    }
}

#[test]
fn parts_mixed_at_random_agree_with_brute_force() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let parts = Part::ALL.iter().copied().filter(|_| rng.u8(..5) < 2);
        let style = parts.fold(Style::WALK, Style::with);
        assert_eq!(style.to_string().parse(), Ok(style));
        play(&mut start(MELEE, style, rng.usize(1..4)), 8);
    }
}

#[test]
fn frames_that_threads_make_as_jobs_are_those_that_one_thread_makes() {
    for style in [Style::BATTLE, Style::WALK.with(Part::Cap)] {
        let alone = play(&mut start(MELEE, style, 1), 8);
        for (shards, threads) in [(1, 3), (3, 2)] {
            let world = with_tiny_jobs(World::builder().shards(shards).threads(threads));
            let game = Game::new(Walkers::new(MELEE), style);
            let mut crowd = Crowd::new(world.stepped().unwrap(), shards, game).unwrap();
            assert_eq!(play(&mut crowd, 8), alone, "{style}, {shards} shards");
            assert!(crowd.jobs().unwrap().iter().all(|&(jobs, _)| jobs > 0));
        }
    }
}

#[test]
fn the_audit_catches_whatever_the_game_did_not_ask_for() {
    type Mischief = fn(&mut World, Entity, Entity) -> nearcast::Result<()>;
    let cases: [(&str, Mischief); 7] = [
        ("player 0 holds 9999, which", |world, me, _| {
            let (map, pos) = (world.map_of(me).unwrap(), world.find(me).unwrap().pos());
            let stray = world.spawn(Spawn::new(9999, Kind::Item, map, pos).layers(0, 0))?;
            world.pin(me, stray, true)
        }),
        ("player 0 does not hold", |world, me, _| world.set_layers(me, 1, 0)),
        ("besides its pins", |world, me, _| world.set_cap(me, Some(30))),
        ("but it is at", |world, _, _| {
            let other = world.entity(1).unwrap();
            let Pos { x, y } = world.find(other).unwrap().pos();
            world.place(other, Pos::new(x ^ 1, y))
        }),
        ("a wrong state of 1", |world, _, _| world.set_state(world.entity(1).unwrap(), b"stale")),
        ("messages that are not", |world, me, _| world.send(Audience::Player(me), b"stray")),
        ("watch events of NPC 160", |world, _, npc| world.set_layers(npc, 1, 0)),
    ];
    for (complaint, mischief) in cases {
        let mut crowd = start(MELEE, Style::BATTLE.with(Part::Watch), 1);
        play(&mut crowd, 2);
        let world = crowd.world_mut();
        let (me, npc) = (world.entity(0).unwrap(), world.entity(MELEE.players.into()).unwrap());
        mischief(world, me, npc).unwrap();
        crowd.plan();
        crowd.tick().unwrap();
        let fault = crowd.audit().unwrap_err();
        assert!(fault.contains(complaint), "{fault:?} is not about {complaint:?}");
    }
}

#[test]
fn bench_takes_a_style_in_any_case_and_names_a_part_that_it_does_not_know() {
    let bench = |style| {
        let args = ["bench", "--workload", "room", "--ticks", "2", "--json", "--style", style];
        Command::new(env!("CARGO_BIN_EXE_nearcast")).args(args).output().unwrap()
    };
    let report: serde_json::Value =
        serde_json::from_slice(&bench("Phases + battle").stdout).unwrap();
    assert_eq!(report["style"], "battle+phases");
    assert_eq!(report["events_per_tick"], 50);
    assert!(report["states_per_tick"].as_u64() > Some(0));

    let refusal = bench("battle+dancing");
    assert_eq!(refusal.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("no style is called \"dancing\""));
}
