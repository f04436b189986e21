"""Skim AppleScript, PowerShell, cmd, R and Julia programs for shell commands and deletes. Nothing else is followed."""

import re

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import matching, text_of

_SHELL_SCRIPT = lazy_regex(r'do shell script\s++"((?:\\.|[^"\\])*+)"(\s*+&)?')
_ESCAPED = lazy_regex(r"\\(.)")
_POWERSHELL_WORD = lazy_regex(r"""'[^']*+'|"[^"]*+"|#.*|[;|\n]|[^\s;|,]++""")
_POWERSHELL_HOME = lazy_regex(r"^(?:~|\$home\b|\$env:(?:home|userprofile)\b)", re.I)
_POWERSHELL_VARIABLE = lazy_regex(r"\$[\w:]+")
_REMOVE_ITEM = ("remove-item", "ri", "rm", "del", "rd", "rmdir")
_DRIVE = lazy_regex(r"^([A-Za-z]):(?=/|$)")
_CMD_VARIABLE = lazy_regex(r"%\w+%")
_CALL_WITH_TEXT = lazy_regex(
    r"""(?<![\w.])(unlink|rm|file\.remove|dir_delete|file_delete|system|run)\(\s*+(?:\w{1,16}\()?(["'`])(.{1,1000}?)\2"""
    r"([^;\n]{0,80})"
)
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
            path = _POWERSHELL_VARIABLE.sub(UNKNOWN, _POWERSHELL_HOME.sub(lambda _: home, _from_windows(arg)))
            process.delete(matching(path) if "*" in path else Word(path), recursive=recursive)


def run_cmd(source: str, process: Process) -> None:
    for line in source.split("&"):
        name, *args = [word.strip('"') for word in _POWERSHELL_WORD.findall(_CMD_VARIABLE.sub(UNKNOWN, line))] or [""]
        if name.lower() in (*_REMOVE_ITEM, "erase"):
            _remove_item(["-r" if arg.lower() == "/s" else "-" if arg[:1] == "/" else arg for arg in args], process)
        else:
            process.start([name, *args])


def run_scientific(source: str, process: Process) -> None:
    for function, _, text, rest in _CALL_WITH_TEXT.findall(source):
        if function in ("system", "run"):
            process.start_shell(text)
        else:
            path = _POWERSHELL_HOME.sub(lambda _: text_of(process.variable("HOME")), text)
            is_recursive = function == "dir_delete" or re.search(r"recursive *= *[Tt]", rest) is not None
            process.delete(matching(path) if "*" in path else Word(path), recursive=is_recursive)


def _from_windows(path: str) -> str:
    """Convert a Windows path to the form that it has under WSL."""
    return _DRIVE.sub(lambda drive: f"/mnt/{drive[1].lower()}", path.replace("\\", "/"))
