//! What the world tells the game.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use nearcast::Event;

use crate::codes::NcPoint;
use crate::pointers::Results;
use crate::registry::{NcWorld, with_game};
use crate::status::{NcStatus, c_text};

/// What happened, and which fields of `NcEvent` say more. Skip a kind that you do not know.
/// The numbers are those of the backend link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum NcEventKind {
    /// By a step, a behaviour, a path or a knock-back: `from`, `to`, and an `NcMode` in `code`.
    Moved = 2,
    /// A step was refused: it stays at `to`, for the `NcReason` in `code`.
    Corrected = 3,
    /// It came into the region named `text`.
    RegionEnter = 5,
    /// It is no longer in the region named `text`.
    RegionLeave = 6,
    /// A player entered the safe zone named `text`.
    SafeZoneBound = 7,
    /// It touched the `hazard` named `text`, whose owner is `other`.
    HazardHit = 8,
    /// A player walked into a portal to the map named `text`.
    Portal = 9,
    /// It watches, and now sees the entity with the id `other`.
    ViewEnter = 10,
    /// It watches, and no longer sees the entity with the id `other`.
    ViewLeave = 11,
    /// It reached the target of `nc_walk_to`.
    Arrived = 12,
    /// It is back after `nc_kill`.
    Respawned = 13,
    /// A call about it was refused after it had returned: an `NcStatus` in `code`, and `text`.
    Refused = 14,
    /// Its `nc_walk_to` ended short of the target.
    Halted = 16,
    /// It now rides the entity with the id `other`.
    Attached = 18,
    /// It got off the entity with the id `other`, and stands at `to`.
    Detached = 19,
    /// Its step to `to` went into the portal named `text`, which is gated or takes no NPC. `other` is
    /// the player that steers it. To let it through, call `nc_teleport`.
    AtPortal = 20,
    /// The world ended its task, for the `NcTaskEnd` in `code`.
    TaskEnded = 21,
    /// The `projectile`, whose owner is `other`, hit it while at `to`.
    ProjectileHit = 22,
    /// The `projectile`, whose owner is `other`, ended at `to` for the `NcProjectileEnd` in `code`. `id` is 0.
    ProjectileEnded = 23,
}

/// Something that happened in a tick. Fields that its kind does not use are zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcEvent {
    /// The game's id for the entity that it happened to.
    pub id: u64,
    pub other: u64,
    pub hazard: u64,
    /// Never null. It lasts until the world's next `nc_tick` or its end.
    pub text: *const c_char,
    pub from: NcPoint,
    pub to: NcPoint,
    pub kind: NcEventKind,
    pub code: u8,
    pub projectile: u64,
    /// For later kinds.
    pub reserved: [u64; 1],
}

/// The last tick's events, and the texts that were handed out with them.
#[derive(Default)]
pub(crate) struct Inbox {
    pub(crate) events: Vec<Event>,
    texts: Vec<CString>,
    /// Those of the last `nc_portals`.
    pub(crate) portal_texts: Vec<CString>,
}

impl Inbox {
    pub(crate) fn clear(&mut self) {
        self.events.clear();
        self.texts.clear();
    }
}

fn translate(
    event: &Event,
    world: &nearcast::World,
    mut keep: impl FnMut(&str) -> *const c_char,
) -> Option<NcEvent> {
    use NcEventKind as Kind;
    let plain = |kind, entity: &nearcast::Entity| {
        let (other, hazard, from, to, code, reserved) = Default::default();
        NcEvent {
            id: entity.id(),
            other,
            hazard,
            text: c"".as_ptr(),
            from,
            to,
            kind,
            code,
            projectile: 0,
            reserved,
        }
    };
    let mut named = |kind, entity, text: &str| NcEvent { text: keep(text), ..plain(kind, entity) };
    Some(match event {
        &Event::Moved { ref entity, from, to, mode, .. } => NcEvent {
            from: from.into(),
            to: to.into(),
            code: mode as u8,
            ..plain(Kind::Moved, entity)
        },
        &Event::Corrected { ref entity, pos, reason, .. } => {
            NcEvent { to: pos.into(), code: reason as u8, ..plain(Kind::Corrected, entity) }
        }
        Event::RegionEnter { entity, name, .. } => named(Kind::RegionEnter, entity, name),
        Event::RegionLeave { entity, name, .. } => named(Kind::RegionLeave, entity, name),
        Event::SafeZoneBound { entity, name, .. } => named(Kind::SafeZoneBound, entity, name),
        Event::HazardHit { entity, hazard, name, owner, .. } => NcEvent {
            hazard: hazard.get(),
            other: owner.unwrap_or(0),
            ..named(Kind::HazardHit, entity, name)
        },
        Event::Portal { entity, to, .. } => {
            named(Kind::Portal, entity, &world.map_name(*to).unwrap_or_default())
        }
        Event::AtPortal { entity, pilot, pos, portal, .. } => NcEvent {
            other: pilot.map_or(0, |it| it.id()),
            to: (*pos).into(),
            ..named(Kind::AtPortal, entity, portal.name())
        },
        Event::TaskEnded { entity, cause, .. } => {
            NcEvent { code: *cause as u8, ..plain(Kind::TaskEnded, entity) }
        }
        Event::ViewEnter { viewer, entity, .. } => {
            NcEvent { other: entity.id(), ..plain(Kind::ViewEnter, viewer) }
        }
        Event::ViewLeave { viewer, entity, .. } => {
            NcEvent { other: entity.id(), ..plain(Kind::ViewLeave, viewer) }
        }
        Event::Arrived { entity, .. } => plain(Kind::Arrived, entity),
        Event::Halted { entity, .. } => plain(Kind::Halted, entity),
        Event::Respawned { entity, .. } => plain(Kind::Respawned, entity),
        Event::Attached { entity, carrier, .. } => {
            NcEvent { other: carrier.id(), ..plain(Kind::Attached, entity) }
        }
        Event::Detached { entity, carrier, pos, .. } => {
            NcEvent { other: carrier.id(), to: (*pos).into(), ..plain(Kind::Detached, entity) }
        }
        &Event::ProjectileHit { ref entity, projectile, owner, pos, .. } => NcEvent {
            projectile: projectile.get(),
            other: owner.unwrap_or(0),
            to: pos.into(),
            ..plain(Kind::ProjectileHit, entity)
        },
        &Event::ProjectileEnded { projectile, owner, pos, cause, .. } => NcEvent {
            projectile: projectile.get(),
            other: owner.unwrap_or(0),
            to: pos.into(),
            code: cause as u8,
            ..plain(Kind::ProjectileEnded, &nearcast::Entity::default())
        },
        Event::Refused { entity, error, .. } => NcEvent {
            code: NcStatus::of(error) as u8,
            ..named(Kind::Refused, entity, &error.to_string())
        },
        // The others need a server.
        _ => return None,
    })
}

/// The last tick's events. Those of one entity come in the order of their causes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_events(
    world: NcWorld,
    out: *mut NcEvent,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        let (Inbox { events, texts, .. }, mut used) = (&mut game.inbox, 0);
        // A second call in one tick meets the same texts in the same order.
        let mut keep = |text: &str| {
            if used == texts.len() {
                texts.push(c_text(text));
            }
            used += 1;
            texts[used - 1].as_ptr()
        };
        let events = events.iter().filter_map(|event| translate(event, &game.world, &mut keep));
        // SAFETY: the crate's rule.
        unsafe { Results::new(out, capacity, count) }?.end_with(events)
    })
}
