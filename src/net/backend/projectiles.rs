//! Projectiles on the link: read from a request, and written for a read-back.

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::values::{body, pos, wire_point};
use crate::base::entity::Kinds;
use crate::base::error::Result;
use crate::base::projectile::{Launch, Projectile};
use crate::base::tile_class::Crosses;
use crate::engine::op::MapOp;
use crate::wire::generated::backend::{self as schema, Request};
use crate::world::{ProjectileInfo, World};

/// More than one takes in an answer.
pub(super) const PROJECTILE_BYTES: usize = 128;

pub(super) fn launch(world: &World, request: Request<'_>) -> Result<MapOp> {
    let given = body(request.body_as_launch())?;
    let plain = Projectile::new(
        pos(given.start()),
        (given.velocity().x(), given.velocity().y()),
        given.range(),
    );
    let projectile = Projectile {
        radius: given.radius(),
        crosses: if given.crosses() == 0 {
            plain.crosses
        } else {
            Crosses::from_bits(given.crosses())
        },
        is_in: given.is_in().max(1),
        hits: given.hits().max(1),
        kinds: if given.kinds() == 0 { plain.kinds } else { Kinds::from_bits(given.kinds()) },
        owner: Some(given.owner()).filter(|&id| id != 0),
        pierces: given.pierces(),
        look: given.look(),
        ..plain
    };
    Ok(MapOp::Launch(Box::new(Launch::new(world.new_projectile_id(), projectile))))
}

pub(super) fn write_projectile(
    out: &mut FlatBufferBuilder<'static>,
    info: &ProjectileInfo,
) -> WIPOffset<schema::LiveProjectile<'static>> {
    let &ProjectileInfo {
        id,
        pos,
        from,
        velocity,
        range,
        radius,
        crosses,
        layers,
        kinds,
        owner,
        pierces,
        look,
    } = info;
    let given = schema::LaunchArgs {
        start: Some(&wire_point(from)),
        velocity: Some(&schema::Point::new(velocity.0, velocity.1)),
        range,
        radius,
        crosses: crosses.bits(),
        is_in: layers.0,
        hits: layers.1,
        kinds: kinds.bits(),
        owner: owner.unwrap_or(0),
        pierces,
        look,
    };
    let given = Some(schema::Launch::create(out, &given));
    schema::LiveProjectile::create(
        out,
        &schema::LiveProjectileArgs { id: id.get(), at: Some(&wire_point(pos)), given },
    )
}
