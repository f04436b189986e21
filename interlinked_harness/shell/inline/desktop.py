"""Skim AppleScript, R and Julia programs for shell commands and deletes. Nothing else is followed."""

import re

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import matching, text_of

_SHELL_SCRIPT = lazy_regex(r'do shell script\s++"((?:\\.|[^"\\])*+)"(\s*+&)?')
_ESCAPED = lazy_regex(r"\\(.)")
_CALL_WITH_TEXT = lazy_regex(
    r"""(?<![\w.])(unlink|rm|file\.remove|dir_delete|file_delete|system|run)\(\s*+(?:\w{1,16}\()?(["'`])(.{1,1000}?)\2"""
    r"([^;\n]{0,80})"
)


def run_applescript(source: str, process: Process) -> None:
    for script, continues in _SHELL_SCRIPT.findall(source):
        process.start_shell(_ESCAPED.sub(r"\1", script) + (UNKNOWN if continues else ""))


def run_scientific(source: str, process: Process) -> None:
    for function, _, text, rest in _CALL_WITH_TEXT.findall(source):
        if function in ("system", "run"):
            process.start_shell(text)
        else:
            path = text_of(process.variable("HOME")) + text[1:] if text.startswith("~") else text
            is_recursive = function == "dir_delete" or re.search(r"recursive *= *[Tt]", rest) is not None
            process.delete(matching(path) if "*" in path else Word(path), recursive=is_recursive)
