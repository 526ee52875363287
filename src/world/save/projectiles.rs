//! A map's projectiles in a save, written and read.

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::blocks::damaged;
use crate::base::entity::Kinds;
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::base::projectile::{Launch, Projectile, ProjectileId};
use crate::base::tile_class::Crosses;
use crate::engine::shard::{Env, Shard, Shot};
use crate::wire::generated::save as fb;

pub(super) fn write_projectile(
    to: &mut FlatBufferBuilder<'static>,
    Launch { id, projectile, flown_ms, pierced }: &Launch,
) -> WIPOffset<fb::Projectile<'static>> {
    let &Projectile {
        from,
        velocity,
        range,
        radius,
        crosses,
        is_in,
        hits,
        kinds,
        owner,
        pierces,
        look,
    } = projectile;
    let projectile = fb::ProjectileArgs {
        id: id.0,
        start: Some(&fb::Point::new(from.x, from.y)),
        velocity: Some(&fb::Point::new(velocity.0, velocity.1)),
        range,
        flown_ms: *flown_ms,
        radius,
        crosses: crosses.bits(),
        is_in,
        hits,
        kinds: kinds.bits(),
        owner,
        pierces,
        pierced: (!pierced.is_empty()).then(|| to.create_vector(pierced)),
        look,
    };
    fb::Projectile::create(to, &projectile)
}

/// Gives them to the map's `last` shard. Those beyond the edge of a map that has shrunk are left out.
pub(super) fn restore_projectiles(
    part: fb::MapPart<'_>,
    last: &mut Shard,
    env: &Env,
) -> Result<()> {
    let mut previous = None;
    for it in part.projectiles().into_iter().flatten() {
        let launch = read_projectile(it);
        if previous.replace(launch.id) >= Some(launch.id) {
            return Err(damaged("its projectiles are out of order").into());
        }
        // A map from another world must not meet its numbers again in this one. In a cluster they have
        // another host's prefix, which this one must not take up.
        if env.abroad.get().is_none() {
            env.numbers.raise_to(launch.id.0.min(u64::MAX / 2) + 1);
        }
        match last.instance().admit_projectile(&launch) {
            Err(Error::OffMap { .. }) => {}
            admitted => admitted.and_then(|()| last.shoot(Shot::Launch(Box::new(launch))))?,
        }
    }
    Ok(())
}

fn read_projectile(it: fb::Projectile<'_>) -> Launch {
    let projectile = Projectile {
        from: Pos::new(it.start().x(), it.start().y()),
        velocity: (it.velocity().x(), it.velocity().y()),
        range: it.range(),
        radius: it.radius(),
        crosses: Crosses::from_bits(it.crosses()),
        is_in: it.is_in(),
        hits: it.hits(),
        kinds: Kinds::from_bits(it.kinds()),
        owner: it.owner(),
        pierces: it.pierces(),
        look: it.look(),
    };
    let pierced = it.pierced().into_iter().flatten().take(it.pierces().into()).collect();
    Launch { id: ProjectileId(it.id()), projectile, flown_ms: it.flown_ms(), pierced }
}
