//! What snapshots say about an entity beside its motion. It seldom changes.

use super::{Block, Spot};
use crate::base::entity::Entity;
use crate::base::geom::Pos;
use crate::base::ride::Ride;
use crate::sync::Shared;

/// Where a player sees from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Eye {
    /// Its own position, as usual.
    Own,
    /// A fixed point, or its own position once it has changed map. The player is seen by no one.
    At(Pos),
    /// Another entity's position, or its own while that one is not on the map. The player is seen by
    /// no one.
    Through(Entity),
}

/// What moves leave alone, so that snapshots go on sharing it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    pub(crate) id: u64,
    /// A free slot keeps its last entity's: only the `Motion` says that it is absent.
    pub(crate) handle: u32,
    /// The generation, and in the low byte a count of map changes and respawns: to a viewer, each of
    /// these makes a new entity.
    pub(crate) life: u32,
    /// The layers that it is seen in: none for a spectator.
    pub(crate) layers: u32,
    /// The radius from which it is far-visible, or 0. It and the next spare a look at the traits.
    pub(crate) reach: u16,
    is_far_visible: bool,
    pub(crate) priority: u8,
    /// None for [`Traits::USUAL`].
    traits: Option<Shared<Traits>>,
}

/// What few entities have.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Traits {
    pub(crate) is_in: u32,
    pub(crate) sees: u32,
    /// In the order of their handles.
    pub(crate) pins: Vec<Entity>,
    pub(crate) radius: Option<(i32, i32)>,
    pub(crate) far_visible: Option<i32>,
    pub(crate) eye: Eye,
    pub(crate) ride: Option<Ride>,
    /// Its radius in pixels.
    pub(crate) body: u16,
    /// The game's own number, or 0 for none.
    pub(crate) group: u32,
    pub(crate) shares_sight: bool,
}

impl Traits {
    pub(crate) const USUAL: &Traits = &Traits {
        is_in: 1,
        sees: 1,
        pins: Vec::new(),
        radius: None,
        far_visible: None,
        eye: Eye::Own,
        ride: None,
        body: 0,
        group: 0,
        shares_sight: false,
    };

    /// Whether it may see beyond the map's usual window.
    pub(crate) fn is_far_sighted(&self) -> bool {
        !self.pins.is_empty() || self.radius.is_some() || self.eye != Eye::Own || self.shares_sight
    }
}

impl Profile {
    pub(crate) fn new(entity: Entity) -> Profile {
        let Entity { id, handle, generation } = entity;
        Profile { id, handle, life: generation << 8, layers: 1, ..Profile::default() }
    }

    #[inline]
    pub(crate) fn entity(&self) -> Entity {
        Entity { id: self.id, handle: self.handle, generation: self.life >> 8 }
    }

    #[inline]
    pub(crate) fn is(&self, entity: Entity) -> bool {
        self.handle == entity.handle && self.life >> 8 == entity.generation
    }

    /// Makes a saved profile that of `entity`.
    pub(crate) fn rename(&mut self, Entity { id, handle, generation }: Entity) {
        (self.id, self.handle, self.life) = (id, handle, generation << 8 | self.life & 0xFF);
    }

    /// All that a save keeps: the id, the count of lives, the priority, and any unusual traits.
    pub(crate) fn to_saved(&self) -> (u64, u8, u8, Option<&Traits>) {
        // The others follow from the traits.
        let Profile {
            id,
            life,
            priority,
            traits,
            handle: _,
            layers: _,
            reach: _,
            is_far_visible: _,
        } = self;
        (*id, *life as u8, *priority, traits.as_deref())
    }

    pub(crate) fn begin_new_life(&mut self) {
        self.life = self.life & !0xFF | self.life.wrapping_add(1) & 0xFF;
    }

    #[inline]
    pub(crate) fn traits(&self) -> &Traits {
        self.traits.as_deref().unwrap_or(Traits::USUAL)
    }

    pub(crate) fn edit_traits(&mut self, edit: impl FnOnce(&mut Traits)) {
        let traits = self.traits.get_or_insert_with(|| Shared::new(Traits::USUAL.clone()));
        let traits = Shared::make_mut(traits);
        edit(traits);
        self.is_far_visible = traits.far_visible.is_some();
        self.reach = traits.far_visible.unwrap_or(0) as u16;
        self.layers = if traits.eye == Eye::Own { traits.is_in } else { 0 };
    }

    #[inline]
    pub(crate) fn spot(&self, block: Block) -> Spot {
        Spot { block, layers: self.layers, reach: self.reach.into() }
    }

    /// How soon it gets a place under a cap. A far-visible entity would lose every place to nearer ones.
    #[inline]
    pub(crate) fn favour(&self) -> u8 {
        self.priority.max(u8::from(self.is_far_visible))
    }

    /// Its group and its id, if it shares sight with a group.
    #[inline]
    pub(crate) fn lookout(&self) -> Option<(u32, u64)> {
        let traits = self.traits();
        (traits.shares_sight && traits.group != 0).then_some((traits.group, self.id))
    }

    #[inline]
    pub(crate) fn is_spectator(&self) -> bool {
        self.layers == 0 && self.traits().eye != Eye::Own
    }
}
