//! Where everyone is drawn: the player by prediction, and the others by playback.

use super::clock::Clock;
use super::playback::Playback;
use super::point::Point;
use super::predictor::Predictor;
use crate::base::limits;
use crate::client::view::View;

#[derive(Default)]
pub(super) struct Scene {
    pub(super) clock: Clock,
    pub(super) predictor: Predictor,
    playback: Playback,
    /// As of the last frame, another decides where the player goes.
    is_carried: bool,
}

impl Scene {
    /// For a frame about the world, which has just come.
    pub(super) fn follow(&mut self, view: &View, now: f64) {
        let Some(me) = view.me() else { return };
        let carried = self.position(view, me.id, now).filter(|_| self.is_carried);
        let drawn = carried.unwrap_or_else(|| self.predictor.drawn(now));
        self.clock.follow(view, now);
        self.playback.follow(view, &self.clock, now);
        self.predictor.follow(view, drawn, (now, self.clock.round_trip().unwrap_or(0.0)));
        // Its own last steps are still being played back, and have been shown already.
        if !std::mem::replace(&mut self.is_carried, view.step_rules.carried) && self.is_carried {
            self.playback.rest(me);
        }
    }

    pub(super) fn flight(&self, view: &View, id: u64, now: f64) -> Option<Point> {
        let it = view.projectile(id)?;
        let flown = self.clock.shown_since(it.tick, now) / 1e3 - it.delay.as_secs_f64();
        let seconds = it.lasts.map_or(flown, |lasts| flown.min(lasts.as_secs_f64()));
        let (vx, vy) = (f64::from(it.velocity.0), f64::from(it.velocity.1));
        let at = Point::new(it.from, Default::default()).moved((vx * seconds, vy * seconds));
        (flown >= 0.0).then(|| Point { yaw: vx.atan2(-vy).to_degrees().rem_euclid(360.0), ..at })
    }

    pub(super) fn position(&self, view: &View, id: u64, now: f64) -> Option<Point> {
        let me = view.me()?.id;
        let ((lead, seat), (own_lead, own_seat)) = (seat_of(view, id), seat_of(view, me));
        let own = self.predictor.drawn(now);
        let at = if lead == own_lead && !self.is_carried {
            own.moved((seat.0 - own_seat.0, seat.1 - own_seat.1))
        } else {
            self.playback.position(lead, now)?.moved(seat)
        };
        let yaw = match id {
            _ if id == me => own.yaw,
            _ if id == lead => at.yaw,
            _ => self.playback.position(id, now)?.yaw,
        };
        Some(Point { yaw, ..at })
    }
}

/// The entity at the bottom of what this one rides, and the way from there to this one. A group is drawn
/// as one, so that a mount keeps up with the player who steers it.
fn seat_of(view: &View, id: u64) -> (u64, (f64, f64)) {
    let chain = std::iter::successors(view.ride(id), |ride| view.ride(ride.carrier));
    chain.take(limits::RIDE_CHAIN).fold((id, (0.0, 0.0)), |(_, (x, y)), ride| {
        (ride.carrier, (x + f64::from(ride.offset.0), y + f64::from(ride.offset.1)))
    })
}
