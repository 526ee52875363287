//! Riders.

use std::mem::MaybeUninit;

use nearcast::Ride;

use crate::codes::NcPoint;
use crate::pointers::needed;
use crate::registry::{NcEntity, NcWorld, command, with_game};
use crate::status::NcStatus;

/// A seat on a carrier.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct NcRide {
    /// 0 if the entity rides nothing.
    pub carrier: NcEntity,
    /// From the carrier to the rider.
    pub offset: NcPoint,
    /// Whether the rider's steps move the carrier.
    pub steers: bool,
}

/// Seats `rider` on a carrier on its own map, `offset` from it. It then goes wherever the carrier goes.
/// If it `steers`, its steps move the carrier.
#[unsafe(no_mangle)]
pub extern "C" fn nc_attach(
    world: NcWorld,
    rider: NcEntity,
    carrier: NcEntity,
    offset: NcPoint,
    steers: bool,
) -> NcStatus {
    with_game(world, |game| {
        let ride = Ride::on(game.entities.get(carrier)?).offset(offset.x, offset.y);
        Ok(game.world.attach(game.entities.get(rider)?, ride.steers(steers))?)
    })
}

/// Has `rider` get off. It stays where it is, or from inside a wall goes to the nearest free tile.
#[unsafe(no_mangle)]
pub extern "C" fn nc_detach(world: NcWorld, rider: NcEntity) -> NcStatus {
    command(world, rider, |world, rider| world.detach(rider))
}

/// What an entity rides.
#[unsafe(no_mangle)]
pub extern "C" fn nc_ride(
    world: NcWorld,
    entity: NcEntity,
    ride: Option<&mut MaybeUninit<NcRide>>,
) -> NcStatus {
    with_game(world, |game| {
        let out = needed("ride", ride)?.write(NcRide::default());
        if let Some(it) = game.world.read_entity(game.entities.get(entity)?)?.ride {
            let carrier = game.entities.find(it.carrier.id()).unwrap_or(0);
            let offset = NcPoint { x: it.offset.0, y: it.offset.1 };
            *out = NcRide { carrier, offset, steers: it.steers };
        }
        Ok(())
    })
}
