"""quest.py and hero.py, against a real server."""

import math
import subprocess
import sys
from pathlib import Path

from server import ServerTest, line, receive

from hero import BANK, WANTS, Hero
from nearcast.generated.frame import Readers, Reason

HERE = Path(__file__).resolve().parents[1]


class Quest(ServerTest):
    def script(self, name: str, port: int, *args: str) -> subprocess.Popen[str]:
        return self.start(sys.executable, str(HERE / name), "--port", str(port), *args)

    def test_two_heroes_play_it_to_its_end(self) -> None:
        quest = self.script("quest.py", self.backend[1], "ann", "bob")
        for hero in [self.script("hero.py", self.clients[1], line(quest)) for _ in range(2)]:
            heard = hero.communicate()[0].splitlines()
            self.assertEqual(hero.returncode, 0)
            self.assertEqual(heard[0], "The gate is locked.")
            self.assertEqual(heard[-1], "The dragon is dead.")

    def test_water_the_gate_and_the_dragon_keep_their_rules(self) -> None:
        quest = self.script("quest.py", self.backend[1], "ann", "bob")
        ann, bob = (Hero(self.join(line(quest), WANTS)) for _ in range(2))

        # Nobody walks on water, but the ferry takes both over it.
        ann.walk(*BANK)
        ann.client.step(BANK[0] + 20, BANK[1])
        while (correction := receive(ann.client).correction) is None:
            pass
        self.assertEqual(correction.reason, Reason.Blocked)
        ann.board()
        ann.wait(lambda: ann.view.rides)
        self.assertEqual(ann.view.entities[ann.view.rides[ann.view.me.id].carrier].state, b"ferry")
        bob.board()
        for hero in ann, bob:
            hero.land()
            self.assertGreaterEqual(hero.view.me.x, 384)

        for hero in ann, bob:
            hero.unlock()
            self.assertEqual(hero.view.map.name, "crypt-7")
            self.assertEqual(hero.view.me.slots, {(Readers.Owner, 0): b"key"})
        bob.wait(lambda: len(bob.view.entities) == 3)
        self.assertEqual(bob.view.entities[ann.view.me.id].slots, {})

        # Due east, her arrow passes the dragon's middle by 48 px, and hits its body.
        ann.walk(96, 144)
        ann.client.send(b"shoot 90")
        self.see_the_dragon_come(ann)
        dragon = bob.dragon()
        assert dragon is not None
        bob.wait(lambda: dragon.x < 256)
        bob.walk(480, 288)
        bob.shoot(dragon)
        bob.shoot(dragon)
        self.see_the_dragon_come(bob)
        self.assertEqual(bob.heard[1:], ["The dragon turns on ann.", "The dragon turns on bob."])

    def see_the_dragon_come(self, hero: Hero) -> None:
        hero.wait(hero.dragon)
        dragon, me = hero.dragon(), hero.view.me
        assert dragon is not None
        hero.wait(lambda: math.dist((dragon.x, dragon.y), (me.x, me.y)) <= 128)
