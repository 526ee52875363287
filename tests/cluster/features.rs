//! The world's other features, through handoffs, moves and a failover.

use std::collections::BTreeSet;

use nearcast::client::Client;
use nearcast::{Kind, Mode, Pos, Slot, Step, Tile, TileClass};

use crate::game::log_in;
use crate::peer::Peer;
use crate::rig::{Rig, until};
use crate::schema::backend::*;
use crate::schema::frame;
use crate::screen::{GUEST, Screen, Shown};

const HOUR_MS: u32 = 3_600_000;

impl Rig {
    fn screen(&self, id: u64) -> Screen {
        Screen::join([0, 1].map(|it| self.gateways[it].clients), id)
    }
}

impl Peer {
    /// With poses, occupancy, two shards, and a wall that hides, some tiles below where `make` spawns.
    pub fn open_keep(&mut self, name: &'static str) {
        let walls = Vec::from_iter((0..64).map(|x| Point::new(x, 54)));
        let (walls, size) = (Some(self.out.create_vector(&walls)), Size::new(2048, 2048));
        put!(
            self,
            name,
            OpenMap(OpenMapArgs {
                size: Some(&size),
                walls: walls,
                pose: true,
                occupancy: true,
                walls_hide: true,
                shards: Some(2),
                history: 4,
            })
        );
    }

    fn add_portal(&mut self, map: &'static str, area: Rect, to: &str, gated: bool) {
        let (name, to, tile) = (self.text("way"), self.text(to), Point::new(32, 50));
        let way = PortalArgs {
            area: Some(&area),
            map: to,
            tile: Some(&tile),
            name,
            gated,
            ..Default::default()
        };
        let way = Some(Portal::create(&mut self.out, &way));
        put!(self, map, AddPortal(AddPortalArgs { way: way }));
    }

    pub fn add_inn(&mut self, map: &'static str) {
        let (name, rect) = (self.text("inn"), Rect::new(1024, 1600, 32, 32));
        let area = RegionArgs { name, rect: Some(&rect), safe: true, polygon: None };
        let area = Some(Region::create(&mut self.out, &area));
        put!(self, map, AddRegion(AddRegionArgs { area: area }));
    }

    fn settings(&mut self, ids: &[u64]) -> Vec<Settings<'static>> {
        let ids = Some(self.out.create_vector(ids));
        Vec::from_iter(
            ask!(self, 0, ReadEntities(ReadEntitiesArgs { ids: ids })).settings().unwrap(),
        )
    }

    fn pins(&mut self, id: u64) -> Vec<u64> {
        self.settings(&[id])[0].pins().into_iter().flatten().collect()
    }

    /// All that was set on a map, but for times.
    fn ground(&mut self, map: &'static str) -> String {
        let read = ask!(self, map, ReadMap(ReadMapArgs { opening: true, walls: true }));
        let it = read.maps().unwrap().get(0);
        let hazards = Vec::from_iter(it.hazards().unwrap().iter().map(|it| (it.id(), it.name())));
        let changes = (it.doors(), it.regions(), it.portals(), hazards);
        format!("{changes:?} {:?} {:?} {:?}", it.opening(), it.walls(), it.classes())
    }

    fn tell(&mut self, about: (u64, &'static str), to: Audience, text: &str) {
        let (bytes, area) = (self.bytes(text), self.circle(&Point::new(1040, 1600), 100));
        put!(self, about, Tell(TellArgs { to: to, area: area, bytes: bytes }));
    }

    fn take_events(&mut self, kind: EventKind) -> Vec<Event<'static>> {
        let taken = Vec::from_iter(self.events.iter().copied().filter(|it| it.kind() == kind));
        self.events.retain(|it| it.kind() != kind);
        taken
    }
}

pub fn entities_and_maps_keep_all_that_was_set_on_them() {
    let mut rig = Rig::bare().filled();
    let mut game = rig.game();
    ["east", "west"].into_iter().for_each(|map| game.open_keep(map));
    game.settle();
    rig.operate(&["move", "east", "a"]);
    rig.operate(&["move", "west", "b"]);

    // Player 1 steers 2 and carries 3. On the far map, 4 is in its sight and 5 is behind the wall.
    [(1, Kind::Player), (2, Kind::Npc), (3, Kind::Item)]
        .into_iter()
        .for_each(|(id, kind)| game.make(id, "east", kind));
    game.spawn((4, "west"), Kind::Npc, 1100, 1600);
    game.spawn((5, "west"), Kind::Npc, 1040, 1900);
    let [gold, mana, looks] = ["gold", "mana", "looks"].map(|it| game.bytes(it));
    put!(game, 1, SetSlot(SetSlotArgs { readers: frame::Readers::Owner, state: gold }));
    put!(game, 4, SetSlot(SetSlotArgs { readers: frame::Readers::Group, state: mana }));
    put!(game, 4, SetSlot(SetSlotArgs { readers: frame::Readers::Owner, state: gold }));
    put!(game, 1, SetState(SetStateArgs { state: looks }));
    for id in [1, 4] {
        put!(game, id, SetGroup(SetGroupArgs { group: 7 }));
    }
    put!(game, 1, ShareSight(ShareSightArgs { on: true }));
    put!(game, 1, SetLayers(SetLayersArgs { is_in: 3, sees: 5 }));
    put!(game, 1, SetCap(SetCapArgs { cap: Some(30) }));
    put!(game, 1, SetBudget(SetBudgetArgs { budget: Some(2000) }));
    put!(game, 1, SetDetail(SetDetailArgs {}));
    put!(game, 1, SetRadius(SetRadiusArgs { blocks: Some(&Size::new(3, 1)) }));
    put!(game, 1, Watch(WatchArgs { range: 200 }));
    put!(game, 2, SetPriority(SetPriorityArgs { priority: 9 }));
    put!(game, 2, SetFarVisible(SetFarVisibleArgs { blocks: Some(4) }));
    put!(game, 2, SetSpeeds(SetSpeedsArgs { walk: 400, run: 800 }));
    put!(game, 2, SetBody(SetBodyArgs { radius: 12 }));
    put!(
        game,
        2,
        SetCrosses(SetCrossesArgs { crosses: (TileClass::Ground | TileClass::Water).bits() })
    );
    put!(game, 2, SetPose(SetPoseArgs { z: Some(40), yaw: Some(90.0) }));
    put!(game, 3, Root(RootArgs {}));
    put!(game, 1, Attach(AttachArgs { carrier: 2, dy: 4, steers: true }));
    put!(game, 3, Attach(AttachArgs { carrier: 1, dx: 3 }));
    put!(game, 4, SetTask(SetTaskArgs { goal: Goal::Face, dir: 2 }));
    put!(game, "west", SetTile(SetTileArgs { tile: Some(&Point::new(30, 50)), blocked: true }));
    let (pond, water) = (Point::new(31, 48), frame::TileClass::Water);
    put!(game, "west", SetTileClass(SetTileClassArgs { tile: Some(&pond), tile_class: water }));
    let (name, rect) = (game.text("fire"), Rect::new(900, 1500, 32, 32));
    let (lasts_ms, every_ms) = (HOUR_MS, 500);
    put!(
        game,
        "west",
        AddHazard(AddHazardArgs {
            name: name,
            rect: Some(&rect),
            lasts_ms: lasts_ms,
            every_ms: every_ms
        })
    );
    game.add_inn("west");
    game.add_portal("west", Rect::new(1056, 1600, 32, 32), "east", false);
    game.settle();
    let screen = rig.screen(1);
    screen.plays_on("east");
    game.event(EventKind::Joined, 1);

    let read = |game: &mut Peer| format!("{:?}", game.settings(&[1, 2, 3, 4]));
    let shows_the_west = || {
        screen.until("it holds all of the west", |Shown { player, .. }| {
            let view = player.view();
            let (me, Some(friend)) = (view.me().unwrap(), view.get(4)) else { return false };
            assert_eq!((me.slot(Slot::owner(0)), me.pose.z()), (&b"gold"[..], 40));
            assert_eq!((friend.slot(Slot::group(0)), friend.slots.len()), (&b"mana"[..], 1));
            assert!(view.get(5).is_none() && view.step_rules().steers == Some((0, 4)));
            let classes = [(30, 50), (31, 48), (32, 54), (32, 53)]
                .map(|(x, y)| view.class_at(Tile::new(x, y)));
            let expected = [TileClass::Wall, TileClass::Water, TileClass::Wall, TileClass::Ground];
            classes == expected.map(Some)
                && (view.rides().count(), view.hazards().count()) == (2, 1)
        });
    };
    let (before, ground) = (read(&mut game), game.ground("west"));
    screen.enters("west", || game.teleport(2, "west"));
    shows_the_west();
    assert_eq!(read(&mut game), before.replace("east", "west"));
    game.until(|game| {
        game.events.iter().any(|it| it.kind() == EventKind::ViewEnter && it.other() == Some(4))
    });

    put!(game, 1, Grant(GrantArgs { mode: frame::Mode::Teleport, range: 50 }));
    game.settle();
    game.events.clear();
    let before = read(&mut game);
    screen.enters("west", || drop(rig.operate(&["drain", "b"])));
    shows_the_west();
    assert_eq!((read(&mut game), game.ground("west")), (before.clone(), ground.clone()));
    assert!(game.events.is_empty(), "a move is no news: {:?}", game.events);

    rig.operate(&["move", "west", "c"]);
    assert!(game.save());
    screen.enters("west", || {
        rig.hosts.remove("c");
        game.event(EventKind::RolledBack, 0);
        until("the west runs again", || rig.host_of("west"));
    });
    game.event(EventKind::Joined, 1);
    screen.plays_on("west");
    shows_the_west();
    assert_eq!(game.ground("west"), ground);
    assert_eq!(read(&mut game), before);
    assert_eq!(screen.connections(), 1);

    // Its ticket is good at the other gateway, and on a host on which it never logged in.
    screen.enters("west", || screen.cut_off());
    rig.start_host("c");
    rig.operate(&["move", "east", "c"]);
    let step_to = |x, y| {
        let step = Step::new(Mode::Walk, Pos::new(x, y));
        screen.until("it steps", |it| it.player.step(step).is_ok());
    };

    // A gated portal takes no one, and the other lands them beside whoever stands on its goal.
    game.add_portal("west", Rect::new(1024, 1568, 32, 32), "east", true);
    game.make(6, "east", Kind::Npc);
    game.settle();
    step_to(1040, 1603);
    let knock = game.event(EventKind::AtPortal, 2);
    assert_eq!((knock.map(), knock.other()), (Some("west"), Some(1)));
    step_to(1040, 1604);
    screen.enters("east", || step_to(1060, 1604));
    assert_eq!(game.event(EventKind::Portal, 3).to_map(), Some("east"));
    let (x, y) = game.pos(2);
    assert_eq!((x / 32 - 32).abs().max((y / 32 - 50).abs()), 1, "it landed at {x}, {y}");
    screen.enters("west", || assert_eq!(ask!(game, 1, Recall(RecallArgs {})).refusal(), None));
    assert_eq!(game.event(EventKind::Detached, 1).other(), Some(2));
    let maps = Vec::from_iter(game.settings(&[1, 2, 3]).iter().map(Settings::map));
    assert_eq!(maps, ["west", "east", "west"].map(Some));
    assert_eq!(screen.connections(), 2);

    let to = Point::new(900, 900);
    put!(game, (1, "east"), Teleport(TeleportArgs { to: Some(&to), z: Some(7), yaw: Some(45.0) }));
    game.settle();
    let poses =
        Vec::from_iter(game.settings(&[1, 3]).iter().map(|it| (it.map(), it.z(), it.yaw())));
    assert_eq!(poses, [(Some("east"), 7, 45.0); 2]);
}

pub fn instances_of_the_games_own_map_spread_and_open_again() {
    const NAMES: [&str; 5] = ["i0", "i1", "i2", "i3", "i4"];
    let mut rig = Rig::bare();
    rig.env.push(("NEARCAST_LOGIN_GRACE", "10s".into()));
    let rig = rig.filled();
    let mut game = rig.game();
    let open = |game: &mut Peer, name: &'static str| {
        let source = game.text("keep");
        put!(game, name, OpenMap(OpenMapArgs { source: source }))
    };
    game.make(1, "m0", Kind::Player);
    // In one batch with its instances.
    game.open_keep("keep");
    for (id, name) in (10..).zip(NAMES) {
        open(&mut game, name);
        game.spawn((id, name), Kind::Npc, 64, 64);
        game.send_to(1, name);
    }
    game.settle();
    let maps = Vec::from_iter(game.list(9).iter().map(|it| it.map().unwrap()));
    assert_eq!((maps[0], &maps[1..]), ("i4", &NAMES[..]));
    let hosts = NAMES.map(|name| rig.host_of(name).unwrap());
    assert_eq!(BTreeSet::from_iter(&hosts).len(), 3, "{hosts:?}");

    for name in NAMES {
        let twin = open(&mut game, name);
        assert_eq!(game.answer(twin).refusal().unwrap().code(), RefusalCode::DuplicateMap);
    }
    for name in NAMES {
        for _ in 0..2 {
            put!(game, name, CloseMap(CloseMapArgs {}));
            open(&mut game, name);
        }
    }
    game.settle();
    assert_eq!(ask!(game, 0, ListMaps(ListMapsArgs {})).maps().unwrap().len(), 12);
    assert_eq!((game.list(9).len(), game.missed), (0, 0));
    open(&mut game, "last");
    put!(game, "keep", CloseMap(CloseMapArgs {}));
    game.settle();
    guests_keep_their_tickets_and_expire(&rig, &mut game);
}

pub fn a_party_stays_together() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    let (pets, rider) = (10..18, 3);
    [1, 2].into_iter().for_each(|id| game.make(id, "m0", Kind::Player));
    for id in pets.clone().chain([rider]) {
        game.spawn((id, "m0"), Kind::Npc, 1040, 1600);
    }
    put!(game, 1, Pin(PinArgs { other: 2 }));
    put!(game, 2, Pin(PinArgs { other: 1 }));
    put!(game, rider, Attach(AttachArgs { carrier: 1 }));
    for map in ["m1", "m2", "m0", "m1"] {
        for pet in pets.clone() {
            put!(
                game,
                pet,
                SetTask(SetTaskArgs { goal: Goal::Follow, other: Some(1), distance: 64 })
            );
        }
        game.settle();
        [1, 2].into_iter().chain(pets.clone()).for_each(|id| _ = game.send_to(id, map));
        // The rider is named while its carrier leaves, and with a map that it is no longer on.
        for number in 0..20 {
            let state = game.bytes(format!("{map} {number}"));
            let answer = ask!(game, (rider, "m0"), SetState(SetStateArgs { state: state }));
            assert_eq!(answer.refusal(), None);
            std::thread::sleep(std::time::Duration::from_millis(4));
        }
        game.settle();
        let rider = game.settings(&[rider])[0];
        assert_eq!(rider.state().unwrap().bytes(), format!("{map} 19").as_bytes());
        assert_eq!((rider.map(), game.pins(1), game.pins(2)), (Some(map), vec![2], vec![1]));
        // A pet may give up on a machine that is very slow, but does not lose whom it follows.
        for pet in game.settings(&Vec::from_iter(pets.clone())) {
            assert!(pet.task().is_none_or(|it| it.other() == Some(1)), "{pet:?}");
        }
    }
    assert!(game.take_events(EventKind::TaskEnded).len() < pets.count());

    game.send_to(2, "m2");
    put!(game, 1, Pin(PinArgs { other: 2, on: false }));
    game.make(4, "m0", Kind::Player);
    put!(game, 1, Pin(PinArgs { other: 4 }));
    let nobody = ask!(game, 1, Pin(PinArgs { other: 99 }));
    assert_eq!(nobody.refusal().unwrap().code(), RefusalCode::UnknownEntity);
    for id in [2, 4] {
        put!(game, (id, "m1"), Teleport(TeleportArgs { to: Some(&Point::new(2000, 9)) }));
    }
    game.settle();
    let view = ask!(game, 1, Query(QueryArgs { question: Question::View, kinds: 1 }));
    assert_eq!((crate::peer::ids(view), game.pins(1)), (vec![4], vec![4]));

    // A spectator crosses ahead of the one through whom it looks. Its own spot is out of sight.
    let view_of = |game: &mut Peer, id: u64| {
        game.settle();
        crate::peer::ids(ask!(game, id, Query(QueryArgs { question: Question::View, kinds: 1 })))
    };
    put!(game, 2, Spectate(SpectateArgs { through: Some(4) }));
    game.send_to(2, "m2");
    put!(game, (4, "m2"), Teleport(TeleportArgs { to: Some(&Point::new(2000, 9)) }));
    assert_eq!(view_of(&mut game, 2), [4]);
    game.send_to(4, "m2");
    assert!(view_of(&mut game, 4).is_empty());
}

/// It shares the cluster of another test, since one takes seconds to start.
fn guests_keep_their_tickets_and_expire(rig: &Rig, game: &mut Peer) {
    let screen = rig.screen(GUEST);
    screen.plays_on("m0");
    let id = || screen.lock().player.view().me().unwrap().id;
    let guest = id();
    screen.enters("m1", || game.teleport(guest, "m1"));
    screen.enters("m1", || screen.cut_off());
    assert_eq!((id(), screen.connections()), (guest, 2));

    // It comes back with no session, to a host where the one that it left behind has yet to expire.
    game.make(21, "m0", Kind::Player);
    let mut traveller = log_in(rig.gateways[0].clients, 21);
    game.teleport(21, "m1");
    until("it has followed", || {
        traveller.poll().unwrap()?.1.map().filter(|it| it.name == "m1").map(drop)
    });
    put!(game, 21, Despawn(DespawnArgs {}));
    game.settle();
    until("it is closed", || traveller.poll().err());
    game.make(21, "m1", Kind::Player);
    game.teleport(21, "m0");
    game.make(22, "m0", Kind::Player);
    drop(log_in(rig.gateways[0].clients, 22));

    // Each hangs up just after its handoff has begun: one on foot, and one that rides.
    game.make(20, "m0", Kind::Npc);
    for carrier in [None, Some(20)] {
        let client = Client::connect(rig.gateways[0].clients, None).unwrap();
        let guest = client.view().me().unwrap().id;
        if let Some(carrier) = carrier {
            put!(game, guest, Attach(AttachArgs { carrier: carrier }));
        }
        game.settle();
        game.teleport(carrier.unwrap_or(guest), "m1");
        drop(client);
        game.event(EventKind::Expired, guest);
    }
    // Its client left later, so the other's grace period is over too.
    game.event(EventKind::Expired, 22);
    assert_eq!(game.census().unwrap(), [(20, "m1"), (21, "m0")]);
}

pub fn no_message_or_ending_is_lost_or_doubled() {
    let rig = Rig::bare().filled();
    let mut game = rig.game();
    game.make(1, "m0", Kind::Player);
    let (screen, mut told) = (rig.screen(1), Vec::new());
    screen.plays_on("m0");
    for map in ["m1", "m2"] {
        told.extend([format!("off to {map}"), format!("welcome to {map}")]);
        game.tell((1, map), Audience::Player, &told[told.len() - 2]);
        game.send_to(1, map);
        game.tell((1, map), Audience::Player, &told[told.len() - 1]);
        put!(game, 1, Grant(GrantArgs { mode: frame::Mode::Charge, range: 50 }));
        game.settle();
        screen.until("it has heard both, and has its grant", |it| {
            it.heard == told && it.player.view().step_rules().grant(Mode::Charge) == Some(50)
        });
    }

    // A rider's client goes on talking while its carrier is taken away.
    let mut said = Vec::new();
    let mut say = || {
        said.push(said.len().to_string());
        screen.lock().player.send(said[said.len() - 1].as_bytes()).unwrap();
    };
    game.make(2, "m2", Kind::Npc);
    put!(game, 1, Attach(AttachArgs { carrier: 2 }));
    for map in ["m0", "m2"] {
        game.teleport(2, map);
        until("the rider has crossed", || {
            say();
            screen.lock().player.view().map().filter(|it| it.name == map).map(drop)
        });
    }

    // One of them ends in each tick.
    let (from, speed) = (Point::new(1000, 1500), Point::new(20, 0));
    let (from, speed) = (Some(&from), Some(&speed));
    let shots = 1..=60;
    for range in shots.clone() {
        put!(game, "m2", Launch(LaunchArgs { start: from, velocity: speed, range: range }));
    }
    game.settle();
    for host in ["a", "b"] {
        let enters = screen.lock().enters;
        std::thread::scope(|scope| {
            let mut command = rig.command(&["cluster", "move", "m2", host]);
            let moving = scope.spawn(move || assert!(command.output().unwrap().status.success()));
            while !moving.is_finished() || screen.lock().enters == enters {
                for to in [Audience::Player, Audience::Area, Audience::Map] {
                    told.push(told.len().to_string());
                    game.tell((1, "m2"), to, &told[told.len() - 1]);
                }
                say();
                let tick = game.tick;
                game.flush(true);
                game.until(|game| game.tick > tick);
            }
        });
    }
    game.settle();
    screen.until("it has heard the last", |it| it.heard.last() == told.last());
    assert_eq!(screen.lock().heard, told);
    let count = |game: &Peer, kind| game.events.iter().filter(|it| it.kind() == kind).count();
    game.until(|game| count(game, EventKind::ProjectileEnded) >= shots.clone().count());
    screen.until("no projectile flies", |it| it.player.view().projectiles().count() == 0);
    game.settle();
    let ends = game.take_events(EventKind::ProjectileEnded);
    let mut ranges = Vec::from_iter(ends.iter().map(|it| it.at().unwrap().x() as u32 - 1000));
    ranges.sort_unstable();
    assert_eq!(ranges, Vec::from_iter(shots));
    game.until(|game| count(game, EventKind::Message) >= said.len());
    let messages = game.take_events(EventKind::Message);
    let texts = messages.iter().map(|it| String::from_utf8_lossy(it.bytes().unwrap().bytes()));
    assert_eq!(Vec::from_iter(texts), said);
    assert_eq!((count(&game, EventKind::Joined), game.missed), (1, 0));
}
