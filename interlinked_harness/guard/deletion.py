"""Classifies what a delete would destroy, by resolving its target and looking at what is there."""

import os
from collections.abc import Iterator
from enum import Enum

from msgspec import Struct

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Delete
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within, may_exist, real_path, real_target
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.own_things import is_own_folder
from interlinked_harness.guard.touches import expand, is_glob, split_glob
from interlinked_harness.shell.files import TRASH_TOOLS

_TEMP_ROOTS = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/private/var/folders", "/dev/shm")
_SYSTEM_PATH = lazy_regex(r"/(etc/|boot/|s?bin/|lib/|usr/(?!src/)|var/lib/(?!apt/)|var/log$)")


class Hazard(Enum):
    VITAL = "<delete vital>"  # home, system paths, the project root, its history
    UNKNOWN_TARGET = "<delete unknown>"
    WORK = "<delete work>"  # a folder of source or data, or many such files
    STATE_FILE = "<delete state>"
    WRANGLER_STATE = "<delete wrangler>"
    NODE_MODULES = "<delete node_modules>"
    LOCK_FILE = "<delete lock file>"
    PLAIN_FILE = "<delete file>"


class Loss(Struct, frozen=True):
    hazard: Hazard
    path: str
    delete: Delete

    @property
    def description(self) -> str:
        return f"{self.delete.by.text} (deletes {self.path})" if self.delete.by else f"deleting {self.path}"


def losses(delete: Delete, situation: Situation) -> Iterator[Loss]:
    """Yield what a delete would destroy. Temp files, caches and build output yield nothing."""
    found = _losses(delete, situation)
    if delete.by and delete.by.program in TRASH_TOOLS:
        # The trash gives things back, but nothing works meanwhile without the project or the home folder.
        return (loss for loss in found if loss.hazard is Hazard.VITAL and not os.path.isfile(loss.path))
    return found


def is_scratch(path: str, situation: Situation) -> bool:
    """Whether a path lies in a temp folder, or in the project's own scratch folder."""
    known, unknown, rest = path.partition(UNKNOWN)
    if not known or ".." in rest:
        return False
    situation.pace.spend(len(known) // 4)
    real = situation.real(known + unknown)
    tree = situation.tree_of(real)
    if tree is None:
        return _is_temporary(real, situation.home) and not is_within(situation.root, real)
    return real[len(tree) + 1 :].partition("/")[0] in kinds.SCRATCH_FOLDERS


def is_expendable(path: str, situation: Situation) -> bool:
    """Tell whether a path is safe to lose: scratch files, logs, caches and build output."""
    if is_scratch(path, situation):
        return True
    real = situation.real(path)
    tree = situation.tree_of(real)
    if tree is None:
        return bool(kinds.CACHES.match(os.path.basename(real))) or _outside(real, situation) is None
    names = real[len(tree) + 1 :].split("/")
    return "node_modules" in names or any(
        _is_output(real, tree, names[: at + 1], situation) for at in range(len(names))
    )


def _losses(delete: Delete, situation: Situation) -> Iterator[Loss]:
    path = delete.path
    situation.pace.spend(10 + len(path) // 4)
    if delete.remote:
        hazard = _on_another_machine(delete)
    elif UNKNOWN in path:
        hazard = _partly_unknown(delete, situation)
    elif delete.pattern and is_glob(path, delete.pattern):
        yield from _matches(delete, delete.pattern, situation)
        return
    else:
        path = real_target(path)
        hazard = _resolved(path, delete.recursive, situation)
    if hazard:
        yield Loss(hazard, path, delete)


def is_cache_or_temporary(path: str, home: str) -> bool:
    """Tell whether a real path outside the project lies in one of the user's caches or in a temp folder."""
    return (
        any(is_within(path, f"{home}/{cache}") for cache in kinds.TOOL_CACHES)
        or any(path.startswith(f"{home}/{cache}/") for cache in kinds.HOME_CACHES)
        or _is_temporary(path, home)
    )


def _is_temporary(path: str, home: str) -> bool:
    """Tell whether a path lies in a temp folder. A home folder that itself lies in a temp folder is still a home."""
    roots = (*_TEMP_ROOTS, real_path(os.environ.get("TMPDIR") or "/tmp"))
    at_home = is_within(path, home)
    return any(path.startswith(f"{root}/") and not (at_home and is_within(home, root)) for root in roots)


def _is_disposable(names: list[str]) -> bool:
    return any(kinds.CACHES.match(name) or kinds.BUILD_OUTPUT.match(name) for name in names)


def _on_another_machine(delete: Delete) -> Hazard | None:
    """Judge a delete on another machine, where there are only names to go by."""
    path = os.path.normpath(delete.path)
    if _SYSTEM_PATH.match(path):
        return Hazard.VITAL
    if path.startswith(("/tmp/", "/var/tmp/", "/var/lib/apt/lists", "/var/cache/")) or _is_disposable(
        path.split("/")[2:]
    ):
        return None
    is_state = kinds.STATE_FILES.match(os.path.basename(path))
    return Hazard.VITAL if delete.recursive or delete.pattern or is_state else None


def _partly_unknown(delete: Delete, situation: Situation) -> Hazard | None:
    """Classify a delete whose path has a part that is known only at run time, such as `$DIR/build`."""
    known, _, rest = delete.path.partition(UNKNOWN)
    folder, _, name_start = known.rpartition("/")
    names = f"{name_start}{UNKNOWN}{rest}".rstrip("/").split("/")
    if known and ".." not in names:
        inside = f"{real_path(folder or '/').rstrip('/')}/{UNKNOWN}"
        tree = situation.tree_of(inside)
        if tree is None:
            return _outside(inside, situation)
        names = [*inside[len(tree) + 1 :].split("/")[:-1], *names]
    if names[-1] == "node_modules":
        return Hazard.NODE_MODULES
    if ".." not in names and (_is_disposable(names) or "node_modules" in names):
        return None
    last = names[-1]
    is_sweeping = last == "*" or ("*" in last and kinds.SOURCE_FILES.match(last))
    is_precious = kinds.LOCK_FILES.match(last) or (kinds.STATE_FILES.match(last) and not kinds.THROWAWAY.match(last))
    return Hazard.UNKNOWN_TARGET if delete.recursive or is_sweeping or is_precious else None


def _matches(delete: Delete, pattern: str, situation: Situation) -> Iterator[Loss]:
    """Yield the loss, if any, from deleting the files that a glob matches."""
    folder, rest = split_glob(pattern)
    inside = f"{folder.rstrip('/')}/{UNKNOWN}"
    in_project = situation.tree_of(inside) is not None
    if (kinds.CACHES if in_project else kinds.LITTER).match(os.path.basename(rest)) and (
        in_project or is_within(folder, situation.home)
    ):
        return
    if not in_project and (hazard := _outside(inside, situation)):
        yield Loss(hazard, delete.path, delete)
        return
    plain: list[str] = []
    for match in expand(folder, rest, situation):
        path = real_target(match + ("/" if pattern.endswith("/") else ""))
        hazard = _resolved(path, delete.recursive, situation)
        if hazard is Hazard.PLAIN_FILE:
            plain.append(path)
        elif hazard:
            yield Loss(hazard, path, delete)
            return
    if len(plain) > 1 and (
        _is_data(plain, situation)
        or any(kinds.SOURCE_FILES.match(path) or assuming(True, situation.tracks, path) for path in plain)
    ):
        yield Loss(Hazard.WORK, f"{len(plain)} files, {plain[0]} among them", delete)


def _is_data(paths: list[str], situation: Situation) -> bool:
    """Tell whether the files that a glob matches look like someone's data.

    They do if at least two were not written by this agent, and they are either ignored by git or all that their folder
    holds.
    """
    others = [path for path in paths if not kinds.RUN_OUTPUT.match(os.path.basename(path))]
    others = [path for path in others if not kinds.DEPENDENCIES.match(path) and not situation.knows(f"wrote {path}")]
    if len(others) < 2:
        return False
    folder = os.path.dirname(others[0])
    is_all_of_it = set(paths) >= {f"{folder}/{name}" for name in os.listdir(folder) if not name.startswith(".")}
    if is_all_of_it and not assuming(False, is_own_folder, folder, situation):
        return True
    asked = b"\0".join(map(os.fsencode, others))
    ignored = assuming(asked, situation.git, folder, "check-ignore", "-z", "--stdin", stdin=asked)
    return b"\0" in (ignored or b"").rstrip(b"\0")


def _resolved(path: str, recursive: bool, situation: Situation) -> Hazard | None:
    """Classify the delete of one real path. Returns None if nothing of value is lost."""
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    if is_folder and not recursive:
        return None
    tree = situation.tree_of(path)
    if path == tree or is_within(situation.root, path) or is_within(situation.home, path):
        return Hazard.VITAL
    if tree is None:
        return _outside(path, situation)
    names = path[len(tree) + 1 :].split("/")
    for at, name in enumerate(names):
        below = names[at + 1 :]
        if name == "node_modules":
            return Hazard.NODE_MODULES if is_folder and not below else None
        if name == ".git":
            return None if path.endswith((".lock", ".swp")) else Hazard.VITAL
        if name == ".wrangler":
            return Hazard.WRANGLER_STATE if below[:1] in ([], ["state"]) else None
        if name == ".interlinked":
            return Hazard.STATE_FILE
        if assuming(False, _is_output, path, tree, names[: at + 1], situation):
            return None
    if not is_folder:
        return _file(path, recursive, situation)
    return None if assuming(False, is_own_folder, path, situation) else _folder(path)


def _is_output(path: str, tree: str, folder: list[str], situation: Situation) -> bool:
    """Tell whether `path` is disposable because it is, or lies in, `folder`: a cache or build output.

    `folder` is a path from the top of `tree`, split into names.
    """
    name = folder[-1]
    if _is_remade_database(folder):
        return situation.git(tree, "check-ignore", "--", "/".join(folder)) is not None
    if kinds.MAYBE_OUTPUT.match(name) or _is_generated(path, tree, folder):
        is_ignored = situation.git(tree, "check-ignore", "--", "/".join(folder) + "/") is not None
        return is_ignored and _is_built(path, tree, folder, situation)
    return bool(
        kinds.CACHES.match(name) or (kinds.BUILD_OUTPUT.match(name) and _is_built(path, tree, folder, situation))
    )


def _is_remade_database(names: list[str]) -> bool:
    """Whether a path is named like a database that holds a cache, or like one that the tests make."""
    if not kinds.DATABASES.match(names[-1]):
        return False
    is_for_tests = any(map(kinds.TEST_FOLDERS.match, names[:-1])) and not any(map(kinds.KEPT_FOR_TESTS.match, names))
    return is_for_tests or bool(kinds.CACHE_DATABASES.match(names[-1]))


def _is_generated(path: str, tree: str, folder: list[str]) -> bool:
    """Tell whether a folder is named like a framework's output, and deleting `path` spares any uploads in it."""
    if folder[-2:] == ["public", "assets"]:
        is_named = any(os.path.exists(os.path.join(tree, *folder[:-2], name)) for name in kinds.COMPILES_ASSETS)
    else:
        is_named = bool(kinds.GENERATED.match(folder[-1]) or kinds.GENERATED.match("/".join(folder[-2:])))
    if not is_named:
        return False
    uploads = (os.path.join(tree, *folder, name) for name in kinds.UPLOADS)
    return not any((is_within(path, each) or is_within(each, path)) and may_exist(each) for each in uploads)


def _is_built(path: str, tree: str, folder: list[str], situation: Situation) -> bool:
    """Tell whether a path in a folder that is named like build output really is build output, by asking git.

    `src/cache` and `tools/build` have the names of build output, and may well be source.
    """
    if not may_exist(path):
        return True
    relative = "/".join(folder)
    tracked = situation.git(tree, "ls-files", "-z", "--", f":(literal){relative}") or b""
    inside = os.fsencode(path[len(tree) + 1 :])
    if any(b"\0" + inside + ending in b"\0" + tracked for ending in (b"\0", b"/")):
        return False
    may_be_source = "src" in folder or any(name and b"/.git" not in name for name in tracked.split(b"\0"))
    return not may_be_source or situation.git(tree, "check-ignore", "--no-index", "--", relative) is not None


def _outside(path: str, situation: Situation) -> Hazard | None:
    return None if is_cache_or_temporary(path, situation.home) else Hazard.VITAL


def _folder(path: str) -> Hazard | None:
    try:
        with os.scandir(path) as entries:
            is_empty = next(entries, None) is None
    except OSError:
        return Hazard.WORK
    return None if is_empty or any(os.path.exists(f"{path}/{name}") for name in kinds.BUILD_MARKERS) else Hazard.WORK


def _file(path: str, recursive: bool, situation: Situation) -> Hazard | None:
    name = os.path.basename(path)
    if not may_exist(path):
        # An earlier command on the same line may put it there.
        if kinds.LOCK_FILES.match(name):
            return Hazard.LOCK_FILE
        return Hazard.WORK if recursive and kinds.WORK_FOLDERS.match(name) else None
    if kinds.LOCK_FILES.match(name) and assuming(True, situation.tracks, path):
        return Hazard.LOCK_FILE
    if kinds.STATE_FILES.match(name) and not kinds.THROWAWAY.match(name):
        return Hazard.STATE_FILE
    return None if os.path.islink(path) else Hazard.PLAIN_FILE
