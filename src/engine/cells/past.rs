//! A scene from a map's history.

use super::parts::{Parts, Seen};
use super::scene::Scene;
use super::state::State;
use crate::base::entity::Entity;
use crate::sync::{Place, Routes, Shared};

/// An entity's route says where it is and was last, which may be nowhere near where it was then.
pub(crate) struct Past(pub(crate) Shared<Scene>);

impl Parts for Past {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn state(&self, strip: usize) -> &State {
        self.0.state(strip)
    }

    fn in_transit(&self) -> &[Place] {
        self.0.in_transit()
    }

    fn superseded(&self) -> &[Place] {
        self.0.superseded()
    }

    fn find(&self, routes: &Routes, map: u16, entity: Entity) -> Option<Seen<'_>> {
        self.0.find(routes, map, entity).or_else(|| self.0.search(entity))
    }
}
