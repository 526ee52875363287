"""arena.py and player.py, against a real server."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from server import ServerTest, line, receive

import player
from nearcast import Client
from nearcast.generated.frame import Wants

HERE = Path(__file__).resolve().parents[1]


class Game(ServerTest):
    def script(self, name: str, port: int, *args: str) -> subprocess.Popen[str]:
        return self.start(sys.executable, str(HERE / name), "--port", str(port), *args)

    def test_ann_gathers_gold_and_bob_hears_of_it(self) -> None:
        arena = self.script("arena.py", self.backend[1], "ann", "bob")
        token, bob = line(arena), self.join(line(arena))
        ann = self.script("player.py", self.clients[1], token, "--gold", "2")
        while not (update := receive(bob)).messages:
            self.assertTrue(update.checked)
        self.assertRegex(update.messages[0].payload, rb"^ann: I have \d+ gold$")
        self.assertEqual(line(ann), update.messages[0].payload.decode())
        self.assertEqual(ann.wait(), 0)

    def test_a_client_is_answered_and_gets_its_terrain_and_a_ticket(self) -> None:
        wants = Wants.Prediction | Wants.Terrain | Wants.Clock | Wants.Resume
        ann = self.join(line(self.script("arena.py", self.backend[1], "ann")), wants)
        ann.step(ann.view.me.x, ann.view.me.y, number=9)
        while receive(ann).answered != 9:
            pass
        ann.probe(5)
        while (echo := receive(ann).echo) is None:
            pass
        self.assertEqual(echo[0], 5)
        ann.ask_for_terrain([(0, 0)])
        while not (ann.view.pieces and ann.view.ticket):
            receive(ann)
        self.assertEqual(len(ann.view.pieces[0, 0]), 64 * 64)
        self.assertEqual(self.join(ann.view.ticket).view.me.id, ann.view.me.id)

    def test_a_player_stays_through_a_restart_of_the_game(self) -> None:
        arena = self.script("arena.py", self.backend[1], "ann")
        token = line(arena)
        ann = self.join(token)
        player.gather(ann, 4)
        player.say(ann, "all my takes are dealt with")
        gold = player.gold(ann)
        arena.kill()
        arena.wait()

        # The world goes on without a game.
        to = abs(ann.view.me.x - 1), ann.view.me.y
        ann.step(*to)
        while (ann.view.me.x, ann.view.me.y) != to:
            receive(ann)

        arena = self.script("arena.py", self.backend[1], "ann")
        self.assertEqual(line(arena).split(".")[1], token.split(".")[1])
        self.assertEqual(player.say(ann, "still here"), "ann: still here")
        self.assertEqual(player.gold(ann), gold)

        # A game that forgot her gold would count from 0 again, and show less on the way.
        with mock.patch.object(player, "listen", self.listen_for_at_least(gold)):
            player.gather(ann, gold + 1)

    def listen_for_at_least(self, gold: int) -> Callable[[Client, float], None]:
        listen = player.listen

        def checked(client: Client, seconds: float) -> None:
            listen(client, seconds)
            self.assertGreaterEqual(player.gold(client), gold)

        return checked
