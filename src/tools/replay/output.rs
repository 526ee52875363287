//! The lines that a replay prints. Lists are sorted, so that any shard count prints the same bytes.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::value::Bytes;
use crate::client::View;
use crate::{Dir, Event, Pos, Pose, Slot, TileClass, World};

/// A JSON object whose keys keep the order in which they were added.
#[derive(Debug, Default)]
pub(super) struct Object(Vec<(&'static str, Field)>);

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Field {
    Plain(Value),
    Object(Object),
    List(Vec<Object>),
}

impl Serialize for Object {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl Object {
    pub(super) fn of(key: &'static str, value: impl Serialize) -> Object {
        Object::default().with(key, value)
    }

    /// Adds a key, unless its value is none.
    pub(super) fn with(mut self, key: &'static str, value: impl Serialize) -> Object {
        self.0.extend(Some(json!(value)).filter(|v| !v.is_null()).map(|v| (key, Field::Plain(v))));
        self
    }

    fn at(self, pos: Pos) -> Object {
        self.with("x", pos.x).with("y", pos.y)
    }

    /// Each where it is not 0. A whole yaw has no fraction.
    fn posed(self, Pose { z, yaw }: Pose) -> Object {
        let yaw = match yaw.hundredths() {
            0 => Value::Null,
            whole if whole.is_multiple_of(100) => json!(whole / 100),
            fine => json!(f64::from(fine) / 100.0),
        };
        self.with("z", (z != 0).then_some(z)).with("yaw", yaw)
    }

    fn facing(self, dir: Option<Dir>) -> Object {
        self.with("dir", dir.map(|dir| dir as u8))
    }

    fn object(mut self, key: &'static str, object: Option<Object>) -> Object {
        self.0.extend(object.map(|object| (key, Field::Object(object))));
        self
    }

    fn list(mut self, key: &'static str, items: impl Iterator<Item = Object>) -> Object {
        let items: Vec<Object> = items.collect();
        self.0.extend((!items.is_empty()).then_some((key, Field::List(items))));
        self
    }

    fn ids(self, key: &'static str, ids: &[u64]) -> Object {
        self.with(key, (!ids.is_empty()).then(|| sorted(ids, |&id| id).collect::<Vec<_>>()))
    }
}

fn sorted<T, K: Ord>(items: &[T], key: impl Fn(&T) -> K) -> impl Iterator<Item = &T> {
    let mut items: Vec<&T> = items.iter().collect();
    items.sort_by_key(|item| key(item));
    items.into_iter()
}

/// What the frame that `view` took last says; none if it holds no news, as with a mere checksum.
pub(super) fn frame(tick: u64, to: u64, view: &View) -> Option<Object> {
    let update = view.update();
    let held = |ids| sorted(ids, |&id| id).filter_map(|&id| view.get(id));
    let enter = view.map().zip(view.me()).filter(|_| update.enter);
    let appear = held(&update.appear).map(|seen| {
        let state = (!seen.state.is_empty()).then(|| Bytes::new(&seen.state));
        let entity = Object::of("id", seen.id).with("kind", seen.kind.name());
        entity.at(seen.pos).posed(seen.pose).facing(seen.dir).with("state", state)
    });
    // A frame may or may not have a move that ends where its appear or enter does.
    let new: HashSet<u64> =
        update.appear.iter().copied().chain(update.enter.then_some(to)).collect();
    let moves =
        sorted(&update.moves, |step| step.id).filter(|step| !new.contains(&step.id)).map(|step| {
            let target = Object::of("id", step.id)
                .at(step.to)
                .posed(step.pose)
                .with("mode", step.mode.name());
            target.with("face", step.face.name()).facing(step.dir).with("speed", step.speed)
        });
    let correction = update.correction.map(|correction| {
        let place =
            Object::default().at(correction.pos).posed(correction.pose).facing(correction.dir);
        place.with("reason", correction.reason.name())
    });
    let states = held(&update.states)
        .map(|seen| Object::of("id", seen.id).with("bytes", Bytes::new(&seen.state)));
    let bytes_in = |&(id, slot): &(u64, Slot)| view.get(id).map(|it| Bytes::new(it.slot(slot)));
    let private = (to, Slot::owner(0));
    let slots = sorted(&update.slots, |&(id, slot)| (id, slot.key())).filter(|&&it| it != private);
    let slots = slots.map(|it @ (id, slot)| {
        let which =
            Object::of("id", id).with("only", slot.readers.name()).with("slot", slot.number);
        which.with("bytes", bytes_in(it))
    });
    let messages = (update.messages.iter()).map(|message| {
        Object::of("about", message.about).with("bytes", Bytes::new(&message.bytes))
    });
    let tiles = sorted(&update.tiles, |&(tile, _)| tile).map(|&(tile, blocked)| {
        let class = view.tile_class(tile).and_then(TileClass::if_special).map(TileClass::name);
        Object::of("tile", (tile.x, tile.y)).with("blocked", blocked).with("class", class)
    });
    let hazards =
        sorted(&update.hazards, |&id| id).filter_map(|&id| view.hazard(id)).map(|hazard| {
            let rect = (hazard.rect.x, hazard.rect.y, hazard.rect.width, hazard.rect.height);
            let area = Object::of("id", hazard.id).with("rect", rect);
            area.with("look", hazard.look).with("ends", hazard.ends)
        });

    let rides = sorted(&update.rides, |&id| id).filter_map(|&id| view.ride(id)).map(|ride| {
        let pair = Object::of("id", ride.rider).with("to", ride.carrier);
        let seat = pair.with("dx", ride.offset.0).with("dy", ride.offset.1);
        seat.with("steers", ride.steers.then_some(true))
    });

    let projectiles_gone = sorted(&update.projectiles_gone, |it| it.id).map(|gone| {
        let told = Object::of("id", gone.id);
        gone.end
            .into_iter()
            .fold(told, |told, (cause, pos)| told.at(pos).with("cause", cause.name()))
    });
    let projectiles =
        sorted(&update.projectiles, |&id| id).filter_map(|&id| view.projectile(id)).map(|it| {
            (Object::of("id", it.id)
                .at(it.from)
                .with("vx", it.velocity.0)
                .with("vy", it.velocity.1))
            .with("look", it.look)
            .with("delay_ms", Some(it.delay.as_millis() as u64).filter(|&ms| ms > 0))
            .with("ms", it.lasts.map(|it| it.as_millis() as u64))
        });

    let address = Object::of("tick", tick).with("to", to);
    let address_keys = address.0.len();
    let line = address
        .object(
            "enter",
            enter.map(|(map, me)| Object::of("map", &map.name).at(me.pos).posed(me.pose)),
        )
        .ids("gone", &update.gone)
        .list("appear", appear)
        .list("moves", moves)
        .object("correction", correction)
        .list("states", states)
        .with("private", update.slots.iter().find(|&&it| it == private).and_then(bytes_in))
        .list("slots", slots)
        .list("messages", messages)
        .list("tiles", tiles)
        .list("hazards", hazards)
        .ids("hazards_gone", &update.hazards_gone)
        .ids("rides_ended", &update.rides_ended)
        .list("rides", rides)
        .list("projectiles_gone", projectiles_gone)
        .list("projectiles", projectiles);
    (line.0.len() > address_keys).then_some(line)
}

/// The lines for a tick's events. Moves and corrections are left out: frames show them.
pub(super) fn events(world: &World, events: &[Event]) -> Vec<Object> {
    let line =
        |name: &str, id: u64| Object::of("tick", world.now()).with("event", name).with("id", id);
    let mut lines: Vec<_> = (events.iter())
        .filter_map(|event| {
            let (kind, entity, name, other, map) = match event {
                Event::RegionEnter { entity, name } => {
                    ("region_enter", entity, Some(name), None, None)
                }
                Event::RegionLeave { entity, name } => {
                    ("region_leave", entity, Some(name), None, None)
                }
                Event::SafeZoneBound { entity, name } => {
                    ("safe_zone_bound", entity, Some(name), None, None)
                }
                Event::HazardHit { entity, name, .. } => {
                    ("hazard_hit", entity, Some(name), None, None)
                }
                Event::Portal { entity, to, .. } => {
                    ("portal", entity, None, None, world.map_name(*to))
                }
                Event::AtPortal { entity, pilot, .. } => {
                    ("at_portal", entity, None, pilot.map(|it| it.id()), None)
                }
                Event::TaskEnded { entity, .. } => ("task_ended", entity, None, None, None),
                Event::ViewEnter { viewer, entity } => {
                    ("view_enter", viewer, None, Some(entity.id()), None)
                }
                Event::ViewLeave { viewer, entity } => {
                    ("view_leave", viewer, None, Some(entity.id()), None)
                }
                Event::Arrived { entity } => ("arrived", entity, None, None, None),
                Event::Halted { entity } => ("halted", entity, None, None, None),
                Event::Respawned { entity } => ("respawned", entity, None, None, None),
                Event::Attached { entity, carrier } => {
                    ("attached", entity, None, Some(carrier.id()), None)
                }
                Event::Detached { entity, carrier, .. } => {
                    ("detached", entity, None, Some(carrier.id()), None)
                }
                _ => return None,
            };
            let line = line(kind, entity.id()).with("name", name.map(|name| &**name));
            let line = match event {
                Event::AtPortal { portal, .. } => line.with("name", portal.name()),
                Event::TaskEnded { cause, .. } => line.with("cause", cause.name()),
                _ => line,
            };
            // An id's last holder may have been on any shard, and comes before its next.
            let is_current = world.entity(entity.id()) == Some(*entity);
            let seen = other.filter(|_| kind.starts_with("view"));
            Some(((entity.id(), is_current, seen), line.with("other", other).with("map", map)))
        })
        .collect();
    // Stable: one entity's events keep the order of their causes.
    lines.sort_by_key(|&(key, _)| key);
    let lines = lines.into_iter().map(|(_, line)| line);
    lines.chain(projectile_events(world, events)).collect()
}

/// Map by map, each one's in the order in which they happened.
fn projectile_events(world: &World, events: &[Event]) -> Vec<Object> {
    let line = |name: &str| Object::of("tick", world.now()).with("event", name);
    Vec::from_iter(events.iter().filter_map(|event| {
        match *event {
            Event::ProjectileHit { entity, projectile, pos, .. } => Some(
                line("projectile_hit")
                    .with("id", entity.id())
                    .with("projectile", projectile.get())
                    .at(pos),
            ),
            Event::ProjectileEnded { projectile, pos, cause, .. } => Some(
                line("projectile_ended")
                    .with("projectile", projectile.get())
                    .at(pos)
                    .with("cause", cause.name()),
            ),
            _ => None,
        }
    }))
}
