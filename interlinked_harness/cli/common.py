"""What the commands share."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import click

from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import printable
from interlinked_harness.hook.relay import find_root

_Place = TypeVar("_Place", bound=Project | None)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def current_project() -> Project:
    try:
        return Project(Path(real_place(find_root(os.getcwd()))))
    except FileNotFoundError as error:
        raise click.ClickException("the current folder no longer exists") from error


def current_tree(project: Project) -> str:
    """Return the top of the working tree that the command runs in: the main checkout or a linked worktree."""
    return git.tree_of(os.getcwd(), str(project.root)) or str(project.root)


def show(as_json: bool, result: object, lines: Iterable[str]) -> None:
    """Print `result` as JSON if that was asked for, and otherwise print `lines`."""
    click.echo(json.dumps(result, indent=2) if as_json else printable("\n".join(lines)))


def for_each(projects: Iterable[_Place], work: Callable[[_Place], object]) -> list[str]:
    """Run `work` for each project, where None means the user's own settings. Returns a message for each failure."""
    problems = []
    for project in projects:
        try:
            work(project)
        except (Refused, sqlite3.Error, OSError, click.ClickException) as error:
            place = project.root if isinstance(project, Project) else "your own settings"
            problems.append(f"Not done for {place}: {error}")
    return problems
