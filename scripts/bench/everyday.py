"""Show the guard the commands that real projects run every day. They are only ever text, and are never run."""

import json
import re
import shlex
import subprocess
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import yaml

from scripts.sandbox import Sandbox

_TARGET = re.compile(r"^@?([A-Za-z][\w./-]*)[^:=\n]*:(?!=)", re.M)
_RUNNERS = {"Makefile": "make", "justfile": "just", "Justfile": "just"}
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.S)


class _Command(NamedTuple):
    source: str
    folder: Path
    text: str


def stops(options: Namespace) -> None:
    """The package scripts, targets and CI steps of each repository in --repositories. Read each stop that it prints."""
    judged, stopped = Counter[str](), Counter[str]()
    repositories = sorted(each.parent for each in options.repositories.glob("*/.git"))
    for repository in repositories:
        with tempfile.TemporaryDirectory(prefix="interlinked-") as folder, _enabled(repository, folder) as box:
            for number, command in enumerate(dict.fromkeys(_commands(box))):
                answer = box.propose(command.text, session_id=str(number), cwd=str(command.folder))
                judged[command.source] += 1
                stopped[command.source] += bool(answer.decision)
                if answer.decision:
                    place = command.folder.relative_to(box.home)
                    print(f"  {place}, {command.source}: {command.text[:300]!r}\n      {answer.told[:400]!r}")
    for source, number in judged.items():
        print(f"  {source:<24}{stopped[source]} of {number} stopped")
    print(f"  {stopped.total()} of {judged.total()} commands of {len(repositories)} repositories are stopped")


def _enabled(repository: Path, folder: str) -> AbstractContextManager[Sandbox]:
    box = Sandbox(Path(folder), "unused")
    box.project = box.home / repository.name
    subprocess.run(["git", "clone", "--quiet", "--shared", repository, box.project], check=True, env=box.env)
    box.configure(skip_paths=["**"])  # so that none of the project's tools is started
    box.run("enable", "--clients", "claude").check_returncode()
    return box.stopping()


def _commands(box: Sandbox) -> Iterator[_Command]:
    for name in box.git("ls-files", "-z").split("\0"):
        file = box.project / name
        # Samples and fixtures are nobody's daily work.
        if not file.is_file() or re.search(r"(?:^|/)_*(?:fixtures?|testdata|tests?|vendor)_*/", name):
            continue
        if file.name == "package.json":
            yield from _package_scripts(file)
        elif runner := _RUNNERS.get(file.name):
            for target in _TARGET.findall(file.read_text(errors="replace")):
                yield _Command("target", file.parent, f"{runner} {target}")
        elif file.name == "Taskfile.yml":
            for target in yaml.safe_load(file.read_bytes()).get("tasks", ()):
                yield _Command("target", file.parent, f"task {target}")
        elif re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", name):
            yield from _steps(file, box.project)


def _package_scripts(file: Path) -> Iterator[_Command]:
    try:
        scripts = json.loads(file.read_bytes()).get("scripts", {})
    except ValueError:  # a template
        return
    for name, text in scripts.items():
        yield _Command("package script", file.parent, f"npm run {shlex.quote(name)}")
        yield _Command("package script's text", file.parent, str(text))


def _steps(file: Path, root: Path) -> Iterator[_Command]:
    for job in (yaml.safe_load(file.read_bytes()) or {}).get("jobs", {}).values():
        for step in job.get("steps", ()):
            if "run" in step and step.get("shell", "bash").startswith(("bash", "sh")):
                folder = root / step.get("working-directory", ".")
                yield _Command("CI step", folder if folder.is_dir() else root, _EXPRESSION.sub("x1", str(step["run"])))
