//! A client and a stepped world, joined by a link that lags, on a clock that the test moves.

mod tests {
    use std::collections::VecDeque;
    use std::time::Duration;

    use crate::client::View;
    use crate::client::play::fetch::Fetch;
    use crate::client::play::point::Point;
    use crate::client::play::scene::Scene;
    use crate::engine::view::Errand;
    use crate::{
        Dir, Entity, Kind, Map, MapId, MapOptions, Mode, Pos, Projectile, Reason, Ride, Spawn,
        Step, Tile, TileClass, Wants, World,
    };

    const START: Pos = Pos::new(1040, 1040);
    const FRAME_MS: u64 = 16;
    /// The client's clock is this far ahead of the server's.
    const SKEW_MS: f64 = 123_456.7;
    const EAST: (f64, f64) = (1.0, 0.0);

    enum Request {
        Step(Step),
        Probe(u32),
        Pieces(Vec<u32>),
    }

    struct Game {
        world: World,
        map: MapId,
        me: Entity,
        view: View,
        scene: Scene,
        fetch: Fetch,
        rng: fastrand::Rng,
        /// On the server's clock.
        ms: u64,
        /// No request arrives before this.
        stalled_until: u64,
        up: VecDeque<(u64, Request)>,
        down: VecDeque<(u64, Vec<u8>)>,
        corrections: Vec<Reason>,
        largest_frame: usize,
    }

    fn plain() -> Map {
        Map::new("plain", 8192, 8192).unwrap()
    }

    fn ruins(seed: u64) -> Map {
        let (mut map, mut rng) =
            (Map::new("ruins", 5000, 4200).unwrap(), fastrand::Rng::with_seed(seed));
        for _ in 0..4000 {
            let tile = Tile::new(rng.i32(0..157), rng.i32(0..132));
            let class = TileClass::from_code(rng.u8(1..8)).filter(|_| tile != map.tile_of(START));
            map.set_tile_class(tile, class.unwrap_or(TileClass::Ground)).unwrap();
        }
        map
    }

    impl Game {
        fn new(map: &Map, options: MapOptions) -> Game {
            let mut game = Game::unsettled(map, options);
            game.stand(1500);
            game
        }

        fn unsettled(map: &Map, options: MapOptions) -> Game {
            let mut world =
                World::builder().shards(4).threads(1).checksum_every(1).stepped().unwrap();
            let map = world.open_map(map, options).unwrap();
            let me = world.spawn(Spawn::new(1, Kind::Player, map, START)).unwrap();
            let wants = Wants::VIEW | Wants::PREDICTION | Wants::TERRAIN | Wants::CLOCK;
            world.set_wants(me, wants).unwrap();
            Game {
                world,
                map,
                me,
                view: View::new(),
                scene: Scene::default(),
                fetch: Fetch::default(),
                rng: fastrand::Rng::with_seed(7),
                ms: 0,
                stalled_until: 0,
                up: VecDeque::new(),
                down: VecDeque::new(),
                corrections: Vec::new(),
                largest_frame: 0,
            }
        }

        fn now(&self) -> f64 {
            self.ms as f64 + SKEW_MS
        }

        fn post(&mut self, request: Request) {
            self.up.push_back((self.ms + self.rng.u64(60..=90), request));
        }

        fn serve(&mut self) {
            let ms = self.ms;
            while let Some((_, request)) =
                self.up.pop_front_if(|it| it.0.max(self.stalled_until) <= ms)
            {
                let done = match request {
                    Request::Step(step) => self.world.step(self.me, step),
                    Request::Probe(probe) => self
                        .world
                        .run_errand(self.me, Errand::Echo { probe, came_micros: 1000 * ms }),
                    Request::Pieces(all) => {
                        self.world.run_errand(self.me, Errand::Terrain(all.into()))
                    }
                };
                done.unwrap();
            }
            if ms.is_multiple_of(50) {
                self.world.tick().unwrap();
                for frame in self.world.frames().filter(|frame| frame.player() == 1) {
                    self.largest_frame = self.largest_frame.max(frame.len());
                    self.down.push_back((ms + self.rng.u64(60..=90), frame.parts().concat()));
                }
            }
        }

        /// One of the client's frames.
        fn frame(&mut self, wish: (f64, f64), mode: Mode) {
            for _ in 0..FRAME_MS {
                self.ms += 1;
                self.serve();
            }
            let (ms, now) = (self.ms, self.now());
            while let Some((_, frame)) = self.down.pop_front_if(|it| it.0 <= ms) {
                let update = self.view.apply(&frame).unwrap();
                self.corrections.extend(update.correction.map(|it| it.reason));
                self.scene.follow(&self.view, now);
                if let Some(pieces) = self.fetch.follow(&self.view).map(<[u32]>::to_vec) {
                    self.post(Request::Pieces(pieces));
                }
            }
            if self.view.map().is_some() {
                if let Some(probe) = self.scene.clock.probe(now) {
                    self.post(Request::Probe(probe));
                }
                self.scene.predictor.walk(&self.view, (wish, mode), FRAME_MS as f64, now);
            }
            for step in std::mem::take(&mut self.scene.predictor.outbox) {
                self.post(Request::Step(step));
            }
        }

        fn walk(&mut self, wish: (f64, f64), ms: u64) {
            (0..ms / FRAME_MS).for_each(|_| self.frame(wish, Mode::Walk));
        }

        fn stand(&mut self, ms: u64) {
            self.walk((0.0, 0.0), ms);
        }

        fn step(&mut self, mode: Mode, to: Pos) -> Result<(), Reason> {
            let now = self.now();
            self.scene.predictor.step(&self.view, Step::new(mode, to), now)
        }

        fn pos(&self) -> Pos {
            self.scene.predictor.pos()
        }

        fn drawn(&self, id: u64) -> Point {
            self.scene.position(&self.view, id, self.now()).unwrap()
        }

        /// Stands still, and gives the place on which all then agree.
        #[track_caller]
        fn agreed(&mut self) -> Pos {
            self.stand(1000);
            let truth = self.world.find(self.me).unwrap().pos();
            assert_eq!([self.pos(), self.drawn(1).pos(), self.view.me().unwrap().pos], [truth; 3]);
            truth
        }
    }

    #[test]
    fn an_honest_player_is_never_corrected_whatever_the_rules_and_however_its_link_stalls() {
        for seed in 0..4 {
            let options = MapOptions::new().euclidean(seed & 1 == 1).cut_corners(seed & 2 == 2);
            let mut game = Game::new(&ruins(seed), options);
            game.world.set_crosses(game.me, TileClass::Ground | TileClass::Water).unwrap();
            game.world.set_seams(game.map, &[768, 1152, 1536]).unwrap();
            game.scene.predictor.clearance = if seed == 3 { 9 } else { 0 };
            let (mut rng, mut way) = (fastrand::Rng::with_seed(seed), 0.0);
            for _ in 0..100 {
                let (angle, mode) = (rng.f64() * 6.3, [Mode::Walk, Mode::Run][rng.usize(..2)]);
                match rng.u8(..20) {
                    0 => game.stalled_until = game.ms + 2500,
                    1 => game.world.refresh(game.me).unwrap(),
                    _ => {}
                }
                let from = game.pos();
                (0..rng.u32(1..50)).for_each(|_| game.frame((angle.cos(), angle.sin()), mode));
                way += from.distance(game.pos());
            }
            game.stand(2500);
            game.agreed();
            assert_eq!(game.corrections, [], "seed {seed}");
            assert!(way > 2000.0, "seed {seed} came only {way} px");
        }
    }

    #[test]
    fn a_key_moves_the_figure_in_the_same_frame_and_at_the_players_speed() {
        let mut game = Game::new(&plain(), MapOptions::new());
        game.frame(EAST, Mode::Walk);
        assert!((game.drawn(1).x - 1042.56).abs() < 1e-6);
        game.frame((0.0, -3.0), Mode::Run);
        assert!((game.drawn(1).y - 1034.88).abs() < 1e-6);
        game.walk(EAST, 16_000);
        assert_eq!(game.agreed(), Pos::new(1043 + 2560, 1035));
        assert_eq!(game.view.me().unwrap().dir, Some(Dir::Right));
    }

    #[test]
    fn a_door_in_its_face_costs_one_correction_and_the_steps_behind_it_slide_along() {
        let mut game = Game::new(&plain(), MapOptions::new());
        let (wall, began) = (34 * 32, game.ms);
        while game.pos().x < wall + 2 {
            game.frame((1.0, 1.0), Mode::Walk);
        }
        (30..50).for_each(|row| game.world.set_tile(game.map, Tile::new(34, row), true).unwrap());
        game.walk((1.0, 1.0), 160);
        assert!(game.pos().x < wall, "the client has not taken the door into account");
        game.walk((1.0, 1.0), 800);
        let whole_way = (game.ms - began) as f64 * 0.16 / 2f64.sqrt();
        let end = game.agreed();
        assert_eq!((end.x, &game.corrections[..]), (wall - 1, &[Reason::Blocked][..]));
        // Only the refused step and the unsent stretch are lost.
        assert!(f64::from(end.y - START.y) > whole_way - 13.0, "{end:?} of {whole_way}");
    }

    #[test]
    fn a_refusal_that_the_view_cannot_explain_is_not_courted_again() {
        let mut game = Game::new(&plain(), MapOptions::new().occupancy(true));
        let seen = Spawn::new(2, Kind::Npc, game.map, Pos::new(1008, 1040));
        game.world.spawn(seen).unwrap();
        let unseen = Spawn::new(3, Kind::Npc, game.map, Pos::new(1072, 1040)).layers(2, 1);
        game.world.spawn(unseen).unwrap();
        game.stand(300);
        game.walk((-1.0, 0.0), 800);
        assert_eq!((game.agreed().x, game.corrections.len()), (1024, 0));
        game.walk(EAST, 320);
        assert!(game.agreed().x < 1056);
        assert_eq!(game.corrections, [Reason::Occupied]);
    }

    #[test]
    fn a_grant_is_good_for_one_step_while_it_lasts_and_the_walk_after_a_teleport_is_kept() {
        let mut game = Game::new(&plain(), MapOptions::new());
        let far = Pos::new(1440, 1040);
        assert_eq!(game.step(Mode::Teleport, far), Err(Reason::NotGranted));
        game.world.grant(game.me, Mode::Teleport, 400).unwrap();
        game.world.grant_for(game.me, Mode::Charge, 400, Duration::from_millis(500)).unwrap();
        game.stand(480);
        assert_eq!(game.step(Mode::Charge, far), Err(Reason::NotGranted));
        assert_eq!(game.step(Mode::Teleport, Pos::new(1441, 1040)), Err(Reason::TooFar));
        assert_eq!(game.step(Mode::Teleport, far), Ok(()));
        assert_eq!(game.step(Mode::Teleport, START), Err(Reason::NotGranted));
        game.walk(EAST, 800);
        assert_eq!(game.agreed(), Pos::new(1440 + 128, 1040));
        assert_eq!(game.step(Mode::Teleport, far), Err(Reason::NotGranted));
        assert_eq!(game.corrections, []);
    }

    #[test]
    fn the_games_own_moves_take_the_player_along() {
        let mut game = Game::new(&plain(), MapOptions::new());
        game.walk(EAST, 400);
        game.world.teleport(game.me, Pos::new(5000, 5000)).unwrap();
        assert_eq!(game.agreed(), Pos::new(5000, 5000));
        game.world.place(game.me, Pos::new(5030, 5000)).unwrap();
        assert_eq!(game.agreed(), Pos::new(5030, 5000));
        game.world.root(game.me, true).unwrap();
        game.stand(200);
        game.walk((0.0, 1.0), 400);
        assert_eq!(
            (game.agreed(), game.view.me().unwrap().dir),
            (Pos::new(5030, 5000), Some(Dir::Down))
        );
        assert_eq!(game.corrections, []);
    }

    #[test]
    fn a_rider_is_checked_as_its_boat_while_it_steers_and_only_turns_while_it_is_carried() {
        let mut map = plain();
        (32..36).for_each(|x| map.set_tile_class(Tile::new(x, 33), TileClass::Water).unwrap());
        let mut game = Game::new(&map, MapOptions::new());
        let boat =
            Spawn::new(2, Kind::Npc, game.map, Pos::new(1040, 1072)).crosses(TileClass::Water);
        let boat = game.world.spawn(boat).unwrap();
        game.world.attach(game.me, Ride::on(boat).offset(0, -32).steers(true)).unwrap();
        game.stand(300);
        game.walk(EAST, 400);
        assert_eq!(game.drawn(2), game.drawn(1).moved((0.0, 32.0)));
        game.walk(EAST, 1100);
        assert_eq!(game.agreed(), Pos::new(36 * 32 - 1, 1040));

        game.world.attach(game.me, Ride::on(boat).offset(0, -32)).unwrap();
        game.stand(300);
        game.world.walk_to(boat, Pos::new(1040, 1072)).unwrap();
        for _ in 0..80 {
            game.frame((0.0, -1.0), Mode::Walk);
            assert!((game.drawn(1).x - game.drawn(2).x).abs() < 1e-6);
        }
        assert_eq!(game.agreed(), START);
        game.world.detach(game.me).unwrap();
        game.stand(300);
        game.walk((0.0, 1.0), 800);
        assert_eq!((game.agreed(), game.corrections.len()), (Pos::new(1040, 33 * 32 - 1), 0));
    }

    #[test]
    fn others_glide_evenly_and_the_clock_is_close() {
        let mut game = Game::new(&plain(), MapOptions::new());
        let npc = game.world.spawn(Spawn::new(2, Kind::Npc, game.map, Pos::new(0, 1000))).unwrap();
        game.world.pin(game.me, npc, true).unwrap();
        game.world.walk_to(npc, Pos::new(8000, 1000)).unwrap();
        game.stand(3000);
        let mut even = 0;
        for _ in 0..2000 {
            let before = game.drawn(2).x;
            game.stand(FRAME_MS);
            let share = (game.drawn(2).x - before) / (0.16 * FRAME_MS as f64);
            assert!((0.0..1.5).contains(&share), "it went at {share} times its speed");
            even += u32::from((share - 1.0).abs() < 0.1);
            let error = 50.0 * game.scene.clock.server_tick(game.now()) - game.ms as f64;
            assert!(error.abs() < 10.0, "the clock is off by {error} ms");
        }
        assert!(even > 1900, "only {even} frames were even");
        assert!((140.0..180.0).contains(&game.scene.clock.round_trip().unwrap()));
        let age = game.ms as f64 - 50.0 * game.scene.clock.seen_tick(game.now());
        assert!((130.0..170.0).contains(&age), "others are shown {age} ms late");
    }

    #[test]
    fn terrain_comes_within_the_budget_and_is_not_fetched_twice() {
        let map = ruins(9);
        let mut game = Game::unsettled(&map, MapOptions::new());
        game.world.set_budget(game.me, Some(600)).unwrap();
        game.stand(500);
        // It starts again in the middle of a piece.
        game.world.refresh(game.me).unwrap();
        game.stand(5000);
        let mut tiles = (0..157 * 132).map(|at| Tile::new(at % 157, at / 157));
        assert!(tiles.all(|tile| game.view.class_at(tile) == Some(map.tile_class(tile))));
        assert!((250..=600).contains(&game.largest_frame), "{}", game.largest_frame);

        let elsewhere = game.world.open_map(&plain(), MapOptions::new()).unwrap();
        let twin = game.world.open_map(&map, MapOptions::new().name("twin")).unwrap();
        game.world.change_map(game.me, elsewhere, START).unwrap();
        game.stand(500);
        assert_eq!(game.view.class_at(Tile::new(200, 200)), Some(TileClass::Ground));
        game.world.change_map(game.me, twin, START).unwrap();
        while game.view.map().unwrap().name != "twin" {
            game.stand(FRAME_MS);
        }
        assert_eq!(
            game.view.class_at(Tile::new(156, 131)),
            Some(map.tile_class(Tile::new(156, 131)))
        );
        assert!(!game.up.iter().any(|it| matches!(it.1, Request::Pieces(_))));
    }

    #[test]
    fn height_and_yaw_change_at_once_within_the_maps_limits_and_others_turn_the_shorter_way() {
        let mut game =
            Game::new(&plain(), MapOptions::new().pose(true).z_range(0, 500).z_rate(100));
        let climb = |game: &mut Game, z| {
            game.scene.predictor.climb(&game.view, z, game.ms as f64 + SKEW_MS)
        };
        assert_eq!(
            [-1, 200, 30].map(|z| climb(&mut game, z)),
            [Err(Reason::Outside), Err(Reason::TooFar), Ok(())]
        );
        game.scene.predictor.look(&game.view, -10.25);
        assert_eq!((game.drawn(1).z, game.drawn(1).yaw), (30.0, 349.75));
        // It tries for three times the map's rate.
        for frame in 0..200 {
            let z = game.drawn(1).z as i16;
            let _ = climb(&mut game, z + 5);
            game.frame(if frame < 100 { EAST } else { (0.0, 0.0) }, Mode::Walk);
        }
        game.agreed();
        let pose = game.view.me().unwrap().pose;
        assert_eq!((f64::from(pose.z()), pose.yaw()), (game.drawn(1).z, 349.75));
        assert!((350..450).contains(&pose.z()) && game.corrections.is_empty(), "{pose:?}");

        let npc = game.world.spawn(Spawn::new(2, Kind::Npc, game.map, START)).unwrap();
        game.stand(300);
        game.world.set_pose(npc, Some(40), Some(340.0)).unwrap();
        let drawn = Vec::from_iter((0..20).map(|_| {
            game.stand(FRAME_MS);
            game.drawn(2)
        }));
        assert!(drawn.iter().all(|at| ((360.0 - at.yaw) % 360.0 - at.z / 2.0).abs() < 1e-6));
        assert!(drawn.iter().any(|at| (1.0..39.0).contains(&at.z)) && drawn[19].z == 40.0);
    }

    #[test]
    fn a_projectile_flies_smoothly_and_as_late_as_the_entities_are_shown() {
        let mut game = Game::new(&plain(), MapOptions::new());
        let launched = game.ms / 50 * 50;
        let id = game
            .world
            .launch(game.map, Projectile::new(START, (200, 0), 200).owner(1))
            .unwrap()
            .get();
        let mut flown = Vec::new();
        for _ in 0..100 {
            game.stand(FRAME_MS);
            let Some(at) = game.scene.flight(&game.view, id, game.now()) else { continue };
            let late_ms = (game.ms - launched) as f64 - 5.0 * (at.x - 1040.0);
            assert!(
                (at.y, at.yaw) == (1040.0, 90.0) && (100.0..300.0).contains(&late_ms),
                "{at:?}, {late_ms}"
            );
            flown.push(at.x - 1040.0);
        }
        assert!(flown[0] < 4.0 && flown[flown.len() - 1] > 150.0, "{flown:?}");
        assert!(
            flown.windows(2).all(|pair| (0.0..5.0).contains(&(pair[1] - pair[0]))),
            "{flown:?}"
        );
    }
}
