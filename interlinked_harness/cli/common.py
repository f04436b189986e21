"""What the commands share."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import click

from interlinked_harness.core.project import git
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import printable
from interlinked_harness.hook.relay import find_root

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def current_project() -> Project:
    try:
        return Project(Path(os.path.realpath(find_root(os.getcwd()))))
    except FileNotFoundError as error:
        raise click.ClickException("the current folder no longer exists") from error


def current_tree(project: Project) -> str:
    return git.tree_of(os.getcwd(), str(project.root)) or str(project.root)


def show(as_json: bool, result: object, lines: Iterable[str]) -> None:
    click.echo(json.dumps(result, indent=2) if as_json else printable("\n".join(lines)))
