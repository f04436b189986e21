"""Support Claude Code's two ways of searching: the `grep` in its shell, and its own Grep tool."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from interlinked_harness.core.project.files import Stamp, read_text, stamp_of
from interlinked_harness.core.text import count
from interlinked_harness.search.command_line import Word
from interlinked_harness.search.narrowing import narrowed
from interlinked_harness.search.programs import Program, search_by
from interlinked_harness.search.sight import VERSION_CONTROL
from interlinked_harness.search.trigrams import PassThrough
from interlinked_harness.search.view import View

_MOST_LINES, _MOST_CHARACTERS = 250, 8_000
_TIMEOUT_S = 5
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_RESTRICTS_READS = re.compile(r'"(?:deny|ask)"\s*:\s*\[(?:\s*"(?:\\.|[^"\\])*+"\s*,)*?\s*"(?:Read|Grep)')
_DEFINED = re.compile(r"^\s*(?:alias (?:-- )?(rg|grep|git)=|(?:function )?(rg|grep|git) ?(?:\(\)|\{))", re.M)
_COLOURS = re.compile(r"^alias (?:-- )?grep='grep --colou?r=auto'$", re.M)


class _Grep(Struct, forbid_unknown_fields=True):
    pattern: str
    path: str = ""
    glob: str = ""
    type: str = ""
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    after: int | None = field(default=None, name="-A")
    before: int | None = field(default=None, name="-B")
    around: int | None = field(default=None, name="-C")
    context: int | None = None
    numbers: bool = field(default=True, name="-n")
    ignores_case: bool = field(default=False, name="-i")
    multiline: bool = False
    head_limit: int = _MOST_LINES


def shell_programs(folder: Path, started_at: float) -> dict[str, Program]:
    """Work out which programs `rg`, `grep` and `git` run in Claude Code's shell, leaving out any that are in doubt.

    That shell starts from a snapshot, which has the user's aliases and may make `grep` run ugrep. Nothing says which
    snapshot belongs to a session, so all that are no older than its process must agree.
    """
    stamps = ((str(file), stamp_of(str(file))) for file in folder.glob("shell-snapshots/*.sh"))
    found = [_programs_in(file, stamp) for file, stamp in stamps if stamp and stamp.changed_ns > (started_at - 2) * 1e9]
    return dict(set.intersection(*(set(each.items()) for each in found))) if found else {}


def restricts_reading(folder: Path, root: str) -> bool:
    """Return whether Claude Code's settings restrict Read or Grep.

    If they do, its own Grep leaves out files that our answer would show.
    """
    folders = (folder, f"{root}/.claude", *_MANAGED)
    return any(
        _RESTRICTS_READS.search(read_text(file)) for each in folders for file in Path(each).glob("*settings*.json")
    )


def grep_answer(arguments: Mapping[str, Any], cwd: str, environment: Mapping[str, str], view: View, fewest: int) -> str:
    """Answer a call to Claude Code's Grep tool by running ripgrep on only the files that the index selects.

    Raises PassThrough if the tool must run the search itself.
    """
    try:
        grep = msgspec.convert(arguments, _Grep)
    except msgspec.ValidationError as error:
        raise PassThrough(str(error)) from error
    if not (program := shutil.which("rg", path=environment.get("PATH", ""))) or not program.startswith("/"):
        raise PassThrough("ripgrep is not installed")
    if re.search(r"[\s,]", re.sub(r"\{[^{} ]*\}", "", grep.glob)) or "RIPGREP_CONFIG_PATH" in environment:
        raise PassThrough("the globs or ripgrep's config are not understood")
    options, folder = _options(grep), os.path.relpath(os.path.join(cwd, grep.path), cwd)
    words = [Word(each, each) for each in (*options, "--")]
    if folder != ".":
        words.append(Word(folder, folder))
    found = narrowed(search_by(Program.RG, words), cwd, environment, view, fewest)
    command = [program, "-H", "--sort=path", *options, "--", *found.operands]
    run = subprocess.run(command, cwd=cwd, env={}, input=b"", capture_output=True, timeout=_TIMEOUT_S, check=False)
    lines = run.stdout.decode(errors="replace").split("\n")[:-1]
    if run.returncode > 1 or len(lines) > (grep.head_limit or _MOST_LINES) or len(run.stdout) > _MOST_CHARACTERS:
        raise PassThrough("ripgrep failed, or its output is too long to return in full")
    return (
        f"[interlinked:index] Searched {count(found.candidates, 'candidate file')} (from {found.total} total, "
        f"{found.candidates / max(found.total, 1):.2%} selectivity). This is not an error: the full result follows.\n\n"
    ) + _as_the_tool_prints(grep, lines, cwd)


def _options(grep: _Grep) -> list[str]:
    options = ["--hidden", "--max-columns=500", *(f"--glob=!{each}" for each in VERSION_CONTROL)]
    if grep.ignores_case:
        options.append("-i")
    if grep.multiline:
        options += ["-U", "--multiline-dotall"]
    options += [f"--{name}={value}" for name, value in (("glob", grep.glob), ("type", grep.type)) if value]
    around = grep.around if grep.context is None else grep.context
    contexts = {"A": grep.after, "B": grep.before} if around is None else {"C": around}
    content = []
    if grep.numbers:
        content.append("-n")
    content += [f"-{name}{lines}" for name, lines in contexts.items() if lines is not None]
    by_mode = {"files_with_matches": ["-l"], "count": ["-c"], "content": content}
    return [*options, *by_mode[grep.output_mode], f"--regexp={grep.pattern}"]


def _as_the_tool_prints(grep: _Grep, lines: list[str], cwd: str) -> str:
    if grep.output_mode == "files_with_matches":
        newest = sorted(lines, key=lambda name: -os.stat(f"{cwd}/{name}").st_mtime)
        return "\n".join((f"Found {count(len(lines), 'file')}", *newest)) if lines else "No files found"
    text = "\n".join(lines) or "No matches found"
    if grep.output_mode == "content":
        return text
    total = sum(int(line.rpartition(":")[2]) for line in lines)
    return f"{text}\n\nFound {count(total, 'total occurrence')} across {count(len(lines), 'file')}."


@lru_cache(maxsize=32)
def _programs_in(file: str, stamp: Stamp) -> dict[str, Program]:
    text = _COLOURS.sub("", read_text(file))
    defined = [alias or function for alias, function in _DEFINED.findall(text)]
    has_ugrep = "ARGV0=ugrep" in text
    its_own = {"rg": "ARGV0=rg" in text, "grep": has_ugrep, "git": False}
    programs = {"rg": Program.RG, "grep": Program.UGREP if has_ugrep else Program.GREP, "git": Program.GIT}
    return {name: program for name, program in programs.items() if defined.count(name) == its_own[name]}
