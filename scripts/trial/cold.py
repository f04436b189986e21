"""Runs the project's own tools from their command lines, with no code of the harness, and reads what they find."""

import hashlib
import json
import os
import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Problem = tuple[str, str, str]  # the id of the harness's check for the tool, a file, and a message

FILES = "{files}"
_PLACE = re.compile(r"(\S[^:]*?)[:(](\d+)(?:[:,]\d+)*\)?:? +(.*)")
_UNFORMATTED = re.compile(r"(?:\[warn\]|[Ww]ould reformat:?) (\S+)$")
_LINT_ROW = re.compile(r"\s+\d+:\d+\s+(?:error|warning)\s+(.*)")
_POSITION = re.compile(r"\b(?:line |:)\d+")


@dataclass(frozen=True)
class Tool:
    check: str
    folder: str
    command: str  # with `{files}` in it, the tool is given the changed files, and is compared on those alone

    @staticmethod
    def parse(option: str) -> "Tool":
        place, equals, command = option.partition("=")
        if not (equals and command):
            raise ValueError(option)
        check, _, folder = place.partition("@")
        return Tool(check, folder or ".", command)

    def environment(self, project: Path, env: Mapping[str, str]) -> dict[str, str]:
        """These variables, with the programs of the tool's folder and of the project first on the PATH."""
        own = (f"{up}/{each}" for up in (project / self.folder, project) for each in ("node_modules/.bin", ".venv/bin"))
        return {**env, "PATH": os.pathsep.join((*own, env["PATH"]))}


def guess_tools(project: Path, names: Sequence[str]) -> Iterator[Tool]:
    """The usual commands of the tools that the project configures."""
    settings = "".join((project / name).read_text() for name in ("pyproject.toml", "mypy.ini") if name in names)
    if "[tool.mypy]" in settings or "[mypy]" in settings:
        targets = "" if re.search(r"^(files|packages) ?=", settings, re.M) else " ."
        yield Tool("python_typecheck", ".", f"mypy --no-pretty --cache-dir=/dev/null{targets}")
    if "[tool.ruff" in settings or "ruff.toml" in names:
        yield Tool("ruff_lint", ".", "ruff check --no-fix --no-cache --output-format=concise")
    for path in map(Path, names):
        folder = str(path.parent)
        if path.name == "tsconfig.json":
            yield Tool("typescript", folder, "tsc --noEmit --pretty false")
        elif path.name.startswith("eslint.config."):
            yield Tool("eslint", folder, f"eslint --no-warn-ignored {FILES}")
        elif path.name == "go.mod":
            with_tests = "go build -gcflags=-e ./...; go test -c -vet=off -gcflags=-e -o /dev/null ./..."
            yield Tool("go_build", folder, with_tests)


class ColdRuns:
    def __init__(self, project: Path, tools: Sequence[Tool], env: Mapping[str, str], kept_in: Path) -> None:
        """What a tool prints is kept in the folder `kept_in`, so that no state of the project is run twice."""
        self.tools, self._project, self._env, self._kept_in = tools, project, env, kept_in

    def problems(self, state: str, files: Sequence[str]) -> Counter[Problem]:
        """Run each tool on the project as it is. `state` names its content, and `files` are those that changed."""
        found = Counter[Problem]()
        for tool in self.tools:
            folder = self._project / tool.folder
            paths = [path for name in files if (path := self._project / name).is_relative_to(folder) and path.is_file()]
            if paths or FILES not in tool.command:
                command = tool.command.replace(FILES, shlex.join(str(path.relative_to(folder)) for path in paths))
                found |= Counter(self._run(tool, command, state))
        return found

    def _run(self, tool: Tool, command: str, state: str) -> list[Problem]:
        kept = self._kept_in / hashlib.sha256(f"{state} {tool.folder} {command}".encode()).hexdigest()
        if not kept.exists():
            folder = self._project / tool.folder
            env = tool.environment(self._project, self._env) | {"NO_COLOR": "1"}
            run = subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, check=False)
            output = (run.stdout + run.stderr).decode(errors="replace")
            self._read(tool, run.returncode, output)  # a run that has failed is not kept
            kept.write_text(json.dumps((run.returncode, output.replace(str(self._project), "<project>"))))
        exit_code, output = json.loads(kept.read_text())
        return self._read(tool, exit_code, output.replace("<project>", str(self._project)))

    def _read(self, tool: Tool, exit_code: int, output: str) -> list[Problem]:
        found = []
        for file, message in _findings(output):
            path = Path(os.path.normpath(self._project / tool.folder / file))
            if path.is_file() and not message.startswith("note:"):
                words = " ".join(sorted(_POSITION.sub("", message).split()))  # a union's members come in any order
                found.append((tool.check, os.path.relpath(path, self._project), words))
        if exit_code and not found:
            raise ToolFailed(f"`{tool.command}` in {tool.folder} exited {exit_code}: {output[-600:]}")
        return found


class ToolFailed(Exception):
    """A tool has failed without naming a file, so there is nothing to compare with."""


def _findings(output: str) -> Iterator[tuple[str, str]]:
    """Each file and message, from lines like a compiler's, a formatter's list of files, or ESLint's table."""
    heading = ""
    for line in output.splitlines():
        if row := _LINT_ROW.match(line):
            yield heading, row[1]
        elif file := _UNFORMATTED.match(line):
            yield file[1], "unformatted"
        elif place := _PLACE.match(line):
            yield place[1], place[3]
        elif line.startswith("/"):
            heading = line
