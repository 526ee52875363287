"""A client that plays arena.py: it gathers gold, says so, and leaves."""

import argparse
import json
import math
import sys
import time

from nearcast import Client, Message, Violation
from nearcast.generated.frame import Kind

BEAT = 0.1  # seconds from one step to the next


def gold(client: Client) -> int:
    return int(json.loads(client.view.me.state)["gold"])


def listen(client: Client, seconds: float) -> list[Message]:
    """Keeps the view up to date for a while."""
    messages: list[Message] = []
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if update := client.receive(left):
            messages += update.messages
    return messages


def gather(client: Client, goal: int) -> None:
    view = client.view
    # Steps go on from where the last one aimed: `view.me` is a round trip behind.
    x, y, reset = view.me.x, view.me.y, view.reset
    while gold(client) < goal:
        if view.reset != reset:  # The steps in flight are void.
            x, y, reset = view.me.x, view.me.y, view.reset
        if coins := [(e.x, e.y) for e in view.entities.values() if e.kind == Kind.Item]:
            to_x, to_y = min(coins, key=lambda coin: math.dist(coin, (x, y)))
            if (to_x, to_y) == (x, y):
                # Again on each beat, since a message is lost while the game is away.
                client.send(b"take")
            else:
                stride = int(view.walk_speed * BEAT)
                x += max(-stride, min(stride, to_x - x))
                y += max(-stride, min(stride, to_y - y))
                client.step(x, y)
        listen(client, BEAT)


def say(client: Client, text: str) -> str:
    """Says it until the game has passed it on, and returns the line that others hear."""
    while True:
        client.send(f"say {text}".encode())
        for message in listen(client, 1):
            if message.about == client.view.me.id and message.payload.endswith(text.encode()):
                return message.payload.decode(errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("token", help="one that arena.py printed")
    parser.add_argument("--gold", type=int, default=10, help="how much to gather")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=7400, help="that of `serve --listen`")
    args = parser.parse_args()
    try:
        with Client((args.host, args.port), args.token) as client:
            gather(client, args.gold)
            print(say(client, f"I have {gold(client)} gold"))
    except (OSError, Violation) as error:
        sys.exit(f"player: {args.host}:{args.port}: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
