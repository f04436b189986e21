"""Predict what a command would print, where its arguments are enough to tell."""

import base64
import glob
import os
import re
from collections.abc import Callable

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.git import checkout_of
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.find import names_matching, read_find
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import Value, absolute
from interlinked_harness.shell.words import unescape

_ECHO_OPTION = lazy_regex(r"-[neE]+")
_CONVERSION = lazy_regex(r"%[-+ #0]*+\d*+(?:\.\d++)?([a-zA-Z%])")
_FILTERS = ("grep", "egrep", "rg", "sort", "uniq", "tr")

_Output = str | list[Word] | None
ReadFile = Callable[[Word], Value | None]


def output_of(command: Command, read_file: ReadFile) -> list[Word]:
    output = _cat(command, read_file) if command.program == "cat" else _PRINTERS.get(command.program, _silent)(command)
    if output is None or isinstance(output, str):
        return [Word.of(UNKNOWN if output is None else output, sources=(command,))]
    return [Word.of(piece, piece.pattern, (*piece.sources[:8], command)) for piece in output]


def _silent(command: Command) -> _Output:
    return "" if command.program in ("cd", ":", "true", "set", "mkdir", "sleep") and command.args else None


def _echo(command: Command) -> _Output:
    start = next((at for at, arg in enumerate(command.args) if not _ECHO_OPTION.fullmatch(arg)), len(command.args))
    flags, words = "".join(command.args[:start]), list(command.args[start:])
    if words and all(word.pattern for word in words):
        return words
    text = " ".join(words)
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _print(command: Command) -> _Output:
    """Predict the output of zsh's `print`."""
    options = Options(command.args, in_order=True)
    if options.operands and all(word.pattern for word in options.operands):
        return options.operands
    text = ("\n" if options.has("-l", "-N") else " ").join(options.operands)
    return (text if options.has("-r") else unescape(text)) + "\n"


def _printf(command: Command) -> _Output:
    operands = [arg for arg in command.args if arg != "--"]
    if not operands:
        return None
    template = unescape(operands[0])
    values = list(reversed(operands[1:]))  # so that `pop` takes them in order
    if values and all(value.pattern for value in values):
        return values

    def convert(match: re.Match[str]) -> str:
        if match[1] == "%":
            return "%"
        return values.pop() if values else ""

    pieces = [_CONVERSION.sub(convert, template)]
    while values and len(values) < len(operands) - 1:
        pieces.append(_CONVERSION.sub(convert, template))
    return "".join(pieces)


def _cat(command: Command, read_file: ReadFile) -> _Output:
    pieces: list[Word] = []
    for name in Options(command.args).operands or [Word("-")]:
        if name == "/dev/null":
            pieces.append(Word(""))
        else:
            content = command.stdin if name == "-" else read_file(name)
            pieces += content or (Word(UNKNOWN),)
    return pieces


def _filter(command: Command) -> _Output:
    """Predict the output of a filter such as grep or sort that is given a list of paths.

    A filter can only narrow the list, so the whole list is a safe answer.
    """
    listed = [piece for piece in command.stdin if piece.pattern]
    options = Options(command.args)
    is_search = "grep" in command.program and len(options.operands) == 1 and not options.has("-v", "--invert-match")
    names = names_matching(options.operands[0]) if is_search else None
    return [narrowed for piece in listed for narrowed in _narrowed(piece, names)] or None


def _narrowed(paths: Word, names: list[str] | None) -> list[Word]:
    """Narrow a listing to the globs in `names`.

    Only a listing of everything is narrowed: a whole tree from `find`, or a pattern that ends in `*`.
    """
    pattern = paths.pattern or ""
    is_tree = pattern == glob.escape(paths) and {source.program for source in paths.sources} == {"find"}
    if names is None or not (is_tree or pattern.rpartition("/")[2] == "*"):
        return [paths]
    start = f"{pattern}/**/" if is_tree else pattern[:-1]
    return [Word.of(start + name, start + name) for name in names]


def _mktemp(command: Command) -> _Output:
    options = Options(command.args, "-p --suffix")
    folder = options.value("-p", "--tmpdir")
    if folder is None and options.operands and not options.has("-t", "--tmpdir"):
        return re.sub("X{3,}", UNKNOWN, options.operands[0]) + "\n"
    return f"{folder or '/tmp'}/tmp.{UNKNOWN}\n"


def _path_tool(transform: Callable[[str, str], str]) -> Callable[[Command], _Output]:
    def output(command: Command) -> _Output:
        operands = Options(command.args).operands
        if len(operands) != 1 or operands[0].pattern or operands[0].startswith(UNKNOWN):
            return None
        return transform(operands[0], command.cwd) + "\n"

    return output


def _ls(command: Command) -> _Output:
    options = Options(command.args)
    patterns = [
        name.pattern or glob.escape(name) + ("" if options.has("-d") or _is_file(name, command) else "/*")
        for name in options.operands
    ]
    return [Word.of(pattern, pattern) for pattern in patterns or "*"]


def _is_file(name: str, command: Command) -> bool:
    return os.path.isfile(absolute(name, command.cwd))


def _git(command: Command) -> _Output:
    if command.args == ("rev-parse", "--show-toplevel") and not command.remote and UNKNOWN not in command.cwd:
        return checkout_of(command.cwd)
    if command.args[:1] == ("ls-files",):
        specs = Options(command.args[1:]).operands or [Word("*")]
        patterns = (
            f"**/{spec}" if "*" in spec else glob.escape(spec) + ("" if _is_file(spec, command) else "/**/*")
            for spec in specs
        )
        return [Word.of(pattern, pattern) for pattern in patterns]
    return None


def _decoded(command: Command) -> _Output:
    """Predict the output of `base64 -d`, `openssl base64 -d` or `xxd -r -p` when the input is known."""
    text = "".join(join(command.stdin).split())
    is_hex = command.program == "xxd"
    if not text or not Options(command.args).has(*(("-r",) if is_hex else ("-d", "-D", "--decode"))):
        is_encoded = text and command.program == "base64" and not command.args and UNKNOWN not in text
        return base64.b64encode(join(command.stdin).encode()).decode() + "\n" if is_encoded else None
    try:
        return (bytes.fromhex(text) if is_hex else base64.b64decode(f"{text}==")).decode()
    except ValueError:
        return None


def _reversed(command: Command) -> _Output:
    if command.args or not command.stdin or any(piece.pattern for piece in command.stdin):
        return None
    return "\n".join(line[::-1] for line in join(command.stdin).split("\n"))


def _which(command: Command) -> _Output:
    return join(Options(command.args).operands[:1]) or None


_PRINTERS: dict[str, Callable[[Command], _Output]] = {
    **dict.fromkeys(_FILTERS, _filter),
    **dict.fromkeys(("which", "command"), _which),
    **dict.fromkeys(("realpath", "readlink"), _path_tool(absolute)),
    "dirname": _path_tool(lambda path, cwd: os.path.dirname(path.rstrip("/") or "/") or "."),
    "basename": _path_tool(lambda path, cwd: os.path.basename(path.rstrip("/"))),
    "pwd": lambda command: command.cwd + "\n",
    "tee": lambda command: list(command.stdin) or None,
    "find": lambda command: read_find(command).printed,
    "base64": _decoded,
    "xxd": _decoded,
    "openssl": lambda command: _decoded(command) if {"base64", "-base64"} & set(command.args[:3]) else None,
    "rev": _reversed,
    "echo": _echo,
    "print": _print,
    "printf": _printf,
    "mktemp": _mktemp,
    "ls": _ls,
    "git": _git,
}
