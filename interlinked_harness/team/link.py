"""A daemon's link to its team's server, kept by the sync worker.

A thread connects, and copies the others' reservations into the store. Each job then pushes what is ours.
"""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Iterator

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store
from interlinked_harness.team import following, leases, outbox
from interlinked_harness.team.backend import TIMEOUT_S, Backend, Unreachable
from interlinked_harness.team.connecting import connect
from interlinked_harness.team.identity import identify
from interlinked_harness.team.pushing import push_events, push_reservations, queue_lost_events

POLL_S = 30.0

_LONGEST_DELAY_S = 15.0


class _Retries:
    def __init__(self) -> None:
        self.not_before, self._failures = 0.0, 0

    def fail(self) -> float:
        """Record a failure, and return the delay before the next attempt.

        The delay has jitter, so that a whole team does not reconnect at once.
        """
        delay_s = min(0.5 * 2 ** min(self._failures, 8), _LONGEST_DELAY_S) * random.uniform(0.5, 1)
        self.not_before, self._failures = time.monotonic() + delay_s, self._failures + 1
        return delay_s


class Link:
    def __init__(self, project: Project, server: TeamServer) -> None:
        self._server, self._project, self._store = server, project, Store(project)
        self._name = identify(project, server).name
        self._backend: Backend | None = None
        self._was_tried, self._is_closed = threading.Event(), threading.Event()
        self._retries: dict[str, _Retries] = {}  # for each part of a push that has failed
        self._problems: dict[str, str] = {}
        if self._store.read(outbox.link).get("url") != server.shown:
            self._store.write(leases.replace_all, ())
            self._store.write(outbox.forget_sent)  # they were meant for another server
            self._store.write(outbox.note, url=server.shown, heard_at=0, pull="", reservations="", events="")
            project.pushed_rules_file.unlink(missing_ok=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_alive(self) -> bool:
        return self._listener.is_alive()

    def push(self) -> None:
        self._was_tried.wait(TIMEOUT_S)
        if (backend := self._backend) is None:
            return
        self._attempt("reservations", lambda: push_reservations(backend, self._store, time.time()))
        self._attempt("events", lambda: push_events(backend, self._store, self._name))

    def close(self) -> None:
        self._is_closed.set()
        self._listener.join(TIMEOUT_S)

    def _attempt(self, part: str, work: Callable[[], None]) -> None:
        if part in self._retries and time.monotonic() < self._retries[part].not_before:
            return
        try:
            work()
        except Unreachable as error:
            self._retries.setdefault(part, _Retries()).fail()
            self._note(part, excerpt(str(error)))
        else:
            self._retries.pop(part, None)
            self._note(part, "")

    def _listen(self) -> None:
        retries = _Retries()
        while not self._is_closed.is_set():
            try:
                with contextlib.closing(connect(self._project, self._server, self._followed)) as backend:
                    for _ in self._follow(backend):
                        retries = _Retries()
                    self._backend = None
            except (Unreachable, *StoreError) as error:
                self._backend = None
                self._was_tried.set()
                self._note("pull", excerpt(str(error)))
                self._is_closed.wait(retries.fail())

    def _followed(self) -> set[str]:
        return self._store.read(following.names, time.time())

    def _follow(self, backend: Backend) -> Iterator[None]:
        """Copy the server's changes and listings into the store, yielding after each listing.

        Changes that arrive during a listing are applied after it, so the newest always wins.
        """
        listed_at, identity = 0.0, identify(self._project, self._server)
        for change in backend.changes():
            if self._is_closed.is_set():
                return
            if change:
                self._store.write(leases.update, change)
            # By the wall clock, so that it is due at once after a sleep.
            if change is None or abs(time.time() - listed_at) > POLL_S:
                if not identity.by_history and identify(self._project, self._server) != identity:
                    return  # a first commit has given the repository its name
                listed_at = time.time()
                self._take_listing(backend, listed_at)
                yield

    def _take_listing(self, backend: Backend, asked_at: float) -> None:
        listing, rules_file = backend.listing(), self._project.pushed_rules_file
        self._store.write(leases.replace_all, listing.others)
        self._store.write(leases.doubt_own, listing.own, asked_at)
        if self._server.is_redis:  # over HTTP, "ours" goes by a name that another clone may have too
            self._store.write(leases.adopt_own, listing.own)
        queue_lost_events(backend, self._store)
        # A server that has lost its data must not take the team's rules with it.
        if listing.rules is not None and not (rules_file.exists() and rules_file.read_bytes() == listing.rules):
            replace_file(rules_file, listing.rules)
        if self._backend is not backend:
            self._backend, self._retries = backend, {}
        self._was_tried.set()
        self._store.write(outbox.note, heard_at=asked_at, is_crowded=listing.is_partial)
        self._note("pull", "")

    def _note(self, part: str, problem: str) -> None:
        if self._problems.get(part) != problem:
            with contextlib.suppress(*StoreError):
                self._store.write(outbox.note, **{part: problem})
                self._problems[part] = problem
