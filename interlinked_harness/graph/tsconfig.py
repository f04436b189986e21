"""The parts of tsconfig.json that say which files belong together and what an import means."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from interlinked_harness.project.files import read_text
from interlinked_harness.syntax import jsonc

_LONGEST_CHAIN = 16


@dataclass
class TsConfig:
    references: list[Path] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)  # the file itself, and all that it extends
    only_references: bool = False
    names_its_files: bool = False
    reads_javascript: bool = False
    paths: dict[str, list[str]] = field(default_factory=dict)
    paths_folder: Path | None = None
    base_url: Path | None = None
    remaps_files: bool = False  # `rootDirs` or `moduleSuffixes` let an import name a file that is elsewhere


def read_tsconfig(path: Path, depth: int = 0) -> TsConfig:
    """A file that cannot be read counts as empty: tsc is the one to complain about it."""
    try:
        return _interpret(jsonc.loads(read_text(path)), path, depth)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return TsConfig(sources=[path])


def _interpret(document: Any, path: Path, depth: int) -> TsConfig:
    config = TsConfig(sources=[path])
    extends = document.get("extends", [])
    for name in [extends] if isinstance(extends, str) else extends:
        if depth < _LONGEST_CHAIN and (extended := _extended(path, name)):
            base = read_tsconfig(extended, depth + 1)
            config.sources += base.sources
            if base.paths:
                config.paths, config.paths_folder = base.paths, base.paths_folder
            config.base_url = base.base_url or config.base_url
            config.remaps_files |= base.remaps_files
            config.reads_javascript |= base.reads_javascript
    options = document.get("compilerOptions", {})
    if "paths" in options:
        config.paths = {alias: [str(target) for target in targets] for alias, targets in options["paths"].items()}
        config.paths_folder = path.parent
    if "baseUrl" in options:
        config.base_url = _beside(path, options["baseUrl"])
    config.remaps_files |= "rootDirs" in options or "moduleSuffixes" in options
    config.reads_javascript |= bool(options.get("allowJs") or options.get("checkJs"))
    config.names_its_files = bool(document.get("files") or document.get("include"))
    targets = (_beside(path, reference["path"]) for reference in document.get("references", []))
    config.references = [target / "tsconfig.json" if target.is_dir() else target for target in targets]
    config.only_references = document.get("files") == [] and not document.get("include")
    return config


def _extended(path: Path, name: str) -> Path | None:
    places = (
        [_beside(path, name)] if name.startswith((".", "/")) else [up / "node_modules" / name for up in path.parents]
    )
    files = (Path(f"{place}{ending}") for place in places for ending in ("", ".json", "/tsconfig.json"))
    return next((file for file in files if file.is_file()), None)


def _beside(path: Path, name: str) -> Path:
    return Path(os.path.normpath(path.parent / name))


def with_references(*paths: Path) -> Iterator[Path]:
    """Each config that has files of its own, followed by those that it refers to."""
    pending, seen = list(paths), set()
    while pending:
        path = pending.pop(0)
        if path not in seen and path.is_file():
            seen.add(path)
            config = read_tsconfig(path)
            pending[:0] = config.references
            if not config.only_references:
                yield path
