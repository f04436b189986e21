"""Lets a TypeScript server see through a workspace package's built declarations to its source.

A package whose `types` point into `dist/` looks unchanged to its users until it is built again. So the server is shown
each such declaration file as a module that only passes on the exports of its source.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from interlinked_harness.graph.javascript.tsconfig import with_references
from interlinked_harness.graph.javascript.workspace import package_of, source_of

_HAS_DEFAULT = re.compile(r"^\s*export\s+(?:default\b|(?:type\s*)?\{[^}]*\bdefault\s*[,}])", re.M)
_SOURCE_ENDING = re.compile(r"\.([cm]?)tsx?$")


class StandIns:
    def __init__(self, tree: Path) -> None:
        self.sources: dict[str, str] = {}  # by declaration file
        self._tree = tree

    def add(self, config: str, files: Iterable[str]) -> None:
        """Take in the built declarations of other packages among a project's files."""
        # The compiler leads from a referenced project's source back to its declarations, which would make a circle.
        own = {package_of(each, self._tree) for each in with_references(Path(config))}
        self.sources |= {
            path: source
            for path in files
            if path not in self.sources and (source := source_of(path, self._tree))
            if package_of(Path(path), self._tree) not in own
        }

    def packages_behind(self, files: Iterable[str]) -> set[Path]:
        return {package_of(Path(path), self._tree) for path in self.sources.keys() & files}

    def texts(self, texts: Mapping[str, str]) -> dict[str, str]:
        """The text of each stand-in, given those of the sources."""
        return {path: _passing_on(path, source, texts.get(source, "")) for path, source in self.sources.items()}


def _passing_on(declaration: str, source: str, text: str) -> str:
    specifier = _SOURCE_ENDING.sub(r".\1js", os.path.join(".", os.path.relpath(source, os.path.dirname(declaration))))
    default = f"export {{ default }} from {specifier!r};\n" if _HAS_DEFAULT.search(text) else ""
    return f"export * from {specifier!r};\n{default}"
