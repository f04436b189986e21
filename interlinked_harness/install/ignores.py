"""Keeps this machine's files out of git, without changing any file that the project tracks."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import EXCLUDES_BEGIN

_OWN_FOLDER = b"""# Written by `interlinked enable`. Only the team's files belong in git.
*
!guard-rules.json
!config.json
!verify-suppressions.json
"""
_BLOCK = re.compile(rb"\n# interlinked: begin\r?\n.*?# interlinked: end\r?\n", re.S)


def ignore_own_folder(project: Project) -> None:
    own = project.folder / ".gitignore"
    if not own.exists():
        replace_file(own, _OWN_FOLDER, 0o644)


def add_ignores(project: Project, paths: Iterable[str]) -> None:
    ignore_own_folder(project)
    lines = "".join(f"/{path}\n" for path in (*paths, ".interlinked/*.local.json"))
    _set_block(project, f"\n{EXCLUDES_BEGIN}\n{lines}# interlinked: end\n".encode())


def remove_ignores(project: Project) -> None:
    """Stop hiding our files from git. `config.local.json` may hold a password, so while it exists it stays hidden."""
    own = project.folder / ".gitignore"
    may_hold_password = (project.folder / "config.local.json").exists()
    with contextlib.suppress(FileNotFoundError):
        if own.read_bytes() == _OWN_FOLDER and not may_hold_password:
            own.unlink()
    _set_block(project, b"")


def ignore_in_place(tree: Path, path: Path) -> None:
    """Hide a file in a linked worktree by a `.gitignore` beside it, unless something ignores it already.

    All trees share `info/exclude`, so a line there would also hide the person's own file in another tree.
    """
    ignore_file = path.with_name(".gitignore")
    if not (ignore_file.exists() or git.may_be_tracked(path) or git.ignored(str(tree), [str(path)])):
        replace_file(ignore_file, _ignore_text(path).encode(), 0o644)


def stop_ignoring_in_place(path: Path) -> None:
    ignore_file = path.with_name(".gitignore")
    if read_text(ignore_file) == _ignore_text(path):
        ignore_file.unlink()


def _ignore_text(path: Path) -> str:
    return f"# Written by `interlinked enable`.\n/{path.name}\n/.gitignore\n"


def _set_block(project: Project, block: bytes) -> None:
    git_dir = Path(git.git_dir(str(project.root)))
    if git_dir.is_dir():
        exclude = git_dir / "info" / "exclude"
        before = exclude.read_bytes() if exclude.exists() else b""
        after = _BLOCK.sub(lambda _: block, before) if _BLOCK.search(before) else before + block
        if after != before:
            replace_file(exclude, after, 0o644)
