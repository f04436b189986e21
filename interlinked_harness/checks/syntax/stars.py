"""Works out which names a Python file's star imports may supply, without running any of the project's code."""

import ast
import importlib
import re
import symtable
import sys
import sysconfig
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.graph.python.outline import DYNAMIC

_MOST_MODULES = 60
# These have no source of their own name, and importing them does nothing.
_WITHOUT_SOURCE = frozenset(
    ("_collections_abc", "array", "cmath", "collections.abc", "errno", "itertools", "math", "os.path", "sys", "time")
)


@dataclass
class Supply:
    """The names that a file's star imports may define, and how far that list can be trusted."""

    names: set[str] = field(default_factory=set)
    is_whole: bool = True  # every module was read, and none makes names up
    is_sure: bool = True  # every import is relative, so neither the search path nor a version can matter


def supply_of(module: ast.Module, path: Path, inspection: Inspection) -> Supply:
    """Gather the names that the starred modules bind, following their own star imports. `__all__` is not applied."""
    supply, seen = Supply(), {path}
    waiting = [(path, star) for star in _stars_in(module)]
    while waiting:
        importer, star = waiting.pop()
        supply.is_sure &= star.level > 0
        file = _source_of(star, importer, inspection)
        if file is None and not star.level and star.module in _WITHOUT_SOURCE:
            supply.names.update(dir(importlib.import_module(star.module)))
        elif file is None or len(seen) > _MOST_MODULES:
            supply.is_whole = False
        elif file not in seen:
            seen.add(file)
            waiting += ((file, each) for each in _add_names(supply, file, inspection.text(file)))
    return supply


def _stars_in(module: ast.Module) -> list[ast.ImportFrom]:
    return [node for node in ast.walk(module) if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]


def _source_of(star: ast.ImportFrom, importer: Path, inspection: Inspection) -> Path | None:
    if star.level:
        roots = list(importer.parents[star.level - 1 : star.level])
    else:
        roots = [each for each in importer.parents if each.is_relative_to(inspection.tree)]
        roots = [each for each in roots if not (each / "__init__.py").exists()] + [inspection.tree / "src"]
        if (star.module or "").partition(".")[0] in sys.stdlib_module_names and star.module not in _WITHOUT_SOURCE:
            roots.append(Path(sysconfig.get_path("stdlib")))
        roots += (site for each in inspection.program_folders for site in each.parent.glob("lib/*/site-packages"))
    stem = (star.module or "").replace(".", "/")
    candidates = (file for root in roots for file in (root / stem / "__init__.py", root / f"{stem}.py"))
    return next(filter(Path.is_file, candidates), None)


def _add_names(supply: Supply, file: Path, text: str) -> list[ast.ImportFrom]:
    """Add what a module binds, and return its own star imports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            stars, symbols = _stars_in(ast.parse(text)), symtable.symtable(text, file.name, "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError):
        stars, symbols = [], None
    supply.names.update(each.get_name() for each in symbols or () if each.is_local() or each.is_declared_global())
    if symbols is None or DYNAMIC.search(text):
        supply.is_whole = False
        supply.names.update(re.findall(r"\w+", text))
    if file.name == "__init__.py":  # a package's modules are among its names
        supply.names.update(each.stem for each in file.parent.iterdir())
    return stars
