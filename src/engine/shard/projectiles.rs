//! Flies a map's projectiles.
//!
//! The map's last strip has them all, wherever they are, so none migrates and one sort puts the hits in
//! order. It publishes each one's leg for the tick, and then sweeps the legs through the tick's scene.
//! The game hears at once what they met, and viewers with the next snapshot.

use super::Shard;
use super::parts::{Field, Flights};
use super::shared::Shot;
use crate::base::error::Result;
use crate::base::projectile::{Ending, Launch, Projectile, ProjectileEnd, ProjectileId};
use crate::base::tile_class::Crosses;
use crate::engine::metrics::RowLoad;
use crate::engine::op::{MapOp, Op};
use crate::engine::view::Picture;

impl Shard {
    /// The world's time at the start of the tick, and at its end.
    fn tick_span(&self) -> (i64, i64) {
        let length = i64::from(self.env.settings.tick_ms);
        let end = self.now.tick as i64 * length;
        (end - length, end)
    }

    /// A launch has been checked, and counted in the instance.
    pub(crate) fn shoot(&mut self, shot: Shot) -> Result<()> {
        match shot {
            Shot::Launch(launch) => return self.launch(&launch),
            Shot::Remove(id) => self.end_flight(id, None),
            Shot::End(ending) => self.end_flight(ending.id, Some(ending)),
        }
        Ok(())
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let (start, _) = self.tick_span();
        let launched = self.flights.get_or_insert_default().launch(launch, start);
        launched.inspect_err(|_| self.instance.projectiles.give_back(1))?;
        self.journal.write(|| {
            // A recording says where it ended, so in a replay nothing may stop it.
            let projectile = Projectile { crosses: Crosses::ALL, hits: 0, ..launch.projectile };
            let launch = Launch { projectile, pierced: Vec::new(), ..*launch };
            Op::Map(self.instance.id, MapOp::Launch(Box::new(launch)))
        });
        Ok(())
    }

    fn end_flight(&mut self, id: ProjectileId, recorded: Option<Ending>) {
        if let Some(event) = self.flights.as_mut().and_then(|it| it.end(id, recorded)) {
            self.instance.projectiles.give_back(1);
            self.emit(event);
        }
    }

    pub(crate) fn copy_flights(&self) -> Vec<Launch> {
        self.flights.as_deref().map(Flights::copy).unwrap_or_default()
    }

    /// Says whether there is anything to publish.
    pub(super) fn fly(&mut self) -> bool {
        let (_, end) = self.tick_span();
        let Some(flights) = self.flights.as_mut().filter(|it| !it.is_idle()) else { return false };
        for &ending in flights.endings().iter().filter(|it| it.cause != ProjectileEnd::Range) {
            self.journal.write(|| Op::Map(self.instance.id, MapOp::EndProjectile(ending)));
        }
        flights.fly_until(end);
        true
    }

    /// `before` is the picture of the last tick.
    pub(super) fn sweep(&mut self, before: &Picture) {
        let span = self.tick_span();
        let Some(flights) = self.flights.as_mut().filter(|it| !it.is_idle()) else { return };
        let (instance, facts) = (&*self.instance, self.env.facts(&self.instance));
        let field = Field { before: facts.survey(before), now: facts.survey(&self.picture) };
        let ended = flights.sweep((&field, &self.ground.terrain), span, &mut self.report.events);
        instance.projectiles.give_back(ended);
        instance
            .count_work(instance.grid.rows() as i32 - 1, RowLoad::FLIGHT * flights.len() as u64);
    }
}
