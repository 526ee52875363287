//! Riders: mounts, boats, and whatever is carried.

use super::handle::{Driver, World};
use crate::base::entity::Entity;
use crate::base::error::Result;
use crate::base::ride::Ride;
use crate::engine::op::{EntityOp, Spawn};
use crate::engine::shard::{Action, Command};

impl World {
    /// Seats `rider` on a carrier on its own map. It then goes wherever the carrier goes, to other maps
    /// too, takes no tile, and is not stopped by walls. Call it again to change the seat or the carrier.
    ///
    /// It takes effect with [`Event::Attached`](crate::Event::Attached). In real time that is once one
    /// shard has both, usually within two ticks. If the rider is detached, teleported or attached again
    /// before then, this call is refused.
    pub fn attach(&mut self, rider: Entity, ride: Ride) -> Result<()> {
        self.apply_to(rider, EntityOp::Attach(Box::new(ride)))
    }

    /// Has `rider` get off, if it rides. It stays where it is, or from inside a wall goes to the nearest
    /// free tile. Its own riders stay on it.
    pub fn detach(&mut self, rider: Entity) -> Result<()> {
        self.apply_to(rider, EntityOp::Detach)
    }

    /// Spawns a carrier, and on its shard and in the same tick those who ride it, each after its own
    /// carrier. A rider that is refused does not stop the others.
    pub(super) fn spawn_with_riders(
        &mut self,
        carrier: Spawn,
        riders: Vec<Spawn>,
    ) -> Result<Entity> {
        self.refresh_atlas();
        self.driver.check_running()?;
        let (instance, core, tick) = (self.instance(carrier.map)?, &*self.core, self.next_tick());
        let (strip, driver, mut waiting) =
            (instance.strip_at(carrier.pos), &mut self.driver, Vec::new());
        let mut start = |spawn: Spawn| {
            core.spawn(
                &instance,
                tick,
                Spawn { strip: Some(strip), ..spawn },
                |_, entity, spawn| {
                    if let Driver::Stepped(driver) = driver {
                        driver.shards_of_mut(instance.id.index)[strip].spawn(entity, spawn);
                    } else {
                        core.env.routes.reserve(entity)?;
                        waiting.push(Spawn {
                            entity,
                            // One that returns from another world is its id's last holder itself.
                            follows: core.directory.leaver(entity.id).filter(|&it| it != entity),
                            ..spawn
                        });
                    }
                    Ok(())
                },
            )
        };
        let entity = start(carrier)?;
        for (id, outcome) in riders.into_iter().map(|rider| (rider.id, start(rider))) {
            if let Err(error) = outcome {
                tracing::warn!("entity {} has come without its rider {id}: {error}", entity.id);
            }
        }
        let mut waiting = waiting.into_iter();
        if let Some(carrier) = waiting.next() {
            let action = Action::Spawn(Box::new(Spawn { riders: waiting.collect(), ..carrier }));
            instance.enqueue_past_limit(strip, Command { entity, action });
        }
        Ok(entity)
    }
}
