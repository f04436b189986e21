"""Fifty clones, each with the real link and store, race each other while their server fails over."""

import contextlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import database
from interlinked_harness.core.store.store import Store
from interlinked_harness.team import connecting, following, leases, link, outbox, reservations
from interlinked_harness.team.backend import Unreachable
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.redis_backend import RedisBackend
from interlinked_harness.team.values import GuardEvent
from scripts.redis_server import PROGRAM, VALKEY
from tests.helpers import eventually, require
from tests.redis_layouts import Cluster, Watched

PREFIX = "interlinked:{history}"
AGENT = Agent("claude-code", "one", "")


def identity_of(name):
    return Identity(name, name, name, "history", "remote")


class Clone:
    def __init__(self, folder, url, tree):
        folder.mkdir()
        project = Project(folder)
        project.make_state()
        self.name, self.store, self.events, self._tree = folder.name, Store(project), [], str(tree)
        self.link = link.Link(project, TeamServer(url))

    def refuse(self):
        self.events.append(str(len(self.events)))
        self.store.write(outbox.add, GuardEvent(0, "claude one", True, "a-rule", "Bash", self.events[-1], "A reason."))

    def write(self, name):
        self.store.write(reservations.take, AGENT, name, {(self._tree, name): ""}, time.time())
        self.store.write(following.note, [name], time.time())

    def release(self, name):
        self.store.write(reservations.release, self.store.read(reservations.of_call, AGENT, name))

    def held(self):
        return {each.name for each in self.store.read(reservations.in_force, time.time())}

    def has_pushed_all(self):
        self.link.push()
        own = self.store.read(leases.own)
        return not self.store.read(outbox.size) and all(own.values()) and own.keys() == self.held()


def events_on(server):
    found = {}
    for _, fields in server.client.xrange(f"{PREFIX}:events"):
        event = json.loads(fields[b"event"])
        found.setdefault(event["developer"], []).append(event["summary"])
    return found


def holders_on(server):
    fields = server.client.hgetall(f"{PREFIX}:leases")
    return {name.decode(): value.split()[1].decode() for name, value in fields.items()}


@pytest.mark.parametrize(("kind", "program"), [(Cluster, PROGRAM), (Watched, VALKEY)], ids=["cluster", "sentinel"])
def test_a_failover_under_fifty_racing_clients_loses_no_event(shop, tmp_path, monkeypatch, kind, program):
    require(program.exists(), f"{program.name}, from `make tools`")
    for module in (link, connecting):  # which saves thousands of runs of git
        monkeypatch.setattr(module, "identify", lambda project, _: identity_of(project.root.name))
    # A hundred threads share one interpreter here, so one of them can be held up for seconds inside a transaction.
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_S", 120)
    has_failed_over = threading.Event()

    def start(clone):
        clone.refuse()
        clone.write("contested")
        clone.write(f"{clone.name}/freed")
        eventually(clone.has_pushed_all)

    def work_unreplicated(clone):
        clone.refuse()
        clone.release(f"{clone.name}/freed")
        clone.write(f"{clone.name}/held")
        eventually(clone.has_pushed_all)

    def race(clone):
        while not has_failed_over.wait(0.2):
            if len(clone.events) < 100:  # so that the stream has room for all
                clone.refuse()
            clone.link.push()
        clone.refuse()

    with kind(tmp_path, program) as layout, ThreadPoolExecutor(50) as pool, contextlib.ExitStack() as ending:
        layout.form(PREFIX)
        clones = [Clone(tmp_path / f"clone{number}", layout.url, shop.project) for number in range(50)]
        ending.callback(lambda: list(pool.map(lambda each: each.link.close(), clones)))
        ending.callback(has_failed_over.set)
        list(pool.map(start, clones))
        assert sum("contested" in each.held() for each in clones) == 1
        layout.cut_off_replica()
        list(pool.map(work_unreplicated, clones))

        # The first ten have nothing more to send, so no refused batch will tell them of the loss.
        racing = pool.map(race, clones[10:])
        eventually(lambda: all(len(each.events) > 2 for each in clones[10:]))
        layout.fail_over()
        unlucky = clones[0]
        assert (unlucky.events, events_on(layout.replica)[unlucky.name]) == (["0", "1"], ["0"])
        assert not eventually(lambda: _take(layout.url, "clone0/held"))[0]
        has_failed_over.set()
        list(racing)

        def has_recovered():
            pushed = list(pool.map(Clone.has_pushed_all, clones))
            wanted = {name: each.name for each in clones for name in each.held()} | {"clone0/held": "newcomer"}
            stored = sum(map(len, events_on(layout.replica).values()))
            is_complete = stored >= sum(len(each.events) for each in clones)
            return all(pushed) and is_complete and holders_on(layout.replica) == wanted

        eventually(has_recovered)
        assert events_on(layout.replica) == {each.name: each.events for each in clones}
        assert all(f"{each.name}/held" in each.held() for each in clones[1:])
        assert "clone0/held" not in unlucky.held()
        assert "newcomer (agent) holds clone0/held" in unlucky.store.read(lambda db: "".join(db.iterdump()))


def _take(url, name):
    """Reserve a file as a newcomer. Returns the conflicts in a tuple, or None while the server is away."""
    server, newcomer = TeamServer(url), identity_of("newcomer")
    with contextlib.suppress(Unreachable), contextlib.closing(RedisBackend(server, newcomer)) as backend:
        return (backend.reserve([name], "agent"),)
