//! What projectiles in flight add to a tick on `field`.

use nearcast::__private::workload::{Style, Workload};
use nearcast::{Event, Kind, Kinds, Projectile, Wants};

use crate::engine;
use crate::markdown::{count, figure, head, ms, row};
use crate::measure::{Outcome, Samples};

const IN_FLIGHT: usize = 10_000;
const SPEED: f64 = 600.0;
const RANGE: u32 = 1200;
/// Long enough for the first ones to have flown their range.
const WARM_TICKS: usize = 60;

pub fn run() -> Outcome<()> {
    head(
        &["Players that ask to see them"],
        &["None in flight", "10,000 in flight", "Added", "Hits a tick"],
    );
    for (name, wants) in [("None", Wants::NONE), ("All", Wants::PROJECTILES)] {
        let ((without, _), (with, hits)) = (measure(0, wants)?, measure(IN_FLIGHT, wants)?);
        row([name.into(), ms(without), ms(with), ms(with - without), figure(hits)]);
    }
    println!(
        "\nEach flies {RANGE} px at {SPEED} px/s, and is replaced as it ends, so {} fly in every tick.",
        count(IN_FLIGHT as u64)
    );
    Ok(())
}

/// CPU milliseconds a tick on one shard, launches included, and the hits in a tick.
fn measure(in_flight: usize, wants: Wants) -> Outcome<(f64, f64)> {
    let mut crowd = engine::crowd(engine::game(Workload::FIELD, Style::WALK), 1)?;
    let (map, mut rng) = (crowd.world().1, fastrand::Rng::with_seed(1));
    let everyone = crowd.world().0.query(map)?.all(Kinds::ALL);
    for found in &everyone {
        crowd.world_mut().set_body(found.entity(), 16)?;
        if found.kind() == Kind::Player {
            crowd.world_mut().set_wants(found.entity(), wants)?;
        }
    }
    let (mut samples, mut flying, mut hits, mut ticks) = (Samples::new(), 0, 0, 0);
    while samples.wants_more() {
        // The first ones have all ages, so that about as many end in each tick.
        let arrows = Vec::from_iter((flying..in_flight).map(|_| {
            let (archer, angle) =
                (everyone[rng.usize(..everyone.len())], rng.f64() * std::f64::consts::TAU);
            let velocity = ((SPEED * angle.cos()) as i32, (SPEED * angle.sin()) as i32);
            let range = if ticks == 0 { rng.u32(1..=RANGE) } else { RANGE };
            Projectile::new(archer.pos(), velocity, range).radius(4).owner(archer.id())
        }));
        crowd.plan();
        let mut tick = || {
            arrows.iter().try_for_each(|&it| crowd.world_mut().launch(map, it).map(drop))?;
            crowd.tick()
        };
        if ticks < WARM_TICKS { tick() } else { samples.time(tick) }?;
        let events = |is_it: fn(&&Event) -> bool| crowd.events().iter().filter(is_it).count();
        flying = in_flight - events(|it| matches!(it, Event::ProjectileEnded { .. }));
        hits += events(|it| matches!(it, Event::ProjectileHit { .. }));
        ticks += 1;
    }
    Ok((samples.cpu_ms(), hits as f64 / ticks as f64))
}
