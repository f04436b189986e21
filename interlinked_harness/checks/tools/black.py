"""Runs Black."""

import os
import re
import tomllib
from pathlib import Path

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.formatter import SHARE_OF_WAIT, Formatter
from interlinked_harness.checks.inspection import CannotCheck
from interlinked_harness.checks.own_runs import OwnRun
from interlinked_harness.checks.tools.ruff import FORMAT_USAGE
from interlinked_harness.core.project.files import folders_up, read_text
from interlinked_harness.core.syntax.profiles import PYTHON
from interlinked_harness.shell.options import Options

_SECTION = re.compile(r"^\s*\[tool\.black\]", re.M)
_EXCLUDED_BY_DEFAULT = r"/(\.(direnv|eggs|nox|tox|venv|vscode)|__pypackages__|_build|buck-out|build|dist|venv)/"


def _config_in(folder: Path) -> Path | None:
    return folder / "pyproject.toml" if _SECTION.search(read_text(folder / "pyproject.toml")) else None


def _excludes(file: Path, tree: Path, run: OwnRun, options: Options) -> bool:
    """Apply the patterns that Black itself applies only while it walks a folder."""
    found = next(filter(None, map(_config_in, folders_up(file.parent, tree))), None)
    config = run.folder / given if (given := options.value("--config")) else found
    name = Path("/", os.path.relpath(file, found.parent if found else tree))
    try:
        table = tomllib.loads(read_text(config) if config else "").get("tool", {}).get("black", {})
        settings = {key.replace("_", "-"): value for key, value in table.items()}

        def matches(key: str, default: str, *names: str) -> bool:
            pattern = options.value(f"--{key}") or settings.get(key, default)
            return bool(pattern) and any(re.search(pattern, each, re.X if "\n" in pattern else 0) for each in names)

        names = (str(name), *(f"{folder}/" for folder in name.parents[:-1]))
        return (
            matches("exclude", "" if run.is_hook else _EXCLUDED_BY_DEFAULT, *names)
            or any(matches(key, "", *names) for key in ("extend-exclude", "force-exclude"))
            or not (settings.get("include") == "" or matches("include", ".", str(name)))
        )
    except (tomllib.TOMLDecodeError, re.error, TypeError) as error:
        raise CannotCheck(f"Black's config cannot be read (fix it): {error}") from error


BLACK = Formatter(
    program="black",
    install="pip install black",
    rewrite="black",
    config_in=_config_in,
    has_rival_in=lambda folder: any(FORMAT_USAGE.mentions_in(folder)),
    valued=(
        "-l --line-length -t --target-version --config --exclude --extend-exclude --force-exclude --include -W "
        "--workers --required-version --enable-unstable-feature --python-cell-magics --stdin-filename --cache-dir"
    ),
    dropped="--check --diff --color -q --quiet -v --verbose -W --workers --stdin-filename --cache-dir",
    options=("--quiet", "--workers=1"),
    # Its words for this changed in 2026.
    syntax_error=re.compile(
        r"^error: cannot (?:parse[^:\n]*:|format) (?P<file>.+?\.pyi?):(?: Cannot parse[^:\n]*: )?(?P<line>\d+):", re.M
    ),
    skips_git_ignored=True,
    excludes=_excludes,
)

CHECKS = (
    Check(
        id="black_format",
        description="Black, for the lines that an edit left unformatted",
        file_types=PYTHON,
        locate=BLACK.locate,
        needs="a task or hook that runs Black; or its section in pyproject.toml, and nothing that runs `ruff format`",
        inspect=BLACK.inspect,
        setup=Setup(("pyproject.toml",)),
        timeout_ms=15_000,
        severity="warning",
        share_of_wait=SHARE_OF_WAIT,
        past=Past.OVERLAY,
    ),
)
