//! One match of the arena, played by bots over TCP. It knows the rules and not who enforces them.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use nearcast::client::Client;
use nearcast::{Kind, Mode, Pos, Server, Step, TokenKey, World};
use parking_lot::FairMutex;

use crate::arena::Arena;
use crate::{PATIENCE, SECRET, TICK};

const CAMPFIRE: Pos = Pos::new(144, 144);

struct Bot {
    client: Client,
    id: u64,
    heard: Vec<String>,
}

impl Bot {
    fn new(address: SocketAddr, token: &str) -> Bot {
        let client = Client::connect(address, Some(token)).unwrap();
        Bot { id: client.view().me().unwrap().id, client, heard: Vec::new() }
    }

    /// Reads frames, which must keep every rule, until `holds`.
    #[track_caller]
    fn until(&mut self, holds: impl Fn(&Bot) -> bool) {
        let began = Instant::now();
        while !holds(self) {
            assert!(began.elapsed() < PATIENCE, "{:?} heard {:?}", self.client, self.heard);
            if let Some((update, _)) = self.client.wait(TICK).unwrap() {
                assert_eq!((&update.violation, update.correction), (&None, None));
                let texts = update.messages.iter().map(|it| String::from_utf8_lossy(&it.bytes));
                self.heard.extend(texts.map(String::from));
            }
        }
    }

    fn pos(&self) -> Pos {
        self.client.view().me().unwrap().pos
    }

    fn state_of(&self, id: u64) -> &[u8] {
        self.client.view().get(id).map_or(&[], |seen| &seen.state)
    }

    fn has_heard(&self, text: &str) -> bool {
        self.heard.iter().any(|heard| heard == text)
    }

    /// In steps of 64 px, no faster than it may run.
    fn run_to(&mut self, x: i32, y: i32) {
        while self.pos() != Pos::new(x, y) {
            let near = |from: i32, to: i32| to.clamp(from - 64, from + 64);
            let next = Pos::new(near(self.pos().x, x), near(self.pos().y, y));
            self.client.step(Step::new(Mode::Run, next)).unwrap();
            self.until(|bot| bot.pos() == next);
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
    }

    /// Gives an order, again while it must rest, until it has the `effect`.
    #[track_caller]
    fn order(&mut self, order: &str, effect: impl Fn(&Bot) -> bool) {
        let began = Instant::now();
        self.heard.clear();
        while !effect(self) {
            assert!(began.elapsed() < PATIENCE, "{order:?} was never allowed");
            self.heard.clear();
            self.client.send(order.as_bytes()).unwrap();
            self.until(|bot| effect(bot) || bot.has_heard("not now"));
        }
    }

    #[track_caller]
    fn attack(&mut self, order: &str, victim: u64, state: &str) {
        self.order(order, |bot| bot.state_of(victim) == state.as_bytes());
    }

    fn drops(&self) -> Vec<(Pos, &[u8])> {
        let items = self.client.view().entities().filter(|seen| seen.kind == Kind::Item);
        items.map(|item| (item.pos, &*item.state)).collect()
    }
}

/// `interval` comes in the middle of the fight.
pub fn play(address: SocketAddr, log_in: impl Fn(&str) -> String, interval: impl FnOnce()) {
    let [mut ann, mut bob, mut cy] = ["ann", "bob", "cy"].map(|it| Bot::new(address, &log_in(it)));
    let victim = bob.id;
    ann.until(|ann| ann.state_of(victim) == b"100 10 bob");
    ann.order(&format!("hit {victim}"), |ann| ann.has_heard("not now"));
    ann.order("dance", |ann| ann.has_heard("no such order"));

    // Cy stays in the camp: in view of the others, and out of earshot.
    std::thread::scope(|scope| {
        scope.spawn(|| ann.run_to(560, 144));
        bob.run_to(600, 144);
    });
    ann.until(|ann| ann.client.view().get(victim).unwrap().pos == Pos::new(600, 144));
    ann.order("say en garde", |ann| ann.has_heard("ann: en garde"));
    bob.until(|bob| bob.has_heard("ann: en garde"));

    ann.order(&format!("hit {}", cy.id), |ann| ann.has_heard("missed"));
    ann.attack(&format!("hit {victim}"), victim, "60 10 bob");
    interval();
    ann.order("sweep 0 144", |ann| ann.has_heard("missed"));
    ann.attack("sweep 700 160", victim, "35 10 bob");

    // The wall covers bob's tile and not ann's. Its fourth hit kills.
    ann.order("fire 632 144", |ann| ann.client.view().hazards().count() == 1);
    bob.until(|bob| bob.pos() == CAMPFIRE && bob.state_of(victim) == b"100 0 bob");
    cy.until(|cy| cy.has_heard("bob died") && cy.drops() == [(Pos::new(600, 144), &b"10"[..])]);
    assert_eq!(cy.heard, ["bob died"]);
    ann.until(|ann| ann.drops().len() == 1);
    ann.attack("take", ann.id, "100 20 ann");
    cy.until(|cy| cy.drops().is_empty() && cy.state_of(ann.id) == b"100 20 ann");

    let again = Bot::new(address, &log_in("ann"));
    assert_eq!((again.pos(), again.state_of(ann.id)), (Pos::new(560, 144), &b"100 20 ann"[..]));
}

/// Tells a thread to stop, also when the test has failed.
pub struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn bots_play_the_arena_over_tcp() {
    let (world, key) = (World::builder().tick(TICK).real_time().unwrap(), TokenKey::new(SECRET));
    let key = key.unwrap();
    let server = Server::builder().listen(([127, 0, 0, 1], 0)).logins(key.clone());
    let server = server.start(&world).unwrap();
    let (arena, is_over) =
        (FairMutex::new(Arena::new(world, key).unwrap()), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                arena.lock().tick().unwrap();
            }
        });
        let _stop = StopOnDrop(&is_over);
        play(server.addresses()[0], |name| arena.lock().log_in(name).unwrap(), || {});
    });
}
