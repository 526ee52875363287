//! Gates, tasks and masks over the link.

use crate::schema::backend::*;
use crate::schema::frame::{Kind, Mode};
use crate::stage::{Stage, frame};

#[test]
fn a_monster_is_sent_to_a_gate_and_all_of_it_is_read_back() {
    let stage = Stage::new();
    let mut game = stage.link();
    put!(game, "keep", OpenMap(OpenMapArgs { size: Some(&Size::new(640, 640)) }));
    for name in ["vault", "cellar"] {
        let (name, area) = (game.text(name), Some(&Rect::new(128, 0, 32, 32)));
        let gate = Portal::create(
            &mut game.out,
            &PortalArgs { name, area, gated: true, ..Default::default() },
        );
        put!(game, "keep", AddPortal(AddPortalArgs { way: Some(gate) }));
    }
    put!(game, "keep", RemovePortal(RemovePortalArgs { name: game.text("cellar") }));
    for (id, kind, x) in [(1, Kind::Player, 300), (2, Kind::Monster, 100)] {
        put!(
            game,
            (id, "keep"),
            Spawn(SpawnArgs { kind: Some(kind), at: Some(&Point::new(x, 16)) })
        );
    }
    game.settle();
    put!(game, 2, Watch(WatchArgs { range: 150, kinds: 1 }));
    put!(game, 2, SetTask(SetTaskArgs { goal: Goal::Target, other: Some(1), distance: 999 }));
    game.settle();
    let knock = game.event(EventKind::AtPortal, 2);
    assert_eq!((knock.name(), knock.map()), (Some("vault"), Some("keep")));
    assert!(knock.portal().unwrap().gated());
    assert_eq!(game.event(EventKind::ViewEnter, 2).other(), Some(1));

    let ids = Some(game.out.create_vector(&[2_u64]));
    let wolf =
        ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: ids })).settings().unwrap().get(0);
    let task = wolf.task().unwrap();
    assert_eq!((task.goal(), task.other(), task.distance()), (Goal::Target, Some(1), 999));
    assert_eq!((wolf.watch_range(), wolf.watch_kinds()), (150, 1));
    let keep = ask!(game, "keep", ReadMap(ReadMapArgs {})).maps().unwrap().get(0);
    assert!(keep.portals().unwrap().iter().map(|it| it.name()).eq([Some("vault")]));

    assert!(ask!(game, 2, SetTask(SetTaskArgs { other: Some(1) })).refusal().is_some());
    ask!(game, 1, Despawn(DespawnArgs {}));
    assert_eq!(game.event(EventKind::TaskEnded, 2).cause(), TaskEnd::Lost);
}

#[test]
fn a_client_gets_the_gait_of_a_place_and_only_its_own_layers_hazards_and_messages() {
    let stage = Stage::new();
    let mut game = stage.link();
    put!(game, "keep", OpenMap(OpenMapArgs { size: Some(&Size::new(640, 640)) }));
    let at = Some(&Point::new(16, 16));
    ask!(game, (1, "keep"), Spawn(SpawnArgs { kind: Some(Kind::Player), at: at }));
    let mut client = stage.client(1);
    let to = Some(&Point::new(40, 16));
    ask!(game, 1, Place(PlaceArgs { to: to, mode: Mode::Run, speed: 250 }));
    frame(&mut client, |update, _| {
        update.moves.iter().any(|it| (it.mode, it.speed) == (nearcast::Mode::Run, 250))
    });
    for layers in [2, 3] {
        let (name, rect) = (game.text("fire"), Some(&Rect::new(0, 0, 64, 64)));
        let lasts_ms = 600_000;
        put!(
            game,
            "keep",
            AddHazard(AddHazardArgs {
                name: name,
                rect: rect,
                lasts_ms: lasts_ms,
                look: layers,
                layers: layers
            })
        );
        game.settle();
        let bytes = game.bytes([layers as u8]);
        ask!(game, "keep", Tell(TellArgs { to: Audience::Map, bytes: bytes, layers: layers }));
    }
    frame(&mut client, |update, view| {
        update.messages.first().is_some_and(|message| {
            assert_eq!(
                (&*message.bytes, Vec::from_iter(view.hazards().map(|it| it.look))),
                (&[3][..], vec![3])
            );
            true
        })
    });
    assert!(ask!(game, 1, Tell(TellArgs { layers: 1 })).refusal().is_some());
}
