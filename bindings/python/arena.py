"""A game: players gather coins, and talk to those who see them.

A client sends `take` beside a coin, or `say TEXT`. A player's state is JSON with its name and gold.
All that matters is in the server's world, so the game can be restarted under its players.
"""

import argparse
import contextlib
import hashlib
import json
import math
import os
import random
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from nearcast import Backend, Refused, issue_token
from nearcast.generated import backend as wire
from nearcast.generated.frame import Kind

MAP = "arena"
SIZE = 1536
COINS = range(1, 61)
WORTH = 2
REACH = 32


@dataclass
class Player:
    name: str
    gold: int = 0

    def state(self) -> bytes:
        return json.dumps(asdict(self)).encode()


class Arena:
    def __init__(self, link: Backend) -> None:
        self.link = link
        # A query does not show this tick's commands, so it could hand out one coin twice.
        self.coins: dict[int, wire.PointT] = {}
        self.players: dict[int, Player] = {}
        link.ask(wire.SettleT())
        if all(map.name != MAP for map in link.ask(wire.ListMapsT()).maps):
            link.ask(wire.OpenMapT(size=wire.SizeT(SIZE, SIZE)), map=MAP)
        for entity in self.read_entities():
            if entity.map != MAP or entity.at is None:
                continue
            if entity.id in COINS:
                self.coins[entity.id] = entity.at
            elif entity.kind == Kind.Player:
                self.players[entity.id] = Player(**json.loads(bytes(entity.state)))
        for coin in COINS:
            if coin not in self.coins:
                self.coins[coin] = anywhere()
                link.do(wire.SpawnT(Kind.Item, self.coins[coin]), entity=coin, map=MAP)

    def read_entities(self) -> Iterator[wire.EntityT]:
        page = self.link.ask(wire.ListEntitiesT())
        yield from page.entities
        while page.more:
            page = self.link.ask(wire.ListEntitiesT(after=page.entities[-1].id))
            yield from page.entities

    def admit(self, name: str) -> int:
        """Makes sure that the player is in the world, and returns its id."""
        # Stands in for a table of accounts: the same id each time, clear of the coins'.
        id = 2**56 + int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        player = Player(name)
        spawn = wire.SpawnT(Kind.Player, wire.PointT(SIZE // 2, SIZE // 2), state=player.state())
        # No event tells when the server drops a player who left, so `players` cannot be asked.
        try:
            self.link.ask(spawn, entity=id, map=MAP)
            self.players[id] = player
        except Refused as refusal:
            if refusal.code != wire.RefusalCode.DuplicateId:
                raise
        return id

    def play(self) -> None:
        while True:
            for event in self.link.events():
                if event.kind == wire.EventKind.Message and event.entity in self.players:
                    self.hear(event.entity, bytes(event.bytes))
                elif event.refusal is not None:
                    print(f"refused: {event.refusal.text}", file=sys.stderr)

    def hear(self, id: int, message: bytes) -> None:
        if message == b"take":
            # The player may have left the world since it sent this.
            with contextlib.suppress(Refused):
                self.take(id)
        elif message.startswith(b"say "):
            line = self.players[id].name.encode() + b": " + message[4:204]
            self.link.do(wire.TellT(wire.Audience.Viewers, bytes=line), entity=id)

    def take(self, id: int) -> None:
        found = self.link.ask(wire.QueryT(wire.Question.Get), entity=id).entities
        if not found or (here := found[0].at) is None:
            return
        player = self.players[id]
        for coin, at in self.coins.items():
            if math.hypot(at.x - here.x, at.y - here.y) <= REACH:
                # Both go in one batch, so a crash cannot part them.
                player.gold += WORTH
                self.coins[coin] = anywhere()
                self.link.do(wire.TeleportT(self.coins[coin]), entity=coin)
                self.link.do(wire.SetStateT(player.state()), entity=id)
                return


def anywhere() -> wire.PointT:
    return wire.PointT(random.randrange(SIZE), random.randrange(SIZE))


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the arena until it is stopped.")
    parser.add_argument("names", nargs="*", help="players to let in; prints a token for each")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=7402, help="that of `serve --backend`")
    args = parser.parse_args()
    for variable in ("NEARCAST_BACKEND_SECRET", "NEARCAST_LOGIN_SECRET"):
        if variable not in os.environ:
            parser.error(f"set {variable} as it is set for the server")
    try:
        secret = os.environ["NEARCAST_BACKEND_SECRET"]
        with Backend((args.host, args.port), secret, moves=False) as link:
            arena = Arena(link)
            for name in args.names:
                id = arena.admit(name)
                token = issue_token(os.environ["NEARCAST_LOGIN_SECRET"], id, lifetime=3600)
                print(token, flush=True)
            arena.play()
    except (OSError, Refused, ValueError) as error:
        sys.exit(f"arena: {args.host}:{args.port}: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
