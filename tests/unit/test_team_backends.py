import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from interlinked_harness.core.config.layers import BadConfig
from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.config.server import team_server
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.team import conflicts, leases, outbox, redis_backend
from interlinked_harness.team.backend import Unreachable
from interlinked_harness.team.connecting import connect
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.pushing import push_events, push_reservations
from interlinked_harness.team.values import GuardEvent, Lease
from tests.sandbox import Sandbox

EVENT = GuardEvent(0, "claude one", True, "a-rule", "Bash", "a command", "A reason.")


def client(redis, name, **options):
    return redis_backend.RedisBackend(TeamServer(redis.url), Identity(name, name, name, "history", ""), **options)


def test_fifty_racing_clients_never_both_hold_a_path(redis):
    paths, start, holders, wins = [f"file{each}" for each in range(8)], threading.Barrier(50), {}, []

    def race(number):
        backend, chance = client(redis, str(number)), random.Random(number)
        start.wait()
        for _ in range(12):
            wanted = chance.sample(paths, 2)
            if not backend.reserve(wanted, "agent"):
                assert [holders.setdefault(each, number) for each in wanted] == [number] * 2
                assert backend.listing().own == set(wanted)
                wins.extend(holders.pop(each) for each in wanted)
                backend.release(wanted)
            assert not backend.listing().own

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(race, range(50)))
    assert len(set(wins)) > 3


def test_a_lease_ends_by_the_servers_clock_or_its_holders_word(redis, monkeypatch):
    first, second = client(redis, "first"), client(redis, "second")
    assert not first.reserve(["a"], "agent")
    second.release(["a"])
    monkeypatch.setattr(time, "time", lambda: 4e9)
    (refusal,) = second.reserve(["a"], "agent")
    assert (refusal.holder, round(refusal.until - 4e9, -2)) == ("first (agent)", 300)
    assert not client(redis, "brief", lease_s=0).reserve(["b"], "agent")
    assert not second.reserve(["b"], "agent")


def test_a_batch_that_is_sent_again_is_stored_once_in_a_capped_stream(redis, monkeypatch):
    backend = client(redis, "first")
    for numbers in (1, 2), (1, 2, 3):
        backend.send("series", dict.fromkeys(numbers, EVENT))
    assert backend.recent_events(9) == [EVENT] * 3
    monkeypatch.setattr(redis_backend, "MOST_EVENTS", 4)
    backend.send("another", dict.fromkeys((1, 2, 3), EVENT))
    assert len(backend.recent_events(9)) == 4


def test_clones_find_each_other_and_strangers_do_not(shop, redis, tmp_path):
    def refusals(folder):
        return len(connect(Project(folder), TeamServer(redis.url)).reserve(["README.md"], "agent"))

    for name, options in ("full", ()), ("shallow", ("--depth", "1")):
        shop.commit({"README.md": name})
        shop.git("clone", *options, f"file://{shop.project}", str(tmp_path / name))
    stranger = Sandbox(tmp_path / "stranger")
    stranger.commit({"README.md": "another"})
    folders = (shop.project, tmp_path / "full", tmp_path / "shallow", stranger.project)
    assert list(map(refusals, folders)) == [0, 1, 1, 0]


def test_over_http_a_refusal_gives_all_back_and_an_error_loses_nothing(shop, mcp_server, monkeypatch):
    project = Project(shop.project)
    backend, store = connect(project, TeamServer(mcp_server.url)), Store(project)
    mcp_server.held["b"] = "elsewhere"
    assert [each.holder for each in backend.reserve(["a", "b"], "agent")] == ["elsewhere"]
    assert list(mcp_server.held) == ["b"]
    monkeypatch.setattr(outbox, "MOST_EVENTS", 3)
    for _ in range(5):
        store.write(outbox.add, EVENT)
    for mcp_server.status in (401, 500):
        for attempt in (backend.listing, lambda: push_events(backend, store, "me")):
            with pytest.raises(Unreachable, match=str(mcp_server.status)):
                attempt()
    mcp_server.status = 200
    push_events(backend, store, "me")
    assert (len(mcp_server.events), store.read(outbox.size), store.read(outbox.link)["dropped"]) == (3, 0, 2)


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("src/auth/**", "src/auth/a/b.ts", "src/author.ts"),
        ("**/*.ts", "a.ts", "a.tsx"),
        ("**/*.test.ts", "x/y/a.test.ts", "x/a.ts"),
        ("**/Makefile", "a/Makefile", "a/Makefile.in"),
        ("*.md", "a.md", "docs/a.md"),
        ("src/*.{js,ts}", "src/a.js", "src/a.py"),
        ("src/*file", "src/Makefile", "src/file.py"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/i/page.tsx"),
    ],
)
def test_a_glob_covers_what_it_should_until_it_ends(shop, pattern, covered, free):
    store = Store(Project(shop.project))
    store.write(leases.replace_all, [Lease(pattern, "someone", 10, is_glob=True)])
    asked = ((covered, 0), (free, 0), (covered, 11))
    assert [len(store.read(conflicts.leases_on, *each)) for each in asked] == [1, 0, 0]


def test_which_server_is_used(shop):
    project, local = Project(shop.project), ".interlinked/config.local.json"
    assert team_server(project, {}) is None
    shop.write({local: "\ufeff" + json.dumps({"server_url": "https://team.example/", "access_token": "secret"})})
    assert (team_server(project, {}).url, team_server(project, {}).token) == ("https://team.example", "secret")
    assert team_server(project, {"INTERLINKED_SYNC_MODE": "local"}) is None
    shop.git("add", "--force", local)
    assert team_server(project, {"INTERLINKED_ACCESS_TOKEN": "mine"}).token == ""
    for url, cause in (
        ("a.example:6379", "redis://"),
        ("redis://a?db=3", "the URL's path"),
        ("redis://a:1/b@c", "percent"),
    ):
        with pytest.raises(BadConfig, match=cause):
            team_server(project, {"INTERLINKED_SERVER_URL": url})


def test_a_file_is_asked_for_again_once_my_other_clone_frees_it(shop, judge, redis):
    store, mine = Store(Project(shop.project)), Identity("me", "me", "here", "history", "")
    here, there = (redis_backend.RedisBackend(TeamServer(redis.url), replace(mine, clone=each)) for each in "ab")
    there.reserve(["a.txt"], "agent")
    judge("echo x | tee a.txt b.txt")
    for _ in range(2):
        push_reservations(here, store, time.time())
    assert here.listing().own == {"b.txt"}
    there.release(["a.txt"])
    store.write(leases.replace_all, here.listing().others)
    push_reservations(here, store, time.time())
    assert here.listing().own == {"a.txt", "b.txt"}
