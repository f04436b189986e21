"""Rewrite a command line so that each of its searches is narrowed."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from interlinked_harness.core.project.files import read_text, real_place
from interlinked_harness.search.command_line import Plain, Word, commands_in
from interlinked_harness.search.narrowing import TooBroad, narrowed
from interlinked_harness.search.programs import Program, search_by
from interlinked_harness.search.trigrams import PassThrough
from interlinked_harness.search.view import View

_LONGEST_LINE = 60_000  # the kernel takes 128 KB as one argument, and an agent adds its own quoting
# What may come before a search. Whether these write is for the guard to say.
_CHANGE_NOTHING = ("rg", "grep", "git", "echo", "head", "tail", "wc", "sort", "uniq", "cut", "ls", "cat", "pwd", "true")
_CHANGE_A_SEARCH = ("GREP_OPTIONS", "POSIXLY_CORRECT", "CDPATH", "GIT_DIR", "GIT_WORK_TREE")
_NO_NAMES = {Program.RG: ("-I", "--no-filename")}


@dataclass(frozen=True)
class Shell:
    environment: Mapping[str, str]
    programs: Mapping[str, Program]  # by the first word of a command; those that are in doubt are left out


def rewritten(line: str, cwd: str, shell: Shell, view: View, fewest_files: int) -> str:
    """Return the command line with its searches narrowed. Raises PassThrough if none of them can be."""
    if any(name in _CHANGE_A_SEARCH or name.endswith("_PATHSPECS") for name in shell.environment):
        raise PassThrough("a variable changes how searches work")
    parts, position, why_not = [], 0, PassThrough("it has no search")
    commands = commands_in(line)
    for command, following in zip(commands, [*(each.after for each in commands[1:]), ""], strict=True):
        name = command.texts[0]
        if any(each.startswith("--output") for each in command.texts):
            break
        if name == "cd" and command is commands[0] and following == "&&":
            cwd = _entered(command, cwd)
        elif name in shell.programs and command.after != "|":
            try:
                new = _narrowed(command, cwd, shell, view, fewest_files)
                parts.append(line[position : command.start])
                if command.start:
                    parts.append(" ")
                parts.append(new)
                position = command.end
            except PassThrough as error:
                why_not = why_not if isinstance(why_not, TooBroad) else error
        elif name not in _CHANGE_NOTHING:
            break
    if not parts or sum(map(len, parts)) > _LONGEST_LINE:
        raise why_not
    return "".join((*parts, line[position:]))


def _entered(command: Plain, cwd: str) -> str:
    words = [each.value for each in command.words()]
    folder = os.path.normpath(os.path.join(cwd, words[-1]))
    if len(words) != 2 or words[1].startswith("-") or real_place(folder) != folder:
        raise PassThrough("it changes to a folder that is not known")
    return folder


def _narrowed(command: Plain, cwd: str, shell: Shell, view: View, fewest_files: int) -> str:
    first, *arguments = command.words()
    start, program = [first.written], shell.programs[first.value]
    if program is Program.GIT:
        if not arguments or arguments.pop(0).value != "grep":
            raise PassThrough("it has no search")
        start.append("grep")
    search = search_by(program, arguments)
    if program is Program.RG and not search.has("--no-config"):
        search.options[:0] = _configured(shell.environment.get("RIPGREP_CONFIG_PATH", ""), cwd)
    operands = narrowed(search, cwd, shell.environment, view, fewest_files).operands
    # A program that is given one file does not print its name.
    if program is not Program.GIT and not search.has(*_NO_NAMES.get(program, ("-h", "--no-filename"))):
        start.append("-H")
    words = [*start, *search.kept]
    if program is Program.GIT and not search.has_dashes:
        words.append("--")
    return " ".join((*words, shlex.join(operands), *command.redirects))


def _configured(file: str, cwd: str) -> list[tuple[str, str]]:
    lines = (line.strip() for line in read_text(os.path.join(cwd, file)).splitlines()) if file else ()
    words = [Word(each, each) for each in ("pattern", *lines) if each and not each.startswith("#")]
    search = search_by(Program.RG, words)
    if search.paths or search.has_dashes or search.has("-e", "--regexp"):
        raise PassThrough("ripgrep's config names a pattern or a path")
    return search.options
