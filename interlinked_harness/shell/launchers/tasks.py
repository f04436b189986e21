"""Finds the commands that `just` and `task` would run, from a justfile or a Taskfile."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import ReadFile

_FILES = {
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml"),
}
_INERT = ("-n", "--dry", "--dry-run", "-l", "--list", "--list-all", "--summary", "--show", "-h", "--help", "--version")
_JUST_RECIPE = lazy_regex(r"^@?([\w-]++)[^:\n]*+:(?!=)(.*)((?:\n(?:[ \t]++.*|(?=\n)))*+)", re.M)
_JUST_VARIABLE = lazy_regex(r"""^(?:export )?([\w-]++) *:= *["']([^"'\n]*)["'] *$""", re.M)
_PLACEHOLDER = lazy_regex(r"\{\{\s*\.?(.{0,200}?)\s*\}\}")


class _Recipe(NamedTuple):
    needs: Sequence[str]
    scripts: Sequence[str]
    folder: str = "."


_Recipes = tuple[dict[str, _Recipe], dict[str, str]]  # with the file's variables


def task_recipes(command: Command, read_file: ReadFile, pace: Pace) -> list[Launch]:
    if command.program not in _FILES or command.remote or command.wrappers.count(command.program) > 1:
        return []
    options = Options(command.args, "-f --justfile -t --taskfile")
    if options.has(*_INERT):
        return []
    names = options.values("-f", "--justfile", "-t", "--taskfile") or map(Word, _FILES[command.program])
    text = next(filter(None, ("".join(read_file(name) or ()) for name in names)), "")
    pace.spend(len(text) // 4)
    read: Callable[[str], _Recipes] = _justfile if command.program == "just" else _taskfile
    recipes, variables = read(text)
    default = list(recipes)[:1] if command.program == "just" else ["default"]
    return [
        Launch(script=_filled(script, variables), folder=recipe.folder, took_stdin=True, in_file=True)
        for recipe in _reached([*options.operands] or default, recipes, set())
        for script in recipe.scripts
    ]


def _reached(names: Sequence[str], recipes: dict[str, _Recipe], seen: set[str]) -> Iterator[_Recipe]:
    for name in names:
        if name in recipes and name not in seen:
            seen.add(name)
            yield from _reached(recipes[name].needs, recipes, seen)
            yield recipes[name]


def _filled(script: str, variables: dict[str, str]) -> Word:
    return Word(_PLACEHOLDER.sub(lambda found: variables.get(found[1], UNKNOWN), script))


def _justfile(text: str) -> _Recipes:
    recipes = {}
    for name, needs, indented in _JUST_RECIPE.findall(text.replace("\r\n", "\n")):
        body = textwrap.dedent(indented).strip()
        if body.startswith("#!"):
            scripts = [body] if "sh" in body.partition("\n")[0] else []
        else:
            scripts = [line.lstrip("@- ") for line in body.replace("\\\n", " ").split("\n")]
        recipes[name] = _Recipe(re.findall(r"[\w-]+", needs.partition("#")[0]), scripts)
    return recipes, dict(_JUST_VARIABLE.findall(text))


def _taskfile(text: str) -> _Recipes:
    import yaml  # slow to import, and few projects have a Taskfile

    try:
        document = _mapping(yaml.safe_load(text))
    except (yaml.YAMLError, ValueError):  # and Task would not run it either
        return {}, {}
    recipes = {}
    for name, spelled in _mapping(document.get("tasks")).items():
        task = spelled if isinstance(spelled, dict) else {"cmds": spelled}
        steps = [*_listed(task.get("cmds")), *_listed(task.get("cmd"))]
        called = [*_listed(task.get("deps")), *filter(_mapping, steps)]
        needs = (each if isinstance(each, str) else _mapping(each).get("task") for each in called)
        scripts = (each if isinstance(each, str) else _mapping(each).get("cmd") for each in steps)
        recipes[name] = _Recipe(_texts(needs), _texts(scripts), str(task.get("dir", ".")))
    return recipes, {name: value for name, value in _mapping(document.get("vars")).items() if isinstance(value, str)}


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _texts(values: Iterator[object]) -> list[str]:
    return [each for each in values if isinstance(each, str)]
