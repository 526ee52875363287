"""Unpacks the pieces of terrain that frames bring."""

import struct
from collections.abc import Iterator

from ._errors import Violation

_SIDE = 64
_TILES = _SIDE * _SIDE
_AS_ABOVE = 8
_HEAD = struct.Struct("<HHH")


class Pieces:
    """A frame's bytes may end anywhere in a piece."""

    def __init__(self) -> None:
        self._begun = b""

    def take(self, more: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The column, the row and the tiles of each piece that is whole now."""
        self._begun += more
        while len(self._begun) >= _HEAD.size:
            column, row, length = _HEAD.unpack_from(self._begun)
            end = _HEAD.size + length
            if len(self._begun) < end:
                return
            runs, self._begun = self._begun[_HEAD.size : end], self._begun[end:]
            yield column, row, _unpack(runs) if runs else bytes(_TILES)


def _unpack(runs: bytes) -> bytes:
    tiles, run, shift = bytearray(), 0, 0
    for byte in runs:
        run, shift = run | (byte & 0x7F) << shift, shift + 7
        if byte >= 0x80 and shift < 21:
            continue
        kind, end = run & 15, len(tiles) + 1 + (run >> 4)
        known = kind < _AS_ABOVE or (kind == _AS_ABOVE and len(tiles) >= _SIDE)
        if byte >= 0x80 or end > _TILES or not known:
            raise Violation("malformed", "a piece of terrain is damaged")
        while len(tiles) < end:
            tiles.append(tiles[-_SIDE] if kind == _AS_ABOVE else kind)
        run = shift = 0
    if shift or len(tiles) < _TILES:
        raise Violation("malformed", "a piece of terrain is cut short")
    return bytes(tiles)
