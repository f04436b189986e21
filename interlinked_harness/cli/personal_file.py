"""Changing the personal rules file from a command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.config.layers import BadConfig
from interlinked_harness.install.ignores import ignore_own_folder
from interlinked_harness.model.refusals import Refused
from interlinked_harness.project import git
from interlinked_harness.project.locations import Project


@contextlib.contextmanager
def personal_file(project: Project, purpose: str) -> Iterator[Path]:
    if (path := project.personal_file).exists() and git.may_be_tracked(path):
        raise Refused(f"git tracks {path}, so it cannot {purpose}. Untrack it with git rm --cached")
    project.make_folder()
    ignore_own_folder(project)
    try:
        yield path
    except BadConfig as error:
        raise Refused(f"{path}: {error}. Nothing was changed") from error
