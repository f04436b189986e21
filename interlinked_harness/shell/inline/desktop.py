"""AppleScript and PowerShell, of which only shell commands and deletes are followed."""

import re

from interlinked_harness.model.effects import UNKNOWN, Word
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import matching, text_of

_SHELL_SCRIPT = re.compile(r'do shell script\s++"((?:\\.|[^"\\])*+)"(\s*+&)?')
_ESCAPED = re.compile(r"\\(.)")
_POWERSHELL_WORD = re.compile(r"""'[^']*+'|"[^"]*+"|#.*|[;|\n]|[^\s;|,]++""")
_POWERSHELL_HOME = re.compile(r"^(?:~|\$home\b|\$env:(?:home|userprofile)\b)", re.I)
_POWERSHELL_VARIABLE = re.compile(r"\$[\w:]+")
_REMOVE_ITEM = ("remove-item", "ri", "rm", "del", "rd", "rmdir")
_TAKES_NO_PATH = ("-erroraction", "-ea", "-exclude", "-include", "-filter")


def run_applescript(source: str, process: Process) -> None:
    for script, continues in _SHELL_SCRIPT.findall(source):
        process.start_shell(_ESCAPED.sub(r"\1", script) + (UNKNOWN if continues else ""))


def run_powershell(source: str, process: Process) -> None:
    words: list[str] = []
    for word in (*_POWERSHELL_WORD.findall(source), ";"):
        if word not in (";", "|", "\n"):
            words += [] if word.startswith("#") else [word.strip("'\"")]
            continue
        if words and words[0].lower() in _REMOVE_ITEM:
            _remove_item(words[1:], process)
        else:
            process.start([_POWERSHELL_VARIABLE.sub(UNKNOWN, each) for each in words])
        words = []


def _remove_item(args: list[str], process: Process) -> None:
    lowered = [arg.lower() for arg in args]
    if "-whatif" in lowered:
        return
    home = text_of(process.variable("HOME"))
    recursive = any(arg.startswith("-r") for arg in lowered)
    for before, arg in zip(("", *lowered), args, strict=False):
        if not arg.startswith("-") and before not in _TAKES_NO_PATH:
            path = _POWERSHELL_VARIABLE.sub(UNKNOWN, _POWERSHELL_HOME.sub(lambda _: home, arg.replace("\\", "/")))
            process.delete(matching(path) if "*" in path else Word(path), recursive=recursive)
