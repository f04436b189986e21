"""Works out which files mypy is given, and the folders from which their modules are named."""

import configparser
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.tools.mypy_command import own_command
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage
from interlinked_harness.core.project.files import Stamp, folders_up, read_text, stamp_of
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.syntax.profiles import PYTHON

USAGE = Usage("mypy", ("mypy.ini", ".mypy.ini"), "mypy", PYTHON_MANIFESTS)

_IMPORTED = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.M)


def names_its_targets(inspection: Inspection) -> bool:
    settings = _settings(inspection.folder)
    return any(settings.get(key) for key in ("files", "packages", "modules"))


def checks_unannotated_functions(folder: Path) -> bool:
    """Whether the config or the project's own command has mypy look into functions that have no types."""
    settings, options = _settings(folder), own_command(folder).options
    is_set = any(str(settings.get(key)).lower() == "true" for key in ("strict", "check_untyped_defs"))
    return is_set or "--strict" in options or "--check-untyped-defs" in options


def not_excluded(files: Iterable[Path], inspection: Inspection) -> list[str]:
    """Return the files that the project's own command reaches, and that mypy's `exclude` setting does not match.

    mypy checks any file that it is handed, even one that the project's own runs leave out.
    """
    excluded = _settings(inspection.folder).get("exclude") or []
    if not isinstance(excluded, list):
        excluded = [excluded]
    patterns = [str(each).strip() for each in excluded]
    targets = [inspection.folder / each for each in own_command(inspection.folder).targets or ["."]]
    names = (inspection.argument(file) for file in files if any(map(file.is_relative_to, targets)))
    return [name for name in names if not any(re.search(each, name.removeprefix("./")) for each in patterns)]


def own_sources(inspection: Inspection) -> list[str]:
    """List the project's Python files that mypy should check.

    A folder that has a config of its own is another project, and is left out.
    """
    files = [Path(path) for path in own_files(str(inspection.folder)) if path.endswith(PYTHON)]
    folders = {folder for parent in {file.parent for file in files} for folder in folders_up(parent, inspection.folder)}
    others = {folder for folder in folders - {inspection.folder} if any(USAGE.configs_in(folder))}
    return not_excluded((file for file in files if others.isdisjoint(file.parents)), inspection)


def bases_of(names: Collection[str], inspection: Inspection) -> list[str]:
    """Return the folders that must be on the path for the project's own imports to work, such as `src`.

    Left to guess, mypy stops at two files called conftest.py, or at a namespace package.
    """
    children: dict[Path, set[str]] = defaultdict(set)
    imported_below: dict[Path, set[str]] = defaultdict(set)
    for file in map(Path, names):
        path = str(inspection.folder / file)
        imported = _imported(path, stamp_of(path))
        for child in (file.with_suffix(""), *file.parents[:-1]):
            children[child.parent].add(child.name)
            imported_below[child.parent] |= imported
    provided, bases = set(children[Path()]), []
    for folder in sorted(children, key=lambda each: (len(each.parts), each)):
        real = inspection.folder / folder
        packages = {name for name in children[folder] if folder.name == "src" or (real / name / "__init__.py").exists()}
        wanted = (imported_below[folder] & children[folder]) | (imported_below[Path()] & packages)
        if wanted - provided and not (real / "__init__.py").exists():
            bases.append(str(folder))
            provided |= children[folder]
    return bases


def distinct_modules(names: Collection[str], bases: Collection[str]) -> list[str]:
    """Keep one file for each module name, since mypy refuses two. mypy prefers a stub, and so do we."""
    modules: dict[tuple[str, ...], str] = {}
    for name in sorted(names, key=lambda name: not name.endswith(".pyi")):
        file = Path(name)
        top = next(up for up in file.parents if str(up) in bases or not up.name.isidentifier())
        modules.setdefault(
            tuple(part for part in file.relative_to(top).with_suffix("").parts if part != "__init__"), name
        )
    return [name for module, name in modules.items() if module]


@lru_cache(maxsize=1 << 15)
def _imported(path: str, stamp: Stamp | None) -> frozenset[str]:
    return frozenset(_IMPORTED.findall(read_text(path)))


_parsed_toml = lru_cache(maxsize=4)(tomllib.loads)  # each edit asks several times


def _settings(folder: Path) -> Mapping[str, object]:
    """Read mypy's section from the first config file that has one.

    A file that cannot be read counts as empty: mypy is the one to complain about it.
    """
    try:
        for name in (*USAGE.configs, "pyproject.toml", "setup.cfg"):
            text = read_text(folder / name)
            if name.endswith(".toml"):
                section = _parsed_toml(text).get("tool", {}).get("mypy")
            else:
                parser = configparser.ConfigParser(interpolation=None)
                parser.read_string(text)
                section = parser["mypy"] if parser.has_section("mypy") else None
            if section is not None:
                return dict(section)
    except (tomllib.TOMLDecodeError, configparser.Error):
        pass
    return {}
