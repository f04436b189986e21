"""Follow the text of an inline program, to find what it would do."""

from collections.abc import Sequence
from functools import partial

from interlinked_harness.core.effects import Command, Construct, Effects, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.inline.constructs import UNREAD_DELETE
from interlinked_harness.shell.inline.desktop import run_applescript, run_cmd, run_powershell, run_scientific
from interlinked_harness.shell.inline.evaluator import Evaluator
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.python import read_python
from interlinked_harness.shell.inline.reader import read_program
from interlinked_harness.shell.inline.tree import Unparsed
from interlinked_harness.shell.wrappers import Launch

_SKIMMED = {"applescript": run_applescript, "powershell": run_powershell, "cmd": run_cmd, "scientific": run_scientific}
_RECURSIVE_DELETE = lazy_regex(
    r"\b(?:rmtree|remove_tree|rm_rf?|rimraf(?:Sync)?|remove_entry|rm -[a-zA-Z]{0,3}[rR][a-zA-Z]{0,3})\b"
    r"|\b(?:rm|rmdir|remove)(?:Sync)?\([^\n]{0,200}?recursive"
)


def follow(
    source: str,
    command: Command,
    language: str,
    script_file: Word | None,
    arguments: Sequence[Word],
    effects: Effects,
    pace: Pace,
) -> list[Launch]:
    """Add the program's effects, and return the commands that it would start."""
    process = Process(command, language, script_file, command.cwd)
    process.receive(arguments)
    try:
        _run(source, process, pace)
    except (Unparsed, RecursionError):
        if script_file is None and _RECURSIVE_DELETE.search(source):
            process.constructs.append(Construct(UNREAD_DELETE, command.text))
    effects.deletes += process.deletes
    effects.writes += process.writes()
    effects.constructs += process.constructs
    return process.launches


def _run(source: str, process: Process, pace: Pace) -> None:
    if skim := _SKIMMED.get(process.language):
        skim(source, process)
    else:
        read = read_python if process.language == "python" else partial(read_program, language=process.language)
        Evaluator(process, read, pace).run(source)
