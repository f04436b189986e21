"""Measure the memory of many active projects of one user, against their common budget."""

import copy
import itertools
import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from interlinked_harness.core.project.memory import megabytes_with_children
from scripts.sandbox import Sandbox

_PROJECTS, _AT_ONCE, _ROUNDS = 10, 3, 3
_BUDGET_MB = 2048  # the default on a machine with 8 GB
_TSC = Path(__file__).parents[2] / "tests/tools/node_modules/typescript/bin/tsc"
_TYPESCRIPT = {
    "tsconfig.json": '{"compilerOptions": {"strict": true}}',
    "cart.ts": "export {};\n",
    ".gitignore": "node_modules\n",
}
_SETTLING_S = 5


def ten_projects(box: Sandbox) -> bool:
    """Ten projects, three at a time, in a budget of 2 GB. Target: within it, and each error heard by Stop."""
    settings = box.home / ".config/interlinked/guard-rules.local.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"memory_budget_mb": _BUDGET_MB}))
    boxes = [_project(box, number) for number in range(_PROJECTS)]
    samples: list[float] = []
    is_over = threading.Event()
    try:
        pids = [json.loads(each.run("enable", "--clients", "claude", "--json").stdout)["pid"] for each in boxes]

        def watch() -> None:
            while not is_over.wait(0.5):
                samples.append(sum(map(megabytes_with_children, pids)))

        threading.Thread(target=watch).start()
        with ThreadPoolExecutor(_AT_ONCE) as agents:
            heard = [
                each for turn in range(_ROUNDS) for each in agents.map(_hears_its_error, boxes, itertools.repeat(turn))
            ]
        time.sleep(_SETTLING_S)
        report = json.loads(box.run("status", "--all", "--json").stdout)
    finally:
        is_over.set()
        for each in boxes:
            each.run("disable")
    stopped = sum(each["stopped_for_memory"] for each in report["daemons"])
    over = sum(each > _BUDGET_MB for each in samples) / len(samples)
    print(f"  at work: median {statistics.median(samples):.0f} MB, peak {max(samples):.0f} MB")
    print(f"  over the budget for {over:.0%} of the time")
    print(f"  afterwards: {report['total_rss_mb']:.0f} MB; {stopped} workers were stopped")
    print(f"  {sum(heard)} of {len(heard)} planted errors were heard by Stop")
    return all(heard) and max(samples) <= _BUDGET_MB


def _project(first: Sandbox, number: int) -> Sandbox:
    """Another project in the same HOME. Every second one is in TypeScript, and the rest in Python."""
    box = copy.copy(first)
    box.project = box.home / f"project{number}"
    box.project.mkdir()
    box.start_repository()
    if number % 2:
        box.add_python_project()
    else:
        box.commit(_TYPESCRIPT)
        (box.project / "node_modules/.bin").mkdir(parents=True)
        (box.project / "node_modules/.bin/tsc").symlink_to(_TSC)
    return box


def _hears_its_error(box: Sandbox, turn: int) -> bool:
    if (box.project / "tsconfig.json").exists():
        name, text = f"wrong{turn}.ts", "export const count: number = 'three';\n"
    else:
        name, text = f"shop/wrong{turn}.py", "count: int = 'three'\n"
    session = f"turn{turn}"
    box.event("SessionStart", session_id=session)
    box.edit(name, text, session_id=session)
    return f"{name}:1" in box.event("Stop", session_id=session).told
