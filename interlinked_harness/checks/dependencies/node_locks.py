"""Compares package.json with the lock files of npm, pnpm and Yarn."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from wcmatch import glob

from interlinked_harness.checks.dependencies.drift import Drift, Drifts, Locked, differences
from interlinked_harness.core.syntax.package_json import (
    INSTALLED,
    WORKSPACE_GLOBS,
    PackageJson,
    is_member,
    pnpm_workspaces,
    table,
)

_YAML_ENTRY = re.compile(r"""^( *+)("[^"\n]*+"|'[^'\n]*+'|[^\s:#][^:\n]*+):(?: ++(.*))?\r?$""", re.M)


def npm(locked: Locked) -> Drifts:
    lock = json.loads(locked.read(locked.lock))
    packages, key = table(lock, "packages"), "" if locked.member == "." else locked.member
    if not packages and not key:  # version 1 does not say which are direct
        yield from ((name, Drift.ADDED) for name in _wanted(locked) if name not in table(lock, "dependencies"))
    elif key in packages or (packages and _is_member(locked)):
        yield from differences(_wanted(locked), _ranges(table(packages, key)))


def pnpm(locked: Locked) -> Drifts:
    # pnpm may put a document about its own installation first.
    lock = _yaml(locked.read(locked.lock).rpartition("\n---")[2].partition("\npackages:")[0])
    importers = table(lock, "importers") or {".": lock}
    if locked.member not in importers and not _is_member(locked):
        return
    importer = table(importers, locked.member)
    recorded = table(importer, "specifiers") or {
        name: table(entry).get("specifier") for section in INSTALLED for name, entry in table(importer, section).items()
    }
    overridden = {re.sub(r"(?<=.)@.*", "", selector.rpartition(">")[2]) for selector in table(lock, "overrides")}
    overridden |= {re.sub(r"(?<=.)@.*", "", selector) for selector in table(lock, "overrides")}
    peers = PackageJson(locked.read(locked.manifest)).section("peerDependencies")  # installed too, by default
    for name, drift in differences(_wanted(locked), recorded):
        if name not in overridden and not (drift is Drift.REMOVED and name in peers):
            yield name, drift


def yarn(locked: Locked) -> Drifts:
    if not _is_member(locked):
        return
    text = locked.read(locked.lock)
    if "__metadata:" in text:
        entries = (entry for entry in _yaml(text).values() if isinstance(entry, dict))
        own = next(
            (each for each in entries if str(each.get("resolution")).endswith(f"@workspace:{locked.member}")), {}
        )
        recorded = {name: str(each).removeprefix("npm:") for name, each in table(own, "dependencies").items()}
        yield from differences(_wanted(locked), recorded)
        return
    # Yarn 1 records every range that it resolved, but not who asked for it, and no package of the workspace.
    resolved = {each.strip('"') for line in re.findall(r"^(\S.*):\r?$", text, re.M) for each in line.split(", ")}
    names = {each[0] + each[1:].partition("@")[0] for each in resolved if each}
    missing = [name for name, each in _wanted(locked).items() if each and f"{name}@{each}" not in resolved]
    own_packages = set(_workspace_names(locked)) if missing else set()
    for name in missing:
        if name not in own_packages:
            yield name, Drift.CHANGED if name in names else Drift.ADDED


def _wanted(locked: Locked) -> dict[str, str | None]:
    return _ranges(table(json.loads(locked.read(locked.manifest))))


def _ranges(package: Mapping[str, Any]) -> dict[str, str | None]:
    """Map each dependency to its version range.

    The range is None for a path, a URL or an alias, which a lock file may spell in another way.
    """
    return {
        name: None if re.search("[:/]", str(wanted)) or not wanted else str(wanted)
        for section in INSTALLED
        for name, wanted in table(package, section).items()
        if not name.startswith("//")
    }


def _workspace_globs(locked: Locked) -> list[str]:
    if locked.lock.name.startswith("pnpm"):
        return pnpm_workspaces(locked.read(locked.lock.parent / "pnpm-workspace.yaml"))
    return PackageJson(locked.read(locked.root_manifest)).workspaces


def _is_member(locked: Locked) -> bool:
    return locked.member == "." or is_member(locked.member, _workspace_globs(locked))


def _workspace_names(locked: Locked) -> Iterator[str]:
    manifests = [f"{each}/package.json" for each in _workspace_globs(locked)]
    for path in glob.iglob(manifests, root_dir=locked.lock.parent, flags=WORKSPACE_GLOBS, exclude="**/node_modules/**"):
        yield str(PackageJson(locked.read(locked.lock.parent / path)).fields.get("name"))


def _yaml(text: str) -> dict[str, Any]:
    """Parse the subset of YAML that pnpm and Yarn write: nested maps of plain values."""
    top: dict[str, Any] = {}
    open_maps = [(-1, top)]
    for indent, key, value in _YAML_ENTRY.findall(text):
        while open_maps[-1][0] >= len(indent):
            open_maps.pop()
        entry = open_maps[-1][1][key.strip("\"'")] = value.strip().strip("\"'") if value.strip() else {}
        if isinstance(entry, dict):
            open_maps.append((len(indent), entry))
    return top
