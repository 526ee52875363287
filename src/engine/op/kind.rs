//! The list of all ops. Whatever must know every one matches on it, so a new op fails the build there.

use super::{EntityOp, MapOp, Op, Setting, with_settings};

macro_rules! kinds {
    ($($kind:ident, $script:literal, $table:expr, $pattern:pat,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum OpKind { $($kind),* }

        impl OpKind {
            #[cfg(feature = "net")]
            pub(crate) const ALL: &[OpKind] = &[$(OpKind::$kind),*];

            /// Its name in scripts and recordings.
            pub(crate) fn script_name(self) -> &'static str {
                match self { $(OpKind::$kind => $script),* }
            }

            /// Its table in `schemas/backend.fbs`. None for what a game cannot ask over the link.
            #[cfg(feature = "net")]
            pub(crate) fn table(self) -> Option<&'static str> {
                match self { $(OpKind::$kind => $table),* }
            }
        }

        impl Op {
            pub(crate) fn kind(&self) -> OpKind {
                match self { $($pattern => OpKind::$kind),* }
            }
        }
    };
}

macro_rules! declare {
    ($($name:ident, $_read:ident, $script:literal $_fields:tt)*) => {
        kinds! {
            Spawn, "spawn", Some("Spawn"), Op::Spawn(_),
            Send, "send", Some("Tell"), Op::Send(..),
            Despawn, "despawn", Some("Despawn"), Op::Entity(_, EntityOp::Despawn),
            Kill, "kill", Some("Kill"), Op::Entity(_, EntityOp::Kill),
            Step, "step", Some("Step"), Op::Entity(_, EntityOp::Step(_)),
            Place, "place", Some("Place"), Op::Entity(_, EntityOp::Place(..) | EntityOp::PlaceAs(..)),
            Teleport, "teleport", Some("Teleport"), Op::Entity(_, EntityOp::Teleport(..)),
            ChangeMap, "teleport", Some("Teleport"), Op::Entity(_, EntityOp::ChangeMap(..)),
            Recall, "recall", Some("Recall"), Op::Entity(_, EntityOp::Recall),
            KnockBack, "knock_back", Some("KnockBack"), Op::Entity(_, EntityOp::KnockBack(..)),
            WalkTo, "walk_to", Some("WalkTo"), Op::Entity(_, EntityOp::WalkTo(_)),
            SetTask, "task", Some("SetTask"), Op::Entity(_, EntityOp::SetTask(_)),
            Grant, "grant", Some("Grant"), Op::Entity(_, EntityOp::Grant(..)),
            Pin, "pin", Some("Pin"), Op::Entity(_, EntityOp::Pin(..)),
            Spectate, "spectate", Some("Spectate"), Op::Entity(_, EntityOp::Spectate(_)),
            Refresh, "refresh", Some("Refresh"), Op::Entity(_, EntityOp::Refresh),
            Wants, "wants", None, Op::Entity(_, EntityOp::Wants(_)),
            Attach, "attach", Some("Attach"), Op::Entity(_, EntityOp::Attach(_)),
            Detach, "detach", Some("Detach"), Op::Entity(_, EntityOp::Detach),
            $($name, $script, Some(stringify!($name)),
                Op::Entity(_, EntityOp::Set(Setting::$name { .. })),)*
            Move, "move", None, Op::Entity(_, EntityOp::Move(..)),
            Correct, "correct", None, Op::Entity(_, EntityOp::Correct(_)),
            Leave, "leave", None, Op::Entity(_, EntityOp::Leave),
            CloseMap, "close_map", Some("CloseMap"), Op::Map(_, MapOp::Close),
            SetTile, "set_tile", Some("SetTile"), Op::Map(_, MapOp::SetTile(..)),
            SetTileClass, "tile_class", Some("SetTileClass"), Op::Map(_, MapOp::SetTileClass(..)),
            AddRegion, "region", Some("AddRegion"), Op::Map(_, MapOp::AddRegion(_)),
            RemoveRegion, "remove_region", Some("RemoveRegion"), Op::Map(_, MapOp::RemoveRegion(_)),
            AddPortal, "portal", Some("AddPortal"), Op::Map(_, MapOp::AddPortal(_)),
            RemovePortal, "remove_portal", Some("RemovePortal"), Op::Map(_, MapOp::RemovePortal(_)),
            AddHazard, "hazard", Some("AddHazard"), Op::Map(_, MapOp::AddHazard(..)),
            RemoveHazard, "remove_hazard", Some("RemoveHazard"), Op::Map(_, MapOp::RemoveHazard(_)),
            Launch, "launch", Some("Launch"), Op::Map(_, MapOp::Launch(_)),
            RemoveProjectile, "remove_projectile", Some("RemoveProjectile"),
                Op::Map(_, MapOp::RemoveProjectile(_)),
            EndProjectile, "end_projectile", None, Op::Map(_, MapOp::EndProjectile(_)),
            SetSeams, "seams", Some("SetSeams"), Op::Map(_, MapOp::SetSeams(_)),
            Door, "door", None, Op::Map(_, MapOp::Door(..)),
        }
    };
}
with_settings!(declare);
