"""Compares what the harness has said at Stop with what the project's tools newly find."""

from collections.abc import Collection, Iterator
from pathlib import Path

from scripts.trial.agent import LastWord, Told
from scripts.trial.cold import Problem

_LINTERS = ("ruff_lint", "eslint", "biome_lint", "golangci_lint")


def missed(word: LastWord, new: Collection[Problem], edited: Collection[str]) -> Iterator[str]:
    """Each file in which a tool finds something new, while that tool's check says nothing of it.

    A linter's finding in a file that was not edited follows from a break there, so any check may name that file.
    """
    told = {(each.check, each.file) for each in word.findings}
    told |= {(linter, file) for _, file in told if file not in edited for linter in _LINTERS}
    expected = {}
    for check, file, message in new:
        # The harness tells of an undefined name once, so the type checker's report stands for ruff's.
        if not (check == "ruff_lint" and "Undefined name" in message and ("python_typecheck", file) in told):
            expected[check, file] = message
    for (check, file), message in expected.items():
        if (check, file) not in told and not any(check in line for line in word.not_checked):
            yield f"{check}: {file}: {message}"


def unconfirmed(word: LastWord, new: Collection[Problem], checks: Collection[str]) -> Iterator[Told]:
    """The findings in files where the same tool finds nothing new. For a check with no tool, any tool will do."""
    found = {(check, file) for check, file, _ in new}
    files = {file for _, file in found}
    for each in sorted(word.findings, key=repr):
        if (each.check, each.file) not in found if each.check in checks else each.file not in files:
            yield each


def is_leftover_use(told: Told, removed: Collection[str], project: Path) -> bool:
    """Whether a finding is on a line that uses a name which the edits took away. No tool may cover that file."""
    lines = (project / told.file).read_text(errors="replace").split("\n") if (project / told.file).is_file() else []
    line = "".join(lines[told.line - 1 : told.line])
    return any(name in line and f"{name}2" not in line for name in removed)
