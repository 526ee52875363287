"""A test case with a real server of its own on loopback."""

import os
import subprocess
import tempfile
import threading
import unittest

from nearcast import Backend, Client, Update

BACKEND_SECRET = "the tests' backend secret"
LOGIN_SECRET = "the tests' login secret"
# Only a hung test waits this long.
PATIENCE = 180


def line(process: subprocess.Popen[str]) -> str:
    assert process.stdout is not None
    return process.stdout.readline().strip()


def receive(client: Client) -> Update:
    update = client.receive(PATIENCE)
    assert update is not None, "no frame came"
    return update


class ServerTest(unittest.TestCase):
    def setUp(self) -> None:
        if "NEARCAST" not in os.environ:
            self.fail("set NEARCAST to the server's binary, as ./check does")
        self.data = self.enterContext(tempfile.TemporaryDirectory())
        self.serve()

    def serve(self) -> None:
        self.server = server = self.start(
            *(os.environ["NEARCAST"], "serve", "--listen", "127.0.0.1:0", "--backend", "0"),
            *("--log", "error", "--set", "world.checksum_every=1", "--data", self.data),
        )
        self.clients = "127.0.0.1", int(line(server).rpartition(":")[2])
        self.backend = "127.0.0.1", int(line(server).rpartition(":")[2])

    def start(self, *command: str) -> subprocess.Popen[str]:
        # The server takes settings from variables, and the user's own must not reach it.
        env = {key: value for key, value in os.environ.items() if not key.startswith("NEARCAST")}
        env |= {"NEARCAST_BACKEND_SECRET": BACKEND_SECRET, "NEARCAST_LOGIN_SECRET": LOGIN_SECRET}
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        # Ending the processes makes whatever waits for them fail.
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        return process

    def link(self) -> Backend:
        return self.enterContext(Backend(self.backend, BACKEND_SECRET, timeout=PATIENCE))

    def join(self, token: str, wants: int = 0) -> Client:
        return self.enterContext(Client(self.clients, token, timeout=PATIENCE, wants=wants))
