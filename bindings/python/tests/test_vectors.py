"""Holds the view to schemas/vectors.json."""

import json
import random
import unittest
from pathlib import Path

from nearcast import View, Violation
from nearcast.generated import frame as wire

CASES = json.loads((Path(__file__).parents[3] / "schemas/vectors.json").read_bytes())["cases"]


def name(enum, value):
    names = {
        number: key
        for key, number in vars(enum).items()
        if isinstance(number, int) and key[0] != "_"
    }
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in names.get(value, "Other"))[1:]


def direction(code):
    return None if code == 8 else code


def ids(numbers):
    return [str(number) for number in sorted(numbers)]


def tiles(blocked):
    return [{"x": x, "y": y, "blocked": blocked[x, y]} for x, y in sorted(blocked)]


def entity(it):
    kind, state = name(wire.Kind, it.kind), it.state.hex()
    return vars(it) | {"id": str(it.id), "kind": kind, "dir": direction(it.dir), "state": state}


def move(it):
    return {
        "id": str(it.id),
        "from": list(it.start),
        "to": list(it.to),
        "mode": name(wire.Mode, it.mode),
        "face": name(wire.Face, it.face),
        "dir": direction(it.dir),
        "speed": it.speed,
    }


def described_view(view):
    if not (it := view.map):
        return None
    return {
        "map": {
            "name": it.map,
            "size": [it.width, it.height],
            "tile": [it.tileWidth, it.tileHeight],
            "block": [it.blockWidth, it.blockHeight],
            "radius": [it.radiusX, it.radiusY],
            "margin": it.margin,
            "tick_ms": it.tickMs,
        },
        "me": entity(view.me),
        "entities": [entity(view.entities[id]) for id in sorted(view.entities) if id != it.id],
        "hazards": [vars(view.hazards[id]) | {"id": str(id)} for id in sorted(view.hazards)],
        "tiles": tiles(view.tiles),
        "speeds": vars(view.speeds),
        "reset": view.reset,
    }


def described_update(update):
    told = vars(update).copy()
    for key in "gone", "appear", "states", "hazards", "hazards_gone":
        told[key] = ids(told[key])
    told["moves"] = [move(it) for it in sorted(update.moves, key=lambda it: it.id)]
    told["messages"] = [
        {"about": None if it.about is None else str(it.about), "bytes": it.payload.hex()}
        for it in update.messages
    ]
    told["tiles"] = tiles(update.tiles)
    if it := update.correction:
        told["correction"] = vars(it) | {
            "dir": direction(it.dir),
            "reason": name(wire.Reason, it.reason),
        }
    if it := update.close:
        told["close"] = {"code": name(wire.CloseCode, it.code), "text": it.text}
    return {key: it for key, it in told.items() if it is not False and it not in (None, [])}


class Vectors(unittest.TestCase):
    def test_each_frame_gives_its_view_or_breaks_its_rule(self):
        self.assertGreater(len(CASES), 40)
        for case in CASES:
            with self.subTest(case["name"]):
                view = View()
                for frame in case["frames"]:
                    try:
                        update = view.apply(bytes.fromhex(frame["hex"]))
                        found = {"update": described_update(update), "view": described_view(view)}
                    except Violation as violation:
                        found = {"refused": violation.rule}
                    self.assertEqual(found | {"hex": frame["hex"]}, frame)

    def test_a_damaged_frame_raises_nothing_but_a_violation(self):
        rng, refused = random.Random(1), 0
        for _ in range(1000):
            view = View()
            for frame in rng.choice(CASES)["frames"]:
                damaged = bytearray.fromhex(frame["hex"])
                if damaged and rng.random() < 0.5:
                    damaged[rng.randrange(len(damaged))] = rng.randrange(256)
                try:
                    view.apply(bytes(damaged))
                except Violation:
                    refused += 1
        self.assertGreater(refused, 0)
