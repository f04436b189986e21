"""How a manifest's dependencies differ from those that its lock file records."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any


class Drift(StrEnum):
    ADDED = "lacks {}"
    CHANGED = "was made for another version of {}"
    REMOVED = "still has {} as a dependency"


Drifts = Iterator[tuple[str, Drift]]


@dataclass(frozen=True, slots=True)
class Locked:
    """A manifest, its lock file, and a function that reads either."""

    manifest: Path
    lock: Path
    read: Callable[[Path], str]

    @property
    def member(self) -> str:
        """The manifest's folder, relative to the lock file's folder."""
        return self.manifest.parent.relative_to(self.lock.parent).as_posix()

    @property
    def root_manifest(self) -> Path:
        return self.lock.parent / self.manifest.name

    def toml(self, path: Path) -> dict[str, Any]:
        return tomllib.loads(self.read(path))


def differences(wanted: Mapping[str, object], recorded: Mapping[str, object]) -> Drifts:
    """Yield each dependency that was added, changed or removed since the lock file recorded it.

    A value of None agrees with any other.
    """
    for name, value in wanted.items():
        if name not in recorded:
            yield name, Drift.ADDED
        elif None not in (value, recorded[name]) and value != recorded[name]:
            yield name, Drift.CHANGED
    yield from ((name, Drift.REMOVED) for name in recorded if name not in wanted)


def tables(entries: object) -> list[dict[str, Any]]:
    return [each for each in entries if isinstance(each, dict)] if isinstance(entries, list) else []


def strings(entries: object) -> list[str]:
    return [each for each in entries if isinstance(each, str)] if isinstance(entries, list) else []


def versions_by_name(packages: Iterable[dict[str, Any]], spelling: Callable[[str], str] = str) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {}
    for package in packages:
        versions.setdefault(spelling(str(package.get("name"))), []).append(str(package.get("version", "")))
    return versions


def lines_by_word(text: str) -> dict[str, int]:
    """Map each name to the first line that starts with it, or has it in quotes. Names are in their `canonical` form."""
    found: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for word in re.findall(r"""(?:^\s*+|["']|dependencies\.)([@\w][\w./-]*+)""", line):
            found.setdefault(canonical(word.removesuffix(".workspace")), number)
    return found


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
