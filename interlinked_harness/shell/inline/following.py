"""Follow the text of an inline program, to find what it would do."""

import contextlib
from functools import partial

from interlinked_harness.core.effects import Command, Construct, Effects
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.inline.consoles import Program
from interlinked_harness.shell.inline.constructs import UNREAD_DELETE
from interlinked_harness.shell.inline.desktop import run_applescript, run_scientific
from interlinked_harness.shell.inline.elixir import run_elixir
from interlinked_harness.shell.inline.evaluator import Evaluator
from interlinked_harness.shell.inline.own_databases import is_set_to_throwaway
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.python import read_python
from interlinked_harness.shell.inline.reader import read_program
from interlinked_harness.shell.inline.tree import Unparsed
from interlinked_harness.shell.launch import Launch

_SKIMMED = {"applescript": run_applescript, "elixir": run_elixir, "scientific": run_scientific}
_RECURSIVE_DELETE = lazy_regex(
    r"\b(?:rmtree|remove_tree|rm_rf?|rimraf(?:Sync)?|remove_entry|rm -[a-zA-Z]{0,3}[rR][a-zA-Z]{0,3})\b"
    r"|\b(?:rm|rmdir|remove)(?:Sync)?\([^\n]{0,200}?recursive"
)


def follow(program: Program, command: Command, effects: Effects, pace: Pace) -> list[Launch]:
    """Add the program's effects, and return the commands that it would start."""
    process = Process(command, program.language, program.file, command.cwd)
    process.receive(program.arguments)
    process.is_console, process.environment_options = program.is_console, program.environment_options
    process.is_pointed_at_throwaway = is_set_to_throwaway(command.env.items())
    try:
        _run(program.source, process, pace)
    except (Unparsed, RecursionError):
        if program.file is None and _RECURSIVE_DELETE.search(program.source):
            process.constructs.append(Construct(UNREAD_DELETE, command.text))
        if program.is_console:  # a console goes on after a line that it cannot read
            for line in program.source.splitlines():
                with contextlib.suppress(Unparsed, RecursionError):
                    _run(line, process, pace)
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
