"""Keeps a command that runs in a private copy from writing to the project itself."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from interlinked_harness.checks.inspection import CannotCheck, Inspection, Run


def run_confined(copy: Inspection, argv: Sequence[str], env: Mapping[str, str]) -> Run:
    """Run a command in a copy, with the project itself read-only where the system allows that."""
    run = copy.run([*confining(str(copy.tree).removeprefix(copy.view), str(copy.scratch)), *argv], env=env)
    return replace(run, program=os.path.basename(argv[0]))


def confining(protected: str, scratch: str) -> list[str]:
    """Return the prefix for a command line that keeps the command from writing in the `protected` folder."""
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("read_only.py")), protected, scratch]


def refuse_absolute_paths(inspection: Inspection, recipe: Path) -> None:
    """Raise CannotCheck if a build file names the project by its absolute path, as CMake's do.

    Such a build would reach out of the copy.
    """
    if str(inspection.tree) in inspection.text(recipe):
        raise CannotCheck(
            f"{inspection.name_of(recipe)} names the project by its absolute path, so it could write there "
            "(use relative paths, or switch this check off)"
        )
