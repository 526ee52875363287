//! Who sees whom, how much a client is told, and the game's messages.

use super::handle::{Driver, World};
use crate::base::entity::{Entity, Kinds, MapId};
use crate::base::error::{Result, within_limit};
use crate::base::limits;
use crate::base::shape::Shape;
use crate::base::wants::Wants;
use crate::engine::cells::Eye;
use crate::engine::op::{Audience, EntityOp, Setting};
use crate::engine::shard::{Action, Command};

impl World {
    /// Sets two bit masks, both 1 at first: A sees B only if `A.sees & B.is_in` is not 0.
    pub fn set_layers(&mut self, entity: Entity, is_in: u32, sees: u32) -> Result<()> {
        self.set(entity, Setting::SetLayers { is_in, sees })
    }

    /// Keeps `entity` in `viewer`'s view wherever it is on the same map, whatever the layers and
    /// the cap; or ends that.
    pub fn pin(&mut self, viewer: Entity, entity: Entity, on: bool) -> Result<()> {
        self.apply_to(viewer, EntityOp::Pin(entity, on))
    }

    /// Makes an entity one of the lookouts of its [group](World::set_group), or ends that. Those on one
    /// map see each other, and all that any of them sees by its own window, layers and walls.
    pub fn share_sight(&mut self, entity: Entity, on: bool) -> Result<()> {
        self.set(entity, Setting::ShareSight { on })
    }

    /// Gives one viewer its own radius in blocks, or the map's again.
    pub fn set_radius(&mut self, viewer: Entity, radius: Option<(u32, u32)>) -> Result<()> {
        self.set(viewer, Setting::SetRadius { blocks: radius })
    }

    /// Makes an entity visible from this many blocks away as well, or ends that.
    pub fn set_far_visible(&mut self, entity: Entity, radius: Option<u32>) -> Result<()> {
        self.set(entity, Setting::SetFarVisible { blocks: radius })
    }

    /// Makes a player a spectator, or with [`Eye::Own`] ends that.
    pub fn spectate(&mut self, player: Entity, eye: Eye) -> Result<()> {
        self.apply_to(player, EntityOp::Spectate(eye))
    }

    /// Whether the game gets an event for each entity that enters or leaves this one's view.
    pub fn watch(&mut self, viewer: Entity, on: bool) -> Result<()> {
        self.set(viewer, Setting::Watch { on, range: 0, kinds: None })
    }

    /// Like [`World::watch`], for only the entities of these kinds that are at most `range` px from the
    /// viewer's eye; with 0, anywhere in its view. A range costs a search around the viewer in each tick
    /// in which anything on its map has changed.
    pub fn watch_within(
        &mut self,
        viewer: Entity,
        range: u32,
        kinds: impl Into<Kinds>,
    ) -> Result<()> {
        let kinds = Some(kinds.into()).filter(|&it| it != Kinds::ALL);
        self.set(viewer, Setting::Watch { on: true, range, kinds })
    }

    /// Limits a player's view to `cap` entities, pins aside. The nearest 20 are always in it, then
    /// those with a priority. Any other keeps its place until it is twice as far as the last of the
    /// `cap` nearest.
    pub fn set_cap(&mut self, player: Entity, cap: Option<u32>) -> Result<()> {
        self.set(player, Setting::SetCap { cap })
    }

    /// Under a cap, entities with a higher priority get a place first. It is 0 at first.
    pub fn set_priority(&mut self, entity: Entity, priority: u8) -> Result<()> {
        self.set(entity, Setting::SetPriority { priority })
    }

    /// Level of detail: beyond the nearest 20, a player hears of steps every 4 or 8 ticks. Teleports
    /// and pinned entities are never delayed, and whoever stops is told at its true position.
    pub fn set_detail(&mut self, player: Entity, on: bool) -> Result<()> {
        self.set(player, Setting::SetDetail { on })
    }

    /// Limits what a player is told of its view to about this many bytes a tick. What does not fit
    /// comes in later ticks, nearest first. The nearest 20, pins and teleports never wait.
    pub fn set_budget(&mut self, player: Entity, bytes: Option<u32>) -> Result<()> {
        self.set(player, Setting::SetBudget { budget: bytes })
    }

    /// Makes a player's next frame start afresh, with `enter` and the whole view.
    pub fn refresh(&mut self, player: Entity) -> Result<()> {
        self.apply_to(player, EntityOp::Refresh)
    }

    /// Chooses the additions to the frames that the game takes for a player, and refreshes it. There are
    /// none at first. A client of a server chooses for itself, in its hello.
    pub fn set_wants(&mut self, player: Entity, wants: Wants) -> Result<()> {
        self.apply_to(player, EntityOp::Wants(wants))
    }

    /// Sends the game's own bytes with the tick's frames, after their appears and moves.
    pub fn send(&mut self, to: Audience, bytes: &[u8]) -> Result<()> {
        within_limit("a message in bytes", bytes.len(), limits::MESSAGE_BYTES)?;
        let order = self.core.env.numbers.take();
        match to {
            Audience::Player(player) => {
                let bytes = self.share_bytes(bytes);
                self.command(player, Action::Message(order, bytes))
            }
            Audience::Viewers(entity) => {
                let bytes = self.share_bytes(bytes);
                self.command(entity, Action::Letter(order, bytes))
            }
            Audience::Area(map, shape) => self.broadcast(map, order, (Some(shape), 0), bytes),
            Audience::Map(map) => self.broadcast(map, order, (None, 0), bytes),
            Audience::InLayers(map, area, layers) => {
                self.broadcast(map, order, (area, layers), bytes)
            }
        }
    }

    fn broadcast(
        &mut self,
        map: MapId,
        order: u64,
        listeners: (Option<Shape>, u32),
        bytes: &[u8],
    ) -> Result<()> {
        let instance = self.instance(map)?;
        match &mut self.driver {
            Driver::Stepped(driver) => {
                driver.check_running()?;
                driver.shards_of_mut(map.index)[0].broadcast(order, listeners, bytes)
            }
            Driver::RealTime(driver) => {
                // Any strip can publish it for all. The first that is on time keeps them in order.
                driver.check_running()?;
                let on_time = instance.finished_tick().saturating_sub(1);
                let strip =
                    instance.published_ticks().position(|tick| tick >= on_time).unwrap_or(0);
                let action = Action::Broadcast(Box::new((order, listeners, bytes.into())));
                instance.enqueue(strip, Command { entity: Entity::default(), action })
            }
        }
    }
}
