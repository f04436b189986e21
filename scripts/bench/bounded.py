"""Measure what very large files and payloads cost the front, the store and another agent."""

import multiprocessing
import re
import shutil
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

from interlinked_harness.core.config.schema import Settings
from scripts.sandbox import HookResult, Sandbox

_MOST_MB = 150
_SLOWEST_MS = 50
_IDLE_S = 3.0
_PAUSE_S = 0.005
_ROW = '{"id": 1234567, "name": "an ordinary row of data"},\n'

_Act = Callable[[], list[HookResult]]


def bounded(box: Sandbox) -> bool:
    """Four outsized cases through the installed hook. Targets: 150 MB, the store's limit, another's verdict 50 ms."""
    limit_mb, results = Settings().retention.max_mb, []
    print(f"  {'':<30}{'front':>9}{'store':>16}{'slowest, median':>20}{'the same when idle':>21}")
    for number, (name, prepare) in enumerate(_CASES.items()):
        # Each case has a daemon of its own, since the kernel keeps only one peak for a process.
        with Sandbox(box.home / str(number)).stopping() as own:
            own.add_python_project()
            act = prepare(own)
            own.run("enable", "--clients", "claude").check_returncode()
            own.event("UserPromptSubmit", prompt="Go on.")
            pid = own.status()["pid"]
            idle, meanwhile = _verdicts_ms(own, _rest), _verdicts_ms(own, act)
            peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 2**10
            store_mb = sum(each.stat().st_size for each in own.home.rglob("store.sqlite*")) / 2**20
        shutil.rmtree(own.home, ignore_errors=True)
        times = "".join(f"{max(each):11.1f},{statistics.median(each):5.1f} ms" for each in (meanwhile, idle))
        print(f"  {name:<30}{peak_mb:6.0f} MB{store_mb:6.1f} of {limit_mb} MB{times}", flush=True)
        results.append(peak_mb < _MOST_MB and store_mb < limit_mb and max(meanwhile) < _SLOWEST_MS)
    return all(results)


def _verdicts_ms(box: Sandbox, act: _Act) -> list[float]:
    """Time another agent's hooks for as long as `act` runs. It has a process of its own, so ours cannot delay it."""
    ours, theirs = multiprocessing.Pipe()
    other = multiprocessing.get_context("spawn").Process(target=_ask_until_told, args=(box, theirs), daemon=True)
    other.start()
    theirs.close()
    ours.recv()
    answers = act()
    ours.send("stop")
    times: list[float] = ours.recv()
    if odd := [each for each in answers if each.exit_code or each.decision or "not answering" in each.stdout]:
        raise RuntimeError(f"the case did not run as it is meant to: {odd[0]}")
    return times


def _ask_until_told(box: Sandbox, parent: Connection) -> None:
    def verdict_ms() -> float:
        began = time.perf_counter()
        if (answer := box.propose("git status", session_id="other")).stdout:
            raise RuntimeError(f"the daemon did not simply allow the call: {answer}")
        return (time.perf_counter() - began) * 1000

    verdict_ms()
    parent.send("ready")
    times = [verdict_ms()]
    while not parent.poll(_PAUSE_S):
        times.append(verdict_ms())
    parent.send(times)


def _rest() -> list[HookResult]:
    time.sleep(_IDLE_S)
    return []


def _turn(box: Sandbox, tool: str, given: object, output: object = "", write: Callable[[], object] = list) -> _Act:
    """One call and then Stop. The call is only text for the hooks, and `write` stands in for it."""
    call = {"tool_name": tool, "tool_input": given, "tool_use_id": "large"}
    before, after = box.payload("PreToolUse", **call), box.payload("PostToolUse", **call, tool_response=output)

    def act() -> list[HookResult]:
        answers = [box.send("PreToolUse", before)]
        write()
        return [*answers, box.send("PostToolUse", after), box.event("Stop")]

    return act


def _append_to_json(box: Sandbox) -> _Act:
    def append() -> None:
        with open(box.project / "data.json", "a") as file:
            file.write("\n")

    box.commit({"data.json": f"[\n{_ROW * ((150 << 20) // len(_ROW))}{{}}]\n"})
    return _turn(box, "Bash", {"command": "echo >> data.json"}, write=append)


def _delete_untracked(box: Sandbox) -> _Act:
    def delete() -> None:
        for name in names:
            (box.project / name).unlink()

    names = [f"exports/{number}.json" for number in range(250)]
    for name in names:
        box.write({name: f'[\n{_ROW * ((1 << 20) // len(_ROW) - 1)}"{name}"]\n'})
    return _turn(box, "Bash", {"command": "./tidy-exports"}, write=delete)


def _mcp_input(box: Sandbox) -> _Act:
    cells = {f"cell{number:07}": {"value": number % 10} for number in range((16 << 20) // 29)}
    return _turn(box, "mcp__sheets__update_cells", {"cells": cells})


def _cut_emoji(box: Sandbox) -> _Act:
    line = "test_checkout.py::test_total PASSED \N{PARTY POPPER}\n"
    return _turn(box, "Bash", {"command": "cat test.log"}, {"stdout": line * ((10 << 20) // 50) + "\ud83c"})


_CASES = {
    "a line added to 150 MB of JSON": _append_to_json,
    "250 files of 1 MB deleted": _delete_untracked,
    "an MCP input of 16 MB": _mcp_input,
    "10 MB of output, an emoji cut": _cut_emoji,
}
