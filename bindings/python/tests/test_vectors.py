"""Every case of schemas/vectors.json."""

import json
import re
import unittest
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nearcast import Entity, Pose, Update, View, Violation
from nearcast.generated.frame import CloseCode, Face, Kind, Mode, Readers, Reason

VECTORS = Path(__file__).resolve().parents[3] / "schemas" / "vectors.json"
ENDS = ["range", "wall", "hit", "removed"]


def name(enum: type, value: int) -> str:
    camel = next((key for key, known in vars(enum).items() if known == value), "Other")
    return re.sub("(?<!^)([A-Z])", r"_\1", camel).lower()


def direction(dir: int) -> int | None:
    return None if dir == 8 else dir


def ids(numbers: list[int]) -> list[str]:
    return [str(number) for number in sorted(numbers)]


def tiles(changes: dict[tuple[int, int], bool]) -> list[dict[str, int]]:
    return [{"x": x, "y": y, "blocked": blocked} for (x, y), blocked in sorted(changes.items())]


def posed(pose: Pose | None) -> dict[str, Any]:
    return {"pose": vars(pose)} if pose else {}


def slot_json(readers: int, number: int) -> dict[str, Any]:
    return {"readers": name(Readers, readers), "number": number}


def entity_json(e: Entity) -> dict[str, Any]:
    slots = [slot_json(*key) | {"bytes": data.hex()} for key, data in sorted(e.slots.items())]
    plain = {
        "id": str(e.id),
        "kind": name(Kind, e.kind),
        "x": e.x,
        "y": e.y,
        "dir": direction(e.dir),
        "state": e.state.hex(),
    }
    return plain | posed(e.pose) | ({"slots": slots} if slots else {})


def view_json(view: View) -> dict[str, Any] | None:
    if not view.entered:
        return None
    fields = asdict(view.map).items()
    map = {key: value for key, value in fields if value is not None and value is not False}
    rides = [
        vars(ride) | {"rider": str(id), "carrier": str(ride.carrier), "offset": list(ride.offset)}
        for id, ride in sorted(view.rides.items())
    ]
    extra = {"ticket": view.ticket, "terrain_hash": view.terrain_hash and str(view.terrain_hash)}
    projectiles = [
        vars(it) | {"id": str(id), "velocity": list(it.velocity)}
        for id, it in sorted(view.projectiles.items())
    ]
    return {key: value for key, value in extra.items() if value} | {
        **({"rides": rides} if rides else {}),
        **({"projectiles": projectiles} if projectiles else {}),
        "map": json.loads(json.dumps(map)),
        "me": entity_json(view.me),
        "entities": [entity_json(e) for _, e in sorted(view.entities.items()) if e is not view.me],
        "hazards": [vars(hazard) | {"id": str(id)} for id, hazard in sorted(view.hazards.items())],
        "tiles": tiles(view.tiles),
        "reset": view.reset,
        "speeds": {"walk": view.walk_speed, "run": view.run_speed},
    }


def update_json(update: Update, view: View) -> dict[str, Any]:
    fix, close = update.correction, update.close
    whole = vars(update) | {
        "gone": ids(update.gone),
        "appear": ids(update.appear),
        "states": ids(update.states),
        "slots": [{"id": str(id)} | slot_json(*key) for id, *key in sorted(update.slots)],
        "hazards": ids([hazard.id for hazard in update.hazards]),
        "hazards_gone": ids(update.hazards_gone),
        "rides_ended": ids(update.rides_ended),
        "rides": ids(update.rides),
        "projectiles": ids(update.projectiles),
        "projectiles_gone": [
            {
                "id": str(it.id),
                "end": {"cause": ENDS[it.cause], "x": it.x, "y": it.y} if it.cause < 4 else None,
            }
            for it in sorted(update.projectiles_gone, key=lambda it: it.id)
        ],
        "tiles": tiles({(tile.x, tile.y): tile.blocked for tile in update.tiles}),
        "moves": [
            {
                "id": str(move.id),
                "from": list(move.start),
                "to": list(move.to),
                "mode": name(Mode, move.mode),
                "face": name(Face, move.face),
                "dir": direction(move.dir),
                "speed": move.speed,
            }
            | posed(move.pose)
            for move in sorted(update.moves, key=lambda move: move.id)
        ],
        "messages": [
            {"about": None if m.about is None else str(m.about), "bytes": m.payload.hex()}
            for m in update.messages
        ],
        "pieces": [list(piece) for piece in update.pieces],
        "echo": update.echo and list(update.echo),
        "correction": fix
        and vars(fix)
        | {"dir": direction(fix.dir), "reason": name(Reason, fix.reason)}
        | posed(view.me.pose),
        "close": close and {"code": name(CloseCode, close.code), "text": close.text or ""},
    }
    return {key: v for key, v in whole.items() if v is not None and v is not False and v != []}


class Vectors(unittest.TestCase):
    maxDiff = None

    def test_every_case(self) -> None:
        vectors = json.loads(VECTORS.read_text(encoding="utf-8"))
        self.assertEqual(vectors["version"], 1)
        self.assertTrue(vectors["cases"])
        for case in vectors["cases"]:
            with self.subTest(case["name"]):
                view = View()
                for frame in case["frames"]:
                    self.check(view, frame)

    def check(self, view: View, frame: dict[str, Any]) -> None:
        message = bytes.fromhex(frame["hex"])
        if "refused" in frame:
            with self.assertRaises(Violation) as caught:
                view.apply(message)
            self.assertEqual(caught.exception.rule, frame["refused"])
        else:
            self.assertEqual(update_json(view.apply(message), view), frame["update"])
            self.assertEqual(view_json(view), frame["view"])

    def test_a_damaged_frame_raises_nothing_but_violation(self) -> None:
        for case in json.loads(VECTORS.read_text(encoding="utf-8"))["cases"][:5]:
            first, second = (bytes.fromhex(frame["hex"]) for frame in case["frames"][:2])
            for at in range(len(second)):
                view = View()
                view.apply(first)
                try:
                    view.apply(second[:at] + bytes([second[at] ^ 0xFF]) + second[at + 1 :])
                except Violation as violation:
                    self.assertTrue(violation.rule)
