//! Updates and views in the JSON of `schemas/vectors.json`. Lists whose order is free are sorted.

use nearcast::client::{Seen, View};
use nearcast::{Dir, Pose, Slot, Tile};
use serde_json::{Value, json};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn sorted<K: Ord>(items: impl Iterator<Item = (K, Value)>) -> Value {
    let mut items: Vec<_> = items.collect();
    items.sort_by(|a, b| a.0.cmp(&b.0));
    items.into_iter().map(|(_, value)| value).collect()
}

/// As strings, since a JSON number cannot hold 64 bits in every language.
fn ids(ids: &[u64]) -> Value {
    sorted(ids.iter().map(|id| (id, json!(id.to_string()))))
}

fn tiles(tiles: impl Iterator<Item = (Tile, bool)>) -> Value {
    sorted(tiles.map(|(at, blocked)| (at, json!({"x": at.x, "y": at.y, "blocked": blocked}))))
}

fn dir(dir: Option<Dir>) -> Option<u8> {
    dir.map(|dir| dir as u8)
}

/// Adds the pose, on a map whose poses the client gets.
fn posed(mut value: Value, pose: Pose, view: &View) -> Value {
    if view.map().is_some_and(|map| map.heights.is_some()) {
        let yaw = (f64::from(pose.yaw()) * 100.0).round() / 100.0;
        value["pose"] = json!({"z": pose.z(), "yaw": yaw});
    }
    value
}

fn slot(slot: Slot, (key, value): (&str, String)) -> Value {
    json!({"readers": slot.readers.name(), "number": slot.number, key: value})
}

fn entity(seen: &Seen, view: &View) -> Value {
    let mut value = json!({
        "id": seen.id.to_string(), "kind": seen.kind.name(), "x": seen.pos.x, "y": seen.pos.y,
        "dir": dir(seen.dir), "state": hex(&seen.state),
    });
    if !seen.slots.is_empty() {
        value["slots"] = seen.slots.iter().map(|it| slot(it.0, ("bytes", hex(&it.1)))).collect();
    }
    posed(value, seen.pose, view)
}

pub fn view(view: &View) -> Value {
    let Some((map, me)) = view.map().zip(view.me()) else { return Value::Null };
    let hazards = view.hazards().map(|hazard| {
        let (id, rect) = (hazard.id, hazard.rect);
        let value = json!({
            "id": id.to_string(), "look": hazard.look, "x": rect.x, "y": rect.y,
            "width": rect.width, "height": rect.height, "ends": hazard.ends,
        });
        (id, value)
    });
    let mut value = json!({
        "map": {
            "name": map.name, "size": map.size, "tile": map.tile, "block": map.block,
            "radius": map.radius, "margin": map.margin, "tick_ms": map.tick.as_millis() as u64,
        },
        "me": entity(me, view),
        "reset": view.reset(),
        "speeds": {"walk": view.speeds().walk, "run": view.speeds().run},
        "entities": sorted(view.entities().map(|seen| (seen.id, entity(seen, view)))),
        "hazards": sorted(hazards),
        "tiles": tiles(view.tiles()),
    });
    if view.projectiles().next().is_some() {
        value["projectiles"] = sorted(view.projectiles().map(|it| {
            let projectile = json!({
                "id": it.id.to_string(), "look": it.look, "x": it.from.x, "y": it.from.y,
                "velocity": it.velocity, "tick": it.tick, "delay_ms": it.delay.as_millis() as u64,
                "ms": it.lasts.map(|it| it.as_millis() as u64),
            });
            (it.id, projectile)
        }));
    }
    if view.rides().next().is_some() {
        value["rides"] = sorted(view.rides().map(|it| {
            let (rider, carrier) = (it.rider.to_string(), it.carrier.to_string());
            let ride = json!({"rider": rider, "carrier": carrier, "offset": it.offset, "steers": it.steers});
            (it.rider, ride)
        }));
    }
    if let Some(ticket) = view.ticket() {
        value["ticket"] = json!(ticket);
    }
    if view.terrain().hash() != 0 {
        value["terrain_hash"] = json!(view.terrain().hash().to_string());
    }
    if let Some(it) = map.heights {
        value["map"]["heights"] =
            json!({"range": it.range, "rate": it.rate, "from_game": it.from_game});
    }
    value
}

/// Keys that would be null, false or an empty list are left out.
pub fn update(view: &View) -> Value {
    let update = view.update();
    let slots = update
        .slots
        .iter()
        .map(|&(id, it)| ((id, it.readers as u8, it.number), slot(it, ("id", id.to_string()))));
    let moves = update.moves.iter().map(|told| {
        let value = json!({
            "id": told.id.to_string(), "from": [told.from.x, told.from.y], "to": [told.to.x, told.to.y],
            "mode": told.mode.name(), "face": told.face.name(), "dir": dir(told.dir), "speed": told.speed,
        });
        (told.id, posed(value, told.pose, view))
    });
    let messages = update.messages.iter().map(|message| {
        json!({"about": message.about.map(|id| id.to_string()), "bytes": hex(&message.bytes)})
    });
    let mut value = json!({
        "tick": update.tick,
        "enter": update.enter,
        "gone": ids(&update.gone),
        "appear": ids(&update.appear),
        "moves": sorted(moves),
        "correction": update.correction.map(|told| {
            let value = json!({"x": told.pos.x, "y": told.pos.y, "dir": dir(told.dir), "reason": told.reason.name()});
            posed(value, told.pose, view)
        }),
        "states": ids(&update.states),
        "slots": sorted(slots),
        "messages": messages.collect::<Value>(),
        "tiles": tiles(update.tiles.iter().copied()),
        "hazards": ids(&update.hazards),
        "hazards_gone": ids(&update.hazards_gone),
        "rides_ended": ids(&update.rides_ended),
        "rides": ids(&update.rides),
        "answered": update.answered,
        "step_rules": update.step_rules,
        "pieces": update.pieces,
        "echo": update.echo,
        "projectiles_gone": sorted(update.projectiles_gone.iter().map(|it| {
            let end = it.end.map(|(cause, pos)| json!({"cause": cause.name(), "x": pos.x, "y": pos.y}));
            (it.id, json!({"id": it.id.to_string(), "end": end}))
        })),
        "projectiles": ids(&update.projectiles),
        "checked": update.checked,
        "ping": update.ping,
        "pong": update.pong,
        "close": update.close.as_ref().map(|close| json!({"code": close.code.name(), "text": close.text})),
    });
    let nothing = [Value::Null, json!(false), json!([])];
    value.as_object_mut().unwrap().retain(|_, field| !nothing.contains(field));
    value
}
