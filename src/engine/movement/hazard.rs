//! Timed areas that hit whoever touches them.

use std::sync::Arc;
use std::time::Duration;

use crate::base::event::HazardId;
use crate::base::geom::Rect;

/// A fire wall, or any other timed area. It covers each tile that its rectangle overlaps.
#[derive(Clone, Debug)]
#[must_use]
pub struct Hazard {
    pub(crate) name: Arc<str>,
    pub(crate) rect: Rect,
    pub(crate) lasts: Duration,
    pub(crate) every: Duration,
    pub(crate) owner: Option<u64>,
    pub(crate) look: u32,
    /// 0 for everyone.
    pub(crate) layers: u32,
}

impl Hazard {
    /// One that `lasts` from the coming tick. It hits each actor that touches it at once, and then
    /// at most once in `every`.
    pub fn new(name: impl AsRef<str>, rect: Rect, lasts: Duration, every: Duration) -> Hazard {
        Hazard { name: name.as_ref().into(), rect, lasts, every, owner: None, look: 0, layers: 0 }
    }

    /// The id that its hits name as the owner. The owner is hit like anyone else.
    pub fn owner(self, id: u64) -> Hazard {
        Hazard { owner: Some(id), ..self }
    }

    /// A number that tells clients what to draw.
    pub fn look(self, look: u32) -> Hazard {
        Hazard { look, ..self }
    }

    /// It hits only actors that are in one of these layers, and is shown only to players that see one.
    /// With 0, the default, it is for everyone.
    pub fn layers(self, layers: u32) -> Hazard {
        Hazard { layers, ..self }
    }
}

#[derive(Debug)]
pub(crate) struct LiveHazard {
    pub(crate) id: HazardId,
    pub(crate) given: Hazard,
    /// The pixels of the tiles that it covers.
    pub(crate) area: Rect,
    /// The first tick in which it is over.
    pub(crate) ends: u64,
    pub(crate) every_ticks: u64,
}
