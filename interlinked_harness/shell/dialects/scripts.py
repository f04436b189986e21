"""Find the script that PowerShell, cmd or fish is given, and hand it on as a POSIX one."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.dialects.cmd import from_cmd
from interlinked_harness.shell.dialects.fish import from_fish
from interlinked_harness.shell.dialects.powershell import from_powershell
from interlinked_harness.shell.dialects.windows import posix_path
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import ReadFile
from interlinked_harness.shell.scope import absolute

_POWERSHELL_VALUED = (
    *("executionpolicy", "ep", "windowstyle", "workingdirectory", "wd", "outputformat", "of", "inputformat", "if"),
    *("configurationname", "settingsfile", "psconsolefile", "version"),
)
_CHARACTERS_PER_STEP = 2
_DEEPEST_SELF_START = 3


@dataclass(slots=True)
class _Script:
    """What a shell is asked to run: some text, or else a file."""

    text: str = ""
    file: str | None = None
    arguments: Sequence[Word] = ()
    folder: str | None = None


def translated(command: Command, read_file: ReadFile, pace: Pace) -> list[Launch]:
    script = {"cmd": _of_cmd, "fish": _of_fish}.get(command.program, _of_powershell)(command)
    text, folder = script.text, command.cwd
    if script.file and not command.remote and command.wrappers.count(command.program) < _DEEPEST_SELF_START:
        file = Word(posix_path(script.file))
        text, folder = "".join(read_file(file) or ()), os.path.dirname(os.path.normpath(absolute(file, command.cwd)))
    if not text.strip(f"{UNKNOWN}\n"):
        return []
    pace.spend(len(text) // _CHARACTERS_PER_STEP)
    if command.program == "cmd":
        text = from_cmd(text, folder)
    elif command.program == "fish":
        text = from_fish(text)
    else:
        text = from_powershell(text, folder, script.arguments, pace)
    argv, took_stdin = [Word(command.program), *script.arguments], script.text == "".join(command.stdin)
    return [Launch(argv, Word(text), folder=script.folder, took_stdin=took_stdin, in_file=script.file is not None)]


def _of_powershell(command: Command) -> _Script:
    script = _Script("".join(command.stdin))
    pending = list(reversed(command.args))
    while pending:
        arg = pending.pop()
        is_option = arg.startswith("-") or (arg.startswith("/") and arg[1:].isalpha())
        name = arg.lstrip("-/").lower() if is_option else ""
        if not is_option:
            pending.append(arg)
            # Without an option, pwsh takes a file and Windows PowerShell takes a command.
            name = "file" if command.program == "pwsh" or arg.lower().endswith(".ps1") else "command"
        if not name or pending[-1:] == ["-"]:
            break
        if "command".startswith(name) or name in ("commandwithargs", "cwa"):
            script.text = " ".join(reversed(pending))
            break
        if "file".startswith(name) and pending:
            script.text, script.file, script.arguments = "", pending.pop(), pending[::-1]
            break
        if ("encodedcommand".startswith(name) or name == "ec") and pending:
            script.text = _decoded(pending.pop())
        elif pending and any(each.startswith(name) for each in _POWERSHELL_VALUED):
            value = pending.pop()
            script.folder = posix_path(value) if name.startswith(("wo", "wd")) else script.folder
    return script


def _decoded(encoded: str) -> str:
    try:
        return base64.b64decode(f"{encoded}==").decode("utf-16-le")
    except ValueError:
        return ""


def _of_cmd(command: Command) -> _Script:
    starts = (at for at, arg in enumerate(command.args, 1) if arg.lower() in ("/c", "//c", "/k", "//k"))
    words = command.args[next(starts, len(command.args)) :]
    if not words:
        return _Script("".join(command.stdin))
    if words[0].lower().endswith((".bat", ".cmd")) and " " not in words[0]:
        return _Script(file=words[0])
    return _Script(" ".join((words[0], *(f'"{each}"' if " " in each else each for each in words[1:]))))


def _of_fish(command: Command) -> _Script:
    options = Options(command.args, "-c --command -C --init-command -d --debug -f --features", in_order=True)
    if options.has("-n", "--no-execute", "--help", "--version"):
        return _Script()
    if texts := options.values("-C", "--init-command", "-c", "--command"):
        return _Script("\n".join(texts), arguments=options.operands)
    if options.operands:
        return _Script(file=options.operands[0], arguments=options.operands[1:])
    return _Script("".join(command.stdin))
