"""mypy, on the targets that its config names, or else on the edited files."""

import configparser
import os
import random
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage
from interlinked_harness.model.findings import Finding, NotApplicable
from interlinked_harness.project.files import read_text

_CONFIG_FILES = ("mypy.ini", ".mypy.ini")
_HALTED = 2


class _Diagnostic(msgspec.Struct):
    file: str
    line: int
    message: str
    severity: str
    code: str | None = None


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    settings = _settings(inspection.folder)
    if any(settings.get(key) for key in ("files", "packages", "modules")):
        return _run(inspection, ())  # the config names its targets, so this is the project's own run
    files = [file for file in inspection.files if not _is_excluded(os.path.relpath(file, inspection.folder), settings)]
    if not files:
        return NotApplicable()
    findings = _run(inspection, files)
    if any(finding.message.startswith("Duplicate module") for finding in findings) and len(files) > 1:
        return [finding for file in files for finding in _run(inspection, [file])]
    return findings


def _run(inspection: Inspection, files: Sequence[Path]) -> list[Finding]:
    argv = [inspection.program("mypy", "pip install mypy"), "--output=json", "--no-install-types"]
    argv.append(f"--cache-dir={inspection.cache}")
    python = inspection.local_program("python")
    if python and os.path.dirname(python) != os.path.dirname(argv[0]):
        argv.append(f"--python-executable={python}")
    run = inspection.run([*argv, *_cache_breakers(inspection), *map(inspection.argument, files)])
    try:
        lines = (line for line in run.stdout.splitlines() if line.startswith("{"))
        errors = [each for line in lines if (each := msgspec.json.decode(line, type=_Diagnostic)).severity == "error"]
    except msgspec.DecodeError as error:
        raise run.unreadable() from error
    if run.exit_code != 0 and not errors:
        raise run.unreadable()
    halts = run.exit_code == _HALTED
    findings = (Finding(inspection.path_of(e.file), max(e.line, 0), e.code or "", e.message, halts) for e in errors)
    # An edit that adds an import makes mypy look at a module whose own errors are not the edit's.
    return [finding for finding in findings if halts or not files or Path(finding.path) in files]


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
        for name in (*_CONFIG_FILES, "pyproject.toml", "setup.cfg"):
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


def _is_excluded(path: str, settings: Mapping[str, object]) -> bool:
    """mypy checks any file that it is handed, even one that the project's own runs leave out."""
    excluded = settings.get("exclude") or []
    return any(re.search(str(each).strip(), path) for each in (excluded if isinstance(excluded, list) else [excluded]))


CHECKS = (
    Check(
        id="python_typecheck",
        description="mypy 1.11 or later, where it is configured or is a dependency",
        file_types=(".py", ".pyi"),
        locate=Usage("mypy", _CONFIG_FILES, "mypy", PYTHON_MANIFESTS).locate,
        inspect=_inspect,
        timeout_ms=60_000,
        whole_folder=True,
    ),
)
