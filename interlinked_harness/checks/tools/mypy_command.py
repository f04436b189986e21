"""Reads how a project runs mypy in its own tasks and workflows. Many give `--strict` there, and not in a config."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from interlinked_harness.checks.usage import TASK_FILES, WORKFLOWS, existing
from interlinked_harness.core.project.files import read_text

PLACES = (*TASK_FILES, *WORKFLOWS, "tox.ini", "pyproject.toml", "scripts/*lint*", "scripts/check", "scripts/*type*")

_COMMAND = re.compile(
    r"""^(?![^\n]*(?:install|#)[^\n]*\bmypy\b)[^\n]*?(?<![\w.-])mypy +([\w./{$-][^\n&|;"'#>]*)""", re.M
)
# Only options that decide what is an error. The others choose output, caches and reports, or install packages.
_SWITCH = re.compile(
    r"--(?:no-)?(?:strict|warn-|(?:dis)?allow-|check-untyped|ignore-missing-imports|implicit-|extra-checks|local-partial)"
    r"[a-z-]*"
)
_WITH_A_VALUE = ("--python-version", "--platform", "--enable-error-code", "--disable-error-code", "--follow-imports")
_OWN_CONFIG = "--config-file"


@dataclass(frozen=True)
class OwnCommand:
    options: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()  # empty if the commands do not all name theirs plainly


def own_command(folder: Path) -> OwnCommand:
    """What all of the project's mypy commands have in common: their shared options, and all their targets."""
    lines = (line for path in existing(folder, PLACES) for line in _COMMAND.findall(read_text(path)))
    commands = [each for line in lines if (each := _parsed(line.replace("=", " ").split(), folder))]
    if not commands:
        return OwnCommand()
    shared = tuple(option for option in commands[0].options if all(option in each.options for each in commands))
    targets = (target for each in commands for target in each.targets)
    return OwnCommand(shared, tuple(targets) if all(each.targets for each in commands) else ())


def _parsed(words: list[str], folder: Path) -> OwnCommand | None:
    """Returns None for words that are no command of this folder, such as prose about mypy."""
    options, targets, is_plain = list(_options(words, folder)), [], True
    for before, word in zip(("", *words), words, strict=False):
        if before in (_OWN_CONFIG, "--exclude", "--cache-dir"):
            continue
        if word.startswith(("$", "{")) or word in ("-p", "-m", "\\"):
            is_plain = False
        elif not word.startswith("-") and (folder / word).exists():
            targets.append(word)
    if not (targets or words[0].startswith(("-", "$", "{"))) or "--version" in words:
        return None
    return OwnCommand(tuple(options), tuple(targets) if is_plain else ())


def _options(words: list[str], folder: Path) -> Iterator[str]:
    for word, following in zip(words, (*words[1:], ""), strict=True):
        is_config = word == _OWN_CONFIG and (folder / following).is_file()
        if _SWITCH.fullmatch(word):
            yield word
        elif is_config or (word in _WITH_A_VALUE and re.fullmatch(r"\w[\w.-]*", following)):
            yield f"{word}={following}"
