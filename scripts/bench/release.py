"""Compare today's hook with that of the first release, in one run."""

import compileall
import io
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from scripts.bench.hook import Timer, hook_timer, medians_of
from scripts.sandbox import Sandbox

RELEASE = "1b1adde"

_ROOT = Path(__file__).parents[2]
_CALLS = {
    "before `ls`": ("PreToolUse", {"command": "ls"}),
    "refusing a command": ("PreToolUse", {"command": "git push --force"}),
    "before `cat` of a source file": ("PreToolUse", {"command": "cat shop/cart.py"}),
    "before a command that may write": ("PreToolUse", {"command": "pytest -q"}),
    "after a command": ("PostToolUse", {"command": "pytest -q"}),
    "before a write": ("PreToolUse", {"file_path": "shop/cart.py", "content": "x = 1"}),
}
_NOISE = 1.05


def against_the_release(box: Sandbox) -> bool:
    """Today's hook against the first release's. Targets: no slower with the daemon, and 40% of its time without."""
    with Sandbox(box.home.parent / "released").stopping() as released:
        released.bin = install_release(released.home / "venv")
        boxes = {"release": released, "today": box}
        for each in boxes.values():
            each.add_python_project()
            each.run("enable", "--clients", "claude").check_returncode()
            each.edit("shop/pay.py", "from shop.cart import total\n\ndue = total([1])\n")
        with_daemon = _ratios("With the daemon", boxes, rounds=300)
        for each in boxes.values():
            each.keep_daemon_down()
        without = _ratios("With no daemon", boxes, rounds=15)
    return max(with_daemon) <= _NOISE and max(without) <= 0.4


def _ratios(heading: str, boxes: dict[str, Sandbox], rounds: int) -> list[float]:
    timers: dict[str, Timer] = {}
    for name, (event, arguments) in _CALLS.items():
        for version, box in boxes.items():
            timers[f"{version} {name}"] = hook_timer(box, box.hook_command(event), event, arguments, "")
    medians, ratios = medians_of(timers, rounds), []
    print(f"  {heading}:")
    for name in _CALLS:
        before, now = medians[f"release {name}"], medians[f"today {name}"]
        ratios.append(now / before)
        print(f"    {name:<34}{before:7.2f} ms{now:8.2f} ms{now / before:6.2f}x")
    return ratios


def install_release(venv: Path) -> Path:
    """Install the release from git's history, with our own dependencies. Returns the folder of its command."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/python*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for tree, name in ((RELEASE, "interlinked_harness"), (f"{RELEASE}:workers", "interlinked_workers")):
        archive = subprocess.run(["git", "archive", tree, name], cwd=_ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(site, filter="data")
    compileall.compile_dir(site, quiet=1)
    hook = site / "interlinked_harness/hook"
    subprocess.run(["cc", "-O2", "-s", "-static", "-o", hook / "relay-native", hook / "relay.c"], check=True)
    command = venv / "bin/interlinked"
    command.write_text(f"#!{venv}/bin/python -I\nfrom interlinked_harness.cli.main import main\nmain()\n")
    command.chmod(0o755)
    return command.parent
