"""Caches the results of the checks that look at one file at a time, keyed by content, tool and config."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.project.files import folders_up, replace_file, stamp_of

# Bounds the harm of what the key cannot see: a config outside the project, or a version manager's shim.
_LIFETIME_S = 600
_MAY_BE_CONFIG = re.compile(r"^\.|\.(toml|jsonc?|ya?ml|cfg|ini|lock|conf)$|\.config\.|rc$|^__init__")

Look = list[Finding] | NotApplicable


def remembered(program: str, inspection: Inspection, look: Callable[[], Look]) -> Look:
    """Return the cached findings for this inspection, or else call `look` and cache what it returns."""
    tool = inspection.installation.find(program)
    if tool is None:
        return look()
    entry = inspection.cache / "results" / _key(tool, inspection)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        if time.time() - entry.stat().st_mtime < _LIFETIME_S:
            return msgspec.msgpack.decode(entry.read_bytes(), type=list[Finding])
    found = look()
    if isinstance(found, list) and _key(tool, inspection) == entry.name:
        replace_file(entry, msgspec.msgpack.encode(found))
        _prune(entry.parent)
    return found


def _key(tool: str, inspection: Inspection) -> str:
    folders = {folder for file in inspection.files for folder in folders_up(file.parent, inspection.tree)}
    surroundings = sorted(each for folder in folders for each in _surroundings(folder, inspection))
    contents = [(str(file), inspection.text(file)) for file in inspection.files]
    return hashlib.sha256(repr((_stamp(tool), surroundings, contents)).encode()).hexdigest()


def _surroundings(folder: Path, inspection: Inspection) -> Iterator[str]:
    """Yield what a folder adds to the cache key: the stamps of its config files, and the other entries' names.

    Names count too: a new neighbour can turn an import from a third party's into the project's own.
    """
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            is_config = _MAY_BE_CONFIG.search(entry.name) and entry.is_file()
            is_edited = Path(entry.path) in inspection.files
            yield _stamp(entry.path) if is_config and not is_edited else entry.path


def _stamp(path: str) -> str:
    return f"{path} {stamp_of(path)}"


def _prune(folder: Path) -> None:
    for entry in folder.iterdir():
        with contextlib.suppress(OSError):
            if time.time() - entry.stat().st_mtime > _LIFETIME_S:
                entry.unlink()
