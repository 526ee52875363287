//! A game and its players, at a cluster's gateways.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nearcast::client::Client;
use nearcast::{Kind, Mode, Pos, Step, TokenKey};

use crate::peer::Peer;
use crate::rig::{MAPS, Rig, until};
use crate::schema::backend::*;
use crate::{PATIENCE, SECRET};

impl Rig {
    pub fn game(&self) -> Peer {
        let mut game = Peer::over(crate::peer::socket(self.gateways[0].backend));
        game.greet(true);
        game
    }
}

impl Peer {
    #[track_caller]
    pub fn make(&mut self, id: u64, map: &'static str, kind: Kind) {
        let request = self.spawn((id, map), kind, 1040, 1600);
        assert_eq!(self.answer(request).refusal(), None);
    }

    #[track_caller]
    pub fn teleport(&mut self, id: u64, map: &'static str) {
        let request = self.send_to(id, map);
        assert_eq!(self.answer(request).refusal(), None);
    }

    /// With the next batch.
    pub fn send_to(&mut self, id: u64, map: &'static str) -> u64 {
        put!(self, (id, map), Teleport(TeleportArgs { to: Some(&Point::new(1040, 1600)) }))
    }

    /// Waits until all so far is durable, and says whether it is.
    pub fn save(&mut self) -> bool {
        let (request, began) = (put!(self, 0, Save(SaveArgs {})), Instant::now());
        self.flush(true);
        loop {
            assert!(began.elapsed() < PATIENCE, "the save has no outcome");
            let report = self.read();
            if report.saved().is_some_and(|it| it.request() >= request) {
                return true;
            }
            let is_refused = self.answers.get(&request).is_some_and(|it| it.refusal().is_some());
            if is_refused || report.save_failed().is_some_and(|it| it.request() >= request) {
                return false;
            }
        }
    }

    /// The ids below a million, with their maps, as each map tells it. None while one is in failover.
    pub fn census(&mut self) -> Option<Vec<(u64, &'static str)>> {
        let mut all = Vec::new();
        for map in MAPS {
            let answer = ask!(self, map, Query(QueryArgs { question: Question::All }));
            answer.refusal().is_none().then_some(())?;
            let ids = answer.entities().unwrap_or_default().iter().map(|it| it.id());
            all.extend(ids.filter(|&id| id < 1_000_000).map(|id| (id, map)));
        }
        all.sort_unstable();
        Some(all)
    }

    #[track_caller]
    pub fn finds(&mut self, expected: &[(u64, &str)]) {
        until(&format!("the world has {expected:?}"), || self.census().filter(|it| it == expected));
    }
}

pub fn log_in(gateway: SocketAddr, id: u64) -> Client {
    let token = TokenKey::new(SECRET).unwrap().issue(id, PATIENCE * 1000);
    Client::connect(gateway, Some(&token)).unwrap()
}

#[derive(Default)]
pub struct Seen {
    pub map: String,
    pub frames: u64,
    pub longest_gap: Duration,
    pub is_done: bool,
}

/// A client that paces up and down, and checks every frame.
pub struct Player {
    pub seen: Arc<Mutex<Seen>>,
    thread: Option<JoinHandle<()>>,
}

impl Player {
    pub fn join(gateway: SocketAddr, id: u64) -> Player {
        let mut client = log_in(gateway, id);
        let seen = Arc::new(Mutex::new(Seen::default()));
        let shared = Arc::clone(&seen);
        let thread = thread::spawn(move || {
            let (mut heard, mut stepped) = (Instant::now(), Instant::now());
            while !shared.lock().unwrap().is_done {
                if let Some((_, view)) = client.wait(Duration::from_millis(10)).unwrap() {
                    let mut seen = shared.lock().unwrap();
                    let gap = std::mem::replace(&mut heard, Instant::now()).elapsed();
                    (seen.frames, seen.longest_gap) = (seen.frames + 1, seen.longest_gap.max(gap));
                    seen.map = view.map().map(|it| it.name.clone()).unwrap_or_default();
                }
                if let Some(me) = client.view().me().filter(|_| stepped.elapsed().as_millis() >= 50)
                {
                    let to = Pos::new(me.pos.x ^ 1, me.pos.y);
                    client.step(Step::new(Mode::Walk, to)).unwrap();
                    stepped = Instant::now();
                }
            }
        });
        Player { seen, thread: Some(thread) }
    }

    /// Waits for new frames of this map.
    #[track_caller]
    pub fn plays_on(&self, map: &str) {
        let before = self.seen.lock().unwrap().frames;
        until(&format!("the player plays on {map}"), || {
            assert!(!self.thread.as_ref().unwrap().is_finished(), "the player was dropped");
            let seen = self.seen.lock().unwrap();
            (seen.map == map && seen.frames > before + 3).then_some(())
        });
    }

    /// The longest since it was last asked.
    pub fn gap(&self) -> Duration {
        std::mem::take(&mut self.seen.lock().unwrap().longest_gap)
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        self.seen.lock().unwrap().is_done = true;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
