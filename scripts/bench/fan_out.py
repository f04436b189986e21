"""Measure how a Redis server's traffic grows with the clones that are at work in one repository.

Each clone is the real backend with its own connections and listener, in a thread. Its agent and its clock are
simulated: a turn stands for five seconds, in which the agent reads two files and edits one that it has read.
"""

import contextlib
import math
import random
import resource
import threading
import time
from collections import deque
from pathlib import Path
from unittest import mock

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.team import redis_backend
from interlinked_harness.team.following import MOST_FOLLOWED
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.link import POLL_S
from interlinked_harness.team.reservations import QUIET_S
from scripts.redis_server import RedisServer
from scripts.sandbox import Sandbox

_SIZES = (50, 100, 200)
_FILES = [f"src/part{number // 25}/module{number}.ts" for number in range(10_000)]
_TURN_S = 5
_TURNS = int(POLL_S // _TURN_S)  # so that each clone lists once
_SETTLING_S = 1.0
_PATIENCE_S = 120
_OPEN_FILES = 1_024  # a clone has up to three connections
_NEAR_LINEAR = 1.25


class _Clone:
    def __init__(self, url: str, number: int) -> None:
        self._chance, name = random.Random(number), f"{number:020}"
        # As after a long session, which is the worst case.
        self._followed = deque(self._chance.sample(_FILES, MOST_FOLLOWED), MOST_FOLLOWED)
        self._held: deque[str] = deque()
        identity = Identity(f"Developer {number}", name, name, "history", "remote")
        self.backend = redis_backend.RedisBackend(TeamServer(url), identity, followed=lambda: set(self._followed))
        self._listings_due = threading.Semaphore(0)
        self.is_over = False
        self.listener = threading.Thread(target=self._listen, daemon=True)

    def take_turn(self) -> None:
        name = self._followed[-1]
        if not self.backend.reserve([name], "claude 1a2b3c4d"):
            self._held.append(name)
        if len(self._held) > QUIET_S // _TURN_S:
            self.backend.release([self._held.popleft()])
        self._followed.extend(self._chance.sample(_FILES, 2))

    def wait_for_call_to_list(self) -> None:
        if not self._listings_due.acquire(timeout=_PATIENCE_S):
            raise RuntimeError("a clone has stopped listening")

    def _listen(self) -> None:
        for change in self.backend.changes():
            if self.is_over:
                return
            if change is None:
                self._listings_due.release()


def growth(box: Sandbox) -> bool:
    """Redis's traffic for 50 to 200 busy clones of 10,000 files. Target: it grows by at most the power 1.25."""
    allowed, most_allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < allowed < _OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, most_allowed))
    print("  every clone hears of every file:")
    with mock.patch.object(redis_backend, "CROWD", math.inf):
        unlimited = _measure_each_size(box.home / "every")
    print("  in a crowd, a clone hears of the files that it follows:")
    limited = _measure_each_size(box.home / "followed")
    print(f"  that is {unlimited[-1] / limited[-1]:.0f} times less traffic with {_SIZES[-1]} clones")
    return _power(limited) <= _NEAR_LINEAR


def _measure_each_size(folder: Path) -> list[float]:
    """Print the traffic for each number of clones, and how it grows. Returns the totals of both directions."""
    totals, outgoing = [], []
    for size in _SIZES:
        received, sent = _bytes_a_second(folder / str(size), size)
        totals.append(received + sent)
        outgoing.append(sent)
        print(f"    {size:>4} clones: {received / 1000:7.1f} kB/s in, {sent / 1000:7.1f} kB/s out", flush=True)
    print(f"    it grows by the power {_power(totals):.2f}, and what goes out by {_power(outgoing):.2f}")
    return totals


def _power(amounts: list[float]) -> float:
    """Return 1 if the amounts grow in step with the number of clones, and 2 if they grow with its square."""
    return math.log(amounts[-1] / amounts[0], _SIZES[-1] / _SIZES[0])


def _bytes_a_second(folder: Path, size: int) -> tuple[float, float]:
    """Return what the server receives and sends in a simulated second."""
    with contextlib.closing(RedisServer(folder, "appendonly no")) as server:
        clones = [_Clone(server.url, number) for number in range(size)]
        for clone in clones * _TURNS:  # until each holds as many files as it will from then on
            clone.take_turn()
        for clone in clones:
            clone.listener.start()
            clone.wait_for_call_to_list()
        _wait_until_heard(clones)
        before = server.client.info("stats")
        for turn in range(_TURNS):
            for clone in clones:
                clone.take_turn()
            for clone in clones[turn::_TURNS]:
                clone.backend.listing()
            time.sleep(_SETTLING_S)
        _wait_until_heard(clones)
        after = server.client.info("stats")
        for clone in clones:
            clone.is_over = True
        for clone in clones:
            clone.listener.join()
            clone.backend.close()
    received, sent = (after[name] - before[name] for name in ("total_net_input_bytes", "total_net_output_bytes"))
    return received / POLL_S, sent / POLL_S


def _wait_until_heard(clones: list[_Clone]) -> None:
    """Wait until every listener has caught up, by sending a message that all of them get."""
    time.sleep(_SETTLING_S)
    clones[0].backend.publish_rules(b"{}")
    for clone in clones:
        clone.wait_for_call_to_list()
