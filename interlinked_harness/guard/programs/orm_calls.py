"""Triggers for a program that drops tables or empties a model through an ORM."""

import os
from collections.abc import Callable

from msgspec.structs import replace

from interlinked_harness.core.effects import Command, Construct
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.syntax.profiles import is_test
from interlinked_harness.guard.programs import sql
from interlinked_harness.guard.rule import Call, Trigger
from interlinked_harness.shell.inline.consoles import CONSOLES
from interlinked_harness.shell.inline.constructs import CONSOLE_SQL, ORM_WIPE
from interlinked_harness.shell.options import Options


def wiping_records(is_real_database: Callable[[Call], bool]) -> tuple[Trigger, ...]:
    """Make the triggers. `is_real_database` is asked about the command that runs the program."""

    def counts(by: Command, situation: Situation) -> bool:
        if by.program not in CONSOLES or not CONSOLES[by.program].environment_options:
            # Here `-e` gives the program, and not an environment.
            by = replace(by, args=())
        return is_real_database(Call(by, Options(by.args), situation))

    def find_call(wipe: Construct, situation: Situation) -> str | None:
        by = wipe.by
        if by is None or _is_in_committed_test(wipe, situation):
            return None
        if "prisma" in wipe.text.lower():  # its client connects where its command line does
            by = replace(by, program="prisma")
        return f"{_method(wipe)} in {wipe.file or by.text}" if counts(by, situation) else None

    def find_sql(statement: Construct, situation: Situation) -> str | None:
        by = statement.by
        return by.text if by and sql.harms(statement.text, situation.pace) and counts(by, situation) else None

    return Trigger((f"<{ORM_WIPE}>",), find_call), Trigger((f"<{CONSOLE_SQL}>",), find_sql)


def _method(wipe: Construct) -> str:
    return wipe.text.rpartition(".")[2]


def _is_in_committed_test(wipe: Construct, situation: Situation) -> bool:
    """Tell whether a test made this call before the agent edited it."""
    if wipe.file is None or not is_test(situation.name_of(situation.real(wipe.file))):
        return False
    folder, name = os.path.split(wipe.file)
    if not situation.tracks(wipe.file):
        return False
    return bool(situation.git(folder, "grep", "-lF", "-e", f".{_method(wipe)}", "HEAD", "--", f":(literal){name}"))
