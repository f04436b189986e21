"""Decide which of a working tree's files belong in a checkpoint."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from interlinked_harness.checkpoints.vault import GitFailed, Vault, split_paths
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, regular_size
from interlinked_harness.core.project.locations import user_state_dir

MAX_FILE_MB = 20
GIT_ITSELF = ".git"  # among what is left out, it stands for files that git alone could have named

_RESERVED = re.compile(r"(?:^|/)\.git(?:/|$)", re.I)
_RESERVED_FOR_LINKS = re.compile(r"(?:^|/)\.gitmodules(?:/|$)", re.I)


@dataclass
class Selection:
    files: dict[str, os.stat_result] = field(default_factory=dict)
    folder_modes: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def parents(path: str) -> Iterator[str]:
    """Yield the folders above a relative path, outermost first."""
    end = path.find("/")
    while end != -1:
        yield path[:end]
        end = path.find("/", end + 1)


def folders_above(paths: Iterable[str]) -> set[str]:
    return {parent for path in paths for parent in parents(path)}


def select(vault: Vault, tree: Path, even_if_ignored: Iterable[str] = ()) -> Selection:
    selection = Selection()
    own_state = os.path.realpath(user_state_dir())
    enterable = {"": True}

    def can_enter(folder: str) -> bool:
        if folder not in enterable:
            vault.time_left()
            enterable[folder] = (
                can_enter(folder.rpartition("/")[0])
                and f"{tree}/{folder}" != own_state
                and _note_folder(selection, tree, folder)
            )
        return enterable[folder]

    for path in sorted({*_walk(vault, tree), *_tracked(vault, tree, selection), *even_if_ignored}):
        folder, _, name = path.rpartition("/")
        if not can_enter(folder):
            continue
        if name:
            _note_file(selection, tree, path)
        else:  # git lists a repository as its folder and a slash, which sorts before anything tracked inside it
            enterable[folder] = False
            selection.left_out[folder] = "a nested repository"
    return selection


def ignored(vault: Vault, tree: Path) -> list[str]:
    """List the paths that git ignores in the tree. A folder in which everything is ignored is listed as one path."""
    return [path.rstrip("/") for path in _walk(vault, tree, "--ignored", "--directory")]


def _note_folder(selection: Selection, tree: Path, folder: str) -> bool:
    """Record a folder's permissions, and return whether it really is a folder.

    A tracked path can lead through something that has since become a symlink or a file.
    """
    try:
        mode = os.lstat(f"{tree}/{folder}").st_mode
    except OSError:
        return False
    if stat.S_ISDIR(mode):
        selection.folder_modes[folder] = stat.S_IMODE(mode)
    return stat.S_ISDIR(mode)


def _note_file(selection: Selection, tree: Path, path: str) -> None:
    full = f"{tree}/{path}"
    try:
        status = os.lstat(full)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        selection.left_out[path] = "unreadable"
        return
    is_link = stat.S_ISLNK(status.st_mode)
    if not is_link and not stat.S_ISREG(status.st_mode):
        return
    if _RESERVED.search(path) or (is_link and _RESERVED_FOR_LINKS.search(path)):
        selection.left_out[path] = "a name that git reserves"
    elif status.st_size > MAX_FILE_MB * 2**20:
        selection.left_out[path] = f"over {MAX_FILE_MB} MB"
    elif not is_link and not os.access(full, os.R_OK):
        selection.left_out[path] = "unreadable"
    else:
        selection.files[path] = status


def _walk(vault: Vault, tree: Path, *options: str) -> list[str]:
    """List the tree's files with `git ls-files`, applying the user's ignore rules.

    Git is given an index that does not exist, so that `--others` covers every file.
    """
    user_git = _user_git_dir(tree)
    settings = _ignore_settings(vault, tree, user_git)
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    rule_files = [tree / settings.get("core.excludesfile", f"{config_home}/git/ignore")]
    if user_git:
        rule_files.append(user_git / read_text(user_git / "commondir").strip() / "info" / "exclude")
    rules = [f"--exclude-from={file}" for file in rule_files if regular_size(str(file)) and os.access(file, os.R_OK)]
    case = f"core.ignoreCase={settings.get('core.ignorecase', 'false')}"
    command = ["-c", case, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", *rules, *options]
    return split_paths(vault.git(*command, tree=tree, index=vault.folder / "no-index"))


def _user_git_dir(tree: Path) -> Path | None:
    folder = Path(git.git_dir(str(tree)))
    return folder if folder.is_dir() else None


def _ignore_settings(vault: Vault, tree: Path, user_git: Path | None) -> dict[str, str]:
    query = ["config", "-z", "--path", "--get-regexp", r"^core\.(excludesfile|ignorecase)$"]
    try:
        entries = split_paths(vault.git(*query, tree=tree, git_dir=user_git, user_config=True))
    except GitFailed:  # also how git says that neither is set
        return {}
    return {name: value for name, _, value in (entry.partition("\n") for entry in entries)}


def _tracked(vault: Vault, tree: Path, selection: Selection) -> list[str]:
    user_git = _user_git_dir(tree)
    try:
        return split_paths(vault.git("ls-files", "-z", tree=tree, git_dir=user_git)) if user_git else []
    except GitFailed:  # a damaged repository is when a checkpoint is needed most
        selection.left_out[GIT_ITSELF] = "git could not list the files that it tracks, so ignored ones are left out"
        return []
