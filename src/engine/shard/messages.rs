//! Takes the game's messages, and sees that an entity's last ones are not lost when it leaves.

use super::Shard;
use super::parts::{Migrant, flag};
use super::shared::OutletId;
use crate::base::error::Result;
use crate::base::shape::Shape;
use crate::engine::cells::{Broadcast, Eye, Text, Window};
use crate::engine::view::Leaver;

impl Shard {
    /// For the players in an area, or else on the whole map.
    pub(crate) fn broadcast(
        &mut self,
        order: u64,
        (area, layers): (Option<Shape>, u32),
        bytes: &[u8],
    ) -> Result<()> {
        let text = Text::keep(order, bytes, &mut self.store.mail.bytes)?;
        let blocks =
            area.map_or(Window::EVERYWHERE, |area| self.instance.grid.blocks_around(area.bounds()));
        self.store.mail.broadcasts.push(Broadcast { text, area, layers, blocks });
        Ok(())
    }

    pub(super) fn message_player(&mut self, slot: u32, order: u64, bytes: &[u8]) -> Result<()> {
        self.edit_player(slot, |_| {})?;
        let body = self.store.body(slot);
        if body.is_served() {
            return body.edit_viewer(|it| it.inbox.post(order, 0, bytes));
        }
        // Unless a client is on its way, there is no one to keep it for.
        self.missed_by(slot).into_iter().for_each(|missed| missed.keep(order, bytes));
        Ok(())
    }

    /// For an entity that is about to leave the map. It takes along the messages about itself, and a
    /// watcher the list of whom it saw.
    pub(super) fn pack_news(&mut self, slot: u32) {
        let body = self.store.body(slot);
        let (handle, is_served) = (body.handle, body.is_served());
        if body.is(flag::WATCHES) {
            body.life().watched.leave_picture(
                handle,
                &self.picture,
                &self.env.facts(&self.instance),
            );
        }
        if is_served && let Some(mut viewer) = self.store.body(slot).extra().viewer.take() {
            self.store
                .letters_about(slot)
                .for_each(|(order, bytes)| drop(viewer.inbox.post(order, handle, bytes)));
            self.store.body(slot).extra().viewer = Some(viewer);
        }
    }

    /// Has a despawned player's client get one more frame, with the messages that were sent to it.
    pub(super) fn keep_last_messages(
        &mut self,
        Migrant { body, profile, motion, .. }: &mut Migrant,
    ) {
        let Some(viewer) =
            body.extra.as_mut().and_then(|it| it.viewer.take()).filter(|_| body.is_served())
        else {
            return;
        };
        // The game tells frames apart by id, so none may share a tick with one for the id's next holder.
        let is_risky = self.env.routes.is_dead(profile.entity())
            || self.env.reports.is_some() && viewer.inbox.is_empty();
        if body.outlet == OutletId::GAME.index() && is_risky {
            return;
        }
        let eye = match profile.traits().eye {
            Eye::Own => None,
            Eye::At(pos) => Some(pos),
            Eye::Through(other) => self
                .env
                .facts(&self.instance)
                .survey(&self.picture)
                .find(other)
                .map(|it| it.motion.pos),
        };
        let (id, outlet, address, order) =
            (profile.id, body.outlet, body.address, self.env.numbers.peek());
        let (eye, sees) = (eye.unwrap_or(motion.pos), profile.traits().sees);
        self.output
            .see_off(profile.handle, Leaver { id, outlet, address, viewer, eye, sees, order });
    }
}
