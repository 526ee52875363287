"""Backend, Client and tokens, against a real server."""

from typing import Any

from server import BACKEND_SECRET, LOGIN_SECRET, PATIENCE, ServerTest, receive

from nearcast import Backend, Client, Closed, Refused, issue_token
from nearcast.generated import backend as wire
from nearcast.generated.frame import CloseCode, Kind, Reason


def wait_for(link: Backend, kind: int) -> wire.EventT:
    while True:
        for event in link.events():
            if event.kind == kind:
                return event


class Link(ServerTest):
    def pair(self) -> tuple[Backend, Client]:
        link = self.link()
        link.do(wire.OpenMapT(size=wire.SizeT(1000, 1000)), map="yard")
        link.ask(wire.SpawnT(Kind.Player, wire.PointT(100, 100)), entity=7, map="yard")
        return link, self.join(issue_token(LOGIN_SECRET, 7, lifetime=PATIENCE))

    def test_a_named_link_hears_only_what_it_asks_for(self) -> None:
        link, client = self.pair()
        kinds = [wire.EventKind.Message]
        with Backend(self.backend, BACKEND_SECRET, name="chat", maps=["ya*"], kinds=kinds) as chat:
            self.assertTrue(receive(client).enter)
            client.step(101, 100)
            client.send(b"hello")
            self.assertEqual(wait_for(link, wire.EventKind.Moved).entity, 7)
            while not (events := chat.events()):
                pass
            self.assertEqual([event.bytes for event in events], [b"hello"])

    def test_a_pet_follows_its_owner_into_a_gate(self) -> None:
        link, _ = self.pair()
        gate = wire.PortalT(wire.RectT(160, 96, 32, 32), name="vault", gated=True)
        link.do(wire.AddPortalT(gate), map="yard")
        link.do(wire.SpawnT(Kind.Npc, wire.PointT(230, 100)), entity=8, map="yard")
        link.do(wire.SetTaskT(wire.Goal.Follow, other=7, distance=20), entity=8)
        event = wait_for(link, wire.EventKind.AtPortal)
        self.assertEqual((event.entity, event.name, event.map), (8, "vault", "yard"))

    def test_a_save_outlives_the_server(self) -> None:
        with Backend(self.backend, BACKEND_SECRET, timeout=PATIENCE) as link:
            self.assertIsNone(link.restored)
            link.do(wire.SpawnT(Kind.Item, wire.PointT(100, 100)), entity=7, map="meadow")
            saved = link.save(b"day 3")
        self.server.kill()
        self.serve()
        link = self.link()
        assert link.restored is not None
        self.assertEqual((link.restored.request, link.restored.bytes), (saved.request, b"day 3"))
        self.assertEqual([it.id for it in link.ask(wire.ListEntitiesT()).entities], [7])

    def test_messages_corrections_and_the_end(self) -> None:
        link, client = self.pair()
        self.assertTrue(receive(client).enter)
        client.send(b"\xff" * 16_384)
        self.assertEqual(wait_for(link, wire.EventKind.Message).bytes, b"\xff" * 16_384)
        client.step(900, 900)
        while (correction := receive(client).correction) is None:
            pass
        self.assertEqual(correction.reason, Reason.TooFar)
        client.step(101, 100)  # with the new reset
        self.assertEqual(wait_for(link, wire.EventKind.Moved).entity, 7)
        client.ping(0)
        while receive(client).pong != 0:
            pass
        client.refresh()
        while not receive(client).enter:
            pass
        link.do(wire.DespawnT(), entity=7)
        link.close()
        with self.assertRaises(Closed) as caught:
            while True:
                receive(client)
        self.assertEqual(caught.exception.code, CloseCode.Despawned)
        self.assertRaises(Closed, client.send, b"")

    def test_refusals(self) -> None:
        link = self.link()
        with self.assertRaisesRegex(Refused, "^UnknownEntity: "):
            link.ask(wire.DespawnT(), entity=9)
        link.do(wire.DespawnT(), entity=9)
        self.assertEqual(wait_for(link, wire.EventKind.Refused).entity, 9)

    def test_the_next_game_learns_what_was_not_dealt_with(self) -> None:
        link, client = self.pair()
        wait_for(link, wire.EventKind.Joined)
        link.do(wire.DespawnT(), entity=9)  # Its refusal is no event to the server.
        wait_for(link, wire.EventKind.Refused)
        client.send(b"lost")
        wait_for(link, wire.EventKind.Message)
        link.ask(wire.SettleT())
        second = self.link()
        self.assertEqual((second.run, second.missed), (link.run, 1))
        with self.assertRaisesRegex(Closed, "^Replaced: "):
            while True:
                link.events()

    def test_wrong_secrets_and_ports(self) -> None:
        with self.assertRaisesRegex(Closed, "^Login: "):
            Backend(self.backend, LOGIN_SECRET, timeout=PATIENCE)
        with self.assertRaisesRegex(Closed, "^Login: .*signature"):
            self.join(issue_token(BACKEND_SECRET, 7))
        with self.assertRaisesRegex(Closed, "backend's port"):
            Backend(self.clients, BACKEND_SECRET, timeout=PATIENCE)
        with self.assertRaisesRegex(Closed, "clients' port"):
            Client(self.backend, issue_token(LOGIN_SECRET, 7), timeout=PATIENCE)

    def test_bad_input_raises_and_spares_the_connection(self) -> None:
        link, client = self.pair()
        text: Any = "text"
        link.do(wire.SetStateT(b"kept"), entity=7)
        self.assertRaises(TypeError, link.do, wire.PointT())
        self.assertRaises(ValueError, link.do, wire.SetStateT(text), entity=7)
        self.assertRaises(ValueError, link.do, wire.PlaceT(wire.PointT(2**31, 0)), entity=7)
        self.assertRaises(ValueError, link.ask, wire.DespawnT(), entity=-1)
        self.assertRaises(TypeError, client.send, text)
        self.assertRaises(ValueError, client.send, bytes(16_385))
        self.assertRaises(ValueError, client.step, 1, 1, dir=9)
        self.assertRaises(ValueError, client.step, text, 1)
        self.assertRaises(TypeError, Client, text)
        self.assertRaises(ValueError, issue_token, "short", 7)
        self.assertRaises(ValueError, issue_token, LOGIN_SECRET, 2**63)
        self.assertRaises(ValueError, issue_token, LOGIN_SECRET, 7, lifetime=0)
        link.events()
        while client.view.me.state != b"kept":
            receive(client)
