"""Compares pyproject.toml with uv.lock and poetry.lock."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from interlinked_harness.checks.dependencies.drift import (
    Drift,
    Drifts,
    Locked,
    canonical,
    differences,
    strings,
    tables,
    versions_by_name,
)
from interlinked_harness.checks.dependencies.versions import admits, release
from interlinked_harness.core.syntax.package_json import table

_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[[^\]]*\])?\s*\(?([^;@)]*)")
_OTHER_SOURCES = {"git", "url", "path", "directory", "editable", "virtual"}


def uv(locked: Locked) -> Drifts:
    manifest = locked.toml(locked.manifest)
    for package in tables(locked.toml(locked.lock).get("package")):
        if locked.member in (table(package, "source").get(kind) for kind in ("editable", "virtual")):
            groups = (
                table(package, "metadata").get("requires-dist"),
                *table(package, "metadata", "requires-dev").values(),
            )
            entries = [entry for group in groups for entry in tables(group)]
            recorded = _bounds((str(each.get("name")), str(each.get("specifier", ""))) for each in entries)
            recorded |= {str(each.get("name")): None for each in entries if not _OTHER_SOURCES.isdisjoint(each)}
            is_dynamic = any("dependencies" in each for each in strings(table(manifest, "project").get("dynamic")))
            for name, drift in differences(_bounds(_requirements(manifest)), recorded):
                if name != package.get("name") and not (is_dynamic and drift is not Drift.ADDED):
                    yield name, drift


def poetry(locked: Locked) -> Drifts:
    """Yield the dependencies that poetry.lock lacks, or has at a version that does not fit.

    The lock does not say which packages are direct dependencies, so one that was removed is not noticed.
    """
    if locked.member != ".":
        return
    manifest = locked.toml(locked.manifest)
    versions = versions_by_name(tables(locked.toml(locked.lock).get("package")), canonical)
    own = {
        "python",
        *(canonical(str(table(manifest, *keys).get("name"))) for keys in (("project",), ("tool", "poetry"))),
    }
    for name, wanted in (*_requirements(manifest, conditional=False), *_poetry_requirements(manifest)):
        if name in own:
            continue
        if name not in versions:
            yield name, Drift.ADDED
        elif not any(admits(wanted, version, "==") for version in versions[name]):
            yield name, Drift.CHANGED


def _requirements(manifest: dict[str, Any], *, conditional: bool = True) -> Iterator[tuple[str, str]]:
    lists = (
        table(manifest, "project").get("dependencies"),
        *table(manifest, "project", "optional-dependencies").values(),
        *table(manifest, "dependency-groups").values(),
        table(manifest, "tool", "uv").get("dev-dependencies"),
    )
    for each in (each for entries in lists for each in strings(entries) if conditional or ";" not in each):
        if match := _REQUIREMENT.match(each):
            yield canonical(match[1]), match[2]


def _poetry_requirements(manifest: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the name and version constraint of each unconditional dependency under `tool.poetry`.

    One with a condition is skipped, since the lock leaves it out when the condition cannot hold.
    """
    settings = table(manifest, "tool", "poetry")
    for holder in (settings, *table(settings, "group").values()):
        for name, entry in (table(holder, "dependencies") | table(holder, "dev-dependencies")).items():
            if not isinstance(entry, list) and {"python", "markers"}.isdisjoint(table(entry)):
                yield canonical(name), entry if isinstance(entry, str) else str(table(entry).get("version", ""))


def _bounds(requirements: Iterable[tuple[str, str]]) -> dict[str, set[str] | None]:
    """Map each package to its version bounds, normalised because uv reorders and respells them."""
    bounds: dict[str, set[str]] = defaultdict(set)
    for name, specifier in requirements:
        pairs = re.findall(r"([<>=!~]+)\s*([^,\s]+)", specifier)
        bounds[name].update(f"{operator}{(*release(version), 0, 0, 0)[:4]}" for operator, version in pairs)
    return dict(bounds)
