"""A small game over the backend link: players hunt wolves, pick up their gold, and chat.

A client sends the messages `hit`, `take` and `say TEXT`. An actor's state is `HEALTH GOLD NAME`, so
the world holds all that the game knows, and the game can be restarted at any time.
"""

import argparse
import contextlib
import os
from dataclasses import dataclass

from nearcast import Backend, Refused, issue_token
from nearcast.generated import backend as wire
from nearcast.generated.frame import Kind
from nearcast.stream import items

MAP = "arena"
CAMP = wire.PointT(100, 100)
DENS = [wire.PointT(400, 100), wire.PointT(400, 700), wire.PointT(800, 400)]
FULL_HEALTH, DAMAGE, BOUNTY = 100, 40, 10
REACH, EARSHOT = 64, 400


@dataclass
class Fighter:
    health: int
    gold: int
    name: str

    @classmethod
    def from_state(cls, state: bytes) -> "Fighter":
        health, gold, name = state.decode().split(" ", 2)
        return cls(int(health), int(gold), name)

    def state(self) -> bytes:
        return f"{self.health} {self.gold} {self.name}".encode()


class Arena:
    def __init__(self, link: Backend, login_secret: bytes) -> None:
        """Opens the arena, or takes over the one that the server has."""
        self.link, self.login_secret = link, login_secret
        self.fighters: dict[int, Fighter] = {}
        self.drops: set[int] = set()
        self.last_id = 0
        for entity in link.entities():
            if entity.map == MAP:
                self.recall(entity)
        if all(known.name != MAP for known in items(link.ask(wire.ListMapsT()).maps)):
            link.ask(wire.OpenMapT(size=wire.SizeT(1024, 1024)), map=MAP)
            for den in DENS:
                wolf = wire.SpawnT(Kind.Monster, den, monster=wire.MonsterT(), respawnMs=10_000)
                self.enlist(wolf, "wolf")

    def recall(self, entity: wire.EntityT) -> None:
        self.last_id = entity.id
        if entity.absent:
            self.fighters[entity.id] = Fighter(FULL_HEALTH, 0, "wolf")
        elif entity.kind == Kind.Item:
            self.drops.add(entity.id)
        else:
            self.fighters[entity.id] = Fighter.from_state(bytes(items(entity.state)))

    def log_in(self, name: str) -> str:
        """Adds a player, and gives the token for it."""
        return issue_token(self.login_secret, self.enlist(wire.SpawnT(Kind.Player, CAMP), name))

    def enlist(self, spawn: wire.SpawnT, name: str) -> int:
        self.last_id += 1
        self.fighters[self.last_id] = Fighter(FULL_HEALTH, 0, name)
        spawn.state = self.fighters[self.last_id].state()
        self.link.ask(spawn, self.last_id, MAP)
        return self.last_id

    def tick(self) -> None:
        for event in self.link.events():
            if event.kind == wire.EventKind.Message and event.entity in self.fighters:
                # The player may have left the world since.
                with contextlib.suppress(Refused):
                    self.obey(event.entity, bytes(items(event.payload)).decode(errors="replace"))

    def obey(self, player: int, order: str) -> None:
        verb, _, text = order.partition(" ")
        for me in items(self.link.ask(wire.QueryT(wire.Question.Get), player).entities):
            if verb == "hit":
                for wolf in self.within_reach(me, Kind.Monster)[:1]:
                    self.hurt(wolf)
            elif verb == "take":
                # A query shows the last tick, so it can find a drop that has just been taken.
                for drop in self.drops & {it.id for it in self.within_reach(me, Kind.Item)}:
                    self.drops.remove(drop)
                    self.fighters[player].gold += BOUNTY
                    self.link.do(wire.DespawnT(), drop)
                self.show(player)
            elif verb == "say":
                line = f"{self.fighters[player].name}: {text}".encode()
                nearby = wire.ShapeT(wire.Form.Circle, me.at, radius=EARSHOT)
                self.link.do(wire.TellT(wire.Audience.Area, nearby, line), player)

    def within_reach(self, me: wire.EntityT, kind: int) -> list[wire.EntityT]:
        reach = wire.ShapeT(wire.Form.Circle, me.at, radius=REACH)
        return items(
            self.link.ask(wire.QueryT(wire.Question.Within, 1 << kind, reach), me.id).entities
        )

    def hurt(self, wolf: wire.EntityT) -> None:
        fighter = self.fighters[wolf.id]
        fighter.health -= DAMAGE
        if fighter.health <= 0:
            fighter.health = FULL_HEALTH
            self.last_id += 1
            self.drops.add(self.last_id)
            self.link.do(wire.KillT(), wolf.id)
            self.link.do(wire.SpawnT(Kind.Item, wolf.at), self.last_id, MAP)
        self.show(wolf.id)

    def show(self, entity: int) -> None:
        self.link.do(wire.SetStateT(self.fighters[entity].state()), entity)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the game, and prints a token for each name.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--port", type=int, default=7402, help="of `nearcast serve --backend`")
    args = parser.parse_args()
    secrets = [os.environ.get(f"NEARCAST_{use}_SECRET", "").strip() for use in ("BACKEND", "LOGIN")]
    if not all(secrets):
        parser.error("set NEARCAST_BACKEND_SECRET and NEARCAST_LOGIN_SECRET as for the server")
    try:
        link = Backend(("127.0.0.1", args.port), secrets[0].encode(), moves=False)
        arena = Arena(link, secrets[1].encode())
        for name in args.names:
            print(arena.log_in(name), flush=True)
        while True:
            arena.tick()
    except OSError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
