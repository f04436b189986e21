"""The parts of tsconfig.json that say which files belong together and what an import means."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from interlinked_harness.project.files import read_text
from interlinked_harness.syntax import jsonc

_LONGEST_CHAIN = 16


@dataclass
class TsConfig:
    references: list[Path] = field(default_factory=list)
    only_references: bool = False
    paths: dict[str, list[str]] = field(default_factory=dict)
    paths_folder: Path | None = None
    base_url: Path | None = None
    remaps_files: bool = False  # `rootDirs` or `moduleSuffixes` let an import name a file that is elsewhere


def read_tsconfig(path: Path, depth: int = 0) -> TsConfig:
    """A file that cannot be read counts as empty: tsc is the one to complain about it."""
    try:
        return _interpret(jsonc.loads(read_text(path)), path, depth)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return TsConfig()


def _interpret(document: Any, path: Path, depth: int) -> TsConfig:
    config = TsConfig()
    extends = document.get("extends", [])
    for name in [extends] if isinstance(extends, str) else extends:
        if name.startswith(".") and depth < _LONGEST_CHAIN:
            base = read_tsconfig(_beside(path, name if name.endswith(".json") else f"{name}.json"), depth + 1)
            if base.paths:
                config.paths, config.paths_folder = base.paths, base.paths_folder
            config.base_url = base.base_url or config.base_url
            config.remaps_files |= base.remaps_files
    options = document.get("compilerOptions", {})
    if "paths" in options:
        config.paths = {alias: [str(target) for target in targets] for alias, targets in options["paths"].items()}
        config.paths_folder = path.parent
    if "baseUrl" in options:
        config.base_url = _beside(path, options["baseUrl"])
    config.remaps_files |= "rootDirs" in options or "moduleSuffixes" in options
    targets = (_beside(path, reference["path"]) for reference in document.get("references", []))
    config.references = [target / "tsconfig.json" if target.is_dir() else target for target in targets]
    config.only_references = document.get("files") == [] and not document.get("include")
    return config


def _beside(path: Path, name: str) -> Path:
    return Path(os.path.normpath(path.parent / name))
