"""Reads how a project itself runs a tool: in its scripts, tasks, hooks and workflows. Nothing is run to find out."""

import contextlib
import glob
import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from interlinked_harness.core.effects import Word
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.core.project.files import read_text
from interlinked_harness.shell.interpreter import shell_effects
from interlinked_harness.shell.nodes import TooComplex

_MAKE_VARIABLE = re.compile(r"^(?:export )?(\w+)[ \t]*[:?]*=[ \t]*(.*)", re.M)
_PLACEHOLDER = re.compile(r"\$?\{\{.*?\}\}|(?<!\$)\{(?:\w+_files|files|posargs|args)(?::([^{}]*))?\}")
# The kinds of file that pre-commit's `types` name, where the name is not the extension.
_TAGS = {"javascript": "[cm]?js", "ts": "[cm]?ts", "markdown": "md", "yaml": "ya?ml", "python": "py"}


class OwnRun(Struct, frozen=True):
    """One command by which the project itself runs a tool."""

    source: Path  # the file that has the command
    folder: Path
    args: tuple[Word, ...]
    is_hook: bool = False  # it is given the changed files, which the rest of these fields choose from
    globs: tuple[str, ...] = ()
    required: tuple[str, ...] = ()  # regexes
    excluded: tuple[str, ...] = ()  # regexes


def runs_in(folder: Path, program: str) -> Iterator[OwnRun]:
    """Yield the runs of a program that the files of one folder declare."""
    for pattern in _READERS:
        for name in sorted(glob.glob(pattern, root_dir=folder)):
            if program in (text := read_text(folder / name)):
                yield from _runs(pattern, folder / name, folder, text, program)


@lru_cache(maxsize=256)
def _runs(pattern: str, source: Path, folder: Path, text: str, program: str) -> list[OwnRun]:
    found: list[OwnRun] = []
    # A file that cannot be parsed, or that has the wrong shape, does not run anything for the project either.
    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError, TooComplex):
        for script, run in _READERS[pattern](text, OwnRun(source, folder, ())):
            if program in script:
                plain = _PLACEHOLDER.sub(lambda match: match[1] or "$unknown", script)
                commands = shell_effects(plain, str(run.folder), Pace(Place.KILLABLE), {}).commands
                own = (each for each in commands if each.program == program and not each.remote)
                found += (structs.replace(run, folder=Path(each.cwd), args=each.args) for each in own)
    return [run for run in found if {"--version", "--help"}.isdisjoint(run.args)]


_Scripts = Iterator[tuple[str, OwnRun]]


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in _children(value):
        yield from _strings(each)


def _document(text: str) -> Any:
    import yaml  # few projects need it here, and it is slow to load

    with contextlib.suppress(ValueError):
        return json.loads(text)
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError from error


def _package(text: str, run: OwnRun) -> _Scripts:
    manifest = json.loads(text)
    yield from ((script, run) for script in _strings(manifest.get("scripts")))
    yield from _staged(manifest.get("lint-staged") or manifest.get("nano-staged") or {}, run)


def _staged(tasks: dict[str, Any], run: OwnRun) -> _Scripts:
    for pattern, scripts in tasks.items():
        hook = structs.replace(run, is_hook=True, globs=(pattern if "/" in pattern else f"**/{pattern}",))
        yield from ((script, hook) for script in _strings(scripts))


def _pyproject(text: str, run: OwnRun) -> _Scripts:
    tools = tomllib.loads(text).get("tool", {})
    tables = (*tools.values(), *tools.get("hatch", {}).get("envs", {}).values())
    runners = (table for table in tables if table is not tools.get("poetry"))  # its scripts are entry points
    yield from ((script, run) for script in _strings([[each.get("scripts"), each.get("tasks")] for each in runners]))


def _recipes(text: str, run: OwnRun) -> _Scripts:
    """Yield the indented lines of a Makefile or justfile, with its plain variables filled in."""
    text = text.replace("\\\n", " ")
    values = dict(_MAKE_VARIABLE.findall(text))
    for line in re.findall(r"^[ \t]+[@+-]*(.+)", text, re.M):
        script = line
        for _ in range(3):  # a value may name other variables
            script = re.sub(r"\$[({](\w+)[)}]", lambda match: values.get(match[1], match[0]), script)
        yield script, run


def _tox(text: str, run: OwnRun) -> _Scripts:
    text = text.replace("\\\n", " ").replace("{toxinidir}", ".")
    for commands in re.findall(r"^commands\w*[ \t]*=(.*(?:\n[ \t].*)*)", text, re.M):
        yield from ((re.sub(r"^\s*(?:[\w,!-]+: |- )?", "", line), run) for line in commands.splitlines())


def _code(text: str, run: OwnRun) -> _Scripts:
    """Yield the programs that a config written as code names. Which files it gives them cannot be read."""
    yield from ((name, run) for name in re.findall(r"""["'`](?:npx )?([\w-]+)(?: -|["'],\s*["'*])""", text))


def _steps(node: Any, run: OwnRun) -> _Scripts:
    """Yield the commands of a workflow, a Taskfile or Lefthook's config, at any depth."""
    if isinstance(node, dict):
        place = node.get("defaults", {}).get("run", node)
        if folder := next(_strings([place.get(key) for key in ("working-directory", "dir", "root")]), None):
            run = structs.replace(run, folder=Path(os.path.normpath(run.folder / folder)))
        if globs := tuple(f"**/{each}" for each in _strings(node.get("glob"))):
            run = structs.replace(run, is_hook=True, globs=globs)
        if str(node.get("uses")).startswith("psf/black@"):
            given = node.get("with", {})
            yield f"black {given.get('options', '--check')} {given.get('src', '.')}", run
        yield from ((script, run) for script in _strings([node.get(key) for key in ("run", "cmds", "script")]))
    for each in _children(node):
        yield from _steps(each, run)


def _pre_commit(text: str, run: OwnRun) -> _Scripts:
    config = _document(text)
    for hook in (hook for repository in config.get("repos", ()) for hook in repository.get("hooks", ())):
        required = [each["files"] for each in (config, hook) if each.get("files")]
        if tags := {*hook.get("types", ()), *hook.get("types_or", ())} - {"file", "text"}:
            required.append(rf"\.(?:{'|'.join(_TAGS.get(tag, re.escape(tag)) for tag in sorted(tags))})$")
        excluded = tuple(each["exclude"] for each in (config, hook) if each.get("exclude"))
        script = (
            f"{hook.get('entry') or hook.get('id', '').removesuffix('-jupyter')} {shlex.join(hook.get('args', ()))}"
        )
        is_hook = hook.get("pass_filenames") != "false"
        yield script, structs.replace(run, is_hook=is_hook, required=tuple(required), excluded=excluded)


def _yaml_steps(text: str, run: OwnRun) -> _Scripts:
    return _steps(_document(text), run)


def _staged_file(text: str, run: OwnRun) -> _Scripts:
    return _code(text, run) if run.source.suffix.endswith(("js", "ts")) else _staged(_document(text), run)


def _script(text: str, run: OwnRun) -> _Scripts:
    yield text, run


_READERS = {
    "package.json": _package,
    "pyproject.toml": _pyproject,
    **dict.fromkeys(("Makefile", "justfile", "Justfile"), _recipes),
    "tox.ini": _tox,
    "noxfile.py": _code,
    **dict.fromkeys((".github/workflows/*.y*ml", ".gitlab-ci.yml", "Taskfile.yml", "lefthook.yml"), _yaml_steps),
    ".pre-commit-config.yaml": _pre_commit,
    **dict.fromkeys((".lintstagedrc*", "lint-staged.config.*"), _staged_file),
    ".husky/pre-commit": _script,
}
