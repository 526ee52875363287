"""A game: a party takes a ferry, unlocks a crypt of its own, and shoots the dragon in it.

A client sends `board` beside the ferry, or `shoot DEGREES`, clockwise from up. Unlike arena.py,
this game keeps what it knows to itself, so it needs a new world each time.
"""

import argparse
import contextlib
import math
import os
import re
import sys
from collections import Counter

from nearcast import Backend, Refused, issue_token
from nearcast.generated import backend as wire
from nearcast.generated.backend import EventKind, PointT, RectT
from nearcast.generated.frame import Kind, Readers, TileClass

FERRY, DRAGON, FIRST_HERO = 1, 2, 100
PARTY = 7
LAKE, CRYPT = "lake", f"crypt-{PARTY}"
SIZE = wire.SizeT(768, 384)  # 24 by 12 tiles
WATER = [wire.ClassedTileT(PointT(x, y), TileClass.Water) for x in range(6, 12) for y in range(12)]
WEST_PIER, EAST_PIER = PointT(208, 192), PointT(368, 192)
CHEST, GATE = RectT(448, 256, 64, 64), RectT(544, 160, 64, 64)
SPEED, ARROW_SPEED = 480, 1500
DRAGON_HEALTH = 8


class Quest:
    def __init__(self, link: Backend, names: list[str]) -> None:
        self.link = link
        self.heroes = dict(enumerate(names, FIRST_HERO))
        self.aboard: set[int] = set()
        self.keys: set[int] = set()
        self.crypt_is_open = False
        self.threat: Counter[int] = Counter()
        self.target: int | None = None

        gate = wire.PortalT(GATE, name="crypt", gated=True)
        link.ask(wire.OpenMapT(size=SIZE, classes=WATER, portals=[gate]), map=LAKE)
        link.do(wire.AddRegionT(wire.RegionT("chest", CHEST)), map=LAKE)
        floats = 1 << TileClass.Water
        ferry = wire.SpawnT(Kind.Npc, WEST_PIER, walk=320, state=b"ferry", crosses=floats)
        link.do(ferry, entity=FERRY, map=LAKE)
        for hero, name in self.heroes.items():
            spawn = wire.SpawnT(Kind.Player, PointT(96, 192), walk=SPEED, state=name.encode())
            link.ask(spawn, entity=hero, map=LAKE)

    def play(self) -> None:
        while True:
            for event in self.link.events():
                # A hero may have left the world since the event.
                with contextlib.suppress(Refused):
                    self.handle(event)

    def handle(self, event: wire.EventT) -> None:
        who = event.entity
        match event.kind:
            case EventKind.Message if event.bytes == b"board":
                self.board(who)
            case EventKind.Message if aim := re.fullmatch(rb"shoot (\d{1,3})", bytes(event.bytes)):
                self.shoot(who, math.radians(int(aim[1])))
            case EventKind.Attached:
                self.aboard.add(who)
                if len(self.aboard) == len(self.heroes):
                    self.link.do(wire.WalkToT(EAST_PIER), entity=FERRY)
            case EventKind.Arrived if who == FERRY:
                # Those who get off over water are put on the nearest bank.
                for hero in self.aboard:
                    self.link.do(wire.DetachT(), entity=hero)
            case EventKind.RegionEnter if who in self.heroes:
                self.keys.add(who)
                self.link.do(wire.SetSlotT(Readers.Owner, 0, b"key"), entity=who)
            case EventKind.AtPortal if who in self.keys:
                self.let_in(who)
            case EventKind.AtPortal if who in self.heroes:
                self.link.do(wire.TellT(bytes=b"The gate is locked."), entity=who)
            case EventKind.ProjectileHit if who == DRAGON and event.other is not None:
                self.wound(event.other)
            case EventKind.Refused if event.refusal is not None:
                print(f"refused: {event.refusal.text}", file=sys.stderr)

    def board(self, hero: int) -> None:
        answer = self.link.ask(wire.QueryT(wire.Question.Distance, other=FERRY), entity=hero)
        if hero not in self.aboard and answer.distance is not None and answer.distance <= 64:
            self.link.do(wire.AttachT(FERRY, dy=seat(hero)), entity=hero)

    def let_in(self, hero: int) -> None:
        if not self.crypt_is_open:
            self.crypt_is_open = True
            self.link.do(wire.OpenMapT(size=SIZE), map=CRYPT)
            dragon = wire.SpawnT(Kind.Monster, PointT(512, 192), run=SPEED, body=64)
            self.link.do(dragon, entity=DRAGON, map=CRYPT)
        self.link.do(wire.TeleportT(PointT(96, 192 + 8 * seat(hero))), entity=hero, map=CRYPT)

    def shoot(self, hero: int, angle: float) -> None:
        velocity = PointT(
            round(ARROW_SPEED * math.sin(angle)), round(-ARROW_SPEED * math.cos(angle))
        )
        for archer in self.link.ask(wire.QueryT(wire.Question.Get), entity=hero).entities:
            arrow = wire.LaunchT(archer.at, velocity, 600, kinds=1 << Kind.Monster, owner=hero)
            self.link.do(arrow, entity=hero)

    def wound(self, archer: int) -> None:
        self.threat[archer] += 1
        if self.threat.total() == DRAGON_HEALTH:
            self.link.do(wire.KillT(), entity=DRAGON)
            self.announce("The dragon is dead.")
        elif self.threat.total() < DRAGON_HEALTH and self.outdoes_target(archer):
            self.target = archer
            self.link.do(wire.SetTaskT(wire.Goal.Target, other=archer), entity=DRAGON)
            self.announce(f"The dragon turns on {self.heroes[archer]}.")

    def outdoes_target(self, hero: int) -> bool:
        return self.target is None or self.threat[hero] > self.threat[self.target]

    def announce(self, line: str) -> None:
        self.link.do(wire.TellT(wire.Audience.Map, bytes=line.encode()), map=CRYPT)


def seat(hero: int) -> int:
    """How far south of the ferry's middle a hero sits, in px."""
    return 24 * (hero - FIRST_HERO) - 12


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the quest until it is stopped.")
    parser.add_argument("names", nargs=2, help="the party; prints a token for each")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=7402, help="that of `serve --backend`")
    args = parser.parse_args()
    for variable in ("NEARCAST_BACKEND_SECRET", "NEARCAST_LOGIN_SECRET"):
        if variable not in os.environ:
            parser.error(f"set {variable} as it is set for the server")
    try:
        secret = os.environ["NEARCAST_BACKEND_SECRET"]
        with Backend((args.host, args.port), secret, moves=False) as link:
            quest = Quest(link, args.names)
            for hero in quest.heroes:
                token = issue_token(os.environ["NEARCAST_LOGIN_SECRET"], hero, lifetime=3600)
                print(token, flush=True)
            quest.play()
    except (OSError, Refused, ValueError) as error:
        sys.exit(f"quest: {args.host}:{args.port}: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
