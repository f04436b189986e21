"""Changing the personal rules file from a command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.core.config.layers import BadConfig
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import git
from interlinked_harness.core.project.locations import Project
from interlinked_harness.install.ignores import ignore_own_folder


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
