#!/usr/bin/env python3
"""Fills fuzz/corpus with valid inputs to start from. flatc comes from $FLATC or PATH."""

import base64
import gzip
import hashlib
import json
import os
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

FILE_SEPARATOR = "\x1c"  # As in fuzz/src/lib.rs.
SEEDS = Path(__file__).resolve().parent
ROOT = SEEDS.parent.parent


def encode(schema: str, value: object) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "message.json")
        source.write_text(json.dumps(value))
        flatc, fbs = os.environ.get("FLATC", "flatc"), ROOT / "schemas" / f"{schema}.fbs"
        command = [flatc, "--binary", "--size-prefixed", "--no-warnings", "-o", folder]
        subprocess.run([*command, fbs, source], check=True)
        return source.with_suffix(".bin").read_bytes()


def requests() -> list[bytes]:
    bodies: dict[str, object] = {
        "Hello": {"version": 1, "token": "v1.1.1.00"},
        "Step": {"mode": "Run", "face": "Jump", "dir": 1, "speed": 9, "x": 5, "y": 6, "reset": 1},
        "Message": {"bytes": [1, 2, 3]},
        "Refresh": {},
        "Ping": {"nonce": 1},
        "Pong": {"nonce": 1},
    }
    each = [encode("client", {"body_type": name, "body": body}) for name, body in bodies.items()]
    return [*each, b"".join(each)]


def frames() -> Iterator[bytes]:
    for case in json.loads((ROOT / "schemas/vectors.json").read_text())["cases"]:
        yield b"".join(bytes.fromhex(frame["hex"]) for frame in case["frames"])


def gateway() -> Iterator[bytes]:
    yield encode("gateway", {"hello": {"version": 1, "secret": [7] * 16}})
    yield encode("gateway", {"welcome": {"idle_ms": 9}, "close": {"code": 1, "text": "bye"}})
    inner = requests()[:3]
    parts = [{"session": 1, "length": len(it), "kind": kind} for kind, it in enumerate(inner)]
    yield encode("gateway", {"parts": parts, "payload": list(b"".join(inner))})


def backend() -> Iterator[bytes]:
    lines = (SEEDS / "backend.jsonl").read_text().splitlines()
    asked = [{"id": 1, "entity": 1, **json.loads(line)} for line in lines]
    each = [encode("backend", {"requests": [request]}) for request in asked]
    yield from each
    yield from (b"".join(each[start::7]) for start in range(7))


def websocket() -> Iterator[bytes]:
    handshake = (
        b"GET / HTTP/1.1\r\nHost: a\r\nOrigin: http://a\r\nUpgrade: websocket\r\n"
        b"Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    small = [bytes([first, 0x82]) + b"mask" + b"\x6e\x89" for first in (0x02, 0x89, 0x80, 0x88)]
    yield handshake + b"".join(small)
    yield handshake + b"\x82\xfe\x00\x80mask" + bytes(128)


def tokens() -> Iterator[bytes]:
    yield (SEEDS / "token.txt").read_bytes()


def scripts() -> Iterator[bytes]:
    """The first lines, which set the stage, with each later stretch: short inputs run faster."""
    for name in ("docs/tour.jsonl", "tests/record/version-1.jsonl"):
        lines = [it for it in (ROOT / name).read_bytes().splitlines() if it.startswith(b"{")]
        for start in range(8, len(lines), 12):
            yield b"\n".join([*lines[:8], *lines[start : start + 12], b'{"op":"tick","n":5}'])


def moving_ai() -> Iterator[bytes]:
    text = "type octile\nheight 3\nwidth 5\nmap\n..@T.\n.GSW.\n..O..\n"
    yield text.encode()
    yield ("\ufeff" + text.replace("\n", "\r\n")).encode()
    yield text.encode("utf-16")


def tiled() -> Iterator[bytes]:
    gids = [0, 1, 2, 0x80000001, 0, 3]
    raw, csv = struct.pack("<6I", *gids), ",".join(map(str, gids))
    # A Zstandard frame that holds one stored block.
    zstd = b"\x28\xb5\x2f\xfd\x20\x18" + (len(raw) << 3 | 1).to_bytes(3, "little") + raw
    packed = {"": raw, "zlib": zlib.compress(raw), "gzip": gzip.compress(raw, mtime=0), "zstd": zstd}
    texts = {name: base64.b64encode(data).decode() for name, data in packed.items()}

    tmx, tmj = (SEEDS / "map.tmx").read_text(), (SEEDS / "map.tmj").read_text()
    chunk = f'<data encoding="csv"><chunk x="-3" y="0" width="3" height="2">{csv}</chunk></data>'
    yield tmx.replace("DATA", chunk).replace('infinite="0"', 'infinite="1"').encode()
    yield tmx.replace("DATA", f'<data encoding="csv">{csv}</data>').encode()
    yield tmx.replace("DATA", "<data>" + '<tile gid="1"/>' * 6 + "</data>").encode()
    chunks = [{"x": -3, "y": 0, "width": 3, "height": 2, "data": gids}]
    infinite = tmj.replace('"infinite":false', '"infinite":true')
    yield infinite.replace('"data":[]', f'"chunks":{json.dumps(chunks)}').encode()
    yield tmj.replace('"data":[]', f'"data":{gids}').encode()
    for name, text in texts.items():
        data = f'<data encoding="base64" compression="{name}">{text}</data>'
        yield tmx.replace("DATA", data).encode()
        keys = f'"encoding":"base64","compression":"{name}","data":"{text}"'
        yield tmj.replace('"data":[]', keys).encode()

    tileset, template, project, body = (SEEDS / "conventions.txt").read_text().split("\n\n")
    for orientation in ("orthogonal", "isometric", "staggered"):
        files = [body.replace("orthogonal", orientation), tileset, template, project]
        yield FILE_SEPARATOR.join(files).encode()


def ldtk() -> Iterator[bytes]:
    project = json.loads((SEEDS / "map.ldtk").read_text())
    yield json.dumps(project).encode()
    yield json.dumps(project | {"levels": [], "worlds": [{"identifier": "W", "levels": project["levels"]}]}).encode()
    level = json.dumps(project["levels"][0])
    project["levels"][0] |= {"layerInstances": None, "externalRelPath": "a.ldtkl"}
    yield FILE_SEPARATOR.join([json.dumps(project), "", "", "", level]).encode()


def saves() -> Iterator[bytes]:
    yield (ROOT / "tests/save/version-1.save").read_bytes()


def main() -> None:
    for make in (requests, frames, gateway, backend, websocket, tokens, scripts, saves, moving_ai, tiled, ldtk):
        folder = ROOT / "fuzz/corpus" / make.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for seed in make():
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
