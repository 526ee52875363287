//! Projectiles.

use std::mem::MaybeUninit;

use nearcast::{Crosses, Kinds, Projectile, ProjectileId};

use crate::codes::{NcPoint, unused};
use crate::pointers::{Results, needed};
use crate::registry::{NcMap, NcWorld, with_game};
use crate::status::NcStatus;

/// Why a projectile's flight is over.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcProjectileEnd {
    Range,
    Wall,
    Hit,
    Removed,
}

/// Something that flies in a straight line. Give the first three; zero gives the default of the rest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NcProjectile {
    /// Where it starts.
    pub from: NcPoint,
    /// In px/s, up to 32,767 each way.
    pub velocity: NcPoint,
    /// In px.
    pub range: u32,
    /// It hits a body once the two circles touch.
    pub radius: u32,
    /// The layers that it is seen in.
    pub is_in: u32,
    /// The layers that it hits.
    pub hits: u32,
    /// Unless 0, the id that its events name. It hits neither that entity nor what that one rides.
    pub owner: u64,
    /// Tells clients what to draw.
    pub look: u32,
    /// A bit for each `NcTileClass` that it flies over. The default is all that let sight through.
    pub crosses: u8,
    /// A bit for each `NcKind` that it hits. The default is actors.
    pub kinds: u8,
    /// How many bodies it may hit and fly on.
    pub pierces: u8,
    /// For later settings.
    pub reserved: [u64; 4],
}

/// A projectile in flight.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NcFlight {
    /// What `nc_launch` gave.
    pub number: u64,
    /// Where it has got to.
    pub at: NcPoint,
    /// In px/s.
    pub velocity: NcPoint,
    /// Its owner's id, or 0.
    pub owner: u64,
    /// What clients draw.
    pub look: u32,
}

/// Launches a projectile. `number`, which may be null, gets what events and clients know it by.
#[unsafe(no_mangle)]
pub extern "C" fn nc_launch(
    world: NcWorld,
    map: NcMap,
    projectile: Option<&NcProjectile>,
    number: Option<&mut MaybeUninit<u64>>,
) -> NcStatus {
    with_game(world, |game| {
        let given = needed("projectile", projectile)?;
        unused(given.reserved)?;
        let projectile =
            Projectile::new(given.from.into(), (given.velocity.x, given.velocity.y), given.range)
                .radius(given.radius)
                .layers(given.is_in.max(1), given.hits.max(1))
                .crosses(if given.crosses == 0 {
                    Crosses::SEE_THROUGH
                } else {
                    Crosses::from_bits(given.crosses)
                })
                .kinds(if given.kinds == 0 { Kinds::ACTORS } else { Kinds::from_bits(given.kinds) })
                .pierces(given.pierces)
                .look(given.look);
        let projectile = if given.owner == 0 { projectile } else { projectile.owner(given.owner) };
        let id = game.world.launch(game.map(map)?, projectile)?;
        if let Some(number) = number {
            number.write(id.get());
        }
        Ok(())
    })
}

/// Ends a projectile where it is. One that is over already is no error.
#[unsafe(no_mangle)]
pub extern "C" fn nc_remove_projectile(world: NcWorld, map: NcMap, number: u64) -> NcStatus {
    with_game(world, |game| {
        Ok(game.world.remove_projectile(game.map(map)?, ProjectileId::new(number))?)
    })
}

/// A map's projectiles, oldest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_projectiles(
    world: NcWorld,
    map: NcMap,
    out: *mut NcFlight,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        let flights = game.world.read_projectiles(game.map(map)?)?.into_iter().map(|it| NcFlight {
            number: it.id.get(),
            at: it.pos.into(),
            velocity: NcPoint { x: it.velocity.0, y: it.velocity.1 },
            owner: it.owner.unwrap_or(0),
            look: it.look,
        });
        // SAFETY: the crate's rule.
        unsafe { Results::new(out, capacity, count) }?.end_with(flights)
    })
}
