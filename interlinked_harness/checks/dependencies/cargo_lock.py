"""Compares Cargo.toml with Cargo.lock."""

from collections.abc import Iterator
from typing import Any

from interlinked_harness.checks.dependencies.drift import (
    Drift,
    Drifts,
    Locked,
    differences,
    strings,
    tables,
    versions_by_name,
)
from interlinked_harness.checks.dependencies.versions import admits
from interlinked_harness.core.syntax.package_json import table

_SECTIONS = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies")


def cargo(locked: Locked) -> Drifts:
    manifest, root = locked.toml(locked.manifest), locked.toml(locked.root_manifest)
    packages = tables(locked.toml(locked.lock).get("package"))
    uses = {
        each.get("name"): dict.fromkeys(entry.partition(" ")[0] for entry in strings(each.get("dependencies")))
        for each in packages
        if "source" not in each
    }
    wanted: list[tuple[str, str]] = []
    if (name := str(table(manifest, "package").get("name"))) in uses:
        wanted += _dependencies(manifest, table(root, "workspace", "dependencies"))
        # Outside a workspace, the lock above leaves out a crate's own dev-dependencies.
        if locked.member == "." or "workspace" in root:
            yield from differences(dict.fromkeys(each for each, _ in wanted), uses[name])
    used = {each for names in uses.values() for each in names}
    wanted += _dependencies(table(manifest, "workspace"), {})
    versions = versions_by_name(packages)
    for crate, requirement in wanted:
        if crate in used and not any(admits(requirement, version, "^") for version in versions.get(crate, ())):
            yield crate, Drift.CHANGED


def _dependencies(manifest: dict[str, Any], shared: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the real name and the version requirement of each crate that the manifest depends on."""
    for holder in (manifest, *table(manifest, "target").values()):
        for section in _SECTIONS:
            for name, given in table(holder, section).items():
                entry = shared.get(name) if table(given).get("workspace") else given
                requirement = entry if isinstance(entry, str) else table(entry).get("version", "")
                yield str(table(entry).get("package", name)), str(requirement)
