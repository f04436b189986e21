"""The private git directory, and the lock that every use of it holds.

It has objects and one index per working tree. It has no commit, ref or remote, so there is nothing to push.
"""

import contextlib
import fcntl
import hashlib
import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import one_line

# This file outranks a project's .gitattributes.
_EXACT_BYTES = b"* -text -eol -crlf -filter -ident -working-tree-encoding\n"
_SETTINGS = (
    "core.fsmonitor=false",
    "core.fileMode=true",
    "core.symlinks=true",
    "core.ignoreCase=false",
    "core.protectNTFS=false",
    "core.protectHFS=false",
    "core.compression=1",
    "protocol.allow=never",
)
_LOCK_POLL_S = 0.01


class CheckpointError(Exception):
    """A checkpoint operation failed. The message gives the cause, worded for the user."""


class GitFailed(CheckpointError):
    pass


@dataclass(frozen=True)
class Vault:
    folder: Path
    lock: int
    allowed_s: float
    ends_at: float

    @property
    def git_dir(self) -> Path:
        return self.folder / "git"

    def shelf(self, tree: Path) -> Path:
        """The folder of one working tree's index and records."""
        return self.folder / "trees" / hashlib.sha256(bytes(tree)).hexdigest()[:16]

    def shelves(self) -> list[Path]:
        return sorted(self.folder.glob("trees/*"))

    def time_left(self) -> float:
        left = self.ends_at - time.monotonic()
        if left <= 0:
            raise self._late()
        return left

    def git(
        self,
        *arguments: str,
        tree: Path | None = None,
        index: Path | None = None,
        git_dir: Path | None = None,
        stdin: bytes = b"",
        stdout: IO[bytes] | int = subprocess.PIPE,
        user_config: bool = False,
    ) -> bytes:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_DIR": str(git_dir or self.git_dir), "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
        options = []
        if not user_config:
            options = [part for setting in _SETTINGS for part in ("-c", setting)]
            environment |= {"GIT_CONFIG_NOSYSTEM": "1", "HOME": os.devnull, "XDG_CONFIG_HOME": os.devnull}
        if tree:
            environment["GIT_WORK_TREE"] = str(tree)
        if index:
            environment["GIT_INDEX_FILE"] = str(index)
        try:
            run = subprocess.run(
                ["git", *options, *arguments],
                cwd=tree or self.folder,
                env=environment,
                input=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=self.time_left(),
                pass_fds=[self.lock],  # if we are killed, the vault stays locked until git has ended too
                umask=0o077,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise self._late() from None
        except OSError as error:
            raise CheckpointError(f"git could not be run: {error}") from error
        if run.returncode != 0:
            cause = one_line(os.fsdecode(run.stderr)) or f"exit status {run.returncode}"
            raise GitFailed(f"git failed: {cause}")
        return run.stdout or b""

    def _late(self) -> CheckpointError:
        return CheckpointError(f"not finished within {self.allowed_s:g} s")


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_paths(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


@contextlib.contextmanager
def opened(project: Project, deadline_s: float) -> Iterator[Vault]:
    """Lock and open the project's vault, creating it if needed.

    Any OSError inside the block is raised as a CheckpointError.
    """
    ends_at = time.monotonic() + deadline_s
    folder = project.state.absolute() / "checkpoints"
    try:
        project.make_state()
        folder.mkdir(0o700, exist_ok=True)
        with open(folder / "lock", "ab") as lock:
            vault = Vault(folder, lock.fileno(), deadline_s, ends_at)
            _wait_for_lock(vault)
            _clear_git_locks(vault)
            try:
                _create(vault)
                yield vault
            finally:
                _clear_git_locks(vault)
    except OSError as error:
        raise CheckpointError(str(error)) from error


def _wait_for_lock(vault: Vault) -> None:
    # Unlike a POSIX record lock, flock also keeps the threads of one process apart.
    while True:
        try:
            return fcntl.flock(vault.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= vault.ends_at:
                raise CheckpointError(f"another checkpoint was still in progress after {vault.allowed_s:g} s") from None
            time.sleep(_LOCK_POLL_S)


def _clear_git_locks(vault: Vault) -> None:
    """Delete git's stale lock files.

    While we hold the vault's lock, they can only have been left by a git that was killed.
    """
    for stale in (
        *vault.folder.glob("trees/*/*.lock"),
        *vault.git_dir.glob("*.lock"),
        *vault.git_dir.glob("reftable/*.lock"),
    ):
        stale.unlink()


def _create(vault: Vault) -> None:
    attributes = vault.git_dir / "info" / "attributes"
    if not attributes.exists():
        vault.git("init", "--quiet", "--bare", "--template=")
        replace_file(attributes, _EXACT_BYTES)
