"""Read the parts of tsconfig.json that say which files belong together and how imports resolve."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax import jsonc

_LONGEST_CHAIN = 16
_INHERITED = (
    "base_url",
    "reads_javascript",
    "root_dirs",
    "module_suffixes",
    "conditions",
    "root_dir",
    "out_dir",
    "includes",
)


@dataclass
class TsConfig:
    references: list[Path] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)  # the file itself, and all that it extends
    absent: list[Path] = field(default_factory=list)  # where a config that it extends may yet appear
    only_references: bool = False
    names_its_files: bool = False
    reads_javascript: bool = False
    paths: dict[str, list[str]] = field(default_factory=dict)
    paths_folder: Path | None = None
    base_url: Path | None = None
    root_dirs: list[Path] = field(default_factory=list)
    module_suffixes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    root_dir: Path | None = None
    out_dir: Path | None = None
    includes: list[Path] = field(default_factory=list)  # the files that it lists, and the folders of its globs


def read_tsconfig(path: Path, extended_by: tuple[Path, ...] = ()) -> TsConfig:
    """Read a tsconfig, with all that it extends.

    A file that cannot be parsed counts as empty, since it is for tsc to report that.
    """
    try:
        folder = json.dumps(str((*extended_by, path)[0].parent))[1:-1]
        return _interpret(jsonc.loads(read_text(path).replace("${configDir}", folder)), path, extended_by)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return TsConfig(sources=[path])


def _interpret(document: Any, path: Path, extended_by: tuple[Path, ...]) -> TsConfig:
    config = TsConfig(sources=[path])
    extends = document.get("extends", [])
    if isinstance(extends, str):
        extends = [extends]
    for name in extends:
        places = _places_of_base(path, name)
        extended = next((each for each in places if each.is_file()), None)
        config.absent += [] if extended else places
        if extended and extended not in extended_by and len(extended_by) < _LONGEST_CHAIN:
            base = read_tsconfig(extended, (*extended_by, path))
            config.sources += base.sources
            config.absent += base.absent
            if base.paths:
                config.paths, config.paths_folder = base.paths, base.paths_folder
            for key in _INHERITED:
                setattr(config, key, getattr(base, key) or getattr(config, key))
    options = document.get("compilerOptions", {})
    if "paths" in options:
        config.paths = {alias: [str(target) for target in targets] for alias, targets in options["paths"].items()}
        config.paths_folder = path.parent
    for key, option in (("base_url", "baseUrl"), ("root_dir", "rootDir"), ("out_dir", "outDir")):
        if options.get(option):
            setattr(config, key, _beside(path, options[option]))
    config.root_dirs = [_beside(path, each) for each in options.get("rootDirs") or ()] or config.root_dirs
    config.module_suffixes = list(map(str, options.get("moduleSuffixes") or config.module_suffixes))
    config.conditions = list(map(str, options.get("customConditions") or config.conditions))
    named = (*(document.get("files") or ()), *(document.get("include") or ()))
    config.includes = [_beside(path, re.sub(r"[^/]*\*.*", "", each)) for each in named] or config.includes
    config.reads_javascript |= bool(options.get("allowJs") or options.get("checkJs"))
    config.names_its_files = bool(document.get("files") or document.get("include"))
    targets = (_beside(path, reference["path"]) for reference in document.get("references", []))
    config.references = [target / "tsconfig.json" if target.is_dir() else target for target in targets]
    config.only_references = document.get("files") == [] and not document.get("include")
    return config


def _places_of_base(path: Path, name: str) -> list[Path]:
    places = (
        [_beside(path, name)] if name.startswith((".", "/")) else [up / "node_modules" / name for up in path.parents]
    )
    return [Path(f"{place}{ending}") for place in places for ending in ("", ".json", "/tsconfig.json")]


def _beside(path: Path, name: str) -> Path:
    return Path(os.path.normpath(path.parent / name))


def with_references(*paths: Path) -> Iterator[Path]:
    """Yield these configs, each followed by the ones that it references.

    A config that has only references, and no files of its own, is left out.
    """
    pending, seen = list(paths), set()
    while pending:
        path = pending.pop(0)
        if path not in seen and path.is_file():
            seen.add(path)
            config = read_tsconfig(path)
            pending[:0] = config.references
            if not config.only_references:
                yield path
