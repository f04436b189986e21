"""Which commands run an inline program, and what that program would do."""

from interlinked_harness.model.effects import Command, Effects
from interlinked_harness.model.pace import Pace
from interlinked_harness.shell.outputs import ReadFile
from interlinked_harness.shell.wrappers import Launch


def run_inline(command: Command, read_file: ReadFile, effects: Effects, pace: Pace) -> list[Launch]:
    """Adds the program's own effects, and returns the commands that it would start."""
    return []
