//! The flags, the kills and the verdict.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::game::Game;
use super::server::{PERIOD, Server, has_unfinished_save};
use crate::tools::cli::bots::seconds;
use crate::tools::cli::{Context, Failure, Progress, print_rows};

/// Kill a saving server at random moments, and fail unless a whole, recent save comes back each time
///
/// It starts its own `serve --data` on loopback, which saves every 100 ms, and plays its game. After
/// each `kill -9` the world must be exactly as it was after the request that the save names, no save
/// that was called durable may be lost, and no tick or made-up id may come again.
#[derive(clap::Args)]
pub(in crate::tools::cli) struct Args {
    /// How many times to kill it
    #[arg(long, value_name = "N", default_value_t = 200)]
    kills: u32,
    /// Items that lie about, so that a save takes a while
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(0..=100_000))]
    items: u32,
    /// A new folder, or s3://BUCKET/PREFIX [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Seconds that a crash may lose beyond one period and the longest write
    #[arg(long, value_name = "S", default_value = "0", value_parser = seconds)]
    slack: Duration,
    /// Picks the moments
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Kills {
    all: u32,
    in_mid_save: u32,
    while_starting: u32,
}

pub(in crate::tools::cli) fn run(args: Args) -> Result<ExitCode, Failure> {
    let temporary = std::env::temp_dir().join(format!("nearcast-crashes-{:x}", fastrand::u64(..)));
    let place = args.data.as_ref().unwrap_or(&temporary);
    if crate::net::store::survey(place).is_ok() {
        return Err(Failure::new(format_args!("{} has saves; give a new one", place.display())));
    }
    let (mut game, mut kills) = (Game::new(args.items), Kills::default());
    let outcome = crash(&args, place, &mut game, &mut kills).and_then(|()| {
        let allowed = PERIOD + game.longest_write + args.slack;
        let late =
            Failure::new(format_args!("a crash lost {:?}, over {allowed:?}", game.most_lost));
        if game.most_lost > allowed { Err(late) } else { Ok(()) }
    });
    let ms = |time: Duration| (time.as_millis() as u64).into();
    let rows = [
        ("kills", kills.all.into()),
        ("in_mid_save", kills.in_mid_save.into()),
        ("while_starting", kills.while_starting.into()),
        ("restores", game.restores.into()),
        ("period_ms", ms(PERIOD)),
        ("longest_write_ms", ms(game.longest_write)),
        ("most_lost_ms", ms(game.most_lost)),
    ];
    print_rows(rows, args.json)?;
    if let Err(fault) = outcome {
        tracing::error!("after {} kills: {fault}; the saves are in {}", kills.all, place.display());
        return Ok(ExitCode::FAILURE);
    }
    if args.data.is_none() {
        std::fs::remove_dir_all(&temporary).context("cannot remove the temporary folder")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn crash(args: &Args, place: &Path, game: &mut Game, kills: &mut Kills) -> Result<(), Failure> {
    let (mut random, mut progress) = (fastrand::Rng::with_seed(args.seed), Progress::new());
    loop {
        let (began, mut server) = (Instant::now(), Server::spawn(place)?);
        let addresses = server.addresses()?;
        let start_time = began.elapsed();
        let mut link = game.join(&server, addresses)?;
        if kills.all >= args.kills {
            return Ok(());
        }
        if kills.all > 0 {
            // However slow the machine, all but the first kill have a world to lose.
            game.play(&mut link, Game::has_been_saved)?;
        }
        let (life, aims_at_a_save) = (PERIOD.mul_f64(3.0 * random.f64()), random.bool());
        let killed = std::thread::scope(|scope| {
            let killer = scope.spawn(|| {
                std::thread::sleep(life);
                let given_up = Instant::now() + 3 * PERIOD;
                while aims_at_a_save && !has_unfinished_save(place) && Instant::now() < given_up {
                    std::thread::sleep(Duration::from_micros(100));
                }
                server.kill()
            });
            let played = game.play(&mut link, |_| false);
            played.and(killer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        game.note_kill(killed);
        kills.all += 1;
        kills.in_mid_save += u32::from(has_unfinished_save(place));
        if kills.all < args.kills && random.u8(..8) == 0 {
            let mut server = Server::spawn(place)?;
            std::thread::sleep(start_time.mul_f64(random.f64()));
            server.kill()?;
            kills.all += 1;
            kills.while_starting += 1;
        }
        progress.show(format_args!("{}/{} kills", kills.all, args.kills));
    }
}
