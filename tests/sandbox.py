"""The tests' sandbox, which copies or forks what it would be slow to make anew."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from unittest import mock

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import database
from scripts import sandbox
from scripts.sandbox import OWN_BIN, PYTHON_PROJECT
from tests.forking import ForkServer


class Shared:
    """What is made once for a whole run, however many xdist workers it has. tests/conftest.py sets `root`."""

    def __init__(self):
        self.root = None
        self._server = None

    def folder(self, name, fill=None):
        """The first to ask for it calls `fill` with it, while any others wait."""
        folder, done = self.root / name, self.root / f"{name}.done"
        if not done.exists():
            with open(self.root / f"{name}.lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not done.exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    if fill:
                        fill(folder)
                    done.touch()
        return folder

    @property
    def server(self):
        """This worker's own."""
        with _STARTING:
            self._server = self._server or ForkServer(self.folder("fork-server"))
        return self._server

    def close(self):
        if self._server:
            self._server.close()


_STARTING = threading.Lock()
shared = Shared()


class Sandbox(sandbox.Sandbox):
    """Set `forks` to False in a test of how the real executable, or the daemon's own process, starts."""

    forks = sys.platform == "linux"

    def start_repository(self):
        self.copy_repository("empty", lambda template: None)

    def copy_repository(self, name, prepare):
        """Makes the project what `prepare` has made of an empty one. That is called once a run for each name."""

        def fill(folder):
            template = sandbox.Sandbox(folder)
            prepare(template)
            template.git("repack", "-adn")  # two files in place of a folder and a file for each object

        _copy_tree(shared.folder(f"repository-{name}", fill) / "home/project", self.project)

    def add_python_project(self):
        if os.listdir(self.project) == [".git"] and not os.listdir(self.project / ".git/refs/heads"):
            self.copy_repository("python", sandbox.Sandbox.add_python_project)
        else:
            super().add_python_project()
        seed_mypy(self)

    def do_without_dmypy(self):
        """For a test that is not about it. It uses no cache, so its start costs as much as five runs of mypy."""
        alone = shared.folder("mypy-alone", lambda folder: shutil.copy(OWN_BIN / "mypy", folder))
        (self.project / ".venv/bin/mypy").unlink()
        (self.project / ".venv/bin/mypy").symlink_to(alone / "mypy")

    def run(self, *arguments, cwd=None, stdin=""):
        is_for_the_interpreter = any(name.startswith(("PYTHON", "LC_")) for name in self.env)
        if not self.forks or self.bin != OWN_BIN or is_for_the_interpreter:
            return super().run(*arguments, cwd=cwd, stdin=stdin)
        return shared.server.run([self.bin / "interlinked", *arguments], cwd or self.project, self.env, stdin)

    def owns(self, process):
        home = process.environ().get("HOME")
        if home == str(shared.root / "fork-server"):
            return f"{process.cwd()}/".startswith(f"{self.home}/")
        return home == str(self.home)


def tool_cache(box, check, folder=None):
    """Makes the folder in which the harness will have this check's tool keep its cache."""
    project = Project(box.project)
    with mock.patch.dict(os.environ, box.env, clear=True):
        project.make_state()
    cache = project.caches / hashlib.sha256(f"{check} {folder or box.project}".encode()).hexdigest()[:16]
    project.caches.mkdir(0o700, exist_ok=True)
    cache.mkdir(0o700, exist_ok=True)
    return cache


def seed_mypy(box, config=PYTHON_PROJECT["pyproject.toml"], folder=None):
    """Gives the project a cache with the builtins in it. mypy ignores it if its options differ from `config`'s."""

    def fill(template):
        (template / "pyproject.toml").write_text(config)
        (template / "seed.py").touch()
        command = [OWN_BIN / "mypy", "--cache-dir=cache", "--explicit-package-bases", "seed.py"]
        subprocess.run(command, cwd=template, env={"HOME": str(template)}, capture_output=True, check=True)

    template = shared.folder(f"mypy-{hashlib.sha256(config.encode()).hexdigest()[:16]}", fill)
    _copy_tree(template / "cache", tool_cache(box, "python_typecheck", folder))


def seed_store(project):
    """Gives the project an empty store, which is quicker than having it run every migration."""

    def fill(template):
        database.connect(project).close()
        project.store_file.rename(template / "store")

    project.make_state()
    shutil.copy(shared.folder("store", fill) / "store", project.store_file)


def _copy_tree(source, target):
    """Several times as fast as `shutil.copytree`, which also copies times, modes and extended attributes."""
    for entry in os.scandir(source):
        copy = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry), copy)
        elif entry.is_dir():
            with contextlib.suppress(FileExistsError):
                os.mkdir(copy)
            _copy_tree(entry, copy)
        else:
            with open(entry, "rb", buffering=0) as original, open(copy, "wb") as new:
                new.write(original.readall())
