"""Finds syntax errors in shell scripts with `bash -n`, which runs nothing.

The tree-sitter grammar rejects too many valid scripts, so it is used only when there is no recent bash.
"""

import re
import shutil
from functools import cache

from interlinked_harness.checks.syntax.grammars import Grammar
from interlinked_harness.checks.syntax.source import Fault, Source

_OTHER_SHELL = re.compile(r"#!(?!.*\b(?:ba|da|a)?sh\b)")
_COMPLAINT = re.compile(r"^.*?: line (\d+): (?!warning)(.*)", re.M)
# What follows may be an archive or another language, and the shell never reads it.
_LEAVES = re.compile(r"^(?:exit|exec +[^\s\d<>&])", re.M)
_OTHER_DIALECT = re.compile(r"\A(?!#!)(?s:.*)\b(?:zsh|ksh|setopt|autoload)\b|^@test |\bexpand_aliases\b", re.M)
_GRAMMAR = Grammar("bash", is_ever_certain=False)


def faults_in(source: Source) -> list[Fault]:
    if _OTHER_SHELL.match(source.text):
        return []
    if (bash := _bash()) is None:
        return _GRAMMAR.faults_in(source)
    given = source.inspection.scratch / "script"
    given.write_bytes(source.text.encode())
    # A script may switch extglob on as it runs, which -n would not see.
    run = source.inspection.run([bash, "--norc", "-p", "-n", "-O", "extglob"], env={"LC_ALL": "C"}, stdin=given)
    if run.exit_code == 0:
        return []
    if (complaint := _COMPLAINT.search(run.stderr)) is None:
        raise run.unreadable()
    lines = source.text.rstrip("\n").split("\n")
    line = min(int(complaint[1]), len(lines))
    may_be_valid = _LEAVES.search("\n".join(lines[: line - 1])) or _OTHER_DIALECT.search(source.text)
    return [Fault(line, f"bash cannot read this: {complaint[2]}.", is_certain=not may_be_valid)]


@cache
def _bash() -> str | None:
    """Find a bash that knows today's syntax. The one that comes with macOS is version 3, and does not."""
    import subprocess

    bash = shutil.which("bash")
    if (
        bash
        and subprocess.run([bash, "--norc", "-p", "-n"], input=b": |& :", capture_output=True, check=False).returncode
    ):
        return None
    return bash
