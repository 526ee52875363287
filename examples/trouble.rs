//! A server on which things go wrong on purpose, to show what the live map says of each.
//!
//! Run it with `cargo run --example trouble`, open the address that it prints, and ask whether each
//! of players 1 to 4 sees entity 5000. The live map's own tests run it too.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nearcast::client::Client;
use nearcast::{
    Admin, Behaviour, Kind, Map, MapOptions, Mind, Pos, Server, ServerLimits, Spawn, TokenKey,
    World,
};

const HELP: &str = "\
Player 1 has a small byte budget, and player 2 a client that never reads.
Player 3 has no client. Player 4 is well.
Type `stall` or `resume` for the lower shard, `seam Y` to move the seam, or `panic`.";
const HOUR: Duration = Duration::from_secs(3600);

/// Breaks the rule that a behaviour must not block, for as long as it is told to.
#[derive(Clone, Default)]
struct Saboteur {
    stalls: Arc<AtomicBool>,
    panics: Arc<AtomicBool>,
}

impl Behaviour for Saboteur {
    fn think(&mut self, _: &mut Mind<'_>) {
        while self.stalls.load(Relaxed) {
            thread::sleep(Duration::from_millis(10));
        }
        assert!(!self.panics.load(Relaxed), "the saboteur was told to panic");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut world = World::builder().shards(2).rebalance(false).real_time()?;
    let map = world.open_map(&Map::new("plain", 4096, 4096)?, MapOptions::new().queue(8192))?;
    let key = TokenKey::new("only this example's own clients log in")?;
    let server = Server::builder()
        .listen(([127, 0, 0, 1], 0))
        .logins(key.clone())
        .limits(ServerLimits::new().stall_timeout(HOUR).idle_timeout(HOUR))
        .start(&world)?;
    let admin = Admin::builder(([127, 0, 0, 1], 0)).start(&world)?;
    admin.watch(&server);

    let player = |id| Spawn::new(id, Kind::Player, map, Pos::new(400, 300 + 100 * id as i32));
    let (budgeted, unread) = (world.spawn(player(1))?, world.spawn(player(2))?);
    world.spawn(player(3))?;
    world.spawn(player(4))?;
    world.set_budget(budgeted, Some(64))?;
    let log_in = |id| Client::connect(server.addresses()[0], Some(&key.issue(id, HOUR)));
    for mut client in [log_in(1)?, log_in(4)?] {
        thread::spawn(move || while client.wait(HOUR).is_ok() {});
    }
    let _never_read = log_in(2)?;

    // More than a socket holds. The last is the farthest, and so the last to fit a budget.
    for id in 1001..=5000 {
        let pos = Pos::new(400 + id as i32 / 5, 400 + id as i32 % 5 * 60);
        world.spawn(Spawn::new(id, Kind::Item, map, pos).state(&[b'.'; 1000]))?;
    }
    // A monster thinks only while a player is near.
    let saboteur = Saboteur::default();
    world.spawn(Spawn::new(5, Kind::Player, map, Pos::new(2000, 3600)))?;
    world.spawn(
        Spawn::new(6, Kind::Monster, map, Pos::new(2200, 3600)).behaviour(saboteur.clone()),
    )?;

    println!("live map on http://{}/\n{HELP}", admin.address());
    let (typed, lines) = mpsc::channel();
    thread::spawn(move || std::io::stdin().lines().try_for_each(|line| typed.send(line)));
    while world.tick().is_ok() {
        // The server notices a backlog when it has another frame to add.
        let _ = world.place(unread, Pos::new(400 + world.now() as i32 % 2, 500));
        let Ok(line) = lines.try_recv() else { continue };
        match line?.split_whitespace().collect::<Vec<_>>()[..] {
            ["stall"] => saboteur.stalls.store(true, Relaxed),
            ["resume"] => saboteur.stalls.store(false, Relaxed),
            ["panic"] => saboteur.panics.store(true, Relaxed),
            ["seam", y] if let Ok(y) = y.parse() => world.set_seams(map, &[y])?,
            _ => println!("{HELP}"),
        }
    }
    println!("The world has stopped, and the live map says why. Ctrl-C ends this.");
    loop {
        thread::park();
    }
}
