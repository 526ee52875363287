//! What a server and a backend link need of a real-time world, beyond what the game has.

use std::sync::Arc;

use super::handle::{Driver, World};
use super::keepers::{Keeper, Section};
use super::origins::Origins;
use crate::base::entity::Entity;
use crate::base::error::{Error, Result, within_limit};
use crate::base::event::Event;
use crate::base::limits;
use crate::base::wants::Wants;
use crate::engine::op::EntityOp;
use crate::engine::shard::OutletId;
use crate::engine::shard::{Action, LinkAction, OutletQueue, Report};
use crate::engine::view::Errand;
use crate::sync::Shared;
use crate::wire::{Batch, Frame};

/// Where one I/O thread gets its players' frames.
pub(crate) struct Outlet(OutletQueue);

/// One shard's frames of one tick. Drop it soon: its buffers are used again.
pub(crate) struct Delivery {
    batch: Shared<Batch>,
    outlet: u16,
}

impl Outlet {
    pub(crate) fn id(&self) -> OutletId {
        self.0.id()
    }

    /// While its clients are far behind with reading, shards make few whole views for it.
    pub(crate) fn set_backlog(&self, has_backlog: bool) {
        self.0.set_backlog(has_backlog);
    }

    pub(crate) fn try_recv(&self) -> Option<Delivery> {
        Some(Delivery { batch: self.0.try_recv()?, outlet: self.id().index() })
    }
}

impl Delivery {
    pub(crate) fn tick(&self) -> u64 {
        self.batch.tick
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.batch.frames_for(self.outlet)
    }

    /// The addresses whose players were despawned.
    pub(crate) fn ended(&self) -> impl Iterator<Item = u64> {
        self.batch.ended.iter().filter(|it| it.0 == self.outlet).map(|it| it.1)
    }
}

impl World {
    /// Workers call `wake` after they have queued a delivery.
    pub(crate) fn open_outlet(&self, wake: impl Fn() + Send + Sync + 'static) -> Result<Outlet> {
        match self.driver {
            Driver::RealTime(_) => self.core.env.outlets.open(Box::new(wake)).map(Outlet),
            Driver::Stepped(_) => Err(Error::Invalid("a server needs a real-time world".into())),
        }
    }

    /// What a restore, or a keeper that has stopped, has left of a section.
    pub(crate) fn bequest(&self, section: Section) -> Option<Vec<u8>> {
        let (keeper, mut left) = (self.core.keepers.get(section)?, None);
        if !keeper.is_at_work() {
            keeper.lend(&mut |bytes| left = Some(bytes));
        }
        left
    }

    pub(crate) fn origins(&self) -> Origins {
        self.core.origins.clone()
    }

    /// Saves get this section from `keeper` from now on.
    pub(crate) fn set_keeper(&self, section: Section, keeper: Arc<dyn Keeper>) {
        self.core.keepers.set(section, keeper);
    }

    /// Sends a player's frames to `address` from now on, starting with a whole view.
    pub(crate) fn attach_client(
        &mut self,
        player: Entity,
        (outlet, address): (OutletId, u64),
        wants: Wants,
    ) -> Result<()> {
        self.command(player, Action::Link(LinkAction::Attach(outlet, address, wants)))
    }

    /// Voids the steps of a client that last had the number `last`, from this world or another. Its
    /// next whole view tells it.
    pub(crate) fn renew_reset(&mut self, player: Entity, last: u32) -> Result<()> {
        self.command(player, Action::Link(LinkAction::Reset(last.wrapping_add(1))))
    }

    /// For a host of a cluster: the ids of all that may be under `rider`. Only its shard knows for sure.
    pub(crate) fn carriers_of(&self, rider: u64) -> Vec<u64> {
        self.core.directory.carriers_of(rider)
    }

    /// What a pin calls the entity that has this id in another world, if any may.
    pub(crate) fn entity_away(&self, id: u64) -> Option<Entity> {
        self.core.directory.away(&self.core.env.routes, id)
    }

    /// Pins an entity of another world. That takes effect when it comes.
    pub(crate) fn pin_away(&mut self, viewer: Entity, id: u64) -> Result<()> {
        let expect = || self.core.directory.expect(&self.core.env.routes, id, self.next_tick());
        let other = self.entity_away(id).map_or_else(expect, Ok)?;
        self.command(viewer, Action::Op(EntityOp::Pin(other, true)))
    }

    /// Adds an event that comes from no shard to those of the next tick.
    pub(crate) fn announce(&self, event: Event) {
        if let Some(reports) = &self.core.env.reports {
            reports.send(&mut Report { events: vec![event], ..Report::default() });
        }
    }

    /// Does nothing if the player has since been attached elsewhere.
    pub(crate) fn detach_client(
        &mut self,
        player: Entity,
        outlet: OutletId,
        address: u64,
    ) -> Result<()> {
        self.command(player, Action::Link(LinkAction::Detach(outlet, address)))
    }

    /// Despawns a player whose client has not come back, and tells the game.
    pub(crate) fn expire(&mut self, player: Entity) -> Result<()> {
        self.last_command(player, Action::Link(LinkAction::Expire))
    }

    /// While held, nothing appears or moves for the player. Afterwards one diff catches up.
    pub(crate) fn hold(&mut self, player: Entity, on: bool) -> Result<()> {
        self.command(player, Action::Link(LinkAction::Pause(on)))
    }

    /// The link's own budget. The smaller of this and the game's holds.
    pub(crate) fn limit_link(&mut self, player: Entity, bytes: Option<u32>) -> Result<()> {
        let bytes = bytes.map(|bytes| bytes.max(limits::LEAST_BUDGET));
        self.command(player, Action::Link(LinkAction::Budget(bytes)))
    }

    pub(crate) fn client_message(
        &mut self,
        player: Entity,
        bytes: &[u8],
        seen_tick: u32,
    ) -> Result<()> {
        within_limit("a message in bytes", bytes.len(), limits::MESSAGE_BYTES)?;
        self.command(player, Action::Link(LinkAction::Message(bytes.into(), seen_tick)))
    }

    /// Has a player's next frames answer something that its client has asked.
    pub(crate) fn run_errand(&mut self, player: Entity, errand: Errand) -> Result<()> {
        self.command(player, Action::Link(LinkAction::Errand(Box::new(errand))))
    }

    /// The microseconds since the start of tick 0.
    pub(crate) fn micros(&self) -> u64 {
        match &self.driver {
            Driver::RealTime(driver) => driver.micros(),
            Driver::Stepped(_) => self.now() * self.tick_length().as_micros() as u64,
        }
    }

    /// Up to `count` of the ids that are in use, the lowest after `after`, in order. Some may be of
    /// entities that have gone since the first page.
    pub(crate) fn ids(&self, after: Option<u64>, count: usize) -> Vec<u64> {
        self.core.directory.ids(after, count)
    }

    /// A tick whose end shows all the commands given so far. A change of map takes the extra one.
    pub(crate) fn settling_tick(&self) -> u64 {
        self.next_tick() + 1
    }

    /// Whether every shard has got this far. [`World::now`] does not wait for a late one.
    pub(crate) fn has_reached(&self, tick: u64) -> bool {
        self.with_atlas(|atlas| atlas.open_instances().all(|instance| instance.shows(tick)))
    }
}
