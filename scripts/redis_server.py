"""Run a real Redis server on loopback, and set up simulated developers who share it."""

import contextlib
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from scripts.sandbox import Sandbox

PROGRAM = Path(__file__).parents[1] / "tests/tools/.conda/bin/redis-server"
VALKEY = Path(__file__).parents[1] / "tests/tools/.valkey/bin/valkey-server"

_DURABLE = ("appendonly yes", "appendfsync always")


def free_port() -> int:
    """Return a port that a server can take, and that the system gives to nobody else in the meantime.

    Closing a connection from the port's own side leaves it in TIME_WAIT, so only a program that names it can bind it.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


class RedisServer:
    def __init__(self, folder: Path, *settings: str, program: Path = PROGRAM, is_sentinel: bool = False) -> None:
        """Start a server. Each setting is a line of its config file; with none, it saves every write to disk."""
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"redis://{self.address}"
        # By default the client backs off for seconds when it finds that the server is not up yet.
        self.client = redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0))
        self._folder, self._log = folder, folder / "redis.log"
        folder.mkdir(parents=True, exist_ok=True)
        config = folder / "redis.conf"  # a Sentinel does not start without a file to keep its state in
        config.write_text("\n".join(("bind 127.0.0.1", f"port {self.port}", *(settings or _DURABLE), "")))
        self._command = [str(program), str(config)]
        if is_sentinel:
            self._command.append("--sentinel")
        self.start()

    def start(self) -> None:
        """Start the server and wait until it answers. After a kill, it comes back with the data that it had saved."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        while self.process.poll() is None:
            with contextlib.suppress(redis.ConnectionError):
                self.client.ping()
                return
            time.sleep(0.02)
        raise RuntimeError(f"{self._command[0]} did not start:\n{self._log.read_text()}")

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
