"""Find the project's own npm packages, and the files that their names and subpaths resolve to."""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.package_json import SECTIONS, PackageJson, is_member, pnpm_workspaces, table
from interlinked_harness.graph.files import Files, parent_of

_ENTRY_FIELDS = ("types", "typings", "source", "module", "main")
_DEEPEST_CONDITION = 8


class Packages:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.manifest = cache(lambda folder: PackageJson(read_text(f"{folder}/package.json")))

    def around(self, folder: str) -> Iterator[str]:
        """Yield the folders at or above `folder` that have a package.json, nearest first."""
        return (up for up in self._files.folders_up(folder) if self.manifest(up).fields)

    def named(self, name: str, folder: str) -> str | None:
        """Find the folder of the project's own package that `name` means when it is imported from `folder`."""
        for up in self.around(folder):
            manifest = self.manifest(up)
            if manifest.fields.get("name") == name:
                return up
            version = next(filter(None, (manifest.section(each).get(name) for each in SECTIONS)), "")
            if version.startswith("npm:"):
                return None
            if version.startswith(("file:", "link:")):
                return os.path.normpath(f"{up}/{version[5:]}")
        return self._members.get(name)

    def entries(self, package: str, subpath: str, conditions: Collection[str]) -> list[str]:
        """List the paths that a package's subpath, such as `.` or `./a`, may resolve to, most likely first."""
        fields = self.manifest(package).fields
        if (exported := fields.get("exports")) is not None:
            has_subpaths = any(key.startswith(".") for key in table(exported))
            names = mapped(exported if has_subpaths else {".": exported}, subpath, conditions)
        else:
            names = [*(self.main_files(package) if subpath == "." else ()), subpath]
        return [os.path.normpath(f"{package}/{name}") for name in names]

    def main_files(self, package: str) -> list[str]:
        fields = self.manifest(package).fields
        return [fields[key] for key in _ENTRY_FIELDS if isinstance(fields.get(key), str)]

    @cached_property
    def _members(self) -> dict[str, str]:
        folders = sorted(map(parent_of, self._files.manifests["package.json"]))
        tops = {folder: self.manifest(folder).workspaces for folder in folders}
        tops |= {
            parent_of(each): pnpm_workspaces(read_text(each)) for each in self._files.manifests["pnpm-workspace.yaml"]
        }
        return {
            str(self.manifest(folder).fields.get("name")): folder
            for folder in folders
            for top in self._files.folders_up(parent_of(folder))
            if tops.get(top) and is_member(folder[len(top) + 1 :], tops[top])
        }


def best_match(patterns: Collection[str], specifier: str) -> tuple[str, str] | None:
    """Return the pattern that matches `specifier` most closely, and the text that its `*` stands for."""
    if specifier in patterns:
        return specifier, ""
    fitting = (
        (len(prefix), pattern, specifier[len(prefix) : len(specifier) - len(suffix)])
        for pattern in patterns
        for prefix, star, suffix in [pattern.partition("*")]
        if star and specifier.startswith(prefix) and specifier[len(prefix) :].endswith(suffix)
    )
    best = max(fitting, key=lambda each: (each[0], len(each[1])), default=None)
    return best[1:] if best else None


def mapped(targets: Mapping[str, Any], specifier: str, conditions: Collection[str]) -> list[str]:
    """List the targets that a package.json's `exports` or `imports` map gives for `specifier`.

    Targets under conditions other than ours are kept, since a bundler may use them, but come last.
    """
    match = best_match(targets, specifier)
    found = sorted(_targets(targets[match[0]], conditions, 0), key=lambda each: not each[1]) if match else ()
    return [target.replace("*", match[1]) for target, _ in found if match]


def _targets(value: Any, conditions: Collection[str], depth: int) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str):
        yield value, True
    elif isinstance(value, list | dict) and depth < _DEEPEST_CONDITION:
        branches = value.items() if isinstance(value, dict) else [("default", each) for each in value]
        for condition, inner in branches:
            for target, holds in _targets(inner, conditions, depth + 1):
                yield target, holds and condition in conditions
