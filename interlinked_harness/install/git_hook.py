"""Has git tell us of each new worktree, before the command that makes it returns. It needs no daemon.

The event is `post-index-change`. Unlike `post-checkout`, it also comes when an app adds a worktree with
`--no-checkout` and fills it afterwards, and git-lfs and the hook managers do not want its file for themselves.
"""

import contextlib
import re
import shlex
import sys
from pathlib import Path

from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project, user_state_dir
from interlinked_harness.core.project.worktrees import HOOK_LIST

_EVENT = "post-index-change"
_HOOK_FILE = f".git/hooks/{_EVENT}"
_MARK = "# Written by `interlinked enable`."
_MADE_FOLDER = "# Its folder was made for it.\n"
# If the person has their own hook file or hooks folder, our script gets this name, and git's config points to it.
_ASIDE = "interlinked-worktrees"
_SECTION = f"hook.{_ASIDE}"
_CONFIGURED_COMMAND = f'test ! -f .git || sh "$(git rev-parse --git-common-dir)/{_ASIDE}"'
_FIRST_WITH_CONFIGURED_HOOKS = (2, 54)


def install(project: Project) -> None:
    """Add the hook. No file of the person's is changed, nor is a folder of hooks that they have chosen."""
    own, aside = project.root / _HOOK_FILE, project.root / ".git" / _ASIDE
    if _has_room(project):
        _remove_from_config(project)
        _write(own)
        return
    _write(aside)
    if not _is_in_config(project):
        git.ask(project.root, "config", "--local", f"{_SECTION}.command", _CONFIGURED_COMMAND)
        git.ask(project.root, "config", "--local", f"{_SECTION}.event", _EVENT)


def remove(project: Project) -> None:
    own = project.root / _HOOK_FILE
    script = read_text(own)
    if _MARK in script:
        own.unlink()
    if _MADE_FOLDER in script:
        with contextlib.suppress(OSError):  # it holds other hooks by now
            own.parent.rmdir()
    _remove_from_config(project)


def is_installed(project: Project) -> bool:
    """Return True if the hook is where `install` would put it now."""
    if _has_room(project):
        return (project.root / _HOOK_FILE).exists()
    return (project.root / ".git" / _ASIDE).exists() and _is_in_config(project)


def why_not_run(project: Project) -> str:
    """Say why this machine's git would not run the hook once it is installed, if that is so."""
    if _has_room(project):
        return ""
    version = re.findall(r"\d+", git.ask(project.root, "version").decode(errors="replace"))
    if tuple(map(int, version[:2])) >= _FIRST_WITH_CONFIGURED_HOOKS:
        return ""
    return "this project has git hooks of its own, and git before 2.54 cannot run ours alongside them"


def _has_room(project: Project) -> bool:
    """Return True if git would run a hook in its usual place, and nothing of the person's is there."""
    own = project.root / _HOOK_FILE
    if own.parent.is_symlink() or own.is_symlink() or (own.exists() and _MARK not in read_text(own)):
        return False
    chosen = git.find(project.root, "config", "--get", "core.hooksPath")
    # A relative path leads to another folder in each worktree.
    return chosen is None or chosen.rstrip(b"/\n") == bytes(own.parent)


def _is_in_config(project: Project) -> bool:
    return git.find(project.root, "config", "--local", "--get", f"{_SECTION}.event") is not None


def _remove_from_config(project: Project) -> None:
    aside = project.root / ".git" / _ASIDE
    if not aside.exists():
        return
    if _is_in_config(project):
        git.ask(project.root, "config", "--local", "--remove-section", _SECTION)
    aside.unlink()


def _write(path: Path) -> None:
    values = {
        "PYTHON": shlex.quote(sys.executable),
        "STATE": shlex.quote(str(user_state_dir())),
        "COMMAND": shlex.join(isolated_python("interlinked_harness.install.worktrees")),
        "HOOK_LIST": HOOK_LIST,
    }
    template = Path(__file__).with_name("git_hook.sh").read_text()
    script = re.sub(r"@(\w+)@", lambda match: values[match[1]], template)
    if not path.parent.exists() or _MADE_FOLDER in read_text(path):
        script += _MADE_FOLDER
    if read_text(path) != script:
        replace_file(path, script.encode(errors="surrogateescape"), 0o755)
    path.chmod(0o755)
