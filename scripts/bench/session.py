"""Time a scripted session's hooks, against a hook that runs the project's type checker and linter after each edit."""

import os
import random
import shlex
import statistics
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from scripts.bench.watching import pending_checks, wait_until_idle
from scripts.sandbox import HookResult, Sandbox
from scripts.trial.cold import FILES, Tool, guess_tools
from scripts.trial.edits import Editor

_CALLS, _EDITS = 50, 20
_THINKING_S = 1.0  # before each call; a model takes longer
_TYPE_CHECKS = ("typescript", "python_typecheck", "vue_tsc", "svelte_check", "astro_check", "go_build")
_LEAST_IN_TIME = 0.95

Step = tuple[str, str]  # a file, and the text that an edit gives it


def session(box: Sandbox, options: Namespace) -> bool:
    """50 calls in PROJECT, 20 of them edits. Target: 1/20 of the time of its tools after each edit (Python: 1/5)."""
    names = box.git("ls-files", "-z").split("\0")
    tools = options.tool or list(guess_tools(box.project, names))
    steps = list(
        _steps(box.project, [name for name in names if name.startswith(tuple(options.within or [""]))], options.seed)
    )
    try:
        ours, edits, in_time, last_stop = _with_the_harness(box, steps, options)
        box.run("disable", "--uninstall").check_returncode()
        box.git("reset", "--hard")
        theirs = _with_the_tools(box, steps, tools)
    finally:
        box.git("reset", "--hard")
    print(f"  the harness: {ours:.1f} s in all")
    print(f"  an edit takes {statistics.median(edits):.2f} s, and at most {max(edits):.2f} s")
    print(f"  the tools after each edit: {theirs:.1f} s, which is {theirs / ours:.1f} times as long")
    print(f"  {in_time} of {len(steps)} edits had their type verdict in the hook")
    print(f"  a Stop with nothing pending: {last_stop:.2f} s")
    target = 5 if steps[0][0].endswith(".py") else 20
    return theirs / ours >= target and in_time >= _LEAST_IN_TIME * len(steps) and last_stop < 1


def _steps(project: Path, names: list[str], seed: int) -> Iterator[Step]:
    """Harmless edits, and for every fifth a mistake that the next one takes back. Each is to a file of its own."""
    editor, used, count = Editor(project, names, random.Random(seed)), set[str](), 0
    while count < _EDITS:
        is_mistake = count % 5 == 3
        ((name, text),) = editor.of_one_file(used, is_mistake=is_mistake).writes.items()
        used.add(name)
        yield name, text or ""
        if is_mistake:
            yield name, (project / name).read_text()
        count += 1 + is_mistake


def _with_the_harness(box: Sandbox, steps: list[Step], options: Namespace) -> tuple[float, list[float], int, float]:
    """Return the time of all hooks and of each edit's, how many edits had a type verdict, and a later Stop's time."""
    box.run("enable", "--clients", "claude").check_returncode()
    for name in {os.path.dirname(name): name for name, _ in steps}.values():  # an earlier session has warmed each root
        text = (box.project / name).read_text()
        box.edit(name, f"{text}\n", session_id="earlier")
        wait_until_idle(box)
        box.edit(name, text, session_id="earlier")
    box.event("Stop", session_id="earlier", stop_hook_active=True)
    box.event("SessionEnd", session_id="earlier")
    wait_until_idle(box)

    def timed(what: str, hooks: Callable[[], list[HookResult]]) -> float:
        time.sleep(_THINKING_S)
        began = time.perf_counter()
        answers = hooks()
        seconds = time.perf_counter() - began
        if options.verbose:
            print(
                f"{seconds:6.2f} s {what}: {' '.join(each.told + each.notice for each in answers)[:300]!r}", flush=True
            )
        return seconds

    total = timed("prompt", lambda: [box.event("SessionStart"), box.event("UserPromptSubmit", prompt="Go on.")])
    edits, in_time = [], 0
    for number, (name, text) in enumerate(steps):
        total += timed("read", partial(box.call, "Read", {"file_path": str(box.project / name)}))
        edits.append(timed(name, partial(box.both_hooks, name, text)))
        waiting = (each for each in pending_checks(box, "one") if each.check in _TYPE_CHECKS)
        in_time += not any(each.cause or (each.due and not each.is_confirming) for each in waiting)
        if number < _CALLS - 2 * _EDITS:  # a command that may write, which the harness has to look after
            total += timed("command", partial(box.call, "Bash", {"command": "./run-the-tests"}))
    total += timed("Stop", lambda: [box.event("Stop")])
    box.event("Stop", stop_hook_active=True)
    box.event("UserPromptSubmit", prompt="Look again.")
    box.call("Bash", {"command": "./run-the-tests"})
    wait_until_idle(box)
    return total + sum(edits), edits, in_time, timed("Stop", lambda: [box.event("Stop")])


def _with_the_tools(box: Sandbox, steps: list[Step], tools: list[Tool]) -> float:
    """Time the tools of each edited file's folder, after a run that fills mypy's cache."""

    def run(tool: Tool, name: str) -> None:
        folder, env = box.project / tool.folder, tool.environment(box.project, box.env)
        command = tool.command.replace(FILES, shlex.quote(os.path.relpath(name, tool.folder)))
        done = subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1, 2) or "not found" in done.stderr:
            raise SystemExit(f"`{command}` failed: {done.stderr[-600:]}")

    runs = [
        [tool for tool in tools if (box.project / name).is_relative_to(box.project / tool.folder)] for name, _ in steps
    ]
    for tool in {tool for each in runs for tool in each if tool.check == "python_typecheck"}:
        run(tool, ".")
    began = time.perf_counter()
    for (name, text), own_tools in zip(steps, runs, strict=True):
        box.write({name: text})
        for tool in own_tools:
            run(tool, name)
    return time.perf_counter() - began
