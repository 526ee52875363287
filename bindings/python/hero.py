"""A client that plays quest.py to its end, and prints what it hears. It takes two to sail."""

import argparse
import math
import sys
from collections.abc import Callable

from nearcast import Client, Entity, Violation
from nearcast.generated.frame import Kind, Wants
from player import BEAT, listen

WANTS = Wants.Rides | Wants.Slots | Wants.Projectiles
BANK, CHEST, GATE = (176, 192), (480, 288), (576, 192)


class Hero:
    def __init__(self, client: Client) -> None:
        self.client, self.view = client, client.view
        self.heard: list[str] = []

    def beat(self) -> None:
        self.heard += [message.payload.decode() for message in listen(self.client, BEAT)]

    def wait(self, done: Callable[[], object]) -> None:
        while not done():
            self.beat()

    def walk(self, x: int, y: int) -> None:
        """Walks there, unless it is taken to another map on the way."""
        view, map = self.view, self.view.map.name
        stride = int(view.walk_speed * BEAT)
        while view.map.name == map and (view.me.x, view.me.y) != (x, y):
            self.client.step(
                view.me.x + max(-stride, min(stride, x - view.me.x)),
                view.me.y + max(-stride, min(stride, y - view.me.y)),
            )
            self.beat()

    def board(self) -> None:
        self.walk(*BANK)
        self.client.send(b"board")

    def land(self) -> None:
        self.wait(lambda: self.view.me.x > BANK[0] + 64 and self.view.me.id not in self.view.rides)

    def unlock(self) -> None:
        self.walk(*GATE)
        self.wait(lambda: "The gate is locked." in self.heard)
        self.walk(*CHEST)
        self.wait(lambda: b"key" in self.view.me.slots.values())
        self.walk(*GATE)
        self.wait(lambda: self.view.map.name != "lake")

    def dragon(self) -> Entity | None:
        return next((e for e in self.view.entities.values() if e.kind == Kind.Monster), None)

    def shoot(self, target: Entity) -> None:
        angle = math.atan2(target.x - self.view.me.x, self.view.me.y - target.y)
        self.client.send(f"shoot {round(math.degrees(angle)) % 360}".encode())

    def fight(self) -> None:
        while "The dragon is dead." not in self.heard:
            # It holds its fire until both heroes are there.
            if len(self.view.entities) == 3 and (dragon := self.dragon()):
                self.shoot(dragon)
            self.beat()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("token", help="one that quest.py printed")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=7400, help="that of `serve --listen`")
    args = parser.parse_args()
    try:
        with Client((args.host, args.port), args.token, wants=WANTS) as client:
            hero = Hero(client)
            hero.board()
            hero.land()
            hero.unlock()
            hero.fight()
            print(*hero.heard, sep="\n")
    except (OSError, Violation) as error:
        sys.exit(f"hero: {args.host}:{args.port}: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
