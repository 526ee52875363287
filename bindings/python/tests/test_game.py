"""The game and its player as the README runs them, against the binary in $NEARCAST."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from nearcast import Backend, Client, Closed, Refused, issue_token
from nearcast.generated import backend as wire
from nearcast.generated.frame import CloseCode, Kind

SECRET = "a secret for games in tests"
ENV = os.environ | {
    "NEARCAST_BACKEND_SECRET": SECRET,
    "NEARCAST_LOGIN_SECRET": SECRET,
    "NEARCAST_LOG": "off",
}
HERE = Path(__file__).parents[1]


class Game(unittest.TestCase):
    def start(self, *command):
        process = subprocess.Popen(command, cwd=HERE, env=ENV, stdout=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def setUp(self):
        server = self.start(ENV["NEARCAST"], "serve", "--listen", "127.0.0.1:0", "--backend", "0")
        self.clients, self.backend = (
            ("127.0.0.1", int(server.stdout.readline().rsplit(":", 1)[1])) for _ in range(2)
        )

    def link(self):
        link = Backend(self.backend, SECRET.encode())
        self.addCleanup(link.close)
        return link

    def test_a_player_earns_gold_and_keeps_it_when_the_game_is_restarted(self):
        def game(*names):
            return self.start(sys.executable, "arena.py", f"--port={self.backend[1]}", *names)

        def play():
            player = self.start(sys.executable, "player.py", f"--port={self.clients[1]}", token)
            return player.communicate(timeout=120)[0]

        first = game("ann")
        token = first.stdout.readline().strip()
        self.assertEqual(play(), "ann: I have 10 gold\n")
        first.kill()
        # Its token says that the second game is up.
        self.assertTrue(game("bob").stdout.readline().startswith("v1."))
        self.assertEqual(play(), "ann: I have 20 gold\n")

    def test_refusals_reach_the_game_whenever_they_come(self):
        link = self.link()
        with self.assertRaises(Refused) as refused:
            link.ask(wire.KillT(), 7)
        self.assertEqual(refused.exception.code, wire.RefusalCode.UnknownEntity)
        with self.assertLogs("nearcast.backend") as logged:
            link.do(wire.KillT(), 8)
            link.ask(wire.SpawnT(Kind.Npc, wire.PointT(0, 0)), 7, "meadow")
        self.assertIn("unknown id 8", logged.output[0])
        link.do(wire.PlaceT(wire.PointT(-1, 0)), 7)
        event = next(event for _ in range(600) for event in link.events())
        self.assertEqual((event.entity, event.refusal.code), (7, wire.RefusalCode.OffMap))

    def test_a_wrong_secret_and_a_forged_token_are_turned_away_with_the_reason(self):
        self.link().ask(wire.SpawnT(Kind.Player, wire.PointT(0, 0)), 1, "meadow")
        for connect in (
            lambda: Backend(self.backend, b"not the secret at all"),
            lambda: Client(self.clients, issue_token(b"not the secret at all", 1)),
        ):
            with self.assertRaises(Closed) as closed:
                connect()
            self.assertEqual(closed.exception.code, CloseCode.Login)
