"""Detects whether a project uses a tool, and from which folder."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from interlinked_harness.checks.check import Site
from interlinked_harness.core.project.files import folders_up, read_text
from interlinked_harness.core.syntax.profiles import profile_of

PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile", "tox.ini", "*requirements*.txt")
TASK_FILES = ("Makefile", "justfile", "Justfile", "Taskfile.yml", "mise.toml", ".tool-versions", "lefthook.yml")
WORKFLOWS = (".github/workflows/*.y*ml", ".gitlab-ci.yml")


@dataclass(frozen=True)
class Usage:
    """The signs that a project uses a tool.

    `locate` gives the nearest folder that configures the tool, or else the nearest that names it.
    """

    program: str  # perhaps with its subcommand, as in `ruff format`
    configs: tuple[str, ...] = ()  # files, or globs, that are the tool's own
    section: str = ""  # its table in pyproject.toml or setup.cfg
    manifests: tuple[str, ...] = ()  # files, or globs, that may name it. pre-commit's config always counts.
    mention: str = ""  # a regex for how they name it, if not by `program`
    on_path: bool = False  # no manifest can depend on it, so being installed is sign enough

    def locate(self, file: Path, tree: Path) -> Site | None:
        if found := first_in_use((self,), file.parent, tree):
            return found[1]
        return (
            Site(tree, f"{self.program} is on PATH", self.program)
            if self.on_path and shutil.which(self.program)
            else None
        )

    def configs_in(self, folder: Path) -> Iterator[Path]:
        yield from _existing(folder, self.configs)
        if self.section:
            heading = re.compile(rf"^\s*\[+(tool\.)?{re.escape(self.section)}[].-]", re.M)
            shared = _existing(folder, ("pyproject.toml", "setup.cfg"))
            yield from (path for path in shared if heading.search(read_text(path)))

    def mentions_in(self, folder: Path) -> Iterator[Path]:
        name = re.compile(rf"(?<![\w./-])(?:{self.mention or re.escape(self.program)})(?![\w./-])", re.I)
        for path in _existing(folder, (*self.manifests, ".pre-commit-config.yaml")):
            if name.search(text := read_text(path)) and name.search(re.sub(r"(?<!\S)#.*", "", text)):
                yield path
        yield from _existing(folder, (f".venv/bin/{self.program}", f"venv/bin/{self.program}"))


def first_in_use(rivals: Sequence[Usage], start: Path, tree: Path) -> tuple[Usage, Site] | None:
    for signs, verb in ((Usage.configs_in, "configures"), (Usage.mentions_in, "has")):
        for folder, usage in itertools.product(folders_up(start, tree), rivals):
            if sign := next(signs(usage, folder), None):
                because = f"{os.path.relpath(sign, tree)} {verb} {usage.program}"
                return usage, Site(folder, because, usage.program.partition(" ")[0])
    return None


def nearest(*markers: str, file: Path, tree: Path) -> Site | None:
    """Find the nearest folder at or above `file` that has one of these files."""
    for folder in folders_up(file.parent, tree):
        if marker := next(_existing(folder, markers), None):
            return Site(folder, f"there is {os.path.relpath(marker, tree)}")
    return None


def project_root_of(file: Path, tree: Path) -> Path:
    profile = profile_of(file.name)
    site = nearest(*profile.root_markers, file=file, tree=tree) if profile else None
    return site.folder if site else tree


def _existing(folder: Path, names: tuple[str, ...]) -> Iterator[Path]:
    for name in names:
        if "*" in name:
            yield from sorted(folder.glob(name))
        elif os.path.exists(f"{folder}/{name}"):
            yield folder / name
