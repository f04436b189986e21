"""What the tests share, apart from fixtures."""

import contextlib
import errno
import fcntl
import fnmatch
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

from interlinked_harness.core.project.files import stamp_of

ROOT = Path(__file__).parents[1]
NODE_MODULES = ROOT / "tests/tools/node_modules"
CONDA_BIN = ROOT / "tests/tools/.conda/bin"
GOOD = "def total(prices: list[int]) -> int:\n    return sum(prices)\n"
TYPE_ERROR = 'count: int = "three"\n'
# In two halves, so that no scanner finds a token in this file.
TOKEN = "ghp_" + "Zk3mQ9wXr7Lp2VbN8sTc4YhJ6dGf1KaE5uRo"


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def eventually(condition, timeout=120):
    """It asks ever more rarely, so that a long wait leaves the processor to other tests."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


def settle(folder):
    """Waits until all that is in the folder is old enough for its stamp to be trusted, and so not looked at again."""
    stamps = [stamp_of(str(path)) for path in (folder, *folder.rglob("*"))]
    eventually(lambda: all(stamp.is_older_than(time.time_ns()) for stamp in stamps if stamp))


def find(folder, pattern):
    """Lists the files with such a name. Unlike `rglob`, it is not upset when a daemon removes a temporary folder."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in fnmatch.filter(names, pattern)]


def delete(folder):
    """Deletes a folder in which a running process may be writing, as a daemon and its workers do at any time."""

    def is_deleted():
        try:
            shutil.rmtree(folder)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.ENOENT):
                raise
            return not os.path.lexists(folder)
        return True

    eventually(is_deleted)


def copy_package(source, target):
    """Copies modules with their bytecode, while other processes may be compiling them in either folder."""
    half_written = shutil.ignore_patterns("*.pyc.*")  # Python renames these as soon as they are complete.
    shutil.copytree(source, target, ignore=half_written, dirs_exist_ok=True)


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def kill_daemon(box):
    pid = box.status()["pid"]
    os.kill(pid, 9)
    eventually(lambda: not is_alive(pid))
    return pid


def freeze_daemon(box):
    """Stops the daemon at a moment when it holds no lock, since a hook could then not do its work instead."""
    status = box.status()
    daemon, state = psutil.Process(status["pid"]), Path(status["state_dir"])

    def is_frozen():
        daemon.suspend()
        eventually(lambda: daemon.status() == psutil.STATUS_STOPPED)
        try:
            for database in (state / "store.sqlite", *state.glob("timeline/*.sqlite")):
                with contextlib.closing(sqlite3.connect(f"file:{database}?mode=rw", timeout=0, uri=True)) as db:
                    db.execute("BEGIN IMMEDIATE")
            for lock in state.glob("timeline/lock"):
                with lock.open("ab") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (sqlite3.OperationalError, BlockingIOError):
            daemon.resume()
            return False
        return True

    eventually(is_frozen)
    return daemon.pid


def states_of_workers(box, pool):
    return [each["state"] for each in box.status()["pools"][pool]["workers"]]


def install_unhurried_copy(box):
    """A copy of the harness whose hook and guard give a slow machine all the time that it needs."""
    package = install_copy(box)[1] / "interlinked_harness"
    for module, names in (
        ("pipeline/assessing.py", ["DEADLINE_S"]),
        ("hook/fallback.py", ["_WAIT_AT_STOP_S", "_WAIT_FOR_A_HUNG_ONE_S"]),
    ):
        text, replaced = re.subn(rf"(?m)^({'|'.join(names)}) = .*", r"\1 = 600.0", (package / module).read_text())
        assert replaced == len(names)
        (package / module).write_text(text)


def install_copy(box):
    """A virtualenv of the sandbox's own, which a test may upgrade or delete. It borrows our dependencies."""
    venv = box.home / "the venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/python*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    copy_packages(site)
    script = venv / "bin/interlinked"
    main = "from interlinked_harness.cli.main import main; main()"
    script.write_text(f'#!/bin/sh\nexec "{venv}/bin/python" -I -c "{main}" "$@"\n')
    script.chmod(0o755)
    box.bin = venv / "bin"
    return venv, site


def copy_packages(site):
    """As pip does it, every file is written anew. But the modules keep their times, and so their bytecode."""
    for package in (ROOT / "interlinked_harness", ROOT / "workers/interlinked_workers"):
        delete(site / package.name)
        copy_package(package, site / package.name)
        (site / package.name / "__init__.py").touch()


class Gate:
    """A personal check that finds lines marked BAD, and that waits for as long as the test holds it."""

    def __init__(self, box, **settings):
        self.box = box
        self._held = box.home / "held"
        self._started = box.home / "started"
        script = box.home / "gate.sh"
        script.write_text(
            f'echo $$ >> "{self._started}"\nwhile [ -e "{self._held}" ]; do sleep 0.05; done\n! grep -Hn BAD "$1"\n'
        )
        # `timeout` leaves the worker's process group, as many real tools do.
        check = {"command": f'timeout 120 sh "{script}"', "file_types": [".txt"], "timeout_ms": 100_000}
        self.settings = {"quality_checks": {"gate": check}, "post_tool_wait_ms": 60_000} | settings
        box.configure(**self.settings)

    def hold(self):
        self._held.touch()
        self._started.write_text("")
        self.box.configure(**self.settings | {"post_tool_wait_ms": 200})

    def release(self):
        self._held.unlink()

    def running(self, runs=1):
        """Waits for that many runs to have begun, and gives the pid of the latest."""
        eventually(lambda: len(self._started.read_text().split()) >= runs)
        return int(self._started.read_text().split()[-1])

    def worker(self):
        """Gives the pid of the worker that began the latest run. A worker leads the session that its tools run in."""
        return os.getsid(self.running())
