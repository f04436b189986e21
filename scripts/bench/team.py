"""Measure what file reservations cost an agent, and what load a team puts on its server."""

import contextlib
import os
import signal
import statistics
import time
from collections.abc import Iterator
from unittest import mock

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.hook import relay
from interlinked_harness.team import leases
from interlinked_harness.team.conflicts import leases_on
from interlinked_harness.team.values import Lease
from scripts.redis_server import RedisServer, join, teammate_of
from scripts.sandbox import Sandbox

_LOAD_S = 60
_EDIT_EVERY_S = 5


def lookup(box: Sandbox) -> bool:
    """A reservation check among 100 and among 10,000 of the team's, a tenth of them globs. Target: at most 1.5x."""
    store, costs = _store_of(box), []
    for size in (100, 10_000):
        patterns = (f"src/part{n // 10}/{'**/*.css' if n % 10 == 0 else f'file{n}.ts'}" for n in range(size))
        store.write(leases.replace_all, [Lease(each, "someone", 1, is_glob="*" in each) for each in patterns])
        times = []
        for number in range(5_000):
            began = time.perf_counter()
            store.read(leases_on, f"src/part{number % 10}/file{number % 200}.ts", 0)
            times.append(time.perf_counter() - began)
        costs.append(statistics.median(times))
        print(f"  {size:>6,} reservations: {costs[-1] * 1e6:.1f} microseconds")
    print(f"  {costs[1] / costs[0]:.2f}x")
    return costs[1] <= 1.5 * costs[0]


def link(box: Sandbox) -> bool:
    """Two clones and a Redis. Targets: blocked within 1 s; a write's verdict within 1.2x with the server away."""
    with _pair(box) as (server, other):
        delays, theirs = [], _store_of(other)
        for number in range(30):
            began = time.perf_counter()
            _hook(box, "PreToolUse", f"raced{number}.txt")
            while not theirs.read(leases_on, f"raced{number}.txt", time.time()):
                time.sleep(0.001)
            assert b"deny" in _hook(other, "PreToolUse", f"raced{number}.txt")
            delays.append(time.perf_counter() - began)
        print(f"  the other clone is blocked after {statistics.median(delays):.3f} s, and {max(delays):.3f} s at most")
        medians = {"up": _verdict_ms(box)}
        os.kill(server.process.pid, signal.SIGSTOP)
        medians["frozen"] = _verdict_ms(box)
        server.close()
        medians["down"] = _verdict_ms(box)
    for state, median in medians.items():
        print(f"  server {state:<7}{median:6.2f} ms{median / medians['up']:6.2f}x")
    return max(delays) <= 1 and max(medians.values()) <= 1.2 * medians["up"]


def load(box: Sandbox) -> bool:
    """What Redis does for each of two developers who edit a new file every 5 s, and are refused every 30 s."""
    with _pair(box) as (server, other):
        before = _counters(server)
        for turn in range(_LOAD_S // _EDIT_EVERY_S):
            for each in (box, other):
                each.edit(f"{each.home.parent.name}/{turn}.txt", "x")
                if turn % 6 == 0:
                    each.propose("git push --force")
            time.sleep(_EDIT_EVERY_S)
        after = _counters(server)
    rates = {name: (after[name] - before[name]) / 2 / (after["s"] - before["s"]) for name in after if name != "s"}
    print("  a second: " + ", ".join(f"{rate:.3g} {name}" for name, rate in rates.items()))
    return 0 < rates["ms in commands"] < 1  # so that 1,000 of them fit on one core


@contextlib.contextmanager
def _pair(box: Sandbox) -> Iterator[tuple[RedisServer, Sandbox]]:
    box.commit({"a.txt": "a"})
    with contextlib.closing(RedisServer(box.home)) as server:
        join(box, server.url, "First")
        with teammate_of(box, server.url, "Second") as other:
            while not all(each.status()["team"]["link"]["connected"] for each in (box, other)):
                time.sleep(0.2)
            yield server, other


def _store_of(box: Sandbox) -> Store:
    with mock.patch.dict(os.environ, box.env, clear=True):
        project = Project(box.project)
        project.make_state()
        return Store(project)


def _counters(server: RedisServer) -> dict[str, float]:
    info = server.client.info("everything")
    busy = sum(each["usec"] for name, each in info.items() if name.startswith("cmdstat_") and "info" not in name)
    return {
        "s": time.monotonic(),
        "commands": info["total_commands_processed"],
        "ms in commands": busy / 1000,
        "bytes in": info["total_net_input_bytes"],
        "bytes out": info["total_net_output_bytes"],
    }


def _hook(box: Sandbox, event: str, name: str, call_id: str = "") -> bytes:
    arguments = {"file_path": str(box.project / name), "content": "x"}
    payload = box.payload(event, tool_name="Write", tool_input=arguments, tool_use_id=call_id or name)
    with contextlib.chdir("."):
        reply = relay.exchange(str(box.project), "claude-code", event, payload)
    if reply is None:
        raise RuntimeError("the daemon did not answer")
    return reply[1]


def _verdict_ms(box: Sandbox) -> float:
    times = []
    for number in range(300):
        name, call_id = f"timed{number % 20}.txt", str(time.time_ns())
        began = time.perf_counter()
        _hook(box, "PreToolUse", name, call_id)
        times.append(time.perf_counter() - began)
        _hook(box, "PostToolUse", name, call_id)  # calls that never end would slow each later one
        time.sleep(0.02)
    return statistics.median(times) * 1000
