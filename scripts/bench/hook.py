"""Measure the latency of the whole hook process, which is what an agent waits for."""

import copy
import itertools
import re
import shutil
import statistics
import subprocess
import sysconfig
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import tree_sitter
import tree_sitter_python

from interlinked_harness.core.project.locations import LAUNCHER_IN_HOME
from scripts.sandbox import Sandbox

_SHELL, _PEER, _PARSE = "sh -c true", "cc-safety-net", "a bare parse of that file"
_PEER_VERSION = "2.4.5"
_WRITE = "before a write of 1,000 lines"
_COMMANDS = {
    "before a command that reads": "git status --short && cat shop/cart.py | head -20",
    "before one that may write": "cd shop && pytest -q 2>&1 | tail -20",
}

Timer = Callable[[], object]


def whole_process(box: Sandbox) -> bool:
    """The installed hook under `sh -c`. Targets: 3x `sh -c true`, plus three parses for a write; 30x cc-safety-net."""
    box.add_python_project()
    box.run("enable", "--clients", "claude").check_returncode()
    box.event("SessionStart")
    box.edit("shop/pay.py", "from shop.cart import total\n\ndue = total([1])\n")
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", f"{_PEER}@{_PEER_VERSION}", "--prefix", box.home], check=True
    )
    lines = Path(sysconfig.get_path("stdlib"), "argparse.py").read_text().splitlines(keepends=True)
    source, parser = "".join(lines[:1_000]), tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
    before = box.hook_command("PreToolUse")
    peer = f"{box.home}/node_modules/.bin/{_PEER} hook --claude-code"
    cases = {
        _SHELL: hook_timer(box, "true", "", {}),
        **{name: hook_timer(box, before, "PreToolUse", {"command": command}) for name, command in _COMMANDS.items()},
        "after a command": hook_timer(box, box.hook_command("PostToolUse"), "PostToolUse", {"command": "pytest"}),
        "refusing a command": hook_timer(box, before, "PreToolUse", {"command": "git push --force"}, "deny"),
        _WRITE: hook_timer(box, before, "PreToolUse", {"file_path": "shop/new.py", "content": source}, ".*"),
        _PARSE: lambda: parser.parse(source.encode()),
    }
    medians = medians_of(cases, 300)
    medians |= medians_of({_PEER: hook_timer(box, peer, "PreToolUse", {"command": "git push --force"}, "deny")}, 30)
    hook = box.home / LAUNCHER_IN_HOME
    hook.with_suffix(".sh").replace(hook)  # as an install without a compiler has it
    medians |= medians_of({"reading, by the Python relay": cases["before a command that reads"]}, 50)
    box.keep_daemon_down()
    slow = {"with the daemon down": hook_timer(box, before, "PreToolUse", {"command": "git push --force"}, "deny")}
    medians |= medians_of(slow | {"interlinked --help": lambda: box.run("--help")}, 10)
    for name, median in medians.items():
        print(f"  {name:<32}{median:7.2f} ms{median / medians[_SHELL]:7.1f}x")
    slowest = max(medians[name] for name in (*_COMMANDS, "after a command", "refusing a command"))
    print(f"  {_PEER} takes {medians[_PEER] / slowest:.0f} times as long as the slowest hook of a command")
    is_write_quick = medians[_WRITE] <= 3 * medians[_SHELL] + 3 * medians[_PARSE]
    return slowest <= 3 * medians[_SHELL] and medians[_PEER] >= 30 * slowest and is_write_quick


def for_every_project(box: Sandbox) -> bool:
    """Hooks at user scope, in 30 projects that are not enabled. Targets: 2x an enabled project's; 300 MB in all."""
    box.scope, boxes = "user", []
    box.run("enable", "--scope", "user", "--clients", "claude").check_returncode()
    for number in range(31):
        boxes.append(each := copy.copy(box))
        each.project = box.home / f"project-{number}"
        each.project.mkdir()
        each.start_repository()
        each.commit({f"shop/m{file}.py": f"value = {file}\n" for file in range(200)})
    enabled, *guarded = boxes
    for each in guarded:
        while not (each.call("Bash", {"command": "make"}) and each.status()["running"]):
            time.sleep(0.1)
        each.edit("shop/m1.py", "value = 0\n")
        each.event("Stop")
    megabytes = sum(process.memory_info().rss for process in box.processes()) / 2**20
    print(f"  30 projects that are only guarded: {megabytes:.0f} MB in {len(box.processes())} process")

    enabled.scope = "project"
    enabled.run("enable", "--clients", "claude").check_returncode()
    ratios = []
    for name, command in _COMMANDS.items():
        cases = {
            kind: hook_timer(each, each.hook_command("PreToolUse"), "PreToolUse", {"command": command})
            for kind, each in (("enabled", enabled), ("guarded", guarded[0]))
        }
        medians = medians_of(cases, 300)
        ratios.append(medians["guarded"] / medians["enabled"])
        print(f"  {name:<30}{medians['enabled']:6.2f} ms enabled{medians['guarded']:6.2f} ms guarded{ratios[-1]:6.2f}x")
    return max(ratios) <= 2 and megabytes < 300


def hook_timer(box: Sandbox, command: str, event: str, arguments: Mapping[str, str], expected: str = "^$") -> Timer:
    """Build a function that runs the hook command once and checks its answer.

    Each call sends a different payload, so that caching gains nothing.
    """
    numbers, shell = itertools.count(), shutil.which("sh") or "sh"
    tool, varied = ("Write", "content") if "content" in arguments else ("Bash", "command")

    def run() -> None:
        given = {**arguments, varied: f"{arguments.get(varied)} # {next(numbers)}"}
        payload = box.payload(event, tool_name=tool, tool_input=given, tool_use_id=tool)
        done = subprocess.run(
            [shell, "-c", command], cwd=box.project, env=box.env, input=payload, capture_output=True, check=True
        )
        if not re.search(expected, done.stdout.decode()):
            raise RuntimeError(f"unexpected answer: {done.stdout!r}")

    return run


def medians_of(cases: Mapping[str, Timer], rounds: int) -> dict[str, float]:
    """Time the cases in turns, and return each one's median in milliseconds.

    A short pause before each run lets the daemon finish its work, as a model's thinking time would.
    """
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _, (name, run) in itertools.product(range(rounds), cases.items()):
        time.sleep(0.003)
        began = time.perf_counter()
        run()
        times[name].append(time.perf_counter() - began)
    return {name: statistics.median(each) * 1000 for name, each in times.items()}
