"""Type-checks the workspace's packages that use an edited one, if either has Vue, Svelte or Astro components.

TypeScript's own server follows an edit into other packages, but it cannot read those components.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.check import Check, Past, Site
from interlinked_harness.checks.environments.unresolved import refuse_without_node_packages
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.tools import components, tsc
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.project.files import folders_up, is_within, read_text
from interlinked_harness.core.syntax.package_json import SECTIONS, PackageJson, is_member, pnpm_workspaces
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.graph.naming import COMPONENTS

_ID = "component_dependents"
_MOST_DEPENDENTS = 8


def _manifest(folder: Path) -> PackageJson:
    return PackageJson(read_text(folder / "package.json"))


def _members(package: Path, tree: Path) -> Iterator[Path]:
    """Yield the packages of the workspace that a package belongs to."""
    for top in list(folders_up(package, tree))[1:]:
        if patterns := pnpm_workspaces(read_text(top / "pnpm-workspace.yaml")) or _manifest(top).workspaces:
            # A real `**` would walk every node_modules.
            bounded = {each.replace("**", depth) for each in patterns for depth in ("*", "*/*") if each[:1] != "!"}
            found = {path.parent for each in bounded for path in top.glob(f"{each or '.'}/package.json")}
            names = ((each, os.path.relpath(each, top)) for each in sorted(found))
            yield top
            yield from (each for each, name in names if "node_modules" not in name and is_member(name, patterns))
            return


def _dependents(package: Path, tree: Path) -> list[Path]:
    """List the packages that use this one, at any distance, and that TypeScript's server cannot vouch for."""
    manifests = {folder: _manifest(folder) for folder in _members(package, tree)}
    needs = {folder: {name for key in SECTIONS for name in each.section(key)} for folder, each in manifests.items()}
    reached = [package] if package in manifests else []
    for used in reached:
        name = str(manifests[used].fields.get("name"))
        reached += [folder for folder in manifests if folder not in reached and name in needs[folder]]
    has_components = len(reached) > 1 and components.checker_of(package, tree)
    return [
        folder
        for folder in reached[1:]
        if components.checker_of(folder, tree) or (has_components and (folder / "tsconfig.json").exists())
    ]


def _locate(file: Path, tree: Path) -> Site | None:
    site = nearest("package.json", file=file, tree=tree)
    if site and (dependents := _dependents(site.folder, tree)):
        return Site(site.folder, f"{os.path.relpath(dependents[0], tree)} uses this package")
    return None


def _inspect(inspection: Inspection) -> list[Finding]:
    package, tree = inspection.folder, inspection.tree
    dependents = _dependents(package, tree)
    if len(dependents) > _MOST_DEPENDENTS:
        raise CannotCheck(f"more than {_MOST_DEPENDENTS} packages use this one (run the project's own type check)")

    def look(copy: Inspection) -> list[Finding]:
        return [finding for folder in dependents for finding in _errors_in(folder, copy, tree)]

    found = in_full_copy(inspection, look)
    refuse_without_node_packages(found, inspection)
    # The package's own check has the errors within it. If that is `typescript`, it has all but those in components.
    kinds = ("",) if components.checker_of(package, tree) else COMPONENTS
    return [
        structs.replace(each, check=_ID)
        for each in dict.fromkeys(found)
        if (each.halts or has_type(each.path, kinds)) and not is_within(each.path, str(package))
    ]


def _errors_in(folder: Path, copy: Inspection, tree: Path) -> list[Finding]:
    # The look back must use the configs that the first look chose, and each package has its own.
    notes = {tsc.OWNERS: copy.notes[str(folder)]} if str(folder) in copy.notes else {}
    installation = replace(copy.installation, folder=folder)
    there = replace(copy, folder=Path(f"{copy.view}{folder}"), installation=installation, notes=notes)
    found = (components.checker_of(folder, tree) or tsc.inspect)(there)
    copy.notes[str(folder)] = notes.get(tsc.OWNERS, [])
    return found if isinstance(found, list) else []


CHECKS = (
    Check(
        id=_ID,
        description="The type checkers of the workspace's packages that use the edited one",
        file_types=(*TS, *JS, *COMPONENTS),
        locate=_locate,
        needs="a workspace where this package, or one that uses it, has vue-tsc, svelte-check or `astro check`",
        inspect=_inspect,
        timeout_ms=120_000,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
