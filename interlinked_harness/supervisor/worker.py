"""The front's handle on one worker process."""

import contextlib
import multiprocessing
import signal
from enum import StrEnum

import psutil

from interlinked_harness.supervisor import child
from interlinked_harness.supervisor.kill_session import kill_session
from interlinked_harness.supervisor.messages import Launch
from interlinked_harness.supervisor.queue import Ticket

# Forking is unsafe once libzmq runs its threads.
_SPAWN = multiprocessing.get_context("spawn")


class State(StrEnum):
    STARTING = "starting"
    IDLE = "idle"
    BUSY = "busy"


class Worker:
    """One worker process. `start` and `kill` block, so run both on one thread, which keeps them in order."""

    def __init__(self, launch: Launch, now: float) -> None:
        self.identity = launch.identity
        self.state = State.STARTING
        self.since = now
        self.ticket: Ticket | None = None
        self.affinities: set[str] = set()
        self.has_worked = False
        self.frozen_since: float | None = None
        self._process = _SPAWN.Process(target=child.boot, args=(launch,), daemon=True)
        self._start_failure: str | None = None
        self.pid: int | None = None  # both are set once the process exists
        self.sentinel: int | None = None

    def start(self) -> None:
        try:
            self._process.start()
        except OSError as error:
            self._start_failure = f"no worker could be started: {error}"
        else:
            self.pid, self.sentinel = self._process.pid, self._process.sentinel

    def enter(self, state: State, now: float, ticket: Ticket | None = None) -> None:
        self.state, self.since, self.ticket = state, now, ticket
        self.has_worked |= ticket is not None

    def exit_cause(self) -> str | None:
        if self.pid is None:
            return self._start_failure
        code = self._process.exitcode
        if code is None:
            return None
        return (
            f"its worker was killed by {signal.strsignal(-code)} ({-code})" if code < 0 else f"its worker exited {code}"
        )

    def is_frozen(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return self.pid is not None and psutil.Process(self.pid).status() == psutil.STATUS_STOPPED
        return False

    def rss_mb(self) -> float:
        with contextlib.suppress(psutil.Error):
            return round(psutil.Process(self.pid).memory_info().rss / 2**20, 1) if self.pid else 0.0
        return 0.0

    def kill(self) -> None:
        """Kill the worker with its tools. A worker holds nothing that a gentler end would save."""
        if self.pid is not None:
            self._process.kill()
            kill_session(self.pid)
