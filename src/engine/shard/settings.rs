//! What each setting does to an entity.

use super::Shard;
use super::parts::flag;
use crate::base::entity::Entity;
use crate::base::error::{Result, within_limit};
use crate::base::limits;
use crate::base::pose::Posing;
use crate::base::slot::Slot;
use crate::engine::cells::Eye;
use crate::engine::movement::Speeds;
use crate::engine::op::Setting;
use crate::engine::view::Focus;

impl Shard {
    pub(super) fn set(&mut self, slot: u32, setting: Setting) -> Result<()> {
        match setting {
            Setting::SetSpeeds { walk, run } => {
                let body = self.store.body(slot);
                let old = std::mem::replace(&mut body.speeds, Speeds { walk, run });
                body.extra().mover.speeds_change((old, Speeds { walk, run }), self.now.ms);
                self.edit_viewer(slot, |viewer| viewer.tell_speeds = true);
                self.retell_speeds(slot);
            }
            Setting::Root { on } => {
                self.store.body(slot).extra().mover.rooted = on;
                self.edit_viewer(slot, |viewer| viewer.tell_speeds = true);
                self.retell_speeds(slot);
            }
            Setting::SetCrosses { crosses } => {
                self.store.body(slot).extra().mover.crosses = crosses;
                self.retell_rules(slot);
            }
            Setting::SetBody { radius } => {
                self.store.edit_traits(slot, |it| it.body = radius as u16)
            }
            Setting::SetState { state } => self.store.restate(slot, &state),
            Setting::SetSlot { readers, number, state } => {
                self.store.fill(slot, Slot::new(readers, number), &state)?
            }
            Setting::ShareSight { on } => self.store.edit_traits(slot, |it| it.shares_sight = on),
            Setting::SetGroup { group } => self.store.regroup(slot, group),
            Setting::SetPose { z, yaw } => self.set_pose(slot, Posing { z, yaw })?,
            Setting::SetLayers { is_in, sees } => {
                let old = self.footprint(slot);
                self.store.edit_traits(slot, |traits| (traits.is_in, traits.sees) = (is_in, sees));
                if old.is_some() && !self.store.body(slot).is(flag::DEAD) {
                    self.enter_tile(self.store.pos(slot), self.footprint(slot));
                    self.leave_tile(self.store.pos(slot), old);
                }
            }
            Setting::SetRadius { blocks } => {
                let radius = blocks.map(|(x, y)| (x as i32, y as i32));
                self.store.edit_traits(slot, |traits| traits.radius = radius);
            }
            Setting::SetFarVisible { blocks } => {
                let radius = blocks.map(|blocks| blocks as i32);
                self.store.edit_traits(slot, |traits| traits.far_visible = radius);
            }
            Setting::Watch { on, range, kinds } => {
                self.set_watching(slot, on, Focus { range, kinds })
            }
            Setting::SetCap { cap } => self.edit_player(slot, |it| it.limits_mut().cap = cap)?,
            Setting::SetPriority { priority } => self.store.edit_profile(slot).priority = priority,
            Setting::SetDetail { on } => {
                self.edit_player(slot, |it| it.limits_mut().detail = on)?
            }
            Setting::SetBudget { budget } => {
                let budget = budget.map(|bytes| bytes.max(limits::LEAST_BUDGET));
                self.edit_player(slot, |it| it.limits_mut().budget = budget)?;
            }
        }
        Ok(())
    }

    pub(super) fn spectate(&mut self, slot: u32, eye: Eye) -> Result<()> {
        if let Eye::At(pos) = eye {
            self.check_on_map(pos)?;
        }
        self.store.edit_traits(slot, |traits| traits.eye = eye);
        self.set_embodied(slot, eye == Eye::Own)?;
        self.tell_rules(slot);
        Ok(())
    }

    pub(super) fn pin(&mut self, slot: u32, other: Entity, on: bool) -> Result<()> {
        let routes = &self.env.routes;
        let mut pins = self.store.state.profiles.at(slot).traits().pins.clone();
        let is_full = on && pins.len() >= limits::PINS;
        // One that has ended since a save's cut is in that save, which may not have the viewer yet.
        let is_spent = |pin: Entity| {
            routes.has_ended(pin) && (is_full || pin.handle == other.handle || !self.is_saving())
        };
        pins.retain(|&pin| pin != other && !is_spent(pin));
        if on && other != self.store.entity(slot) {
            pins.insert(pins.partition_point(|pin| pin.handle < other.handle), other);
            within_limit("the number of a viewer's pins", pins.len(), limits::PINS)?;
        }
        self.store.edit_traits(slot, |traits| traits.pins = pins);
        Ok(())
    }
}
