"""What an agent waits for: the whole hook process."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from scripts.sandbox import Sandbox

_ROUNDS = 400
_TARGET = 1.4
_BASELINE = "python -IS -c pass"


def _timer(box: Sandbox, command: list[str], payload: bytes, expected: bytes) -> Callable[[], float]:
    def run() -> float:
        began = time.perf_counter()
        done = subprocess.run(command, cwd=box.project, env=box.env, input=payload, capture_output=True, check=True)
        elapsed = time.perf_counter() - began
        if expected not in done.stdout or (done.stdout and not expected):
            raise RuntimeError(f"unexpected answer: {done.stdout!r}")
        return elapsed * 1000

    return run


def _cases(box: Sandbox) -> dict[str, Callable[[], float]]:
    def hook(event: str, command: str, expected: bytes = b"") -> Callable[[], float]:
        payload = box.payload(event, tool_name="Bash", tool_input={"command": command}, tool_use_id="call")
        return _timer(box, ["/bin/sh", "-c", box.hook_command(event)], payload, expected)

    everyday = "cd shop && pytest -q 2>&1 | tail -20"
    return {
        _BASELINE: _timer(box, [sys.executable, "-IS", "-c", "pass"], b"", b""),
        "hook, before a command": hook("PreToolUse", everyday),
        "hook, refusing a command": hook("PreToolUse", "git reset --hard", b'"deny"'),
        "hook, after a command": hook("PostToolUse", everyday),
    }


def whole_process(box: Sandbox) -> bool:
    """The installed hook under `sh -c`, with the daemon warm: medians of 400. Target: at most 1.4x."""
    box.add_python_project()
    box.run("enable", "--clients", "claude").check_returncode()
    cases = _cases(box)
    rounds = [{name: run() for name, run in cases.items()} for _ in range(_ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in cases}
    for name, median in medians.items():
        print(f"  {name:<28}{median:7.2f} ms{median / medians[_BASELINE]:7.2f}x")
    return max(medians.values()) / medians[_BASELINE] <= _TARGET
