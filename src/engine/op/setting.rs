//! The settings of an entity. A new one needs a row here, its effect in `shard/settings.rs`, a table in
//! `schemas/backend.fbs`, and a method of `World` and of the C ABI. Scripts, recordings and the
//! backend link follow from the row.

use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;
use crate::base::slot::Slot;
use crate::sync::Bytes;

/// Passes the table of settings to the macro `$then`.
///
/// A row has the name of the schema's table, the generated method that reads it, and the op's name in
/// scripts. Each field has its name in the schema, its key in scripts, its type, and the value that a
/// script means by leaving the key out.
macro_rules! with_settings {
    ($then:ident) => {
        $then! {
            SetSpeeds, body_as_set_speeds, "speeds" { walk "walk": u16, run "run": u16 }
            Root, body_as_root, "root" { on "on": bool = true }
            SetCrosses, body_as_set_crosses, "crosses" {
                crosses "classes": crate::base::tile_class::Crosses
            }
            SetBody, body_as_set_body, "body" { radius "radius": u32 }
            SetState, body_as_set_state, "state" { state "bytes": crate::sync::Bytes }
            SetSlot, body_as_set_slot, "slot" {
                readers "only": crate::base::slot::Readers,
                number "slot": u8 = 0,
                state "bytes": crate::sync::Bytes
            }
            SetGroup, body_as_set_group, "group" { group "group": u32 }
            ShareSight, body_as_share_sight, "share_sight" { on "on": bool = true }
            SetPose, body_as_set_pose, "pose" {
                z "z": Option<i16>,
                yaw "yaw": Option<crate::base::pose::Yaw>
            }
            SetLayers, body_as_set_layers, "layers" { is_in "in": u32 = 1, sees "sees": u32 = 1 }
            SetRadius, body_as_set_radius, "radius" { blocks "blocks": Option<(u32, u32)> }
            SetFarVisible, body_as_set_far_visible, "far_visible" { blocks "blocks": Option<u32> }
            Watch, body_as_watch, "watch" {
                on "on": bool = true,
                range "range": u32 = 0,
                kinds "kinds": Option<crate::base::entity::Kinds>
            }
            SetCap, body_as_set_cap, "cap" { cap "n": Option<u32> }
            SetPriority, body_as_set_priority, "priority" { priority "n": u8 }
            SetDetail, body_as_set_detail, "detail" { on "on": bool = true }
            SetBudget, body_as_set_budget, "budget" { budget "bytes": Option<u32> }
        }
    };
}
pub(crate) use with_settings;

macro_rules! declare {
    ($($name:ident, $_read:ident, $_op:literal {
        $($field:ident $_key:literal: $type:ty $(= $_default:expr)?),*
    })*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) enum Setting { $($name { $($field: $type),* },)* }
    };
}
with_settings!(declare);

impl Setting {
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        let radius = |blocks: u32| {
            within_limit("a radius in blocks", blocks as usize, limits::RADIUS_BLOCKS)
        };
        match *self {
            Setting::SetState { ref state } => check_state(state),
            Setting::SetSlot { readers, number, ref state } => {
                Slot::new(readers, number).check()?;
                within_limit("a slot in bytes", state.len(), limits::SLOT_BYTES)
            }
            Setting::SetBody { radius } => check_body(radius),
            Setting::Watch { kinds: Some(kinds), .. } if kinds.iter().next().is_none() => {
                Err(Error::Invalid("a watch needs at least one kind of entity".into()))
            }
            Setting::Watch { range, .. } => {
                within_limit("a watch's range in px", range as usize, limits::MAP_SIDE as usize)
            }
            Setting::SetRadius { blocks: Some((x, y)) } => radius(x.max(y)),
            Setting::SetFarVisible { blocks: Some(blocks) } => radius(blocks),
            _ => Ok(()),
        }
    }
}

pub(crate) fn check_body(radius: u32) -> Result<()> {
    within_limit("a body's radius in pixels", radius as usize, limits::BODY_RADIUS)
}

pub(super) fn check_state(state: &Bytes) -> Result<()> {
    within_limit("an entity's state in bytes", state.len(), limits::STATE_BYTES)
}
