//! A map's projectiles, from their launch to their end.

use rustc_hash::FxHashMap;

use super::targets::{Field, Targets};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::Pos;
use crate::base::projectile::{Ending, Launch, ProjectileEnd, ProjectileId};
use crate::engine::cells::{Flight, Grid, Scene, Volley};
use crate::map::Terrain;
use crate::sync::Buffer;

#[derive(Default)]
pub(crate) struct Flights {
    /// By id.
    all: Buffer<Flight>,
    /// Those that no snapshot has yet.
    endings: Buffer<Ending>,
    /// The ids of those that each has hit and flown on from.
    pierced: FxHashMap<ProjectileId, Vec<u64>>,
    targets: Targets,
    mounts: Mounts,
    /// Whom the flight at hand touches, after which part of its leg.
    touched: Vec<(f64, Entity)>,
    /// The tick's events, each with the part of the tick that had passed.
    events: Buffer<(f64, Event)>,
}

/// The id of each rider and of each carrier under it, sorted. It is made when a tick first needs it.
#[derive(Default)]
struct Mounts {
    pairs: Vec<(u64, u64)>,
    is_current: bool,
}

impl Mounts {
    fn has(&mut self, scene: &Scene, (rider, carrier): (u64, u64)) -> bool {
        if !std::mem::replace(&mut self.is_current, true) {
            self.pairs.clear();
            for rider in scene.riders() {
                let under = std::iter::successors(rider.carrier(), |it| it.0.carrier());
                self.pairs.extend(under.map(|it| (rider.profile().id, it.0.profile().id)));
            }
            self.pairs.sort_unstable();
        }
        self.pairs.binary_search(&(rider, carrier)).is_ok()
    }
}

fn ended(flight: &Flight, Ending { id, pos, cause }: Ending) -> Event {
    Event::ProjectileEnded { projectile: id, owner: flight.given.owner, pos, cause }
}

impl Flights {
    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.all.is_empty() && self.endings.is_empty()
    }

    pub(crate) fn endings(&self) -> &[Ending] {
        &self.endings
    }

    /// What would launch again those that still fly.
    pub(crate) fn copy(&self) -> Vec<Launch> {
        let pierced = |it: &Flight| self.pierced.get(&it.id).cloned().unwrap_or_default();
        let flying = self.all.iter().filter(|it| !it.is_over);
        flying.map(|it| Launch { pierced: pierced(it), ..it.relaunch() }).collect()
    }

    pub(crate) fn launch(&mut self, launch: &Launch, now_ms: i64) -> Result<()> {
        let is_newest = self.all.last().is_none_or(|last| last.id < launch.id);
        let found = if is_newest { Err(self.all.len()) } else { self.find(launch.id) };
        let Err(at) = found else {
            return Err(Error::Invalid(format!("projectile {} is in flight already", launch.id.0)));
        };
        self.all.insert(at, Flight::new(launch, now_ms));
        if !launch.pierced.is_empty() {
            self.pierced.insert(launch.id, launch.pierced.clone());
        }
        Ok(())
    }

    fn find(&self, id: ProjectileId) -> Result<usize, usize> {
        self.all.binary_search_by_key(&id, |it| it.id)
    }

    /// Ends one as `recorded`, or else where it is. None if it was over already.
    pub(crate) fn end(&mut self, id: ProjectileId, recorded: Option<Ending>) -> Option<Event> {
        let at = self.find(id).ok()?;
        let flight = &mut self.all[at];
        if std::mem::replace(&mut flight.is_over, true) {
            // A replay has no walls or hits, so it may have flown its range where the recorded one did not.
            let (recorded, own) = recorded.zip(self.endings.iter_mut().find(|it| it.id == id))?;
            *own = recorded;
            return None;
        }
        let ending =
            recorded.unwrap_or(Ending { id, pos: flight.leg.1, cause: ProjectileEnd::Removed });
        self.endings.push(ending);
        Some(ended(flight, ending))
    }

    /// Drops those that are over, and gives each of the others its next leg.
    pub(crate) fn fly_until(&mut self, now_ms: i64) {
        self.all.retain_mut(|flight| {
            flight.fly_until(now_ms);
            !flight.is_over
        });
        if !self.pierced.is_empty() {
            self.endings.iter().for_each(|it| drop(self.pierced.remove(&it.id)));
        }
    }

    pub(crate) fn write(&mut self, volley: &mut Volley, grid: Option<&Grid>) {
        self.endings.sort_unstable_by_key(|it| it.id);
        volley.fill(&self.all, &self.endings, grid);
        self.endings.recycle();
    }

    /// Works out what each meets on its leg in the tick that spans these times of the world. Returns how
    /// many end.
    pub(crate) fn sweep(
        &mut self,
        (field, terrain): (&Field<'_>, &Terrain),
        (start_ms, end_ms): (i64, i64),
        reported: &mut Vec<Event>,
    ) -> usize {
        let Flights { all, endings, pierced, targets, mounts, touched, events } = self;
        targets.prepare(field, all.len());
        mounts.is_current = false;
        let (earlier, tick_micros) = (endings.len(), (end_ms - start_ms) * 1000);
        for flight in all.iter_mut().filter(|it| !it.is_over) {
            let (id, owner, (from, to)) = (flight.id, flight.given.owner, flight.leg);
            let left = flight.lasts_micros - flight.age_at(start_ms) * 1000;
            let share = if (1..tick_micros).contains(&left) {
                left as f64 / tick_micros as f64
            } else {
                1.0
            };
            let stop = terrain.crossing(flight.given.crosses).first_stop(from, to);
            let (mut end, mut free) =
                (flight.is_spent().then_some((to, ProjectileEnd::Range)), 1.0);
            if stop != to {
                end = Some((stop, ProjectileEnd::Wall));
                free = f64::from(from.chebyshev(stop)) / f64::from(from.chebyshev(to));
            }
            targets.for_each_touched(field, (flight, share), |part, seen| {
                let entity = seen.profile().entity();
                let mut is_spared = || {
                    owner.is_some_and(|it| {
                        it == entity.id || mounts.has(field.now.parts, (it, entity.id))
                    }) || pierced.get(&id).is_some_and(|ids| ids.contains(&entity.id))
                };
                if part <= free && !is_spared() {
                    touched.push((part, entity));
                }
            });
            touched.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            for (part, entity) in touched.drain(..) {
                let along =
                    |from: i32, to: i32| from + (f64::from(to - from) * part).round() as i32;
                let pos =
                    field.now.grid.nearest(Pos::new(along(from.x, to.x), along(from.y, to.y)));
                events.push((
                    part * share,
                    Event::ProjectileHit { entity, projectile: id, owner, pos },
                ));
                if pierced.get(&id).map_or(0, Vec::len) >= flight.given.pierces.into() {
                    (end, free) = (Some((pos, ProjectileEnd::Hit)), part);
                    break;
                }
                pierced.entry(id).or_default().push(entity.id);
            }
            if let Some((pos, cause)) = end {
                flight.is_over = true;
                endings.push(Ending { id, pos, cause });
                events.push((free * share, ended(flight, Ending { id, pos, cause })));
            }
        }
        // Stable, so that at one instant the older projectile is first.
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let count = events.len();
        reported.extend(events.drain(..).map(|it| it.1));
        events.keep_room_for(count);
        endings.len() - earlier
    }
}
