"""Model the builtins that change the shell's own state: its folder, variables and arguments."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.expand import join, split
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import output_of
from interlinked_harness.shell.scope import UNKNOWN_VALUE, Scope

EXITS_ON_ERROR = "-e"  # kept among the variables, under a name that no script can use

_LINES = lazy_regex(r"\n")
_FOLDER_STACK = "DIRSTACK"


class Flow(NamedTuple):
    """The scopes in which a script may go on after a command succeeds, and after it fails."""

    ok: list[Scope]
    failed: list[Scope]


def either_way(*scopes: Scope) -> Flow:
    return Flow(list(scopes), list(scopes))


def run_builtin(command: Command, scope: Scope, has_folder: Callable[[str], bool]) -> Flow | None:
    if command.program in ("cd", "pushd", "popd"):
        return _change_folder(command, scope, has_folder)
    if command.program == "exit":
        return Flow([], [])
    if command.program == "mkdir":  # taken to succeed, as a `cd` into its folder is
        return Flow([scope], [])
    if command.program == "set" and not command.args:  # only prints
        return None
    if command.program == "printf" and command.args[:1] == ("-v",) and command.args[1:]:
        text = join(output_of(replace(command, args=command.args[2:]), lambda name: None))
        return either_way(scope.setting({command.args[1]: (text,)}))
    change = _VARIABLE_BUILTINS.get(command.program)
    return either_way(change(command, scope)) if change else None


def _change_folder(command: Command, scope: Scope, has_folder: Callable[[str], bool]) -> Flow:
    """Model `cd`, `pushd` and `popd`.

    A `cd` that may fail can leave the script where it was, which is how `cd x; rm -rf *` goes wrong.
    """
    stack = scope.get(_FOLDER_STACK) or ()
    operands = Options(command.args).operands
    start = scope
    if command.program == "popd":
        target, scope = stack[-1:] or UNKNOWN_VALUE, scope.setting({_FOLDER_STACK: stack[:-1]})
    elif operands and operands[0] != "-":
        target = (operands[0],)
    else:
        target = scope.get("OLDPWD" if operands else "HOME") or UNKNOWN_VALUE
    if command.program == "pushd":
        scope = scope.setting({_FOLDER_STACK: (*stack[-8:], Word(scope.cwd))})
    moved = scope.in_folder(re.sub(r"[*?]+", UNKNOWN, target[0]) if target[0].pattern else target[0])
    is_fresh = any(source.program == "mktemp" for source in target[0].sources)
    surely_exists = is_fresh or command.remote or has_folder(moved.cwd)
    return Flow([moved], [] if surely_exists else [start])


def _read(command: Command, scope: Scope) -> Scope:
    options = Options(command.args, "-d -n -N -p -t -u -a")
    names = [*options.values("-a"), *options.operands] or [Word("REPLY")]
    lines = split(command.stdin, _LINES)
    if len(names) > 1 or not lines:
        lines = (Word.of(UNKNOWN, sources=join(command.stdin).sources),)
    return scope.setting(dict.fromkeys(names, lines))


def _set(command: Command, scope: Scope) -> Scope:
    options = Options([arg for arg in command.args if not arg.startswith("+")], "-o", in_order=True)
    if options.has("-e") or "errexit" in command.args or "+e" in command.args:
        scope = scope.setting({EXITS_ON_ERROR: () if {"+e", "+o"} & set(command.args) else UNKNOWN_VALUE})
    replaces_arguments = options.after_dashes is not None or (options.operands and "+o" not in command.args)
    return scope.setting({"@": tuple(options.operands)}) if replaces_arguments else scope


def _shift(command: Command, scope: Scope) -> Scope:
    arguments = scope.get("@")
    count = int(command.args[0][:9]) if command.args and command.args[0].isdecimal() else 1
    return scope if arguments is None else scope.setting({"@": arguments[count:]})


def _unset(command: Command, scope: Scope) -> Scope:
    return scope.setting(dict.fromkeys(Options(command.args).operands, (Word(""),)))


_VARIABLE_BUILTINS: dict[str, Callable[[Command, Scope], Scope]] = {
    **dict.fromkeys(("read", "mapfile", "readarray"), _read),
    "set": _set,
    "shift": _shift,
    "unset": _unset,
}
