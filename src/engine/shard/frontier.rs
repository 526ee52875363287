//! Portals and recalls that lead to another host of a cluster.

use super::Shard;
use super::shared::{Exit, Goal};
use crate::map::Portal;

impl Shard {
    /// Whether the cluster has this map, and this world has not.
    pub(super) fn is_abroad(&self, map: &str) -> bool {
        self.env.abroad.get().is_some_and(|abroad| {
            abroad.maps.load().contains(map) && self.env.atlas.load().named(map).is_none()
        })
    }

    pub(super) fn leads_abroad(&self, portal: &Portal) -> bool {
        let map = portal.destination_map();
        self.is_abroad(map) && map != &*self.instance.map_name
    }

    pub(super) fn take_portal_abroad(&self, slot: u32, portal: &Portal) {
        let goal =
            portal.entry().map_or(Goal::Tile(portal.destination()), |it| Goal::Entry(it.into()));
        self.go_abroad(slot, portal.destination_map(), goal);
    }

    pub(super) fn go_abroad(&self, slot: u32, map: &str, goal: Goal) {
        let Some(abroad) = self.env.abroad.get() else { return };
        let riders = self.group_of(slot)[1..].iter().map(|&it| self.store.entity(it).id).collect();
        (abroad.leave)(Exit {
            entity: self.store.entity(slot),
            riders,
            map: map.into(),
            goal,
            tag: self.tag,
        });
    }
}
