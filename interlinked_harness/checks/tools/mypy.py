"""mypy's command line, on the targets that its config names, or else on all of the project's files."""

import configparser
import os
import random
import re
import shutil
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from interlinked_harness.checks.inspection import Inspection, Run
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage
from interlinked_harness.model.findings import Finding, NotApplicable
from interlinked_harness.project.files import folders_up, read_text
from interlinked_harness.project.listing import own_files
from interlinked_harness.syntax.profiles import PYTHON

USAGE = Usage("mypy", ("mypy.ini", ".mypy.ini"), "mypy", PYTHON_MANIFESTS)
TARGETS = "targets"  # a note

_HALTED = 2
_MOST_RETRIES = 3
_AS_TEXT = re.compile(r"^([^{\n].*?):(?:(\d+):)?[\d:]* error: (.*?)(?:  \[([\w-]+)\])?$", re.M)


class _Diagnostic(msgspec.Struct):
    file: str
    line: int
    message: str
    severity: str
    code: str | None = None


def inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if names_its_targets(inspection):
        return run(inspection, ())
    edited = edited_targets(inspection)
    if not (edited or inspection.has_deletions or TARGETS in inspection.notes):
        return NotApplicable()
    if TARGETS in inspection.notes:
        wanted = distinct_modules(dict.fromkeys((*inspection.notes[TARGETS], *edited)), inspection)
        targets = [name for name in wanted if (inspection.folder / name).is_file()]
        found = run(inspection, targets) if targets else []
    else:
        found, targets = past_obstacles(inspection, all_targets(inspection), edited)
    return found + [each for name in edited if name not in targets for each in run(inspection, [name])]


def run(inspection: Inspection, targets: Sequence[str]) -> list[Finding]:
    argv = [inspection.program("mypy", "pip install mypy"), *options(inspection), f"--cache-dir={inspection.cache}"]
    return findings_of(inspection.run([*argv, *_cache_breakers(inspection), *targets]), inspection, targets)


def options(inspection: Inspection) -> list[str]:
    chosen = ["--output=json", "--no-install-types", "--no-pretty", "--show-error-codes", "--no-color-output"]
    python = inspection.local_program("python")
    if python and os.path.dirname(python) != os.path.dirname(inspection.program("mypy", "pip install mypy")):
        chosen.append(f"--python-executable={python}")
    return chosen


def findings_of(run: Run, inspection: Inspection, targets: Collection[str]) -> list[Finding]:
    """Some releases give text for the errors that stop them, and from their daemon."""
    errors = [each for each in run.json_lines(_Diagnostic) if each.severity == "error"]
    as_text = _AS_TEXT.findall(f"{run.stdout}\n{run.stderr}")
    errors += (_Diagnostic(file, int(line or 0), text, "error", code) for file, line, text, code in as_text)
    errors = [each for each in errors if each.file != "mypy"]  # its complaints about the command line
    if run.exit_code != 0 and not errors and not (run.exit_code == 1 and "note" in run.stdout):
        raise run.unreadable()
    if "INTERNAL ERROR" in run.stdout + run.stderr:
        raise run.unreadable()
    halts = run.exit_code == _HALTED or any(each.code == "syntax" and "syntax" in each.message for each in errors)
    findings = (Finding(inspection.path_of(e.file), max(e.line, 0), e.code or "", e.message, halts) for e in errors)
    # An edit that adds an import makes mypy look at a module whose own errors are not the edit's.
    paths = set(map(inspection.path_of, targets))
    return [finding for finding in findings if halts or not targets or finding.path in paths]


def past_obstacles(inspection: Inspection, targets: list[str], edited: list[str]) -> tuple[list[Finding], list[str]]:
    """A fixture that does not parse must not cost the whole project its check. Gives the targets that are left."""
    for retries in range(_MOST_RETRIES + 2):
        found = run(inspection, targets) if targets else []
        obstacles = {inspection.argument(Path(each.path)) for each in found if each.halts}.intersection(targets)
        if not (obstacles := obstacles.difference(edited)):
            break
        targets = [name for name in targets if (name not in obstacles if retries < _MOST_RETRIES else name in edited)]
    inspection.notes[TARGETS] = targets
    return found, targets


def names_its_targets(inspection: Inspection) -> bool:
    settings = _settings(inspection.folder)
    return any(settings.get(key) for key in ("files", "packages", "modules"))


def edited_targets(inspection: Inspection) -> list[str]:
    return _not_excluded(inspection.files, inspection)


def all_targets(inspection: Inspection) -> list[str]:
    """A folder that has a config of its own is another project."""
    files = [Path(path) for path in own_files(str(inspection.folder)) if path.endswith(PYTHON)]
    folders = {folder for parent in {file.parent for file in files} for folder in folders_up(parent, inspection.folder)}
    others = {folder for folder in folders - {inspection.folder} if any(USAGE.configs_in(folder))}
    own = [file for file in files if others.isdisjoint(file.parents)]
    return distinct_modules(_not_excluded(own, inspection), inspection)


def distinct_modules(names: Collection[str], inspection: Inspection) -> list[str]:
    """mypy refuses two files that would be the same module. It prefers a stub, and so do we."""
    modules: dict[str, str] = {}
    for name in sorted(names, key=lambda name: not name.endswith(".pyi")):
        file = inspection.folder / name
        packages = (
            folder for folder in folders_up(file.parent, inspection.folder) if (folder / "__init__.py").exists()
        )
        top = [file, *packages][-1].parent
        modules.setdefault(str(file.relative_to(top).with_suffix("")).removesuffix("/__init__"), name)
    return list(modules.values())


def _cache_breakers(inspection: Inspection) -> Iterator[str]:
    """mypy trusts its cache if a file's size and whole-second mtime match, and agents edit faster than that.
    A stand-in with an odd mtime makes it compare the content."""
    for number, file in enumerate(inspection.files):
        stand_in = shutil.copyfile(file, inspection.scratch / f"{number}{file.suffix}")
        os.utime(stand_in, (0, random.randrange(1, 10**9)))
        yield from ("--shadow-file", inspection.argument(file), str(stand_in))


def _settings(folder: Path) -> Mapping[str, object]:
    """A file that cannot be read counts as empty: mypy is the one to complain about it."""
    try:
        for name in (*USAGE.configs, "pyproject.toml", "setup.cfg"):
            text = read_text(folder / name)
            if name.endswith(".toml"):
                section = tomllib.loads(text).get("tool", {}).get("mypy")
            else:
                parser = configparser.ConfigParser(interpolation=None)
                parser.read_string(text)
                section = parser["mypy"] if parser.has_section("mypy") else None
            if section is not None:
                return dict(section)
    except (tomllib.TOMLDecodeError, configparser.Error):
        pass
    return {}


def _not_excluded(files: Sequence[Path], inspection: Inspection) -> list[str]:
    """mypy checks any file that it is handed, even one that the project's own runs leave out."""
    excluded = _settings(inspection.folder).get("exclude") or []
    patterns = [str(each).strip() for each in (excluded if isinstance(excluded, list) else [excluded])]
    names = map(inspection.argument, files)
    return [name for name in names if not any(re.search(each, name.removeprefix("./")) for each in patterns)]
