"""Runs a formatter as the project does: on the same files, from the same folder and with the same options.

The formatter rewrites private copies of the edited files, which are then compared with the originals. That way one
process handles any number of files.
"""

import glob
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from interlinked_harness.checks.check import Site
from interlinked_harness.checks.confining import run_confined
from interlinked_harness.checks.earlier_view import in_view
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.formatting import unformatted, unparsable
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.own_runs import OwnRun, runs_in
from interlinked_harness.checks.reading import failure
from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import folders_up, is_within, read_text
from interlinked_harness.shell.options import Options

SHARE_OF_WAIT = 0.1  # formatting does not change the agent's next step, so a hook waits only briefly for it
_CHECKING = ("--check", "--list-different")


@dataclass(frozen=True)
class Formatter:
    """The declaration of one formatter, such as Prettier or Black."""

    program: str
    install: str  # the command that installs it
    rewrite: str  # the command that an agent is told to run
    config_in: Callable[[Path], Path | None]
    has_rival_in: Callable[[Path], bool]  # a config alone may be left over from before the project changed formatter
    valued: str  # its options that take a value
    dropped: str  # those of the project's options that choose a mode, a cache or how much is printed
    options: tuple[str, ...]  # ours; `{scratch}` is a private folder
    syntax_error: re.Pattern[str]  # with the groups `file` and `line`
    default_operands: tuple[str, ...] = ()
    skips_git_ignored: bool = False  # it does so when it walks a folder, but not for the files that it is given
    excludes: Callable[[Path, Path, OwnRun, Options], bool] = lambda file, tree, run, options: False

    def locate(self, file: Path, tree: Path) -> Site | None:
        folders = list(folders_up(file.parent, tree))
        runs = {folder: next(runs_in(folder, self.program), None) for folder in folders}
        if not any(runs.values()) and any(map(self.has_rival_in, folders)):
            return None
        for folder, run in runs.items():
            if config := self.config_in(folder):
                return Site(folder, f"{os.path.relpath(config, tree)} configures {self.program}", self.program)
            if run:
                return Site(folder, f"{os.path.relpath(run.source, tree)} runs {self.program}", self.program)
        return None

    def covers(self, file: Path, tree: Path) -> bool:
        """Tell whether the project's own runs reach a file. The formatter's ignore files are not read for this."""
        return self._run_for(file, tree, self._runs_above(file.parent, tree)) is not None

    def inspect(self, inspection: Inspection) -> list[Finding]:
        tree, files = inspection.tree, [file for file in inspection.files if not file.is_symlink()]
        ignored = _git_ignored(files, tree) if self.skips_git_ignored else set()
        runs = {folder: self._runs_above(folder, tree) for folder in {file.parent for file in files}}
        groups: dict[OwnRun, list[Path]] = defaultdict(list)
        for file in files:
            reaching = [run for run in runs[file.parent] if run.is_hook or file not in ignored]
            if run := self._run_for(file, tree, reaching):
                groups[run].append(file)
        return [finding for run, group in groups.items() for finding in self._format(inspection, run, group)]

    def _runs_above(self, start: Path, tree: Path) -> list[OwnRun]:
        """List the runs that may reach a folder, the nearest first, and those that check before those that write."""
        folders = list(folders_up(start, tree))
        runs = [
            run
            for folder in folders
            for run in sorted(runs_in(folder, self.program), key=lambda run: set(run.args).isdisjoint(_CHECKING))
        ]
        if readable := [run for run in runs if run.is_hook or self._operands(run)]:
            return readable
        if runs:
            place = runs[0].folder if is_within(str(start), str(runs[0].folder)) else start
            operands = Options(runs[0].args, self.valued).operands
            return [
                OwnRun(runs[0].source, place, (*(each for each in runs[0].args if each not in operands), Word(".")))
            ]
        # Where each package of a workspace formats itself, nothing formats the files between them.
        top = next((folder for folder in reversed(folders) if self.config_in(folder)), tree)
        packages = (path.parent for depth in ("*", "*/*") for path in top.glob(f"{depth}/package.json"))
        if any(
            any(runs_in(each, self.program)) for each in packages if "node_modules" not in each.relative_to(top).parts
        ):
            return []
        return [OwnRun(top, top, (Word("."),))]

    def _operands(self, run: OwnRun) -> list[str]:
        """List the paths and globs that a run is given, or nothing if any of them is not known."""
        operands = Options(run.args, self.valued).operands
        if any(UNKNOWN in each for each in (str(run.folder), *operands)):
            return []
        expanded = [name for each in operands for name in _expanded(each, run.folder)]
        return expanded if any(not each.startswith("!") for each in expanded) else [*self.default_operands, *expanded]

    def _run_for(self, file: Path, tree: Path, runs: list[OwnRun]) -> OwnRun | None:
        return next(
            (
                run
                for run in runs
                if _reaches(run, file, [] if run.is_hook else self._operands(run))
                and not self.excludes(file, tree, run, Options(run.args, self.valued))
            ),
            None,
        )

    def _passed_on(self, run: OwnRun) -> Iterator[str]:
        """Yield the options of the project's own command that we should give the formatter too."""
        for name, value in Options(run.args, self.valued).given:
            if name in self.dropped.split():
                continue
            if UNKNOWN in f"{name}{value}":
                raise CannotCheck(f"{run.source.name} gives {self.program} an option whose value is not known")
            if value is None:
                yield name
            elif name.startswith("--"):
                yield f"{name}={value}"
            else:
                yield from (name, value)

    def _format(self, inspection: Inspection, run: OwnRun, files: list[Path]) -> list[Finding]:
        scratch = Path(tempfile.mkdtemp(dir=inspection.scratch))
        ours = [each.format(scratch=scratch) for each in self.options]
        argv = [inspection.program(self.program, self.install), *self._passed_on(run), *ours]

        def rewrite(view: Inspection) -> list[Finding]:
            result = run_confined(view, [*argv, *map(view.argument, view.files)], {"BLACK_CACHE_DIR": str(scratch)})
            errors = self.syntax_error.finditer(result.plain_output)
            broken = {Path(view.path_of(each["file"])): int(each["line"] or 0) for each in errors}
            if result.exit_code != 0 and broken.keys().isdisjoint(view.files):
                raise failure(result, f"check {self.program}'s config")
            findings: list[Finding] = []
            for file, copy in zip(files, view.files, strict=True):
                if copy in broken:
                    findings += unparsable(file, broken[copy])
                else:
                    findings += unformatted(inspection, file, read_text(copy), self.rewrite)
            return findings

        # Each file must be in the overlay. Any other is a symlink in the view, and leads back into the project.
        copies = {str(file): inspection.text(file).encode() for file in files}
        return in_view(
            replace(inspection, folder=run.folder, files=tuple(files), overlay=copies, scratch=scratch), rewrite
        )


def _expanded(word: Word, folder: Path) -> list[str]:
    """Expand a glob that has no quotes as `sh` does, to which `**` is no more than `*`."""
    is_the_shells = word.pattern and not word.sources  # and not our own stand-in for what `find` prints
    return (glob.glob(word.pattern or "", root_dir=folder) if is_the_shells else []) or [word]


def _reaches(run: OwnRun, file: Path, operands: list[str]) -> bool:
    """Tell whether one of the project's formatter commands would format this file."""
    name = os.path.relpath(file, run.folder)
    if not run.is_hook:
        left_out = [each[1:] for each in operands if each.startswith("!")]
        wanted = [each for each in operands if not each.startswith("!")]
        return _is_among(name, wanted, run.folder) and not _is_among(name, left_out, run.folder)
    try:
        is_chosen = all(re.search(each, name) for each in run.required)
        is_chosen = is_chosen and not any(re.search(each, name) for each in run.excluded)
    except re.error as error:
        raise CannotCheck(f"{run.source.name} has a pattern that is not valid (fix it): {error}") from error
    return is_chosen and not name.startswith("../") and _is_among(name, list(run.globs or "."), run.folder)


def _is_among(name: str, operands: list[str], folder: Path) -> bool:
    from wcmatch import glob as globs

    flags = globs.GLOBSTAR | globs.DOTGLOB | globs.BRACE | globs.EXTGLOB
    path = os.path.normpath(folder / name)
    # Node's globs read a bare `(a|b)` as a choice.
    patterns = (re.sub(r"(?<![@?!*+\\])\((?=[^()]*\|)", "@(", os.path.normpath(each)) for each in operands)
    return any(is_within(path, os.path.normpath(folder / each)) for each in operands) or any(
        globs.globmatch(name, each, flags=flags) for each in patterns
    )


def _git_ignored(files: list[Path], tree: Path) -> set[Path]:
    if not files or git.checkout_of(str(tree)) is None:
        return set()
    names = (f":(literal){file}" for file in files)
    listing = ("ls-files", "-z", "--cached", "--others", "--ignored", "--exclude-standard", "--", *names)
    return {tree / name for name in git.paths(str(tree), *listing)}
