"""Finds all that a command would start: wrapped commands, inline programs, git's aliases, recipes and scripts."""

from interlinked_harness.core.effects import Command, Effects, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.inline.programs import run_inline
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.launchers.git import Aliases
from interlinked_harness.shell.launchers.make import make_recipes
from interlinked_harness.shell.launchers.tasks import task_recipes
from interlinked_harness.shell.outputs import ReadFile
from interlinked_harness.shell.own_scripts import as_executable
from interlinked_harness.shell.wrappers import launched_by


class Launches:
    """Follows the commands of one script, which may define an alias and then use it."""

    def __init__(self, effects: Effects, pace: Pace) -> None:
        self._effects, self._pace = effects, pace
        self._git_aliases = Aliases(effects, pace)

    def of(self, command: Command, name: Word, read_file: ReadFile) -> list[Launch]:
        launches = launched_by(command) + run_inline(command, read_file, self._effects, self._pace)
        launches += self._git_aliases.launches(command) + make_recipes(command, read_file, self._pace)
        launches += task_recipes(command, read_file, self._pace)
        if "/" in name and (content := read_file(name)):
            launches.append(as_executable(name, command.args, join(content)))
        return launches
