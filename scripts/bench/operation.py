"""Measure the daemon's latency under load, and its memory and CPU use at rest."""

import contextlib
import itertools
import multiprocessing
import time

import psutil

from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.hook import relay
from scripts.sandbox import Sandbox

_VERDICTS = 3_000
_PAUSE_S = 0.005
_RESTING_S = 30
_BURNS = "i=0; while [ $i -lt 300000 ]; do i=$((i+1)); done; :"
_OUTSIZED = "test -f src/app.py && echo found\n" * 3_000


def saturation(box: Sandbox) -> bool:
    """PreToolUse over the socket, with the quality, structural and guard pools full. Target: p99 within 3x idle."""
    box.add_python_project()
    # With these on, the edits that are meant for the structural pool would wait in the quality pool.
    off = {check.id: {"enabled": False} for check in BUILT_IN.values() if not check.uses_graph}
    box.configure(post_tool_wait_ms=60_000, quality_checks=off | {"slow": {"command": _BURNS, "file_types": [".txt"]}})
    box.run("enable", "--clients", "claude").check_returncode()
    idle = _p99_ms(box)
    kinds = ("quality", "structural", "guard") * 4
    floods = [multiprocessing.Process(target=_flood, args=(box, *each), daemon=True) for each in enumerate(kinds)]
    try:
        for each in floods:
            each.start()
        time.sleep(5)
        loaded, pools = _p99_ms(box), box.status()["pools"]
    finally:
        for each in floods:
            each.kill()
    queued = {name: pools[name]["queued"] for name in kinds}
    print(f"  idle {idle:.2f} ms, loaded {loaded:.2f} ms: {loaded / idle:.2f}x, with these jobs waiting: {queued}")
    return loaded <= 3 * idle and all(queued.values())


def rest(box: Sandbox) -> bool:
    """A daemon that has worked, once its pools are at rest. Targets: 80 MB, and 0.5% of a core."""
    box.add_python_project()
    box.configure(workers={name: {"idle_timeout_ms": 1_000} for name in ("quality", "structural")})
    box.run("enable", "--clients", "claude").check_returncode()
    for number in range(20):
        box.edit("shop/cart.py", f"count: int = '{number}'\n")
        box.propose("git push --force")
    box.event("Stop")
    while any(pool["workers"] for pool in box.status()["pools"].values()):
        time.sleep(1)
    status = box.status()
    front = psutil.Process(status["pid"])
    before = sum(front.cpu_times()[:2])
    time.sleep(_RESTING_S)
    share = (sum(front.cpu_times()[:2]) - before) / _RESTING_S
    print(f"  {status['total_rss_mb']:.0f} MB in all, {share:.2%} of a core")
    return bool(status["total_rss_mb"] <= 80 and share < 0.005)


def _send(box: Sandbox, event: str, **fields: object) -> None:
    with contextlib.chdir("."):
        if relay.exchange(str(box.project), "claude-code", event, box.payload(event, **fields)) is None:
            raise RuntimeError("the daemon did not answer")


def _p99_ms(box: Sandbox) -> float:
    times = []
    for command in itertools.islice(itertools.cycle(("git status", "ls -la src", "git push --force")), _VERDICTS):
        began = time.perf_counter()
        _send(box, "PreToolUse", tool_name="Bash", tool_input={"command": command})
        times.append(time.perf_counter() - began)
        time.sleep(_PAUSE_S)
    return sorted(times)[len(times) * 99 // 100] * 1000


def _flood(box: Sandbox, number: int, pool: str) -> None:
    for turn in itertools.count():
        call = {"session_id": f"flood{number}", "tool_use_id": str(turn)}
        if pool == "guard":
            _send(box, "PreToolUse", **call, tool_name="Bash", tool_input={"command": _OUTSIZED})
            continue
        name = f"shop/flood{number}.{'txt' if pool == 'quality' else 'go'}"
        text = f"package shop\n// {turn}\n"
        if pool != "quality":
            text += "func F(a int) int { return a + g(a) }\n" * 8_000
        edit = {
            "tool_name": "Edit",
            "tool_input": {"file_path": str(box.project / name), "old_string": "", "new_string": ""},
        }
        box.write({name: text})
        _send(box, "PostToolUse", **call, **edit)
