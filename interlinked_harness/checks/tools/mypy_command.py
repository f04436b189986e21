"""Reads how a project runs mypy in its own tasks and workflows. Many give `--strict` there, and not in a config."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from interlinked_harness.checks.own_runs import runs_in
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.shell.options import Options

# Only options that decide what is an error. The others choose output, caches and reports, or install packages.
_SWITCH = re.compile(r"--(?:no-)?(?:strict|warn-|(?:dis)?allow-|check-un|ignore-missing|implicit-|extra-|local-).*")
_SETTINGS = "--config-file --python-version --platform --enable-error-code --disable-error-code --follow-imports"
_MODULES = ("-p", "--package", "-m", "--module")
_VALUED = " ".join((_SETTINGS, *_MODULES, "--exclude --cache-dir --junit-xml --python-executable"))


@dataclass(frozen=True)
class OwnCommand:
    options: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()  # empty if the commands do not all name theirs plainly


def own_command(folder: Path) -> OwnCommand:
    """What the project's mypy commands amount to: the options that they share, and all of their targets.

    A pre-commit hook does not count, since it has an environment of its own, and options that make up for that.
    """
    runs = (run for run in runs_in(folder, "mypy") if run.folder == folder and not run.is_hook)
    commands = [Options(run.args, _VALUED) for run in runs]
    if not commands:
        return OwnCommand()
    first, *others = (list(_settings(each)) for each in commands)
    shared = tuple(option for option in first if all(option in each for each in others))
    targets = [_targets(each, folder) for each in commands]
    return OwnCommand(shared, tuple(target for each in targets for target in each) if all(targets) else ())


def _settings(command: Options) -> Iterator[str]:
    for name, value in command.given:
        if value is None and _SWITCH.fullmatch(name):
            yield str(name)
        elif name in _SETTINGS.split() and value and UNKNOWN not in value:
            yield f"{name}={value}"


def _targets(command: Options, folder: Path) -> list[str]:
    names_modules = any(name in _MODULES for name, _ in command.given)
    are_paths = all(UNKNOWN not in each and (folder / each).exists() for each in command.operands)
    return list(map(str, command.operands)) if are_paths and not names_modules else []
