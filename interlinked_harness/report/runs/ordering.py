"""Works out what a call's other commands did to the code before and after its tests ran.

The timeline sees only the start and the end of a call, so the order within it has to come from the commands.
"""

import os
from collections.abc import Iterable, Sequence

from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Write
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within, real_place
from interlinked_harness.effects.planned_writes import only_reads
from interlinked_harness.report.code_files import is_named_like_code
from interlinked_harness.report.runs.commands import invocation_of, is_git
from interlinked_harness.shell.options import Options

FILTERS = ("grep", "egrep", "rg", "head", "sed", "awk", "cut", "sort", "uniq", "wc")

_SCRATCH = ("/dev/", "/tmp/", "/private/tmp/", "/var/folders/", "/private/var/folders/")
_NAME_WHAT_THEY_CHANGE = ("tee", "rm", "mv", "cp", "touch", "mkdir", *FILTERS)
_ONLY_CHECK = ("mypy", "dmypy", "pyright", "basedpyright", "pyrefly", "flake8", "pylint", "shellcheck", "svelte-check")
_CHECK_UNLESS_FIXING = ("ruff", "ty", "eslint", "oxlint", "biome", "golangci-lint")
_FIXING = ("--fix", "--fix-only", "--unsafe-fixes", "--add-noqa", "--write", "--apply", "-w")
_FORMATTERS = ("black", "prettier", "gofmt", "rustfmt", "oxfmt")  # a change of layout leaves a test run current


class Surroundings:
    """The commands of one call, as they stand around its test runs."""

    def __init__(self, effects: Effects, cwd: str) -> None:
        self._effects, self._tree = effects, git.checkout_of(real_place(cwd)) or real_place(cwd)
        self._launchers = {each.parent for each in effects.commands}

    def may_change_code(self, commands: Iterable[Command]) -> bool:
        return any(map(self._may_change_code, commands))

    def puts_back(self, before: Sequence[Command], after: Sequence[Command], *, in_doubt: bool) -> bool:
        """Whether a file that `before` writes is then put back by `after`, as in a check that a test can fail."""
        written = {each.path for each in self._writes_by(before)}
        later = (each for each in self._writes_by(after) if each.path in written)
        is_by_git = bool(written) and any(is_git(each, "checkout", "restore", "stash") for each in after)
        return is_by_git or any(in_doubt or each.origin for each in later)

    def _may_change_code(self, command: Command) -> bool:
        removed = (each.path for each in self._effects.deletes if each.by is command)
        moved = (each.origin for each in self._effects.writes if each.by is command and each.moves and each.origin)
        if self._writes_by([command]) or any(map(self._is_code, (*removed, *moved))):
            return True
        # What a launcher such as `uv run` starts is among the commands too, and is judged by itself.
        is_known = command in self._launchers or command.program in _NAME_WHAT_THEY_CHANGE or invocation_of(command)
        return not (is_known or only_reads(command) or is_git(command, "commit") or _only_checks(command))

    def _writes_by(self, commands: Sequence[Command]) -> list[Write]:
        writes = (each for each in self._effects.writes if each.by in commands and self._is_code(each.path))
        # What `tee` or a redirect keeps of the tests' own output is a log, whatever its name.
        return [each for each in writes if each.by and not _is_a_log(each.by)]

    def _is_code(self, path: str) -> bool:
        real = path if UNKNOWN in path else real_place(path)
        is_scratch = real.startswith(_SCRATCH) and not is_within(real, self._tree)
        return not is_scratch and is_named_like_code(os.path.relpath(real, self._tree))


def _is_a_log(writer: Command) -> bool:
    return invocation_of(writer) is not None or (writer.program == "tee" and any(map(invocation_of, writer.upstream())))


def _only_checks(command: Command) -> bool:
    program, options = command.program, Options(command.args)
    if program in _CHECK_UNLESS_FIXING:
        return not options.has(*_FIXING)
    if program in ("tsc", "vue-tsc", "tsgo"):
        return options.has("--noEmit")
    if program in ("go", "cargo"):
        return command.args[:1] in (("vet",), ("check",), ("clippy",), ("fmt",)) and not options.has("--fix")
    return program in _ONLY_CHECK or program in _FORMATTERS
