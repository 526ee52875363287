//! Every request and every event, each by its effect.

use nearcast::Kind::{Item, Monster as Beast, Npc, Player};

use crate::peer::{Peer, ids};
use crate::schema::backend::*;
use crate::schema::frame::{Mode, ProjectileEnd, Reason};
use crate::stage::{Stage, frame};

#[test]
fn each_way_to_move_does_so() {
    let stage = Stage::new();
    let mut game = stage.link();
    (1..=8).for_each(|id| _ = game.spawn((id, "plain"), Npc, 100, 100));
    let to = Point::new(120, 100);
    put!(game, 1, Step(StepArgs { to: Some(&to), mode: Mode::Run }));
    put!(game, 2, Place(PlaceArgs { to: Some(&Point::new(4000, 4000)) }));
    put!(game, 3, Teleport(TeleportArgs { to: Some(&Point::new(7, 3000)) }));
    put!(game, 4, KnockBack(KnockBackArgs { dir: 4, distance: 50 }));
    put!(game, 5, WalkTo(WalkToArgs { to: Some(&to) }));
    put!(game, 6, Root(RootArgs { on: true }));
    put!(game, 6, Step(StepArgs { to: Some(&to) }));
    put!(game, 7, Grant(GrantArgs { mode: Mode::Teleport, range: 900, ms: 60_000 }));
    put!(game, 7, Step(StepArgs { to: Some(&Point::new(900, 100)), mode: Mode::Teleport }));
    put!(game, 8, Step(StepArgs { to: Some(&to), reset: Some(99) }));

    let moved = game.event(EventKind::Moved, 1);
    let start = Point::new(100, 100);
    assert_eq!((moved.start(), moved.at(), moved.mode()), (Some(&start), Some(&to), Mode::Run));
    let corrected = game.event(EventKind::Corrected, 6);
    assert_eq!((corrected.at(), corrected.reason()), (Some(&start), Reason::TooFar));
    game.event(EventKind::Arrived, 5);
    game.settle();
    let (near, still) = ((120, 100), (100, 100));
    let ends = [near, (4000, 4000), (7, 3000), (100, 150), near, still, (900, 100), still];
    assert_eq!([1, 2, 3, 4, 5, 6, 7, 8].map(|id| game.pos(id)), ends);
}

#[test]
fn refusals_name_their_request_whether_they_come_at_once_or_from_the_shard() {
    let stage = Stage::new();
    let mut game = stage.link();
    game.spawn((1, "plain"), Npc, 0, 0);
    let (off, size) = (Point::new(-1, 0), Size::new(64, 64));
    let large = game.bytes([0; 5000]);
    let at_once = [
        (game.spawn((1, "plain"), Npc, 0, 0), RefusalCode::DuplicateId),
        (game.spawn((2, "nowhere"), Npc, 0, 0), RefusalCode::UnknownMap),
        (game.spawn((2, "plain"), Npc, -1, 0), RefusalCode::OffMap),
        (put!(game, 2, Kill(KillArgs {})), RefusalCode::UnknownEntity),
        (put!(game, 1, SetState(SetStateArgs { state: large })), RefusalCode::Limit),
        (put!(game, 1, KnockBack(KnockBackArgs { dir: 9 })), RefusalCode::Invalid),
        (put!(game, 1, KnockBack(KnockBackArgs { distance: 9 })), RefusalCode::Invalid),
        (put!(game, (9, "plain"), Spawn(SpawnArgs { at: Some(&off) })), RefusalCode::Invalid),
        (put!(game, 1, Query(QueryArgs { question: Question::Within })), RefusalCode::Invalid),
        (
            put!(game, "plain", OpenMap(OpenMapArgs { size: Some(&size) })),
            RefusalCode::DuplicateMap,
        ),
    ];
    let body = Kill::create(&mut game.out, &KillArgs {}).as_union_value();
    let newer = game.put(1.into(), Body(200), body);
    let late = [
        (put!(game, 1, Place(PlaceArgs { to: Some(&off) })), RefusalCode::OffMap),
        (put!(game, 1, Recall(RecallArgs {})), RefusalCode::Invalid),
    ];
    for (id, code) in at_once.into_iter().chain([(newer, RefusalCode::Invalid)]) {
        assert_eq!(game.answer(id).refusal().unwrap().code(), code, "request {id}");
    }
    for (id, code) in late {
        let event = game.event(EventKind::Refused, 1);
        assert_eq!((event.request(), event.refusal().unwrap().code()), (id, code));
    }

    for entity in [1, 2] {
        game.last_id = u64::MAX;
        put!(game, entity, Root(RootArgs { on: true }));
    }
    assert_eq!(game.answer(0).entity(), 2, "only a refusal of request 0 is answered");
}

#[test]
fn a_full_queue_delays_requests_and_loses_none() {
    let stage = Stage::new();
    let mut game = stage.link();
    put!(game, "narrow", OpenMap(OpenMapArgs { size: Some(&Size::new(512, 512)), queue: Some(8) }));
    (1..=100).for_each(|id| _ = game.spawn((id, "narrow"), Npc, 0, 0));
    (1..=100).for_each(|x| _ = put!(game, 1, Step(StepArgs { to: Some(&Point::new(x, 0)) })));
    let moves = (2..=101).rev().map(|id| Placement::new(id, &Point::new(id as i32, 9)));
    let moves = Some(game.out.create_vector(&Vec::from_iter(moves)));
    let placed = ask!(game, 0, PlaceAll(PlaceAllArgs { moves: moves }));
    assert!(placed.refusal().unwrap().text().unwrap().starts_with("unknown id 101"));
    assert_eq!(game.answers.len(), 201);
    game.settle();
    game.until(|game| game.events.len() == 100);
    assert!(game.events.iter().map(|moved| moved.at().unwrap().x()).eq(1..=100));
    let all = game.list(0);
    assert!((2..=100).all(|id| all[id as usize - 1].at() == Some(&Point::new(id, 9))));
}

#[test]
fn each_question_is_answered() {
    let stage = Stage::new();
    let mut game = stage.link();
    let walls = Some(game.out.create_vector(&[Point::new(5, 3)]));
    let source = game.text("plain");
    put!(game, "yard", OpenMap(OpenMapArgs { source: source, walls: walls, history: 200 }));
    let spots = [(Player, 100, 100), (Npc, 130, 100), (Item, 100, 160), (Beast, 2000, 100)];
    (1..).zip(spots).for_each(|(id, (kind, x, y))| _ = game.spawn((id, "yard"), kind, x, y));
    put!(game, 2, SetState(SetStateArgs { state: game.bytes("two") }));
    game.settle();

    let (at, east, area) = (Point::new(100, 100), Point::new(300, 100), Rect::new(0, 150, 200, 20));
    let (at, to) = (Some(&at), Some(&east));
    let shapes = [
        (ShapeArgs { at, radius: 60, ..Default::default() }, vec![1, 2, 3]),
        (ShapeArgs { form: Form::Rect, rect: Some(&area), ..Default::default() }, vec![3]),
        (
            ShapeArgs { form: Form::Cone, at, to, radius: 2000, degrees: 30.0, rect: None },
            vec![1, 2, 4],
        ),
        (ShapeArgs { form: Form::Line, at, to, radius: 5, ..Default::default() }, vec![1, 2]),
    ];
    for (shape, found) in shapes {
        let shape = game.shape(shape);
        let answer =
            ask!(game, "yard", Query(QueryArgs { question: Question::Within, shape: shape }));
        assert_eq!(ids(answer), found);
    }
    let mut ask = |question, at: Option<&Point>, kinds| {
        ask!(
            game,
            1,
            Query(QueryArgs {
                question: question,
                at: at,
                to: to,
                kinds: kinds,
                count: 1,
                other: 2,
                states: true,
            })
        )
    };
    assert_eq!(ids(ask(Question::All, None, 0b1100)), [3, 4]);
    assert_eq!(ids(ask(Question::View, None, 255)), [2, 3]);
    assert_eq!(ids(ask(Question::Viewers, None, 0b10)), [2]);
    assert_eq!(ids(ask(Question::OnTile, Some(&Point::new(3, 5)), 255)), [3]);
    assert_eq!(ask(Question::Distance, None, 0).distance(), Some(30.0));
    let nearest = ask(Question::Nearest, to, 255).entities().unwrap();
    assert_eq!((nearest.len(), nearest.get(0).state().unwrap().bytes()), (1, &b"two"[..]));
    for question in [Question::CanWalk, Question::LineOfSight] {
        assert!(!ask(question, at, 0).yes() && ask(question, Some(&Point::new(250, 9)), 0).yes());
    }
    let path = ask(Question::Path, at, 0).points().unwrap();
    assert!(path.len() > 1 && path.iter().next_back() == to);
    assert_eq!(ask(Question::FreeSpot, None, 0).points().unwrap().get(0).x() % 32, 16);

    let now = ask!(game, 1, Query(QueryArgs {})).tick();
    let past = ask!(game, 1, Query(QueryArgs { ticks_ago: 200 }));
    assert!(now > 0 && past.tick() < now);
}

fn view_of(game: &mut Peer, viewer: u64) -> Vec<u64> {
    game.settle();
    ids(ask!(game, viewer, Query(QueryArgs { question: Question::View })))
}

#[test]
fn each_rule_of_sight_changes_the_view() {
    let stage = Stage::new();
    let mut game = stage.link();
    let spots = [(Player, 100), (Npc, 200), (Npc, 2000), (Npc, 4000)];
    (1..).zip(spots).for_each(|(id, (kind, y))| _ = game.spawn((id, "plain"), kind, 100, y));
    put!(game, 1, Watch(WatchArgs { on: true }));
    assert_eq!(game.event(EventKind::ViewEnter, 1).other(), Some(2));
    put!(game, 2, SetLayers(SetLayersArgs { is_in: 2 }));
    assert_eq!(game.event(EventKind::ViewLeave, 1).other(), Some(2));
    put!(game, 1, Pin(PinArgs { other: 4, on: true }));
    assert_eq!(view_of(&mut game, 1), [4]);
    put!(game, 1, Pin(PinArgs { other: 4, on: false }));
    put!(game, 1, SetRadius(SetRadiusArgs { blocks: Some(&Size::new(0, 5)) }));
    assert_eq!(view_of(&mut game, 1), [3]);
    put!(game, 1, SetRadius(SetRadiusArgs {}));
    put!(game, 4, SetFarVisible(SetFarVisibleArgs { blocks: Some(10) }));
    assert_eq!(view_of(&mut game, 1), [4]);
    put!(game, 4, SetFarVisible(SetFarVisibleArgs {}));
    put!(game, 1, Spectate(SpectateArgs { through: Some(3) }));
    assert_eq!(view_of(&mut game, 1), [3]);
    put!(game, 1, Spectate(SpectateArgs { at: Some(&Point::new(0, 3900)) }));
    assert_eq!(view_of(&mut game, 1), [4]);
    assert_eq!(
        Vec::from_iter(game.list(0).iter().map(Entity::spectator)),
        [true, false, false, false]
    );
}

#[test]
fn a_client_gets_what_the_game_sends_and_sets() {
    let stage = Stage::new();
    let mut game = stage.link();
    game.spawn((1, "plain"), Player, 100, 100);
    (2..=60).for_each(|id| _ = game.spawn((id, "plain"), Npc, 100 + 8 * id as i32, 100));
    put!(game, 1, SetCap(SetCapArgs { cap: Some(21) }));
    put!(game, 40, SetPriority(SetPriorityArgs { priority: 1 }));
    put!(game, 1, SetSpeeds(SetSpeedsArgs { walk: 11, run: 22 }));
    game.settle();
    let mut client = stage.client(1);
    game.event(EventKind::Joined, 1);
    let (view, speeds) = (client.view(), client.view().speeds());
    assert_eq!((view.len(), view.get(40).is_some(), speeds.walk, speeds.run), (21, true, 11, 22));

    let audiences = [(1, Audience::Player), (2, Audience::Viewers), (60, Audience::Map)];
    for (entity, to) in audiences.into_iter().chain([(60, Audience::Area)]) {
        let (area, payload) = (game.circle(&Point::new(90, 90), 20), game.bytes([to.0]));
        ask!(game, entity, Tell(TellArgs { to: to, area: area, bytes: payload }));
        frame(&mut client, |update, _| update.messages.iter().any(|it| *it.bytes == [to.0]));
    }
    ask!(game, 1, Refresh(RefreshArgs {}));
    frame(&mut client, |update, _| update.enter);

    put!(game, 1, SetBudget(SetBudgetArgs { budget: Some(64) }));
    put!(game, 1, SetDetail(SetDetailArgs { on: true }));
    ask!(game, 1, SetCap(SetCapArgs {}));
    frame(&mut client, |update, view| {
        assert!(update.appear.len() < 10, "the budget does not hold");
        view.len() == 59
    });
    client.send(b"thanks").unwrap();
    assert_eq!(game.event(EventKind::Message, 1).bytes().unwrap().bytes(), b"thanks");
    drop(client);
    game.event(EventKind::Left, 1);
}

#[test]
fn regions_hazards_and_portals_have_their_events() {
    let stage = Stage::new();
    let mut game = stage.link();
    let (corner, gate, tile) =
        (Rect::new(0, 0, 32, 32), Rect::new(64, 0, 32, 32), Point::new(9, 9));
    let portal = PortalArgs {
        area: Some(&gate),
        map: game.text("plain"),
        tile: Some(&tile),
        ..Default::default()
    };
    let portal = Portal::create(&mut game.out, &portal);
    let portals = Some(game.out.create_vector(&[portal]));
    let file = game.bytes("type octile\r\nheight 2\r\nwidth 3\r\nmap\r\n...\r\n.@.\r\n");
    put!(game, "hut", OpenMap(OpenMapArgs { file: file, portals: portals }));
    let bed = RegionArgs { name: game.text("bed"), rect: Some(&corner), polygon: None, safe: true };
    put!(game, "hut", AddRegion(AddRegionArgs { area: Some(Region::create(&mut game.out, &bed)) }));
    game.spawn((1, "hut"), Player, 5, 5);
    assert_eq!(game.event(EventKind::RegionEnter, 1).name(), Some("bed"));
    assert_eq!(game.event(EventKind::SafeZoneBound, 1).name(), Some("bed"));

    let added = ask!(
        game,
        "hut",
        AddHazard(AddHazardArgs {
            name: game.text("embers"),
            rect: Some(&corner),
            lasts_ms: 60_000,
            owner: Some(0),
        })
    );
    let hit = game.event(EventKind::HazardHit, 1);
    assert_eq!((hit.hazard(), hit.name(), hit.other()), (added.hazard(), Some("embers"), Some(0)));

    put!(game, 1, Step(StepArgs { to: Some(&Point::new(70, 5)) }));
    assert_eq!(game.event(EventKind::RegionLeave, 1).name(), Some("bed"));
    let crossed = game.event(EventKind::Portal, 1);
    assert_eq!((crossed.name(), crossed.to_map()), (Some("hut"), Some("plain")));
    put!(game, 1, Recall(RecallArgs {}));
    game.event(EventKind::RegionEnter, 1);
    put!(game, (1, "plain"), Teleport(TeleportArgs { to: Some(&Point::new(999, 999)) }));
    game.settle();
    assert_eq!(game.pos(1), (999, 999));

    game.spawn((2, "hut"), Npc, 5, 5);
    put!(game, "hut", CloseMap(CloseMapArgs {}));
    ask!(game, 0, Settle(SettleArgs {}));
    assert_eq!(Vec::from_iter(game.list(0).iter().map(Entity::id)), [1]);
}

#[test]
fn a_monster_chases_dies_and_returns_and_its_moves_can_be_left_out() {
    let stage = Stage::new();
    let mut game = Peer::over(crate::peer::socket(stage.backend.address()));
    game.greet(true);
    game.spawn((1, "plain"), Player, 100, 100);
    let monster = Monster::create(&mut game.out, &MonsterArgs { wander: 0, ..Default::default() });
    put!(
        game,
        (2, "plain"),
        Spawn(SpawnArgs {
            kind: Some(crate::schema::frame::Kind::Monster),
            at: Some(&Point::new(300, 100)),
            monster: Some(monster),
            respawn_ms: Some(50),
        })
    );
    game.settle();
    crate::stage::wait_for(|| game.pos(2).0 < 290);
    put!(game, 2, Kill(KillArgs {}));
    game.event(EventKind::Respawned, 2);
    assert!(game.events.is_empty());
}

#[test]
fn a_projectile_is_launched_read_back_and_removed() {
    let stage = Stage::new();
    let mut game = stage.link();
    game.spawn((1, "plain"), Npc, 100, 100);
    game.spawn((2, "plain"), Npc, 300, 100);
    game.settle();
    let (start, fast, slow) = (Point::new(100, 100), Point::new(4000, 0), Point::new(0, 1));
    let (from, fast, slow) = (Some(&start), Some(&fast), Some(&slow));
    let drifter = ask!(
        game,
        "plain",
        Launch(LaunchArgs { start: from, velocity: slow, range: 3000, owner: 1, look: 4 })
    );
    let arrow = ask!(
        game,
        "plain",
        Launch(LaunchArgs { start: from, velocity: fast, range: 900, radius: 10, owner: 1 })
    );
    let hit = game.event(EventKind::ProjectileHit, 2);
    assert_eq!(
        (hit.projectile(), hit.other(), hit.at()),
        (arrow.projectile(), Some(1), Some(&Point::new(290, 100)))
    );
    assert_eq!(game.event(EventKind::ProjectileEnded, 0).ending(), ProjectileEnd::Hit);

    let read = ask!(game, "plain", ReadMap(ReadMapArgs { projectiles: true }));
    let oldest = read.maps().unwrap().get(0).projectiles().unwrap().get(0);
    assert_eq!((oldest.id(), oldest.given().unwrap().look()), (drifter.projectile(), 4));
    put!(
        game,
        "plain",
        RemoveProjectile(RemoveProjectileArgs { projectile: drifter.projectile() })
    );
    let ended = game.event(EventKind::ProjectileEnded, 0);
    assert_eq!(
        (ended.projectile(), ended.ending()),
        (drifter.projectile(), ProjectileEnd::Removed)
    );
}
