"""Let other accounts use a checkout that one account has enabled, and keep that account's files from them."""

import contextlib
import os
import pwd
import stat
from pathlib import Path

from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project.locations import Project

_FOR_EVERYONE = (".gitignore", "guard-rules.json", "config.json", "verify-suppressions.json")


def refuse_if_anothers(project: Project) -> None:
    """Raise Refused if the folder that `enable` would write to belongs to another account."""
    if project.folder.exists():
        place, is_ours = project.folder, not is_anothers(project)
    else:
        place, is_ours = project.root, os.access(project.root, os.W_OK) or _owner(project.root) == os.geteuid()
    if not is_ours:
        raise Refused(
            f"{place} belongs to the account {_name_of(_owner(place))}, and only one account can enable a checkout. "
            "Work in a clone of your own, or turn on just the guard here with: interlinked enable --scope user"
        )


def is_anothers(project: Project) -> bool:
    try:
        return _owner(project.folder) != os.geteuid()
    except OSError:
        return False


def is_private_to_another(file: Path) -> bool:
    try:
        return _owner(file) != os.geteuid() and not os.access(file, os.R_OK)
    except OSError:
        return False


def share_only_team_files(project: Project) -> None:
    """Make everything in `.interlinked` private, except the committed files that other accounts' git must read.

    The first release made the whole folder private. Such a folder is given the permissions of the project around it.
    """
    for entry in project.folder.iterdir():
        if entry.name not in _FOR_EVERYONE and not entry.is_symlink():
            with contextlib.suppress(OSError):  # it has just gone, or it is another account's
                entry.chmod(stat.S_IMODE(entry.stat().st_mode) & ~0o077)
    if stat.S_IMODE(project.folder.stat().st_mode) == 0o700:
        project.folder.chmod(0o700 | project.root.stat().st_mode & (stat.S_ISGID | 0o075))


def _owner(path: Path) -> int:
    return path.stat().st_uid


def _name_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"with the id {uid}"
