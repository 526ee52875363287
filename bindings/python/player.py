"""A client for arena.py. It hunts a wolf, takes its gold and boasts of it."""

import argparse
import time
from collections.abc import Iterator

from nearcast import Client, Entity
from nearcast.generated.frame import Kind

PACE_S = 0.1
CLOSE_ENOUGH = 40


def listen(client: Client) -> Iterator[str]:
    """Keeps the view up to date for one pace."""
    deadline = time.monotonic() + PACE_S
    while (left := deadline - time.monotonic()) > 0:
        if update := client.poll(left):
            yield from (message.payload.decode(errors="replace") for message in update.messages)


def act(client: Client) -> None:
    """Goes for the nearest gold, or else the nearest wolf."""
    view, me = client.view, client.view.me

    def distance(other: Entity) -> int:
        return max(abs(other.x - me.x), abs(other.y - me.y))

    prey = [it for it in view.entities.values() if it.kind in (Kind.Item, Kind.Monster)]
    target = min(prey, key=lambda it: (it.kind != Kind.Item, distance(it)), default=None)
    if target and distance(target) <= CLOSE_ENOUGH:
        client.send(b"take" if target.kind == Kind.Item else b"hit")
    elif target:
        part = min(1.0, view.speeds.walk * PACE_S / distance(target))
        client.step(me.x + int((target.x - me.x) * part), me.y + int((target.y - me.y) * part))


def hunt(client: Client) -> str:
    """Gives the boast as the player heard it."""
    purse = client.view.me.state.split()[1]
    while (gold := client.view.me.state.split()[1]) == purse:
        act(client)
        for line in listen(client):
            print(line)
    client.send(b"say I have " + gold + b" gold")
    while True:
        for line in listen(client):
            return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("token")
    parser.add_argument("--port", type=int, default=7400, help="of `nearcast serve --listen`")
    args = parser.parse_args()
    try:
        print(hunt(Client(("127.0.0.1", args.port), args.token)))
    except OSError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
