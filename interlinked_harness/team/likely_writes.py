"""Guesses the files that a formatter, a patch or a bulk copy will write. Only reservations use these guesses."""

import os
import re
from collections.abc import Iterator

from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.touches import Touch, expand, paths_of
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute, pattern_of

# Programs that rewrite the files they are given, each with the arguments that make it do so (none: it always does).
_IN_PLACE = {
    **dict.fromkeys(("black", "isort", "rustfmt", "patch"), ()),
    **dict.fromkeys(("prettier", "biome", "gofmt"), ("--write", "-w")),
    "ruff": ("format", "--fix"),
    "eslint": ("--fix",),
    "clang-format": ("-i",),
    "git": ("checkout", "restore", "apply"),
}
PROGRAMS = (*_IN_PLACE, "cp", "rsync")

_ONLY_LOOKS = {"--check", "--diff", "--dry-run", "--stat", "--staged", "--cached", "-n"}
_PATCHED = lazy_regex(r"^\+\+\+ (?:b/)?([^\t\r\n]+)", re.M)
_PATCH_FILE = lazy_regex(r"[^\s<'\"]+\.(?:diff|patch)\b")


def likely_writes(command: Command, situation: Situation) -> list[Touch]:
    """The files that one of the call's commands will probably write."""
    return situation.derived(_by_command).get(command, []) if command.program in PROGRAMS else []


def _by_command(situation: Situation) -> dict[Command, list[Touch]]:
    found = {}
    for command in situation.effects.commands:
        if command.program in PROGRAMS and not command.remote and _ONLY_LOOKS.isdisjoint(command.args):
            paths = _in_place(command, situation) if command.program in _IN_PLACE else _copied(command, situation)
            known = (each for each in paths if UNKNOWN not in each)
            found[command] = [Touch(situation.real(each), (Operation.EDIT,), command) for each in known]
    return found


def _in_place(command: Command, situation: Situation) -> Iterator[str]:
    switches = _IN_PLACE[command.program]
    if switches and set(switches).isdisjoint(command.args[:1] if command.program == "git" else command.args):
        return
    if command.program == "patch" or command.args[:1] == ("apply",):
        for name in _PATCH_FILE.findall(situation.event.subject[:4_000])[:8]:
            text = assuming("", current_text, absolute(name, command.cwd), situation.pace)
            yield from (absolute(each, command.cwd) for each in _PATCHED.findall(text))
    for name in Options(command.args, "-c --config -i" if command.program != "clang-format" else "").operands:
        paths = paths_of(absolute(name, command.cwd), pattern_of(name, command.cwd), situation)
        files = (each for each in paths if assuming(0, regular_size, each) is not None)
        yield from (each for each in files if not _PATCH_FILE.search(each))


def _copied(command: Command, situation: Situation) -> Iterator[str]:
    """The files that a copy of many would replace. Those that it would add are left out."""
    *sources, destination = Options(command.args).operands or [Word("")]
    if not destination or not os.path.isdir(folder := absolute(destination, command.cwd)):
        return
    if not situation.tree_of(situation.real(folder)):
        return
    for source in sources:
        is_contents = source.endswith("/." if command.program == "cp" else "/")
        for top in paths_of(absolute(source, command.cwd), pattern_of(source, command.cwd), situation):
            base = top if is_contents else os.path.dirname(top.rstrip("/"))
            is_walked = os.path.isdir(top) and situation.tree_of(situation.real(top))
            copied = expand(top, "**", situation) if is_walked else [top]
            landing = (f"{folder}/{os.path.relpath(each, base)}" for each in copied)
            yield from filter(os.path.isfile, landing)
