"""What a sound server seldom or never does, played over a socket pair."""

import json
import socket
import unittest

from test_vectors import VECTORS

from nearcast import Client, Closed, Violation
from nearcast._stream import encode
from nearcast.generated.client import Body, RequestT
from nearcast.generated.frame import FrameT


class Scripted(unittest.TestCase):
    def setUp(self) -> None:
        cases = json.loads(VECTORS.read_text(encoding="utf-8"))["cases"]
        enter = bytes.fromhex(cases[0]["frames"][0]["hex"])
        self.server, near = socket.socketpair()
        self.enterContext(self.server).settimeout(60)
        self.requests = self.enterContext(self.server.makefile("rb"))
        self.server.sendall(encode(FrameT(ping=0)) + enter)
        self.client = self.enterContext(Client(near))
        self.client.receive()
        self.assertEqual([self.request(), self.request()], [Body.Hello, Body.Pong])

    def request(self) -> int:
        length = int.from_bytes(self.requests.read(4), "little")
        return RequestT.InitFromPackedBuf(self.requests.read(length)).bodyType

    def test_a_bad_frame_asks_for_a_refresh(self) -> None:
        self.server.sendall(encode(FrameT(tick=2, gone=[99])))
        self.assertRaises(Violation, self.client.receive)
        self.assertEqual(self.request(), Body.Refresh)

    def test_a_timeout_within_a_frame_loses_nothing(self) -> None:
        *start, last = encode(FrameT(tick=2))
        for byte in start:
            self.server.sendall(bytes([byte]))
            self.assertIsNone(self.client.receive(0))
        self.server.sendall(bytes([last]))
        self.client.receive()
        self.assertEqual(self.client.view.tick, 2)

    def test_a_huge_length_is_not_waited_for(self) -> None:
        self.server.sendall(b"HTTP")
        self.assertRaises(Closed, self.client.receive)
