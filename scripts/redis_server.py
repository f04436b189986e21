"""Run a real Redis server on loopback, and set up simulated developers who share it."""

import contextlib
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import redis

from scripts.sandbox import Sandbox

PROGRAM = Path(__file__).parents[1] / "tests/tools/.conda/bin/redis-server"


class RedisServer:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port)
        self._folder = folder
        self.start()

    def start(self) -> None:
        """Start the server and wait until it answers. After a kill, it comes back with the data that it had."""
        options = f"--bind 127.0.0.1 --port {self.port} --appendonly yes --appendfsync always".split()
        self.process = subprocess.Popen([PROGRAM, *options], cwd=self._folder, stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with contextlib.suppress(redis.ConnectionError):
                self.client.ping()
                return
            time.sleep(0.02)
        raise RuntimeError("redis-server did not start")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def join(box: Sandbox, url: str, name: str) -> None:
    box.git("config", "user.name", name)
    box.write({".interlinked/config.local.json": json.dumps({"server_url": url})})
    box.run("enable", "--clients", "claude").check_returncode()


@contextlib.contextmanager
def teammate_of(box: Sandbox, url: str, name: str) -> Iterator[Sandbox]:
    """Set up a second developer on the same team server, with their own home folder and clone."""
    with type(box)(box.home.parent / name).stopping() as other:
        other.git("pull", str(box.project), "main")
        join(other, url, name)
        yield other
