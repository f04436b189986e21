"""`make bench`: whole processes, timed in turns within one run, and reported as ratios."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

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


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="interlinked-bench-") as folder, Sandbox(Path(folder)).stopping() as box:
        box.add_python_project()
        box.run("enable", "--clients", "claude").check_returncode()
        cases = _cases(box)
        rounds = [{name: run() for name, run in cases.items()} for _ in range(_ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in cases}
    print(
        f"Medians of {_ROUNDS} runs. Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores."
    )
    print("Each hook is the installed command under `sh -c`, with the daemon warm.\n")
    for name, median in medians.items():
        print(f"{name:<28}{median:7.2f} ms{median / medians[_BASELINE]:7.2f}x")
    worst = max(medians.values()) / medians[_BASELINE]
    print(f"\nTarget: at most {_TARGET}x. {'Met' if worst <= _TARGET else 'MISSED'}.")
    return 0 if worst <= _TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
