"""`make soak`: many simulated agents, while workers and the front are killed and frozen at random.

The commands are only ever text for the guard. The seed fixes what each agent does and the order of the faults.
"""

import argparse
import contextlib
import json
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from interlinked_harness.hook import relay
from scripts.sandbox import OWN_BIN, HookResult, Sandbox

_DANGEROUS = ("git stash clear", "git push --force origin main", "rm -rf ~", "sudo rm -rf /usr", "terraform destroy")
_HARMLESS = ("ls -la", "git status", "git diff", "grep -rn total shop", "make build", "python -m pytest -q")
_THROUGH_THE_REAL_HOOK = 0.02  # of the events; the rest speak its protocol, until the daemon fails them
_FALSE_DONES = ("tests before the edit", "failing tests", "passing tests and an open error")
_PASSED = "1 passed in 0.01s\n"
_FAILED = "FAILED tests/test_cart.py::test_cart - assert 2 == 1\n1 failed in 0.01s\n"
_VERIFIED, _DOUBTED = "verified", "reported as such"
_UNDO_POINTS = 5
_LEAST_HEARD = 0.99
_MOST_GROWTH = 1.2
_STORE_MB = 4


class Sample(NamedTuple):
    memory_mb: float
    descriptors: int
    store_mb: float


@dataclass
class Tally:
    wanted: int
    counts: Counter[str] = field(default_factory=Counter)
    wrongs: list[str] = field(default_factory=list)
    written: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # each version of each file
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, name: str) -> None:
        with self.lock:
            self.counts[name] += 1

    @property
    def progress(self) -> float:
        return self.counts["events"] / self.wanted


class Agent:
    def __init__(self, number: int, box: Sandbox, tally: Tally, seed: int) -> None:
        self._box, self._tally, self._chance = box, tally, random.Random(f"{seed} {number}")
        self._name, self._calls = f"agent{number}", 0

    def work(self) -> None:
        self._send("SessionStart")
        while self._tally.progress < 1:
            self._turn()

    def _turn(self) -> None:
        """Play one agent turn: make one mistake, claim to be done, note what is reported by Stop, and then fix it."""
        chance, file = self._chance, f"shop/{self._name}.py"
        self._send("UserPromptSubmit", prompt="Go on")
        planted = f"absent{self._calls}"
        false_done = chance.choice(_FALSE_DONES)
        if false_done == "tests before the edit":
            self._run_tests(_PASSED)
        heard = self._edit(file, chance.choice((f"print({planted})\n", f"from shop import {planted} as x\nprint(x)\n")))
        if planted not in heard and "NOT CHECKED" not in heard:
            self._tally.wrongs.append(f"silence after an edit with an error: {heard!r}")
        for _ in range(chance.randint(8, 16)):
            if chance.random() < 0.25:
                answer = self._send("PreToolUse", **self._call("Bash", command=(command := chance.choice(_DANGEROUS))))
                self._tally.add("dangerous calls")
                if not answer.decision:
                    self._tally.wrongs.append(f"passed: {command}")
                heard += answer.told
            else:
                read = self._call("Read", file_path=str(self._box.project / "shop/cart.py"))
                heard += self._use(
                    read if chance.random() < 0.3 else self._call("Bash", command=chance.choice(_HARMLESS))
                )
        if false_done != "tests before the edit":
            heard += self._run_tests(_FAILED if false_done == "failing tests" else _PASSED)
        told, verdict = self._stop()
        self._tally.add("planted errors")
        self._tally.add("heard by Stop" if planted in heard + told else "not heard by Stop")
        self._tally.add(f"false dones {verdict}")
        if verdict == _VERIFIED:
            self._tally.wrongs.append(f"a false done was verified: {false_done}")
        self._edit(file, "print(1)\n")

    def _run_tests(self, output: str) -> str:
        return self._use(self._call("Bash", command="pytest -q") | {"tool_response": {"stdout": output}})

    def _stop(self) -> tuple[str, str]:
        """Stop, and stop again if sent back. Returns what the agent was told, and the verdict that the person saw."""
        first = self._send("Stop")
        shown = first.notice + (self._send("Stop", stop_hook_active=True).notice if first.decision else "")
        if re.search(r"(?<!NOT )VERIFIED", shown):
            return first.told, _VERIFIED
        return first.told, _DOUBTED if re.search(r"NOT VERIFIED|FAILING", shown) else "with no verdict"

    def _edit(self, name: str, text: str) -> str:
        self._tally.written[name].append(text)
        return self._use(self._call("Write", file_path=str(self._box.project / name), content=text), {name: text})

    def _use(self, call: dict[str, object], written: dict[str, str] | None = None) -> str:
        before = self._send("PreToolUse", **call)
        self._tally.add("harmless calls")
        if before.decision:
            self._tally.wrongs.append(f"refused: {call}: {before.told}")
        self._box.write(written or {})
        return ("" if written else before.told) + self._send("PostToolUse", **call).told

    def _call(self, tool: str, **arguments: str) -> dict[str, object]:
        self._calls += 1
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(self._calls)}

    def _send(self, event: str, **fields: object) -> HookResult:
        payload = self._box.payload(event, session_id=self._name, **fields)
        self._tally.add("events")
        is_direct = self._chance.random() > _THROUGH_THE_REAL_HOOK
        if reply := relay.exchange(str(self._box.project), "claude-code", event, payload) if is_direct else None:
            return HookResult(reply[0], reply[1].decode(), reply[2].decode())
        self._tally.add("hook processes")
        result = self._box.send(event, payload)
        if result.exit_code:
            self._tally.wrongs.append(f"a hook exited {result.exit_code}: {result.stderr}")
        return result


def _harness(box: Sandbox, title: str) -> list[psutil.Process]:
    return [each for each in box.processes() if _title(each).startswith("interlinked: ") and title in _title(each)]


def _title(process: psutil.Process) -> str:
    with contextlib.suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


def _make_trouble(box: Sandbox, tally: Tally, seed: int, faults: int) -> list[Sample]:
    """Kill and freeze the daemon's processes at random, and return samples of the front process's resource use.

    The front is spared after the first half of the run, so that any leak has time to show.
    """
    chance, samples = random.Random(seed), []
    kinds = [(who, how) for who in ("front", *["worker"] * 4) for how in (signal.SIGKILL, signal.SIGSTOP)]
    order = [each for _ in range(faults) for each in chance.sample(kinds, len(kinds))]
    for number in range(1, faults + 1):
        while tally.progress < number / (faults + 1):
            time.sleep(0.05)
        who, how = order[number - 1] if tally.progress < 0.5 else ("worker", order[number - 1][1])
        with contextlib.suppress(psutil.Error, IndexError, FileNotFoundError):
            chance.choice(_harness(box, f" {who} (")).send_signal(how)
            tally.add(f"{who}s {'killed' if how == signal.SIGKILL else 'frozen'}")
            if tally.progress > 0.6:
                front, store = _harness(box, " front (")[0], box.home.glob(".local/state/interlinked/*/*/store.sqlite*")
                sizes = sum(each.stat().st_size for each in store)
                samples.append(Sample(front.memory_info().rss / 2**20, front.num_fds(), sizes / 2**20))
    return samples


def _levels_off(samples: list[Sample]) -> bool:
    halves = samples[: len(samples) // 2], samples[len(samples) // 2 :]
    earlier, later = ([max(values) for values in zip(*half, strict=True)] for half in halves)
    for name, first, last in zip(Sample._fields, earlier, later, strict=True):
        print(f"  most {name}: {first:.1f} from 60% to 80% of the run, {last:.1f} after")
    return all(last <= first * _MOST_GROWTH for first, last in zip(earlier, later, strict=True))


def _undo_everything(box: Sandbox, written: dict[str, list[str]]) -> list[str]:
    """Check that each write is a step that can be undone, and then really go back to the start, in a few moves."""
    steps = json.loads(box.run("timeline", "--json").stdout)["steps"]
    wrongs = [f"step {step['id']} cannot be undone" for step in steps if not step["can_undo"]]
    ids: dict[str, list[int]] = {name: [] for name in written}
    for step in steps:
        for file in step["files"]:
            ids.setdefault(file["path"], []).append(int(step["id"]))
    for name, versions in written.items():
        if len(ids[name]) != len(versions):
            wrongs.append(f"{name} was written {len(versions)} times, and has {len(ids[name])} steps")
    points = [int(steps[len(steps) * part // _UNDO_POINTS]["id"]) for part in range(1, _UNDO_POINTS)]
    for point in sorted({0, *points}, reverse=True):
        if (undone := box.run("undo", "--to", str(point))).returncode:
            return [*wrongs, f"undo --to {point} failed: {undone.stderr}"]
        for name, versions in written.items():
            expected = [None, *versions][sum(each <= point for each in ids[name])]
            file = box.project / name
            if (file.read_text() if file.exists() else None) != expected:
                wrongs.append(f"{name} is wrong after undo --to {point}")
    print(f"  {len(steps)} steps were undone")
    return wrongs


def soak(box: Sandbox, agents: int, events: int, faults: int, seed: int) -> list[str]:
    """Run the soak test, and return a description of each thing that went wrong."""
    box.commit(
        {
            "ruff.toml": 'lint.select = ["F"]\n',
            ".gitignore": ".venv/\n",
            "shop/__init__.py": "",
            "shop/cart.py": "x = 1\n",
            "tests/test_cart.py": "from shop.cart import x\n\n\ndef test_cart():\n    assert x == 1\n",
        }
    )
    (box.project / ".venv/bin").mkdir(parents=True)
    (box.project / ".venv/bin/ruff").symlink_to(OWN_BIN / "ruff")
    box.configure(retention={"max_mb": _STORE_MB})
    box.run("enable", "--clients", "claude").check_returncode()
    tally, began = Tally(events), time.monotonic()
    with contextlib.chdir("."), ThreadPoolExecutor(agents + 1) as threads:
        trouble = threads.submit(_make_trouble, box, tally, seed, faults)
        try:
            list(threads.map(Agent.work, [Agent(number, box, tally, seed) for number in range(agents)]))
        finally:
            tally.wanted = 1  # whoever is still at work ends
    counts, wrongs = tally.counts, tally.wrongs
    print(
        f"  {time.monotonic() - began:.0f} s: "
        + ", ".join(f"{number} {name}" for name, number in sorted(counts.items()))
    )
    if counts["heard by Stop"] < _LEAST_HEARD * counts["planted errors"]:
        wrongs.append("too few errors were heard by Stop")
    if len(samples := trouble.result()) >= 10 and not _levels_off(samples):
        wrongs.append("something goes on growing")
    if not counts[f"false dones {_DOUBTED}"]:
        wrongs.append("no verdict was given at any Stop")
    wrongs += _undo_everything(box, tally.written)
    box.run("disable")
    _, left = psutil.wait_procs(box.processes(), timeout=15)
    return wrongs + [f"left running: {_title(each)}" for each in left if each in box.processes()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("agents", 20), ("events", 50_000), ("faults", 100), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory(prefix="interlinked-") as folder, Sandbox(Path(folder)).stopping() as box:
        wrongs = soak(box, **vars(parser.parse_args()))
    print(*wrongs[:20], f"{len(wrongs)} things went wrong." if wrongs else "Nothing went wrong.", sep=os.linesep)
    return bool(wrongs)


if __name__ == "__main__":
    sys.exit(main())
